"""What the tiles of one frame share. Tiles are `(tiles, channels or components, rows, columns)`."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..linear import LinearSolver
from .materials import MaterialFit
from .summary import Summary


class DataSteps(Protocol):
    def photograph(self, components: Tensor) -> Tensor:
        """Return the images that the components would give."""
        ...

    def refill(self, residual: Tensor) -> Tensor:
        """Return the residual with no evidence in its padding, where the images are only a guess."""
        ...

    def gain(self, images: Tensor) -> Tensor:
        """Return the likeliest components behind images whose mean is taken out."""
        ...


class Setting:
    """`colours` has `(channels, samples)` pixels for each tile, which hint at its light."""

    def __init__(self, solver: LinearSolver, steps: DataSteps, colours: Sequence[np.ndarray]) -> None:
        frame, summary = solver.frame, Summary(solver.frame)
        self.steps, self.views = steps, frame.views
        self.mean, self.mean_image = solver.mean, solver.mean_image
        self.vectors = solver.tensor(np.stack([summary.vector(pixels) for pixels in colours]))
        self.blind = solver.tensor(summary.blind)
        self.materials = MaterialFit(solver, solver.tensor(summary.hidden))
        self._dark, self._growth = (solver.tensor(part)[:, None, None] for part in frame.noise[:2])
        self._mean_noise = float(frame.noise.mean.mean())

    def linear_estimate(self, images: Tensor) -> Tensor:
        return self.steps.gain(images - self.mean_image).add_(self.mean)

    def residual(self, images: Tensor, components: Tensor) -> Tensor:
        # Colours outside the gamut are stored as zero, so a zero does not contradict them.
        return images - self.steps.photograph(components).clamp(min=images.clamp(max=0))

    def noise_maps(self, images: Tensor) -> Tensor:
        """Return each view's local noise and then the mean, at half size. One view stands for both."""
        variance = self._dark + self._growth * functional.avg_pool2d(images, 2).clamp_(min=0)
        by_view = variance.unflatten(1, (len(self.views), -1)).mean(dim=2)
        mean = torch.full_like(by_view[:, 0], self._mean_noise)
        return torch.stack([by_view[:, 0], by_view[:, -1], mean], dim=-1).sqrt_()
