"""The 24-patch ColorChecker: its reference spectra, and ROIs on its patches."""

from itertools import product

import numpy as np
from numpy.typing import ArrayLike

from ..core import Cube, PinwheelError, Spectrum
from ..core.colour_science import load_colour
from .comparison import on_bands
from .layer_rois import hex_colour
from .regions import ROI
from .statistics import roi_spectra

ROWS, COLUMNS = 4, 6
_FRAME = np.array([(0, 0), (0, COLUMNS), (ROWS, COLUMNS), (ROWS, 0)], dtype=np.float64)
_SQUARE = np.array([(-1, -1), (-1, 1), (1, 1), (1, -1)]) / 2


def colorchecker() -> list[Spectrum]:
    """Return the chart's reflectances in reading order: BabelColor's average, from colour-science."""
    colour = load_colour()
    return [
        Spectrum(curve.values, curve.wavelengths, name=name, unit="reflectance")
        for name, curve in colour.SDS_COLOURCHECKERS["BabelColor Average"].items()
    ]


def chart_rois(corners: ArrayLike, cube: Cube | None = None, *, fill: float = 0.5) -> list[ROI]:
    """Return an ROI on each patch of a ColorChecker, in reading order, paired with `colorchecker()`.

    Args:
        corners: The `(row, column)` of the outer corner of each corner patch. Perspective is allowed for.
        cube: With it, the corners may come in any order and the chart may be turned or mirrored: the
            patches' spectra tell which way it lies. Without it, or without bands in the visible, give
            them in the order dark skin, bluish green, black, white.
        fill: The share of each patch's width that its ROI takes.
    """
    points = np.array(corners, dtype=np.float64)
    if points.shape != (4, 2) or not np.isfinite(points).all():
        raise PinwheelError("A chart takes four (row, column) corners.")
    if not 0 < fill <= 1:
        raise PinwheelError(f"fill is above 0 and at most 1, not {fill}.")
    references = colorchecker()
    layouts = [_patches(order, fill, references) for order in _possible_orders(points)]
    if cube is None:
        return layouts[0]
    expected = np.array([on_bands(reference, cube).values for reference in references])
    return max(layouts, key=lambda rois: _likeness([s.values for s in roi_spectra(cube, rois)], expected))


def _possible_orders(points: np.ndarray) -> list[np.ndarray]:
    """Return the eight ways round the corners, the one nearest to the order given first."""
    ring = np.argsort(np.arctan2(*(points - points.mean(axis=0)).T))
    sides = np.roll(points[ring], -1, axis=0) - points[ring]
    turns = np.linalg.det(np.stack([np.roll(sides, -1, axis=0), sides], axis=1))
    if (turns < ROWS * COLUMNS).any():
        raise PinwheelError("These points are not the corners of a chart. Give one at each outer corner.")
    orders = [np.roll(ring[::step], shift) for step, shift in product((1, -1), range(4))]
    return [points[order] for order in sorted(orders, key=tuple)]


def _patches(corners: np.ndarray, fill: float, references: list[Spectrum]) -> list[ROI]:
    from skimage.transform import estimate_transform

    to_image = estimate_transform("projective", _FRAME, corners)
    return [
        ROI(
            "polygon",
            to_image(np.add(divmod(index, COLUMNS), 0.5) + fill * _SQUARE),
            name=reference.name.split(" (")[0],
            colour=_patch_colour(reference),
            reference=reference.name,
        )
        for index, reference in enumerate(references)
    ]


def _patch_colour(reference: Spectrum) -> str:
    """Return a rough, bright version of a patch's colour, by which to know its curve."""
    primaries = np.interp((620, 540, 455), reference.wavelengths, reference.values)
    return hex_colour(0.1 + 0.9 * primaries.clip(0, 1) ** 0.5)


def _likeness(measured: ArrayLike, expected: np.ndarray) -> float:
    """Return the mean correlation over the patches, band by band, which no illuminant changes."""
    pair = np.ma.masked_invalid([measured, expected])
    pair = np.ma.array(pair.data, mask=np.broadcast_to(np.ma.getmaskarray(pair).any(axis=0), pair.shape))
    first, second = pair - pair.mean(axis=1, keepdims=True)
    correlations = (first * second).mean(axis=0) / (first.std(axis=0) * second.std(axis=0))
    return float(correlations.mean()) if correlations.count() else 0.0
