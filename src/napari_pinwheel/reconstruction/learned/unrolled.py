"""The learned method's three stages, on periodic tiles of one frame or several. Training runs this too."""

from collections.abc import Callable, Sequence

import torch
from torch import Tensor

from ...core.progress import Tick
from ..prior import COMPONENTS
from .estimate import Estimate
from .neighbourhood import brightness
from .network import Network
from .setting import Setting

MAP_SIZE = 0.15


class Unrolled:
    """One run of the stages. Each list has an item for each frame, whose first axis is its tiles.

    Attributes:
        linear: The linear estimates, which stand for the components outside 400 to 700 nm.
    """

    def __init__(
        self,
        network: Network,
        settings: Sequence[Setting],
        images: Sequence[Tensor],
        bfloat16: bool,
        tick: Tick = int,
    ) -> None:
        self._network, self._settings, self._images, self._tick = network, settings, images, tick
        self._counts = [len(tiles) for tiles in images]
        frames = list(zip(settings, images, strict=True))
        self.linear = [setting.linear_estimate(tiles) for setting, tiles in frames]
        self._estimate = Estimate(
            network,
            _joined(self.linear),
            _joined([setting.noise_maps(tiles) for setting, tiles in frames]),
            _joined([setting.vectors for setting in settings]),
            _joined([setting.blind.expand(len(tiles), -1, -1) for setting, tiles in frames]),
            bfloat16,
        )

    def solve(self, advance: Callable[..., Tensor] = Estimate.advance) -> list[Tensor]:
        """Return the `(tiles, components, rows, columns)` estimates. `advance` may be compiled."""

        def stage(index: int, correction: Tensor | None = None, hue: Tensor | None = None) -> Tensor:
            self._tick()
            return advance(self._estimate, self._network.layers(index), correction, hue, self._tick)

        maps = (MAP_SIZE * stage(0)).split(self._counts)
        residuals = self._evidence()
        levels = brightness(self._estimate.blocks).mean(dim=-1, keepdim=True).split(self._counts)
        hues = [
            setting.materials.hues(one, level, residual, self._tick)
            for setting, one, level, residual in zip(self._settings, maps, levels, residuals, strict=True)
        ]
        stage(1, self._correction(residuals), _joined(hues) / self._network.spread)
        stage(2, self._correction(self._evidence()))
        return self._components()

    def residuals(self, components: Sequence[Tensor]) -> list[Tensor]:
        self._tick()
        return list(map(Setting.residual, self._settings, self._images, components, strict=True))

    def _evidence(self) -> list[Tensor]:
        residuals = self.residuals(self._components())
        self._tick()
        return [one.steps.refill(residual) for one, residual in zip(self._settings, residuals, strict=True)]

    def _components(self) -> list[Tensor]:
        return [
            torch.cat([inside, linear[:, COMPONENTS:]], dim=1) if linear.shape[1] > COMPONENTS else inside
            for inside, linear in zip(self._estimate.planes().split(self._counts), self.linear, strict=True)
        ]

    def _correction(self, residuals: Sequence[Tensor]) -> Tensor:
        self._tick()
        steps = [one.steps.gain(residual) for one, residual in zip(self._settings, residuals, strict=True)]
        return self._estimate.to_blocks(_joined(steps))


def _joined(parts: Sequence[Tensor]) -> Tensor:
    return parts[0] if len(parts) == 1 else torch.cat(list(parts))
