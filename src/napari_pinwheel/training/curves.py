"""The reflectances, lights and sensors that training draws from, on the prior's bands."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from ..camera import BUILTIN_RESPONSES, builtin_response
from ..core import Spectrum, resampling_matrix
from ..core.colour_science import load_colour
from ..io import read_spectra
from ..reconstruction.prior import FITTED_NM

SECOND_RADIATION_CONSTANT_NM_K = 1.4388e7


@dataclass(frozen=True)
class Curves:
    """Rows of `reflectances` and `lights`, and `(channels, bands)` sensors by name."""

    reflectances: np.ndarray
    lights: np.ndarray
    sensors: dict[str, np.ndarray]

    @classmethod
    def from_folder(cls, folder: Path) -> Self:
        """Read reflectances.csv, lights.csv, and cameras.csv with columns "NAME R", "NAME G", "NAME B"."""
        channels = read_spectra(folder / "cameras.csv")
        names = [channel.name.rpartition(" ")[0] for channel in channels[::3]]
        return cls(
            _rows(read_spectra(folder / "reflectances.csv")),
            _rows(read_spectra(folder / "lights.csv")),
            dict(zip(names, _rows(channels).reshape(len(names), 3, -1), strict=True)),
        )

    @classmethod
    def built_in(cls) -> Self:
        """Return the smaller collection that comes with colour-science."""
        colour = load_colour()

        def spectra(curves: list) -> list[Spectrum]:
            return [Spectrum(curve.values, curve.wavelengths) for curve in curves]

        chart = colour.SDS_COLOURCHECKERS["BabelColor Average"]
        return cls(
            _rows(spectra([*chart.values(), *colour.quality.SDS_VS["NIST CQS 9.0"].values()])),
            _rows(spectra([*colour.SDS_ILLUMINANTS.values(), *colour.SDS_LIGHT_SOURCES.values()])),
            {name: sensor_curves(name) for name in BUILTIN_RESPONSES[:2]},
        )

    def material(self, rng: np.random.Generator) -> np.ndarray:
        """Draw a reflectance: a measured chip, deepened or mixed, or a dye or a leaf."""
        first, second = self.reflectances[rng.integers(len(self.reflectances), size=2)]
        kind = rng.random()
        if kind < 0.45:
            curve = (first / first.max()) ** rng.uniform(0.8, 2.2)
        elif kind < 0.65:
            curve = first * second
        elif kind < 0.9:
            curve = _dye(rng)
        else:
            curve = _leaf(rng)
        return curve / curve.max()

    def light(self, rng: np.random.Generator) -> np.ndarray:
        """Draw a light that peaks at 1: none, a black body, daylight with its dim violet end, or a lamp."""
        kind = rng.random()
        if kind < 0.5:
            return np.ones(len(FITTED_NM))
        if kind < 0.72:
            kelvin = 1 / rng.uniform(1 / 9000, 1 / 2500)
            curve = FITTED_NM**-5 / np.expm1(SECOND_RADIATION_CONSTANT_NM_K / (FITTED_NM * kelvin))
            curve = curve * (1 - rng.uniform(0, 0.4) * _bump(400, 35) * (kelvin > 4000))
        else:
            curve = self.lights[rng.integers(len(self.lights))]
        return curve / curve.max()


def sensor_curves(builtin_name: str) -> np.ndarray:
    response = builtin_response(builtin_name)
    return response.data @ resampling_matrix(response.wavelengths, FITTED_NM).T


def smooth_wiggle(rng: np.random.Generator, length_nm: float) -> np.ndarray:
    """Draw a curve of unit variance that changes over about `length_nm`."""
    bumps = _bump(np.arange(300, 801, length_nm / 2)[:, None], length_nm)
    return rng.standard_normal(len(bumps)) @ bumps / np.linalg.norm(bumps, axis=0)


def outdoor_material(rng: np.random.Generator) -> np.ndarray:
    """Draw a leaf, or the slow rise of soil, bark and dry plants."""
    if rng.random() < 0.65:
        return _leaf(rng)
    rise = np.linspace(0, 1, len(FITTED_NM)) ** rng.uniform(0.7, 1.8)
    return rng.uniform(0.02, 0.1) * (1 + rng.uniform(0.5, 4) * rise) * np.exp(0.06 * smooth_wiggle(rng, 70))


def _rows(spectra: list[Spectrum]) -> np.ndarray:
    rows = np.stack([spectrum.resample(FITTED_NM).values for spectrum in spectra])
    return np.nan_to_num(rows).clip(min=1e-5)


def _bump(centre_nm: float | np.ndarray, width_nm: float) -> np.ndarray:
    return np.exp(-0.5 * ((FITTED_NM - centre_nm) / width_nm) ** 2)


def _dye(rng: np.random.Generator) -> np.ndarray:
    """Kubelka-Munk reflectance of one to three absorption bands, under a little gloss."""
    absorption = np.full(len(FITTED_NM), 0.01) + sum(
        10 ** rng.uniform(-0.5, 1.5) * _bump(rng.uniform(380, 670), rng.uniform(18, 55))
        for _ in range(rng.integers(1, 4))
    )
    return 1 + absorption - np.sqrt(absorption**2 + 2 * absorption) + rng.uniform(0.005, 0.05)


def _leaf(rng: np.random.Generator) -> np.ndarray:
    green = rng.uniform(0.04, 0.2) * (
        _bump(rng.uniform(540, 558), 24) + rng.uniform(0.2, 0.7) * _bump(605, 36)
    )
    red_edge = 0.45 / (1 + np.exp((rng.uniform(700, 722) - FITTED_NM) / 8))
    return rng.uniform(0.02, 0.06) + green + red_edge
