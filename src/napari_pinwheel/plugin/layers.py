"""Cubes and PSF stacks as napari layers."""

from collections.abc import Sequence
from functools import partial
from typing import Any
from weakref import ref

import napari
import numpy as np
from napari.layers import Image

from ..analysis.layer_rois import capture_grid, to_world
from ..core import Cube, PinwheelError, PSFStack
from ..core.layer_state import layer_metadata
from ..io.images import has_channels_first, has_channels_last
from .band_axis import current_band, go_to_wavelength, is_stack, label_wavelengths, layer_wavelengths, unwrap
from .band_grid import on_band_slider

LayerData = tuple[Any, dict[str, Any], str]

# Contrast limits come from this many bands, and at most this many rows and columns of each.
SAMPLED_BANDS = 3
SAMPLED_SIDE = 256
# Shows linear light about as the eye sees it.
LINEAR_GAMMA = 0.45
# The metadata key that ties a colour picture to its cube's layer.
PICTURE_OF = "picture_of"
# The key of the name that a picture was last given here.
RENDERED_AS = "rendered_as"
# The key that ties a simulated capture to the "choice" and "record" of its camera, and its "clear" image.
SIMULATED_WITH = "simulated_with"
# The key that marks the layers which Design makes.
PREVIEW = "design_preview"
PLACEMENT_EVENTS = ("scale", "translate", "rotate", "shear", "affine", "units")


def is_psf(layer: Any) -> bool:
    """Whether a layer is known to be a PSF stack."""
    return is_stack(layer) and layer.metadata.get("pinwheel", {}).get("kind") == "PSFStack"


def could_be_cube(layer: Any) -> bool:
    """Whether a layer is a cube, or would be with wavelengths."""
    return is_stack(layer) and layer.ndim == 3 and not is_psf(layer)


def is_cube(layer: Any) -> bool:
    """Whether `Cube.from_layer` needs nothing more, and the layer is not a PSF stack."""
    return could_be_cube(layer) and layer_wavelengths(layer) is not None


def is_picture(layer: Any) -> bool:
    """Whether a layer is a colour rendering of a cube, and so not a measurement."""
    return PICTURE_OF in layer.metadata


def is_source_image(layer: Any) -> bool:
    return isinstance(layer, Image) and not is_picture(layer)


def could_be_capture(layer: Any) -> bool:
    """Whether a layer is one image, with any channels first or last."""
    if not is_source_image(layer) or layer_wavelengths(layer) is not None or is_psf(layer):
        return False
    shape = layer.data.shape
    return len(shape) == 2 or has_channels_last(shape) or has_channels_first(shape)


def layer_data(stack: Cube | PSFStack, **options: Any) -> LayerData:
    """Return the layer-data tuple of a stack. `options` are those of `add_image`.

    napari tells a reader nothing of the viewer, so the current one gets the wavelength labels.
    """
    if (viewer := napari.current_viewer()) is not None:
        label_wavelengths(viewer)
    look: dict[str, Any]
    if isinstance(stack, PSFStack):
        limits = (0.0, float(np.abs(stack.data).max()))
        look = {"name": stack.name or "PSF", "contrast_limits": limits, "colormap": "inferno", "gamma": 0.5}
    else:
        look = {"name": stack.name or "cube", "contrast_limits": _contrast_limits(stack)}
        if not np.array_equal(grid := capture_grid(stack), np.eye(3)):
            look |= _transform(grid, 3)
    fixed = {"rgb": False, "multiscale": False, "metadata": layer_metadata(stack)}
    return stack.data, {**look, **fixed, **options}, "image"


def placement(
    layer: Any, ndim: int = 2, grid: np.ndarray | None = None, axes: Sequence[int] = (-2, -1)
) -> dict[str, Any]:
    """Return the `add_image` options that lay an `ndim`-dimensional layer exactly over `layer`.

    `grid` is the 3 x 3 matrix from the new layer's pixels to those of `layer`, where they differ.
    `axes` are the rows and columns of `layer`.
    """
    matrix = to_world(layer, axes=axes) @ (np.eye(3) if grid is None else grid)
    units = ("pixel",) * (ndim - 2) + tuple(layer.units[axis] for axis in axes)
    return {"units": units, **_transform(matrix, ndim)}


def _transform(matrix: np.ndarray, ndim: int) -> dict[str, Any]:
    linear, origin = matrix[:2, :2], matrix[:2, 2]
    if linear[0, 1] == linear[1, 0] == 0:
        leading = ndim - 2
        return {
            "scale": (*[1] * leading, *linear.diagonal()),
            "translate": (*[0] * leading, *origin),
        }
    affine = np.eye(ndim + 1)
    affine[-3:-1, -3:-1], affine[-3:-1, -1] = linear, origin
    return {"scale": (1,) * ndim, "translate": (0,) * ndim, "affine": affine}


