"""Reading a cube's values, with one mark for every kind of missing pixel."""

from collections.abc import Iterator
from itertools import product
from mmap import mmap
from typing import Any

import numpy as np

from ..core import Cube
from ..core.progress import Progress

ARRAY_BLOCK_VALUES, LAZY_BLOCK_VALUES = 2**18, 2**24


def read_values(cube: Cube, index: Any, dtype: type = np.float64) -> np.ndarray:
    """Return a float copy of `cube.data[index]`, with NaN wherever there is no data."""
    return as_values(cube, np.asarray(cube.data[index]), dtype)


def as_values(cube: Cube, stored: np.ndarray, dtype: type = np.float64) -> np.ndarray:
    """Return a float copy of some of the cube's stored values, with NaN wherever there is no data."""
    values: np.ndarray = stored.astype(dtype, order="C")
    if cube.no_data is not None:
        # A Python float is compared in the stored precision, as the file's writer rounded it.
        values[stored == float(cube.no_data)] = np.nan
    if stored.dtype.kind == "f" and (infinite := np.isinf(stored)).any():
        values[infinite] = np.nan
    return values


def in_memory(cube: Cube) -> bool:
    """Return whether reading the cube touches no file."""
    data = cube.data
    while isinstance(data, np.ndarray) and isinstance(data.base, np.ndarray):
        data = data.base
    return isinstance(data, np.ndarray) and not isinstance(data.base, mmap)


def blocks(
    cube: Cube,
    rows: slice | None = None,
    width: int | None = None,
    progress: Progress | None = None,
    bands: slice | None = None,
) -> Iterator[tuple[slice, slice]]:
    """Yield the bands and rows of pieces that together cover `bands` and `rows`, each `width` columns wide.

    An array's pieces fit the processor's cache. A lazy cube's are worth a read, and follow its
    chunks so that none is read twice.
    """
    count, height, columns = cube.shape
    first, last = (0, count) if bands is None else (bands.start, bands.stop)
    top, bottom = (0, height) if rows is None else (rows.start, rows.stop)
    row_values = max(columns if width is None else width, 1)
    values = ARRAY_BLOCK_VALUES if isinstance(cube.data, np.ndarray) else LAZY_BLOCK_VALUES
    chunk_bands, chunk_rows, _ = getattr(cube.data, "chunksize", (last, 1, columns))
    chunk_values = max(min(chunk_rows, bottom - top), 1) * row_values
    band_step = chunk_bands * max(values // (chunk_bands * chunk_values), 1)
    row_step = chunk_rows * max(values // (min(band_step, last - first) * chunk_rows * row_values), 1)
    row_starts = range(top - top % chunk_rows, bottom, row_step)
    starts = list(product(row_starts, range(first - first % chunk_bands, last, band_step)))
    for done, (row, band) in enumerate(starts):
        if progress:
            progress(done / len(starts))
        yield (
            slice(max(band, first), min(band + band_step, last)),
            slice(max(row, top), min(row + row_step, bottom)),
        )


def mixed_bands(
    cube: Cube, matrix: np.ndarray, *, fill: float | None = None, progress: Progress | None = None
) -> np.ndarray:
    """Return `matrix` times the cube's bands, as fractions of full scale. Gaps count as `fill`, or NaN."""
    used = np.flatnonzero(matrix.any(axis=0))
    mixed = np.zeros((len(matrix), *cube.shape[1:]), np.float32)
    for bands, rows in blocks(cube, progress=progress, bands=slice(used[0], used[-1] + 1)):
        if len(reached := np.flatnonzero(matrix[:, bands].any(axis=1))):
            values = read_values(cube, (bands, rows), np.float32)
            if fill is not None:
                values[np.isnan(values)] = fill
            targets = slice(reached[0], reached[-1] + 1)
            mixed[targets, rows] += np.tensordot(matrix[targets, bands] / full_scale(cube), values, axes=1)
    return mixed


def full_scale(cube: Cube) -> float:
    """Return the stored value that stands for 1: the largest of an integer type."""
    dtype = np.dtype(cube.data.dtype)
    return float(np.iinfo(dtype).max) if dtype.kind in "iu" else 1.0


def angle_from_products(dot: Any, first_square: Any, second_square: Any) -> Any:
    """Return the angle in radians between vectors, from their dot products. Zero is at right angles."""
    norms = np.sqrt(first_square) * np.sqrt(second_square)
    return np.arccos(np.clip(dot / np.where(norms == 0, 1, norms), -1, 1))
