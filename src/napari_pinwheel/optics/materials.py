"""Substrates and their dispersion."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core import PinwheelError, require_choice
from .parameters import require_between


class Sellmeier(NamedTuple):
    """`n^2 = 1 + sum of strength * w^2 / (w^2 - resonance)`, for a wavelength `w` in micrometres."""

    strengths: tuple[float, ...]
    resonances_um2: tuple[float, ...]
    valid_nm: tuple[float, float]


MATERIALS = {
    "fused silica": Sellmeier(
        (0.6961663, 0.4079426, 0.8974794), (0.0684043**2, 0.1162414**2, 9.896161**2), (210, 3710)
    ),
    "N-BK7": Sellmeier(
        (1.03961212, 0.231792344, 1.01046945), (0.00600069867, 0.0200179144, 103.560653), (300, 2500)
    ),
    "sapphire": Sellmeier(  # the ordinary ray
        (1.4313493, 0.65054713, 5.3414021), (0.0726631**2, 0.1193242**2, 18.028251**2), (200, 5000)
    ),
    "calcium fluoride": Sellmeier(
        (0.5675888, 0.4710914, 3.8484723), (0.050263605**2, 0.1003909**2, 34.649040**2), (230, 9700)
    ),
    # The polymers were fitted from 437 nm; their one resonance is far enough away to reach 400.
    "PMMA": Sellmeier((1.1819,), (0.011313,), (400, 1052)),
    "polycarbonate": Sellmeier((1.4182,), (0.021304,), (400, 1052)),
}


def require_material(material: str | float) -> None:
    if isinstance(material, str):
        require_choice("material", material, MATERIALS)
    else:
        require_between("A refractive index", material, 1.01, 5)


def refractive_index(material: str | float, wavelengths: ArrayLike) -> np.ndarray:
    """Return the index at each wavelength in nm. `material` is a name in `MATERIALS`, or a fixed index."""
    nm = np.asarray(wavelengths, dtype=np.float64)
    require_material(material)
    if not isinstance(material, str):
        return np.full(nm.shape, float(material))
    strengths, resonances, (low, high) = MATERIALS[material]
    if nm.min() < low or nm.max() > high:
        raise PinwheelError(
            f"The index of {material} is known from {low} to {high} nm, which does not cover "
            f"{nm.min():g} to {nm.max():g} nm. Give wavelengths in nm within that range, "
            "or give the index as a number."
        )
    squared = (nm[..., None] / 1000) ** 2
    return np.sqrt(1 + (np.array(strengths) * squared / (squared - resonances)).sum(axis=-1))
