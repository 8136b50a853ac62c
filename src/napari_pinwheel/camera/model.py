"""A camera: a PSF stack in front of a sensor."""

import copy
import hashlib
import math
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from ..core import (
    MissingInputError,
    PinwheelError,
    PSFStack,
    Response,
    band_widths,
    require_type,
    resampling_matrix,
)
from ..core.bands import describe, describe_bands, same_grid

VIEWS = ("blurred", "clear")
# The ratio of the widest band to the narrowest from which it matters what a response means.
UNEVEN_WIDTHS = 1.2


class Camera:
    """The model `image[c] = sum over b of response[c, b] * convolve(cube[b], psf[b])`.

    The bands are those of the PSF stack. The blurred view passes through the DOE and the clear view
    does not. Each is scaled so that a flat spectrum of 1 gives 1 in its most sensitive channel.
    A camera does not change once made, so reconstructions with equal ones share their set-up.

    Args:
        psf: The DOE's PSFs.
        response: The sensor's. Leave it out when the stack was measured through the colour filters.
        clear_response: The clear camera's, if it has another sensor.

    Attributes:
        kernels: `(channels, bands, rows, columns)`, the PSFs times the response, scaled.
        clear_response: `(channels, bands)`, scaled.
        clear_pixel: The side of the clear camera's pixels, in the blurred one's, where they are larger.
        notes: What was assumed, as sentences to show the user.
    """

    def __init__(
        self, psf: PSFStack, response: Response | None = None, clear_response: Response | None = None
    ) -> None:
        require_type("psf", psf, PSFStack, "See read_psf.")
        self.psf, self.response, self.clear_sensor = psf, response, clear_response
        self.clear_pixel = 1.0
        self.wavelengths = psf.wavelengths.copy()
        self.notes: tuple[str, ...] = ()
        if psf.includes_response:
            if response is not None:
                raise PinwheelError(
                    "This PSF stack was measured through the colour filters, so it already includes "
                    "the response. Leave the response out."
                )
            weights, kernels = psf.data.sum(axis=(2, 3), dtype=np.float64), psf.data
        else:
            weights, self.notes = _on_bands(response, self.wavelengths)
            if "calibration" not in psf.provenance:
                self.notes += _notes_on_uneven_bands(response, self.wavelengths)
            kernels = (weights / weights.max()).astype(np.float32)[:, :, None, None] * psf.data
        if clear_response is not None:
            weights, notes = _on_bands(clear_response, self.wavelengths)
            self.notes += tuple(note.replace("The response", "The clear response") for note in notes)
            if len(weights) != len(kernels):
                raise PinwheelError(
                    f"The clear response has {len(weights)} channels but the blurred camera has "
                    f"{len(kernels)}. They must have the same number."
                )
        flat_field = kernels.sum(axis=(1, 2, 3), dtype=np.float64).max()
        if min(flat_field, weights.sum(axis=1).max()) <= 0:
            raise PinwheelError(
                "The camera passes no light: the PSFs and the response are never above zero together. "
                "Check their wavelengths, and any background that was subtracted."
            )
        self.kernels = kernels / np.float32(flat_field)
        self.clear_response = (weights / weights.sum(axis=1).max()).astype(np.float32)
        for array in (self.wavelengths, self.kernels, self.clear_response):
            array.flags.writeable = False
        digest = hashlib.sha256(repr(self.kernels.shape).encode())
        for array in (self.wavelengths, self.kernels, self.clear_response):
            digest.update(array.tobytes())
        self.fingerprint = digest.hexdigest()[:16]

    def with_clear_response(self, response: Response) -> Self:
        """Return the camera whose clear view has a sensor of its own."""
        return type(self)(self.psf, self.response, response)

    def with_clear_pixel(self, side: float) -> Self:
        """Return the camera for a clear image that was enlarged `side` times."""
        other = copy.copy(self)
        other.clear_pixel, other.fingerprint = side, f"{self.fingerprint}-{side:g}"
        return other

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Camera) and self.fingerprint == other.fingerprint

    def __hash__(self) -> int:
        return hash(self.fingerprint)

    @property
    def channels(self) -> int:
        return len(self.kernels)

    @property
    def psf_shape(self) -> tuple[int, int]:
        return self.kernels.shape[2], self.kernels.shape[3]

    def view_kernels(self, views: Sequence[str]) -> np.ndarray:
        """Return the kernels of the views, stacked by channel. The clear view's is a point, or nearly."""
        width = 0.4 * np.sqrt(self.clear_pixel**2 - 1)
        shape = self.psf_shape if "blurred" in views else (2 * math.ceil(3 * width) + 1,) * 2
        down, across = (
            np.exp(-0.5 * ((np.arange(size) - size // 2) / (width + 1e-6)) ** 2) for size in shape
        )
        point = np.outer(down / down.sum(), across / across.sum()).astype(np.float32)
        clear = self.clear_response[:, :, None, None] * point
        return np.concatenate([self.kernels if view == "blurred" else clear for view in views])

    def record(self) -> dict[str, Any]:
        """Describe the camera for a cube's provenance."""
        return {
            "psf": self.psf.name,
            "response": None if self.response is None else self.response.name,
            "clear_response": None if self.clear_sensor is None else self.clear_sensor.name,
            "channels": self.channels,
            "psf_shape": list(self.psf_shape),
            "fingerprint": self.fingerprint,
        }

    def __repr__(self) -> str:
        rows, columns = self.psf_shape
        summary = (
            f"<Camera: {self.channels} channels, {len(self.wavelengths)} bands, "
            f"{describe(self.wavelengths)}, {rows} x {columns} PSFs>"
        )
        return "\n  ".join([summary, *self.notes])


def _on_bands(response: Response | None, bands: np.ndarray) -> tuple[np.ndarray, tuple[str, ...]]:
    """Return the response's `(channels, bands)` weights, and notes on what that assumed."""
    if response is None:
        raise MissingInputError("This PSF stack needs the sensor's response. Pass response=.", "response")
    require_type("response", response, Response, "See read_response and builtin_response.")
    if same_grid(response.wavelengths, bands):
        return response.data, ()
    matrix = resampling_matrix(response.wavelengths, bands)
    outside = ~matrix.any(axis=1)
    if outside.all():
        raise PinwheelError(
            f"The PSF stack ({describe(bands)}) and the response ({describe(response.wavelengths)}) "
            "do not overlap. Check that both are in nm and belong to the same camera."
        )
    # A wider band collects more of the curve.
    widths = band_widths(bands) if len(bands) > 1 else 1.0
    notes = [f"The response: {note}" for note in response.notes]
    if outside.any():
        notes.append(
            f"The response does not cover {describe_bands(bands, outside)}, and was taken as zero there."
        )
    return response.data @ matrix.T * widths, tuple(notes)


def _notes_on_uneven_bands(response: Response | None, bands: np.ndarray) -> tuple[str, ...]:
    if response is None or len(bands) < 3 or not same_grid(response.wavelengths, bands):
        return ()
    widths = band_widths(bands)
    if widths.max() < UNEVEN_WIDTHS * widths.min():
        return ()
    return (
        "The bands are uneven, and the response was taken as the weight of each whole band. "
        "If it is a sensitivity curve, multiply it by the bands' widths.",
    )
