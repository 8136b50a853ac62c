"""Camera raw files, as the sensor recorded them: no white balance, tone curve or rotation."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core import PinwheelError
from .files import PathLike, reading

RAW_SUFFIXES = (
    *(".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".iiq", ".kdc", ".mef", ".mos"),
    *(".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".rwl", ".sr2", ".srf", ".srw"),
)


@dataclass(frozen=True)
class RawFile:
    """A raw file's counts.

    Attributes:
        counts: `(rows, columns)`, or `(rows, columns, 3)` in a linear DNG.
        black: The black level, which broadcasts against `counts`.
        white: The count at which the sensor clips.
        bayer: The colours of the first 2 x 2 pixels, such as "RGGB". None without a mosaic.
        exposure_s: The exposure time, where the file has it.
        iso: The gain setting, where the file has it.
    """

    counts: np.ndarray
    black: np.ndarray
    white: int
    bayer: str | None
    exposure_s: float | None
    iso: float | None


def is_raw(path: PathLike) -> bool:
    return Path(path).suffix.lower() in RAW_SUFFIXES


def read_raw(path: PathLike) -> RawFile:
    import rawpy

    with reading(path) as source, source.open("rb") as file, rawpy.imread(file) as raw:
        counts = raw.raw_image_visible
        black: Any = np.array(raw.black_level_per_channel, dtype=np.uint16)
        bayer = None
        if counts.ndim == 3:
            counts, black = counts[..., : raw.num_colors], black[: raw.num_colors]
        elif raw.num_colors == 1:
            black = black[0]
        else:
            bayer = _bayer(raw)
            black = black[0] if np.ptp(black) == 0 else black[raw.raw_colors_visible]
        white = min(
            [raw.white_level, *(level for level in raw.camera_white_level_per_channel or () if level)]
        )
        exposure_s, iso = raw.other.shutter_speed, raw.other.iso_speed
        return RawFile(counts.copy(), black, white, bayer, exposure_s or None, iso or None)


def _bayer(raw: Any) -> str:
    top, left = raw.sizes.top_margin, raw.sizes.left_margin
    colours = (raw.raw_color(top + row, left + column) for row, column in np.ndindex(2, 2))
    pattern = "".join(chr(raw.color_desc[index]) for index in colours)
    if raw.raw_pattern.shape != (2, 2) or sorted(pattern) != [*"BGGR"]:
        raise PinwheelError(
            "Its colour filters are not a Bayer mosaic. Develop it to a linear 16-bit TIFF, without white "
            "balance, colour matrix or rotation."
        )
    return pattern
