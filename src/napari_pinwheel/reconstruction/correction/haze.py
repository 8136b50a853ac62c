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


class Haze:
    """The haze of one image, worked out at a binned size, since it is smooth."""

    def __init__(self, camera: Camera, image: np.ndarray) -> None:
        self.camera, self.factor = camera, haze_binning(camera.psf_shape)
        self.small = binned(image, self.factor)
        core = camera.kernels.clip(min=0).sum(axis=(0, 1))
        self.tail = Tail.of(core)
        rings = ring_kernels(camera.psf_shape, self.factor)
        self.margin = rings.shape[-1] // 2
        self.grid = fast_grid(*(size + 2 * self.margin for size in self.small.shape[1:]))
        self.rings = transfer_functions(rings, self.grid).real
        self.core = transfer_functions(
            binned_kernels(torch.from_numpy(core / core.sum()), self.factor), self.grid
        )

    def remove(self, image: np.ndarray, share: float) -> None:
        """Take the haze out in place, and give its light back, so that an even scene keeps its level."""
        psf = self.camera.psf
        flat = self.camera.kernels.sum(axis=(2, 3))
        by_band = np.ones(flat.shape[1]) if psf.halo is None else _excess(psf.halo) + 1e-6
        by_band *= share / (1 - share) / np.average(by_band, weights=flat.clip(min=0).sum(axis=0))
        # Each band has its own share, so the haze has its own colour.
        strengths, colours = np.linalg.eig((flat * by_band) @ spectra_of_colours(self.camera, flat))
        if np.iscomplexobj(strengths) or np.linalg.cond(colours) > 100:
            strengths, colours = np.full(len(flat), share / (1 - share)), np.eye(len(flat))
        spectra = self._spectra(
            torch.tensordot(torch.from_numpy(np.linalg.inv(colours)).float(), self.small, 1)
        )
        for spectrum, strength in zip(spectra, strengths.clip(min=0), strict=True):
            spectrum *= self._hazing(strength)
        subtract_coarse(
            image, torch.tensordot(torch.from_numpy(colours).float(), self._planes(spectra), 1), self.factor
        )
        image *= np.float32((flat * (1 + by_band)).sum(axis=1).max())

    def _hazing(self, excess: float) -> Tensor:
        """Return the filter from the hazy image to its haze, which is `excess` times the window's light."""
        halo = torch.tensordot(torch.from_numpy(self.tail.ring_shares(excess)).float(), self.rings, 1)
        whole = self.core + halo
        return halo * whole.conj() / (whole.abs().square() + 1e-3)

    def _spectra(self, planes: Tensor) -> Tensor:
        extra = [
            whole - size - 2 * self.margin for whole, size in zip(self.grid, planes.shape[1:], strict=True)
        ]
        padded = mirrored(planes, self.margin + extra[0], self.margin + extra[1])
        return torch.fft.rfft2(padded[:, extra[0] :, extra[1] :])

    def _planes(self, spectra: Tensor) -> Tensor:
        rows, columns = (slice(self.margin, self.margin + size) for size in self.small.shape[1:])
        return torch.fft.irfft2(spectra, s=self.grid)[:, rows, columns]


def halo_share(camera: Camera) -> float:
    """Return the share of the light outside the PSF's window: the stack's own figure, or its edge's."""
    if camera.psf.halo is None:
        # For both papers' DOEs, the light past a cropped window is about that of one more octave.
        excess = Tail.of(camera.kernels.clip(min=0).sum(axis=(0, 1))).per_octave
    else:
        weights = camera.kernels.sum(axis=(2, 3)).clip(min=0).sum(axis=0)
        excess = np.average(_excess(camera.psf.halo), weights=weights)
    return float(excess / (1 + excess))


def _excess(halo: np.ndarray) -> np.ndarray:
    """Return the light outside the window as a multiple of the light inside."""
    return halo / (1 - halo.clip(max=0.95))
