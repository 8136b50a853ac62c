"""Taking the halo's haze out of a blurred image that has no clear partner."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...camera import Camera
from ...camera.operator import fast_grid, transfer_functions
from .coarse import binned, binned_kernels, mirrored, spectra_of_colours
from .halo import Tail, ring_kernels


def haze_binning(psf_shape: tuple[int, int]) -> int:
    return max(round(np.sqrt(psf_shape[0] * psf_shape[1]) / 10), 1)


def subtract_coarse(image: np.ndarray, coarse: Tensor, factor: int) -> None:
    """Take smooth, binned planes from a full-size image, in place."""
    for plane, small in zip(image, coarse, strict=True):
        padded = functional.pad(small[None, None], (0, 1, 0, 1), mode="replicate")
        large = functional.interpolate(padded, scale_factor=factor, mode="bilinear")[0, 0]
        plane -= large[: plane.shape[0], : plane.shape[1]].numpy()


def remove_haze(camera: Camera, image: np.ndarray, share: float) -> None:
    """Take the haze out in place, and give its light back, so that an even scene keeps its level."""
    flat = camera.kernels.sum(axis=(2, 3))
    by_band = np.ones(flat.shape[1]) if camera.psf.halo is None else _excess(camera.psf.halo) + 1e-6
    by_band *= share / (1 - share) / np.average(by_band, weights=flat.clip(min=0).sum(axis=0))
    # Each band has its own share, so the haze has its own colour.
    strengths, colours = np.linalg.eig((flat * by_band) @ spectra_of_colours(camera, flat))
    if strengths.imag.any() or np.linalg.cond(colours) > 100:
        strengths, colours = np.full(len(flat), share / (1 - share)), np.eye(len(flat))
    # Haze is smooth, so it is worked out at a binned size.
    factor = haze_binning(camera.psf_shape)
    unmixed = torch.tensordot(torch.from_numpy(np.linalg.inv(colours.real)).float(), binned(image, factor), 1)
    haze = _haze_in(unmixed, strengths.real.clip(min=0), camera, factor)
    subtract_coarse(image, torch.tensordot(torch.from_numpy(colours.real).float(), haze, 1), factor)
    image *= np.float32((flat * (1 + by_band)).sum(axis=1).max())


def _haze_in(planes: Tensor, excesses: np.ndarray, camera: Camera, factor: int) -> Tensor:
    """Return the haze in binned planes, where each one's halo is its `excess` times the window's light."""
    core = _grey_kernel(camera)
    rings = ring_kernels(camera.psf_shape, factor)
    margin = rings.shape[-1] // 2
    rows, columns = planes.shape[1:]
    grid = fast_grid(rows + 2 * margin, columns + 2 * margin)
    below, after = grid[0] - rows - margin, grid[1] - columns - margin
    padded = mirrored(planes, below, after)[:, below - margin :, after - margin :]
    tail = Tail.of(core)
    shares = torch.from_numpy(np.stack([tail.ring_shares(excess) for excess in excesses])).float()
    halo = torch.tensordot(shares, transfer_functions(rings, grid).real, 1)
    whole = halo + transfer_functions(binned_kernels(torch.from_numpy(core / core.sum()), factor), grid)
    spectra = torch.fft.rfft2(padded) * halo * whole.conj() / (whole.abs().square() + 1e-3)
    return torch.fft.irfft2(spectra, s=grid)[:, margin : margin + rows, margin : margin + columns]


def _grey_kernel(camera: Camera) -> np.ndarray:
    return camera.kernels.clip(min=0).sum(axis=(0, 1))


def halo_share(camera: Camera) -> float:
    """Return the share of the light outside the PSF's window: the stack's own figure, or its edge's."""
    if camera.psf.halo is None:
        # For both papers' DOEs, the light past a cropped window is about that of one more octave.
        excess = Tail.of(_grey_kernel(camera)).per_octave
    else:
        weights = camera.kernels.sum(axis=(2, 3)).clip(min=0).sum(axis=0)
        excess = np.average(_excess(camera.psf.halo), weights=weights)
    return float(excess / (1 + excess))


def _excess(halo: np.ndarray) -> np.ndarray:
    """Return the light outside the window as a multiple of the light inside."""
    return halo / (1 - halo.clip(max=0.95))
