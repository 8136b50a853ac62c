"""A small frame's data steps as one matrix for each frequency, so that many tiles take few operations."""

from typing import Any

import torch
from torch import Tensor

from ..reconstruction.linear import LinearSolver


class Matrices:
    def __init__(self, solver: LinearSolver) -> None:
        self._transfer = torch.stack(solver.system.transfer)
        channels, _, *plane = self._transfer.shape
        units = torch.eye(channels, dtype=torch.complex64)[..., None, None].repeat(1, 1, *plane)
        self._gains = torch.stack([solver.gain_spectra(unit) for unit in units], dim=1)

    def photograph(self, components: Tensor) -> Tensor:
        return _Filtered.apply(components, self._transfer)

    def refill(self, residual: Tensor) -> Tensor:
        """Patches are periodic, and have no padding."""
        return residual

    def gain(self, images: Tensor) -> Tensor:
        return _Filtered.apply(images, self._gains)


class _Filtered(torch.autograd.Function):
    """The adjoint is known, and far quicker than tracing the FFTs."""

    @staticmethod
    def forward(ctx: Any, tiles: Tensor, matrices: Tensor) -> Tensor:
        ctx.matrices = matrices
        return torch.fft.irfft2(_product(matrices, torch.fft.rfft2(tiles)), s=tiles.shape[-2:])

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None]:
        spectra = _product(ctx.matrices.transpose(0, 1), torch.fft.rfft2(gradient).conj_physical_())
        return torch.fft.irfft2(spectra.conj_physical_(), s=gradient.shape[-2:]), None


def _product(matrices: Tensor, spectra: Tensor) -> Tensor:
    return (matrices * spectra[:, None]).sum(dim=2)
