"""The parameters of a design, as tabs of controls."""

from functools import partial
from typing import Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFormLayout, QLabel, QSizePolicy, QTabWidget, QWidget

from ....optics import MATERIALS
from ....optics.height_files import NM_PER_UNIT
from ....optics.parameters import PARAMETERS
from .fields import ChoiceField, NumberField

TABS = {
    "DOE": ("diameter_mm", "focal_length_mm", "wings", "range_start_nm", "range_end_nm", "height_unit"),
    "Etching": ("material", "levels", "step_nm", "feature_um", "etch_error_percent"),
    "Camera": ("pixel_um", "sensor_distance_mm", "object_depth_m", "field_angle_deg", "size"),
    "Bands": ("first_band_nm", "last_band_nm", "band_step_nm"),
}
CHOICES = {
    "material": ("Material", list(MATERIALS), "A substrate, or type a refractive index."),
    "height_unit": ("Height unit", list(NM_PER_UNIT), "Or type the nm in one unit, negative for depths."),
}
FROM_HEIGHT_MAP = ("diameter_mm", "levels", "step_nm", "feature_um", "height_unit")
# What these show until they are first set.
STARTING_NUMBERS = {"object_depth_m": 2, "feature_um": 1}


class DesignForm(QTabWidget):
    """Holds the values of `Design.parameters`. A control changes only its own, so none is rounded."""

    changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self.values: dict[str, Any] = {}
        self.fields: dict[str, Any] = {}
        self._labels: dict[str, QLabel] = {}
        for title, names in TABS.items():
            page = QWidget()
            layout = QFormLayout(page)
            layout.setContentsMargins(4, 4, 4, 4)
            layout.setVerticalSpacing(3)
            for name in names:
                if name in CHOICES:
                    label, choices, tip = CHOICES[name]
                    self.fields[name] = ChoiceField(choices, tip)
                else:
                    label, self.fields[name] = PARAMETERS[name].label, NumberField(PARAMETERS[name])
                self._labels[name] = QLabel(label)
                layout.addRow(self._labels[name], self.fields[name])
                self.fields[name].edited.connect(partial(self._edit, name))
            self.addTab(page, title)
        for name, number in STARTING_NUMBERS.items():
            self.fields[name].show_number(number)

    def set_values(self, values: dict[str, Any]) -> None:
        self.values = dict(values)
        for name, field in self.fields.items():
            for widget in (field, self._labels[name]):
                widget.setVisible(name in values)
            if "heights" in values and name in FROM_HEIGHT_MAP:
                field.set_value(values[name], "from the file")
            elif name in values:
                field.set_value(values[name], PARAMETERS[name].automatic if name in PARAMETERS else "")
        self.changed.emit()

    def show_resolved(self, resolved: dict[str, Any]) -> None:
        for name in PARAMETERS.keys() & resolved.keys():
            if self.values[name] is None:
                self.fields[name].show_number(round(resolved[name], 3))

    def ask_after(self, error: Exception) -> None:
        """Bring forward the control of a value that is missing."""
        if (field := self.fields.get(getattr(error, "argument", ""))) is not None:
            self.setCurrentWidget(field.parentWidget())

    def _edit(self, name: str, value: Any) -> None:
        if name in self.values and value != self.values[name]:
            self.values[name] = value
            self.changed.emit()
