"""What a set of weights was trained for, and why it may not suit a capture."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from ..camera import Camera
from ..camera.model import VIEWS
from ..core import PinwheelError
from ..core.bands import describe, same_grid
from .inputs import Inputs

CAMERA_PREFIX = "camera/"
# A camera that went through another file format or another machine's arithmetic is still the same one.
SAME_CAMERA = 0.005


def camera_tensors(camera: Camera) -> dict[str, Tensor]:
    """Return what to keep beside the weights so that the camera can be recognised."""
    return {
        f"{CAMERA_PREFIX}wavelengths": torch.tensor(camera.wavelengths),
        f"{CAMERA_PREFIX}response": torch.tensor(camera.clear_response),
        f"{CAMERA_PREFIX}kernels": torch.tensor(camera.kernels / np.abs(camera.kernels).max()).half(),
    }


def require_same_camera(tensors: dict[str, Tensor], record: dict[str, Any], camera: Camera) -> None:
    if "camera" in record and (reason := _difference(tensors, record, camera)):
        names = " with ".join(filter(None, (record["camera"]["psf"], record["camera"]["response"])))
        raise PinwheelError(
            f"These weights were trained for another camera{f' ({names})' if names else ''}: {reason}. "
            "Use that camera, or train for this one with `pinwheel train`."
        )


def require_same_inputs(record: dict[str, Any], inputs: Inputs) -> None:
    views = record.get("views")
    if views and tuple(views) != tuple(inputs.images):
        raise PinwheelError(
            f"These weights take {_images(views)}, but were given {_images(list(inputs.images))}. "
            "Give those, or train with other --inputs."
        )
    # An sRGB image is decoded for linear weights. But a "linear" one may be sRGB that was not recognised.
    linear = [view for view, encoding in inputs.encodings.items() if encoding == "linear"]
    if record.get("encoding") == "srgb" and linear:
        raise PinwheelError(
            f"These weights were trained on sRGB images, but the {linear[0]} image was taken as linear. "
            'If it is sRGB, pass encoding="srgb". If not, train with --encoding linear.'
        )


def _images(views: list[str]) -> str:
    return f"the {views[0]} image alone" if len(views) == 1 else "a blurred and a clear image"


def _difference(tensors: dict[str, Tensor], record: dict[str, Any], camera: Camera) -> str:
    theirs, ours = (
        {name.removeprefix(CAMERA_PREFIX): value.double().numpy() for name, value in source.items()}
        for source in ({name: tensors[name] for name in camera_tensors(camera)}, camera_tensors(camera))
    )
    if not same_grid(theirs["wavelengths"], ours["wavelengths"]):
        old, new = (f"{len(one['wavelengths'])}, {describe(one['wavelengths'])}" for one in (theirs, ours))
        return f"its bands ({old}) are not this one's ({new})"
    if len(theirs["response"]) != camera.channels:
        return f"it has {len(theirs['response'])} channels and this one has {camera.channels}"

    def gap(name: str) -> float:
        return float(np.linalg.norm(ours[name] - theirs[name]) / np.linalg.norm(theirs[name]))

    views = record.get("views") or VIEWS
    same_size = theirs["kernels"].shape == ours["kernels"].shape
    blur_differs = "blurred" in views and not (same_size and gap("kernels") <= SAME_CAMERA)
    if gap("response") > SAME_CAMERA and (blur_differs or "clear" in views):
        return f"the responses differ by {gap('response'):.1%}"
    if blur_differs and not same_size:
        sizes = (*theirs["kernels"].shape[2:], *camera.psf_shape)
        return "its PSFs are {} x {} and this one's are {} x {}".format(*sizes)
    return f"the PSFs differ by {gap('kernels'):.1%}" if blur_differs else ""
