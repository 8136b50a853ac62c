"""Cutting a large frame into equal, overlapping tiles whose weights sum to one."""

import itertools
import math
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..core import PinwheelError
from .unseen import MIN_PADDING, padded_grid

MAX_TILE_PIXELS = 1600 * 1100
# A frame past that is cut smaller still, since its images and unfinished rows need memory too.
MAX_CUT_TILE_PIXELS = 1100**2
# Neighbours cross-fade over this many pixels, beyond the margins that their own cut edges spoil.
FADE = 32
MIN_MARGIN = 32
# Networks pool blocks of pixels. Cuts at multiples of this give them the blocks of the uncut frame.
ALIGNMENT = 16
# Past the margins, the learned method reads this far into the scene around a region.
CONTEXT = 128

Shape = tuple[int, int]
Window = tuple[slice, slice]


class Tile(NamedTuple):
    rows: slice
    columns: slice
    row_weights: np.ndarray
    column_weights: np.ndarray


class _Cut(NamedTuple):
    """How many tiles lie along an axis, their length, and that of the grid on which each is solved."""

    number: int
    length: int
    padded: int


def window_shape(window: Window) -> Shape:
    return window[0].stop - window[0].start, window[1].stop - window[1].start


def check_region(region: Any, shape: Shape) -> Window:
    """Return the part of a frame that `frame[region]` picks, as plain slices. None is the whole."""
    region = (slice(None),) * 2 if region is None else region
    if not (isinstance(region, tuple | list) and len(region) == 2 and all(map(_is_span, region))):
        raise PinwheelError(
            f"A region is a slice of rows and one of columns, like np.s_[0:200, 50:350], not {region!r}."
        )
    rows, columns = (slice(*span.indices(size)[:2]) for span, size in zip(region, shape, strict=True))
    if min(window_shape((rows, columns))) < 1:
        raise PinwheelError(
            f"The region holds no pixel of the {shape[0]} x {shape[1]} frame. Move it onto the image."
        )
    return rows, columns


def with_context(region: Window, shape: Shape, psf_shape: Shape) -> Window:
    """Widen a region by the part of the frame that bears on it."""
    rows, columns = (
        slice(max(span.start - reach, 0) // ALIGNMENT * ALIGNMENT, min(span.stop + reach, size))
        for span, size, reach in zip(
            region, shape, np.add(_margins(psf_shape), CONTEXT).tolist(), strict=True
        )
    )
    return rows, columns


def plan_tiles(shape: Shape, psf_shape: Shape, max_pixels: int) -> list[Tile]:
    """Return the tiles that are the least work, row by row. Only a huge PSF takes them past the limit."""
    if math.prod(shape) > max_pixels:
        max_pixels = min(max_pixels, MAX_CUT_TILE_PIXELS)
    margins = _margins(psf_shape)
    choices = [_cuts(size, reach) for size, reach in zip(shape, psf_shape, strict=True)]

    def cost(cuts: tuple[_Cut, ...]) -> tuple[int, int]:
        work = math.prod(cut.number * cut.padded for cut in cuts)
        return max(cuts[0].length * cuts[1].length, max_pixels), work

    best = min(itertools.product(*choices), key=cost)
    down, across = (
        _spans(size, cut.number, cut.length, margin)
        for size, cut, margin in zip(shape, best, margins, strict=True)
    )
    return [
        Tile(rows, columns, row_weights, column_weights)
        for rows, row_weights in down
        for columns, column_weights in across
    ]


def _is_span(span: Any) -> bool:
    return (
        isinstance(span, slice)
        and span.step in (None, 1)
        and all(end is None or isinstance(end, Integral) for end in (span.start, span.stop))
    )


def _margins(psf_shape: Shape) -> list[int]:
    return [max(reach, MIN_MARGIN) for reach in psf_shape]


def _cuts(size: int, reach: int) -> list[_Cut]:
    """List the ways to cut one axis."""
    overlap = 2 * max(reach, MIN_MARGIN) + FADE
    cuts = [_Cut(1, size, padded_grid((size, size), (reach, reach))[0])]
    for count in range(2, (size - overlap) // overlap + 1):
        length = math.ceil((size - overlap) / count / ALIGNMENT) * ALIGNMENT + overlap
        # The last tile starts on a multiple of the alignment too.
        length += (size - length) % ALIGNMENT
        padded = padded_grid((length, length), (reach, reach))[0]
        # Filling spare padding costs far more than solving real pixels there.
        spare = min(padded - length - max(reach - 1, MIN_PADDING), size - length - count * ALIGNMENT)
        cuts.append(_Cut(count, length + max(spare, 0) // ALIGNMENT * ALIGNMENT, padded))
    return cuts


def _spans(size: int, count: int, length: int, margin: int) -> list[tuple[slice, np.ndarray]]:
    last = (size - length) // ALIGNMENT
    starts = ALIGNMENT * (np.arange(count) * last // max(count - 1, 1))
    rise = ((np.arange(length) + 0.5 - margin) / FADE).clip(0, 1)
    weights = np.zeros((count, size), np.float32)
    for weight, start in zip(weights, starts, strict=True):
        weight[start : start + length] = np.minimum(
            rise if start > 0 else 1, rise[::-1] if start + length < size else 1
        )
    weights /= weights.sum(axis=0)
    spans = [slice(start, start + length) for start in starts.tolist()]
    return [(span, weight[span]) for span, weight in zip(spans, weights, strict=True)]
