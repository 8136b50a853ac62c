"""How curves look, both on the screen and in a saved figure."""

import numpy as np

from ..core import Cube, band_edges

# Okabe and Ito's colours, which stay apart with colour blindness, and then five more.
PALETTE = (
    *("#e69f00", "#56b4e9", "#009e73", "#d55e00", "#cc79a7", "#0072b2", "#f0e442"),
    *("#9467bd", "#e6194b", "#7fbf3f", "#17becf", "#a0622d"),
)
# Dashes and gaps, in line widths.
CUBE_DASHES: tuple[tuple[float, ...], ...] = ((), (6, 3), (6, 2, 1, 2), (12, 3), (6, 2, 1, 2, 1, 2))
REFERENCE_DASH = (1, 2)
BAND_OPACITY = 0.15


def runs(chosen: np.ndarray) -> list[tuple[int, int]]:
    """Return the start and stop of each run of true values."""
    changes = np.flatnonzero(np.diff(chosen, prepend=False, append=False)).tolist()
    return list(zip(changes[::2], changes[1::2], strict=True))


def poor_ranges(cube: Cube) -> list[tuple[float, float]]:
    """Return the `(from, to)` in nm of each run of poorly measured bands."""
    edges = band_edges(cube.wavelengths).clip(cube.wavelengths[0], cube.wavelengths[-1])
    return [(float(edges[start]), float(edges[stop])) for start, stop in runs(cube.poorly_measured)]
