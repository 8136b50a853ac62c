"""Reading a cube's values, with one mark for every kind of missing pixel."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..core import Cube

# Called with the fraction done. An exception raised in it cancels the job.
Progress = Callable[[float], object]


def read_values(cube: Cube, index: Any, dtype: type = np.float64) -> np.ndarray:
    """Return a float copy of `cube.data[index]`, with NaN wherever there is no data."""
    stored = np.asarray(cube.data[index])
    values: np.ndarray = stored.astype(dtype)
    if cube.no_data is not None:
        # A Python float is compared in the stored precision, as the file's writer rounded it.
        values[stored == float(cube.no_data)] = np.nan
    if stored.dtype.kind == "f":
        values[np.isinf(values)] = np.nan
    return values


def full_scale(cube: Cube) -> float:
    """Return the stored value that stands for 1: the largest of an integer type."""
    dtype = np.dtype(cube.data.dtype)
    return float(np.iinfo(dtype).max) if dtype.kind in "iu" else 1.0


def angle_from_products(product: Any, first_square: Any, second_square: Any) -> Any:
    """Return the angle in radians between vectors, from their dot products. Zero is at right angles."""
    norms = np.sqrt(first_square) * np.sqrt(second_square)
    return np.arccos(np.clip(product / np.where(norms == 0, 1, norms), -1, 1))
