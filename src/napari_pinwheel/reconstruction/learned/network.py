"""The networks of the learned method. They see components and ratios, never the camera's channels."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from ...core.progress import Tick
from ..prior import COMPONENTS, fitted_prior

WIDTHS = (48, 64, 96)
SUMMARY_SIZE = 128
CONDITION_SIZE = 64
MATERIALS = 16
LEVEL_MAPS = 4
# Each 2 x 2 block of components is one pixel to the networks.
BLOCK = 4 * COMPONENTS
TEXTURE_COMPONENTS = 3
# A block's own four pixels, the four blocks beside it, its wider surroundings, and itself made brighter.
DIRECTIONS = 10


class ResidualBlock(nn.Module):
    def __init__(self, width: int, second_kernel: int = 3) -> None:
        super().__init__()
        self.first = nn.Conv2d(width, width, 3, padding=1, bias=False)
        self.second = nn.Conv2d(width, width, second_kernel, padding="same", bias=False)
        self.offset = nn.Linear(CONDITION_SIZE, width)
        with torch.no_grad():
            self.second.weight.mul_(0.5)
            self.offset.weight.mul_(0.3)

    def forward(self, features: Tensor, condition: Tensor) -> Tensor:
        hidden = self.first(features).add_(self.offset(condition)[:, :, None, None]).relu_()
        return self.second(hidden).add_(features)


class Stage(nn.Module):
    """A three-level U-net, with the layers that make its features and read its outputs from them."""

    def __init__(self, inputs: Sequence[int], others: int) -> None:
        super().__init__()
        fine, middle, coarse = WIDTHS
        self.entry = nn.ModuleList(nn.Linear(size, fine, bias=False) for size in inputs)
        self.fine = nn.ModuleList(ResidualBlock(fine, second_kernel=1) for _ in range(2))
        self.middle = nn.ModuleList(ResidualBlock(middle) for _ in range(2))
        self.coarse = nn.ModuleList(ResidualBlock(coarse) for _ in range(2))
        self.down = nn.ModuleList(
            [
                nn.Conv2d(fine, middle, 2, stride=2, bias=False),
                nn.Conv2d(middle, coarse, 2, stride=2, bias=False),
            ]
        )
        self.up = nn.ModuleList(
            [nn.Conv2d(middle, fine, 1, bias=False), nn.Conv2d(coarse, middle, 1, bias=False)]
        )
        self.exit = nn.ModuleList(nn.Linear(fine, size) for size in (BLOCK, COMPONENTS, others))
        with torch.no_grad():
            for parameter in self.entry.parameters():
                parameter.mul_(0.6)
            for parameter in self.exit.parameters():
                parameter.zero_()

    def forward(self, features: Tensor, condition: Tensor, tick: Tick) -> Tensor:
        """Features are `(tiles, rows, columns, channels)`."""
        tick()
        fine = self.fine[0](features.permute(0, 3, 1, 2), condition)
        tick()
        middle = self.middle[0](self.down[0](fine), condition)
        coarse = self.coarse[1](self.coarse[0](self.down[1](middle), condition), condition)
        tick()
        middle = self.middle[1](_doubled(self.up[1](coarse)).add_(middle), condition)
        return self.fine[1](_doubled(self.up[0](middle)).add_(fine), condition).permute(0, 2, 3, 1)


class Filter(nn.Module):
    """A stage's layers that read fine texture, and say how far each pixel moves in each direction.

    Moving pixels along the scene's own spectra sharpens and denoises materials that training never saw.
    """

    def __init__(self) -> None:
        super().__init__()
        self.entry = nn.Linear(4 * TEXTURE_COMPONENTS, WIDTHS[0], bias=False)
        self.exit = nn.Linear(WIDTHS[0], 4 * DIRECTIONS)
        for parameter in self.parameters():
            nn.init.zeros_(parameter)


def _doubled(features: Tensor) -> Tensor:
    return functional.interpolate(features, scale_factor=2)


class Layers(NamedTuple):
    """All the layers of one stage. Maps are `(tiles, rows, columns, channels)`."""

    stage: Stage
    filtering: Filter

    def enter(self, inputs: Sequence[Tensor]) -> Tensor:
        """Return the features of the texture, and of the stage's own inputs after it."""
        features = self.filtering.entry(inputs[0])
        for layer, values in zip(self.stage.entry, inputs[1:], strict=True):
            features = features.add_(layer(values))
        return features

    def run(self, features: Tensor, condition: Tensor, tick: Tick) -> tuple[Tensor, Tensor]:
        """Return the new features, and the material maps or the trust in the evidence."""
        found = self.stage(features, condition, tick)
        return found, self.stage.exit[2](found).float()

    def leave(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Return the change to each pixel, the change of hue, and the filter's moves."""
        detail, hue = self.stage.exit[0](features), self.stage.exit[1](features)
        return detail.float(), hue.float(), self.filtering.exit(features).unflatten(3, (4, -1))


class Network(nn.Module):
    """Three stages, and the layers that turn a frame's summary into their condition.

    Every stage gives a change to each pixel, and a change of hue that follows the brightness. The
    first also splits the scene into materials. The others also say how far to trust their evidence.
    """

    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.condition = nn.Sequential(
            nn.Linear(SUMMARY_SIZE, 128), nn.SiLU(), nn.Linear(128, CONDITION_SIZE), nn.SiLU()
        )
        self.stages = nn.ModuleList(
            [
                Stage([BLOCK, COMPONENTS + LEVEL_MAPS], MATERIALS),
                Stage([BLOCK, 2 * COMPONENTS + LEVEL_MAPS, BLOCK], 2),
                Stage([BLOCK, COMPONENTS + LEVEL_MAPS, BLOCK], 1),
            ]
        )
        # These come last, so that the optimisers' states in a version 1 checkpoint keep their numbers.
        self.filters = nn.ModuleList(Filter() for _ in self.stages)
        with torch.no_grad():
            for parameter in self.get_submodule("stages.0.exit.2").parameters():
                parameter.normal_(std=0.2)
        # The components' typical sizes, flattened a little, so that the faint ones are visible.
        variances = torch.from_numpy(fitted_prior().shapes[1]).diagonal().float()
        self.register_buffer("spread", (variances / variances[0]) ** 0.4)
        self.to(memory_format=torch.channels_last)

    def layers(self, index: int) -> Layers:
        return Layers(cast(Stage, self.stages[index]), cast(Filter, self.filters[index]))

    def load_state_dict(self, state_dict: Mapping[str, Any], *args: Any, **options: Any) -> Any:
        """Files of version 1 have no filters. Filters of zeros give the same cubes as none."""
        idle = self.filters.state_dict(prefix="filters.")
        if idle.keys().isdisjoint(state_dict):
            state_dict = {**state_dict, **{name: torch.zeros_like(value) for name, value in idle.items()}}
        return super().load_state_dict(state_dict, *args, **options)
