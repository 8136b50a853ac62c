"""Controls for one value of a design."""

import math
from collections.abc import Callable, Iterable
from typing import Any

from qtpy.QtCore import QLocale, QSignalBlocker, Signal
from qtpy.QtWidgets import QCheckBox, QComboBox, QDoubleSpinBox, QHBoxLayout, QSizePolicy, QWidget

from ....optics.parameters import Parameter, name_or_number

LARGEST = 1e6


class NumberBox(QDoubleSpinBox):
    """Shows no trailing zeros, and changes when typing ends rather than at each key."""

    def __init__(self, parameter: Parameter) -> None:
        super().__init__()
        self.setKeyboardTracking(False)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        self.setMinimumWidth(90)
        self.set_parameter(parameter)

    def set_parameter(self, parameter: Parameter) -> None:
        self.setDecimals(0 if parameter.whole else 6)
        self.setRange(parameter.low, min(parameter.high, LARGEST))
        self.setSingleStep(parameter.step)
        self.setSuffix(f" {parameter.unit}".rstrip())

    def textFromValue(self, value: float) -> str:
        locale = self.locale()
        return locale.toString(
            value, "f", QLocale.FloatingPointPrecisionOption.FloatingPointShortest
        ).replace(locale.groupSeparator(), "")

    def validate(self, text: str | None, position: int) -> Any:
        # Qt drops a thousands separator, which would read "1,5" as 15. Either mark is the decimal one.
        point = self.locale().decimalPoint()
        return super().validate((text or "").replace(",", point).replace(".", point), position)


class NumberField(QWidget):
    """A number, with a box to tick where it can be automatic. `edited` carries the number, or None."""

    edited = Signal(object)

    def __init__(self, parameter: Parameter) -> None:
        super().__init__()
        self._whole = parameter.whole
        self.box, self.automatic = NumberBox(parameter), QCheckBox()
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.box, stretch=1)
        layout.addWidget(self.automatic)
        self.box.valueChanged.connect(self._emit)
        self.automatic.toggled.connect(self.box.setDisabled)
        self.automatic.toggled.connect(self._emit)

    def set_value(self, value: float | None, automatic: str = "") -> None:
        with QSignalBlocker(self):
            self.automatic.setText(automatic)
            self.automatic.setVisible(bool(automatic))
            self.automatic.setChecked(value is None or not math.isfinite(value))
        self.show_number(value)

    def show_number(self, value: float | None) -> None:
        """Show a number without an edit, such as what an automatic value came to."""
        if value is not None and math.isfinite(value):
            with QSignalBlocker(self):
                self.box.setValue(value)

    def _emit(self) -> None:
        convert: Callable[[float], float] = round if self._whole else float
        self.edited.emit(None if self.automatic.isChecked() else convert(self.box.value()))


class ChoiceField(QComboBox):
    """A name from a list, or a typed number. `edited` carries either, or None for no text."""

    edited = Signal(object)

    def __init__(self, names: Iterable[str], tip: str) -> None:
        super().__init__()
        self.setEditable(True)
        self.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
        self.addItems(list(names))
        self.setToolTip(tip)
        self.currentIndexChanged.connect(self._emit)
        if (line := self.lineEdit()) is not None:
            line.editingFinished.connect(self._emit)

    def set_value(self, value: str | float | None, automatic: str = "") -> None:
        with QSignalBlocker(self):
            self.setCurrentIndex(self.findText(str(value)))
            self.setEditText("" if value is None else str(value))
        if (line := self.lineEdit()) is not None:
            line.setPlaceholderText(automatic)

    def _emit(self) -> None:
        self.edited.emit(name_or_number(self.currentText()) or None)
