"""Inverting a small Hermitian matrix at each of many frequencies.

Matrices are held as one plane for each entry, since torch is slow on millions of tiny ones.
"""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Self

import torch
from torch import Tensor

# Frequencies worked on at once, so that the intermediate planes stay in the processor's cache.
BLOCK_FREQUENCIES = 2**15


def row_blocks(rows: int, columns: int) -> Iterator[slice]:
    step = max(1, BLOCK_FREQUENCIES // columns)
    return (slice(start, start + step) for start in range(0, rows, step))


class Inverse:
    """`(matrix + diag(ridge))^-1` as the factors of `L D L^H`, which stay accurate in single precision.

    Args:
        matrix: `matrix[row][column]` is a `(rows, columns)` plane. Only the lower triangle is read.
    """

    def __init__(
        self, matrix: Sequence[Sequence[Tensor]], ridge: Sequence[float], device: torch.device
    ) -> None:
        count, plane, home = len(matrix), matrix[0][0].shape, matrix[0][0].device
        lower = [
            [torch.empty(plane, dtype=torch.complex64, device=home) for _ in range(row)]
            for row in range(count)
        ]
        inverse_diagonal = torch.empty((count, *plane), device=home)
        for rows in row_blocks(*plane):
            rest = [[entry[rows] for entry in entries] for entries in matrix]
            for pivot in range(count):
                inverse = (rest[pivot][pivot].real.clamp(min=0) + ridge[pivot]).reciprocal_()
                inverse_diagonal[pivot, rows] = inverse
                conjugates = {row: rest[row][pivot].conj_physical() for row in range(pivot + 1, count)}
                for row in conjugates:
                    factor = rest[row][pivot] * inverse
                    lower[row][pivot][rows] = factor
                    for column in range(pivot + 1, row + 1):
                        rest[row][column] = rest[row][column].addcmul(factor, conjugates[column], value=-1)
        self.lower = [[entry.to(device) for entry in entries] for entries in lower]
        self.inverse_diagonal = inverse_diagonal.to(device)

    def part(self, choose: Callable[[Tensor], Tensor]) -> Self:
        """Return the inverse at the frequencies that `choose` takes from `(..., rows, columns)` planes."""
        part = copy(self)
        part.lower = [[choose(entry) for entry in entries] for entries in self.lower]
        part.inverse_diagonal = choose(self.inverse_diagonal)
        return part

    def column_from_diagonal(self, index: int) -> Tensor:
        """Return the inverse's entries at `[index:, index]`, which depend on no earlier row's factors."""
        corner = copy(self)
        corner.lower = [entries[index:] for entries in self.lower[index:]]
        corner.inverse_diagonal = self.inverse_diagonal[index:]
        impulse = torch.zeros_like(corner.inverse_diagonal, dtype=torch.complex64)
        impulse[0] = 1
        return corner.apply(impulse)

    def whiten(self, spectra: Tensor) -> Tensor:
        """Apply `L^-1` to `(count, ...)` half-spectra, in place."""
        planes = spectra.unbind()
        for plane, entries in zip(planes, self.lower, strict=True):
            for entry, earlier in zip(entries, planes, strict=False):
                plane.addcmul_(entry, earlier, value=-1)
        return spectra

    def apply(self, spectra: Tensor) -> Tensor:
        """Apply the whole inverse, in place."""
        planes = self.whiten(spectra).unbind()
        # torch makes a complex copy of a real factor, and one plane's is small enough to be quick.
        for plane, factor in zip(planes, self.inverse_diagonal, strict=True):
            plane.mul_(factor).conj_physical_()
        for plane, entries in zip(planes[::-1], self.lower[::-1], strict=True):
            for entry, earlier in zip(entries, planes, strict=False):
                earlier.addcmul_(entry, plane, value=-1)
        return spectra.conj_physical_()
