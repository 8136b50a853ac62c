"""Random cameras: many DOEs, sensors and band ranges, with the flaws of measured stacks."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter, shift

from ..camera import Camera
from ..core import PSFStack, Response
from ..io import read_psf, write_psf
from ..optics import PRESETS, SpiralDOE
from ..reconstruction.prior import FITTED_NM
from .curves import sensor_curves, smooth_wiggle

WINDOW = 65
PAPER_PIXELS = (0.8, 0.93, 1.0, 1.1, 1.3)


def random_psf(rng: np.random.Generator) -> PSFStack:
    """Draw a spiral DOE with one to six wings, or a Fresnel lens."""
    diameter_mm = rng.uniform(0.7, 2.2)
    focal_length_mm = diameter_mm * rng.uniform(22, 60)
    levels = int(rng.choice([4, 8, 8, 16, 16, 16]))
    wings = int(rng.choice([0, 1, 2, 2, 3, 3, 4, 5, 6]))
    range_nm = (rng.uniform(400, 450), rng.uniform(640, 700)) if wings else (rng.uniform(480, 600),) * 2
    doe = SpiralDOE(diameter_mm, focal_length_mm, max(wings, 1), range_nm, levels, feature_um=1.5)
    return doe.psf(
        FITTED_NM,
        pixel_um=1000 * diameter_mm / 2 ** rng.uniform(5.7, 8.6),
        size=int(rng.choice([33, 48, WINDOW, WINDOW])),
        sensor_distance_mm=focal_length_mm * rng.normal(1, 0.01),
        etch_error_percent=rng.normal(0, 3),
    )


def psf_bank(count: int, folder: Path) -> list[list[PSFStack]]:
    """Return three families: each paper's DOE at a few pixel sizes, and `count` random DOEs."""

    def kept(name: str, make: Callable[[], PSFStack]) -> PSFStack:
        path = folder / f"{name}.ome.tif"
        if not path.exists():
            write_psf(path, make())
        return read_psf(path)

    papers = [
        [
            kept(
                f"{name} {factor}",
                partial(design.doe.psf, FITTED_NM, pixel_um=design.pixel_um * factor, size=WINDOW),
            )
            for factor in PAPER_PIXELS
        ]
        for name, design in PRESETS.items()
        if name in ("Jeon 2019", "Xu 2023")
    ]
    drawn = [kept(f"DOE {i}", partial(random_psf, np.random.default_rng(i))) for i in range(count)]
    return [*papers, drawn]


def random_camera(
    families: Sequence[Sequence[PSFStack]], sensors: Sequence[np.ndarray], rng: np.random.Generator
) -> Camera:
    family = families[int(rng.integers(len(families)))]
    psf = _flawed(family[int(rng.integers(len(family)))].data, rng)
    response = _random_response(sensors, rng)
    span = rng.random()
    bands = (
        slice(None)
        if span < 0.6
        else slice(2, 27)
        if span < 0.85
        else slice(rng.integers(7), rng.integers(24, 32))
    )
    wavelengths, psf, response = FITTED_NM[bands], psf[bands], response[:, bands]
    if rng.random() < 0.08:
        # Measured through the filters, each channel sits a fraction of a pixel from the others.
        shifted = np.stack([shift(psf, (0, *rng.normal(0, 0.4, 2)), order=1) for _ in response])
        return Camera(PSFStack(shifted * response[..., None, None], wavelengths))
    return Camera(PSFStack(psf, wavelengths), Response(response, wavelengths))


def _flawed(psf: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    psf = np.flip(psf, tuple(axis for axis in (1, 2) if rng.random() < 0.5))
    psf = psf.swapaxes(1, 2) if rng.random() < 0.5 else psf
    if rng.random() < 0.2:
        psf = gaussian_filter(psf, rng.uniform(0.4, 1.1), axes=(1, 2))
    return psf / psf.sum(axis=(1, 2), keepdims=True) if rng.random() < 0.7 else psf


def _random_response(sensors: Sequence[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    kind = rng.random()
    if kind < 0.3:
        return _SRGB()
    response = sensors[int(rng.integers(len(sensors)))]
    if kind < 0.36:
        return (response.sum(axis=0, keepdims=True) ** rng.uniform(0.1, 1)) * np.exp(
            0.2 * smooth_wiggle(rng, 100)
        )
    if kind < 0.55:
        # Other dyes, and a weaker infrared filter, as machine-vision sensors have.
        response = np.stack(
            [np.interp(FITTED_NM + 12 * smooth_wiggle(rng, 120), FITTED_NM, channel) for channel in response]
        ) ** rng.uniform(0.6, 1.3)
        if rng.random() < 0.4:
            response[:, 23:] = np.maximum(response[:, 23:], response[:, 22:23] * rng.uniform(0.5, 1))
    if rng.random() < 0.3:
        response = response / response.sum(axis=1, keepdims=True)
    return response


_SRGB = cache(partial(sensor_curves, "CIE to sRGB"))
