"""Where in a cube a spectrum is found."""

from collections.abc import Iterable
from functools import reduce
from itertools import groupby
from operator import itemgetter
from typing import Any

import numpy as np

from ..core import Cube, PinwheelError, Spectrum
from ..core.bands import describe
from ..core.progress import Progress
from ..core.threads import map_on_cores
from .comparison import on_bands
from .regions import ROI
from .statistics import roi_spectrum
from .values import angle_from_products, as_values, blocks


def angle_map(cube: Cube, target: Spectrum | ROI, *, progress: Progress | None = None) -> np.ndarray:
    """Return each pixel's spectral angle to a spectrum, or to an ROI's mean, in radians.

    The angle ignores brightness. It is taken over the bands where both have data, and is NaN
    where there are fewer than two.
    """
    spectrum = roi_spectrum(cube, target) if isinstance(target, ROI) else on_bands(target, cube)
    usable = np.isfinite(spectrum.values)
    wanted = np.where(usable, spectrum.values, 0)
    if usable.sum() < 2 or not wanted.any():
        raise PinwheelError(
            f"{target.name or 'The target'} has no signal in two of the cube's bands "
            f"({describe(cube.wavelengths)}). Choose another target."
        )
    angles = np.empty(cube.shape[1:], np.float32)

    def fill(strip: tuple[slice, Iterable[tuple[slice, slice]]]) -> None:
        rows, pieces = strip
        parts = (_sums(cube, (bands, rows), wanted[bands], usable[bands]) for bands, _ in pieces)
        totals = reduce(lambda *pair: tuple(map(np.add, *pair, strict=True)), parts)
        dots, squares, wanted_squares, counts = totals
        found = np.where(counts > 1, angle_from_products(dots, squares, wanted_squares), np.nan)
        angles[rows] = found.reshape(-1, cube.shape[2])

    strips = groupby(blocks(cube, progress=progress), itemgetter(1))
    if isinstance(cube.data, np.ndarray):
        list(map_on_cores(fill, ((rows, list(pieces)) for rows, pieces in strips)))
    else:
        list(map(fill, strips))  # A lazy cube's strips are large, and progress is due within them.
    return angles


def _sums(cube: Cube, index: tuple[slice, slice], wanted: np.ndarray, usable: np.ndarray) -> tuple[Any, ...]:
    """Return each pixel's product with the target, both their squares, and its count of bands with data."""
    if not usable.any():
        return 0.0, 0.0, 0.0, 0
    stored = np.asarray(cube.data[index]).reshape(len(wanted), -1)
    if not usable.all():
        stored, wanted = stored[usable], wanted[usable]
    # Looking for infinities here would take as long as the sums, which show them anyway.
    values = stored.astype(np.float64) if cube.no_data is None else as_values(cube, stored)
    squares = np.einsum("bp,bp->p", values, values)
    if np.isfinite(squares.sum()):
        return wanted @ values, squares, wanted @ wanted, len(wanted)
    known = np.isfinite(values)
    values[~known] = 0
    return wanted @ values, np.einsum("bp,bp->p", values, values), wanted**2 @ known, known.sum(axis=0)
