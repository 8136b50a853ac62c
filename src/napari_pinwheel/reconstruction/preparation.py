"""Applying `reconstruct`'s capture options to both views, and binning the camera to match."""

from typing import Any

from ..camera import Camera, Photo, binned_camera, prepare_capture
from ..core import PinwheelError
from .inputs import Inputs, camera_of_view, load_inputs


def prepared_inputs(
    camera: Camera, views: dict[str, tuple[Any, Any, Any]], encoding: str, sensor: dict[str, Any]
) -> tuple[Camera, Inputs]:
    """Take each view's image, dark and flat, and the `sensor` keywords of `prepare_capture`."""
    given: dict[str, Any] = {}
    for view, (image, dark, flat) in views.items():
        has_frames = dark is not None or flat is not None
        if image is None:
            if has_frames:
                other = "clear_dark= and clear_flat=" if view == "blurred" else "dark= and flat="
                raise PinwheelError(f"There is no {view} image for that dark or flat frame. Use {other}.")
        elif not has_frames and sensor == {"bayer": None, "bits": None, "binning": 1}:
            given[view] = image
        elif isinstance(image, Photo):
            raise PinwheelError(f"The {view} image is a Photo already. Give its options to prepare_capture.")
        else:
            own = camera_of_view(camera, view)
            given[view] = prepare_capture(
                image, dark=dark, flat=flat, encoding=encoding, camera=own, **sensor
            )
    first = next(iter(given.values()), None)
    if isinstance(camera, Camera) and isinstance(first, Photo):
        camera = binned_camera(camera, first.binning)
    return camera, load_inputs(camera, given, encoding)
