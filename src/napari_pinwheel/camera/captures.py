"""From what a real camera saves to the linear image that the model describes."""

from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from ..core import PinwheelError, require_type
from .captures_averages import mean_frame
from .captures_faults import fill_from_neighbours, mosaic_spikes
from .captures_frames import Frame, Storage, read_frame
from .captures_mosaic import demosaic, site_channels
from .model import Camera

MAX_BINNING = 16
# A pixel with less of the flat field's level than this is dead or in shadow.
DEAD_GAIN = 0.05
MAX_CLIPPED_FLAT = 0.01


@dataclass(frozen=True, eq=False, repr=False)
class Photo:
    """A capture that is ready to reconstruct.

    Attributes:
        data: Linear float32 `(rows, columns, channels)`, with 1 at the sensor's full scale.
        clipped: Where `data` is no measurement, in the same shape. None when all of it is.
        notes: What was done or assumed, as sentences to show the user.
        binning: How many of the sensor's pixels span one of these. See `binned_camera`.
        encoding: How it was stored.
        demosaiced: Whether its pixels are interpolated, so that neighbours share their noise.
    """

    data: np.ndarray
    clipped: np.ndarray | None = None
    name: str = ""
    notes: tuple[str, ...] = ()
    binning: int = 1
    encoding: str = "linear"
    demosaiced: bool = False

    def __repr__(self) -> str:
        return "\n  ".join([f"<Photo {self.name!r}: shape {self.data.shape}>", *self.notes])


def prepare_capture(
    source: Any,
    *,
    bayer: str | None = None,
    bits: int | None = None,
    dark: Any = None,
    flat: Any = None,
    binning: int = 1,
    encoding: str = "auto",
    camera: Camera | None = None,
) -> Photo:
    """Make a capture linear, correct it, mark its clipped pixels, demosaic it and bin it.

    Args:
        source: An array, a napari layer, or the path of an image or a camera raw file.
        bayer: For a mosaic, the colours of its first 2 x 2 pixels: "RGGB", "BGGR", "GRBG" or "GBRG".
            A raw file knows its own.
        bits: The sensor's bit depth, where the file is deeper. It sets the value that counts as 1.
        dark: A frame taken without light at the same exposure, or a list or folder of them to average.
        flat: The same for an evenly lit field, as it was taken or scaled to 1. Each channel keeps its
            level at the frame's centre.
        binning: Average this many pixels along each side. Rows and columns left over are dropped.
        encoding: "linear", "srgb", or "auto", which takes 8-bit pictures as sRGB.
        camera: If it was calibrated from images of this type, they supply the options that are left out,
            and the black level where there is no dark frame.
    """
    _require_binning(binning)
    usual = None if camera is None else camera.psf.provenance.get("pinhole_storage")
    frame = read_frame(source, bayer, bits, encoding, None if usual is None else Storage(**usual))
    values, clipped, notes = frame.values, frame.clipped, list(frame.notes)
    if min(values.shape[:2]) < binning:
        raise PinwheelError(f"Cannot bin {frame.describe()} by {binning}. Choose a smaller factor.")
    offset: Any = 0
    faults = []
    if dark is not None:
        unlit = mean_frame(dark, frame)
        offset, values = unlit.values, values - unlit.values
        faults.append(unlit.clipped)
        notes.append("The dark frame was subtracted.")
    elif frame.storage and frame.storage.black:
        black = frame.storage.black / frame.storage.full_scale
        # An image that goes well below the black level has lost it already.
        if np.quantile(values[::7, ::7], 0.001) > black / 2:
            offset, values = black, values - np.float32(black)
            notes.append(f"The pinhole captures' black level, {frame.storage.black:.4g}, was subtracted.")
    if flat is not None:
        lit = mean_frame(flat, frame)
        is_as_taken = np.any(offset) and not _is_normalised(lit)
        gain = _gain(lit, offset if is_as_taken else 0)
        dead = gain < DEAD_GAIN
        values = values / np.where(dead, 1, gain)
        faults.append(dead)
        notes.append(
            f"It was divided by the flat field{', which had the same taken off' * bool(is_as_taken)}."
        )
    if frame.bayer:
        faults.append(mosaic_spikes(values[..., 0])[..., None])
    if faults and (faulty := reduce(np.logical_or, faults)).any():
        values = values.copy() if values is frame.values else values  # It may be the caller's array.
        clipped = clipped | faulty
        filled = fill_from_neighbours(values, faulty, 2 if frame.bayer else 1)
        clipped[filled] = False
        notes.append(f"{len(filled[0])} hot or dead pixels were filled from their neighbours.")
    marked = clipped if clipped.any() else None
    if frame.bayer:
        values = demosaic(values[..., 0], frame.bayer)
        marked = None if marked is None else demosaic(marked[..., 0], frame.bayer)
        notes.append(f"Its {frame.bayer} mosaic was interpolated.")
    if binning > 1:
        values = block_sums(values, binning) / binning**2
        marked = None if marked is None else block_sums(marked, binning)
        notes.append(f"It was binned by {binning}.")
    return Photo(
        values,
        marked,
        frame.name,
        tuple(notes),
        int(binning),
        frame.encoding,
        bool(frame.bayer) and binning == 1,
    )


