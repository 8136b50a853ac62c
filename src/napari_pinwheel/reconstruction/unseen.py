"""Filling the pixels that the sensor did not see: those past the frame's edges, and clipped ones.

FFTs need a whole periodic image. The most probable fill minimises `y^H (A S A^H + N)^-1 y`, and
with it the periodic estimate equals the estimate from the seen pixels alone.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from math import ceil

import torch
from scipy.fft import next_fast_len
from torch import Tensor

from ..camera.operator import fast_grid, inverse_fft
from ..core.progress import Tick
from .hermitian import Inverse

# A sweep solves the two strips in turn: for so many rounds, and for this share of their frequencies.
# High frequencies settle at once. Low ones tie the strips together at the frame's corners.
SWEEPS = ((5, 1), (6, 0.25), (8, 0.25), (12, 0.25))
REFILL_SWEEPS = ((8, 0.25),)
HOLE_ROUNDS = 10
HOLE_SWEEPS = 2
HOLE_SIZE = 48
MIN_PADDING = 16
# A problem with less energy left takes no more steps.
SETTLED = 1e-20
# Grids divide by this, so that networks can halve them again and again.
GRID_MULTIPLE = 16

Times = Callable[[Tensor], Tensor]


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
        self.grid, self._precision = grid, precision
        kernels = list(_kernels(precision, grid, tick))
        self._strips = [_Strip(kernels, axis, seen, tick) for axis, seen in enumerate(shape, start=1)]

    def fill(self, images: Tensor, tick: Tick) -> Tensor:
        """Return the images padded to the grid."""
        return self._swept(blend_edges(images, self.grid), SWEEPS, tick)

    def refill(self, padded: Tensor) -> Tensor:
        """Improve in place a padding that is roughly right."""
        return self._swept(padded, REFILL_SWEEPS, int)

    def _swept(self, padded: Tensor, sweeps: Sequence[tuple[int, float]], tick: Tick) -> Tensor:
        for (rounds, share), strip in product(sweeps, self._strips):
            strip.improve(padded, _filtered(self._precision, padded), rounds, share, tick)
        return padded


class _Strip:
    """The padding past `seen` along one axis, as `(channels, length, width)`.

    It is periodic along its length, so each frequency there is a small problem of its own across the width.
    """

    def __init__(self, kernels: Sequence[Tensor], axis: int, seen: int, tick: Tick) -> None:
        self._axis, self._seen = axis, seen
        size = kernels[0].shape[axis]
        # On a grid twice as wide, nothing wraps from one side of the strip to the other.
        doubled = min(next_fast_len(2 * (size - seen), real=True), size)
        lags = _lags(doubled, kernels[0].device)
        exact, rough = [], []
        for column in kernels:
            tick()
            near = torch.fft.rfft(column.movedim(axis, 2)[..., lags], dim=1)
            exact.append(torch.fft.fft(near))
            rough.append(torch.fft.fft(near * _taper(lags, size - seen)))
        undone = map(_inverse(rough).column_from_diagonal, range(len(rough)))
        self._filters = _whole(exact), _whole(list(undone))

    def improve(self, padded: Tensor, slope: Tensor, rounds: int, share: float, tick: Tick) -> None:
        """Change the strip of `padded` in place. `slope` is the precision times `padded`."""
        strip, slope = (planes.movedim(self._axis, 2)[..., self._seen :] for planes in (padded, slope))
        residual = torch.fft.rfft(slope, dim=1)
        count = ceil(share * residual.shape[1])
        exact, rough = (partial(_across, columns[:, :, :count].unbind()) for columns in self._filters)
        change = _solve(residual[:, :count].contiguous(), exact, rough, tick, rounds)
        strip.sub_(torch.fft.irfft(change, strip.shape[1], dim=1))


class HoleFiller:
    """Fills holes inside images that fit one grid."""

    def __init__(self, grid: tuple[int, int], precision: Inverse) -> None:
        self.grid, self._precision = grid, precision
        device = precision.inverse_diagonal.device
        taper = torch.outer(*(_taper(_lags(size, device), HOLE_SIZE) for size in grid))
        self._rough_inverse = _inverse([torch.fft.rfft2(each * taper) for each in _kernels(precision, grid)])

    def fill(self, images: Tensor, holes: Tensor, floors: Tensor, tick: Tick) -> Tensor:
        """Return the images with the most probable values in the `holes`, none of them below `floors`."""
        rows, columns = images.shape[-2:]
        padded = blend_edges(images, self.grid)
        seen_part = padded[:, :rows, :columns]
        free = torch.ones_like(padded)

        def among_free(inverse: Inverse) -> Times:
            """Holes are all one problem, so the planes come and go as one line."""
            return lambda line: _filtered(inverse, line.view_as(free)).mul_(free).view(1, 1, -1)

        times, roughly_undone = among_free(self._precision), among_free(self._rough_inverse)
        for _ in range(HOLE_SWEEPS):
            free[:, :rows, :columns] = holes
            padded -= _solve(times(padded), times, roughly_undone, tick, HOLE_ROUNDS).view_as(padded)
            # A pixel that sinks below its floor stays there for the next sweep.
            holes = holes & (seen_part > floors)
            seen_part.clamp_(min=floors)
        return seen_part


def _filtered(inverse: Inverse, images: Tensor) -> Tensor:
    return inverse_fft(inverse.apply(torch.fft.rfft2(images)), images.shape[1:])


def _whole(lower: Sequence[Tensor]) -> Tensor:
    """Return the `(columns, rows, ...)` of a Hermitian filter, given its columns from the diagonal down."""
    entries = [
        lower[row][column - row].conj() if row < column else lower[column][row - column]
        for column, row in product(range(len(lower)), repeat=2)
    ]
    return torch.stack(entries).unflatten(0, (len(lower), -1))


def _across(columns: Sequence[Tensor], values: Tensor) -> Tensor:
    """Filter a strip's frequencies across its width."""
    spectra = torch.fft.fft(values, columns[0].shape[2]).unbind()
    total = columns[0] * spectra[0]
    for column, spectrum in zip(columns[1:], spectra[1:], strict=True):
        total.addcmul_(column, spectrum)
    return torch.fft.ifft(total)[..., : values.shape[2]]


