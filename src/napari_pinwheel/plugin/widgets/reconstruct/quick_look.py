"""The row for drawing a region and reconstructing only that."""

from typing import Any

import numpy as np
from napari.layers import Shapes
from qtpy.QtWidgets import QPushButton

from ....analysis.layer_rois import binned_grid, rois_of_layer
from ....core import PinwheelError
from ...rois.editing import new_shapes, start_drawing
from ..common import LayerPicker, Panel, row

# The frame's size is not known before it is read, and `reconstruct` cuts a region to it.
ANY_FRAME = (2**30, 2**30)
LAYER_NAME = "region"
OUTLINE = "#ffd60a"


class QuickLook:
    def __init__(self, panel: Panel) -> None:
        self._viewer = panel.viewer
        self.shapes = LayerPicker(panel.viewer, _is_shapes, none="None", prefers=_is_shapes)
        self.shapes.setToolTip(
            "A Shapes layer. The box around its selected shape, or else its last, is used."
        )
        self.draw_button = QPushButton("Draw")
        self.draw_button.setToolTip("Drag a rectangle on the image.")
        self.button = QPushButton("Quick look")
        self.button.setToolTip("Reconstruct only the region, and save nothing.")
        panel.form.addRow("Region", row(self.shapes, self.draw_button))

    def draw(self, image: Any) -> None:
        layer = self.shapes.value
        # Any other layer holds the user's ROIs, which must not gain one.
        if layer is None or not layer.name.startswith(LAYER_NAME):
            layer = new_shapes(self._viewer, image, LAYER_NAME)
            layer.current_edge_color = OUTLINE
            self.shapes.choose(layer)
        start_drawing(self._viewer, layer, "add_rectangle")

    def region(self, image: Any, binning: int) -> tuple[slice, slice]:
        """Return the rows and columns of the cube, for the layer `image` or else for a file."""
        layer = self.shapes.value
        rois = [] if layer is None else rois_of_layer(layer, image)
        if not rois:
            raise PinwheelError("There is no region yet. Press Draw, and drag a rectangle on the image.")
        roi = rois[max(layer.selected_data, default=-1)]
        return roi.transformed(np.linalg.inv(binned_grid(binning))).window(ANY_FRAME)


def _is_shapes(layer: Any) -> bool:
    return isinstance(layer, Shapes)
