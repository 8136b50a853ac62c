"""The table of ROIs and their scores, in which they are named and paired by hand."""

from html import escape
from typing import Any

import numpy as np
from qtpy.QtCore import QAbstractTableModel, QModelIndex, QSize, Qt, Signal
from qtpy.QtWidgets import QComboBox, QHeaderView, QStyledItemDelegate, QTableView, QWidget

from .plot import SpectraPlot
from .session import Curve, Session

Role = Qt.ItemDataRole
COLUMNS = {
    "ROI": "Double-click a name to change it. Select rows to pick out their curves.",
    "Cube": "The cube that was measured",
    "Reference": "Click a cell to pair by hand",
    "RMSE": "Root-mean-square difference, after scaling",
    "Angle": "Spectral angle, which ignores the level",
    "ΔE00": "CIEDE2000 colour difference, after scaling",
    "Gain": "What the measured curve was multiplied by",
    "Pixels": "How many pixels have data",
}
NAME, CUBE, REFERENCE, RMSE, ANGLE, DELTA_E, GAIN, PIXELS = range(len(COLUMNS))
_EDITED = {NAME: "name", REFERENCE: "reference"}
_SCORES = {
    RMSE: ("rmse", "{:.3g}"),
    ANGLE: ("angle_deg", "{:.1f}°"),
    DELTA_E: ("delta_e", "{:.1f}"),
    GAIN: ("gain", "{:.3g}"),
}
_WIDEST = {RMSE: "5.55e-05", ANGLE: "Angle", DELTA_E: "ΔE00", GAIN: "5.55e-05", PIXELS: "5,555,555"}
_TOP = QModelIndex()


class ScoreModel(QAbstractTableModel):
    def __init__(self, session: Session, plot: SpectraPlot) -> None:
        super().__init__(plot)
        self._session, self._plot = session, plot
        self.curves: list[Curve] = []

    def refresh(self) -> None:
        curves = list(self._session.curves)
        if [c.measurement.slot for c in curves] != [c.measurement.slot for c in self.curves]:
            self.beginResetModel()
            self.curves = curves
            self.endResetModel()
        elif curves:
            self.curves = curves
            self.dataChanged.emit(self.index(0, 0), self.index(len(curves) - 1, PIXELS))

    def rowCount(self, parent: QModelIndex = _TOP) -> int:
        return 0 if parent.isValid() else len(self.curves)

    def columnCount(self, parent: QModelIndex = _TOP) -> int:
        return 0 if parent.isValid() else len(COLUMNS)

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole) -> Any:
        if orientation == Qt.Orientation.Horizontal and role in (Role.DisplayRole, Role.ToolTipRole):
            return list(COLUMNS.items())[section][role == Role.ToolTipRole]
        return None

    def flags(self, index: QModelIndex) -> Qt.ItemFlag:
        flags = super().flags(index)
        return flags | Qt.ItemFlag.ItemIsEditable if index.column() in _EDITED else flags

    def data(self, index: QModelIndex, role: int = Role.DisplayRole) -> Any:
        curve, column = self.curves[index.row()], index.column()
        if role == Role.DisplayRole:
            return _text(curve, column)
        if role == Role.EditRole and column in _EDITED:
            return getattr(curve.measurement.tracked.roi, _EDITED[column])
        if role == Role.DecorationRole and column == NAME:
            return self._plot.readable(curve.comparison.spectrum.colour)
        if role == Role.ToolTipRole:
            lines = [_text(curve, column), f"{curve.comparison.spectrum.pixels:,} pixels"]
            if curve.comparison.bands:
                lines.append("compared from {:g} to {:g} nm".format(*curve.comparison.range_nm))
            return "<p>{}</p>".format(
                "<br>".join(map(escape, lines if curve.measurement.exact else lines[:1]))
            )
        return None

    def setData(self, index: QModelIndex, value: Any, role: int = Role.EditRole) -> bool:
        if index.column() not in _EDITED or (index.column() == NAME and not value.strip()):
            return False
        text = value.strip() if index.column() == NAME else value
        self._session.describe(_EDITED[index.column()], {self.curves[index.row()].measurement.tracked: text})
        return True


