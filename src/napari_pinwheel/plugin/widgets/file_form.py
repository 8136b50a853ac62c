"""Choosing a stack's file, with fields for whatever that file turns out not to say."""

import re
from collections.abc import Callable
from typing import Any

from qtpy.QtCore import QObject, Signal
from qtpy.QtWidgets import QCheckBox, QLabel, QLineEdit, QSpinBox, QWidget

from ...core import MissingInputError
from ...core.wavelength_text import parse_wavelengths
from ...io.units import WAVELENGTH_UNITS
from ..band_axis import BAND_AXIS, is_stack
from .common import FolderButton, Panel, Picker, WavelengthsEdit, row

CAPTIONS = {
    "wavelengths": "Wavelengths",
    "wavelength_unit": "Unit",
    "variable": "Array",
    "band_axis": "Band axis",
    "channel_axis": "Colour axis",
    "index": "Stack number",
}


class FileForm(QObject):
    """Adds its rows to a panel. A field appears when a reader asks for it, and all clear with the file."""

    changed = Signal()

    def __init__(self, panel: Panel, source: Picker, *, colour: bool) -> None:
        super().__init__(panel)
        self.source, self._panel = source, panel
        self.folder_button = FolderButton(source)
        self.folder_button.setToolTip("A folder with one image for each band, or an OME-Zarr.")
        self.show_all = QCheckBox("Set what the file omits or gets wrong")
        self.wavelengths = WavelengthsEdit()
        self.wavelength_unit = Picker(WAVELENGTH_UNITS, none="automatic")
        self.variable = QLineEdit()
        self.variable.setPlaceholderText("automatic")
        self.band_axis, self.channel_axis, self.index = (self._number_field() for _ in range(3))
        panel.form.addRow("Source", row(source, self.folder_button))
        panel.form.addRow(self.show_all)
        self._rows: dict[str, tuple[QLabel, QWidget]] = {}
        for name, caption in CAPTIONS.items():
            if colour or name != "channel_axis":
                self._rows[name] = QLabel(caption), getattr(self, name)
                panel.form.addRow(*self._rows[name])
        self._asked: set[str] = set()
        self._show_rows()

        source.changed.connect(self._start_afresh)
        self.show_all.toggled.connect(self._show_rows)
        self.wavelength_unit.changed.connect(self.changed)
        for field in (self.wavelengths, self.variable):
            field.editingFinished.connect(self._take_text)
        panel.job.failed.connect(self._ask)

    def options(self) -> Callable[[], dict[str, Any]]:
        """Return a function that gives the reader's keywords as they are now, and can be called in a job."""
        text = self.wavelengths.text().strip()
        numbers = {name: getattr(self, name).value() for name in ("band_axis", "channel_axis", "index")}
        chosen = {name: number for name, number in numbers.items() if number >= 0}
        words = {"wavelength_unit": self.wavelength_unit.value, "variable": self.variable.text().strip()}
        chosen |= {name: word for name, word in words.items() if word}
        shape = self.source.value.data.shape if is_stack(self.source.value) else ()
        axis = chosen.get("band_axis", BAND_AXIS)
        count = shape[axis] if shape and axis < len(shape) else None
        return lambda: {"wavelengths": parse_wavelengths(text, count).tolist(), **chosen} if text else chosen

    def _number_field(self) -> QSpinBox:
        field = QSpinBox()
        field.setRange(-1, 10**6)
        field.setValue(-1)
        field.setSpecialValueText("automatic")
        field.setToolTip("Counted from 0.")
        field.setKeyboardTracking(False)
        field.valueChanged.connect(self.changed)
        return field

    def _take_text(self) -> None:
        """Leaving a field untouched also finishes its editing, and must not reload the file."""
        if self.wavelengths.isModified() or self.variable.isModified():
            self.wavelengths.setModified(False)
            self.variable.setModified(False)
            self.changed.emit()

    def _start_afresh(self) -> None:
        self.blockSignals(True)
        self.wavelengths.clear()
        self.variable.clear()
        self.wavelength_unit.choose(None)
        for field in (self.band_axis, self.channel_axis, self.index):
            field.setValue(-1)
        self.blockSignals(False)
        self._asked.clear()
        self._show_rows()
        self.changed.emit()

    def _show_rows(self) -> None:
        for name, widgets in self._rows.items():
            for widget in widgets:
                widget.setVisible(self.show_all.isChecked() or name in self._asked)

    def _ask(self, error: Exception) -> None:
        if isinstance(error, MissingInputError) and error.argument in self._rows:
            self._asked.add(error.argument)
            self._show_rows()
            self._panel.message.fail(re.sub(r"Pass \w+=", f"Set '{CAPTIONS[error.argument]}'", str(error)))
