"""Sorting a folder of pinhole captures by the wavelengths and exposures in their names."""

import re
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from ...core import PinwheelError
from ...io.files import PathLike
from ...io.units import DECIMALS, label_number
from ..captures_frames import image_files

MAX_FRAMES = 20_000
MAX_DEPTH = 3
LAYOUT = "Name them as in 550nm/20ms.tif or pinhole_550nm_20ms.tif, and dark frames as in dark/20ms.tif."

WAVELENGTH = re.compile(rf"(?<!\d)(\d{{3,4}}{DECIMALS})[ _-]?nm(?![a-z])")
BARE_WAVELENGTH = re.compile(rf"\D*(\d{{3,4}}{DECIMALS})")
TIME = re.compile(rf"(\d+{DECIMALS})[ _-]?([mu\u00b5\u03bc]?)s(?:ec)?(?![a-z])")
# A name cannot hold the slash of 1/250 s. Without a unit, 1_250 could be a frame's number.
SHUTTER_FRACTION = re.compile(r"(?<![\d.,])1(?:[-_]|over)(\d+)[ _]?s(?:ec)?(?![a-z])")
DARK = re.compile(r"(?<![a-z])(dark|bias)(s|[ _-]?frames?)?(?![a-z])")
SECONDS = {"": 1, "m": 1e-3}


@dataclass(frozen=True)
class Shot:
    """One file. `label` is its path within the folder, and `exposure_s` is what that says."""

    path: Path
    label: str
    exposure_s: float | None


@dataclass(frozen=True)
class Shots:
    """The lit frames and the dark ones, by wavelength. Dark frames under None serve every wavelength."""

    lit: dict[float, list[Shot]]
    dark: dict[float | None, list[Shot]]
    ignored: list[str]


def find_shots(folder: PathLike, dark: PathLike | None = None) -> Shots:
    root = Path(folder).expanduser().resolve()
    if not root.is_dir():
        raise PinwheelError(f"There is no folder {root}. Give the folder that holds the pinhole captures.")
    lit, darks, ignored = defaultdict(list), defaultdict(list), []
    named_darks = []
    if dark is not None:
        dark_root = Path(dark).expanduser().resolve()
        named_darks = _walk(dark_root) if dark_root.is_dir() else [dark_root]
        if not named_darks:
            raise PinwheelError(f"There are no dark frames in {dark_root}. {LAYOUT}")
        for path in named_darks:
            shot, wavelength = _describe(path, dark_root.parent)
            darks[wavelength].append(shot)
    for path in sorted({*_walk(root)} - {*named_darks}):
        shot, wavelength = _describe(path, root)
        if DARK.search(shot.label.lower()):
            darks[wavelength].append(shot)
        elif wavelength is None:
            ignored.append(shot.label)
        else:
            lit[wavelength].append(shot)
    if len(lit) < 2:
        raise PinwheelError(f"{root.name} has images of {len(lit)} wavelengths, and needs several. {LAYOUT}")
    return Shots(dict(sorted(lit.items())), dict(darks), ignored)


def _walk(folder: Path, depth: int = MAX_DEPTH) -> list[Path]:
    files = image_files(folder)
    for inner in sorted(folder.iterdir()) if depth else ():
        if inner.is_dir() and not inner.name.startswith((".", "__")):
            files += _walk(inner, depth - 1)
        if len(files) > MAX_FRAMES:
            break
    if len(files) > MAX_FRAMES:
        raise PinwheelError(f"{folder} holds more than the limit of {MAX_FRAMES:,} images. Choose another.")
    return files


def _describe(path: Path, root: Path) -> tuple[Shot, float | None]:
    relative = path.relative_to(root)
    folders = [part.lower() for part in reversed(relative.parts[:-1])]
    names = [path.stem.lower(), *folders]
    stated = [WAVELENGTH.search(name) for name in names]
    bare = [BARE_WAVELENGTH.fullmatch(name) for name in folders]
    wavelengths = (label_number(match[1]) for match in [*stated, *bare] if match)
    wavelength = next((nm for nm in wavelengths if 200 <= nm <= 2000), None)
    exposure_s = next(filter(None, map(_exposure_s, names)), None)
    return Shot(path, relative.as_posix(), exposure_s), wavelength


def _exposure_s(name: str) -> float | None:
    if (match := SHUTTER_FRACTION.search(name)) and int(match[1]):
        return 1 / int(match[1])
    if match := TIME.search(name):
        return label_number(match[1]) * SECONDS.get(match[2], 1e-6)
    return None
