"""The modulation transfer function, from a slanted edge."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import scipy  # Its modules load when first used, so widgets open sooner.

from ..core import Cube, PinwheelError, as_fraction, decode_srgb, require_choice
from ..core.encodings import ENCODINGS
from .regions import ROI
from .values import full_scale, read_values

FREQUENCIES = np.linspace(0, 0.5, 101)
OVERSAMPLING = 4
MIN_SIDE = 12
MAX_SIDE = 2048
_MEND = "Choose a region that holds one straight edge, tilted by about 5 degrees, and nothing else."


@dataclass(frozen=True, eq=False, repr=False)
class MTF:
    """Contrast against spatial frequency, across an edge.

    Attributes:
        frequencies: In cycles per pixel, from 0 to the Nyquist frequency, 0.5 as measured.
        values: The contrast that is kept, 1 at frequency 0.
        edge_deg: The edge's tilt from the nearest axis.
        encoding: What the values were taken as, "linear" or "srgb".
    """

    frequencies: np.ndarray
    values: np.ndarray
    edge_deg: float
    encoding: str

    @property
    def mtf50(self) -> float:
        """The frequency at which the contrast first falls to a half, or NaN if it never does."""
        below = int(np.argmax(self.values < 0.5))
        pair = [below, below - 1]
        return float(np.interp(0.5, self.values[pair], self.frequencies[pair])) if below else np.nan

    def per_pixel_of(self, size: float) -> MTF:
        """Return the curve in cycles per another pixel, whose side is `size` of the measured ones."""
        return replace(self, frequencies=self.frequencies * size)

    def __repr__(self) -> str:
        half = f"above {self.frequencies[-1]:.3g}" if np.isnan(self.mtf50) else f"{self.mtf50:.3f}"
        return f"MTF50 {half} cycles/pixel, edge at {self.edge_deg:.1f}°, values taken as {self.encoding}"


def slanted_edge_mtf(
    image: Any, roi: ROI | None = None, *, wavelength: float = 550, encoding: str = "auto"
) -> MTF:
    """Measure the MTF across the one edge in an image or in an ROI's box, in the manner of ISO 12233.

    The region must reach past the blur on both sides of the edge.

    Args:
        image: `(rows, columns)`, a colour image, whose green channel is used, or a Cube.
        wavelength: Of a cube, the band nearest to this is used.
        encoding: "srgb" undoes that curve first, since an MTF is defined on linear values. "auto" does
            so for an 8-bit image, as `reconstruct` does. A cube is always linear.
    """
    require_choice("encoding", encoding, ENCODINGS)
    shape = image.shape[1:] if isinstance(image, Cube) else np.shape(image)
    if len(shape) != 2 and not (len(shape) == 3 and shape[2] in (3, 4)):
        raise PinwheelError(f"The MTF needs one band or a colour image, not shape {shape}.")
    window = (slice(0, shape[0]), slice(0, shape[1])) if roi is None else roi.window(shape[:2])
    if not all(MIN_SIDE <= part.stop - part.start <= MAX_SIDE for part in window):
        raise PinwheelError(f"The region needs {MIN_SIDE} to {MAX_SIDE} pixels of the image each way.")
    if isinstance(image, Cube):
        band = int(np.abs(image.wavelengths - wavelength).argmin())
        values, encoding = read_values(image, (band, *window)) / full_scale(image), "linear"
    else:
        pixels = np.asarray(image[window] if len(shape) == 2 else image[(*window, 1)])
        values = as_fraction(pixels).astype(np.float64)
        if encoding == "auto":
            encoding = "srgb" if pixels.dtype == np.uint8 else "linear"
    if not np.isfinite(values).all():
        raise PinwheelError("The region holds pixels without data. Move it.")
    values = _rising_to_the_right(decode_srgb(values) if encoding == "srgb" else values)
    slope, offset = _fit_edge(values)
    distances, spread = _edge_spread(values, slope, offset)
    middles = (distances[1:] + distances[:-1]) / 2
    line_spread = np.diff(spread) * _taper(middles / np.abs(middles).max())
    frequencies = FREQUENCIES.copy()
    transfer = np.abs(np.exp(-2j * np.pi * np.outer(frequencies, middles)) @ line_spread)
    # Binning and differencing each blur by one bin.
    values = transfer / transfer[0] / np.sinc(frequencies / OVERSAMPLING) ** 2
    return MTF(frequencies, values, float(np.degrees(np.arctan(abs(slope)))), encoding)


def _rising_to_the_right(values: np.ndarray) -> np.ndarray:
    across, down = ((each[:, -3:] - each[:, :3]).mean() for each in (values, values.T))
    values, step = (values, across) if abs(across) >= abs(down) else (values.T, down)
    if abs(step) <= 0.5 * values.std() or not np.ptp(values):
        raise PinwheelError(f"No edge was found. {_MEND}")
    return values * np.sign(step)


def _fit_edge(values: np.ndarray) -> tuple[float, float]:
    """Return the slope and offset of the edge's column against the row."""
    rows, columns = np.arange(len(values)), np.arange(values.shape[1] - 1) + 0.5
    steps = np.diff(values, axis=1)
    # Finding each row's edge in a smoothed copy keeps noise from drawing the centroids astray.
    smooth = scipy.ndimage.gaussian_filter1d(steps, max(len(columns) / 30, 1), axis=1, mode="constant")
    weights = np.maximum(smooth - smooth.max(axis=1, keepdims=True) / 2, 0)
    totals = weights.sum(axis=1)
    if not (totals > 0).all():
        raise PinwheelError(f"The edge does not cross the whole region. {_MEND}")
    centres = weights @ columns / totals
    slope, offset = np.polyfit(rows, centres, 1)
    line = slope * rows + offset
    if np.std(centres - line) > max(1, len(columns) / 30) or line.min() < 3 or line.max() > len(columns) - 3:
        raise PinwheelError(f"The edge is not straight, or leaves by the region's side. {_MEND}")
    return float(slope), float(offset)


def _edge_spread(values: np.ndarray, slope: float, offset: float) -> tuple[np.ndarray, np.ndarray]:
    """Return distances from the edge and the mean value at each, in bins finer than a pixel."""
    if abs(slope) * len(values) < 0.9 or abs(abs(slope) - 1) * len(values) < 0.9:
        raise PinwheelError(f"The edge follows the pixel grid, so it cannot be sampled finely. {_MEND}")
    rows, columns = np.indices(values.shape)
    distances = np.asarray(columns - slope * rows - offset) / np.hypot(1, slope)
    # Only distances that every row reaches, so that no part of the edge counts for more than another.
    inside = (distances >= distances[:, 0].max()) & (distances <= distances[:, -1].min())
    bins = np.floor((distances[inside] - distances.min()) * OVERSAMPLING).astype(int)
    counts = np.bincount(bins)
    where, spread = (np.bincount(bins, each[inside])[counts > 0] for each in (distances, values))
    return where / counts[counts > 0], spread / counts[counts > 0]


def _taper(position: np.ndarray) -> np.ndarray:
    """Fade only the outer half, because a full window would cut a diffractive PSF's wide skirt."""
    return np.cos(np.pi * (np.abs(position) - 0.5).clip(0, 0.5)) ** 2
