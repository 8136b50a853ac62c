"""From a method's name and weights to the solver of a frame's tiles."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from ..camera import Camera
from ..core import PinwheelError, require_choice
from ..io.files import PathLike
from .frame import Frame
from .inputs import Inputs
from .learned.solver import LearnedSolver
from .linear import LinearSolver, Progress
from .methods import METHODS
from .weight_files import SHIPPED_WEIGHTS, read_weights


class Solver(Protocol):
    """Works in the frame's units. A tile of the cube is `basis @ components`."""

    basis: np.ndarray

    def solve(self, images: Tensor, progress: Progress) -> tuple[Tensor, Tensor]:
        """Return the components and the images' residual. Both may run on below and right of the tile."""
        ...


class Choice(NamedTuple):
    """`make` takes the frame, its tiles' shape and the device. `record` goes into the cube's provenance."""

    make: Callable[[Frame, tuple[int, int], torch.device], Solver]
    record: dict[str, Any]


def choose(method: str | None, weights: PathLike | None, camera: Camera, inputs: Inputs) -> Choice:
    method = METHODS[0] if method is None else method
    require_choice("method", method, METHODS)
    if method == "linear":
        if weights is not None:
            raise PinwheelError("The linear method takes no weights. Leave them out.")
        return Choice(LinearSolver.for_tiles, {"method": method})
    tensors, record = read_weights(weights or SHIPPED_WEIGHTS)
    return Choice(
        lambda *tiles: LearnedSolver(LinearSolver.for_tiles(*tiles), tensors),
        {"method": method, "weights": record},
    )
