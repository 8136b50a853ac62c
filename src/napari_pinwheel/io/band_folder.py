"""A folder with one image for each band."""

import re
from collections import defaultdict
from pathlib import Path

import numpy as np

from ..core import MissingInputError, PinwheelError, as_fraction
from .images import read_image
from .stored import LAZY_BYTES, Stored, Wanted
from .units import DECIMALS, LABEL, label_number, label_wavelengths, natural_order

IMAGE_SUFFIXES = (".png", ".tif", ".tiff", ".bmp", ".pgm", ".jpg", ".jpeg", ".npy", ".exr")
NUMBER = re.compile(rf"\d+{DECIMALS}")
CAVE_NM = range(400, 701, 10)


def series_in(folder: Path) -> dict[str, list[Path]]:
    """Group the folder's images by the pattern of their names. A folder that wraps another is entered."""
    entries = [path for path in folder.iterdir() if not path.name.startswith((".", "__"))]
    groups = defaultdict(list)
    for path in sorted(entries, key=lambda path: natural_order(path.name)):
        if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file():
            groups[NUMBER.sub("#", path.name.lower())].append(path)
    series = {pattern: paths for pattern, paths in groups.items() if len(paths) > 1}
    labelled = [path for paths in groups.values() for path in paths if LABEL.search(path.stem)]
    grid = label_wavelengths([path.stem for path in labelled])[0]
    if grid is not None and len(set(grid)) == len(labelled) > 1:
        return {"#nm": labelled}
    inner = [path for path in entries if path.is_dir() and not path.is_symlink()]
    return series_in(inner[0]) if not series and len(inner) == 1 else series


def read(path: Path, wanted: Wanted) -> Stored:
    series = series_in(path)
    if not series:
        raise PinwheelError("The folder has no series of images, such as scene_400nm.png, scene_410nm.png.")
    if wanted.variable:
        choices = [pattern for pattern in series if wanted.variable.lower() in pattern]
    else:
        longest = max(map(len, series.values()))
        choices = [pattern for pattern, paths in series.items() if 2 * len(paths) > longest]
    if len(choices) != 1:
        raise MissingInputError(
            f"The folder has the series {', '.join(series)}. Pass variable= to choose one.", "variable"
        )
    paths = series[choices[0]]
    first = _read_band(paths[0])

    def band(source: Path) -> np.ndarray:
        image = _read_band(source)
        if image.ndim < first.ndim:
            image = np.repeat(image[..., None], first.shape[2], axis=2)
        if (image.shape, image.dtype) != (first.shape, first.dtype):
            raise PinwheelError(
                f"{source.name} is {image.dtype} {image.shape}, but {paths[0].name} is "
                f"{first.dtype} {first.shape}. Save every band in the same way."
            )
        return image

    if first.nbytes * len(paths) > LAZY_BYTES:
        import dask
        import dask.array as da

        data = da.stack([da.from_delayed(dask.delayed(band)(p), first.shape, first.dtype) for p in paths])
    else:
        data = np.stack([first, *map(band, paths[1:])])
    stored = Stored(data, "byxc"[: data.ndim])
    _find_wavelengths(stored, [source.stem for source in paths])
    return stored


def _read_band(path: Path) -> np.ndarray:
    """A grey image that was saved as colour is one band."""
    image = read_image(path)
    if image.ndim == 2:
        return image
    # A fourth channel is the sensor's own, unless it is an opaque alpha.
    if image.shape[2] == 4 and (as_fraction(image[..., 3]) == 1).all():
        image = image[..., :3]
    return image[..., 0] if (image == image[..., :1]).all() else image


def _find_wavelengths(stored: Stored, names: list[str]) -> None:
    stored.wavelengths, stored.wavelength_unit = label_wavelengths(names)
    if stored.wavelength_unit or len({len(NUMBER.findall(name)) for name in names}) > 1:
        return
    numbers = np.array([list(map(label_number, NUMBER.findall(name))) for name in names]).T
    varying = [column for column in numbers if len(set(column)) == len(names)]
    # Consecutive numbers count frames.
    grids = [c for c in varying if c.min() >= 200 and c.max() <= 2600 and np.median(np.diff(np.sort(c))) > 1]
    stored.wavelengths = grids[0] if len(grids) == 1 else None
    if len(grids) == 1:
        stored.notes.append("The wavelengths were taken from the file names.")
    elif len(names) == len(CAVE_NM) and all(n.endswith(f"_ms_{i:02}") for i, n in enumerate(names, 1)):
        stored.wavelengths, stored.wavelength_unit = CAVE_NM, "nm"
        stored.notes.append("The 31 files are numbered as in the CAVE set, so 400 to 700 nm was assumed.")
