"""The learned method on a frame's tiles."""

import itertools

import torch
from torch import Tensor

from ...camera.devices import fast_at_bfloat16
from ...core.progress import Progress, Tick
from ..frame import Frame
from ..linear import LinearSolver
from ..prior import share_outside_fitted
from .network import Network
from .setting import Setting
from .unrolled import Unrolled

# About how often a tile reports that it is still at work, besides once for each row of windows.
TICKS = 22
# For a camera with no more of its sensitivity outside 400 to 700 nm, a last data step only adds noise.
NEGLIGIBLE_OUTSIDE = 0.1


class OneTile:
    """The linear solver's data steps, which are sparing with memory, on a batch of one."""

    def __init__(self, solver: LinearSolver) -> None:
        self.solver = solver

    def photograph(self, components: Tensor) -> Tensor:
        return self.solver.photograph(components[0])[None]

    def refill(self, residual: Tensor) -> Tensor:
        return self.solver.refill(residual[0])[None]

    def gain(self, images: Tensor) -> Tensor:
        return self.solver.gain(images[0])[None]


class LearnedSolver:
    def __init__(
        self,
        network: Network,
        frame: Frame,
        tile_shape: tuple[int, int],
        device: torch.device,
        tick: Tick,
    ) -> None:
        self.network = network
        self.linear = LinearSolver.for_tiles(frame, tile_shape, device, tick)
        self.basis = self.linear.basis
        self.setting = Setting(self.linear, OneTile(self.linear), [frame.colours])

    def solve(self, images: Tensor, corner: tuple[int, int], progress: Progress) -> tuple[Tensor, Tensor]:
        self.setting.materials.place(corner)
        filled = self.linear.fill(images, lambda: progress(0.1))
        expected = TICKS + len(self.setting.materials.axes[0].starts)
        ticks = itertools.count()
        run = Unrolled(
            self.network,
            [self.setting],
            [filled[None]],
            fast_at_bfloat16(images.device),
            lambda: progress(0.2 + 0.8 * min(next(ticks) / expected, 1)),
        )
        components = run.solve()
        if share_outside_fitted(self.linear.frame.camera) > NEGLIGIBLE_OUTSIDE:
            # The networks changed only their own components, and all must explain the images together.
            steps = self.setting.steps
            components[0] += steps.gain(steps.refill(run.residuals(components)[0]))
        return components[0][0], run.residuals(components)[0][0]
