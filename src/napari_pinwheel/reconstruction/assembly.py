"""Running a solver over a frame's tiles."""

import math
from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from . import tiling
from .choice import Choice
from .frame import Frame
from .learned.solver import LearnedSolver
from .linear import Progress

SET_UP_SHARE = 0.1
SURVEY_SHARE = 0.3


@torch.no_grad()
def solve_frame(
    choice: Choice, frame: Frame, device: torch.device, report: Progress, out: np.ndarray
) -> np.ndarray:
    """Add the cube to `out`, which is zero. Return each channel's mean squared residual."""
    squares = np.zeros(len(frame.images))
    if not frame.scale:
        return squares
    tiles = tiling.plan_tiles(frame.shape, frame.camera.psf_shape, tiling.MAX_TILE_PIXELS)
    rows, columns = len(tiles[0].row_weights), len(tiles[0].column_weights)
    solver = choice.make(frame, (rows, columns), device)

    def one_pass(start: float, stop: float) -> Iterator[tuple[Tensor, Progress]]:
        for done, tile in enumerate(tiles):

            def progress(fraction: float, done: int = done) -> None:
                report(start + (stop - start) * (done + fraction) / len(tiles))

            progress(0)
            yield torch.from_numpy(frame.images[:, tile.rows, tile.columns]).to(device), progress

    start = SET_UP_SHARE
    if isinstance(solver, LearnedSolver) and len(tiles) > 1:
        start += SURVEY_SHARE
        solver.survey(one_pass(SET_UP_SHARE, start))
    basis = torch.from_numpy(solver.basis * frame.scale).float()
    for tile, work in zip(tiles, one_pass(start, 1), strict=True):
        components, residual = (part[:, :rows, :columns].cpu() for part in solver.solve(*work))
        weights = torch.from_numpy(np.outer(tile.row_weights, tile.column_weights))
        squares += (residual.square().flatten(1) @ weights.flatten()).numpy()
        target = torch.from_numpy(out)[:, tile.rows, tile.columns]
        if len(tiles) == 1:
            torch.mm(basis, components.flatten(1), out=target.flatten(1))
        else:
            target += torch.tensordot(basis, components * weights, dims=1)
    return squares / math.prod(frame.shape)
