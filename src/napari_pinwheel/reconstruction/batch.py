"""`reconstruct_batch`: a cube for each frame of a folder or a time series."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np

from .. import __version__, io
from ..camera import Camera
from ..camera.captures_averages import ReusedFrames
from ..core import PinwheelError, require_type
from ..core.encodings import STORED_ENCODINGS
from ..core.progress import Progress, stage
from ..io.files import PathLike
from ..io.series import SeriesFile
from ..io.stacks import protect_inputs
from .api import POOR_FIT_NOTE, reconstruct
from .recipes import FRAME_OPTIONS, digest, settled_options
from .scheduling import run_here, run_on_cluster
from .shots import Moment, Shot, list_shots

LISTED_NAMES = 10


class Outcome(NamedTuple):
    """What became of one frame. `notes` are its cube's, or else the reason that it failed."""

    name: str
    path: Path
    status: Literal["written", "skipped", "failed"]
    notes: tuple[str, ...]
    is_poor_fit: bool = False


@dataclass(repr=False)
class BatchReport:
    """Each frame's outcome, in the frames' order."""

    outcomes: list[Outcome] = field(default_factory=list)

    @property
    def written(self) -> list[Path]:
        return [outcome.path for outcome in self.outcomes if outcome.status == "written"]

    @property
    def skipped(self) -> list[Path]:
        return [outcome.path for outcome in self.outcomes if outcome.status == "skipped"]

    @property
    def failed(self) -> dict[str, str]:
        """The reason, by the frame's name."""
        return {outcome.name: outcome.notes[0] for outcome in self.outcomes if outcome.status == "failed"}

    def __repr__(self) -> str:
        failed = self.failed
        lines = [f"{len(self.written)} written, {len(self.skipped)} finished earlier, {len(failed)} failed."]
        lines += _first_few([f"Failed {name}: {reason}" for name, reason in failed.items()])
        if poor := [outcome.name for outcome in self.outcomes if outcome.is_poor_fit]:
            lines.append(f"A poor fit, so read their notes: {', '.join(_first_few(poor))}.")
        if first := next((outcome for outcome in self.outcomes if outcome.status == "written"), None):
            lines += [f"The notes of {first.name}:", *(f"  {note}" for note in first.notes)]
        return "\n".join(lines)


class _Shared(NamedTuple):
    camera: Camera
    options: dict[str, Any]
    settings_digest: str
    force: bool


def reconstruct_batch(
    camera: Camera,
    blurred: Any = None,
    clear: Any = None,
    *,
    output: PathLike,
    suffix: str = ".ome.tif",
    scheduler: Any = None,
    force: bool = False,
    keep: Iterable[PathLike | None] = (),
    progress: Progress | None = None,
    on_frame: Callable[[Outcome], object] | None = None,
    **options: Any,
) -> BatchReport:
    """Save a cube for each frame, skipping those that are finished and going on past those that fail.

    A frame is finished if its cube was made from the same images, camera and options.

    Args:
        blurred: A folder of images, a list of their paths, or a time series with time first: a TIFF or
            .npy file, an array or a napari layer. Among files, "x clear" is the clear image of "x".
        clear: The same for the clear images. Files are paired by name, and a series in order.
        output: The folder for the cubes, which are named after their frames.
        suffix: Their format: ".ome.tif", ".hdr", ".ome.zarr" or ".mat".
        scheduler: A dask cluster whose workers see the same files: its address, or a client.
            None works in this process.
        force: Replace cubes that were made otherwise. Without it, their frames fail.
        keep: Files that no cube may replace, such as the camera's. The images and weights never are.
        progress: Called often with the fraction done. An exception raised in it stops the batch.
        on_frame: Called as each frame ends.
        options: Those of `reconstruct`, for every frame.
    """
    require_type("camera", camera, Camera, "It comes before the frames.")
    folder, suffix = Path(output).expanduser().absolute(), f".{suffix.removeprefix('.')}"
    io.written_paths(f"cube{suffix}")
    stated = getattr(blurred if clear is None else clear, "metadata", {}).get("encoding")
    if options.get("encoding", "auto") == "auto" and stated in STORED_ENCODINGS:
        options["encoding"] = stated
    options = settled_options(options)
    settings = {name: value for name, value in options.items() if name != "device"}
    storage = camera.psf.provenance.get("pinhole_storage") or {}
    reused = {name: ReusedFrames(options[name]) for name in FRAME_OPTIONS if name in options}
    settings_digest = digest([camera.fingerprint, camera.psf.halo, storage, settings])
    shared = _Shared(camera, options | reused, settings_digest, force)
    given = [item for value in options.values() for item in (value if isinstance(value, list) else [value])]
    option_files = [item for item in given if isinstance(item, Path)]
    shots = list_shots(
        blurred,
        clear,
        one_channel=camera.channels == 1 or "bayer" in options or bool(storage.get("bayer")),
        leave_out=option_files,
    )
    _prepare_folder(folder, shots)
    paths = [folder / f"{shot.name}{suffix}" for shot in shots]
    series = [image.series for image in shots[0].images.values() if isinstance(image, Moment)]
    series_files = [each.path for each in series if isinstance(each, SeriesFile)]
    protect_inputs(chain.from_iterable(map(io.written_paths, paths)), [*option_files, *series_files, *keep])
    outcomes: dict[int, Outcome] = {}

    def collect(number: int, result: Outcome | Exception) -> None:
        if isinstance(result, Outcome) and not result.path.exists():
            result = PinwheelError(
                f"A worker saved it, but not where this machine sees {folder}. Share that."
            )
        if isinstance(result, Exception):
            result = Outcome(shots[number].name, paths[number], "failed", (_reason(result),))
        outcomes[number] = result
        if on_frame is not None:
            on_frame(result)

    report = stage(progress)
    if scheduler is None:
        run_here([partial(_make, *job) for job in zip(shots, paths, strict=True)], shared, report, collect)
    else:
        jobs = [partial(_make, _cut_out(shot), path) for shot, path in zip(shots, paths, strict=True)]
        run_on_cluster(scheduler, jobs, shared, report, collect)
    report(1.0)
    return BatchReport([outcomes[number] for number in range(len(shots))])


