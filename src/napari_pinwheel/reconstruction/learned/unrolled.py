"""The learned method's three stages, on a batch of periodic tiles. Training runs this same code."""

from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any, cast

import torch
from torch import Tensor
from torch.nn import functional

from ...core.progress import Tick
from ..linear import LinearSolver
from ..prior import COMPONENTS
from .materials import MaterialFit
from .neighbourhood import Neighbourhood, brightness
from .network import Filter, Network, Stage
from .strips import Strips
from .summary import Summary

# The sizes of the networks' changes, and of the evidence they read, as shares of the local brightness.
CHANGE = 0.1
MAP_SIZE = 0.15
MOVE = 0.4


class Setting:
    """What the tiles of one frame share."""

    def __init__(self, solver: LinearSolver) -> None:
        self.solver = solver
        summary = Summary(solver.frame)
        self.vector, self.blind, self.hidden = map(
            solver.tensor, (summary.vector, summary.blind, summary.hidden)
        )
        self.materials = MaterialFit(solver, self.hidden)

    def noise_maps(self, images: Tensor) -> Tensor:
        """Return each view's local noise and then the mean, at half size. One view stands for both."""
        frame = self.solver.frame
        dark, growth = (self.solver.tensor(part)[:, None, None] for part in frame.noise[:2])
        variance = dark + growth * functional.avg_pool2d(images, 2).clamp_(min=0)
        by_view = variance.unflatten(0, (len(frame.views), -1)).mean(dim=1)
        mean = torch.full_like(by_view[0], frame.noise.mean.mean())
        return torch.stack([by_view[0], by_view[-1], mean], dim=-1).sqrt_()


