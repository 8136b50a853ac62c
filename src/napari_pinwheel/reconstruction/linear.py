"""The linear estimator: the scene's mean given the images, under a Gaussian prior."""

from typing import Self

import numpy as np
import torch
from torch import Tensor

from ..camera.operator import inverse_fft, plane_spectra
from ..core.progress import Progress, Tick
from .frame import Frame
from .system import System, cached_system
from .unseen import EdgeFiller, padded_grid


class LinearSolver:
    """Solves the tiles of one frame. Images are `(channels, rows, columns)`, in the frame's units."""

    def __init__(self, frame: Frame, system: System) -> None:
        self.frame, self.system, self.grid = frame, system, system.grid
        self.basis = system.prior.basis
        self.precision = system.precision(frame.noise.mean.tolist())
        # Taking out the whole frame's mean gives every tile the same level to return to.
        mean = frame.posterior.mean_gain() @ frame.images.mean(axis=(1, 2), dtype=np.float64)
        self.mean = self.tensor(mean)[:, None, None]
        self.mean_image = self.tensor(frame.posterior.flat @ mean)[:, None, None]
        self._filler: EdgeFiller | None = None

    @classmethod
    def for_tiles(
        cls, frame: Frame, tile_shape: tuple[int, int], device: torch.device, tick: Tick = int
    ) -> Self:
        grid = padded_grid(tile_shape, frame.camera.psf_shape if "blurred" in frame.views else (1, 1))
        return cls(frame, cached_system(frame.camera, frame.views, grid, device, tick))

    def tensor(self, values: np.ndarray) -> Tensor:
        return torch.tensor(values, dtype=torch.float32, device=self.system.device)

    def solve(self, images: Tensor, corner: tuple[int, int], progress: Progress) -> tuple[Tensor, Tensor]:
        """Return the components, and what they leave unexplained of the images, both on the grid."""
        filled = self.fill(images, lambda: progress(0.3))
        weighted = self.precision.apply(torch.fft.rfft2(filled.sub_(self.mean_image)))
        progress(0.7)
        components = inverse_fft(self.system.back_project(weighted), self.grid).add_(self.mean)
        noise = self.tensor(self.frame.noise.mean)[:, None, None] + self.system.model_error
        return components, inverse_fft(weighted.mul_(noise), self.grid)

    def fill(self, images: Tensor, tick: Tick) -> Tensor:
        """Pad the images to the grid with their most probable continuation."""
        if self._filler is None:
            self._filler = EdgeFiller((images.shape[1], images.shape[2]), self.grid, self.precision, tick)
        return self._filler.fill(images - self.mean_image, tick).add_(self.mean_image)

    def refill(self, residual: Tensor) -> Tensor:
        """Make the padding of a filled tile's residual follow from its seen pixels, in place."""
        return residual if self._filler is None else self._filler.refill(residual)

    def gain(self, images: Tensor) -> Tensor:
        return inverse_fft(self.gain_spectra(torch.fft.rfft2(images)), self.grid)

    def gain_spectra(self, spectra: Tensor) -> Tensor:
        """Return the components' half-spectra. Those of the images are overwritten."""
        return self.system.back_project(self.precision.apply(spectra))

    def photograph(self, components: Tensor) -> Tensor:
        return inverse_fft(self.system.forward(plane_spectra(components)), self.grid)
