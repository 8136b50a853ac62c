"""Simulated captures of a cube."""

from typing import NamedTuple

import numpy as np
import torch

from ..core import Cube, PinwheelError, as_fraction, encode_srgb, require_choice, resampling_matrix
from ..core.bands import describe, describe_bands, same_grid
from .model import VIEWS, Camera
from .operator import CameraOperator

MAX_VALUES = 2**30


class Capture(NamedTuple):
    """Two float32 images, `(rows, columns, channels)` or, if monochrome, `(rows, columns)`."""

    blurred: np.ndarray
    clear: np.ndarray


def simulate(
    camera: Camera,
    cube: Cube,
    *,
    read_noise: float = 0.002,
    full_well: float | None = None,
    encoding: str = "linear",
    seed: int = 0,
    device: str | None = None,
) -> Capture:
    """Photograph a cube with and without the DOE. Past its edges, the scene is its mirror image.

    Args:
        cube: It is resampled to the camera's bands. Integers are a fraction of their type's range.
        read_noise: The standard deviation of Gaussian noise, where 1 is full scale.
        full_well: Electrons at full scale. Fewer give more shot noise, and None gives none.
        encoding: "linear", or "srgb" to apply that curve after the noise. Neither clips.
        seed: The same seed gives the same noise.
    """
    require_choice("encoding", encoding, ("linear", "srgb"))
    if not 0 <= read_noise < np.inf:
        raise PinwheelError(f"read_noise must be zero or more, not {read_noise}.")
    if full_well is not None and not 0 < full_well <= 1e12:
        raise PinwheelError(f"full_well must be from 1 to 1e12 electrons, or None, not {full_well}.")
    if seed < 0:
        raise PinwheelError(f"seed must be zero or more, not {seed}.")
    scene = _on_camera_bands(cube, camera)
    generator = np.random.default_rng(seed)
    images = []
    for view in VIEWS:
        operator = CameraOperator(camera, view, device)
        surrounded = torch.from_numpy(np.pad(scene, ((0, 0), *operator.margins), mode="symmetric"))
        image = operator.forward(surrounded.to(operator.device)).permute(1, 2, 0).cpu().numpy()
        if full_well is not None:
            # Responses with negative lobes can give negative values, which count no electrons.
            light = image.clip(min=0)
            image = image - light + generator.poisson(light * full_well) / full_well
        image = image + read_noise * generator.standard_normal(image.shape, dtype=np.float32)
        if encoding == "srgb":
            image = encode_srgb(image)
        images.append(np.ascontiguousarray(image[..., 0] if camera.channels == 1 else image, np.float32))
    return Capture(*images)


def _on_camera_bands(cube: Cube, camera: Camera) -> np.ndarray:
    if not isinstance(camera, Camera) or not isinstance(cube, Cube):
        raise PinwheelError("simulate takes a Camera and then a Cube. For a layer, use Cube.from_layer.")
    if not 0 < np.prod(cube.shape) <= MAX_VALUES:
        raise PinwheelError(f"A cube to simulate holds 1 to {MAX_VALUES:,} values, not shape {cube.shape}.")
    matrix = resampling_matrix(cube.wavelengths, camera.wavelengths).astype(np.float32)
    missing = ~matrix.any(axis=1)
    if missing.any():
        raise PinwheelError(
            f"The cube ({describe(cube.wavelengths)}) does not cover the camera's bands at "
            f"{describe_bands(camera.wavelengths, missing)}. Use a PSF stack within the cube's range."
        )
    used = np.flatnonzero(matrix.any(axis=0))
    stored = np.asarray(cube.data[used[0] : used[-1] + 1])
    if not np.isfinite(stored).all() or (cube.no_data is not None and (stored == cube.no_data).any()):
        raise PinwheelError("The cube holds NaN, infinite or no-data values. Fill or crop them first.")
    if same_grid(cube.wavelengths, camera.wavelengths):
        return as_fraction(stored)
    return np.tensordot(matrix[:, used[0] : used[-1] + 1], as_fraction(stored), axes=1)
