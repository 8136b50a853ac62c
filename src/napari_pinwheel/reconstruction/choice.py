"""From a method's name and weights to the solver of a frame's tiles."""

from collections.abc import Callable
from copy import deepcopy
from functools import cache, partial
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from ..camera import Camera
from ..core import PinwheelError, require_choice
from ..core.progress import Progress, Tick
from ..io.files import PathLike, reading
from .frame import Frame
from .inputs import Inputs
from .learned.network import Network
from .learned.solver import LearnedSolver
from .linear import LinearSolver
from .methods import METHODS, require_no_training
from .papers.networks import build_network
from .papers.solver import PaperSolver
from .trained_for import CAMERA_PREFIX, require_same_camera, require_same_inputs
from .tv import TVSolver
from .weight_files import SHIPPED_WEIGHTS, read_weights


class Solver(Protocol):
    """Works in the frame's units. A tile of the cube is `basis @ components`."""

    basis: np.ndarray

    def solve(self, images: Tensor, corner: tuple[int, int], progress: Progress) -> tuple[Tensor, Tensor]:
        """Return the components and the images' residual, for the tile whose first pixel is `corner`.

        Both may run on below and right of the tile.
        """
        ...


MakeSolver = Callable[[Frame, tuple[int, int], torch.device, Tick], Solver]
WITHOUT_WEIGHTS: dict[str, MakeSolver] = {"linear": LinearSolver.for_tiles, "tv": TVSolver}


class Choice(NamedTuple):
    """`make` takes the frame, its tiles' shape, the device and a tick. `record` is for the provenance."""

    make: MakeSolver
    record: dict[str, Any]


def choose(method: str | None, weights: PathLike | None, camera: Camera, inputs: Inputs) -> Choice:
    """Without a `method`, take the one that the weights were trained for, or else the default."""
    if method is not None:
        require_choice("method", method, METHODS)
    if weights is not None:
        if method in WITHOUT_WEIGHTS:
            raise PinwheelError(f"The {method} method takes no weights. Leave them out, or choose theirs.")
        return _trained(method, weights, camera, inputs)
    method = method or METHODS[0]
    if method in WITHOUT_WEIGHTS:
        return Choice(WITHOUT_WEIGHTS[method], {"method": method})
    require_no_training(method)
    network, record = _shipped()
    return Choice(partial(LearnedSolver, network), _provenance(deepcopy(record)))


@cache
def _shipped() -> tuple[Network, dict[str, Any]]:
    tensors, record = read_weights(SHIPPED_WEIGHTS)
    return _loaded(Network, tensors), record


def _trained(method: str | None, path: PathLike, camera: Camera, inputs: Inputs) -> Choice:
    tensors, record = read_weights(path)
    with reading(path):
        if method not in (None, record["method"]):
            raise PinwheelError(
                f"These weights are for the {record['method']} method, not {method}. "
                f'Pass method="{record["method"]}".'
            )
        require_same_camera(tensors, record, camera)
        require_same_inputs(record, inputs)
        tensors = {name: value for name, value in tensors.items() if not name.startswith(CAMERA_PREFIX)}
        learned = record["method"] == "learned"
        network = _loaded(Network if learned else partial(build_network, record, camera), tensors)
    return Choice(partial(LearnedSolver if learned else PaperSolver, network), _provenance(record))


def _loaded(build: Callable[[], Any], tensors: dict[str, Tensor]) -> Any:
    # Building a network draws its first weights, which must not move the user's random numbers on.
    with torch.random.fork_rng(devices=[]):
        network = build()
    network.load_state_dict(tensors)
    return network


def _provenance(record: dict[str, Any]) -> dict[str, Any]:
    return {"method": record["method"], "weights": {k: v for k, v in record.items() if k != "curve"}}
