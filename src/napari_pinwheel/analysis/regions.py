"""Regions of interest, and the pixels that they cover."""

from collections.abc import Iterator
from dataclasses import KW_ONLY, dataclass, replace
from math import ceil, floor
from typing import Any, Self

import numpy as np
import scipy  # Its modules load when first used, so widgets open sooner.
import skimage
from numpy.typing import ArrayLike

from ..core import PinwheelError, require_choice

KINDS = ("rectangle", "polygon", "ellipse", "line", "path", "point", "mask")
Window = tuple[slice, slice]

# A pixel centre this near an outline is on it, whatever a float32 transform did to the vertices.
_ON_EDGE = 1e-3
_FARTHEST = 1e7


@dataclass(eq=False)
class ROI:
    """A region in `(row, column)` coordinates, in which pixel centres are whole numbers.

    An area covers the pixels whose centres lie in it or on its outline, a line or path those that
    it passes through, and a point the one under it.

    Attributes:
        vertices: `(count, 2)`. For an ellipse or a mask, the four corners of its box, in turn. Two
            opposite corners are enough for an upright rectangle or ellipse.
        colour: As "#rrggbb", or empty.
        reference: The name of the reference spectrum that it is paired with, or empty.
        mask: For the kind "mask", the boolean image that fills the box. See `from_mask`.
    """

    kind: str
    vertices: np.ndarray
    _: KW_ONLY
    name: str = ""
    colour: str = ""
    reference: str = ""
    mask: np.ndarray | None = None

    def __post_init__(self) -> None:
        require_choice("kind of ROI", self.kind, KINDS)
        vertices = np.array(self.vertices, dtype=np.float64, ndmin=2)
        if vertices.shape[1:] != (2,) or not len(vertices) or not np.isfinite(vertices).all():
            raise PinwheelError("An ROI's vertices are one or more finite (row, column) pairs.")
        if self.kind in ("rectangle", "ellipse", "mask"):
            if len(vertices) == 2:
                vertices = _upright_corners(*vertices.ravel().tolist())
            if len(vertices) != 4:
                raise PinwheelError(f"A {self.kind} takes 2 or 4 corners, not {len(vertices)}.")
        if (self.kind == "mask") != (getattr(self.mask, "ndim", 0) == 2):
            raise PinwheelError('A 2-D mask goes with the kind "mask", and no other. Use ROI.from_mask.')
        self.vertices = vertices

    @classmethod
    def from_mask(cls, mask: ArrayLike, origin: tuple[int, int] = (0, 0), **details: Any) -> Self:
        """Return the ROI of a boolean image whose first pixel lies at `origin`."""
        mask = np.asarray(mask, dtype=bool)
        if mask.ndim != 2:
            raise PinwheelError(f"A mask is (rows, columns), not shape {mask.shape}.")
        top, left = origin[0] - 0.5, origin[1] - 0.5
        corners = np.array([(top, left), (top + mask.shape[0], left + mask.shape[1])])
        return cls("mask", corners, mask=mask, **details)

    def transformed(self, matrix: np.ndarray) -> Self:
        """Return the ROI after a 3 x 3 affine matrix."""
        return replace(self, vertices=self.vertices @ matrix[:2, :2].T + matrix[:2, 2])

    def window(self, shape: tuple[int, ...]) -> Window:
        """Return the part of an image of `shape` that holds the ROI. It may be empty."""
        reach = 0.5 if self.kind in ("point", "line", "path") else _ON_EDGE
        (rows, columns), (height, width) = self.vertices.T.tolist(), shape
        return _span(rows, reach, height), _span(columns, reach, width)

    def pixels(self, shape: tuple[int, ...]) -> tuple[Window, np.ndarray]:
        """Return the ROI's window in an image of `shape`, and the mask of its pixels in that window."""
        rows, columns = window = self.window(shape)
        size = rows.stop - rows.start, columns.stop - columns.start
        vertices = self.vertices - (rows.start, columns.start)
        if 0 in size:
            return window, np.zeros(size, dtype=bool)
        if self.mask is not None and (part := _part_on_grid(self.mask, vertices, size)) is not None:
            return window, part
        if self.kind in ("rectangle", "polygon"):
            return window, _fill_polygon(vertices, size)
        if self.kind in ("point", "line", "path"):
            return window, _trace_path(vertices, size)
        sides = (vertices[[3, 1]] - vertices[0]).T
        if abs(np.linalg.det(sides)) < _ON_EDGE**2:
            return window, np.zeros(size, dtype=bool)
        if self.mask is None:
            return window, _fill_ellipse(vertices.mean(axis=0), sides / 2, size)
        return window, _place_mask(self.mask, vertices[0], sides / self.mask.shape, size)


