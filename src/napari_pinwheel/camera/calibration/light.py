"""How much light reached the pinhole at each wavelength."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from ...core import MissingInputError, PinwheelError, Spectrum, band_widths
from ...core.bands import describe, describe_bands
from ...io import read_spectra

# Against its brightest band, a lamp below this is noise to divide by.
MIN_POWER = 1e-4


def load_spectra(source: Any, argument: str) -> list[Spectrum]:
    """Return the curves in a file, a folder of files, a Spectrum or a list of them."""
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        if not path.is_dir():
            return read_spectra(path)
        source = [read_spectra(file)[0] for file in sorted(path.glob("[!.]*")) if file.is_file()]
    spectra = list(source) if isinstance(source, list | tuple) else [source]
    if not spectra or not all(isinstance(spectrum, Spectrum) for spectrum in spectra):
        raise PinwheelError(f"The {argument} must be a Spectrum, or a file or folder that holds spectra.")
    return spectra


def covering(spectrum: Spectrum, wavelengths: np.ndarray, what: str) -> np.ndarray:
    """Return the curve on the bands, all of which it must cover."""
    values = spectrum.resample(wavelengths).values
    if (missing := ~np.isfinite(values)).any():
        raise PinwheelError(
            f"The {what} ({describe(spectrum.wavelengths)}) does not cover "
            f"{describe_bands(wavelengths, missing)}. Measure it over all the camera's wavelengths."
        )
    return values


def pinhole_power(lamp: Any, transmission: Any, wavelengths: np.ndarray) -> tuple[np.ndarray, str]:
    """Return the relative power at each setting of the filter, and a sentence on where it came from."""
    if lamp is None:
        raise MissingInputError("The lamp's spectrum is needed to divide it out. Pass lamp=.", "lamp")
    spectra = load_spectra(lamp, "lamp")
    if sum(map(_is_line, spectra)) > 1:
        if transmission is not None:
            raise PinwheelError(
                "The lamp was measured through the filter already. Leave its transmission out."
            )
        power, note = (
            _line_powers(spectra, wavelengths),
            "The lamp's power came from a spectrum of each band.",
        )
    else:
        power = covering(spectra[0], wavelengths, "lamp's spectrum")
        note = f"The lamp's curve {spectra[0].name!r} was taken as the light after the filter."
        if transmission is not None:
            curve = load_spectra(transmission, "transmission")[0]
            power = power * covering(curve, wavelengths, "filter's transmission")
            note = f"The lamp's curve {spectra[0].name!r} was multiplied by the filter's, {curve.name!r}."
    if (dark := power <= MIN_POWER * power.max()).any():
        raise PinwheelError(
            f"The lamp gives no light at {describe_bands(wavelengths, dark)}. Check its spectrum, or leave "
            "those wavelengths out."
        )
    return power / power.max(), note


def _is_line(spectrum: Spectrum) -> bool:
    """Tell a filter's passband from a lamp: most of its power lies near its peak."""
    power = np.nan_to_num(spectrum.values) * band_widths(spectrum.wavelengths)
    near = np.abs(spectrum.wavelengths - _peak_nm(spectrum)) <= 30
    return bool(power[near].sum() > 0.6 * power.sum())


def _peak_nm(spectrum: Spectrum) -> float:
    return float(spectrum.wavelengths[np.nan_to_num(spectrum.values).argmax()])


def _line_powers(spectra: list[Spectrum], wavelengths: np.ndarray) -> np.ndarray:
    """Match the spectra to the bands by their peaks, whatever their names and order."""
    peaks = np.array([_peak_nm(spectrum) for spectrum in spectra])
    distances = np.abs(wavelengths[:, None] - peaks)
    if (missing := distances.min(axis=1) > band_widths(wavelengths) / 2).any():
        raise PinwheelError(
            f"None of the lamp's spectra peaks at {describe_bands(wavelengths, missing)}. Give one for each "
            "wavelength, or a single curve."
        )
    nearest = [spectra[index] for index in distances.argmin(axis=1)]
    return np.array([np.trapezoid(np.nan_to_num(each.values), each.wavelengths) for each in nearest])
