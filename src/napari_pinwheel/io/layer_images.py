"""The image that a napari layer stands for, without importing napari."""

from pathlib import Path
from typing import Any

import numpy as np

from ..core import PinwheelError
from .images import has_channels_first, read_image
from .raw import is_raw


def source_path(layer: Any) -> str | None:
    """Return the file that a layer, or the layer it is a duplicate of, came from, edited or not."""
    return _original(layer).source.path


def raw_file(layer: Any) -> Path | None:
    """Return the camera raw file that a layer stands for, as its unedited duplicates do too."""
    original = _original(layer)
    if not is_raw(path := original.source.path or ""):
        return None
    return (
        Path(path) if original is layer or np.array_equal(original.data, layer.data, equal_nan=True) else None
    )


def _original(layer: Any) -> Any:
    # napari holds a duplicate's parent weakly.
    parent = layer.source.parent and layer.source.parent()
    return layer if parent is None or layer.source.path else _original(parent)


def layer_image(layer: Any) -> tuple[Any, list[str]]:
    """Return a layer's pixels, with any channels last, and notes on them.

    napari's own reader cuts 16-bit colour PNGs to 8 bits, which would then pass for sRGB.
    Such a layer, unless it was edited, stands for its file.
    """
    shown = layer.data[0] if layer.multiscale else layer.data
    if has_channels_first(shown.shape) and layer.metadata.get("wavelengths") is None:
        return np.moveaxis(np.asarray(shown), 0, -1), []
    path = Path(source_path(layer) or "")
    if path.suffix.lower() != ".png" or (stored := _deeper_file(shown, path)) is None:
        return shown, []
    return stored, [f"{path.name} was read again, because its layer lacks the file's depth."]


def _deeper_file(shown: Any, path: Path) -> np.ndarray | None:
    if shown.dtype != np.uint8:
        return None
    try:
        stored = read_image(path)
    except PinwheelError:
        return None
    # Pillow turns 16-bit grey with alpha into RGBA.
    pixels = shown[..., 0] if stored.ndim < len(shown.shape) else shown
    return stored if stored.dtype == np.uint16 and np.array_equal(stored >> 8, pixels) else None
