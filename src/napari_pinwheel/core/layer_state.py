"""How a band stack rides on a napari image layer, without importing napari."""

from dataclasses import fields
from typing import Any

from .errors import PinwheelError


def layer_metadata(stack: Any) -> dict[str, Any]:
    """Return the layer metadata from which `from_layer` rebuilds a Cube or PSFStack."""
    kept = {f.name: getattr(stack, f.name) for f in fields(stack) if f.name not in ("data", "name")}
    return {"wavelengths": kept.pop("wavelengths"), "pinwheel": {"kind": type(stack).__name__, **kept}}


def layer_arguments(stack_type: Any, layer: Any, wavelengths: Any) -> dict[str, Any]:
    """Return the constructor arguments of `stack_type` that an image layer holds."""
    if not hasattr(layer, "rgb"):
        raise PinwheelError(f"Expected a napari image layer, not {type(layer).__name__}.")
    if layer.rgb:
        raise PinwheelError(f"Layer {layer.name!r} is a colour image, not a stack of bands.")
    names = {f.name for f in fields(stack_type)}
    return {
        **{key: value for key, value in layer.metadata.get("pinwheel", {}).items() if key in names},
        "data": layer.data[0] if layer.multiscale else layer.data,
        "wavelengths": layer.metadata.get("wavelengths") if wavelengths is None else wavelengths,
        "name": layer.name,
    }
