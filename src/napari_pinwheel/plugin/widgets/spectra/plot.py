"""The plots of spectra and of residuals."""

from collections.abc import Collection
from typing import Any

import pyqtgraph as pg
from qtpy.QtGui import QColor

from ....analysis.comparison import compare_spectra, value_label
from ....analysis.styles import CUBE_DASHES, REFERENCE_DASH, poor_ranges
from ...band_axis import current_band, go_to_wavelength, layer_wavelengths
from ..common import ThemedPlot
from .session import Curve, Session
from .traces import Trace, line_pen

MAX_LOOSE_REFERENCES = 48
SHADE = QColor(128, 128, 128, 60)
_FADED = 0.12


class TracePlot(ThemedPlot):
    """Fits its range to its traces, until the user zooms. The "A" in the corner fits it again.

    Attributes:
        traces: By any key.
    """

    def __init__(self, viewer: Any, y_label: str = "") -> None:
        super().__init__(viewer, y_label=y_label)
        self.traces: dict[Any, Trace] = {}
        self._zoomed = False
        self.setMenuEnabled(False)
        self.disableAutoRange()
        self.getAxis("left").setWidth(56)
        self.getViewBox().sigRangeChangedManually.connect(self._keep_zoom)
        self.plotItem.autoBtn.clicked.connect(self._undo_zoom)

    def trace(self, key: Any) -> Trace:
        if key not in self.traces:
            self.traces[key] = Trace()
            self.addItem(self.traces[key], ignoreBounds=True)
        return self.traces[key]

    def keep_only(self, keys: Collection[Any]) -> None:
        for key in self.traces.keys() - keys:
            self.removeItem(self.traces.pop(key))

    def fit(self) -> None:
        if not self._zoomed:
            shown = [trace.limits for trace in self.traces.values() if trace.limits and trace.opacity() == 1]
            low, high = min([0, *(each[0] for each in shown)]), max([0, *(each[1] for each in shown)])
            self.setYRange(low, high if high > low else 1, padding=0.04)

    def make_room(self, trace: Trace) -> None:
        """Widen the range if it must be, and by more than that, since every trace is then redrawn."""
        if trace.limits is None or self._zoomed:
            return
        (low, high), (bottom, top) = trace.limits, self.viewRange()[1]
        slack = 0.02 * (top - bottom)
        if low < bottom - slack or high > top + slack:
            self.setYRange(min(bottom, 1.6 * low), max(top, 1.6 * high), padding=0)
        elif high < 0.02 * top and all(each is trace or not each.limits for each in self.traces.values()):
            self.fit()

    def _keep_zoom(self) -> None:
        self._zoomed = True

    def _undo_zoom(self) -> None:
        self._zoomed = False
        self.disableAutoRange()
        self.fit()


