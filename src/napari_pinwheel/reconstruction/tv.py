"""Total variation, the classical baseline. Nothing in it is fitted to a database of scenes.

It minimises `|y - A z|^2 / (2 noise) + STRENGTH * sum over pixels of |gradient of z|` by ADMM. The
cube is `basis @ z`, whose smooth curves shrink as they get more wiggly. One norm spans both directions
and every curve, so the bands share their edges.
"""

import numpy as np
import torch
from torch import Tensor

from ..camera.operator import inverse_fft, transfer_functions
from ..core.progress import Progress, Tick
from .frame import Frame
from .hermitian import Inverse
from .prior import MODEL_ERROR
from .unseen import EdgeFiller, padded_grid

ROUNDS = 10
STRENGTH = 20.0
# Gradients below this are set to zero in each round. It sets how fast ADMM converges.
THRESHOLD = 0.08
RELAXATION = 1.7
CURVES = 8
SMOOTHNESS_NM = 1000.0


def smooth_curves(wavelengths: np.ndarray) -> np.ndarray:
    """Return the `(bands, curves)` leading modes of a random walk over the wavelengths, close to cosines."""
    distance = np.abs(wavelengths[:, None] - wavelengths) / SMOOTHNESS_NM
    variances, curves = np.linalg.eigh(np.exp(-distance))
    count = max(CURVES, round(CURVES * np.ptp(wavelengths) / 300))
    return (curves * np.sqrt(variances.clip(min=0)))[:, : -count - 1 : -1].copy()


class TVSolver:
    def __init__(self, frame: Frame, tile_shape: tuple[int, int], device: torch.device, tick: Tick) -> None:
        camera = frame.camera
        self.basis = smooth_curves(camera.wavelengths)
        kernels = np.einsum("cbhw,bk->ckhw", camera.view_kernels(frame.views), self.basis, optimize=True)
        self.grid = padded_grid(tile_shape, kernels.shape[2:])
        transfer = transfer_functions(torch.from_numpy(kernels).float(), self.grid)
        down, across = torch.fft.fftfreq(self.grid[0]), torch.fft.rfftfreq(self.grid[1])
        laplacian = 4 * (torch.sin(torch.pi * down[:, None]) ** 2 + torch.sin(torch.pi * across) ** 2)
        # The mean has no gradient. Each round holds it to the last one's, as lightly as the slowest wave.
        laplacian[0, 0] = laplacian[0, 1]
        spread = THRESHOLD / STRENGTH / laplacian
        signal = []
        for count, row in enumerate(transfer):
            tick()
            signal.append(
                [(row.cdouble() * other.conj()).sum(dim=0) * spread for other in transfer[: count + 1]]
            )
            signal[-1][-1] *= 1 + MODEL_ERROR**2
        self.precision = Inverse(signal, frame.noise.mean.tolist(), device)
        self.filler = EdgeFiller(tile_shape, self.grid, self.precision, tick)
        self.transfer, self.spread = transfer.to(device), spread.to(device)
        self.inverse_laplacian = laplacian.reciprocal().to(device)
        flat = kernels.sum(axis=(2, 3))
        mean = np.linalg.pinv(flat, MODEL_ERROR) @ frame.images.mean(axis=(1, 2), dtype=np.float64)
        self.mean, self.mean_image = (
            torch.from_numpy(values).float().to(device)[:, None, None] for values in (mean, flat @ mean)
        )

    def solve(self, images: Tensor, corner: tuple[int, int], progress: Progress) -> tuple[Tensor, Tensor]:
        seen = np.s_[:, : images.shape[1], : images.shape[2]]
        images = images - self.mean_image
        filled = self.filler.fill(images, lambda: progress(0))
        spectra = torch.zeros_like(self.transfer[0])
        # The split-off gradients plus their multipliers, from which both follow by shrinking.
        state = images.new_zeros((2, len(spectra), *self.grid))
        kept = state.new_zeros(self.grid)
        for done in range(ROUNDS):
            progress(done / ROUNDS)
            mean = spectra[:, 0, 0]
            spectra = torch.fft.rfft2(_gradient_adjoint(state * (2 * kept - 1))).mul_(self.inverse_laplacian)
            spectra[:, 0, 0] = mean
            weighted = self.precision.apply(torch.fft.rfft2(filled).sub_(self._photograph(spectra)))
            for row, channel in zip(self.transfer, weighted.mul_(self.spread), strict=True):
                spectra.addcmul_(row.conj_physical(), channel)
            components = inverse_fft(spectra, self.grid)
            # Past the frame's edges, the images are whatever the estimate says.
            filled = inverse_fft(self._photograph(spectra), self.grid)
            residual = images - filled[seen]
            filled[seen] = images
            state.mul_(1 - RELAXATION * kept)
            for axis, part in enumerate(state, start=1):
                part.add_(components.roll(-1, axis).sub_(components), alpha=RELAXATION)
            kept = (1 - THRESHOLD * state.square().sum(dim=(0, 1)).rsqrt_()).clamp_(min=0)
        return components.add_(self.mean), residual

    def _photograph(self, spectra: Tensor) -> Tensor:
        channels = self.transfer[:, 0] * spectra[0]
        for curve in range(1, len(spectra)):
            channels.addcmul_(self.transfer[:, curve], spectra[curve])
        return channels


def _gradient_adjoint(gradients: Tensor) -> Tensor:
    down, across = gradients
    return down.roll(1, 1).sub_(down).add_(across.roll(1, 2)).sub_(across)
