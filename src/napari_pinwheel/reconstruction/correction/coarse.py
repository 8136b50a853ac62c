"""Binned images and kernels, and the blurred image that a clear one predicts."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...camera import Camera
from ...camera.operator import fast_grid, transfer_functions
from ..prior import prior_on


def spectra_of_colours(camera: Camera, response: np.ndarray) -> np.ndarray:
    """Return the `(bands, channels)` matrix from a colour, through `response`, to its likeliest spectrum."""
    prior = prior_on(camera.wavelengths)
    seen = response @ prior.basis @ prior.shapes[1] @ prior.basis.T
    signal = seen @ response.T
    return np.linalg.solve(signal + 1e-6 * np.trace(signal) * np.eye(len(signal)), seen).T


def blurring_kernels(camera: Camera, response: np.ndarray) -> Tensor:
    """Return `(out, in, rows, columns)` kernels from a sharp image through `response` to the blurred one."""
    spectra = spectra_of_colours(camera, response)
    return torch.from_numpy(np.einsum("cbhw,bd->cdhw", camera.kernels, spectra, optimize=True)).float()


def binned(images: np.ndarray, factor: int) -> Tensor:
    """Average `(channels, rows, columns)` over whole blocks. Unbinned, the result shares its memory."""
    if factor == 1:
        return torch.from_numpy(images).float()
    rows, columns = (size // factor * factor for size in images.shape[1:])
    strips = (
        images[:, :rows, :columns].reshape(len(images), -1, factor, columns).sum(axis=2, dtype=np.float32)
    )
    return functional.avg_pool1d(torch.from_numpy(strips), factor) / factor


def binned_kernels(kernels: Tensor, factor: int) -> Tensor:
    """Return odd-sized kernels for binned images, with the same sum and centroid."""

    def shares(size: int) -> Tensor:
        reach = -(-(size // 2) // factor)
        offsets = (torch.arange(size) - size // 2) / factor
        return (1 - (torch.arange(-reach, reach + 1)[:, None] - offsets).abs()).clamp(min=0)

    return shares(kernels.shape[-2]) @ kernels @ shares(kernels.shape[-1]).T


def convolved(images: Tensor, kernels: Tensor) -> Tensor:
    """Apply odd `(out, in, ...)` kernels to `(..., in, rows, columns)`, keeping the fully covered part."""
    grid = fast_grid(*images.shape[-2:])
    spectra = torch.fft.rfft2(images, s=grid).unsqueeze(-4)
    result = torch.fft.irfft2((transfer_functions(kernels, grid) * spectra).sum(dim=-3), s=grid)
    down, across = (size // 2 for size in kernels.shape[-2:])
    return result[..., down : images.shape[-2] - down, across : images.shape[-1] - across]


def mirrored(images: Tensor, down: int, across: int) -> Tensor:
    return torch.from_numpy(
        np.pad(images.numpy(), ((0, 0), (down, down), (across, across)), mode="symmetric")
    )


def convolved_whole(images: Tensor, kernels: Tensor) -> Tensor:
    """Convolve `(in, rows, columns)` as if the scene past the edges were its mirror image."""
    return convolved(mirrored(images, *(size // 2 for size in kernels.shape[-2:])), kernels)
