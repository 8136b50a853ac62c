"""Mask ROIs as label images, on their own pixels, so that no cube's size or binning cuts them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ..core import PinwheelError
from .regions import ROI

MAX_LABEL_PIXELS = 2**28


class Painting(NamedTuple):
    """Label n is `rois[n - 1]`. `grid` is the 3 x 3 matrix from the labels' pixels to the ROIs' image's."""

    labels: np.ndarray
    grid: np.ndarray
    rois: list[ROI]


def paint_masks(rois: Sequence[ROI], shape: tuple[int, ...]) -> Iterator[Painting]:
    """Yield label images that also cover an image of `shape`.

    Masks that overlap, or whose pixels do not line up, go in separate ones.
    """
    while rois:
        grid, size = _canvas(rois, shape)
        painting, left, inverse = Painting(np.zeros(size, np.uint16), grid, []), [], np.linalg.inv(grid)
        for roi in rois:
            window, mask = roi.transformed(inverse).pixels(size)
            if painting.rois and (not _lines_up(roi, grid) or painting.labels[window][mask].any()):
                left.append(roi)
            else:
                painting.rois.append(roi)
                painting.labels[window][mask] = len(painting.rois)
        rois = left
        yield painting


def _canvas(rois: Sequence[ROI], shape: tuple[int, ...]) -> tuple[np.ndarray, tuple[int, ...]]:
    grid = _own_grid(rois[0])
    frame = ROI("rectangle", np.array([(0, 0), shape]) - 0.5)
    covered = [frame, *(roi for roi in rois if _lines_up(roi, grid))]
    corners = np.vstack([roi.transformed(np.linalg.inv(grid)).vertices for roi in covered]) + 0.5
    first = corners.min(axis=0).round()
    size = corners.max(axis=0).round() - first
    if size.prod() > MAX_LABEL_PIXELS:
        raise PinwheelError(
            f"The masks and the cube span {size[0]:.0f} x {size[1]:.0f} pixels, and the limit is "
            f"{MAX_LABEL_PIXELS:,}. Load them on the cube that they were drawn on."
        )
    grid[:2, 2] += grid[:2, :2] @ first
    return grid, tuple(size.astype(int).tolist())


def _own_grid(roi: ROI) -> np.ndarray:
    """Return the matrix from a mask's own pixels. One with no area has the image's."""
    grid = np.eye(3)
    if roi.mask is not None and roi.mask.size:
        steps = (roi.vertices[[3, 1]] - roi.vertices[0]).T / roi.mask.shape
        if np.linalg.matrix_rank(steps) == 2:
            grid[:2] = np.column_stack([steps, roi.vertices[0] + steps.sum(axis=1) / 2])
    return grid


def _lines_up(roi: ROI, grid: np.ndarray) -> bool:
    relative = np.linalg.solve(grid, _own_grid(roi))
    relative[:2, 2] -= relative[:2, 2].round()
    return np.allclose(relative, np.eye(3), atol=0.01)
