"""Scoring measured spectra against references."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..core import PinwheelError, Spectrum, require_choice, require_type
from ..core.bands import describe, same_grid
from .colour_difference import Viewing, colour_difference, viewing_of
from .values import angle_from_products

# Each scaling, as it is shown to the user.
SCALINGS = {
    "none": "None",
    "peak": "Peak of each curve is 1",
    "gain": "Best-fit gain for each ROI",
    "common": "One gain for all ROIs",
}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """A spectrum beside its reference. A score that cannot be had is NaN, and `notes` says why.

    Attributes:
        spectrum: The measured curve times `gain`.
        reference: The reference averaged over the same bands, and divided by its peak if the
            scaling is "peak". None if the spectrum is not paired.
        gain: What the measured curve was multiplied by.
        common_gain: The one gain that best fits all the pairs of its cube, whatever the scaling.
        viewing: The illuminant and the level of white for `delta_e`.
        reference_peak: What the reference was divided by.
    """

    spectrum: Any
    reference: Spectrum | None
    scaling: str
    gain: float
    common_gain: float
    viewing: Viewing
    reference_peak: float

    @cached_property
    def residual(self) -> np.ndarray:
        """Measured minus reference in each band, and NaN where either has no data."""
        return self.spectrum.values - (np.nan if self.reference is None else self.reference.values)

    @cached_property
    def _compared(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        known = np.isfinite(self.residual)
        measured = self.spectrum.values[known]
        return self.spectrum.wavelengths[known], measured, measured - self.residual[known]

    @property
    def bands(self) -> int:
        """How many bands were compared."""
        return len(self._compared[0])

    @property
    def range_nm(self) -> tuple[float, float]:
        """The first and last band compared."""
        wavelengths = self._compared[0]
        return (float(wavelengths[0]), float(wavelengths[-1])) if self.bands else (np.nan, np.nan)

    @property
    def rmse(self) -> float:
        _, measured, true = self._compared
        return float(np.sqrt(np.mean((measured - true) ** 2))) if self.bands else np.nan

    @property
    def angle(self) -> float:
        """The spectral angle in radians. It ignores the level, and needs two bands."""
        _, measured, true = self._compared
        if self.bands < 2:
            return np.nan
        return float(angle_from_products(measured @ true, measured @ measured, true @ true))

    @property
    def angle_deg(self) -> float:
        return float(np.degrees(self.angle))

    @cached_property
    def delta_e(self) -> float:
        """The CIEDE2000 colour difference. It needs bands across the visible."""
        wavelengths, measured, true = self._compared
        curves = np.array([measured, true]) * self.reference_peak
        return colour_difference(curves, wavelengths, self.viewing)

    @property
    def notes(self) -> tuple[str, ...]:
        if self.reference is None or self.bands or not np.isfinite(self.spectrum.values).any():
            return self.spectrum.notes
        bands = describe(self.spectrum.wavelengths)
        return (f"The reference {self.reference.name!r} has no data in the measured bands, {bands}.",)

    def __repr__(self) -> str:
        if not self.bands:
            return " ".join(["Nothing was compared.", *self.notes])
        return (
            f"RMSE {self.rmse:.4g}, spectral angle {self.angle:.4f} rad ({self.angle_deg:.2f}°), "
            f"CIEDE2000 {self.delta_e:.2f}, {describe(self._compared[0])}, "
            f"scaling {self.scaling} (gain {self.gain:.4g})"
        )


def compare(spectrum: Spectrum, reference: Spectrum, *, scaling: str = "none") -> Comparison:
    """Return the RMSE, spectral angle and CIEDE2000 of a spectrum against a reference.

    The reference is averaged over each of the spectrum's bands, and only bands where both have
    data count. See `compare_spectra` for the scalings.
    """
    return compare_spectra([spectrum], [reference], scaling=scaling)[0]


def compare_spectra(
    spectra: Sequence[Spectrum],
    references: Sequence[Spectrum | None],
    *,
    scaling: str = "none",
    common_gain: float | None = None,
) -> list[Comparison]:
    """Compare each spectrum with the reference in the same place, which may be None.

    Args:
        scaling: "none"; "peak", which divides both curves by their highest compared value; "gain",
            which multiplies each spectrum by its least-squares gain; or "common", one such gain for
            all the spectra of a cube. With either gain, unpaired spectra get the common one.
        common_gain: The common gain, if it is known and should not be fitted.
    """
    require_choice("scaling", scaling, SCALINGS)
    if len(spectra) != len(references):
        raise PinwheelError(
            f"There are {len(spectra)} spectra but {len(references)} references. "
            "Give one for each, or None; pair_references makes such a list."
        )
    for each in (*spectra, *(reference for reference in references if reference is not None)):
        require_type("What is compared", each, Spectrum, "Pick one from a list.")
    averaged = [None if r is None else on_bands(r, s) for s, r in zip(spectra, references, strict=True)]
    overlaps = [overlap(s, r) for s, r in zip(spectra, averaged, strict=True)]
    products = np.array([(measured @ true, measured @ measured) for measured, true in overlaps])
    cubes = np.array([getattr(spectrum, "cube", "") for spectrum in spectra])
    common = {cube: common_gain or _ratio(*products[cubes == cube].sum(axis=0)) for cube in set(cubes)}
    viewing = viewing_of([reference for reference in averaged if reference is not None])
    results = []
    for index, (spectrum, reference) in enumerate(zip(spectra, averaged, strict=True)):
        measured, true = overlaps[index]
        gain, peak, unit = 1.0, 1.0, spectrum.unit
        if scaling == "peak":
            gain = _ratio(1, np.nanmax(measured if measured.size else spectrum.values, initial=0))
            peak, unit = _ratio(true.max(initial=0), 1), "relative to peak"
            reference = reference and scaled(reference, 1 / peak, unit)
        elif scaling != "none":
            gain = common[cubes[index]]
            gain = _ratio(products[index, 0], products[index, 1], gain) if scaling == "gain" else gain
            unit = next((r.unit for r in (reference, *averaged) if r is not None), unit)
        results.append(
            Comparison(
                scaled(spectrum, gain, unit), reference, scaling, gain, common[cubes[index]], viewing, peak
            )
        )
    return results


def as_comparisons(curves: Sequence[Spectrum | Comparison]) -> list[Comparison]:
    """Return curves that are to be saved, with each plain spectrum as one that is not paired."""
    if not len(curves):
        raise PinwheelError("There are no spectra to save. Add an ROI first.")
    return [c if isinstance(c, Comparison) else compare_spectra([c], [None])[0] for c in curves]


def on_bands(reference: Spectrum, bands: Any) -> Spectrum:
    """Return a reference averaged over the bands of a spectrum or a cube."""
    if same_grid(reference.wavelengths, bands.wavelengths):
        return reference
    return reference.resample(bands.wavelengths, getattr(bands, "band_widths", None))


def overlap(spectrum: Spectrum, averaged: Spectrum | None) -> tuple[np.ndarray, np.ndarray]:
    """Return the values of two curves on the same bands, where both have data."""
    if averaged is None:
        return np.empty(0), np.empty(0)
    known = np.isfinite(spectrum.values) & np.isfinite(averaged.values)
    return spectrum.values[known], averaged.values[known]


def scaled(spectrum: Spectrum, gain: float, unit: str) -> Spectrum:
    if gain == 1 and unit == spectrum.unit:
        return spectrum
    std = None if spectrum.std is None else spectrum.std * gain
    return replace(spectrum, values=spectrum.values * gain, std=std, unit=unit)


def value_label(comparisons: Sequence[Comparison]) -> str:
    """Return the title of the value axis: the unit, and the scaling if there is one."""
    units = dict.fromkeys(each.spectrum.unit for each in comparisons)
    label = ", ".join(units) if units and all(units) else "value"
    if any(each.gain != 1 and each.scaling != "peak" for each in comparisons):
        label += " (fitted gain)"
    # A unit such as "mW" would change its meaning with a capital.
    return label[0].upper() + label[1:] if label[:4].isalpha() and label[:4].islower() else label


def _ratio(top: float, bottom: float, otherwise: float = 1.0) -> float:
    """A gain of zero or less would hide or mirror a curve, so it is never used."""
    return float(top / bottom) if top > 0 and bottom > 0 else otherwise