def _lags(size: int, device: torch.device) -> Tensor:
    return torch.tensor([*range(size // 2), *range(size // 2 - size, 0)], device=device)


def _taper(lags: Tensor, width: int) -> Tensor:
    """Tapering the precision gives Chan's circulant approximation, which is positive definite."""
    return (1 - lags.abs() / width).clamp(min=0)


def _kernels(precision: Inverse, grid: tuple[int, int], tick: Tick = int) -> Iterator[Tensor]:
    """Yield the kernels of each column. The precision is Hermitian, so they start at the diagonal."""
    for channel in range(len(precision.lower)):
        tick()
        yield inverse_fft(precision.column_from_diagonal(channel), grid)


def _inverse(columns: Sequence[Tensor]) -> Inverse:
    """Invert a Hermitian filter, given the spectra of its columns from the diagonal down."""
    lower = [[columns[column][row - column] for column in range(row + 1)] for row in range(len(columns))]
    return Inverse(lower, [1e-5 * float(column[0].real.max()) for column in columns], columns[0].device)


def _solve(
    residual: Tensor,
    times: Times,
    roughly_undone: Times,
    tick: Tick,
    rounds: int,
) -> Tensor:
    """Undo `times` on `residual`, which is overwritten, by preconditioned conjugate gradients.

    Each index of the middle axis is a problem of its own, with its own steps.
    """

    def real(values: Tensor) -> Tensor:
        return torch.view_as_real(values).flatten(2) if values.is_complex() else values

    def dot(first: Tensor, second: Tensor) -> Tensor:
        return torch.linalg.vecdot(real(first), real(second)).sum(dim=0)[:, None]

    def ratio(above: Tensor, below: Tensor) -> Tensor:
        return torch.where(torch.minimum(above, below) > SETTLED, above / below, 0)

    solution, direction = torch.zeros_like(residual), torch.zeros_like(residual)
    energy = dot(solution, solution)
    for _ in range(rounds):
        tick()
        guess = roughly_undone(residual)
        energy, previous = dot(residual, guess), energy
        real(guess).addcmul_(real(direction), ratio(energy, previous))
        direction, response = guess, times(guess)
        step = ratio(energy, dot(direction, response))
        real(solution).addcmul_(real(direction), step)
        real(residual).addcmul_(real(response), step, value=-1)
    return solution
