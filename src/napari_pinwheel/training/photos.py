"""The shapes and textures of ordinary photographs, to be painted with other materials."""

from functools import cache

import numpy as np
import skimage.data
import torch
from torch import Tensor
from torch.nn import functional

from ..core import decode_srgb
from .library import turned

# These come inside scikit-image, and are CC0 or have no known copyright.
COLOURED = ("astronaut", "chelsea", "coffee", "immunohistochemistry", "rocket")
GREY = ("brick", "camera", "coins", "grass", "gravel")


@cache
def _photo(name: str) -> Tensor:
    pixels = np.atleast_3d(getattr(skimage.data, name)()) / np.float32(255)
    return torch.from_numpy(decode_srgb(pixels)).permute(2, 0, 1)


def photo_patch(size: int, rng: np.random.Generator) -> Tensor:
    """Return `(channels, size, size)` linear values. Shrinking hides the photograph's own noise and blur."""
    photo = _photo(str(rng.choice(COLOURED * 2 + GREY)))
    side = min(round(size * 2 ** rng.uniform(0, 1.3)), *photo.shape[1:])
    top, left = (rng.integers(length - side + 1) for length in photo.shape[1:])
    patch = photo[None, :, top : top + side, left : left + side]
    return turned(functional.interpolate(patch, (size, size), mode="bilinear", antialias=True)[0], rng)


def shares_like(photo: Tensor, count: int, rng: np.random.Generator) -> Tensor:
    """Return `(count, size, size)` shares that sum to a photo's brightness, and part where its hues do."""
    photo = photo.clamp(min=0) / (photo.max() + 1e-6)
    level = photo.mean(dim=0)
    hues = (photo / (level + 0.03)).flatten(1)
    appeal = level.flatten().double().numpy() + 1e-3
    anchors = hues[:, rng.choice(len(appeal), count, p=appeal / appeal.sum()).tolist()]
    distances = (hues[:, None] - anchors[..., None]).square_().sum(dim=0)
    softness = (float(anchors.var(dim=1, correction=0).sum()) + 0.01) * 2 ** rng.uniform(-2.5, 1)
    return torch.softmax(distances / -softness, dim=0).view(count, *level.shape) * level
