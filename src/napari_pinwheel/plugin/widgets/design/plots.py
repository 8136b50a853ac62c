"""Plots of a design's curves and sweeps."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyqtgraph as pg
from qtpy.QtCore import QSize
from qtpy.QtWidgets import QGridLayout, QWidget

from ....core import Spectrum
from ....optics import PSFMeasures
from ....optics.measures import MTF_CYCLES_PER_PIXEL
from ....optics.parameters import PARAMETERS
from ..common import ThemedPlot
from ..common.plot import COLOURS

MOST_TICKS = 6


class CurvePlot(ThemedPlot):
    """Up to three curves, named above the plot where there are several."""

    def __init__(self, viewer: Any, y_label: str, height: int) -> None:
        super().__init__(viewer, y_label=y_label)
        self._height = height
        self.setMinimumHeight(height)

    def sizeHint(self) -> QSize:
        return QSize(120, self._height)

    def draw(self, curves: Mapping[str, Spectrum]) -> None:
        if [item.name() for item in self.listDataItems()] != list(curves):
            self.clear()
            key = []
            for name, colour in zip(curves, COLOURS, strict=False):
                key.append(f'<span style="color: {colour}">{name}</span>')
                self.plot(name=name, pen=pg.mkPen(colour, width=2), symbolPen=colour, connect="finite")
            self.setTitle("&nbsp; ".join(key) if len(key) > 1 else None, size="9pt")
        for item, curve in zip(self.listDataItems(), curves.values(), strict=True):
            item.setData(curve.wavelengths, curve.values, symbol="o" if len(curve.values) == 1 else None)


class MeasurePlots(QWidget):
    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.rotation = CurvePlot(viewer, "Rotation (°)", 130)
        self.diameter = CurvePlot(viewer, "Size (px)", 130)
        self.mtf = CurvePlot(viewer, "MTF at cycles/px", 130)
        self.share = CurvePlot(viewer, "Light in window", 130)
        self.mtf.setToolTip("The mean contrast at three frequencies, in cycles per pixel.")
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 4, 0, 0)
        for place, plot in enumerate((self.rotation, self.diameter, self.mtf, self.share)):
            layout.addWidget(plot, *divmod(place, 2))
        for plot in (self.mtf, self.share):
            plot.setYRange(0, 1)

    def draw(self, measures: PSFMeasures) -> None:
        self.rotation.draw({"rotation": measures.rotation})
        self.diameter.draw({"size": measures.size})
        self.mtf.draw(dict(zip(map(str, MTF_CYCLES_PER_PIXEL), measures.mtf, strict=True)))
        self.share.draw({"share": measures.window_share})


class SweepPlot(ThemedPlot):
    """The error against one parameter as a curve, or against two as a map. A star marks the best."""

    def __init__(self, viewer: Any) -> None:
        super().__init__(viewer, x_label="", y_label="Expected error")
        self.setMinimumHeight(170)

    def draw(self, values: dict[str, list[Any]], errors: np.ndarray) -> None:
        self.clear()
        labels = [
            f"{PARAMETERS[name].label} ({PARAMETERS[name].unit})".removesuffix(" ()") for name in values
        ]
        axes = list(values.values())
        best: Any = np.unravel_index(np.nanargmin(errors), errors.shape)
        for side in ("bottom", "left"):
            self.getAxis(side).setTicks(None)
        if errors.ndim == 1:
            self.set_labels(labels[0], "Expected error")
            self.setTitle(None)
            self.plot(axes[0], errors, pen=COLOURS[0], symbol="o", symbolSize=5, connect="finite")
            best = axes[0][best[0]], errors[best]
        else:
            self.set_labels(*labels)
            low, high = np.nanmin(errors), np.nanmax(errors)
            self.setTitle(
                f"Error from {low:.4f} (dark) to {high:.4f} (light)", color=self.foreground, size="9pt"
            )
            image = pg.ImageItem(errors, axisOrder="col-major", levels=(low, high + 1e-9), colorMap="viridis")
            image.setPos(-0.5, -0.5)
            self.addItem(image)
            for side, axis in zip(("bottom", "left"), axes, strict=True):
                ticks = [(place, f"{value:.4g}") for place, value in enumerate(axis)]
                self.getAxis(side).setTicks([ticks[:: len(ticks) // MOST_TICKS + 1]])
        self.plot([best[0]], [best[1]], symbol="star", symbolSize=16, symbolBrush=COLOURS[1], symbolPen=None)
        self.autoRange()