class Unrolled:
    """One run of the stages.

    Between data steps a tile is `(rows / 2, columns / 2, 4 * COMPONENTS)`: 2 x 2 blocks of components,
    divided by their spread. The networks are quickest on that layout, and FFTs on planes.

    Attributes:
        linear: Each tile's linear estimate, which stands for the components outside 400 to 700 nm.
    """

    def __init__(
        self,
        network: Network,
        settings: Sequence[Setting],
        images: Sequence[Tensor],
        bfloat16: bool,
        tick: Tick = int,
    ) -> None:
        self.network, self.settings, self.images = network, settings, images
        self.bfloat16, self.tick = bfloat16, tick
        self.linear = [setting.solver.estimate(tile) for setting, tile in zip(settings, images, strict=True)]
        self._strips = Strips(images[0])
        self._blocks = self._to_blocks(self.linear)
        self._noise = torch.stack([one.noise_maps(tile) for one, tile in zip(settings, images, strict=True)])
        self._blind = (
            torch.stack([one.blind.T for one in settings]) * network.spread[:, None] / network.spread
        )
        self._condition = network.condition(torch.stack([setting.vector for setting in settings]))
        self._features: Tensor | None = None

    def solve(self) -> list[Tensor]:
        """Return each tile's `(components, rows, columns)` estimate."""
        maps = MAP_SIZE * self._stage(0)
        residuals = self.residuals(self._components())
        levels = brightness(self._blocks).mean(dim=-1, keepdim=True)
        hues = [
            setting.materials.hues(one, level, residual, self.tick)
            for setting, one, level, residual in zip(self.settings, maps, levels, residuals, strict=True)
        ]
        self._stage(1, self._correction(residuals), torch.stack(hues) / self.network.spread)
        self._stage(2, self._correction(self.residuals(self._components())))
        return self._components()

    def _components(self) -> list[Tensor]:
        def planes(blocks: Tensor, rows: slice) -> Tensor:
            pixels = blocks[rows].unflatten(2, (2, -1)).transpose(1, 2).reshape(-1, COMPONENTS)
            # A product with a diagonal matrix is the quickest transpose.
            return (self.network.spread.diag() @ pixels.T).view(COMPONENTS, rows.stop - rows.start, -1)

        tiles = []
        for blocks, linear in zip(self._blocks, self.linear, strict=True):
            inside = self._strips.fill(partial(planes, blocks)).view(-1, *linear.shape[1:])
            tiles.append(torch.cat([inside, linear[COMPONENTS:]]) if len(linear) > COMPONENTS else inside)
        return tiles

    def residuals(self, components: Sequence[Tensor]) -> list[Tensor]:
        residuals = []
        for setting, images, planes in zip(self.settings, self.images, components, strict=True):
            self.tick()
            expected = _LinearMap.apply(planes, setting.solver.photograph, setting.solver.photograph_adjoint)
            # Colours outside the gamut are stored as zero, so a zero does not contradict them.
            residuals.append(images - expected.clamp(min=images.clamp(max=0)))
        return residuals

    def _correction(self, residuals: Sequence[Tensor]) -> Tensor:
        self.tick()
        return self._to_blocks(
            [
                _LinearMap.apply(residual, setting.solver.gain, setting.solver.gain_adjoint)
                for setting, residual in zip(self.settings, residuals, strict=True)
            ]
        )

    def _to_blocks(self, tiles: Sequence[Tensor]) -> Tensor:
        scaling = torch.eye(COMPONENTS, device=tiles[0].device) / self.network.spread

        def blocks(rows: slice) -> Tensor:
            strips = (planes[:COMPONENTS, 2 * rows.start : 2 * rows.stop].flatten(1) for planes in tiles)
            pixels = [
                (strip.T @ scaling).view(rows.stop - rows.start, 2, -1, 2 * COMPONENTS) for strip in strips
            ]
            return torch.stack([tile.transpose(1, 2) for tile in pixels]).contiguous().flatten(3)

        return self._strips.fill(blocks)

    def _stage(self, index: int, correction: Tensor | None = None, hue: Tensor | None = None) -> Tensor:
        """Update the estimate, and return the stage's other outputs."""
        self.tick()
        stage, filtering = cast(Stage, self.network.stages[index]), cast(Filter, self.network.filters[index])
        near = Neighbourhood(self._blocks, self._noise)
        precision = torch.autocast(self._blocks.device.type, torch.bfloat16, enabled=self.bfloat16)

        def features(rows: slice) -> Tensor:
            per_brightness = 1 / near.around[:, rows]
            hints = near.hints(rows) + ([] if hue is None else [hue[:, rows] / (2 * CHANGE)])
            inputs = [near.texture(rows), self._blocks[:, rows] * per_brightness, torch.cat(hints, dim=-1)]
            if correction is not None:
                inputs.append(correction[:, rows] * (per_brightness / CHANGE))
            with precision:
                layers = zip([filtering.entry, *stage.entry], inputs, strict=True)
                total = reduce(Tensor.add_, (layer(values) for layer, values in layers))
            return total if self._features is None else total.add_(self._features[:, rows], alpha=0.5)

        def updated(rows: slice) -> Tensor:
            with precision:
                detail, new_hue = (layer(found[:, rows]).float() for layer in list(stage.exit)[:2])
                moves = filtering.exit(found[:, rows]).mul_(MOVE).unflatten(3, (4, -1))
                filtered = (moves @ near.directions(rows)).flatten(3)
            new_hue = _mixed(new_hue, 3 * CHANGE * self._blind)
            if hue is not None:
                new_hue = new_hue.addcmul(hue[:, rows], 2 * others[:, rows, :, 1:].sigmoid())
            blocks = self._blocks[:, rows].addcmul(detail, CHANGE * near.around[:, rows]).add_(filtered)
            blocks.unflatten(3, (4, -1)).addcmul_(near.brightness[:, rows, ..., None], new_hue[..., None, :])
            if correction is not None:
                blocks.addcmul_(correction[:, rows], 0.3 + 0.5 * others[:, rows, :, :1])
            return blocks

        self._features = self._strips.fill(features, self._features)
        with precision:
            found = self._features = stage(self._features, self._condition)
            others = stage.exit[2](found).float()
        self.tick()
        self._blocks = self._strips.fill(updated, self._blocks)
        return others


def _mixed(maps: Tensor, matrices: Tensor) -> Tensor:
    return (maps.flatten(1, 2) @ matrices).unflatten(1, maps.shape[1:3])


class _LinearMap(torch.autograd.Function):
    """A linear function whose adjoint is known, which is far quicker than tracing its steps."""

    @staticmethod
    def forward(ctx: Any, values: Tensor, function: Callable, adjoint: Callable) -> Tensor:
        ctx.adjoint = adjoint
        return function(values)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return ctx.adjoint(gradient.contiguous()), None, None
