"""Cutting a large frame into equal, overlapping tiles whose weights sum to one."""

import itertools
import math
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

from ..core import PinwheelError

MAX_TILE_PIXELS = 1600 * 1100
# A frame past that is cut smaller still, since its images and unfinished rows need memory too.
MAX_CUT_TILE_PIXELS = 1100**2
# Neighbours cross-fade over this many pixels, beyond the margins that their own cut edges spoil.
FADE = 32
MIN_MARGIN = 32
# Networks pool blocks of pixels. Cuts at multiples of this give them the blocks of the uncut frame.
ALIGNMENT = 16
# A quick look samples the rest of a large frame in about this many pixels, in patches of this side.
SURVEY_PIXELS = 2**20
PATCH_SIDE = 256

Shape = tuple[int, int]
Window = tuple[slice, slice]


class Tile(NamedTuple):
    rows: slice
    columns: slice
    row_weights: np.ndarray
    column_weights: np.ndarray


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
        for span, size, reach in zip(region, shape, np.add(_margins(psf_shape), FADE).tolist(), strict=True)
    )
    return rows, columns


def survey_patches(shape: Shape, psf_shape: Shape) -> list[Window]:
    """Return equal patches spread evenly over a frame, or all of a small one."""
    if math.prod(shape) <= SURVEY_PIXELS:
        return [check_region(None, shape)]
    sides = [min(size, max(PATCH_SIDE, 3 * reach)) for size, reach in zip(shape, psf_shape, strict=True)]
    share = math.sqrt(SURVEY_PIXELS / math.prod(shape))
    spans = []
    for size, side in zip(shape, sides, strict=True):
        count = max(round(share * size / side), 1)
        starts = ((np.arange(count) + 0.5) * size / count - side / 2).astype(int).tolist()
        spans.append([slice(start, start + side) for start in starts])
    return [(rows, columns) for rows in spans[0] for columns in spans[1]]


def plan_tiles(shape: Shape, psf_shape: Shape, max_pixels: int) -> list[Tile]:
    """Return the tiles with the least total area, row by row. Only a huge PSF takes them past the limit."""
    if math.prod(shape) > max_pixels:
        max_pixels = min(max_pixels, MAX_CUT_TILE_PIXELS)
    margins = _margins(psf_shape)
    choices = [_lengths(size, 2 * margin + FADE) for size, margin in zip(shape, margins, strict=True)]

    def cost(cuts: tuple[tuple[int, int], ...]) -> tuple[int, int]:
        padded = math.prod(
            count * (length + margin) for (count, length), margin in zip(cuts, margins, strict=True)
        )
        return max(cuts[0][1] * cuts[1][1], max_pixels), padded

    best = min(itertools.product(*choices), key=cost)
    down, across = (
        _spans(size, *cut, margin) for size, cut, margin in zip(shape, best, margins, strict=True)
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


def _lengths(size: int, overlap: int) -> list[tuple[int, int]]:
    """List the ways to cut one axis, as the number of tiles and their length."""
    cuts = [(1, size)]
    for count in range(2, (size - overlap) // overlap + 1):
        steps = math.ceil((size - overlap) / count / ALIGNMENT)
        # The last tile starts on a multiple of the alignment too.
        length = steps * ALIGNMENT + overlap
        cuts.append((count, length + (size - length) % ALIGNMENT))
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
