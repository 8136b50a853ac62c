"""The band slider: which band each layer shows, and its wavelength on the slider and the canvas.

The slider counts bands, not nm, because napari's scale cannot express uneven bands.
"""

from functools import partial
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import numpy as np
from napari.components.overlays import TextOverlay
from napari.layers import Image
from napari.utils import Colormap

from ..analysis.rendering import wavelength_colour
from ..core import POOR_BAND_QUALITY
from .gl_context import free_layers_safely

BAND_AXIS = -3
OVERLAY = "wavelength"
MAX_CANVAS_LINES = 4
# napari lists every colormap that was ever used, so tints come in steps.
TINT_STEP_NM = 10

_labelled_viewers: WeakSet = WeakSet()
_colormap_before_tint: WeakKeyDictionary = WeakKeyDictionary()


def unwrap(proxy: Any) -> Any:
    """Return the object behind one of napari's proxies, on which `is` works and access is quick."""
    return getattr(proxy, "__wrapped__", proxy)


def is_stack(layer: Any) -> bool:
    """Whether a layer could be a cube or a PSF stack, given wavelengths."""
    return isinstance(layer, Image) and not layer.rgb and layer.ndim in (3, 4)


def layer_wavelengths(layer: Any) -> np.ndarray | None:
    """Return the wavelength of each band in the layer's own order, or None if it has none that fit."""
    if not is_stack(layer):
        return None
    try:
        wavelengths = np.asarray(layer.metadata.get("wavelengths"), dtype=np.float64)
    except TypeError, ValueError:
        return None
    return wavelengths if wavelengths.shape == (layer.data.shape[BAND_AXIS],) else None


def current_band(viewer: Any, layer: Any) -> int | None:
    """Return the index of the band on show, or None if the slider is past the layer's ends."""
    if viewer.dims.ndim < layer.ndim:
        return None
    band = int(np.round(layer.world_to_data(viewer.dims.point)[BAND_AXIS]))
    return band if 0 <= band < layer.data.shape[BAND_AXIS] else None


def go_to_wavelength(viewer: Any, layer: Any, wavelength: float) -> None:
    """Move the slider to the layer's band nearest to `wavelength`."""
    wavelengths = layer_wavelengths(layer)
    if wavelengths is not None:
        position = np.zeros(layer.ndim)
        position[BAND_AXIS] = np.abs(wavelengths - wavelength).argmin()
        viewer.dims.set_point(viewer.dims.ndim + BAND_AXIS, layer.data_to_world(position)[BAND_AXIS])


def is_tinted(layer: Any) -> bool:
    return unwrap(layer) in _colormap_before_tint


def tint_bands(viewer: Any, layer: Any, tinted: bool = True) -> None:
    """Show each of a layer's bands in the colour of its wavelength, or stop doing so."""
    viewer, layer = unwrap(viewer), unwrap(layer)
    if tinted:
        _colormap_before_tint.setdefault(layer, layer.colormap)
        label_wavelengths(viewer)
        _relabel(viewer)
    elif is_tinted(layer):
        layer.colormap = _colormap_before_tint.pop(layer)


def label_wavelengths(viewer: Any) -> None:
    """From now on, show the wavelength on this viewer's slider and canvas."""
    viewer = unwrap(viewer)
    if viewer in _labelled_viewers:
        return
    _labelled_viewers.add(viewer)
    free_layers_safely(viewer)
    viewer.canvas.overlays[OVERLAY] = TextOverlay(position="top_right")
    relabel = partial(_relabel, viewer)

    def watch(layer: Any) -> None:
        for change in ("visible", "name", "metadata", "data", "scale", "translate"):
            getattr(layer.events, change).connect(relabel, position="last")

    for layer in viewer.layers:
        watch(layer)
    viewer.layers.events.inserted.connect(lambda event: watch(event.value))
    dims, layers = viewer.dims.events, viewer.layers.events
    for emitter in (dims.point, dims.order, dims.ndisplay, layers.inserted, layers.removed, layers.reordered):
        emitter.connect(relabel, position="last")
    viewer.layers.selection.events.active.connect(relabel, position="last")
    relabel()


def _relabel(viewer: Any, _event: Any = None) -> None:
    axis = viewer.dims.ndim + BAND_AXIS
    shown = []
    if axis in viewer.dims.not_displayed:
        for layer in reversed(viewer.layers):
            wavelengths = layer_wavelengths(layer)
            band = None if wavelengths is None else current_band(viewer, layer)
            if wavelengths is not None and band is not None:
                shown.append((layer, band, f"{round(wavelengths[band], 1):g} nm"))
                if is_tinted(layer):
                    _tint(layer, wavelengths[band])

    visible = [entry for entry in shown if entry[0].visible]
    lines = [f"{layer.name}: {text}{_caveat(layer, band)}" for layer, band, text in visible]
    overlay = viewer.canvas.overlays[OVERLAY]
    overlay.text, overlay.visible = "\n".join(lines[:MAX_CANVAS_LINES]), bool(lines)

    active = viewer.layers.selection.active
    selected = [entry for entry in shown if entry[0] is active]
    # Another stack's wavelength must not pass for that of the selected one.
    if selected or (shown and not is_stack(active)):
        viewer.dims.set_axis_label(axis, (selected or visible or shown)[0][2])
    elif axis >= 0 and viewer.dims.axis_labels[axis].endswith(" nm"):
        viewer.dims.set_axis_label(axis, str(BAND_AXIS))


def _tint(layer: Any, wavelength: float) -> None:
    rounded = TINT_STEP_NM * round(wavelength / TINT_STEP_NM)
    hue = wavelength_colour(rounded)
    name = "gray" if hue.min() == 1 else f"{rounded} nm"
    if layer.colormap.name != name:
        layer.colormap = name if name == "gray" else Colormap([(0, 0, 0, 1), (*hue, 1)], name=name)


def _caveat(layer: Any, band: int) -> str:
    quality = layer.metadata.get("pinwheel", {}).get("band_quality")
    is_poor = quality is not None and band < len(quality) and quality[band] < POOR_BAND_QUALITY
    return " (poorly measured)" if is_poor else ""
