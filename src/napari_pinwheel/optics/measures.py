"""How a PSF stack changes with wavelength."""

from typing import NamedTuple

import numpy as np

from ..core import PSFStack, Spectrum, require_type
from ..core.bands import by_band

SIZE_SHARE = 0.8
MTF_CYCLES_PER_PIXEL = (0.02, 0.05, 0.2)
MTF_DIRECTIONS = 60
AZIMUTHS = 256
# Nearer the centre, the pixel grid hides the shape.
INNERMOST_RING = 2
# A round PSF on square pixels stays below this share of its light in any one angular harmonic.
MIN_ANISOTROPY = 0.08


class PSFMeasures(NamedTuple):
    """Curves over wavelength.

    Attributes:
        rotation: Degrees clockwise from the first band, with row 0 on top. NaN for a round PSF.
        size: The diameter, in pixels, that holds 80% of the window's light.
        window_share: The share of the light that lands in the window. NaN where the halo is unknown.
        mtf: One curve for each of `MTF_CYCLES_PER_PIXEL`: the mean over directions, with the halo as veil.
    """

    rotation: Spectrum
    size: Spectrum
    window_share: Spectrum
    mtf: tuple[Spectrum, ...]

    @property
    def curves(self) -> list[Spectrum]:
        return [self.rotation, self.size, self.window_share, *self.mtf]

    @property
    def notes(self) -> tuple[str, ...]:
        turn, share = self.rotation.values[-1], self.window_share.values
        shape = f"turns {turn:.0f}°" if np.isfinite(turn) else "is too round to show a turn"
        notes = [
            f"The PSF {shape}, and is {self.size.values.min():.0f} to {self.size.values.max():.0f} px wide."
        ]
        if np.isfinite(share).all():
            notes.append(f"The window holds {share.min():.0%} to {share.max():.0%} of the light.")
        return tuple(notes)


def measure_psf(psf: PSFStack) -> PSFMeasures:
    """Measure a simulated or a calibrated stack about its centre pixel. Channels are added together."""
    require_type("psf", psf, PSFStack, "See read_psf and Design.psf.")
    data, nm = by_band(psf.data), psf.wavelengths
    totals = data.sum(axis=(1, 2), keepdims=True)
    data = data / np.where(totals > 0, totals, np.nan)
    y, x = (np.arange(count) - count // 2 for count in data.shape[1:])
    share = np.full(len(nm), np.nan) if psf.halo is None else 1 - psf.halo
    veil = np.nan_to_num(share, nan=1)
    return PSFMeasures(
        Spectrum(_rotation(np.nan_to_num(data)), nm, name="Rotation", unit="degrees"),
        Spectrum(_diameters(data, np.hypot(y[:, None], x)), nm, name="Size", unit="pixels"),
        Spectrum(share, nm, name="Light in window"),
        tuple(
            Spectrum(_mtf(data, y, x, frequency) * veil, nm, name=f"MTF at {frequency:g} cycles/pixel")
            for frequency in MTF_CYCLES_PER_PIXEL
        ),
    )


def _rotation(data: np.ndarray) -> np.ndarray:
    """Follow the strongest angular harmonic from band to band. Rings are compared apart, since arms curl."""
    bands, rows, columns = data.shape
    radii = np.arange(INNERMOST_RING, (min(rows, columns) - 1) // 2)[:, None]
    azimuths = np.arange(AZIMUTHS) * 2 * np.pi / AZIMUTHS
    row, down = np.divmod(rows // 2 + radii * np.sin(azimuths), 1)
    column, across = np.divmod(columns // 2 + radii * np.cos(azimuths), 1)
    rings = sum(
        data[:, row.astype(int) + below, column.astype(int) + right] * (radii * row_share * column_share)
        for below, row_share in enumerate((1 - down, down))
        for right, column_share in enumerate((1 - across, across))
    )
    harmonics = np.fft.rfft(rings)
    strength = np.abs(harmonics).sum(axis=(0, 1))
    order = 1 + int(strength[1:].argmax())
    if strength[order] <= MIN_ANISOTROPY * strength[0]:
        return np.full(bands, np.nan)
    turns = np.angle((harmonics[:-1, :, order] * harmonics[1:, :, order].conj()).sum(axis=1)) / order
    return np.degrees(np.cumsum([0, *turns]))


def _diameters(data: np.ndarray, radius: np.ndarray) -> np.ndarray:
    outward = np.argsort(radius, axis=None)
    # A circle that takes in n pixels has their area.
    diameters = 2 * np.sqrt(np.arange(radius.size + 1) / np.pi)
    enclosed = (
        np.maximum.accumulate(np.cumulative_sum(band.ravel()[outward], dtype=float, include_initial=True))
        for band in data
    )
    return np.array(
        [np.interp(SIZE_SHARE, light, diameters) if light[-1] > 0 else np.nan for light in enclosed]
    )


def _mtf(data: np.ndarray, y: np.ndarray, x: np.ndarray, frequency: float) -> np.ndarray:
    directions = np.arange(MTF_DIRECTIONS) * np.pi / MTF_DIRECTIONS
    down, across = (
        np.exp(-2j * np.pi * frequency * np.outer(offsets, along(directions))).astype(np.complex64)
        for offsets, along in ((y, np.sin), (x, np.cos))
    )
    return np.array([np.abs((band @ across * down).sum(axis=0)).mean() for band in data])
