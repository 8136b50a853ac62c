"""What lies around each 2 x 2 block of an estimate. Maps are `(tiles, rows, columns, channels)`."""

import torch
from torch import Tensor
from torch.nn import functional

from ..prior import COMPONENTS
from .network import TEXTURE_COMPONENTS

# The faintest texture that counts in full, as a share of the brightness.
TEXTURE_FLOOR = 0.02


def brightness(blocks: Tensor) -> Tensor:
    """Return that of each block's four pixels."""
    return blocks.detach()[..., ::COMPONENTS].abs()


class Neighbourhood:
    """Everything is measured against the brightness nearby, so that dark and bright parts look alike.

    The methods describe one strip of rows. The estimate's other strips may be overwritten meanwhile.

    Attributes:
        around: The brightness within about ten pixels, and never less than the noise.
    """

    def __init__(self, blocks: Tensor, noise: Tensor) -> None:
        self.blocks, self.noise = blocks, noise
        self.mean = blocks @ (torch.eye(COMPONENTS, device=blocks.device).repeat(4, 1) / 4)
        self.brightness = brightness(blocks)
        self.here = self.brightness.mean(dim=-1, keepdim=True) + 1.5 * (noise[..., :1] + noise[..., 1:2])
        self.around = _smoothed(self.here, 5)
        self.wide_mean = _smoothed(self.mean, 3)

    def hints(self, rows: slice) -> list[Tensor]:
        """Return the hue, and the levels of noise and brightness."""
        here, around = self.here[:, rows], self.around[:, rows]
        levels = torch.cat([0.5 * (self.noise[:, rows] / around).log() + 2, (here / around).log()], dim=-1)
        return [self.mean[:, rows] * (2 / here), levels]

    def texture(self, rows: slice) -> Tensor:
        """Return the leading components' finest detail, with faint and strong detail brought to one size."""
        mean = self.mean[..., :TEXTURE_COMPONENTS].detach()
        smooth = (sum(_adjacent(mean, rows)) + 2 * mean[:, rows]) / 6
        pixels = self.blocks[:, rows].detach().unflatten(3, (4, -1))[..., :TEXTURE_COMPONENTS]
        detail = (pixels - smooth[..., None, :]).flatten(3)
        size = torch.linalg.vector_norm(detail, dim=-1, keepdim=True) / detail.shape[-1] ** 0.5
        return detail / (size + TEXTURE_FLOOR * self.around[:, rows])

    def moved(self, moves: Tensor, rows: slice) -> Tensor:
        """Return the change to each block, from its pixels' `(..., 4, DIRECTIONS)` moves."""
        directions = self._directions(rows)
        if torch.compiler.is_compiling():
            # The compiler fuses this, where a GPU is slow at millions of tiny matrix products.
            return (moves[..., None] * directions[..., None, :, :]).sum(dim=-2).flatten(3)
        return (moves @ directions).flatten(3)

    def _directions(self, rows: slice) -> Tensor:
        """Return `(..., DIRECTIONS, COMPONENTS)`: from a block's mean to what is near it, and to brighter."""
        mean = self.mean[:, rows]
        brighter = mean * (1 + 0.4 * self.around[:, rows] / self.here[:, rows])
        targets = [self.blocks[:, rows], *_adjacent(self.mean, rows), self.wide_mean[:, rows], brighter]
        return torch.cat(targets, dim=-1).unflatten(3, (-1, COMPONENTS)) - mean[..., None, :]


def _adjacent(maps: Tensor, rows: slice) -> list[Tensor]:
    """Return what lies above, below, left and right of each block in a strip of a periodic tile."""
    strip, count = maps[:, rows], maps.shape[1]
    tall = torch.cat([maps[:, rows.start - 1, None], strip, maps[:, rows.stop % count, None]], dim=1)
    return [tall[:, :-2], tall[:, 2:], strip.roll(1, 2), strip.roll(-1, 2)]


def _smoothed(maps: Tensor, width: int) -> Tensor:
    halved = functional.avg_pool2d(maps.permute(0, 3, 1, 2), 2)
    smooth = functional.avg_pool2d(halved, width, 1, width // 2, count_include_pad=False)
    return functional.interpolate(smooth, scale_factor=2, mode="bilinear").permute(0, 2, 3, 1)