class ReferenceDelegate(QStyledItemDelegate):
    def __init__(self, session: Session, parent: QWidget) -> None:
        super().__init__(parent)
        self._session = session

    def createEditor(self, parent: QWidget | None, option: Any, index: QModelIndex) -> QWidget:
        editor = QComboBox(parent)
        for name in ("", *self._session.references):
            editor.addItem(name or "None", name)
        editor.setStyleSheet("QAbstractItemView { min-width: 200px; }")
        editor.activated.connect(lambda: self.commitData.emit(editor))
        editor.activated.connect(lambda: self.closeEditor.emit(editor))
        return editor

    def setEditorData(self, editor: Any, index: QModelIndex) -> None:
        editor.setCurrentIndex(editor.findData(index.data(Role.EditRole)))

    def setModelData(self, editor: Any, model: Any, index: QModelIndex) -> None:
        if editor.currentIndex() >= 0:
            model.setData(index, editor.currentData())


class ScoreTable(QTableView):
    """Shows only the columns that have something to say."""

    picked = Signal(object)

    def __init__(self, session: Session, plot: SpectraPlot) -> None:
        super().__init__()
        self._session = session
        self.scores = ScoreModel(session, plot)
        self.setModel(self.scores)
        self.setItemDelegateForColumn(REFERENCE, ReferenceDelegate(session, self))
        self.setSelectionBehavior(QTableView.SelectionBehavior.SelectRows)
        self.setWordWrap(False)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.setShowGrid(False)
        self.setIconSize(QSize(10, 10))
        self.setMinimumHeight(70)
        rows: Any = self.verticalHeader()
        rows.hide()
        rows.setMinimumSectionSize(0)
        rows.setDefaultSectionSize(self.fontMetrics().height() + 4)
        header: Any = self.horizontalHeader()
        header.setDefaultAlignment(Qt.AlignmentFlag.AlignLeft)
        header.setHighlightSections(False)
        for column in (NAME, CUBE, REFERENCE):
            header.setSectionResizeMode(column, QHeaderView.ResizeMode.Stretch)
        for column, text in _WIDEST.items():
            header.resizeSection(column, self.fontMetrics().horizontalAdvance(text) + 12)
        self.clicked.connect(self._choose_reference)
        selection: Any = self.selectionModel()
        selection.selectionChanged.connect(self._announce)
        self.scores.modelReset.connect(self._announce)
        session.settled.connect(self._refresh)
        plot.theme_changed.connect(self._refresh)
        self._refresh()

    def sizeHint(self) -> QSize:
        return QSize(300, 100)

    @property
    def picked_slots(self) -> set[Any]:
        return {self.scores.curves[index.row()].measurement.slot for index in self.selectedIndexes()}

    def _refresh(self) -> None:
        session = self._session
        self.scores.refresh()
        has_references = bool(session.references)
        shown = dict.fromkeys((REFERENCE, RMSE, ANGLE, DELTA_E), has_references)
        shown |= {
            CUBE: len(session.cubes.plotted) > 1,
            GAIN: session.scaling != "none",
            PIXELS: not has_references,
        }
        for column, is_shown in shown.items():
            self.setColumnHidden(column, not is_shown)

    def _choose_reference(self, index: QModelIndex) -> None:
        if index.column() == REFERENCE and self.indexWidget(index) is None:
            self.edit(index)
            if isinstance(editor := self.indexWidget(index), QComboBox):
                editor.showPopup()

    def _announce(self) -> None:
        self.picked.emit(self.picked_slots)


def _text(curve: Curve, column: int) -> str:
    measurement, comparison = curve
    spectrum = comparison.spectrum
    if column == REFERENCE:
        is_missing = spectrum.reference and comparison.reference is None
        return f"not loaded: {spectrum.reference}" if is_missing else spectrum.reference or "Choose..."
    if column in (NAME, CUBE):
        return spectrum.name if column == NAME else spectrum.cube
    if not measurement.exact:
        return "..."
    if column == PIXELS:
        return f"{spectrum.pixels:,}"
    name, form = _SCORES[column]
    score = getattr(comparison, name)
    return "" if np.isnan(score) else form.format(score)
