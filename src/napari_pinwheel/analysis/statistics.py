"""The mean spectrum of a region, and its spread."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..core import Cube, PinwheelError, Spectrum
from ..core.progress import Progress
from .clipping import CLIPPED_SHARE, clipped_share
from .layer_rois import rois_of_layer
from .regions import ROI, label_image, label_roi, label_windows
from .values import as_values, blocks


@dataclass(eq=False, repr=False, kw_only=True)
class ROISpectrum(Spectrum):
    """The mean over an ROI, with the standard deviation of its pixels as `std`.

    Attributes:
        pixels: How many pixels had data, in the band with the most.
        band_widths: The cube's, over which `compare` averages a reference.
        colour, reference: The ROI's.
        cube: The cube's name.
        clipped: About what share of its pixels were clipped in the captures that the cube came from.
    """

    pixels: int = 0
    band_widths: np.ndarray | None = None
    colour: str = ""
    reference: str = ""
    cube: str = ""
    clipped: float = 0.0

    def resample(self, wavelengths: ArrayLike, widths: np.ndarray | None = None) -> Self:
        return replace(super().resample(wavelengths, widths), band_widths=None)


def roi_spectra(cube: Any, rois: Any) -> list[ROISpectrum]:
    """Return the mean spectrum of each ROI, in the cube's own values, reading only those regions.

    NaN, infinite and no-data values are left out. An ROI without data gives NaN and a note.

    Args:
        cube: A Cube, or a napari image layer with wavelengths.
        rois: A label image of the cube's rows and columns (the result is in label order, and 0 is
            the background), a boolean mask, one or more `ROI`, or a Shapes, Points or Labels layer.
    """
    image = None if isinstance(cube, Cube) else cube
    cube = cube if image is None else Cube.from_layer(image)
    return [roi_spectrum(cube, roi) for roi in _as_rois(rois, cube, image)]


def roi_spectrum(cube: Cube, roi: ROI, progress: Progress | None = None) -> ROISpectrum:
    """Return the mean spectrum of one ROI."""
    (rows, columns), mask = roi.pixels(cube.shape[1:])
    count, mean, squares = np.zeros((3, cube.shape[0]))
    for bands, strip in blocks(cube, rows, mask.shape[1], progress):
        chosen = mask[strip.start - rows.start : strip.stop - rows.start]
        used = np.flatnonzero(chosen.any(axis=0)).tolist()
        if not used:
            continue
        block = np.asarray(cube.data[bands, strip, columns.start + used[0] : columns.start + used[-1] + 1])
        chosen = chosen[:, used[0] : used[-1] + 1]
        if not chosen.all():
            block = block[np.broadcast_to(chosen, block.shape)].reshape(len(block), -1)
        added, added_mean, added_squares = _moments(as_values(cube, block).reshape(len(block), -1))
        # Merging means and squared deviations keeps a small spread exact on a large offset.
        share, step = added / np.maximum(count[bands] + added, 1), added_mean - mean[bands]
        squares[bands] += added_squares + step**2 * count[bands] * share
        mean[bands] += step * share
        count[bands] += added
    pixels = int(count.max())
    mean[count == 0] = np.nan
    clipped, fault = clipped_share(cube, (rows, columns), mask), ""
    if not pixels:
        fault = "holds no data" if mask.any() else "covers no pixel of the cube"
    elif clipped > CLIPPED_SHARE:
        fault = "was clipped in the capture, so its spectrum is unreliable"
    return ROISpectrum(
        mean,
        cube.wavelengths,
        name=roi.name,
        unit=cube.unit,
        std=np.sqrt(squares / np.where(count, count, np.nan)),
        notes=(f"{roi.name or 'The ROI'} {fault}.",) if fault else (),
        pixels=pixels,
        band_widths=cube.band_widths,
        colour=roi.colour,
        reference=roi.reference,
        cube=cube.name,
        clipped=clipped,
    )


def preview_spectrum(cube: Cube, roi: ROI, limit: int) -> tuple[ROISpectrum, bool]:
    """Measure an ROI from about `limit` values at most, on an even grid. Also say whether that was all."""
    rows, columns = roi.window(cube.shape[1:])
    size = cube.shape[0] * (rows.stop - rows.start) * (columns.stop - columns.start)
    if size <= limit:
        return roi_spectrum(cube, roi), True
    step = int(np.ceil(np.sqrt(size / limit)))
    coarse = replace(cube, data=cube.data[:, ::step, ::step])
    return roi_spectrum(coarse, roi.transformed(np.diag([1 / step, 1 / step, 1]))), False


def _moments(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return each row's count, mean and summed squared deviation, without NaN. Overwrites `values`."""
    count = np.full(len(values), values.shape[1])
    total = values.sum(axis=1)
    missing = np.isnan(values) if np.isnan(total).any() else None
    if missing is not None:
        count, total = count - missing.sum(axis=1), np.nansum(values, axis=1)
    mean = total / np.maximum(count, 1)
    values -= mean[:, None]
    if missing is not None:
        values[missing] = 0
    return count, mean, np.vecdot(values, values)


def _as_rois(rois: Any, cube: Cube, image: Any) -> Iterable[ROI]:
    if isinstance(rois, ROI):
        return [rois]
    if hasattr(rois, "data_to_world"):
        return rois_of_layer(rois, image)
    if isinstance(rois, list | tuple) and all(isinstance(roi, ROI) for roi in rois):
        return rois
    labels = label_image(rois)
    if labels.shape != cube.shape[1:]:
        raise PinwheelError(
            f"The labels have shape {np.shape(rois)} but the cube has {cube.shape[1]} rows and "
            f"{cube.shape[2]} columns. Give a label image of that size."
        )
    if np.asarray(rois).dtype == bool:
        return [ROI.from_mask(labels, name="mask")]
    return (label_roi(labels, value, window) for value, window in label_windows(labels))