def show(stack: Cube | PSFStack, viewer: Any = None, *, over: Any = None, **options: Any) -> Any:
    """Add a cube or a PSF stack to a viewer, by default the current one or a new one. Return its layer.

    A cube is laid on the layer `over`, its capture, however that was moved or scaled.
    `options` are those of `add_image`.
    """
    if not isinstance(stack, Cube | PSFStack):
        raise PinwheelError(f"show takes a Cube or a PSFStack, not {type(stack).__name__}.")
    if viewer is None:
        viewer = napari.current_viewer() or napari.Viewer()
    viewer = unwrap(viewer)
    label_wavelengths(viewer)
    if over is not None and isinstance(stack, Cube):
        options = placement(over, 3, capture_grid(stack)) | options
    data, arguments, _ = layer_data(stack, **options)
    layer = viewer.add_image(data, **on_band_slider(viewer, arguments, ndim=len(data.shape)))
    # The slider may be past this stack's ends, or still at the first band, which is the noisiest.
    if not current_band(viewer, layer):
        go_to_wavelength(viewer, layer, stack.wavelengths[len(stack.wavelengths) // 2])
    return layer


def picture_layer(viewer: Any, cube_layer: Any) -> Any:
    """Return the layer to reuse for a cube layer's picture, or None. A renamed or copied one is kept."""
    owner = str(cube_layer.unique_id)
    pictures = (layer for layer in viewer.layers if layer.metadata.get(PICTURE_OF) == owner)
    return next((layer for layer in pictures if layer.metadata.get(RENDERED_AS) == layer.name), None)


def show_picture(viewer: Any, cube_layer: Any, pixels: np.ndarray, kind: str) -> Any:
    """Put an 8-bit picture of a cube just above it, replacing any earlier one. Return its layer."""
    name = f"{cube_layer.name}, {kind}"
    layer = picture_layer(viewer, cube_layer)
    if layer is None:
        metadata = {PICTURE_OF: str(cube_layer.unique_id)}
        layer = viewer.add_image(pixels, rgb=True, name=name, metadata=metadata, **placement(cube_layer))
        for change in PLACEMENT_EVENTS:
            cube_layer.events[change].connect(partial(_follow_cube, ref(layer)))
    else:
        layer.data, layer.name, layer.visible = pixels, name, True
    layer.metadata[RENDERED_AS] = layer.name  # napari numbers a name that is taken.
    viewer.layers.move(viewer.layers.index(layer), viewer.layers.index(cube_layer) + 1)
    return layer


def _follow_cube(picture: ref, event: Any) -> None:
    if (layer := picture()) is not None:
        upright = {"rotate": 0, "shear": [0], "affine": np.eye(3)}
        for name, value in (upright | placement(event.source)).items():
            setattr(layer, name, value)


def capture_data(image: np.ndarray, name: str, encoding: str, **options: Any) -> LayerData:
    """Return the layer-data tuple of a capture. Its metadata tells Reconstruct the encoding."""
    look = {
        "name": name,
        "rgb": image.shape[2:] == (3,),
        "contrast_limits": (0.0, float(image.max(initial=0)) or 1.0),
        "gamma": LINEAR_GAMMA if encoding == "linear" else 1.0,
        "metadata": {"encoding": encoding},
    }
    # napari takes the last two axes of anything but a colour image for its rows and columns.
    shown = image if look["rgb"] or image.ndim == 2 else np.moveaxis(image, -1, 0)
    return shown, {**look, **options}, "image"


def _contrast_limits(cube: Cube) -> tuple[float, float]:
    """Return limits that ignore hot pixels and no-data, reading little of a lazy cube."""
    count, rows, columns = cube.shape
    window = []
    for side in (rows, columns):
        if isinstance(cube.data, np.ndarray) and not isinstance(cube.data, np.memmap):
            window.append(slice(None, None, side // SAMPLED_SIDE + 1))
        else:
            window.append(slice(max(side - SAMPLED_SIDE, 0) // 2, (side + SAMPLED_SIDE) // 2))
    bands = np.unique(np.linspace(0, count, SAMPLED_BANDS + 2)[1:-1].astype(int))
    sample = np.stack([np.asarray(cube.data[(int(band), *window)]) for band in bands])
    known = np.isfinite(sample) if cube.no_data is None else np.isfinite(sample) & (sample != cube.no_data)
    values = sample[known].astype(np.float64)
    if not values.any():
        return 0.0, 1.0
    low, high = np.percentile(values, (1, 99.9)).tolist()
    # Light starts at zero, and a little noise below it should not lift black to grey.
    low = low if low < -0.1 * abs(high) else 0.0
    return low, float(high if high > low else max(values.max(), low + 1e-6))
