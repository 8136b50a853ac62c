"""Cutting a large frame into equal, overlapping tiles whose weights sum to one."""

import itertools
import math
from typing import NamedTuple

import numpy as np

MAX_TILE_PIXELS = 1600 * 1100
# Neighbours cross-fade over this many pixels, beyond the margins that their own cut edges spoil.
FADE = 64
MIN_MARGIN = 32


class Tile(NamedTuple):
    rows: slice
    columns: slice
    row_weights: np.ndarray
    column_weights: np.ndarray


def plan_tiles(shape: tuple[int, int], psf_shape: tuple[int, int], max_pixels: int) -> list[Tile]:
    """Return the tiles with the least total area. They exceed `max_pixels` only for a huge PSF."""
    margins = [max(reach, MIN_MARGIN) for reach in psf_shape]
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


def _lengths(size: int, overlap: int) -> list[tuple[int, int]]:
    """List the ways to cut one axis, as the number of tiles and their length."""
    most = max(1, (size - overlap) // overlap)
    return [(count, math.ceil((size + (count - 1) * overlap) / count)) for count in range(1, most + 1)]


def _spans(size: int, count: int, length: int, margin: int) -> list[tuple[slice, np.ndarray]]:
    starts = np.linspace(0, size - length, count).round().astype(int)
    rise = ((np.arange(length) + 0.5 - margin) / FADE).clip(0, 1)
    weights = np.zeros((count, size), np.float32)
    for weight, start in zip(weights, starts, strict=True):
        weight[start : start + length] = np.minimum(
            rise if start > 0 else 1, rise[::-1] if start + length < size else 1
        )
    weights /= weights.sum(axis=0)
    spans = [slice(start, start + length) for start in starts.tolist()]
    return [(span, weight[span]) for span, weight in zip(spans, weights, strict=True)]
