"""The learned method on a frame's tiles."""

import itertools

import torch
from torch import Tensor

from ...camera.devices import fast_at_bfloat16
from ..linear import LinearSolver, Progress
from .network import Network
from .unrolled import Setting, Unrolled

# About how often a tile reports that it is still at work, besides once for each row of windows.
TICKS = 12


class LearnedSolver:
    def __init__(self, linear: LinearSolver, weights: dict[str, Tensor]) -> None:
        self.linear, self.basis = linear, linear.basis
        self.setting = Setting(linear)
        # Building the network draws its first weights, which must not move the user's random numbers on.
        with torch.random.fork_rng(devices=[]):
            self.network = Network()
        self.network.load_state_dict(weights)
        self.network.to(linear.system.device)

    def solve(self, images: Tensor, progress: Progress) -> tuple[Tensor, Tensor]:
        filled = self.linear.fill(images, lambda: progress(0.1))
        expected = TICKS + len(self.setting.materials.axes[0].starts)
        ticks = itertools.count()
        run = Unrolled(
            self.network,
            [self.setting],
            [filled],
            fast_at_bfloat16(images.device),
            lambda: progress(0.2 + 0.8 * min(next(ticks) / expected, 1)),
        )
        components = run.solve()
        return components[0], run.residuals(components)[0]
