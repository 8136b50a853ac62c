"""The unrolled half-quadratic splitting network of Jeon et al. 2019, section 5."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ...camera.operator import transfer_functions

LEVELS = 4


def gradient_step(
    estimate: Tensor, prior: Tensor, spectra: Tensor, transfer: Tensor, step: Tensor, penalty: Tensor
) -> Tensor:
    """Equation 21, on periodic `(tiles, bands, rows, columns)` cubes.

    `spectra` are the images' half-spectra, and `transfer` is `(channels, bands, ...)` on their grid.
    """
    bands = torch.fft.rfft2(estimate)
    misfit = torch.stack([(row * bands).sum(dim=1) for row in transfer], dim=1) - spectra
    gradient = back_project(misfit, transfer, estimate.shape[2:])
    return estimate - step * (gradient + penalty * (estimate - prior))


def back_project(spectra: Tensor, transfer: Tensor, grid: Sequence[int]) -> Tensor:
    total = sum(row.conj() * spectra[:, channel, None] for channel, row in enumerate(transfer))
    return torch.fft.irfft2(total, s=grid)


def _two_convolutions(inputs: int, width: int) -> nn.Module:
    return nn.Sequential(
        nn.Conv2d(inputs, width, 3, padding=1),
        nn.ReLU(inplace=True),
        nn.Conv2d(width, width, 3, padding=1),
        nn.ReLU(inplace=True),
    )


class PriorNetwork(nn.Module):
    """A U-net whose last features are soft-thresholded. It adds its output to the cube."""

    def __init__(self, bands: int, width: int) -> None:
        super().__init__()
        widths = [width * 2**level for level in range(LEVELS)]
        self.first = nn.Conv2d(bands, width, 3, padding=1)
        self.contracting = nn.ModuleList(_two_convolutions(*pair) for pair in pairwise([width, *widths]))
        self.up = nn.ModuleList(nn.ConvTranspose2d(2 * size, size, 2, stride=2) for size in widths[-2::-1])
        self.expanding = nn.ModuleList(_two_convolutions(2 * size, size) for size in widths[-2::-1])
        # The features must have both signs for the threshold to be more than another ReLU.
        self.expanding[-1].pop(-1)  # type: ignore[operator]
        self.threshold = nn.Parameter(torch.tensor(0.01))
        self.last = nn.Conv2d(width, bands, 3, padding=1)
        for layer in self.modules():
            if isinstance(layer, nn.Conv2d) and layer.bias is not None:
                nn.init.kaiming_normal_(layer.weight)
                nn.init.zeros_(layer.bias)
        with torch.no_grad():
            self.last.weight.mul_(0.01)

    def forward(self, cube: Tensor) -> Tensor:
        features = self.first(cube.contiguous(memory_format=torch.channels_last))
        skips = []
        for level, layers in enumerate(self.contracting):
            features = layers(functional.max_pool2d(features, 2) if level else features)
            skips.append(features)
        features = skips.pop()
        for up, layers in zip(self.up, self.expanding, strict=True):
            features = layers(torch.cat([up(features), skips.pop()], dim=1))
        return cube + self.last(soft_threshold(features, self.threshold.abs()))


def soft_threshold(values: Tensor, threshold: Tensor) -> Tensor:
    return functional.relu(values - threshold) - functional.relu(-threshold - values)


class JeonNetwork(nn.Module):
    """From linear `(tiles, channels, rows, columns)` images to cubes. Sizes are multiples of 8.

    Args:
        kernels: The camera's, `(channels, bands, rows, columns)`.
    """

    kernels: Tensor

    def __init__(self, kernels: np.ndarray, width: int, stages: int) -> None:
        super().__init__()
        # With the camera's norm divided out, a step of 1 is stable and the first estimate is to scale.
        self.norm = float(np.linalg.norm(kernels.sum(axis=(2, 3)), ord=2))
        self.register_buffer("kernels", torch.tensor(kernels) / self.norm, persistent=False)
        self.steps = nn.Parameter(torch.ones(stages))
        self.penalties = nn.Parameter(torch.ones(stages))
        self.priors = nn.ModuleList(PriorNetwork(kernels.shape[1], width) for _ in range(stages))

    def forward(self, images: Tensor) -> Tensor:
        transfer = transfer_functions(self.kernels, images.shape[2:])
        spectra = torch.fft.rfft2(images / self.norm)
        estimate = prior = back_project(spectra, transfer, images.shape[2:])
        for network, step, penalty in zip(self.priors, self.steps, self.penalties, strict=True):
            estimate = gradient_step(estimate, prior, spectra, transfer, step, penalty)
            prior = network(estimate)
        return prior
