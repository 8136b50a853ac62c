"""Filling the pixels that the sensor did not see: those past the frame's edges, and clipped ones.

FFTs need a whole periodic image. The most probable fill minimises `y^H P y` for the precision
`P = (A S A^H + N)^-1`, and with it the periodic estimate equals the estimate from the seen pixels alone.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import product
from math import ceil

import torch
from scipy.fft import next_fast_len
from torch import Tensor

from ..camera.operator import inverse_fft
from ..core.progress import Tick
from .descent import Effort, Times, descend
from .hermitian import Inverse

# A sweep solves the two strips in turn. Clean images through a wide PSF need many, and noisy ones two.
MOST_SWEEPS, MOST_ROUNDS = 10, 40
# Higher frequencies settle in a first few rounds. Low ones tie the strips together at the frame's corners.
FIRST_ROUNDS, SLOW_SHARE = 5, 0.25
# Work ends when `y^H P y` falls by less than this in a sweep, or a round, for each pixel where strips cross.
SWEEP_TOLERANCE, ROUND_TOLERANCE = 0.1, 0.0001
# Added to the precision, as a share of its largest value. Rounding would make its smallest ones negative.
DAMPING = 2e-6
HOLE_ROUNDS = 10
HOLE_SWEEPS = 2
HOLE_SIZE = 48
MIN_PADDING = 16
# Grids divide by this, so that networks can halve them again and again.
GRID_MULTIPLE = 16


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
        self._crossing = (grid[0] - shape[0]) * (grid[1] - shape[1])
        kernels = list(_kernels(precision, grid, tick))
        self._strips = [_Strip(kernels, axis, seen, tick) for axis, seen in enumerate(shape, start=1)]

    def fill(self, images: Tensor, tick: Tick) -> Tensor:
        """Return the images padded to the grid."""
        padded = blend_edges(images, self.grid)
        self._sweep(padded, FIRST_ROUNDS, 1, tick)
        for _ in range(MOST_SWEEPS):
            if self._sweep(padded, MOST_ROUNDS, SLOW_SHARE, tick) < SWEEP_TOLERANCE * self._crossing:
                break
        return padded

    def refill(self, padded: Tensor) -> Tensor:
        """Improve in place a padding that is roughly right."""
        self._sweep(padded, MOST_ROUNDS, SLOW_SHARE, int)
        return padded

    def _sweep(self, padded: Tensor, rounds: int, share: float, tick: Tick) -> float:
        effort = Effort(rounds, ROUND_TOLERANCE * self._crossing, tick)
        return sum(
            strip.improve(padded, _filtered(self._precision, padded), share, effort) for strip in self._strips
        )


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
            exact[-1][0] += DAMPING * exact[-1][0].real.max()
            rough.append(torch.fft.fft(near * _taper(lags, size - seen)))
        undone = map(_inverse(rough).column_from_diagonal, range(len(rough)))
        self._filters = _whole(exact), _whole(list(undone))

    def improve(self, padded: Tensor, slope: Tensor, share: float, effort: Effort) -> float:
        """Change the strip of `padded` in place, and return the gain. `slope` is the precision times it."""
        strip, slope = (planes.movedim(self._axis, 2)[..., self._seen :] for planes in (padded, slope))
        residual = torch.fft.rfft(slope, dim=1, norm="ortho")
        count = ceil(share * residual.shape[1])
        exact, rough = (partial(_across, columns[:, :, :count].unbind()) for columns in self._filters)
        change, gain = descend(residual[:, :count].contiguous(), exact, rough, effort)
        strip.sub_(torch.fft.irfft(change, strip.shape[1], dim=1, norm="ortho"))
        return gain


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
            change, _ = descend(times(padded), times, roughly_undone, Effort(HOLE_ROUNDS, 0, tick))
            padded -= change.view_as(padded)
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
    """Return Bohman's window. Under it the precision stays positive definite, and has a local inverse.

    A triangle would too, but it leaks the precision's large values into the frequencies where it is tiny.
    """
    share = (lags.abs() / width).clamp(max=1)
    return (1 - share) * torch.cos(torch.pi * share) + torch.sin(torch.pi * share) / torch.pi


def _kernels(precision: Inverse, grid: tuple[int, int], tick: Tick = int) -> Iterator[Tensor]:
    """Yield the kernels of each column. The precision is Hermitian, so they start at the diagonal."""
    for channel in range(len(precision.lower)):
        tick()
        yield inverse_fft(precision.column_from_diagonal(channel), grid)


def _inverse(columns: Sequence[Tensor]) -> Inverse:
    """Invert a Hermitian filter, given the spectra of its columns from the diagonal down."""
    lower = [[columns[column][row - column] for column in range(row + 1)] for row in range(len(columns))]
    return Inverse(lower, [1e-5 * float(column[0].real.max()) for column in columns], columns[0].device)
