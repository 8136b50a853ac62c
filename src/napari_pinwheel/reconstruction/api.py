"""`reconstruct`: from images to a cube that says how it was made."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any

import numpy as np
import torch

from .. import __version__
from ..camera import Camera
from ..camera.devices import choose_device
from ..core import Cube, PinwheelError, require_choice
from ..core.bands import describe_bands
from . import tiling
from .frame import Frame
from .inputs import load_inputs
from .linear import LinearSolver
from .methods import METHODS

MAX_CUBE_BYTES = 16 * 2**30
# A sound fit leaves about the noise. Well above it, the images contradict the camera or each other.
POOR_FIT = 2.0


def reconstruct(
    camera: Camera,
    blurred: Any = None,
    clear: Any = None,
    *,
    method: str | None = None,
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
        encoding: "linear", "srgb", or "auto" for sRGB if the image is 8-bit and linear if not.
        noise: The standard deviation of the stored values, where 1 is full scale. More gives a
            smoother cube. None measures it in the images.
        device: A torch device. None takes CUDA or MPS when present.
        progress: Called often with the fraction done. An exception raised in it cancels.

    Returns:
        A float32 cube on the camera's bands, with the image's rows and columns. It is not clipped,
        so noise can take dark pixels below zero. See its `notes`, `provenance` and `band_quality`.
    """
    method = METHODS[0] if method is None else method
    require_choice("method", method, METHODS)
    if noise is not None and not (isinstance(noise, Real) and 0 <= noise < math.inf):
        raise PinwheelError(f"noise must be zero or more, or None to measure it, not {noise!r}.")
    torch_device = choose_device(device)
    report = progress or float
    report(0.0)
    inputs = load_inputs(camera, {"blurred": blurred, "clear": clear}, encoding)
    frame = Frame(camera, inputs, noise)
    cube_bytes = 4 * len(camera.wavelengths) * math.prod(frame.shape)
    if cube_bytes > MAX_CUBE_BYTES:
        raise PinwheelError(
            f"The cube would take {cube_bytes / 2**30:.0f} GiB, past the limit of "
            f"{MAX_CUBE_BYTES // 2**30} GiB. Crop or bin the image, or use fewer bands."
        )
    with torch.no_grad():
        data, residual = _solve_tiles(frame, torch_device, report)

    def by_view(variances: np.ndarray) -> dict[str, float]:
        spreads = np.sqrt(variances.reshape(len(frame.views), -1).mean(axis=1)) * frame.scale
        return dict(zip(frame.views, spreads.tolist(), strict=True))

    misfit = float(np.sqrt((residual / frame.noise).mean()))
    source = next(iter(inputs.sources.values()))
    cube = Cube(
        data,
        camera.wavelengths,
        name=f"{source} cube".strip(),
        band_quality=frame.posterior.band_quality(frame.noise),
        provenance={
            "method": method,
            "version": __version__,
            "camera": camera.record(),
            "inputs": inputs.sources,
            "encoding": inputs.encodings,
            "noise_setting": None if noise is None else float(noise),
            "noise": by_view(frame.noise),
            "residual": by_view(residual),
            "residual_over_noise": misfit,
        },
    )
    cube.notes = (*camera.notes, *inputs.notes, *_findings(cube))
    report(1.0)
    return cube


def _solve_tiles(
    frame: Frame, device: torch.device, report: Callable[[float], object]
) -> tuple[np.ndarray, np.ndarray]:
    """Return the cube, and each channel's mean squared residual in the frame's units."""
    data = np.zeros((len(frame.camera.wavelengths), *frame.shape), np.float32)
    squares = np.zeros(len(frame.images))
    if frame.is_black:
        return data, squares
    tiles = tiling.plan_tiles(frame.shape, frame.camera.psf_shape, tiling.MAX_TILE_PIXELS)
    rows, columns = len(tiles[0].row_weights), len(tiles[0].column_weights)
    solver = LinearSolver(frame, (rows, columns), device)
    basis = torch.from_numpy(frame.posterior.prior.basis * frame.scale).float()
    for done, tile in enumerate(tiles):

        def progress(fraction: float, done: int = done) -> None:
            report(0.1 + 0.9 * (done + fraction) / len(tiles))

        progress(0)
        images = torch.from_numpy(frame.images[:, tile.rows, tile.columns]).to(device)
        components, residual = (part.cpu() for part in solver.solve(images, progress))
        components = components[:, :rows, :columns]
        weights = torch.from_numpy(np.outer(tile.row_weights, tile.column_weights))
        squares += (residual.square_().flatten(1) @ weights.flatten()).numpy()
        target = torch.from_numpy(data)[:, tile.rows, tile.columns]
        if len(tiles) == 1:
            torch.mm(basis, components.flatten(1), out=target.flatten(1))
        else:
            target += torch.tensordot(basis, components * weights, dims=1)
    return data, squares / math.prod(frame.shape)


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
