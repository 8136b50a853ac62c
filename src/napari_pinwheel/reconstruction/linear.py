"""The linear estimator: the scene's mean given the images, under a Gaussian prior."""

from collections.abc import Callable

import torch
from torch import Tensor

from .frame import Frame
from .system import cached_system
from .unseen import fill_unseen, padded_grid


class LinearSolver:
    """Solves the tiles of one frame, all of one shape."""

    def __init__(self, frame: Frame, tile_shape: tuple[int, int], device: torch.device) -> None:
        self.frame = frame
        psf_shape = frame.camera.psf_shape if "blurred" in frame.views else (1, 1)
        self.grid = padded_grid(tile_shape, psf_shape)
        self.system = cached_system(frame.camera, frame.views, self.grid, device)
        self.precision = self.system.precision(frame.noise.tolist())

        def column(values: object) -> Tensor:
            return torch.tensor(values, dtype=torch.float32, device=device)[:, None, None]

        # Taking out the whole frame's mean gives every tile the same level to return to.
        self.mean, self.mean_image = column(frame.mean), column(frame.posterior.flat @ frame.mean)
        self.noise = column(frame.noise)

    def solve(self, images: Tensor, progress: Callable[[float], object]) -> tuple[Tensor, Tensor]:
        """Return the components on the padded grid, and what they leave unexplained of the images."""
        filled = fill_unseen(images - self.mean_image, self.grid, self.precision, lambda: progress(0.3))
        weighted = self.precision.apply(torch.fft.rfft2(filled))
        progress(0.7)
        components = torch.fft.irfft2(self.system.back_project(weighted), s=self.grid).add_(self.mean)
        residual = torch.fft.irfft2(weighted.mul_(self.noise + self.system.model_error), s=self.grid)
        return components, residual[:, : images.shape[1], : images.shape[2]]
