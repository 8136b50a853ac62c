"""A paper's network on a frame's tiles."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn

from ...camera.operator import CameraOperator
from ...core.progress import Progress, Tick
from ..frame import Frame
from ..unseen import blend_edges, padded_grid
from .networks import exposure_gain, run_network


class PaperSolver:
    def __init__(
        self,
        network: nn.Module,
        frame: Frame,
        tile_shape: tuple[int, int],
        device: torch.device,
        tick: Tick,
    ) -> None:
        self.network = network
        self.basis = np.eye(len(frame.camera.wavelengths))
        self.gain = exposure_gain(frame.colours)
        self.operators = [CameraOperator(frame.camera, view, str(device)) for view in frame.views]
        *_, rows, columns = self.operators[0].kernels.shape
        self.grid = padded_grid(tile_shape, (rows, columns))
        self._progress: Progress = float
        layers = [layer for layer in network.modules() if isinstance(layer, nn.Conv2d)]
        for done, layer in enumerate(layers):
            layer.register_forward_pre_hook(partial(self._report, done / len(layers)))

    def solve(self, images: Tensor, corner: tuple[int, int], progress: Progress) -> tuple[Tensor, Tensor]:
        self._progress = progress
        rows, columns = images.shape[1:]
        # The networks learn on periodic patches. Centring keeps the tile away from their zero padding.
        top, left = (self.grid[0] - rows) // 2, (self.grid[1] - columns) // 2
        padded = blend_edges(images, self.grid).roll((top, left), (1, 2))
        scene = run_network(self.network, padded[None], self.gain)[0]
        expected = []
        for operator in self.operators:
            (above, below), (before, after) = operator.margins
            seen = scene[:, top - above : top + rows + below, left - before : left + columns + after]
            expected.append(operator.forward(seen))
        return scene[:, top : top + rows, left : left + columns], images - torch.cat(expected)

    def _report(self, share: float, *_: object) -> None:
        self._progress(0.9 * share)
