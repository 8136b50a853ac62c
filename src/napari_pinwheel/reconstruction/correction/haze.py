"""Taking the halo's haze out of a blurred image that has no clear partner."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ...camera import Camera
from ...camera.operator import fast_grid, transfer_functions
from .coarse import binned, binned_kernels, mirrored, spectra_of_colours
from .halo import Tail, ring_kernels

# Shares of all the light. Less than the least is within any lens's own glare.
MIN_SHARE = 0.05
SHARES = np.arange(0, 0.76, 0.05)
# How much flatter, in mean log gradient, the scene must become for haze to count as seen.
MIN_FLATTENING = 0.03
DARKEST_QUANTILE = 0.02
MIN_WINDOWS_ACROSS = 2


def haze_binning(psf_shape: tuple[int, int]) -> int:
    return max(round(np.sqrt(psf_shape[0] * psf_shape[1]) / 10), 1)


def subtract_coarse(image: np.ndarray, coarse: Tensor, factor: int) -> None:
    """Take smooth, binned planes from a full-size image, in place."""
    for plane, small in zip(image, coarse, strict=True):
        padded = functional.pad(small[None, None], (0, 1, 0, 1), mode="replicate")
        large = functional.interpolate(padded, scale_factor=factor, mode="bilinear")[0, 0]
        plane -= large[: plane.shape[0], : plane.shape[1]].numpy()


class Haze:
    """A binned image's scene and haze, for any supposed share of light outside the PSF's window."""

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
        self.grey = self._spectra(self.small.mean(dim=0, keepdim=True))

    def largest_share(self, tick: Callable[[], object]) -> float:
        """Return the most haze that the darkest parts can hold without going below zero."""
        for share in SHARES[1:]:
            tick()
            left = self.small.mean(dim=0) - self._planes(self.grey * self._hazing(share))[0]
            if np.quantile(left.numpy(), DARKEST_QUANTILE) < -0.02 * float(self.small.mean()):
                return float(share - SHARES[1])
        return float(SHARES[-1])

    def likeliest_share(self, largest: float, tick: Callable[[], object]) -> float:
        """Return the share that leaves the scene's flat parts flattest, or zero if none stands out."""
        shares = SHARES[largest + 0.11 >= SHARES]
        roughness = []
        for share in shares:
            tick()
            whole = self.core + self._halo(share)
            scene = self._planes(self.grey * whole.conj() / (whole.abs().square() + 0.003))[0]
            slopes = torch.hypot(scene.diff(dim=0)[:, 1:], scene.diff(dim=1)[1:])
            roughness.append(float((slopes + 0.002 * self.small.mean()).log().mean()))
        best = int(np.argmin(roughness))
        self.roughness = roughness
        # Soft shading is flattened by ever more haze. Real haze has a best share, short of the limit.
        stands_out = best < len(shares) - 1 and roughness[0] - roughness[best] > MIN_FLATTENING
        return min(float(shares[best]), largest) if stands_out else 0.0

    def remove(self, image: np.ndarray, share: float) -> None:
        """Take the haze out in place, and give its light back, so that an even scene keeps its level."""
        psf = self.camera.psf
        flat = self.camera.kernels.sum(axis=(2, 3))
        by_band = (
            np.ones(flat.shape[1]) if psf.halo is None else psf.halo / (1 - psf.halo.clip(max=0.95)) + 1e-6
        )
        by_band *= share / (1 - share) / np.average(by_band, weights=flat.clip(min=0).sum(axis=0))
        # Each band has its own share, so the haze has its own colour.
        strengths, colours = np.linalg.eig((flat * by_band) @ spectra_of_colours(self.camera, flat))
        if np.iscomplexobj(strengths) or np.linalg.cond(colours) > 100:
            strengths, colours = np.full(len(flat), share / (1 - share)), np.eye(len(flat))
        spectra = self._spectra(
            torch.tensordot(torch.from_numpy(np.linalg.inv(colours)).float(), self.small, 1)
        )
        for spectrum, strength in zip(spectra, strengths.clip(min=0), strict=True):
            spectrum *= self._hazing(strength / (1 + strength))
        subtract_coarse(
            image, torch.tensordot(torch.from_numpy(colours).float(), self._planes(spectra), 1), self.factor
        )
        image *= np.float32((flat * (1 + by_band)).sum(axis=1).max())

    def _halo(self, share: float) -> Tensor:
        return torch.tensordot(
            torch.from_numpy(self.tail.ring_shares(share / (1 - share))).float(), self.rings, 1
        )

    def _hazing(self, share: float) -> Tensor:
        """Return the filter from the hazy image to its haze."""
        halo = self._halo(share)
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


def remove_haze(
    camera: Camera, image: np.ndarray, mode: str, tick: Callable[[], object]
) -> tuple[np.ndarray, float]:
    """Return the image without its haze, and the share of the light that the haze was."""
    psf = camera.psf
    weights = camera.kernels.sum(axis=(2, 3)).clip(min=0).sum(axis=0)
    excess = (
        None if psf.halo is None else np.average(psf.halo / (1 - psf.halo.clip(max=0.95)), weights=weights)
    )
    stated = None if excess is None else float(excess / (1 + excess))
    # A designed stack is as often used on simulations that leave the halo out, so the image must show it.
    trusted = stated is not None and (mode == "stack" or not psf.provenance.get("simulated"))
    tail = Tail.of(camera.kernels.clip(min=0).sum(axis=(0, 1)))
    roomy = all(
        size >= MIN_WINDOWS_ACROSS * reach
        for size, reach in zip(image.shape[1:], camera.psf_shape, strict=True)
    )
    if not image.mean() > 0 or not (trusted or (roomy and tail.per_octave > MIN_SHARE / 4)):
        return image, 0.0
    haze = Haze(camera, image)
    if stated is not None and trusted:
        share = stated if mode == "stack" else min(stated, haze.largest_share(tick) + SHARES[1])
    else:
        largest = haze.largest_share(tick)
        share = haze.likeliest_share(largest, tick) if largest > MIN_SHARE else 0.0
        if stated is not None and share:
            share = min(stated, largest + SHARES[1]) if share > stated / 2 else 0.0
        if share <= MIN_SHARE:
            share = 0.0
    if share:
        image = image.copy()
        haze.remove(image, share)
    return image, share
