"""Wavelength grids, and resampling from one to another."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .errors import MissingInputError, PinwheelError

# Grids that went through float32 or a text file differ by less than this.
SAME_WAVELENGTH_NM = 1e-3


def ascending(wavelengths: ArrayLike | None, count: int, owner: str) -> tuple[np.ndarray, Any]:
    """Check the wavelengths of `count` bands. Return them sorted, and the index that sorts the bands."""
    if wavelengths is None:
        raise MissingInputError(f"The {owner} has no wavelengths. Pass wavelengths=, in nm.", "wavelengths")
    try:
        grid = np.array(wavelengths, dtype=np.float64, ndmin=1)
    except (TypeError, ValueError) as error:
        raise PinwheelError(f"The {owner}'s wavelengths must be numbers, in nm: {error}.") from error
    if grid.shape != (count,):
        raise PinwheelError(f"The {owner} has {count} bands but {grid.size} wavelengths. Give one per band.")
    if count == 0:
        raise PinwheelError(f"The {owner} has no bands.")
    if not (np.isfinite(grid) & (grid > 0)).all():
        raise PinwheelError(f"The {owner}'s wavelengths must be finite and above zero, in nm.")
    if (grid[1:] > grid[:-1]).all():
        return grid, slice(None)
    order = np.argsort(grid)
    grid = grid[order]
    repeated = grid[1:][np.diff(grid) == 0]
    if repeated.size:
        raise PinwheelError(f"The {owner} has {repeated[0]:g} nm twice. Give each wavelength once.")
    return grid, order


def per_band(values: ArrayLike | None, order: Any, count: int, name: str) -> np.ndarray | None:
    """Check an optional array with one number for each band, and sort it as the bands were."""
    if values is None:
        return None
    array = np.asarray(values, dtype=np.float64)
    if array.shape != (count,):
        raise PinwheelError(f"{name} needs one number for each of {count} bands, not shape {array.shape}.")
    return array[order]


def by_band(psfs: np.ndarray) -> np.ndarray:
    """Return `(bands, rows, columns)` PSFs, adding up the channels if there are any."""
    return psfs.sum(axis=0) if psfs.ndim == 4 else psfs


def describe(wavelengths: np.ndarray) -> str:
    if len(wavelengths) == 1:
        return f"{wavelengths[0]:g} nm"
    return f"{wavelengths[0]:g} to {wavelengths[-1]:g} nm"


def describe_bands(wavelengths: np.ndarray, chosen: ArrayLike) -> str:
    """Name the bands where `chosen` is true, as in "400 to 420 nm, 700 nm"."""
    indices = np.flatnonzero(chosen)
    runs = np.split(wavelengths[indices], np.flatnonzero(np.diff(indices) > 1) + 1)
    return ", ".join(describe(run) for run in runs)


def same_grid(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and np.allclose(first, second, rtol=0, atol=SAME_WAVELENGTH_NM)


def band_edges(wavelengths: np.ndarray) -> np.ndarray:
    """Return the `bands + 1` edges, halfway between centres. A lone band has no width."""
    padded = np.pad(wavelengths, 1, mode="reflect", reflect_type="odd")
    return (padded[:-1] + padded[1:]) / 2


def band_widths(wavelengths: np.ndarray) -> np.ndarray:
    return np.diff(band_edges(wavelengths))


def resampling_matrix(source: np.ndarray, target: np.ndarray, widths: np.ndarray | None = None) -> np.ndarray:
    """Return the `(target, source)` matrix that takes a sampled curve to the target bands.

    The curve is linear between its samples. A band that spans more than one sample step gets the
    curve's mean over the part of the band that the curve covers; any other gets the value at its
    centre, so that a curve already on the grid is not smoothed. Bands reach halfway to their
    neighbours unless `widths` is given. A band centred outside the curve gets a row of zeros.
    """
    if widths is None:
        edges = band_edges(target)
        lows, highs = edges[:-1], edges[1:]
    else:
        lows, highs = target - widths / 2, target + widths / 2
    matrix = np.zeros((len(target), len(source)))
    covered = (target >= source[0] - SAME_WAVELENGTH_NM) & (target <= source[-1] + SAME_WAVELENGTH_NM)
    if len(source) == 1:
        matrix[covered] = 1
        return matrix
    steps = np.diff(source)
    for band in np.flatnonzero(covered):
        centre, low, high = target[band], lows[band], highs[band]
        left = min(max(int(np.searchsorted(source, centre)) - 1, 0), len(steps) - 1)
        if np.count_nonzero((source >= low) & (source <= high)) < 2:
            share = np.clip((centre - source[left]) / steps[left], 0, 1)
            matrix[band, left : left + 2] = 1 - share, share
            continue
        starts, stops = source[:-1].clip(low, high), source[1:].clip(low, high)
        lengths = (stops - starts) / (stops - starts).sum()
        shares = ((starts + stops) / 2 - source[:-1]) / steps
        matrix[band, :-1] += lengths * (1 - shares)
        matrix[band, 1:] += lengths * shares
    return matrix


def hold_ends(matrix: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Give the bands that a resampling matrix leaves out the nearest end's value, in place. Return which."""
    outside = ~matrix.any(axis=1)
    matrix[outside, np.where(target[outside] < source[0], 0, -1)] = 1
    return np.asarray(outside)
