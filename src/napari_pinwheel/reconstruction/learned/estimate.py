"""An estimate of a batch of tiles, and how one stage's networks change it."""

from functools import partial

import torch
from torch import Tensor

from ...core.progress import Tick
from ..prior import COMPONENTS
from .neighbourhood import Neighbourhood
from .network import Layers, Network
from .strips import Strips

# The sizes of the networks' changes, and of the evidence they read, as shares of the local brightness.
CHANGE = 0.1
MOVE = 0.4
# The RMS of the features that training seldom passes.
FAMILIAR_FEATURES = 4.0


class Estimate:
    """`noise`, `vectors` and `blind` are those of each tile's `Setting`.

    Attributes:
        blocks: `(tiles, rows / 2, columns / 2, 4 * COMPONENTS)`: 2 x 2 blocks of components, divided by
            their spread. The networks are quickest on that layout, and FFTs on planes.
    """

    def __init__(
        self, network: Network, planes: Tensor, noise: Tensor, vectors: Tensor, blind: Tensor, bfloat16: bool
    ) -> None:
        self._spread, self._noise, self._bfloat16 = network.spread, noise, bfloat16
        self._strips = Strips(planes)
        self._blind = blind.mT * self._spread[:, None] / self._spread
        self._condition = network.condition(vectors)
        self._features: Tensor | None = None
        self.blocks = self.to_blocks(planes)

    def planes(self) -> Tensor:
        """Return the `(tiles, COMPONENTS, rows, columns)` components."""

        def strip(rows: slice) -> Tensor:
            blocks = self.blocks[:, rows]
            pixels = blocks.unflatten(3, (2, -1)).transpose(2, 3).reshape(len(blocks), -1, COMPONENTS)
            # A product with a diagonal matrix is the quickest transpose.
            scaling = self._spread.diag().expand(len(blocks), -1, -1)
            return (scaling @ pixels.mT).view(len(blocks) * COMPONENTS, blocks.shape[1], -1)

        tiles, rows, columns, _ = self.blocks.shape
        return self._strips.fill(strip).view(tiles, COMPONENTS, 2 * rows, 2 * columns)

    def to_blocks(self, planes: Tensor) -> Tensor:
        scaling = (1 / self._spread).diag().expand(len(planes), -1, -1)

        def strip(rows: slice) -> Tensor:
            pixels = planes[:, :COMPONENTS, 2 * rows.start : 2 * rows.stop].flatten(2).mT @ scaling
            pairs = pixels.view(len(planes), rows.stop - rows.start, 2, -1, 2 * COMPONENTS)
            return pairs.transpose(2, 3).flatten(3)

        return self._strips.fill(strip)

    def advance(self, layers: Layers, correction: Tensor | None, hue: Tensor | None, tick: Tick) -> Tensor:
        """Run one stage, and return its other outputs.

        `correction` is the data step, as blocks, and `hue` the material fit's change.
        """
        near = Neighbourhood(self.blocks, self._noise)
        entered = partial(self._entered, layers, near, correction, hue)
        self._features = self._strips.fill(entered, self._features)
        with self._precision():
            self._features, others = layers.run(self._features, self._condition, tick)
        tick()
        updated = partial(self._updated, layers, near, self._features, others, correction, hue)
        self.blocks = self._strips.fill(updated, self.blocks)
        return others

    def _precision(self) -> torch.autocast:
        return torch.autocast(self.blocks.device.type, torch.bfloat16, enabled=self._bfloat16)

    def _entered(
        self, layers: Layers, near: Neighbourhood, correction: Tensor | None, hue: Tensor | None, rows: slice
    ) -> Tensor:
        per_brightness = 1 / near.around[:, rows]
        hints = near.hints(rows) + ([] if hue is None else [hue[:, rows] / (2 * CHANGE)])
        inputs = [near.texture(rows), self.blocks[:, rows] * per_brightness, torch.cat(hints, dim=-1)]
        if correction is not None:
            inputs.append(correction[:, rows] * (per_brightness / CHANGE))
        with self._precision():
            features = layers.enter(inputs)
        return features if self._features is None else features.add_(self._features[:, rows], alpha=0.5)

    def _updated(
        self,
        layers: Layers,
        near: Neighbourhood,
        features: Tensor,
        trust: Tensor,
        correction: Tensor | None,
        hue: Tensor | None,
        rows: slice,
    ) -> Tensor:
        say = _say(features[:, rows])
        with self._precision():
            detail, new_hue, moves = layers.leave(features[:, rows])
            filtered = near.moved(moves.mul_(MOVE * say[..., None]), rows)
        new_hue = (new_hue.flatten(1, 2) @ (3 * CHANGE * self._blind)).view(new_hue.shape)
        if hue is not None:
            new_hue = new_hue.addcmul(hue[:, rows], 2 * trust[:, rows, :, 1:].sigmoid())
        blocks = self.blocks[:, rows].addcmul(detail, CHANGE * say * near.around[:, rows]).add_(filtered)
        lit = say * near.brightness[:, rows]
        blocks.unflatten(3, (4, -1)).addcmul_(lit[..., None], new_hue[..., None, :])
        if correction is not None:
            blocks.addcmul_(correction[:, rows], 0.3 + 0.5 * say * trust[:, rows, :, :1])
        return blocks


def _say(features: Tensor) -> Tensor:
    """Return the share of the network's changes that each block takes.

    Beside a glint in the dark, the linear estimate rings far above the brightness. The networks have
    seen nothing like it, and each stage would magnify the last one's mistakes.
    """
    size = torch.linalg.vector_norm(features, dim=-1, keepdim=True).float()
    return 1 / (size / (FAMILIAR_FEATURES * features.shape[-1] ** 0.5)).clamp(min=1)
