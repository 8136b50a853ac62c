"""A plot item that draws an ROI's curves, and is repainted only when they change."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import QPointF, QRectF, Qt
from qtpy.QtGui import QColor, QPainter, QPen, QPixmapCache, QPolygonF

from ....analysis.styles import BAND_OPACITY, runs

LINE_WIDTH = 1.5
_CACHE_KB = 128 * 1024


def line_pen(colour: QColor, dash: Sequence[float] = (), width: float = LINE_WIDTH) -> QPen:
    pen = pg.mkPen(colour, width=width)
    pen.setCapStyle(Qt.PenCapStyle.FlatCap)
    if dash:
        pen.setDashPattern([float(length) for length in dash])
    return pen


class Trace(pg.GraphicsObject):
    """Lines over one set of wavelengths, with an optional band about the first.

    Smooth lines and translucent bands are slow to draw, so each trace keeps its own picture, and
    moving one costs only the copying of the others.

    Attributes:
        wavelengths, lines: What is drawn.
        limits: The lowest and highest value drawn, or None if there is none.
    """

    def __init__(self) -> None:
        super().__init__()
        QPixmapCache.setCacheLimit(max(QPixmapCache.cacheLimit(), _CACHE_KB))
        self.setCacheMode(self.CacheMode.DeviceCoordinateCache)
        self.wavelengths = np.empty(0)
        self.lines: list[tuple[np.ndarray, QPen]] = []
        self.spread: np.ndarray | None = None
        self.limits: tuple[float, float] | None = None
        self._content: Any = None
        self._bounds: QRectF | None = None

    def set_lines(
        self, wavelengths: np.ndarray, lines: list[tuple[np.ndarray, QPen]], spread: np.ndarray | None = None
    ) -> None:
        arrays = [values for values, _ in lines]
        if spread is not None:
            arrays += [arrays[0] - spread, arrays[0] + spread]
        stacked = np.array(arrays)
        content = wavelengths.tobytes(), stacked.tobytes(), [pen for _, pen in lines]
        if content == self._content:
            return
        known = stacked[np.isfinite(stacked)]
        self.wavelengths, self.lines, self.spread, self._content = wavelengths, lines, spread, content
        self.prepareGeometryChange()
        self.limits, self._bounds = (float(known.min()), float(known.max())) if known.size else None, None
        self.update()

    def viewTransformChanged(self) -> None:
        super().viewTransformChanged()
        self.prepareGeometryChange()
        self._bounds = None

    def boundingRect(self) -> QRectF:
        if self._bounds is None:
            self._bounds = QRectF()
            if self.limits is not None and (view := self.getViewBox()) is not None:
                across, up = (3 * size for size in view.viewPixelSize())
                corners = (
                    QPointF(self.wavelengths[0], self.limits[0]),
                    QPointF(self.wavelengths[-1], self.limits[1]),
                )
                self._bounds = QRectF(*corners).adjusted(-across, -up, across, up) & view.viewRect()
        return self._bounds

    def paint(self, painter: QPainter, *_: Any) -> None:
        # In the screen's coordinates, so that values of any size draw alike.
        to_screen = painter.transform()
        painter.resetTransform()
        across = to_screen.m11() * self.wavelengths + to_screen.dx()

        def heights(values: np.ndarray) -> np.ndarray:
            return (to_screen.m22() * values + to_screen.dy()).clip(-1e4, 1e4)

        if self.spread is not None:
            values, pen = self.lines[0]
            colour = pen.color()
            colour.setAlphaF(BAND_OPACITY)
            painter.setPen(Qt.PenStyle.NoPen)
            painter.setBrush(colour)
            edges = np.array([(across, heights(values + sign * self.spread)) for sign in (-1, 1)])
            for start, stop in runs(np.isfinite(values + self.spread)):
                painter.drawPolygon(
                    _polygon(*np.hstack([edges[0, :, start:stop], edges[1, :, start:stop][:, ::-1]]))
                )
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        for values, pen in self.lines:
            painter.setPen(pen)
            up = heights(values)
            for start, stop in runs(np.isfinite(values)):
                if stop - start == 1:
                    painter.drawEllipse(QPointF(across[start], up[start]), 1.5, 1.5)
                else:
                    painter.drawPolyline(_polygon(across[start:stop], up[start:stop]))


def _polygon(across: np.ndarray, up: np.ndarray) -> QPolygonF:
    return pg.functions.arrayToQPolygonF(across, up)
