"""CIEDE2000 between two spectra."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..core import Cube, Spectrum
from ..core.colour_science import load_colour
from .rendering import default_illuminant, has_true_colour, linear_colour

# The peak of a set of reflectances, stored as fractions, lies between these.
_FRACTION_PEAKS = (0.02, 1.5)


class Viewing(NamedTuple):
    """How spectra are seen: under what illuminant (None for lights), and the level that is white."""

    illuminant: str | None = "D65"
    white: float = 1.0


def viewing_of(references: Sequence[Spectrum]) -> Viewing:
    """Reflectances are seen under D65, with white at 1. Of anything else, the brightest sets the white."""
    known = [each for each in references if np.isfinite(each.values).any()]
    if not known:
        return Viewing()
    illuminant = default_illuminant(known[0].unit)
    peak = max(np.nanmax(each.values) for each in known)
    if illuminant and _FRACTION_PEAKS[0] <= peak <= _FRACTION_PEAKS[1]:
        return Viewing()
    return Viewing(illuminant, float(max(np.nanmean(each.values) for each in known)))


def colour_difference(curves: np.ndarray, wavelengths: np.ndarray, viewing: Viewing) -> float:
    """Return CIEDE2000 between the two rows of `curves`, or NaN if the bands have no colour."""
    if not has_true_colour(wavelengths) or viewing.white <= 0:
        return np.nan
    from skimage.color import deltaE_ciede2000

    weights = _weights_to_white(tuple(wavelengths), viewing.illuminant)
    relative = curves @ weights / viewing.white
    x, y, z = np.where(relative > (6 / 29) ** 3, np.cbrt(relative), relative * 841 / 108 + 4 / 29).T
    return float(deltaE_ciede2000(*np.column_stack([116 * y - 16, 500 * (x - y), 200 * (y - z)])))


@lru_cache(maxsize=16)
def _weights_to_white(wavelengths: tuple[float, ...], illuminant: str | None) -> np.ndarray:
    """Return the `(bands, 3)` weights that give X, Y and Z as fractions of a flat spectrum's."""
    colour = load_colour()
    each_band_alone = Cube(np.eye(len(wavelengths), dtype=np.float32)[:, :, None], np.array(wavelengths))
    to_rgb = colour.RGB_COLOURSPACES["sRGB"].matrix_XYZ_to_RGB
    weights = np.linalg.solve(to_rgb, linear_colour(each_band_alone, illuminant)[:, 0].T).T
    return weights / weights.sum(axis=0)
