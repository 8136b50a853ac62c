"""Turning the user's images into checked, linear arrays. The originals are never changed."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from ..camera import Camera, Photo, prepare_capture
from ..core import MissingInputError, PinwheelError, require_choice, require_type
from ..core.encodings import ENCODINGS
from ..io.images import MAX_CHANNELS
from .noise import Noise

# What a gap's pixel is. A seen one is zero.
CLIPPED, ABSENT = 1, 2


@dataclass
class Inputs:
    """By view: the linear `(channels, rows, columns)` image, how it was stored, and where it came from.

    Attributes:
        gaps: For the views that have any, the image's `CLIPPED` and `ABSENT` pixels.
        demosaiced: The views that were interpolated from a mosaic, and not binned since.
        noise: For the views where it was measured before the image was changed.
        corrections: What was done to the images, for the cube's provenance.
    """

    images: dict[str, np.ndarray]
    encodings: dict[str, str]
    sources: dict[str, str]
    notes: tuple[str, ...]
    gaps: dict[str, np.ndarray] = field(default_factory=dict)
    demosaiced: tuple[str, ...] = ()
    noise: dict[str, Noise] = field(default_factory=dict)
    corrections: dict[str, Any] = field(default_factory=dict)


def load_inputs(camera: Camera, given: dict[str, Any], encoding: str) -> Inputs:
    """Load the photos, arrays, paths or napari layers in `given`, leaving out the views that are None."""
    require_choice("encoding", encoding, ENCODINGS)
    require_type("camera", camera, Camera, "It comes before the images.")
    if camera.channels > MAX_CHANNELS:
        raise PinwheelError(
            f"The camera has {camera.channels} channels and the limit is {MAX_CHANNELS}. "
            "Check that the response has one curve for each of the image's channels."
        )
    inputs = Inputs({}, {}, {}, camera.psf.notes)
    for view, source in given.items():
        if source is None:
            continue
        own = camera_of_view(camera, view)
        try:
            photo = (
                source
                if isinstance(source, Photo)
                else prepare_capture(source, encoding=encoding, camera=own)
            )
        except PinwheelError as error:
            error.args = (_naming(view, str(error)),)
            raise
        _check_shape(photo.data, view, camera)
        inputs.images[view] = np.ascontiguousarray(np.moveaxis(photo.data, 2, 0)[: camera.channels])
        inputs.encodings[view], inputs.sources[view] = photo.encoding, photo.name
        inputs.notes += tuple(_naming(view, note) for note in photo.notes)
        inputs.demosaiced += (view,) * photo.demosaiced
        clipped = None if photo.clipped is None else np.moveaxis(photo.clipped, 2, 0)[: camera.channels]
        if clipped is not None and clipped.any():
            inputs.gaps[view] = np.ascontiguousarray(clipped, np.uint8)
            share = np.count_nonzero(inputs.gaps[view].any(axis=0)) / clipped[0].size
            inputs.notes += (
                f"{100 * share:.2g}% of the {view} image is clipped, and was treated as missing.",
            )
    if not inputs.images:
        raise MissingInputError("There is no image. Pass blurred=, clear= or both.", "blurred")
    return inputs


def camera_of_view(camera: Any, view: str) -> Camera | None:
    """Return the camera if the view was taken with its sensor, so that its calibration applies."""
    return (
        camera if isinstance(camera, Camera) and (view == "blurred" or camera.clear_sensor is None) else None
    )


def _naming(view: str, sentence: str) -> str:
    return sentence.replace("The image", f"The {view} image", 1)


def _is_alpha(plane: np.ndarray) -> bool:
    """Unlike a sensor's channel, it is mostly at its highest value."""
    return 2 * int(np.count_nonzero(plane == plane.max())) > plane.size


def _check_shape(pixels: np.ndarray, view: str, camera: Camera) -> None:
    rows, columns, channels = pixels.shape
    with_alpha = (channels, camera.channels) in ((4, 3), (2, 1)) and _is_alpha(pixels[..., -1])
    grey_as_colour = (
        camera.channels == 1 and channels in (3, 4) and (pixels[..., 1:3] == pixels[..., :1]).all()
    )
    if channels != camera.channels and not with_alpha and not grey_as_colour:
        mosaic = " If it is a mosaic, give its Bayer pattern." * ((channels, camera.channels) == (1, 3))
        raise PinwheelError(
            f"The {view} image, {rows} x {columns}, has {channels} channel{'s' * (channels != 1)} but the "
            f"camera has {camera.channels}. Use this sensor's response, and put the channels last.{mosaic}"
        )
    if view == "blurred" and (rows < camera.psf_shape[0] or columns < camera.psf_shape[1]):
        raise PinwheelError(
            "The blurred image ({} x {}) is smaller than the PSF ({} x {}). ".format(
                rows, columns, *camera.psf_shape
            )
            + "Use a larger image, or crop or bin the PSF stack."
        )
