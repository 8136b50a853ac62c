"""The corrections, in order. Each is skipped where the images show no need for it."""

import math
from dataclasses import replace

import numpy as np
from torch import Tensor

from ...camera import Camera
from ...core import PinwheelError, require_choice
from ...core.progress import Tick
from ..frame import NOISE_FLOOR
from ..inputs import ABSENT, Inputs
from ..noise import Noise, estimate_mosaic_noise, estimate_noise
from .coarse import blurring_kernels
from .haze import halo_share, haze_binning, remove_haze, subtract_coarse
from .levels import match_levels
from .matching import View, magnification, movement, to_pixels
from .options import HAZE_MODES
from .registration import Registration, resampled

# A clear image with pixels larger than this, in blurred pixels, is modelled as soft.
MAX_SHARP_PIXEL = 1.1


def correct(
    camera: Camera,
    inputs: Inputs,
    *,
    align: bool = True,
    haze: str = "auto",
    noise: float | None = None,
    tick: Tick = int,
) -> tuple[Camera, Inputs]:
    """Return a camera and inputs that agree, in the blurred image's frame and units.

    Args:
        align: Register the clear image to the blurred one, and match its exposure.
        haze: One of `HAZE_MODES`. "stack" takes out the PSF stack's whole halo, whatever the image shows.
        noise: As for `reconstruct`. It is measured here, before resampling makes it smooth.
    """
    require_choice("haze", haze, HAZE_MODES)
    measured = {
        view: (estimate_mosaic_noise if view in inputs.demosaiced else estimate_noise)(
            image, inputs.encodings[view], noise
        )
        for view, image in inputs.images.items()
    }
    inputs = replace(
        inputs, images=dict(inputs.images), gaps=dict(inputs.gaps), noise=measured, corrections={}
    )
    black = [view for view, image in inputs.images.items() if not image.any()]
    paired = len(inputs.images) == 2 and not black
    # One image cannot tell haze from a softly lit scene, so only a measured halo is taken out unasked.
    measured_halo = camera.psf.halo is not None and not camera.psf.provenance.get("simulated")
    if "blurred" in inputs.images and (haze == "stack" or (haze == "auto" and measured_halo and not paired)):
        _remove_halo(camera, inputs)
    if not paired:
        _require_same_size(inputs)
        if len(inputs.images) == 2 and len(black) == 1:
            raise PinwheelError(f"The {black[0]} image is black and the other is not. Leave it out.")
        return camera, inputs
    kernels = blurring_kernels(camera, camera.clear_response)
    if align:
        camera = _register(camera, inputs, kernels, tick)
    _require_same_size(inputs)
    if align or haze == "auto":
        tick()
        _match_levels(camera, inputs, kernels, exposure=align, haze=haze == "auto")
    return camera, inputs


def _require_same_size(inputs: Inputs) -> None:
    if len({image.shape for image in inputs.images.values()}) > 1:
        blurred, clear = ("{} x {}".format(*image.shape[1:]) for image in inputs.images.values())
        raise PinwheelError(
            f"The blurred image is {blurred} but the clear image is {clear}. "
            "Unless they are aligned, they must be the same size."
        )


def _remove_halo(camera: Camera, inputs: Inputs) -> None:
    if share := halo_share(camera):
        image = inputs.images["blurred"] = inputs.images["blurred"].copy()
        remove_haze(camera, image, share)
        inputs.noise["blurred"] = inputs.noise["blurred"].divided(1 - share)
        _note_haze(inputs, share)


def _register(camera: Camera, inputs: Inputs, kernels: Tensor, tick: Tick) -> Camera:
    blurred, clear = inputs.images.values()
    masks = {view: gaps.max(axis=0, keepdims=True) for view, gaps in inputs.gaps.items()}
    first, second = (
        View(image, masks.get(view), max(float(image.max()), -float(image.min())))
        for view, image in inputs.images.items()
    )
    noise = inputs.noise["blurred"].mean.mean() / first.peak**2
    noise += float(kernels.square().sum()) / len(kernels) * inputs.noise["clear"].mean.mean() / second.peak**2
    homography = Registration((first, second), kernels, max(noise, NOISE_FLOOR**2), tick).find()
    if homography is None:
        return camera
    inputs.images["clear"], absent = resampled(clear, homography, blurred.shape, 5, tick)
    gaps = np.zeros(blurred.shape, np.uint8)
    if "clear" in inputs.gaps:
        gaps = resampled(inputs.gaps["clear"], homography, blurred.shape, 0, tick)[0]
    gaps[:, absent] = ABSENT
    inputs.gaps["clear"] = gaps
    zoom = magnification(homography, blurred.shape, clear.shape)
    inputs.noise["clear"] = Noise(*(part / zoom**2 for part in inputs.noise["clear"]))
    in_pixels = to_pixels(clear.shape) @ homography @ np.linalg.inv(to_pixels(blurred.shape))
    inputs.corrections["homography"] = in_pixels.tolist()
    mirrored = np.linalg.det(homography) < 0
    angle = math.degrees(math.atan2(-homography[0, 1], homography[1, 1]))
    inputs.notes += (
        f"The clear image was aligned: {'mirrored, ' * int(mirrored)}turned by {angle:.2f} degrees and "
        f"scaled by {1 / zoom:.3f}. Its corners were {movement(homography, blurred.shape):.1f} pixels off, "
        f"and it covers {1 - absent.mean():.0%} of the frame.",
    )
    return camera.with_clear_pixel(round(1 / zoom, 1)) if 1 / zoom > MAX_SHARP_PIXEL else camera


def _match_levels(camera: Camera, inputs: Inputs, kernels: Tensor, exposure: bool, haze: bool) -> None:
    blurred, clear = inputs.images.values()
    gaps = np.any([plane.any(axis=0) for plane in inputs.gaps.values()], axis=0) if inputs.gaps else None
    levels = match_levels(camera, blurred, clear, kernels, gaps, haze)
    if levels.haze is not None:
        inputs.images["blurred"] = blurred = blurred.copy()
        subtract_coarse(blurred, levels.haze, haze_binning(camera.psf_shape))
        blurred *= np.float32(levels.blurred_gain)
        inputs.noise["blurred"] = inputs.noise["blurred"].divided(1 / levels.blurred_gain)
        _note_haze(inputs, levels.haze_share)
    gains = levels.clear_gains
    if (exposure or levels.haze is not None) and (gains != 1).any():
        inputs.images["clear"] = clear * gains.astype(np.float32)[:, None, None]
        inputs.noise["clear"] = inputs.noise["clear"].divided(1 / gains)
        inputs.corrections["clear_gains"] = gains.tolist()
        shown = ", ".join(dict.fromkeys(f"{gain:.3g}" for gain in gains))
        inputs.notes += (f"The clear image was multiplied by {shown} to match the blurred one's exposure.",)


def _note_haze(inputs: Inputs, share: float) -> None:
    inputs.corrections["haze_share"] = share
    inputs.notes += (f"Haze from outside the PSF's window, {share:.0%} of the light, was taken out.",)
