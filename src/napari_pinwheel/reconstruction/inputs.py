"""Turning the user's images into checked, linear arrays. The originals are never changed."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..camera import Camera
from ..core import MissingInputError, PinwheelError, as_fraction, decode_srgb, require_choice
from ..io.images import read_image
from ..io.layer_images import layer_image
from .methods import ENCODINGS

MAX_PIXELS = 2**27
MAX_CHANNELS = 8


@dataclass(frozen=True)
class Inputs:
    """By view: the linear `(channels, rows, columns)` image, how it was stored, and where it came from."""

    images: dict[str, np.ndarray]
    encodings: dict[str, str]
    sources: dict[str, str]
    notes: tuple[str, ...]


def load_inputs(camera: Camera, given: dict[str, Any], encoding: str) -> Inputs:
    """Load the arrays, paths or napari layers in `given`, leaving out the views that are None."""
    require_choice("encoding", encoding, ENCODINGS)
    if not isinstance(camera, Camera):
        raise PinwheelError(f"The first argument must be a Camera, not {type(camera).__name__}.")
    if camera.channels > MAX_CHANNELS:
        raise PinwheelError(
            f"The camera has {camera.channels} channels and the limit is {MAX_CHANNELS}. "
            "Check that the response has one curve for each of the image's channels."
        )
    images, encodings, sources, notes = {}, {}, {}, list(camera.psf.notes)
    for view, source in given.items():
        if source is None:
            continue
        pixels, sources[view], remarks = _open(source, view)
        notes += remarks
        pixels = _channels_first(pixels, view, camera)
        encodings[view] = encoding
        stated = source.metadata.get("encoding") if _is_layer(source) else None
        if encoding == "auto" and stated in ("linear", "srgb"):
            encodings[view] = stated
            notes.append(
                f"The {view} image was taken as {'sRGB' if stated == 'srgb' else stated}, as its layer says."
            )
        elif encoding == "auto":
            eight_bit = pixels.dtype == np.uint8
            encodings[view] = "srgb" if eight_bit else "linear"
            reason = "sRGB, since it is 8-bit" if eight_bit else "linear, since it is not 8-bit"
            notes.append(f"The {view} image was taken as {reason}. Set the encoding if that is wrong.")
        images[view] = _linear(pixels, view, encodings[view])
    if not images:
        raise MissingInputError("There is no image. Pass blurred=, clear= or both.", "blurred")
    if len({image.shape for image in images.values()}) > 1:
        blurred, clear = (_size(image.shape[1:]) for image in images.values())
        raise PinwheelError(
            f"The blurred image is {blurred} but the clear image is {clear}. They must be the same size."
        )
    return Inputs(images, encodings, sources, tuple(notes))


def _is_layer(source: Any) -> bool:
    return hasattr(source, "multiscale")


def _open(source: Any, view: str) -> tuple[Any, str, list[str]]:
    name, notes = "", list[str]()
    if isinstance(source, str | os.PathLike):
        name, source = Path(source).name, read_image(source)
    elif _is_layer(source):
        name, (source, notes) = source.name, layer_image(source)
    shape = tuple(np.shape(source))
    if len(shape) not in (2, 3):
        raise PinwheelError(
            f"The {view} image must be (rows, columns, channels) or (rows, columns), not shape {shape}."
        )
    if shape[0] * shape[1] > MAX_PIXELS:
        raise PinwheelError(
            f"The {view} image is {_size(shape)}, past the limit of {MAX_PIXELS:,} pixels. Crop or bin it."
        )
    return source, name, notes


def _channels_first(source: Any, view: str, camera: Camera) -> np.ndarray:
    shape = tuple(np.shape(source))
    channels = shape[2] if len(shape) == 3 else 1
    with_alpha = (channels, camera.channels) in ((4, 3), (2, 1))
    grey_as_colour = camera.channels == 1 and channels in (3, 4) and _is_grey(np.asarray(source))
    if channels != camera.channels and not with_alpha and not grey_as_colour:
        raise PinwheelError(
            f"The {view} image, of shape {shape}, has {channels} channel{'s' * (channels != 1)} but the "
            f"camera has {camera.channels}. Use this sensor's response, and put the channels last."
        )
    needed = camera.psf_shape if view == "blurred" else (1, 1)
    if shape[0] < needed[0] or shape[1] < needed[1]:
        raise PinwheelError(
            f"The {view} image ({_size(shape)}) is smaller than the PSF ({_size(needed)}). "
            "Use a larger image, or crop or bin the PSF stack."
        )
    return np.moveaxis(np.atleast_3d(np.asarray(source)), 2, 0)[: camera.channels]


def _is_grey(pixels: np.ndarray) -> bool:
    return bool((pixels[..., 1:3] == pixels[..., :1]).all())


def _linear(pixels: np.ndarray, view: str, encoding: str) -> np.ndarray:
    if pixels.dtype.kind not in "buif":
        raise PinwheelError(f"The {view} image must hold real numbers, not {pixels.dtype}.")
    if pixels.dtype == np.uint8 and encoding == "srgb":
        return decode_srgb(as_fraction(np.arange(256, dtype=np.uint8)))[pixels]
    image = np.ascontiguousarray(as_fraction(pixels))
    if bad := image.size - np.count_nonzero(np.isfinite(image)):
        raise PinwheelError(f"The {view} image holds {bad} NaN or infinite values. Fill or crop them first.")
    if encoding == "linear":
        return image
    if image.max() > 4:
        raise PinwheelError(
            f"The {view} image reaches {image.max():g}, but sRGB values run from 0 to 1. "
            'Divide it by its full scale, or use encoding="linear".'
        )
    return decode_srgb(image)


def _size(shape: tuple[int, ...]) -> str:
    return f"{shape[0]} x {shape[1]}"
