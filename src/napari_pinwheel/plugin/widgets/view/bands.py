"""The View widget's rows for giving a layer wavelengths."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from qtpy.QtCore import QObject
from qtpy.QtWidgets import QComboBox, QPushButton

from ....core import Cube, PinwheelError, PSFStack
from ....core.bands import SAME_WAVELENGTH_NM, ascending
from ....core.layer_state import layer_arguments, layer_metadata
from ....core.wavelength_text import format_wavelengths, parse_wavelengths
from ....io.layer_images import source_path
from ...band_axis import BAND_AXIS, is_stack, layer_wavelengths
from ...band_grid import line_up_bands
from ...layers import is_psf, placement, show
from ...sources import stack_in_source_file
from ..common import Job, LayerPicker, Panel, WavelengthsEdit, row

PER_BAND = ("band_widths", "band_quality", "halo")


class BandRows(QObject):
    def __init__(self, panel: Panel, picker: LayerPicker) -> None:
        super().__init__(panel)
        self._panel, self._picker = panel, picker
        self._file_job = Job(panel.message)
        self._file_job.setParent(panel)
        self._file_details: dict[str, Any] = {}
        self.axis = QComboBox()
        self.axis.setToolTip("Which of the layer's axes runs over the bands.")
        self.wavelengths = WavelengthsEdit()
        self.set_button = QPushButton("Set")
        panel.form.addRow("Band axis", self.axis)
        panel.form.addRow("Wavelengths", row(self.wavelengths, self.set_button))

        self.set_button.clicked.connect(self._set)
        self.wavelengths.returnPressed.connect(self._set)
        picker.changed.connect(self._show_layer)
        self._show_layer()

    def _show_layer(self) -> None:
        layer = self._picker.value
        known = layer_wavelengths(layer)
        self._file_details = {}
        self._panel.message.say()
        self.wavelengths.setText("" if known is None else format_wavelengths(known))
        self.wavelengths.setEnabled(layer is not None)
        self.set_button.setEnabled(layer is not None)
        self.axis.clear()
        self.axis.setEnabled(layer is not None and known is None and len(layer.data.shape) == 3)
        if layer is None:
            return
        shape = layer.data.shape[BAND_AXIS:]
        names = ("first", "middle", "last")
        self.axis.addItems([f"{name} ({size} long)" for name, size in zip(names, shape, strict=True)])
        if self.axis.isEnabled():
            self.axis.setCurrentIndex(int(np.argmin(shape)))
            if source_path(layer) is not None:
                find = partial(stack_in_source_file, layer, Cube)
                self._file_job.start(lambda _: find(), partial(self._offer_from_file, layer), quiet=True)

    def _offer_from_file(self, layer: Any, cube: Cube | None) -> None:
        if cube is not None and layer is self._picker.value and not self.wavelengths.text():
            self._file_details = layer_metadata(cube)["pinwheel"]
            del self._file_details["kind"]  # It may be a PSF stack.
            self.axis.setCurrentIndex(0)
            self.wavelengths.setText(format_wavelengths(cube.wavelengths))
            self._panel.message.say("These wavelengths are from the layer's file. Press Set to use them.")

    def _set(self) -> None:
        try:
            self._give_wavelengths(self._picker.value)
        except PinwheelError as error:
            self._panel.message.fail(error)

    def _give_wavelengths(self, layer: Any) -> None:
        shape, axis = layer.data.shape[BAND_AXIS:], self.axis.currentIndex()
        wavelengths = parse_wavelengths(self.wavelengths.text(), shape[axis])
        if self.axis.isEnabled() and shape.count(len(wavelengths)) == 1:
            axis = shape.index(len(wavelengths))
        in_order, _ = ascending(wavelengths, shape[axis], "layer")
        per_band = _per_band_details(layer, wavelengths)
        if axis == 0 and is_stack(layer) and np.array_equal(in_order, wavelengths):
            details = self._file_details or layer.metadata.get("pinwheel", {}) | per_band
            layer.metadata = layer.metadata | {"wavelengths": wavelengths, "pinwheel": details}
            line_up_bands(self._panel.viewer, layer)
            self._show_layer()
            self._panel.message.say(f"The layer has {len(wavelengths)} bands.")
            return
        # The user's layer keeps its layout, so the bands go first and ascending in a new one.
        if axis == 0 and is_stack(layer):
            kind = PSFStack if is_psf(layer) or layer.ndim == 4 else Cube
            stack = kind(**layer_arguments(kind, layer, wavelengths) | per_band)
            place = placement(layer, layer.ndim)
        else:
            data = layer.data[0] if layer.multiscale else layer.data
            stack = Cube(_bands_first(data, axis), wavelengths)
            plane = (-2, -1) if layer.rgb else [other for other in range(3) if other != axis]
            place = placement(layer, 3, axes=plane)
        added = show(replace(stack, name=f"{layer.name} by band"), self._panel.viewer, **place)
        self._picker.choose(added)
        self._panel.message.say("Added a layer with the bands first and in ascending order.")


def _per_band_details(layer: Any, wavelengths: np.ndarray) -> dict[str, Any]:
    """Return the layer's numbers for each band, for the bands that it has now: some may have been cut."""
    if "pinwheel" not in layer.metadata:
        return {}
    before = np.ravel(layer.metadata.get("wavelengths", ()))
    now, then = np.nonzero(np.abs(wavelengths[:, None] - before.astype(float)) <= SAME_WAVELENGTH_NM)
    are_known = np.array_equal(now, np.arange(len(wavelengths)))
    details = {}
    for name in PER_BAND:
        if (values := layer.metadata["pinwheel"].get(name)) is None:
            continue
        if are_known and len(values) == len(before):
            values = np.asarray(values)[then]
        details[name] = values if len(values) == len(wavelengths) else None
    return details


def _bands_first(data: Any, axis: int) -> Any:
    if not hasattr(data, "transpose"):
        import dask.array

        data = dask.array.from_array(data)
    return data.transpose(axis, *(other for other in range(3) if other != axis))
