"""Bayer mosaics."""

from collections.abc import Callable

import numpy as np

from ..core.threads import map_on_cores

BAYER_PATTERNS = ("RGGB", "BGGR", "GRBG", "GBRG")
# Few enough to stay in the processor's cache.
STRIP_ROWS = 64


def on_strips(work: Callable[[int], None], start: int, stop: int) -> None:
    """Call `work` with each strip's top row."""
    list(map_on_cores(work, range(start, stop, STRIP_ROWS)))


def site_channels(bayer: str, shape: tuple[int, ...]) -> np.ndarray:
    """Return the channel that each pixel of a mosaic records."""
    cell = np.array(["RGB".index(colour) for colour in bayer], dtype=np.uint8).reshape(2, 2)
    return np.tile(cell, (shape[0] // 2 + 1, shape[1] // 2 + 1))[: shape[0], : shape[1]]


def demosaic(mosaic: np.ndarray, bayer: str) -> np.ndarray:
    """Return the `(rows, columns, 3)` image, or for a mask, the pixels that its marks reach.

    Each of the four sites is interpolated alone, by the same cubic filter. So every channel is softened
    alike and by convolution, and the PSFs hold for the result as they do for the sensor. An edge-aware
    method would copy detail between channels, and their differences are what carries the spectrum.
    """
    rows, columns = mosaic.shape
    planes = np.zeros((3, rows, columns), dtype=mosaic.dtype)

    def interpolate(top: int) -> None:
        start, count = max(top - 4, 0), min(STRIP_ROWS, rows - top)
        strip = mosaic[start : top + STRIP_ROWS + 4]
        if strip.dtype == bool and not strip.any():
            return
        for (row, column), colour in zip(np.ndindex(2, 2), bayer, strict=True):
            samples = strip[row::2, column::2]
            if colour == "G" and strip.dtype != bool:
                samples = samples / 2
            wide = _doubled(samples.T, column, columns).T
            whole = _doubled(wide, row, len(strip))
            planes["RGB".index(colour), top : top + count] += whole[top - start :][:count]

    on_strips(interpolate, 0, rows)
    return np.moveaxis(planes, 0, 2)


def _doubled(samples: np.ndarray, first: int, count: int) -> np.ndarray:
    """Return `count` rows, with the samples in every other one from `first`. The memory order is kept."""
    padded = np.empty_like(samples, shape=(len(samples) + 4, samples.shape[1]))
    padded[:2], padded[2:-2], padded[-2:] = samples[0], samples, samples[-1]
    result = np.empty_like(samples, shape=(count, samples.shape[1]))
    result[first::2] = padded[2:-2]
    others = result[1 - first :: 2]
    before, left, right, after = (padded[1 - first + step :][: len(others)] for step in range(4))
    between = left + right
    if samples.dtype == bool:
        others[:] = between | before | after
    else:
        between *= 9
        between -= before
        between -= after
        np.multiply(between, 1 / 16, out=others)
    return result