def _prepare_folder(folder: Path, shots: list[Shot]) -> None:
    homes = {image.parent for shot in shots for image in shot.images.values() if isinstance(image, Path)}
    if folder.resolve() in {home.resolve() for home in homes}:
        raise PinwheelError(f"{folder} holds the frames, and cubes would be taken for more. Choose another.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise PinwheelError(f"Cannot make the folder {folder}: {error.strerror}. Choose another.") from error


def _cut_out(shot: Shot) -> Shot:
    """Keep only a shot's own frame of an array, so that the rest does not travel with it."""
    images = {
        view: Moment(image.series[image.index : image.index + 1], 0)
        if isinstance(image, Moment)
        and (isinstance(image.series, np.ndarray) or hasattr(image.series, "dask"))
        else image
        for view, image in shot.images.items()
    }
    return Shot(shot.name, images, shot.problem)


def _make(shot: Shot, path: Path, shared: _Shared, progress: Progress = float) -> Outcome:
    if shot.problem:
        raise PinwheelError(shot.problem)
    images = {
        view: image.read() if isinstance(image, Moment) else image for view, image in shot.images.items()
    }
    recipe = digest([shared.settings_digest, images])
    cube = _finished(path, recipe, shared.force)
    status: Literal["written", "skipped"] = "written" if cube is None else "skipped"
    if cube is None:
        record = {"frame": shot.name, "recipe": recipe}
        arguments: dict[str, Any] = {**images, **shared.options}
        cube = reconstruct(shared.camera, **arguments, output=path, record=record, progress=progress)
    return Outcome(shot.name, path, status, cube.notes, POOR_FIT_NOTE in cube.notes)


def _finished(path: Path, recipe: str, force: bool) -> Any:
    """Return the cube at `path` if it is this recipe's, or None if one may be written there."""
    if not any(part.exists() for part in io.written_paths(path)):
        return None
    try:
        cube = io.read_cube(path)
    except PinwheelError:
        cube = None
    made = {} if cube is None else cube.provenance
    if made.get("recipe") == recipe and (not force or made.get("version") == __version__):
        return cube
    if force:
        return None
    why = "cannot be read" if cube is None else "was made from other images or settings"
    raise PinwheelError(f"{path.name} exists, and {why}. Choose another folder, or use force to replace it.")


def _reason(error: Exception) -> str:
    return str(error) if isinstance(error, PinwheelError) else f"{type(error).__name__}: {error}"


def _first_few(lines: list[str]) -> list[str]:
    rest = len(lines) - LISTED_NAMES
    return lines if rest <= 0 else [*lines[:LISTED_NAMES], f"and {rest} more"]
