"""The preview's layers. They lie above the origin, clear of the user's images, and are reused."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ....core import PSFStack
from ....optics import HeightMap
from ...band_axis import go_to_wavelength
from ...band_grid import on_band_slider
from ...layers import PICTURE_OF, PREVIEW, layer_data

SIDE, GAP = 256, 8
MOST_FEATURES_SHOWN = 1280


class PreviewLayers:
    """Its methods are steps for a job. They yield after adding or moving a layer, which napari is slow at."""

    def __init__(self, viewer: Any) -> None:
        self._viewer = viewer

    def show_height_map(self, heights_nm: np.ndarray, height_map: HeightMap) -> Iterator[None]:
        limits = (-(height_map.levels - 1) * height_map.step_nm, 0)
        look = {"name": "Design height map (nm)", "colormap": "viridis", "contrast_limits": limits}
        yield from self._show("heights", heights_nm, look, (-SIDE * 1.5, 0), SIDE / max(heights_nm.shape))

    def show_strip(self, strip: np.ndarray) -> Iterator[None]:
        rows, columns, _ = strip.shape
        scale = min((2 * SIDE + GAP) / columns, (SIDE / 2 - 2 * GAP) / rows)
        corner = GAP - SIDE / 2, SIDE + (GAP - columns * scale) / 2
        yield from self._show("strip", strip, {"name": "Design PSF strip", "rgb": True}, corner, scale)

    def show_psf(self, psf: PSFStack) -> Iterator[None]:
        is_new = self._layer("psf") is None
        data, look, _ = layer_data(psf, name="Design PSF")
        yield from self._show("psf", data, look, (-SIDE * 1.5, SIDE + GAP), SIDE / data.shape[-1])
        if is_new and (layer := self._layer("psf")) is not None:
            go_to_wavelength(self._viewer, layer, float(np.median(psf.wavelengths)))

    def _layer(self, role: str) -> Any:
        """Return the layer to reuse. One that the user has renamed or copied is theirs to keep."""
        layers = self._viewer.layers
        return next((layer for layer in layers if layer.metadata.get(PREVIEW) == (role, layer.name)), None)

    def _show(
        self, role: str, data: np.ndarray, look: dict[str, Any], corner: tuple[float, float], scale: float
    ) -> Iterator[None]:
        bands, layer = int(role == "psf"), self._layer(role)
        options = look | {
            # Marked as pictures, the other two are never offered as captures.
            "metadata": look.get("metadata", {PICTURE_OF: PREVIEW}) | {PREVIEW: (role, layer and layer.name)},
            "scale": (*[1] * bands, scale, scale),
            "translate": (*[0] * bands, *(edge + scale / 2 for edge in corner)),
        }
        options = on_band_slider(self._viewer, options, but=layer)
        if layer is None:
            layer = self._viewer.add_image(data, **options)
            layer.metadata[PREVIEW] = role, layer.name  # napari numbers a name that is taken.
            self._viewer.reset_view()
            yield
            return
        layer.data = data
        if is_moved := not np.allclose(
            [layer.scale, layer.translate], [options["scale"], options["translate"]]
        ):
            layer.scale, layer.translate = options["scale"], options["translate"]
        layer.metadata = options["metadata"]
        if "contrast_limits" in options:
            layer.contrast_limits_range = layer.contrast_limits = options["contrast_limits"]
        if is_moved:
            yield
