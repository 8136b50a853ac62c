"""`reconstruct`: from images to a cube that says how it was made."""

import math
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np

from .. import __version__
from ..analysis.clipping import clipping_entry
from ..camera import Camera
from ..camera.devices import choose_device
from ..camera.psf_preparation import centring_warnings
from ..core import Cube, PinwheelError
from ..core.bands import describe_bands
from ..core.progress import Progress, stage
from ..io.files import PathLike
from .assembly import solve_frame
from .choice import choose
from .correction import correct, fill_gaps
from .frame import Frame, measure_frame
from .preparation import prepared_inputs
from .prior import MODEL_ERROR
from .streaming import holding_bands, require_distinct
from .tiling import Window, check_region, window_shape, with_context

SAVING_SHARE = 0.1
# A sound fit leaves about the noise and the model's error. Well above, the images contradict the camera.
POOR_FIT = 2.0
POOR_FIT_NOTE = "That is a poor fit. Check the PSF stack, the response, the encoding and the noise."
# As a share of the window. A PSF with one wing is a little off centre by nature.
FAR_OFF_CENTRE = 0.1


def reconstruct(
    camera: Camera,
    blurred: Any = None,
    clear: Any = None,
    *,
    method: str | None = None,
    weights: PathLike | None = None,
    encoding: str = "auto",
    noise: float | None = None,
    bayer: str | None = None,
    bits: int | None = None,
    binning: int = 1,
    dark: Any = None,
    flat: Any = None,
    clear_dark: Any = None,
    clear_flat: Any = None,
    align: bool = True,
    haze: str = "auto",
    region: Window | None = None,
    output: PathLike | None = None,
    record: dict[str, Any] | None = None,
    device: str | None = None,
    progress: Progress | None = None,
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
        bayer, bits, binning: As for `prepare_capture`, for both images. The PSFs are binned too.
        dark, flat: As for `prepare_capture`, for the blurred image.
        clear_dark, clear_flat: The same for the clear image.
        align: Register the clear image to the blurred one and match its exposure, where they differ.
        haze: "auto" takes out the haze of light from outside the PSF's window, where a pair shows it
            or a calibration measured it. "stack" takes out the halo that any stack implies, and "off" none.
        region: The rows and columns of the cube to make, such as `np.s_[0:200, 50:350]`, for a quick look.
        output: A file to stream the cube to, named as for `write_cube`. A large cube is then opened lazily.
        record: Entries to add to the cube's provenance.
        device: A torch device. None takes CUDA or MPS when present.
        progress: Called often with the fraction done. An exception raised in it cancels.

    Returns:
        A float32 cube on the camera's bands, with the image's rows and columns. It is not clipped,
        so noise can take dark pixels below zero. See its `notes`, `provenance` and `band_quality`.
    """
    if noise is not None and not (isinstance(noise, Real) and 0 <= noise < math.inf):
        raise PinwheelError(f"noise must be zero or more, or None to measure it, not {noise!r}.")
    torch_device = choose_device(device)
    report = stage(progress)
    target = None if output is None else Path(output).expanduser()
    if target is not None:
        require_distinct(target, [blurred, clear, dark, flat, clear_dark, clear_flat])
    report(0.0)
    views = {"blurred": (blurred, dark, flat), "clear": (clear, clear_dark, clear_flat)}
    camera, inputs = prepared_inputs(
        camera, views, encoding, {"bayer": bayer, "bits": bits, "binning": binning}
    )
    choice = choose(method, weights, camera, inputs)
    tick = partial(report, 0.0)
    camera, inputs = correct(camera, inputs, align=align, haze=haze, noise=noise, tick=tick)
    frame = measure_frame(camera, inputs, noise)
    name = f"{next(iter(inputs.sources.values()))} cube".strip()
    notes = [*camera.notes, *inputs.notes, *choice.notes]
    if "blurred" in frame.views:
        notes += centring_warnings(camera.psf, FAR_OFF_CENTRE * max(camera.psf_shape))
    made = {
        **choice.record,
        "version": __version__,
        "camera": camera.record(),
        "inputs": inputs.sources,
        "encoding": inputs.encodings,
        "binning": camera.psf.provenance.get("capture_binning", 1),
        "corrections": inputs.corrections,
        "noise_setting": None if noise is None else float(noise),
        "noise": _by_view(frame, frame.noise.mean),
        **(record or {}),
    }
    del inputs  # The frame holds a copy of the images, and a full frame's are large.
    window = check_region(region, frame.shape)
    if region is not None:
        made["region"] = [[span.start, span.stop] for span in window]
        spans = (f"{span.start} to {span.stop - 1}" for span in window)
        notes.append("This is only rows {} and columns {} of the frame.".format(*spans))
    if frame.gaps is not None:
        by_view = frame.gaps[:, *window].reshape(len(frame.views), -1, *window_shape(window))
        made |= clipping_entry(np.asarray(by_view.all(axis=0).any(axis=0)))
    fill_gaps(frame, torch_device, tick, with_context(window, frame.shape, camera.psf_shape))
    solving = 1 if target is None else 1 - SAVING_SHARE
    with holding_bands((len(camera.wavelengths), *window_shape(window)), target) as bands:
        residual = solve_frame(choice, frame, window, torch_device, stage(report, 0, solving), bands.store)
        made["residual"] = _by_view(frame, residual)
        made["residual_over_noise"] = float(np.sqrt((residual / frame.noise.mean).mean()))
        made["poor_fit"] = _fits_poorly(frame, residual)
        quality = frame.posterior.band_quality(frame.noise.mean)
        cube = Cube(bands.array, camera.wavelengths, name=name, band_quality=quality, provenance=made)
        cube.notes = (*notes, *_findings(cube))
        del frame
        cube = bands.deliver(cube, target, stage(report, solving, 1))
    report(1.0)
    return cube


def _by_view(frame: Frame, variances: np.ndarray) -> dict[str, float]:
    spreads = np.sqrt(variances.reshape(len(frame.views), -1).mean(axis=1)) * frame.scale
    return dict(zip(frame.views, spreads.tolist(), strict=True))


def _fits_poorly(frame: Frame, residual: np.ndarray) -> bool:
    signal = np.square(frame.colours, dtype=np.float64).mean()
    return bool((residual / (frame.noise.mean + MODEL_ERROR**2 * signal)).mean() > POOR_FIT**2)


def _findings(cube: Cube) -> list[str]:
    made = cube.provenance
    levels = ", ".join(f"{level:.2g} in the {view} image" for view, level in made["noise"].items())
    how = "measured" if made["noise_setting"] is None else "set"
    misfit = made["residual_over_noise"]
    findings = [
        f"Noise was {how} as {levels}, in linear units.",
        f"The cube explains the capture to {misfit:.2f} times that noise.",
    ]
    if made["poor_fit"]:
        findings.append(POOR_FIT_NOTE)
    if cube.poorly_measured.any():
        bands = describe_bands(cube.wavelengths, cube.poorly_measured)
        findings.append(f"The camera barely measures {bands}: those bands are mostly inferred from others.")
    return findings
