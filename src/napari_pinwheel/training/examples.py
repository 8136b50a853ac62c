"""Simulated, periodic captures of patches, ready for the learned method."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
import torch
from torch import Tensor

from ..camera import Camera
from ..camera.operator import transfer_functions
from ..core import decode_srgb, encode_srgb, resampling_matrix
from ..reconstruction.frame import measure_frame
from ..reconstruction.inputs import Inputs
from ..reconstruction.learned.setting import Setting
from ..reconstruction.linear import LinearSolver
from ..reconstruction.prior import COMPONENTS, FITTED_NM
from ..reconstruction.system import System
from .curves import smooth_wiggle
from .matrices import Matrices
from .parcels import pack, unpack

# So many pairs disagree a little, as they do after calibration and alignment. These are typical sizes.
IMPERFECT_SHARE = 0.4
GAIN_ERROR, THROUGHPUT_ERROR, SHIFT_ERROR_PIXELS = 0.003, 0.005, 0.06
# The frame's noise and contrast are measured on so many of its patches, and its light on so many pixels.
MEASURED_PATCHES, LIGHT_SAMPLES = 3, 270


class Example(NamedTuple):
    """Patches of one frame. `truth` is on the camera's bands within 400 to 700 nm."""

    setting: Setting
    images: Tensor
    basis: Tensor
    truth: Tensor

    def error(self, components: Tensor) -> Tensor:
        """Return `(patches, bands, pixels)`."""
        basis = self.basis.expand(len(components), -1, -1)
        return self.truth.flatten(2) - basis @ components[:, :COMPONENTS].flatten(2)

    def rolled(self, rng: np.random.Generator) -> Self:
        """Move the seam of the periodic patches away from where the networks pad with zeros."""
        shifts = rng.integers(self.images.shape[-1], size=2).tolist()
        return self._replace(images=self.images.roll(shifts, (2, 3)), truth=self.truth.roll(shifts, (2, 3)))

    def to(self, device: torch.device) -> Self:
        return self if device.type == "cpu" else unpack(pack(self), device)


class Rig:
    """A camera and its views, set up on the CPU for one size of patch."""

    def __init__(self, camera: Camera, views: tuple[str, ...], size: int) -> None:
        self.camera, self.views, self.size = camera, views, size
        self.system = System(camera, views, (size, size), torch.device("cpu"))
        to_bands = resampling_matrix(FITTED_NM, camera.wavelengths)
        self.inside = to_bands.any(axis=1)
        self.to_bands = torch.from_numpy(to_bands).float()
        self.transfer = transfer_functions(torch.tensor(camera.kernels), (size, size))

    def photograph(
        self, patches: Sequence[tuple[Tensor, Tensor]], noise: tuple[str, float], rng: np.random.Generator
    ) -> Example:
        """Capture patches on `FITTED_NM`, each given with pixels from the scene around it.

        `noise` is "srgb", "read" or "shot", and its size.
        """
        truth = torch.empty(len(patches), int(self.inside.sum()), self.size, self.size, dtype=torch.half)
        images = np.empty((len(patches), len(self.views), self.camera.channels, *truth.shape[2:]), np.float32)
        for index, (patch, _) in enumerate(patches):
            scene = torch.tensordot(self.to_bands, patch, dims=1)
            truth[index] = scene if self.inside.all() else scene[self.inside]
            images[index] = [_noisy(self._view(view, scene, rng).numpy(), *noise, rng) for view in self.views]
        mosaics = dict(zip(self.views, np.concatenate(images[:MEASURED_PATCHES], axis=2), strict=True))
        frame = measure_frame(self.camera, Inputs(mosaics, dict.fromkeys(mosaics, "linear"), {}, ()))
        # A tile takes its contrast, noise and colours from the whole frame, so they are often off for it.
        factor = float((0.8 / frame.scale) ** rng.random() * np.exp(rng.normal(0, 0.2)))
        scale = frame.scale * factor
        images = images.reshape(len(patches), -1, self.size, self.size) / np.float32(scale)
        to_channels = frame.posterior.flat_by_band @ self.to_bands.numpy() / scale
        samples = rng.integers(self.size, size=(2, LIGHT_SAMPLES))
        colours = [
            np.hstack([own[:, *samples], to_channels @ around.numpy()])
            for own, (_, around) in zip(images, patches, strict=True)
        ]
        local = frame.noise.divided(factor)
        typical = local.dark + local.growth * np.hstack(colours).mean(axis=1).clip(min=0)
        frame = replace(
            frame,
            images=frame.images / np.float32(factor),
            scale=scale,
            noise=local._replace(mean=np.sqrt(local.mean * typical) * np.exp(rng.normal(0, 0.2))),
        )
        solver = LinearSolver(frame, self.system)
        basis = solver.tensor(self.system.prior.basis[self.inside, :COMPONENTS] * scale)
        return Example(Setting(solver, Matrices(solver), colours), torch.from_numpy(images), basis, truth)

    def _view(self, view: str, scene: Tensor, rng: np.random.Generator) -> Tensor:
        if view == "clear":
            return torch.tensordot(torch.tensor(self.camera.clear_response), scene, dims=1)
        spectra = torch.fft.rfft2(scene)
        if "clear" in self.views and rng.random() < IMPERFECT_SHARE:
            gains = rng.normal(1, GAIN_ERROR) + THROUGHPUT_ERROR * smooth_wiggle(rng, 30)
            down, across = rng.normal(0, SHIFT_ERROR_PIXELS, 2).tolist()
            size = scene.shape[-1]
            turns = down * torch.fft.fftfreq(size)[:, None] + across * torch.fft.rfftfreq(size)
            spectra *= (self.to_bands @ torch.from_numpy(gains).float())[:, None, None]
            spectra *= torch.exp(2j * torch.pi * turns)
        return torch.fft.irfft2((self.transfer * spectra).sum(dim=1))


def random_views(rng: np.random.Generator) -> tuple[str, ...]:
    kind = rng.random()
    return ("blurred",) if kind < 0.52 else ("blurred", "clear") if kind < 0.92 else ("clear",)


def random_noise(camera: Camera, rng: np.random.Generator, encoding: str | None = None) -> tuple[str, float]:
    in_srgb_primaries = camera.clear_response.min() < -0.005
    srgb_share = float(encoding == "srgb") if encoding else 0.85 if in_srgb_primaries else 0.2
    kind = "srgb" if rng.random() < srgb_share else str(rng.choice(["read", "read", "shot"]))
    return kind, float(np.exp(rng.triangular(np.log(0.0007), np.log(0.007), np.log(0.04))))


def _noisy(image: np.ndarray, kind: str, size: float, rng: np.random.Generator) -> np.ndarray:
    noise = size * rng.standard_normal(image.shape, dtype=np.float32)
    if kind == "srgb":
        return decode_srgb(encode_srgb(image.clip(0, 1)) + noise)
    return image + noise * (np.sqrt(0.05 + 3 * image.clip(min=0)) if kind == "shot" else 1)
