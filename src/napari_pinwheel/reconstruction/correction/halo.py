"""The light that a PSF spreads beyond its window, which lays a milky haze over the image."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

# Rings an octave apart, from the window's edge outwards, make up any halo.
RINGS = 4


@lru_cache(maxsize=4)
def ring_kernels(psf_shape: tuple[int, int], factor: int) -> Tensor:
    """Return `(RINGS, size, size)` kernels for images binned by `factor`. Each sums to 1."""
    inner = np.sqrt(psf_shape[0] * psf_shape[1] / np.pi) / factor
    reach = int(inner * 2 ** (RINGS - 0.5)) + 1
    offsets = torch.arange(-reach, reach + 1.0)
    radius = torch.hypot(offsets[:, None], offsets).clamp(min=0.5)
    octave = (radius / inner).log2()
    down, across = ((offsets.abs() + 0.5 - size / 2 / factor).clamp(0, 1) for size in psf_shape)
    outside = torch.maximum(down[:, None], across)
    rings = torch.stack([(1 - (octave - ring).abs()).clamp(min=0) for ring in range(RINGS)])
    rings[0] = torch.where(octave < 0, 1, rings[0])
    rings *= outside / radius**2 * ((RINGS - 0.5 - octave) * 4).clamp(0, 1)
    return rings / rings.sum(dim=(1, 2), keepdim=True)


class Tail(NamedTuple):
    """The light in an octave of radius at the window's edge, as a multiple of the light inside."""

    per_octave: float

    @classmethod
    def of(cls, kernel: np.ndarray) -> Tail:
        if min(kernel.shape) < 9:
            return cls(0.0)
        border = np.concatenate([kernel[[1, -2], 1:-1].ravel(), kernel[2:-2, [1, -2]].ravel()])
        return cls(max(float(2 * np.log(2) * border.mean() * kernel.size / kernel.sum()), 0))

    def ring_shares(self, excess: float) -> np.ndarray:
        """Share `excess` times the window's light among the rings, as a power law that meets the edge."""
        falls = np.geomspace(0.05, 2, 60)[:, None] ** np.arange(RINGS) * ([0.5] + [1] * (RINGS - 1))
        best = falls[np.abs(self.per_octave * falls.sum(axis=1) - excess).argmin()]
        return excess * best / best.sum()
