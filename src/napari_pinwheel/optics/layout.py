"""Binary masks as rectangles in a GDSII file: one flat cell, centred on the origin, first row on top."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import cast

import gdstk
import numpy as np

from ..core import PinwheelError

MAX_RECTANGLES = 20_000_000
RECTANGLES_PER_WRITE = 2**17
# A rectangle's records, each led by its length and kind: BOUNDARY, LAYER, DATATYPE, XY and ENDEL.
RECTANGLE = np.dtype([("head", ">u2", 10), ("xy", ">i4", (5, 2)), ("tail", ">u2", 2)])
END_OF_FILE_BYTES = 8


def write_layout(path: Path, masks: Iterable[np.ndarray], labels: Sequence[str], feature_um: float) -> None:
    """Draw each mask, with its label, on layers 1, 2 and so on."""
    library = gdstk.Library("PINWHEEL", unit=1e-6, precision=1e-9)
    cell = library.new_cell("DOE")
    cell.add(*(gdstk.Label(label, (0, 0), layer=layer) for layer, label in enumerate(labels, 1)))
    library.write_gds(path)
    # gdstk would hold Python's lock for seconds on millions of rectangles, so they are added here.
    with path.open("rb+") as file:
        file.seek(-END_OF_FILE_BYTES, os.SEEK_END)
        ending = file.read()
        file.seek(-END_OF_FILE_BYTES, os.SEEK_END)
        for layer, mask in enumerate(masks, 1):
            boxes = _rectangles(mask, MAX_RECTANGLES - file.tell() // RECTANGLE.itemsize)
            for start in range(0, len(boxes), RECTANGLES_PER_WRITE):
                nm = np.rint(boxes[start : start + RECTANGLES_PER_WRITE] * feature_um * 1000)
                records = np.empty(len(nm), RECTANGLE)
                records["head"] = 4, 0x0800, 6, 0x0D02, layer, 6, 0x0E02, 0, 44, 0x1003
                records["xy"] = nm[:, [(0, 1), (2, 1), (2, 3), (0, 3), (0, 1)]]
                records["tail"] = 4, 0x1100
                file.write(records.tobytes())
        file.write(ending)


def read_layout(path: Path, layer: int, shape: tuple[int, int], feature_um: float) -> np.ndarray:
    """Return the mask that `write_layout` drew on a layer."""
    cell = gdstk.read_gds(path, unit=1e-6, filter={(layer, 0)}).cells[0]
    polygons = cast(gdstk.Cell, cell).polygons
    points = np.array([polygon.points for polygon in polygons]).reshape(len(polygons), 4, 2)
    column = np.rint(points[..., 0] / feature_um + shape[1] / 2).astype(np.intp)
    row = np.rint(shape[0] / 2 - points[..., 1] / feature_um).astype(np.intp)
    corners = np.zeros((shape[0] + 1, shape[1] + 1), np.int8)
    for rows, row_sign in ((row.min(axis=1), 1), (row.max(axis=1), -1)):
        for columns, column_sign in ((column.min(axis=1), 1), (column.max(axis=1), -1)):
            np.add.at(corners, (rows, columns), np.int8(row_sign * column_sign))
    return corners.cumsum(axis=0, dtype=np.int8).cumsum(axis=1, dtype=np.int8)[:-1, :-1] > 0


def _rectangles(mask: np.ndarray, limit: int) -> np.ndarray:
    """Return the left, bottom, right and top, in features, of rectangles that tile a mask."""
    rows, columns = mask.shape
    changes = np.diff(mask, axis=1, prepend=False, append=False)
    if np.count_nonzero(changes) > 2 * limit:
        raise PinwheelError(
            f"The masks need over {MAX_RECTANGLES:,} rectangles, which is the limit. "
            "Use fewer levels, larger features or a smaller diameter."
        )
    row, edges = np.divmod(np.flatnonzero(changes), columns + 1)
    # Sorted this way, equal runs in consecutive rows are consecutive numbers, and become one rectangle.
    space = (columns + 1, columns + 1, rows + 1)
    runs = np.sort(np.ravel_multi_index((edges[::2], edges[1::2], row[::2]), space))
    firsts = np.flatnonzero(np.diff(runs, prepend=-2) != 1)
    left, right, top = np.unravel_index(runs[firsts], space)
    bottom = top + np.diff(firsts, append=len(runs))
    return np.column_stack([left - columns / 2, rows / 2 - bottom, right - columns / 2, rows / 2 - top])
