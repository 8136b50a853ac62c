"""Saving a cube or PSF layer from napari's File menu."""

from types import SimpleNamespace
from typing import Any

from ..core import Cube, MissingInputError, PSFStack
from ..io import write_cube, write_psf, written_paths


def write_layer(path: str, data: Any, attributes: dict[str, Any]) -> list[str]:
    """The format follows the suffix."""
    layer = SimpleNamespace(**{"rgb": False, "multiscale": False, "metadata": {}, "name": "", **attributes})
    layer.data = data
    if layer.metadata.get("wavelengths") is None:
        raise MissingInputError(
            f"Layer {layer.name!r} has no wavelengths. Give them in Plugins > Pinwheel > View, "
            "or save it as a plain .tif with napari's own writer.",
            "wavelengths",
        )
    paths = written_paths(path)
    if layer.metadata.get("pinwheel", {}).get("kind") == "PSFStack":
        write_psf(path, PSFStack.from_layer(layer))
    else:
        write_cube(path, Cube.from_layer(layer))
    return [str(written) for written in paths]
