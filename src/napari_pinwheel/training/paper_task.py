"""Training a paper's network for one camera."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.utils.checkpoint import checkpoint

from ..camera import Camera
from ..camera.operator import transfer_functions
from ..core import decode_srgb, encode_srgb
from ..core.native import open_triton
from ..core.progress import Tick
from ..reconstruction.papers.networks import build_network, exposure_gain, run_network
from .library import Scene
from .recipes import Recipe
from .team import Team

VALIDATION_PATCHES = 16
# The spread of the logarithm of exposure, about the one that reconstruction would choose.
EXPOSURE_SPREAD = 0.25
# On a CPU, activations are kept for this many pixels at a time, and the rest are computed again.
CPU_PIXELS = 2 * 256**2


class Batch(NamedTuple):
    images: Tensor
    gains: Tensor
    truth: Tensor


def as_stored(image: np.ndarray, encoding: str, noise: float, rng: np.random.Generator) -> np.ndarray:
    """Add noise as the papers do: to the stored values, so after the sRGB curve if there is one."""
    stored = encode_srgb(image.clip(0, 1)) if encoding == "srgb" else image
    return (stored + noise * rng.standard_normal(image.shape)).astype(np.float32)


class PaperTask:
    """Periodic patches. Each depends on the seed, the step and its place in the team's batch alone."""

    def __init__(
        self,
        record: dict[str, Any],
        recipe: Recipe,
        camera: Camera,
        scenes: tuple[Sequence[Scene], Sequence[Scene]],
        device: torch.device,
        team: Team,
    ) -> None:
        """`scenes` are those to train on and those to validate on."""
        self.record, self.recipe, self.scenes, self.device = record, recipe, scenes, device
        self.model = build_network(record, camera).to(device)
        open_triton()
        self.optimisers = [torch.optim.Adam(self.model.parameters(), recipe.rate, fused=True)]
        kernels = camera.view_kernels(record["views"])
        self.flat = kernels.sum(axis=(2, 3))
        self.transfer = transfer_functions(torch.from_numpy(kernels).to(device), (recipe.patch,) * 2)
        share = math.ceil(recipe.batch / team.size)
        self.places = range(team.rank * share, (team.rank + 1) * share)

    def loss(self, step: int) -> Tensor:
        rngs = [np.random.default_rng([self.record["seed"], step, place]) for place in self.places]
        batch = self._batch([self.scenes[0][int(rng.integers(len(self.scenes[0])))] for rng in rngs], rngs)
        count = CPU_PIXELS // self.recipe.patch**2
        if self.device.type != "cpu" or len(rngs) <= count:
            return self._error(*batch).abs().mean()
        parts = zip(*(tensor.split(count) for tensor in batch), strict=True)
        return torch.cat([checkpoint(self._error, *part, use_reentrant=False) for part in parts]).abs().mean()

    @torch.no_grad()
    def validate(self, tick: Tick) -> dict[str, float]:
        scores = []
        for index in range(VALIDATION_PATCHES):
            tick()
            batch = self._batch([self.scenes[1][index % len(self.scenes[1])]], [np.random.default_rng(index)])
            scores.append(-10 * float(self._error(*batch).square().mean(dim=(2, 3)).log10().mean()))
        return {"psnr": float(np.mean(scores))}

    def _error(self, images: Tensor, gains: Tensor, truth: Tensor) -> Tensor:
        return run_network(self.model, images, gains) - truth

    def _batch(self, scenes: Sequence[Scene], rngs: Sequence[np.random.Generator]) -> Batch:
        size, encoding = self.recipe.patch, self.record["encoding"]
        images, gains, patches = [], [], []
        for scene, rng in zip(scenes, rngs, strict=True):
            patch = scene.patch(size, rng.choice(self.recipe.zooms), rng).to(self.device).contiguous()
            image = torch.fft.irfft2((self.transfer * torch.fft.rfft2(patch)).sum(dim=1)).cpu().numpy()
            image = as_stored(image, encoding, self.recipe.noise, rng)
            images.append(decode_srgb(image) if encoding == "srgb" else image)
            gain = exposure_gain(self.flat @ scene.thumbnail.flatten(1).numpy())
            gains.append(gain * math.exp(rng.normal(0, EXPOSURE_SPREAD)))
            patches.append(patch)
        return Batch(
            torch.from_numpy(np.stack(images)).to(self.device),
            torch.tensor(gains, device=self.device)[:, None, None, None],
            torch.stack(patches),
        )
