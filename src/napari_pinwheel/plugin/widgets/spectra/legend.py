"""The plot's legend, whose entries also switch what they name."""

from collections.abc import Sequence
from functools import partial
from html import escape
from typing import Any

from qtpy.QtCore import QSize, Qt
from qtpy.QtGui import QColor, QIcon, QPainter, QPixmap
from qtpy.QtWidgets import QCheckBox, QGridLayout, QHBoxLayout, QToolButton, QVBoxLayout, QWidget

from ....analysis.styles import REFERENCE_DASH
from .plot import SHADE, SpectraPlot
from .session import Session
from .traces import line_pen

_ICON = QSize(22, 10)
_COLUMNS = 3
_NAMES_WIDTH = 260


class Legend(QWidget):
    """A line style for each cube. The ROIs' colours are in the table.

    Attributes:
        cubes: The check box of each cube layer.
    """

    def __init__(self, session: Session, plot: SpectraPlot) -> None:
        super().__init__()
        self._session, self._plot = session, plot
        self._state: Any = None
        self.cubes: dict[Any, QCheckBox] = {}
        self.references = _box("reference", "The reference spectra", partial(plot.show_part, "references"))
        self.spread = _box(
            "± SD", "The standard deviation of each ROI's pixels", partial(plot.show_part, "spread")
        )
        self.cursor_box = _box("cursor", "The pixel under the mouse", session.follow_cursor)
        self.poor = QToolButton()
        self.poor.setText("poorly measured")
        self.poor.setToolTip("In the shaded bands, a reconstruction is more a guess than a measurement.")
        self.poor.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
        self.poor.setStyleSheet("background: none; border: none; padding: 0")
        self.poor.setIcon(_swatch(SHADE))
        self.poor.setIconSize(QSize(10, 10))
        self._grid, parts = QGridLayout(), QHBoxLayout()
        for widget in (self.cursor_box, self.spread, self.references, self.poor):
            parts.addWidget(widget)
        parts.addStretch()
        parts.setSpacing(6)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(self._grid)
        layout.addLayout(parts)
        session.settled.connect(self._refresh)
        plot.theme_changed.connect(self._refresh)

    def _refresh(self) -> None:
        session, plot = self._session, self._plot
        extras = [
            (self.references, session.references),
            (self.spread, session.curves),
            (self.poor, plot.shades),
        ]
        plotted = session.cubes.plotted
        entries = [(s.layer, s.cube.name, s in plotted) for s in session.cubes.sources]
        state = entries, [bool(wanted) for _, wanted in extras], plot.foreground
        if state == self._state:
            return
        self._state = state
        while self._grid.count():
            self._grid.takeAt(0)
        width = _NAMES_WIDTH // max(min(len(entries), _COLUMNS), 1)
        for gone in self.cubes.keys() - {layer for layer, _, _ in entries}:
            self.cubes[gone].hide()
            self.cubes.pop(gone).deleteLater()
        for source, (layer, name, is_plotted) in zip(session.cubes.sources, entries, strict=True):
            if layer not in self.cubes:
                self.cubes[layer] = _box("", "", partial(session.cubes.tick, layer))
            box = self.cubes[layer]
            box.setText(
                self.fontMetrics().elidedText(name, Qt.TextElideMode.ElideMiddle, width).replace("&", "&&")
            )
            box.setToolTip(f"<p>Plot the ROIs on {escape(name)}</p>")
            box.setChecked(is_plotted)
            box.setIcon(_line(plot.foreground, plot.dash(source)) if is_plotted else QIcon())
            self._grid.addWidget(box, *divmod(self._grid.count(), _COLUMNS))
        self.references.setIcon(_line(plot.foreground, REFERENCE_DASH))
        for widget, wanted in extras:
            widget.setVisible(bool(wanted))


def _box(text: str, tip: str, action: Any) -> QCheckBox:
    box = QCheckBox(text)
    box.setToolTip(tip)
    box.setIconSize(_ICON)
    box.setChecked(True)
    box.clicked.connect(lambda: action(box.isChecked()))
    return box


def _swatch(colour: QColor) -> QIcon:
    picture = QPixmap(_ICON)
    picture.fill(colour)
    return QIcon(picture)


def _line(colour: QColor, dash: Sequence[float]) -> QIcon:
    picture = QPixmap(_ICON)
    picture.fill(Qt.GlobalColor.transparent)
    painter = QPainter(picture)
    painter.setPen(line_pen(colour, dash))
    painter.drawLine(0, _ICON.height() // 2, _ICON.width(), _ICON.height() // 2)
    painter.end()
    return QIcon(picture)
