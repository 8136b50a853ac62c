"""The camera file: a PSF stack in any of the usual containers, with the responses in its record."""

from dataclasses import replace
from typing import Any

import numpy as np

from ... import io
from ...core import PinwheelError, PSFStack, Response, require_type
from ...io.files import PathLike
from ..captures_frames import Storage
from ..model import Camera

FORMAT_VERSION = 1


def write_camera(path: PathLike, camera: Camera) -> None:
    """Save a camera as one file, such as camera.ome.tif. It also opens as its PSF stack."""
    require_type("camera", camera, Camera, "It comes after the path.")
    io.write_psf(path, with_responses(camera).psf)


def read_camera(
    source: PathLike | PSFStack, response: Response | None = None, clear_response: Response | None = None
) -> Camera:
    """Open a camera file, or the stack that was read from one. A plain PSF stack needs its `response`."""
    psf = source if isinstance(source, PSFStack) else io.read_psf(source)
    stored = stored_responses(psf)
    if "response" in stored and response is not None:
        raise PinwheelError("This camera file holds its own response. Leave the response out.")
    return Camera(psf, stored.get("response", response), clear_response or stored.get("clear_response"))


def with_responses(camera: Camera) -> Camera:
    """Return the camera with its responses in its stack's provenance, which files and layers both keep."""
    given = {"response": camera.response, "clear_response": camera.clear_sensor}
    curves = {
        key: {"name": each.name, "wavelengths": each.wavelengths.tolist(), "data": each.data.tolist()}
        for key, each in given.items()
        if each is not None
    }
    record = {"format_version": FORMAT_VERSION, "curves": curves}
    return Camera(replace(camera.psf, provenance={**camera.psf.provenance, "camera": record}), **given)


def stored_responses(psf: PSFStack) -> dict[str, Response]:
    record = psf.provenance.get("camera")
    if not isinstance(record, dict) or "format_version" not in record:
        return {}
    try:
        if record["format_version"] > FORMAT_VERSION:
            raise PinwheelError(
                f"The camera has format version {record['format_version']}, and this Pinwheel reads up to "
                f"{FORMAT_VERSION}. Upgrade napari-pinwheel."
            )
        _check_provenance(psf.provenance)
        return {
            key: Response(np.array(curve["data"]), curve["wavelengths"], name=curve["name"])
            for key, curve in record["curves"].items()
        }
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise PinwheelError(f"The camera's record is damaged ({error}). Save the camera again.") from error


def _check_provenance(provenance: dict[str, Any]) -> None:
    """Refuse damage now, while the file can be named, and not when a capture is read."""
    counts, texts, black = [provenance.get("capture_binning", 1)], [*provenance.get("calibration", ())], 0.0
    if "pinhole_storage" in provenance:
        storage = Storage(**provenance["pinhole_storage"])
        rows, columns, channels = storage.shape
        counts += [rows, columns, channels, storage.full_scale, 1 if storage.bits is None else storage.bits]
        texts += [storage.dtype, storage.encoding, storage.bayer or ""]
        black = storage.black
    whole = all(isinstance(count, int) and 0 < count <= 2**64 for count in counts)
    if not (whole and all(isinstance(text, str) for text in texts) and 0 <= black <= 2**64):
        raise ValueError("its notes on the pinhole frames make no sense")
