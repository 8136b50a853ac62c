"""From a method's name and weights to the solver of a frame's tiles."""

from collections.abc import Callable
from copy import deepcopy
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor

from ..camera import Camera
from ..core import PinwheelError, require_choice
from ..core.bands import describe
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
from .prior import FITTED_NM, share_outside_fitted
from .trained_for import CAMERA_PREFIX, require_same_camera, require_same_inputs
from .tv import TVSolver
from .weight_files import SHIPPED_WEIGHTS, read_weights

# With more of its sensitivity outside the range that they learned, a camera gains nothing from the weights.
MOST_OUTSIDE = 0.5
# The prior's components tell apart wavelengths about this far from each other.
RESOLVED_NM = 25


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
    notes: tuple[str, ...] = ()


def choose(method: str | None, weights: PathLike | None, camera: Camera, inputs: Inputs) -> Choice:
    """Without a `method`, take the one that the weights were trained for, or else the default."""
    if method is not None:
        require_choice("method", method, METHODS)
    if weights is not None:
        if method in WITHOUT_WEIGHTS:
            raise PinwheelError(f"The {method} method takes no weights. Leave them out, or choose theirs.")
        return _trained(method, weights, camera, inputs)
    method = method or METHODS[0]
    if method == "learned" and (reason := _unlike_training(camera)):
        note = f"{reason}, so the linear method was used."
        return Choice(LinearSolver.for_tiles, {"method": "linear"}, (note,))
    if method in WITHOUT_WEIGHTS:
        return Choice(WITHOUT_WEIGHTS[method], {"method": method})
    require_no_training(method)
    return _trained(method, SHIPPED_WEIGHTS, camera, inputs)


def _unlike_training(camera: Camera) -> str:
    """Say why the shipped weights would do worse for this camera than no weights, if they would."""
    if share_outside_fitted(camera) > MOST_OUTSIDE:
        return f"The camera sees mostly outside {describe(FITTED_NM)}"
    distinct = min(len(camera.wavelengths), 1 + np.ptp(camera.wavelengths) / RESOLVED_NM)
    if 1 < camera.channels > distinct - 0.5:
        return "The bands are so few or so close that the camera's channels tell them apart"
    return ""


def _trained(method: str | None, path: PathLike, camera: Camera, inputs: Inputs) -> Choice:
    with reading(path) as source:
        status = source.stat()
    file = _File(source.resolve(), (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    tensors, record = _contents(file)
    with reading(path):
        if method not in (None, record["method"]):
            raise PinwheelError(
                f"These weights are for the {record['method']} method, not {method}. "
                f'Pass method="{record["method"]}".'
            )
        require_same_camera(tensors, record, camera)
        require_same_inputs(record, inputs)
        learned = record["method"] == "learned"
        network = _network(file, None if learned else camera)

    def make(frame: Frame, tile_shape: tuple[int, int], device: torch.device, tick: Tick) -> Solver:
        # Other calls share the kept network, so it stays where it is.
        own = network if device == torch.device("cpu") else deepcopy(network).to(device)
        return (LearnedSolver if learned else PaperSolver)(own, frame, tile_shape, device, tick)

    described = deepcopy({name: value for name, value in record.items() if name != "curve"})
    return Choice(make, {"method": record["method"], "weights": described})


class _File(NamedTuple):
    """`stamp` changes when the file does."""

    path: Path
    stamp: tuple[int, ...]


@lru_cache(maxsize=2)
def _contents(file: _File) -> tuple[dict[str, Tensor], dict[str, Any]]:
    return read_weights(file.path)


@lru_cache(maxsize=2)
def _network(file: _File, camera: Camera | None) -> Any:
    """Only the papers' networks are built for a camera."""
    tensors, record = _contents(file)
    # Building a network draws its first weights, which must not move the user's random numbers on.
    with torch.random.fork_rng(devices=[]):
        network = Network() if camera is None else build_network(record, camera)
    network.load_state_dict({k: v for k, v in tensors.items() if not k.startswith(CAMERA_PREFIX)})
    return network
