"""`reconstruct`: from images to a cube that says how it was made."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np

from .. import __version__
from ..camera import Camera
from ..camera.devices import choose_device
from ..core import Cube, PinwheelError
from ..core.bands import describe_bands
from ..io.files import PathLike
from .assembly import solve_frame
from .choice import choose
from .frame import measure_frame
from .inputs import load_inputs

MAX_CUBE_BYTES = 16 * 2**30
# A sound fit leaves about the noise. Well above it, the images contradict the camera or each other.
POOR_FIT = 2.0


def reconstruct(
    camera: Camera,
    blurred: Any = None,
    clear: Any = None,
    *,
    method: str | None = None,
    weights: PathLike | None = None,
    encoding: str = "auto",
    noise: float | None = None,
    device: str | None = None,
    progress: Callable[[float], object] | None = None,
) -> Cube:
    """Recover a spectral cube from a blurred image, a clear one, or both.

    Args:
        blurred: The image through the DOE: an array, a path or a napari layer. It is
            `(rows, columns, channels)` or `(rows, columns)`. Integers are a fraction of their range.
        clear: The same view without the DOE.
        method: One of `METHODS`. None takes the first.
        weights: A file from `pinwheel train`. None takes the shipped weights.
        encoding: "linear", "srgb", or "auto" for sRGB if the image is 8-bit and linear if not.
        noise: The standard deviation of the stored values, where 1 is full scale. More gives a
            smoother cube. None measures it in the images.
        device: A torch device. None takes CUDA or MPS when present.
        progress: Called often with the fraction done. An exception raised in it cancels.

    Returns:
        A float32 cube on the camera's bands, with the image's rows and columns. It is not clipped,
        so noise can take dark pixels below zero. See its `notes`, `provenance` and `band_quality`.
    """
    if noise is not None and not (isinstance(noise, Real) and 0 <= noise < math.inf):
        raise PinwheelError(f"noise must be zero or more, or None to measure it, not {noise!r}.")
    torch_device = choose_device(device)
    report = progress or float
    report(0.0)
    inputs = load_inputs(camera, {"blurred": blurred, "clear": clear}, encoding)
    choice = choose(method, weights, camera, inputs)
    frame = measure_frame(camera, inputs, noise)
    cube_bytes = 4 * len(camera.wavelengths) * math.prod(frame.shape)
    if cube_bytes > MAX_CUBE_BYTES:
        raise PinwheelError(
            f"The cube would take {cube_bytes / 2**30:.0f} GiB, past the limit of "
            f"{MAX_CUBE_BYTES // 2**30} GiB. Crop or bin the image, or use fewer bands."
        )
    data = np.zeros((len(camera.wavelengths), *frame.shape), np.float32)
    residual = solve_frame(choice, frame, torch_device, report, data)

    def by_view(variances: np.ndarray) -> dict[str, float]:
        spreads = np.sqrt(variances.reshape(len(frame.views), -1).mean(axis=1)) * frame.scale
        return dict(zip(frame.views, spreads.tolist(), strict=True))

    misfit = float(np.sqrt((residual / frame.noise.mean).mean()))
    source = next(iter(inputs.sources.values()))
    cube = Cube(
        data,
        camera.wavelengths,
        name=f"{source} cube".strip(),
        band_quality=frame.posterior.band_quality(frame.noise.mean),
        provenance={
            **choice.record,
            "version": __version__,
            "camera": camera.record(),
            "inputs": inputs.sources,
            "encoding": inputs.encodings,
            "noise_setting": None if noise is None else float(noise),
            "noise": by_view(frame.noise.mean),
            "residual": by_view(residual),
            "residual_over_noise": misfit,
        },
    )
    cube.notes = (*camera.notes, *inputs.notes, *_findings(cube))
    report(1.0)
    return cube


def _findings(cube: Cube) -> list[str]:
    made = cube.provenance
    levels = ", ".join(f"{level:.2g} in the {view} image" for view, level in made["noise"].items())
    how = "measured" if made["noise_setting"] is None else "set"
    misfit = made["residual_over_noise"]
    findings = [
        f"Noise was {how} as {levels}, in linear units.",
        f"The cube explains the capture to {misfit:.2f} times that noise.",
    ]
    if misfit > POOR_FIT:
        findings.append("That is a poor fit. Check the PSF stack, the response, the encoding and the noise.")
    if cube.poorly_measured.any():
        bands = describe_bands(cube.wavelengths, cube.poorly_measured)
        findings.append(f"The camera barely measures {bands}: those bands are mostly inferred from others.")
    return findings