def label_image(labels: Any) -> np.ndarray:
    """Return a 2-D array of whole numbers. Of a stack, each pixel's highest label over the planes."""
    array = np.asarray(labels)
    if array.ndim < 2 or array.dtype.kind not in "biuf":
        raise PinwheelError(f"Labels are a (rows, columns) array of whole numbers, not shape {array.shape}.")
    if array.dtype.kind == "f":
        if not (np.isfinite(array) & (array == np.rint(array))).all():
            raise PinwheelError("Labels are whole numbers, with 0 for the background. These are not.")
        array = array.astype(np.int64)
    array = array.view(np.uint8) if array.dtype.kind == "b" else array
    return array.max(axis=tuple(range(array.ndim - 2))) if array.ndim > 2 else array


def label_windows(labels: np.ndarray) -> Iterator[tuple[int, Window]]:
    """Yield each label above zero of a 2-D image, in order, with the window that holds it."""
    highest = int(labels.max(initial=0))
    values: Any = range(1, highest + 1)
    if highest > 2**16:  # find_objects keeps an entry for every number up to the highest.
        values = np.unique(labels[labels > 0])
        labels = np.searchsorted(values, labels, side="right")
    if highest:
        for value, window in zip(values, scipy.ndimage.find_objects(labels), strict=True):
            if window is not None:
                yield int(value), window


def label_roi(labels: np.ndarray, value: int, window: Window) -> ROI:
    origin = window[0].start, window[1].start
    return ROI.from_mask(labels[window] == value, origin, name=f"label {value}")


def _upright_corners(top: float, left: float, bottom: float, right: float) -> np.ndarray:
    return np.array([(top, left), (top, right), (bottom, right), (bottom, left)])


def _span(places: list[float], reach: float, size: int) -> slice:
    """Return the pixels of an axis that lie among some places, or within reach of them."""
    start, stop = ceil(min(places) - reach), floor(max(places) + reach) + 1
    return slice(min(max(start, 0), size), min(max(stop, 0), size))


def _fill_polygon(vertices: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Fill by scan lines, which costs far less than testing every pixel against every edge."""
    mask = np.zeros(size, dtype=bool)
    starts, ends = vertices, np.roll(vertices, -1, axis=0)
    for nudge in (-_ON_EDGE, _ON_EDGE):
        heights = np.arange(size[0])[:, None] + nudge
        rows, edges = np.nonzero((starts[:, 0] < heights) != (ends[:, 0] < heights))
        start, run = starts[edges], (ends - starts)[edges]
        crossings = start[:, 1] + ((rows - start[:, 0]) / run[:, 0]).clip(0, 1) * run[:, 1]
        crossings = crossings[np.lexsort((crossings, rows))]
        lefts = np.ceil(crossings[::2] - _ON_EDGE).clip(0, size[1]).astype(int)
        rights = (np.floor(crossings[1::2] + _ON_EDGE) + 1).clip(0, size[1]).astype(int)
        for row, left, right in zip(rows[::2].tolist(), lefts.tolist(), rights.tolist(), strict=True):
            mask[row, left:right] = True
    return mask


def _trace_path(vertices: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    mask = np.zeros(size, dtype=bool)
    stops = np.floor(vertices + 0.5).clip(-_FARTHEST, _FARTHEST).astype(int)
    for start, end in zip(stops, [*stops[1:], stops[-1]], strict=True):
        rows, columns = skimage.draw.line(*start, *end)
        inside = (rows >= 0) & (rows < size[0]) & (columns >= 0) & (columns < size[1])
        mask[rows[inside], columns[inside]] = True
    return mask


def _fill_ellipse(centre: np.ndarray, radii: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    rows, columns = np.arange(size[0])[:, None] - centre[0], np.arange(size[1]) - centre[1]
    first, second = (down * rows + across * columns for down, across in np.linalg.inv(radii))
    return first**2 + second**2 <= 1 + 1e-6


def _part_on_grid(mask: np.ndarray, vertices: np.ndarray, size: tuple[int, int]) -> np.ndarray | None:
    """Return a mask's part in the window, if its pixels are the image's own and need no resampling."""
    top, left = (round(-0.5 - start) for start in vertices[0].tolist())
    upright = _upright_corners(0, 0, *mask.shape) - (top + 0.5, left + 0.5)
    if np.abs(vertices - upright).max() > 0.1:
        return None
    return mask[top : top + size[0], left : left + size[1]]


def _place_mask(mask: np.ndarray, corner: np.ndarray, steps: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    """Give each pixel the value of the mask's pixel under its centre."""
    inverse = np.linalg.inv(steps)
    offset = -inverse @ corner - 0.5
    return scipy.ndimage.affine_transform(
        mask, inverse, offset, output_shape=size, order=0, mode="grid-constant"
    )
