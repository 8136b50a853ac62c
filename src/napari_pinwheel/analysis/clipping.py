"""Where a cube's captures were clipped, kept in its provenance as a coarse map."""

from base64 import b64decode, b64encode
from typing import Any

import numpy as np

from ..core import Cube
from .regions import Window

MOST_CELLS = 96
# A spectrum with more of its pixels clipped is not to be trusted.
CLIPPED_SHARE = 0.1


def clipping_entry(clipped: np.ndarray) -> dict[str, Any]:
    """Return what to add to the provenance of a cube with this `(rows, columns)` mask."""
    counts, side = clipped, _cell_side(clipped.shape)
    starts = [np.arange(0, size, side) for size in clipped.shape]
    for axis in (1, 0):
        counts = np.add.reduceat(counts, starts[axis], axis, dtype=np.int32)
    areas = np.outer(
        *(np.diff(along, append=size) for along, size in zip(starts, clipped.shape, strict=True))
    )
    cells = 2 * counts > areas
    if not cells.any():
        return {}
    return {"clipped": {"shape": [*clipped.shape], "cells": b64encode(np.packbits(cells).tobytes()).decode()}}


def clipped_share(cube: Cube, window: Window, mask: np.ndarray) -> float:
    """Return the share of a mask's pixels that were clipped. It is zero where the cube no longer knows."""
    entry, shape = cube.provenance.get("clipped"), cube.shape[1:]
    if not (isinstance(entry, dict) and entry.get("shape") == [*shape] and mask.any()):
        return 0.0
    side = _cell_side(shape)
    rows, columns = (-(-size // side) for size in shape)
    try:
        bits = np.frombuffer(b64decode(entry["cells"]), np.uint8)
    except KeyError, TypeError, ValueError:
        return 0.0
    cells = np.unpackbits(bits, count=rows * columns).view(bool).reshape(rows, columns)
    down, across = (np.arange(span.start, span.stop) // side for span in window)
    return float(np.count_nonzero(cells[down][:, across] & mask) / np.count_nonzero(mask))


def _cell_side(shape: tuple[int, ...]) -> int:
    return -(-max(shape) // MOST_CELLS)
