"""What a widget's choices stand for: each one's value, and the Python that gives it in the console."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from .. import io
from ..core import Cube, MissingInputError, PinwheelError, PSFStack
from ..io.layer_images import source_path
from .band_axis import layer_wavelengths

MAX_PSF_VALUES = 2**27


class Sourced(NamedTuple):
    value: Any
    code: str


def layer_code(layer: Any) -> str:
    return f"viewer.layers[{layer.name!r}]"


def load_image(source: Any) -> Sourced:
    """Return a layer or a path to pass to `reconstruct`."""
    return Sourced(source, repr(str(source)) if isinstance(source, Path) else layer_code(source))


def stack_in_source_file(layer: Any, kind: type[Cube] | type[PSFStack]) -> Any:
    """Return the stack in the file a layer came from, if it has wavelengths and the layer's pixels.

    napari's own reader drops a file's wavelengths.
    """
    is_small = kind is PSFStack or isinstance(layer.data, np.ndarray)
    # Only one band of a lazy cube is compared, which would not show that a duplicate was edited.
    path = source_path(layer) if is_small else layer.source.path
    if path is None or layer.multiscale:
        return None
    try:
        stack = (io.read_psf if kind is PSFStack else io.read_cube)(path)
    except PinwheelError:
        return None
    if tuple(stack.data.shape) != tuple(layer.data.shape):
        return None
    compared = slice(None) if is_small else slice(1)
    stored, shown = np.asarray(stack.data[compared]), np.asarray(layer.data[compared])
    if stored.dtype.kind == "f":  # A PSF stack is read in single precision.
        shown = shown.astype(stored.dtype, copy=False)
    return stack if np.array_equal(stored, shown, equal_nan=True) else None


def load_stack(source: Any, kind: type[Cube] | type[PSFStack], wavelengths: np.ndarray | None) -> Sourced:
    """Return the stack in a layer or a file. `wavelengths` replace its own."""
    reader = "read_psf" if kind is PSFStack else "read_cube"
    typed = "" if wavelengths is None else f", wavelengths={wavelengths.tolist()}"
    if isinstance(source, Path):
        return Sourced(
            getattr(io, reader)(source, wavelengths=wavelengths), f"pw.{reader}({str(source)!r}{typed})"
        )
    if kind is PSFStack and math.prod(source.data.shape) > MAX_PSF_VALUES:
        raise PinwheelError(
            f"Layer {source.name!r} is past a PSF stack's limit of {MAX_PSF_VALUES:,} values. "
            "If it is one, crop it with Load PSF."
        )
    if wavelengths is None and layer_wavelengths(source) is None:
        if (stack := stack_in_source_file(source, kind)) is not None:
            return Sourced(stack, f"pw.{reader}({source_path(source)!r})")
        raise MissingInputError(f"Layer {source.name!r} has no wavelengths.", "wavelengths")
    code = f"pw.{kind.__name__}.from_layer({layer_code(source)}{typed})"
    return Sourced(kind.from_layer(source, wavelengths), code)
