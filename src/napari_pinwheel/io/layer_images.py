"""The image that a napari layer stands for, without importing napari."""

from pathlib import Path
from typing import Any

import numpy as np

from ..core import PinwheelError
from .images import MAX_PLANES, read_image


def layer_image(layer: Any) -> tuple[Any, list[str]]:
    """Return a layer's pixels, and notes on them.

    napari's own reader cuts 16-bit colour PNGs to 8 bits, which would then pass for sRGB, and takes
    planar colour TIFFs for stacks. Such a layer, unless it was edited, stands for its file.
    """
    if layer.multiscale:
        return layer.data[0], []
    stored = None if layer.source.path is None else _misread_file(layer.data, Path(layer.source.path))
    if stored is None:
        return layer.data, []
    name = Path(layer.source.path).name
    return stored, [f"{name} was read again, because its layer lacks the file's depth or layout."]


def _misread_file(shown: Any, path: Path) -> np.ndarray | None:
    may_be_cut = shown.dtype == np.uint8 and path.suffix.lower() == ".png"
    may_be_planar = len(shown.shape) == 3 and shown.shape[0] <= MAX_PLANES
    if not (may_be_cut or may_be_planar):
        return None
    try:
        stored = read_image(path)
    except PinwheelError:
        return None
    if may_be_planar:
        return stored if np.array_equal(np.moveaxis(stored, -1, 0), shown) else None
    # Pillow turns 16-bit grey with alpha into RGBA.
    pixels = shown[..., 0] if stored.ndim < len(shown.shape) else shown
    return stored if stored.dtype == np.uint16 and np.array_equal(stored >> 8, pixels) else None
