"""Lining stacks up on the slider, so that they show one wavelength together.

napari places bands by a scale and an offset, and steps the slider by the finest scale. So only even grids
that nest can be lined up with every band still in reach. Any other stack starts at the slider's start.
"""

from typing import Any

import numpy as np

from ..core.bands import SAME_WAVELENGTH_NM
from .band_axis import BAND_AXIS, layer_wavelengths

# The metadata key of the scale and offset that the band axis was given here, and so not by the user.
LINED_UP_AT = "lined_up_at"
UNPLACED = 1.0, 0.0


def on_band_slider(viewer: Any, options: dict[str, Any], ndim: int = 3, but: Any = None) -> dict[str, Any]:
    """Return `add_image` options with the bands lined up with those of the viewer's layers, `but` one.

    A scale or an offset that the user gave the band axis is kept.
    """
    scale, offset = np.ones(ndim), np.zeros(ndim)
    for values, name in ((scale, "scale"), (offset, "translate")):
        if options.get(name) is not None:
            values[ndim - len(options[name]) :] = options[name]
    metadata, now = options["metadata"], (scale[BAND_AXIS], offset[BAND_AXIS])
    is_free = np.allclose(now, UNPLACED) or np.allclose(now, metadata.get(LINED_UP_AT, UNPLACED))
    if not is_free or (place := _place(viewer, metadata.get("wavelengths"), but) or UNPLACED) == now:
        return options
    scale[BAND_AXIS], offset[BAND_AXIS] = place
    return options | {
        "scale": tuple(scale),
        "translate": tuple(offset),
        "metadata": metadata | {LINED_UP_AT: place},
    }


def line_up_bands(viewer: Any, layer: Any) -> None:
    """Do the same for a layer that is in the viewer."""
    now = {"scale": layer.scale, "translate": layer.translate, "metadata": layer.metadata}
    if (options := on_band_slider(viewer, now, layer.ndim, but=layer)) is not now:
        layer.scale, layer.translate = options["scale"], options["translate"]
        layer.metadata = options["metadata"]


def _place(viewer: Any, wavelengths: np.ndarray | None, but: Any) -> tuple[float, float] | None:
    """Return the band axis's scale and offset, taking the layer that sets the slider's step as the guide."""
    guides = [layer for layer in viewer.layers if layer is not but and _step(layer_wavelengths(layer))]
    if wavelengths is None or not guides or not (step := _step(wavelengths)):
        return None
    guide = min(guides, key=lambda layer: abs(layer.scale[BAND_AXIS]))
    theirs = np.asarray(guide.metadata["wavelengths"], dtype=np.float64)
    fine, both = min(step, _step(theirs)), np.concatenate([wavelengths, theirs]) - theirs[0]
    if np.abs(both - fine * np.round(both / fine)).max() > SAME_WAVELENGTH_NM:
        return None
    own_steps, their_steps, first = (round(nm / fine) for nm in (step, _step(theirs), both[0]))
    # napari rounds the count of steps down, so a step that floats cannot add up exactly would lose a band.
    unit = np.floor(guide.scale[BAND_AXIS] / their_steps * 2**32) / 2**32
    return own_steps * unit, guide.translate[BAND_AXIS] + first * unit


def _step(wavelengths: np.ndarray | None) -> float:
    """Return the step of an even, ascending grid, and zero for any other."""
    if wavelengths is None or len(wavelengths) < 2:
        return 0.0
    steps = np.diff(wavelengths)
    return float(steps.mean()) if steps.min() > 0 and np.ptp(steps) <= SAME_WAVELENGTH_NM else 0.0
