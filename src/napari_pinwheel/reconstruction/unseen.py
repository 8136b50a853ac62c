"""Filling the pixels that the sensor did not see: those past the frame's edges, and clipped ones.

FFTs need a whole periodic image. The most probable fill minimises `y^H (A S A^H + N)^-1 y`, and
with it the periodic estimate equals the estimate from the seen pixels alone.
"""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import torch
from scipy.fft import next_fast_len
from torch import Tensor

from ..camera.operator import fast_grid, inverse_fft
from ..core.progress import Tick
from .hermitian import Inverse

ROUNDS = 8
REFILL_ROUNDS = 5
HOLE_ROUNDS = 10
HOLE_SWEEPS = 2
HOLE_SIZE = 48
MIN_PADDING = 16
# Grids divide by this, so that networks can halve them again and again.
GRID_MULTIPLE = 16
# Below this many pixels, strips save less than they cost.
WHOLE_GRID_PIXELS = 400**2
# A second sweep refines only the corners, which are a small part of a larger frame.
TWO_SWEEP_PIXELS = 900**2


def padded_grid(shape: tuple[int, int], psf_shape: tuple[int, int]) -> tuple[int, int]:
    """Return a quick FFT size on which no light wraps from one edge of the frame to the other."""
    rows, columns = (
        GRID_MULTIPLE * next_fast_len(-(-(size + max(reach - 1, MIN_PADDING)) // GRID_MULTIPLE), real=True)
        for size, reach in zip(shape, psf_shape, strict=True)
    )
    return rows, columns


def blend_edges(images: Tensor, grid: tuple[int, int]) -> Tensor:
    """Pad `(channels, rows, columns)` images to the grid, fading from each edge to the opposite one."""
    rows, columns = images.shape[-2:]
    padded = images.new_empty((len(images), *grid))
    padded[:, :rows, :columns] = images
    for view, seen in ((padded[:, :, :columns], rows), (padded.transpose(1, 2), columns)):
        count = view.shape[1] - seen
        share = 0.5 - 0.5 * torch.cos(torch.pi * (torch.arange(count, device=images.device) + 0.5) / count)
        view[:, seen:] = torch.lerp(view[:, seen - 1 : seen], view[:, :1], share[:, None])
    return padded


class EdgeFiller:
    """Fills the padding of images of one shape with its most probable values. `tick` is called often."""

    def __init__(
        self, shape: tuple[int, int], grid: tuple[int, int], precision: Inverse, tick: Tick = int
    ) -> None:
        self.shape, self.grid = shape, grid
        self._whole = _Filter(precision.apply, grid)
        unseen = torch.ones(grid, device=precision.inverse_diagonal.device)
        unseen[: shape[0], : shape[1]] = 0
        # The padding is two strips. Each is solved on a grid little wider than itself, then their crossing.
        strips = [range(seen, size) for seen, size in zip(shape, grid, strict=True)]
        crossing = [
            range(strip.start - len(strip), strip.start - len(strip) + min(3 * len(strip), size))
            for strip, size in zip(strips, grid, strict=True)
        ]
        windows = [[strips[0], range(grid[1])], [range(grid[0]), strips[1]], crossing]
        if grid[0] * grid[1] <= WHOLE_GRID_PIXELS:
            windows = [[range(size) for size in grid]]
        indices = [_window_index(window, grid) for window in windows]
        filters = _window_filters(precision, grid, windows, strips, tick)
        self._windows = [(index, unseen[index], *pair) for index, pair in zip(indices, filters, strict=True)]

    def fill(self, images: Tensor, tick: Tick) -> Tensor:
        """Return the images padded to the grid."""
        padded = blend_edges(images, self.grid)
        for _ in range(2 if self.grid[0] * self.grid[1] <= TWO_SWEEP_PIXELS else 1):
            self._sweep(padded, self._windows, tick, ROUNDS)
        return padded

    def refill(self, padded: Tensor) -> Tensor:
        """Improve in place a padding that is roughly right. That needs no pass over the crossing."""
        return self._sweep(padded, self._windows[:2], int, REFILL_ROUNDS)

    def _sweep(self, padded: Tensor, windows: Sequence[tuple], tick: Tick, rounds: int) -> Tensor:
        for index, unseen, within, rough_inverse in windows:
            downhill = -self._whole(padded)[index]
            padded[index] += _descend(downhill, unseen, within, rough_inverse, tick, rounds)
        return padded


class HoleFiller:
    """Fills holes inside images that fit one grid."""

    def __init__(self, grid: tuple[int, int], precision: Inverse) -> None:
        self.grid = grid
        whole = [range(size) for size in grid]
        ((self.exact, self.rough_inverse),) = _window_filters(
            precision, grid, [whole], [range(HOLE_SIZE)] * 2
        )

    def fill(self, images: Tensor, holes: Tensor, floors: Tensor, tick: Tick) -> Tensor:
        """Return the images with the most probable values in the `holes`, none of them below `floors`."""
        rows, columns = images.shape[-2:]
        padded = blend_edges(images, self.grid)
        seen_part = padded[:, :rows, :columns]
        free = torch.ones_like(padded)
        for _ in range(HOLE_SWEEPS):
            free[:, :rows, :columns] = holes
            padded += _descend(-self.exact(padded), free, self.exact, self.rough_inverse, tick, HOLE_ROUNDS)
            # A pixel that sinks below its floor stays there for the next sweep.
            holes = holes & (seen_part > floors)
            seen_part.clamp_(min=floors)
        return seen_part


class _Filter(NamedTuple):
    """Filters images by a function of their half-spectra on a grid."""

    times: Callable[[Tensor], Tensor]
    grid: Sequence[int]

    def __call__(self, images: Tensor) -> Tensor:
        filtered = inverse_fft(self.times(torch.fft.rfft2(images, s=self.grid)), self.grid)
        return filtered[..., : images.shape[-2], : images.shape[-1]]


def _window_index(window: Sequence[range], grid: Sequence[int]) -> tuple[Any, ...]:
    """Return the index of a window of a periodic grid. If it does not wrap, slices are far quicker."""
    if all(span.start >= 0 and span.stop <= size for span, size in zip(window, grid, strict=True)):
        return ..., *(slice(span.start, span.stop) for span in window)
    return _wrapped(window, grid)


def _wrapped(places: Sequence[Sequence[int]], grid: Sequence[int]) -> tuple[Any, ...]:
    rows, columns = (torch.tensor(along) % size for along, size in zip(places, grid, strict=True))
    return ..., rows[:, None], columns


def _window_filters(
    precision: Inverse,
    grid: tuple[int, int],
    windows: list[list[range]],
    strips: list[range],
    tick: Tick = int,
) -> list[tuple[_Filter, _Filter]]:
    """Return the precision between each window's pixels, on a grid twice its size, and a rough inverse."""
    grids = [
        np.minimum(fast_grid(2 * len(rows), 2 * len(columns)), grid).tolist() for rows, columns in windows
    ]
    lags = [[[*range(size // 2), *range(-size // 2, 0)] for size in small] for small in grids]
    # The precision is Hermitian, so each column is made only from the diagonal down.
    kernels: list[list[Tensor]] = [[] for _ in windows]
    count, device = len(precision.lower), precision.inverse_diagonal.device
    for channel in range(count):
        tick()
        response = inverse_fft(precision.column_from_diagonal(channel), grid)
        for cropped, lag, small in zip(kernels, lags, grids, strict=True):
            cropped.append(response if small == list(grid) else response[_wrapped(lag, grid)])
    filters = []
    for cropped, small, lag in zip(kernels, grids, lags, strict=True):
        tick()
        # Tapering to a strip's width gives Chan's circulant approximation, which is positive definite.
        down, across = (
            (1 - torch.tensor(offsets, device=device).abs() / len(strip)).clamp(min=0)
            for offsets, strip in zip(lag, strips, strict=True)
        )
        tapered = [torch.fft.rfft2(kernel * torch.outer(down, across)) for kernel in cropped]
        ridge = [1e-5 * float(column[0].real.max()) for column in tapered]
        lower = [[tapered[column][row - column] for column in range(row + 1)] for row in range(count)]
        exact = precision.apply if small == list(grid) else partial(_times, _whole_columns(cropped))
        filters.append((_Filter(exact, small), _Filter(Inverse(lower, ridge, device).apply, small)))
    return filters


def _whole_columns(kernels: list[Tensor]) -> list[Tensor]:
    """Return the half-spectra of a Hermitian filter's columns, given its kernels from the diagonal down."""
    lower = [torch.fft.rfft2(kernel) for kernel in kernels]
    return [
        torch.stack([*(lower[row][column - row].conj() for row in range(column)), *below])
        for column, below in enumerate(lower)
    ]


def _times(columns: list[Tensor], spectra: Tensor) -> Tensor:
    product = columns[0] * spectra[0]
    for column, spectrum in zip(columns[1:], spectra[1:], strict=True):
        product.addcmul_(column, spectrum)
    return product


def _descend(
    downhill: Tensor,
    free: Tensor,
    precision: _Filter,
    rough_inverse: _Filter,
    tick: Tick,
    rounds: int,
) -> Tensor:
    """Return the change to the free pixels, by preconditioned conjugate gradients."""
    residual = downhill * free
    change, direction = torch.zeros_like(residual), torch.zeros_like(residual)
    energy = 1.0
    for _ in range(rounds):
        tick()
        guess = rough_inverse(residual) * free
        energy, previous = float(torch.vdot(residual.flatten(), guess.flatten())), energy
        direction = guess.add_(direction, alpha=energy / previous)
        response = precision(direction) * free
        curvature = float(torch.vdot(direction.flatten(), response.flatten()))
        if not (curvature > 0 and energy > 0):
            break
        change.add_(direction, alpha=energy / curvature)
        residual.sub_(response, alpha=energy / curvature)
    return change