def binned_camera(camera: Camera, factor: int) -> Camera:
    """Return the camera whose images are those of this one binned by `factor`.

    The factor counts the sensor's pixels, so a camera that is binned by it already is returned as it is.
    """
    require_type("camera", camera, Camera, "See read_camera.")
    _require_binning(factor)
    psf = camera.psf
    done = psf.provenance.get("capture_binning", 1)
    if factor == done:
        return camera
    if factor % done:
        raise PinwheelError(
            f"The camera is binned by {done} but the capture by {factor}. Use the camera as it was before."
        )
    step = factor // done
    rows, columns = (_binning_matrix(side, step) for side in psf.data.shape[-2:])
    binned = replace(
        psf,
        data=rows @ psf.data @ columns.T,
        pixel_um=psf.pixel_um and psf.pixel_um * step,
        provenance={**psf.provenance, "capture_binning": int(factor)},
    )
    return Camera(binned, camera.response, camera.clear_sensor)


def _binning_matrix(side: int, factor: int) -> np.ndarray:
    """Return the `(new, old)` share of each PSF pixel in each binned one.

    Binning softens the scene and its image alike, so summing the PSF in blocks would count that blur
    twice. These are the weights of spline interpolation, the best guess for a natural scene at what lies
    between the binned pixels. They keep the PSF's sum and centroid.
    """
    from scipy.interpolate import CubicSpline  # Slow to load.

    half = -(-(side // 2) // factor)
    if half == 0:
        return np.ones((1, side), dtype=np.float32)
    knots = np.arange(-half, half + 1)
    spline = CubicSpline(knots * factor, np.eye(len(knots)), bc_type="natural")
    return spline(np.arange(side) - side // 2).T.astype(np.float32)


def _require_binning(factor: Any) -> None:
    if not isinstance(factor, int | np.integer) or not 1 <= factor <= MAX_BINNING:
        raise PinwheelError(f"Binning must be a whole number from 1 to {MAX_BINNING}, not {factor!r}.")


def block_sums(image: np.ndarray, factor: int) -> np.ndarray:
    """Add up each block of pixels. For a mask, that is whether any is set."""
    rows, columns = (side // factor * factor for side in image.shape[:2])
    tall = reduce(np.add, (image[row:rows:factor] for row in range(factor)))
    return reduce(np.add, (tall[:, column:columns:factor] for column in range(factor)))


def _is_normalised(flat: Frame) -> bool:
    """Whether a flat field is floats with a level of 1, as one that was taken without clipping never has."""
    if flat.storage is None or not flat.storage.dtype.startswith("float"):
        return False
    values = flat.values * flat.storage.full_scale
    levels = np.array([values.mean(), np.median(values[::3, ::3]), np.median(values[_centre(values.shape)])])
    # One hot pixel may reach 1 too.
    peaks_at_one = abs(values.max() - 1) < 1e-5 and np.quantile(values[::3, ::3], 0.99) > 0.9
    return bool(peaks_at_one or np.abs(levels - 1).min() < 0.008)


def _centre(shape: tuple[int, ...]) -> tuple[slice, ...]:
    return tuple(slice(side * 3 // 16 * 2, side * 5 // 8 + 2) for side in shape[:2])


def _gain(flat: Frame, offset: Any) -> np.ndarray:
    """Return each pixel's sensitivity against its channel's at the centre, so that colour is kept."""
    label = f"The flat field {flat.name}".strip()
    if flat.clipped.mean() > MAX_CLIPPED_FLAT:
        raise PinwheelError(f"{label} is clipped in {flat.clipped.mean():.0%} of its pixels. Expose it less.")
    field = flat.values - offset
    centre = _centre(field.shape)
    if flat.bayer:
        sites = site_channels(flat.bayer, field.shape)[..., None]
        levels = np.array([np.median(field[centre][sites[centre] == channel]) for channel in range(3)])[sites]
    else:
        levels = np.median(field[centre], axis=(0, 1))
    if levels.min() <= 0:
        raise PinwheelError(
            f"{label} is no brighter than the dark frame or black level. "
            "Take it of an evenly lit surface, and give it as it was taken or scaled to 1."
        )
    return np.where(flat.clipped, 0, field / levels)
