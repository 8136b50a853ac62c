"""What the Spectra widget knows: cubes, ROIs, references, and the comparisons among them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np
from qtpy.QtCore import QObject, Signal

from ....analysis.comparison import Comparison, compare_spectra, on_bands
from ....analysis.regions import ROI
from ....analysis.statistics import ROISpectrum
from ....core import Spectrum
from ...rois.editing import set_details
from ...rois.tracking import ROITracker, Tracked
from ...timers import timer
from ..common import Message
from .cubes import CubeList, Source
from .measuring import Measurement, Measurer, made_exact

_SETTLE_MS = 120

_references_by_viewer: WeakKeyDictionary = WeakKeyDictionary()


class Curve(NamedTuple):
    measurement: Measurement
    comparison: Comparison


class Session(QObject):
    """While an ROI is dragged only its own curve is worked out. The rest follows when it rests.

    Attributes:
        curves: One for each ROI on each plotted cube.
        cursor_curves: One for each plotted cube.
        references: By name. They last as long as the viewer, as the pairings in its layers do.
    """

    # With the curves that changed.
    moved = Signal(list)
    hovered = Signal()
    settled = Signal()

    def __init__(self, viewer: Any, message: Message) -> None:
        super().__init__(message)
        self.viewer = viewer
        self.curves: list[Curve] = []
        self.cursor_curves: list[Curve] = []
        self.references: dict[str, Spectrum] = _references_by_viewer.setdefault(viewer, {})
        self.scaling = "none"
        self._follows_cursor = True
        self._gains: dict[Source, float] = {}
        self.cubes = CubeList(viewer, self)
        self.tracker = ROITracker(viewer, self)
        self._rois, self._cursor = Measurer(message, self), Measurer(message, self)
        self._rest = timer(self, _SETTLE_MS, self.settle)
        self._hover = timer(self, 0, self._follow_cursor)
        self.cubes.changed.connect(self._follow_cubes)
        self.tracker.changed.connect(self._follow_rois)
        self._rois.improved.connect(self._show_changes)
        self._cursor.improved.connect(self._show_cursor)
        viewer.cursor.events.position.connect(self._on_cursor)

    @property
    def busy(self) -> bool:
        """Whether anything on show is still to be brought up to date."""
        parts = self.cubes, self.tracker, self._rois, self._cursor
        return any(part.busy for part in parts) or self._rest.isActive() or self._hover.isActive()

    def flush(self) -> None:
        """Take in any change to the layers that is still waiting."""
        for part in (self.cubes, self.tracker):
            if part.busy:
                part.flush()

    def set_scaling(self, scaling: str) -> None:
        self.scaling = scaling
        self.settle()

    def follow_cursor(self, wanted: bool) -> None:
        self._follows_cursor = wanted
        self._follow_cursor()

    def describe(self, detail: str, texts: dict[Tracked, str]) -> None:
        """Set the "name" or the "reference" of ROIs."""
        current = {(each.layer, each.place) for each in self.tracker.rois}
        for layer in {tracked.layer for tracked in texts}:
            own = {
                t.place: text for t, text in texts.items() if t.layer is layer and (layer, t.place) in current
            }
            set_details(layer, detail, own)
        self.flush()
        self.settle()

    def exact_curves(self) -> Callable[[Any], list[Curve]]:
        """Return a function for a job, which gives the curves as they are now, with no stand-in."""
        self.flush()
        measurements, scaling = list(self._rois.measurements), self.scaling
        references = [self._reference(each) for each in measurements]

        def work(progress: Any) -> list[Curve]:
            done = []
            for index, each in enumerate(measurements):
                done.append(
                    made_exact(each, lambda part, at=index: progress((at + part) / len(measurements)))
                )
            return _curves(done, references, scaling)

        return work

    def settle(self) -> None:
        """Work out every comparison, and begin to replace any stand-in."""
        self._rest.stop()
        measurements = self._rois.measurements
        self.curves = _curves(measurements, [self._reference(each) for each in measurements], self.scaling)
        self._gains = {curve.measurement.source: curve.comparison.common_gain for curve in self.curves}
        self._rois.finish()
        self._show_cursor()
        self.settled.emit()

    def _follow_cubes(self) -> None:
        self._rois.follow(self.cubes.plotted, self.tracker.rois)
        self._follow_cursor()
        self.settle()

    def _follow_rois(self) -> None:
        self._rois.follow(self.cubes.plotted, self.tracker.rois)
        self._show_changes()

    def _show_changes(self) -> None:
        measurements = self._rois.measurements
        if [each.slot for each in measurements] != [curve.measurement.slot for curve in self.curves]:
            self.settle()
            return
        changed = []
        for index, (each, old) in enumerate(zip(measurements, self.curves, strict=True)):
            if each.spectrum is not old.measurement.spectrum:
                self.curves[index] = self._curve(each)
                changed.append(self.curves[index])
        self.moved.emit(changed)
        self._rest.start()

    def _on_cursor(self, _event: Any) -> None:
        self._hover.start()

    def _follow_cursor(self) -> None:
        dims, position = self.viewer.dims, self.viewer.cursor.position[-2:]
        shows_plane = set(dims.displayed) == {dims.ndim - 2, dims.ndim - 1}
        wanted = self._follows_cursor and shows_plane and np.isfinite(position).all()
        points = [Tracked(None, 0, ROI("point", position, name="cursor"), np.eye(3))] if wanted else []
        self._cursor.follow(self.cubes.plotted, points)
        self._show_cursor()

    def _show_cursor(self) -> None:
        self.cursor_curves = [self._curve(each) for each in self._cursor.measurements]
        self.hovered.emit()

    def _curve(self, measurement: Measurement) -> Curve:
        gain = self._gains.get(measurement.source)
        return _curves([measurement], [self._reference(measurement)], self.scaling, gain)[0]

    def _reference(self, measurement: Measurement) -> Spectrum | None:
        source = measurement.source
        if (reference := self.references.get(measurement.tracked.roi.reference)) is None:
            return None
        if reference not in source.averaged:
            source.averaged[reference] = on_bands(reference, source.cube)
        return source.averaged[reference]


def described(measurement: Measurement) -> ROISpectrum:
    """Return the spectrum as measured, under its ROI's present name, colour and pairing."""
    roi = measurement.tracked.roi
    return replace(measurement.spectrum, name=roi.name, colour=roi.colour, reference=roi.reference)


def _curves(
    measurements: Sequence[Measurement], references: list[Any], scaling: str, gain: float | None = None
) -> list[Curve]:
    spectra = [described(each) for each in measurements]
    comparisons = compare_spectra(spectra, references, scaling=scaling, common_gain=gain)
    return list(map(Curve, measurements, comparisons, strict=True))
