"""The learned method on a frame's tiles."""

from collections.abc import Iterable
from functools import reduce

import torch
from torch import Tensor

from ...camera.devices import fast_at_bfloat16
from ..linear import LinearSolver, Progress
from .materials import Evidence
from .network import Network
from .unrolled import Setting, Unrolled

# About how often a tile reports that it is still at work.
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
        self.evidence: Evidence | None = None

    def survey(self, tiles: Iterable[tuple[Tensor, Progress]]) -> None:
        """Measure the materials over all the tiles, so that every tile gives them the same spectra."""
        self.evidence = reduce(Evidence.plus, (self._start(*tile).begin()[0] for tile in tiles))

    def solve(self, images: Tensor, progress: Progress) -> tuple[Tensor, Tensor]:
        run = self._start(images, progress)
        evidence = run.begin()
        components = run.finish(evidence if self.evidence is None else [self.evidence])
        return components[0], run.residuals(components)[0]

    def _start(self, images: Tensor, progress: Progress) -> Unrolled:
        ticks = iter(range(TICKS))
        filled = self.linear.fill(images, lambda: progress(0.1))
        return Unrolled(
            self.network,
            [self.setting],
            [filled],
            fast_at_bfloat16(images.device),
            lambda: progress(0.2 + 0.8 * next(ticks, TICKS) / TICKS),
        )
