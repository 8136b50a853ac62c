"""The frames of a batch: listing a folder or a time series, and giving each frame its clear image."""

import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..camera.captures_frames import image_files
from ..core import MissingInputError, PinwheelError
from ..core.capture_names import CLEAR_WORD, scene_name
from ..io.files import short_name
from ..io.images import MAX_PLANES, has_channels_first, has_channels_last
from ..io.series import SeriesFile
from ..io.units import natural_order

MAX_FRAMES = 10**5


@dataclass(frozen=True)
class Moment:
    """One frame of a time series, not yet read."""

    series: Any
    index: int

    def read(self) -> np.ndarray:
        frame = self.series[self.index]
        # On a cluster's worker, a lazy frame must not wait for another worker.
        frame = np.asarray(frame.compute(scheduler="synchronous") if hasattr(frame, "dask") else frame)
        return np.moveaxis(frame, 0, -1) if has_channels_first(frame.shape) else frame


@dataclass(frozen=True)
class Shot:
    """A cube's name and, by view, its images. With a `problem` it cannot be made."""

    name: str
    images: dict[str, Path | Moment]
    problem: str = ""


def list_shots(blurred: Any, clear: Any, *, one_channel: bool, leave_out: list[Path]) -> list[Shot]:
    """Pair the frames of two sources, either of which may be None. Files in `leave_out` are no frames."""
    views = {
        view: _frames(source, one_channel, leave_out)
        for view, source in (("blurred", blurred), ("clear", clear))
        if source is not None
    }
    if not views:
        raise MissingInputError("There are no frames. Give a folder or a time series.", "blurred")
    if "blurred" in views and (companions := _clear_companions(views["blurred"])):
        views["blurred"] = {name: f for name, f in views["blurred"].items() if name not in companions}
        views.setdefault("clear", companions)
    if len(views) == 1:
        ((view, frames),) = views.items()
        return [Shot(name, {view: frame}) for name, frame in frames.items()]
    first, second = views["blurred"], views["clear"]
    if all(isinstance(frame, Path) for frames in views.values() for frame in frames.values()):
        return _paired_by_name(first, second)
    if len(first) != len(second):
        raise PinwheelError(
            f"There are {len(first)} blurred frames but {len(second)} clear ones. Give one for each."
        )
    return [
        Shot(name, {"blurred": first[name], "clear": b})
        for name, b in zip(first, second.values(), strict=True)
    ]


def _frames(source: Any, one_channel: bool, leave_out: list[Path]) -> dict[str, Any]:
    if isinstance(source, list | tuple) and len(source) == 1:
        source = source[0]
    if isinstance(source, list | tuple):
        if not all(isinstance(item, str | os.PathLike) for item in source):
            raise PinwheelError("A list of frames holds paths. Stack arrays into one, with time first.")
        return _named([Path(item).expanduser().absolute() for item in source], leave_out)
    name, series = "frame", source
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser().absolute()
        if path.is_dir():
            return _named(sorted(image_files(path), key=lambda file: natural_order(file.name)), leave_out)
        name, series = short_name(path), SeriesFile(path)
        if not is_series(series.shape, one_channel):
            return _named([path], [])
    elif hasattr(source, "multiscale"):
        name, series = (
            re.sub(r"[^\w -]", "_", source.name),
            source.data[0] if source.multiscale else source.data,
        )
    shape: tuple[int, ...] = getattr(series, "shape", ())
    if not is_series(shape, one_channel):
        raise PinwheelError(
            f"A time series is (frames, rows, columns[, channels]), not shape {tuple(shape)}. "
            "Give one, or a folder of images."
        )
    _require_count(shape[0])
    return {f"{name}_{index:05d}": Moment(series, index) for index in range(shape[0])}


def is_series(shape: tuple[int, ...], one_channel: bool) -> bool:
    """Whether the first axis is time. A few planes are one image's colours, unless the frames have none."""
    if len(shape) == 3:
        return not has_channels_last(shape) and (one_channel or shape[0] > MAX_PLANES)
    return len(shape) == 4


def _require_count(count: int) -> None:
    if not 0 < count <= MAX_FRAMES:
        raise PinwheelError(
            f"A batch has 1 to {MAX_FRAMES:,} images, and there are {count:,} here. Choose other frames."
        )


def _named(paths: list[Path], leave_out: list[Path]) -> dict[str, Path]:
    """Name files by their stems, and by their suffixes too where that is not enough."""
    unwanted = {path.resolve() for path in leave_out}
    paths = [path for path in dict.fromkeys(paths) if path.resolve() not in unwanted]
    _require_count(len(paths))
    stems = [re.sub(r"(?i)\.ome$", "", path.stem) for path in paths]
    shared = Counter(stem.casefold() for stem in stems)
    names = [
        stem if shared[stem.casefold()] == 1 else f"{path.stem}_{path.suffix[1:]}"
        for stem, path in zip(stems, paths, strict=True)
    ]
    ((name, count),) = Counter(name.casefold() for name in names).most_common(1)
    if count > 1:
        raise PinwheelError(f"{count} frames are called {name}, and would share one cube. Rename them.")
    return dict(zip(names, paths, strict=True))


def _scene(path: Path) -> str:
    return scene_name(re.sub(r"(?i)\.ome$", "", path.stem)).casefold()


def _clear_companions(frames: dict[str, Any]) -> dict[str, Path]:
    """Return the files like "x clear" that lie among the blurred ones, if any has an "x" beside it."""
    files = {name: frame for name, frame in frames.items() if isinstance(frame, Path)}
    clear = {name: path for name, path in files.items() if CLEAR_WORD.search(name)}
    scenes = {_scene(path) for name, path in files.items() if name not in clear}
    return clear if scenes & set(map(_scene, clear.values())) else {}


def _paired_by_name(blurred: dict[str, Path], clear: dict[str, Path]) -> list[Shot]:
    by_scene, taken = defaultdict(list), set(blurred.values())
    for path in clear.values():
        if path not in taken:
            by_scene[_scene(path)].append(path)
    shots = []
    for name, path in blurred.items():
        found = by_scene[_scene(path)]
        found = [other for other in found if other.suffix == path.suffix] or found
        if len(found) == 1:
            shots.append(Shot(name, {"blurred": path, "clear": found[0]}))
        else:
            problem = f"{path.name} has {len(found) or 'no'} clear images of its name. Give it exactly one."
            shots.append(Shot(name, {"blurred": path}, problem))
    return shots
