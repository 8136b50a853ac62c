"""The spectral cube."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .bands import ascending, describe, per_band
from .errors import PinwheelError
from .layer_state import layer_arguments

POOR_BAND_QUALITY = 0.25


@dataclass(eq=False, repr=False)
class Cube:
    """A `(bands, rows, columns)` array, possibly lazy, with each band's wavelength in nm.

    Bands are sorted by wavelength. The data keeps its type and is not copied.

    Attributes:
        unit: What the values are, such as "reflectance". Empty when unknown.
        band_widths: Each band's full width in nm, where the source states it.
        band_quality: How well each band is measured, from 0 (not at all) to 1.
        no_data: The value that marks missing pixels, besides NaN.
        provenance: How the cube was made. It holds only what JSON can.
        notes: What was inferred or assumed, as sentences to show the user.
    """

    data: Any
    wavelengths: np.ndarray
    _: KW_ONLY
    name: str = ""
    unit: str = ""
    band_widths: np.ndarray | None = None
    band_quality: np.ndarray | None = None
    no_data: float | None = None
    provenance: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if not hasattr(self.data, "shape"):
            self.data = np.asarray(self.data)
        if len(self.data.shape) != 3:
            raise PinwheelError(f"A cube is (bands, rows, columns), not shape {tuple(self.data.shape)}.")
        count = self.data.shape[0]
        self.wavelengths, order = ascending(self.wavelengths, count, "cube")
        if not isinstance(order, slice):
            self.data = self.data[order]
        self.band_widths = per_band(self.band_widths, order, count, "band_widths")
        self.band_quality = per_band(self.band_quality, order, count, "band_quality")
        self.notes = tuple(self.notes)

    @classmethod
    def from_layer(cls, layer: Any, wavelengths: ArrayLike | None = None) -> Self:
        """Return the cube in a 3-D napari image layer. Pass `wavelengths` if the layer has none."""
        return cls(**layer_arguments(cls, layer, wavelengths))

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.data.shape)

    @property
    def poorly_measured(self) -> np.ndarray:
        """For each band, whether its values are a guess rather than a measurement."""
        if self.band_quality is None:
            return np.zeros(len(self.wavelengths), dtype=bool)
        return self.band_quality < POOR_BAND_QUALITY

    def __repr__(self) -> str:
        bands, rows, columns = self.shape
        summary = f"<Cube {self.name!r}: {bands} bands, {describe(self.wavelengths)}, {rows} x {columns}>"
        return "\n  ".join([summary, *self.notes])
