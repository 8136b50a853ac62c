"""Simulated captures of a cube."""

from collections.abc import Iterable, Iterator
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import torch

from ..analysis.values import mixed_bands
from ..core import Cube, PinwheelError, encode_srgb, require_choice, require_type, resampling_matrix
from ..core.bands import describe, describe_bands
from ..core.encodings import STORED_ENCODINGS
from ..core.progress import Progress, stage
from .model import VIEWS, Camera
from .operator import CameraOperator

MAX_VALUES = 2**30
STRIP_PIXELS = 2**19
READING_SHARE = 0.1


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
    progress: Progress | None = None,
) -> Capture:
    """Photograph a cube with and without the DOE. Past its edges, the scene is its mirror image.

    Args:
        cube: It is resampled to the camera's bands. Integers are a fraction of their type's range.
        read_noise: The standard deviation of Gaussian noise, where 1 is full scale.
        full_well: Electrons at full scale. Fewer give more shot noise, and None gives none.
        encoding: "linear", or "srgb" to apply that curve after the noise. Neither clips.
        seed: The same seed gives the same noise.
        progress: Called with the fraction done. An exception raised in it cancels.
    """
    require_choice("encoding", encoding, STORED_ENCODINGS)
    if not 0 <= read_noise < np.inf:
        raise PinwheelError(f"read_noise must be zero or more, not {read_noise}.")
    if full_well is not None and not 1 <= full_well <= 1e12:
        raise PinwheelError(f"full_well must be from 1 to 1e12 electrons, or None, not {full_well}.")
    if not isinstance(seed, Integral) or seed < 0:
        raise PinwheelError(f"seed must be a whole number, zero or more, not {seed!r}.")
    report = stage(progress)
    scene = _on_camera_bands(cube, camera, stage(progress, 0, READING_SHARE))
    generator = np.random.default_rng(seed)
    # Each view has its bands, and then its strips of rows for shot noise and for read noise.
    strip_rows = max(STRIP_PIXELS // scene.shape[2], 1)
    strips = [slice(top, top + strip_rows) for top in range(0, scene.shape[1], strip_rows)]
    steps = len(VIEWS) * (len(scene) + len(strips) * (1 if full_well is None else 2))
    fractions = iter(np.linspace(READING_SHARE, 1, steps, endpoint=False).tolist())

    def reported(items: Iterable[Any]) -> Iterator[Any]:
        for item in items:
            report(next(fractions))
            yield item

    images = []
    for view in VIEWS:
        operator = CameraOperator(camera, view, device)
        surrounded = (np.pad(band, operator.margins, mode="symmetric") for band in reported(scene))
        planes = operator.forward(torch.from_numpy(band).to(operator.device) for band in surrounded)
        image = planes.permute(1, 2, 0).contiguous().cpu().numpy()
        if full_well is not None:
            for rows in reported(strips):
                # Responses with negative lobes can give negative values, which count no electrons.
                light = image[rows].clip(min=0)
                image[rows] += generator.poisson(light * full_well) / full_well - light
        for rows in reported(strips):
            noisy = image[rows] + read_noise * generator.standard_normal(image[rows].shape, dtype=np.float32)
            image[rows] = encode_srgb(noisy) if encoding == "srgb" else noisy
        images.append(image[..., 0] if camera.channels == 1 else image)
    report(1.0)
    return Capture(*images)


def _on_camera_bands(cube: Cube, camera: Camera, progress: Progress) -> np.ndarray:
    require_type("camera", camera, Camera, "It comes before the cube.")
    require_type("cube", cube, Cube, "See read_cube and Cube.from_layer.")
    if not 0 < np.prod(cube.shape) <= MAX_VALUES:
        raise PinwheelError(f"A cube to simulate holds 1 to {MAX_VALUES:,} values, not shape {cube.shape}.")
    matrix = resampling_matrix(cube.wavelengths, camera.wavelengths).astype(np.float32)
    missing = ~matrix.any(axis=1)
    if missing.any():
        raise PinwheelError(
            f"The cube ({describe(cube.wavelengths)}) does not cover the camera's bands at "
            f"{describe_bands(camera.wavelengths, missing)}. Use a PSF stack within the cube's range."
        )
    scene = mixed_bands(cube, matrix, progress=progress)
    if np.isnan(scene.max()):
        raise PinwheelError("The cube holds NaN, infinite or no-data values. Fill or crop them first.")
    return scene