class SpectraPlot(TracePlot):
    """Draws a session's curves.

    Attributes:
        residuals: The plot of measured minus reference, for the owner to lay out.
        marker: The line at the current band.
        shades: The poorly measured ranges.
    """

    def __init__(self, session: Session) -> None:
        super().__init__(session.viewer)
        self._session = session
        self._picked: Collection[Any] = ()
        self._span: tuple[float, float] | None = None
        self._hidden: set[str] = set()
        self.residuals = TracePlot(session.viewer, "Residual")
        self.residuals.hideAxis("bottom")
        self.residuals.setXLink(self)
        self.residuals.setMouseEnabled(x=False)
        self.residuals.setFixedHeight(76)
        self.residuals.setToolTip("Measured minus reference")
        self.residuals.addItem(pg.InfiniteLine(0, angle=0, pen="#808080"), ignoreBounds=True)
        self.shades: list[pg.LinearRegionItem] = []
        self.marker = pg.InfiniteLine(movable=True, pen=line_pen(QColor("#808080")))
        self.marker.setZValue(2)
        self.marker.setToolTip("Drag to change the band")
        self.addItem(self.marker, ignoreBounds=True)
        self.marker.sigDragged.connect(self._move_slider)
        self.marker.sigPositionChangeFinished.connect(self._place_marker)
        self.plotItem.autoBtn.clicked.connect(self._fit_wavelengths)
        session.viewer.dims.events.point.connect(self._place_marker)
        session.moved.connect(self._move)
        session.hovered.connect(self._hover)
        session.settled.connect(self.redraw)
        self.theme_changed.connect(self.redraw)

    def show_part(self, part: str, shown: bool) -> None:
        """Show or hide the "spread" or the "references"."""
        self._hidden = self._hidden - {part} if shown else self._hidden | {part}
        self.redraw()

    def pick(self, slots: Collection[Any]) -> None:
        """Fade every curve but these. With none, fade none."""
        self._picked = slots
        self.redraw()

    def dash(self, source: Any) -> tuple[float, ...]:
        plotted = self._session.cubes.plotted
        return CUBE_DASHES[plotted.index(source) % len(CUBE_DASHES)] if source in plotted else ()

    def redraw(self) -> None:
        session = self._session
        paired = {curve.measurement.slot for curve in session.curves if curve.comparison.bands}
        # Until something is paired, show what was loaded.
        loose = [] if paired or "references" in self._hidden else list(session.references.values())
        loose = loose[:MAX_LOOSE_REFERENCES]
        curves = [*session.curves, *session.cursor_curves]
        self.keep_only({curve.measurement.slot for curve in curves} | set(loose))
        self.residuals.keep_only(paired)
        self.residuals.setVisible(bool(paired))
        for curve in curves:
            self._draw(curve)
        alone = compare_spectra(loose, [None] * len(loose), scaling=session.scaling)
        for reference, each in zip(loose, alone, strict=True):
            pen = line_pen(self.foreground, REFERENCE_DASH, 1)
            self.trace(reference).set_lines(reference.wavelengths, [(each.spectrum.values, pen)])
        label = value_label([curve.comparison for curve in session.curves or curves] or alone)
        self.set_labels("Wavelength (nm)", label)
        grids = [source.cube.wavelengths for source in session.cubes.plotted] or [
            r.wavelengths for r in loose
        ]
        span = (min(grid[0] for grid in grids), max(grid[-1] for grid in grids)) if grids else (400, 700)
        if span != self._span:
            self._span = span
            self._fit_wavelengths()
        self.fit()
        self.residuals.fit()
        self._shade()
        self._place_marker()

    def _draw(self, curve: Curve) -> None:
        measurement, comparison = curve
        spectrum, slot = comparison.spectrum, measurement.slot
        is_cursor = measurement.tracked.layer is None
        colour = self.foreground if is_cursor else self.readable(spectrum.colour)
        pen = line_pen(colour, self.dash(measurement.source))
        lines = [(spectrum.values, pen)]
        if comparison.reference is not None and "references" not in self._hidden:
            lines.append((comparison.reference.values, line_pen(colour, REFERENCE_DASH)))
        spread = None if is_cursor or "spread" in self._hidden else spectrum.std
        opacity = 1 if is_cursor or not self._picked or slot in self._picked else _FADED
        trace = self.trace(slot)
        trace.set_lines(spectrum.wavelengths, lines, spread)
        trace.setOpacity(opacity)
        trace.setZValue(int(is_cursor))
        if comparison.bands or slot in self.residuals.traces:
            self.residuals.trace(slot).set_lines(spectrum.wavelengths, [(comparison.residual, pen)])
            self.residuals.trace(slot).setOpacity(opacity)

    def _move(self, curves: list[Curve]) -> None:
        for curve in curves:
            self._draw(curve)
            # A residual outgrows its range at nearly every step, so that plot is fitted when the ROI rests.
            self.make_room(self.traces[curve.measurement.slot])

    def _hover(self) -> None:
        if not self._session.cursor_curves:
            self.keep_only([key for key, trace in self.traces.items() if not trace.zValue()])
        self._move(self._session.cursor_curves)

    def _fit_wavelengths(self) -> None:
        if self._span is not None:
            self.setXRange(*self._span, padding=0.02)

    def _shade(self) -> None:
        ranges = sorted({each for source in self._session.cubes.plotted for each in poor_ranges(source.cube)})
        if ranges != [shade.getRegion() for shade in self.shades]:
            for shade in self.shades:
                self.removeItem(shade)
            look = {"movable": False, "brush": SHADE, "pen": pg.mkPen(None)}
            self.shades = [pg.LinearRegionItem(each, **look) for each in ranges]
            for shade in self.shades:
                shade.setZValue(-1)
                self.addItem(shade, ignoreBounds=True)

    def _place_marker(self, _event: Any = None) -> None:
        main = self._session.cubes.main
        wavelengths = None if main is None else layer_wavelengths(main.layer)
        band = None if main is None else current_band(self._session.viewer, main.layer)
        self.marker.setVisible(band is not None)
        if band is not None and wavelengths is not None and not self.marker.moving:
            self.marker.setValue(wavelengths[band])

    def _move_slider(self) -> None:
        if (main := self._session.cubes.main) is not None:
            go_to_wavelength(self._session.viewer, main.layer, self.marker.value())
