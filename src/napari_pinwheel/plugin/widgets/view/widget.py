"""The View widget's frame: the choice of layer, and the tint."""

from typing import Any

from qtpy.QtWidgets import QCheckBox

from ...band_axis import is_stack, is_tinted, layer_wavelengths, tint_bands
from ...layers import is_source_image
from ..common import LayerPicker, Panel
from .bands import BandRows
from .colour import ColourRows


class ViewWidget(Panel):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.layer = LayerPicker(self.viewer, _has_bands, none="Choose a 3-D image layer", prefers=is_stack)
        self.tint = QCheckBox("Tint each band in its own colour")
        self.form.addRow("Layer", self.layer)
        self.bands = BandRows(self, self.layer)
        self.form.addRow(self.tint)
        self.colour = ColourRows(self, self.layer)

        self.tint.clicked.connect(self._set_tint)
        self.layer.changed.connect(self._show_tint)
        self.layer.relisted.connect(self._show_tint)
        self.viewer.layers.selection.events.active.connect(self._follow_selection)
        self._follow_selection()
        self._show_tint()

    def _follow_selection(self, _event: Any = None) -> None:
        active = self.viewer.layers.selection.active
        if is_stack(active):
            self.layer.refresh()
            if active in self.layer.layers:
                self.layer.choose(active)

    def _show_tint(self) -> None:
        layer = self.layer.value
        self.tint.setEnabled(layer_wavelengths(layer) is not None)
        self.tint.setChecked(layer is not None and is_tinted(layer))

    def _set_tint(self, tinted: bool) -> None:
        tint_bands(self.viewer, self.layer.value, tinted)


def _has_bands(layer: Any) -> bool:
    """napari takes three or four bands in the last axis for colours, so those layers count too."""
    return is_source_image(layer) and (is_stack(layer) or len(layer.data.shape) == 3)
