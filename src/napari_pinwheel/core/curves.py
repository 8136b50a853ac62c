"""Curves over wavelength: a spectrum, and a sensor's response."""

from dataclasses import KW_ONLY, dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from .bands import ascending, describe, per_band, resampling_matrix
from .errors import PinwheelError


@dataclass(eq=False, repr=False)
class Spectrum:
    """One curve, sorted by wavelength in nm. NaN marks a wavelength without data.

    Attributes:
        unit: What the values are, such as "reflectance". Empty when unknown.
        std: The standard deviation at each wavelength, where the curve is a mean.
        notes: What was inferred or assumed, as sentences to show the user.
    """

    values: np.ndarray
    wavelengths: np.ndarray
    _: KW_ONLY
    name: str = ""
    unit: str = ""
    std: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        values = np.asarray(self.values, dtype=np.float64)
        if values.ndim != 1:
            raise PinwheelError(f"A spectrum has one value per wavelength, not shape {values.shape}.")
        self.wavelengths, order = ascending(self.wavelengths, len(values), "spectrum")
        self.values = values[order]
        self.std = per_band(self.std, order, len(values), "std")
        self.notes = tuple(self.notes)

    def resample(self, wavelengths: ArrayLike, widths: np.ndarray | None = None) -> Self:
        """Return the curve averaged over each of the given bands, and NaN where it has no data."""
        target, order = ascending(wavelengths, np.size(wavelengths), "target grid")
        matrix = resampling_matrix(self.wavelengths, target, per_band(widths, order, len(target), "widths"))
        known = np.isfinite(self.values)
        coverage = matrix @ known
        coverage[coverage <= 0.5] = np.nan

        def average(curve: np.ndarray) -> np.ndarray:
            return matrix @ np.where(known, curve, 0) / coverage

        std = None if self.std is None else average(np.nan_to_num(self.std))
        return replace(self, values=average(self.values), wavelengths=target, std=std)

    def __repr__(self) -> str:
        summary = f"<Spectrum {self.name!r}: {len(self.values)} values, {describe(self.wavelengths)}>"
        return "\n  ".join([summary, *self.notes])


@dataclass(eq=False, repr=False)
class Response:
    """A sensor's `(channels, bands)` sensitivity, in the order of the image's channels.

    One channel, or a 1-D array, is a monochrome sensor. The overall scale is free.
    """

    data: np.ndarray
    wavelengths: np.ndarray
    _: KW_ONLY
    name: str = ""
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        data = np.array(self.data, dtype=np.float64, ndmin=2)
        if data.ndim != 2:
            raise PinwheelError(f"A response is (channels, bands), not shape {data.shape}.")
        self.wavelengths, order = ascending(self.wavelengths, data.shape[1], "response")
        if not np.isfinite(data).all():
            raise PinwheelError("The response holds NaN or infinite values. Fill or remove those bands.")
        if not (data > 0).any():
            raise PinwheelError("The response is nowhere above zero, so the sensor sees no light.")
        self.data = data[:, order]
        self.notes = tuple(self.notes)

    def __repr__(self) -> str:
        summary = f"<Response {self.name!r}: {len(self.data)} channels, {describe(self.wavelengths)}>"
        return "\n  ".join([summary, *self.notes])
