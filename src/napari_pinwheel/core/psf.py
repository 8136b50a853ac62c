"""The stack of point spread functions."""

from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from .bands import ascending, describe, per_band
from .errors import PinwheelError
from .layer_state import layer_arguments


@dataclass(eq=False, repr=False)
class PSFStack:
    """One PSF for each wavelength, centred on pixel `size // 2`.

    The data is `(bands, rows, columns)`, or `(channels, bands, rows, columns)` when it was measured
    through the colour filters and so includes the sensor's response. Its overall scale is free, and
    the differences between bands are their throughputs.

    Attributes:
        pixel_um: The pitch of its pixels, where known.
        halo: For each band, the share of the light that falls outside the window, where known.
        provenance: How the stack was made. It holds only what JSON can.
        notes: What was inferred or assumed, as sentences to show the user.
    """

    data: np.ndarray
    wavelengths: np.ndarray
    _: KW_ONLY
    name: str = ""
    pixel_um: float | None = None
    halo: np.ndarray | None = None
    provenance: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        data = np.asarray(self.data, dtype=np.float32)
        if data.ndim not in (3, 4):
            raise PinwheelError(
                "A PSF stack is (bands, rows, columns) or (channels, bands, rows, columns), "
                f"not shape {data.shape}."
            )
        self.wavelengths, order = ascending(self.wavelengths, data.shape[-3], "PSF stack")
        if not np.isfinite(data).all():
            raise PinwheelError("The PSF stack holds NaN or infinite values. Replace them first.")
        if not data.any():
            raise PinwheelError("The PSF stack is all zero, so it passes no light. Check its source.")
        self.data = data[..., order, :, :]
        self.halo = per_band(self.halo, order, data.shape[-3], "halo")
        self.notes = tuple(self.notes)

    @classmethod
    def from_layer(cls, layer: Any, wavelengths: ArrayLike | None = None) -> Self:
        """Return the stack in a napari image layer. Pass `wavelengths` if the layer has none."""
        return cls(**layer_arguments(cls, layer, wavelengths))

    @property
    def includes_response(self) -> bool:
        return self.data.ndim == 4

    def __repr__(self) -> str:
        summary = f"<PSFStack {self.name!r}: shape {self.data.shape}, {describe(self.wavelengths)}>"
        return "\n  ".join([summary, *self.notes])
