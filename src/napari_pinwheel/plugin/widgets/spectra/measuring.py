"""Measuring ROIs without holding up the interface."""

import time
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
from qtpy.QtCore import QObject, Signal

from ....analysis.statistics import ROISpectrum, preview_spectrum, roi_spectrum
from ....analysis.values import in_memory
from ...rois.tracking import Tracked
from ..common import Job, Message
from .cubes import Source

# How many of the cubes' values may be read between two frames.
FRAME_VALUES = 300_000
_LEAST_VALUES = 20_000
_REPORT_SECONDS = 0.2


class Measurement(NamedTuple):
    """What is known of one ROI on one cube. Unless `exact`, it is a stand-in for the plot alone."""

    source: Source
    tracked: Tracked
    spectrum: ROISpectrum
    exact: bool

    @property
    def key(self) -> tuple[Any, ...]:
        return self.source, self.tracked.geometry

    @property
    def slot(self) -> tuple[Any, ...]:
        """The same however the ROI is moved."""
        return self.source.layer, self.tracked.layer, self.tracked.place


class _UnwantedError(Exception):
    """The ROI was moved while it was being measured."""


class Measurer(QObject):
    """Measures small regions at once. Large ones get a preview, and files are read in a thread."""

    improved = Signal()

    def __init__(self, message: Message, parent: QObject) -> None:
        super().__init__(parent)
        self.measurements: list[Measurement] = []
        self._wanted: set[Any] = set()
        self._job = Job(message)
        self._job.setParent(message)

    @property
    def busy(self) -> bool:
        return self._job.running

    def follow(self, sources: Sequence[Source], rois: Sequence[Tracked]) -> None:
        """Replace `measurements` with one for each ROI on each cube, keeping those that still hold."""
        by_key = {each.key: each for each in self.measurements}
        by_slot = {each.slot: each for each in self.measurements}
        pairs = [(source, tracked) for tracked in rois for source in sources]
        self._wanted = {(source, tracked.geometry) for source, tracked in pairs}
        limit = FRAME_VALUES // max(len(self._wanted - by_key.keys()), 1)
        self.measurements = []
        for source, tracked in pairs:
            if (known := by_key.get((source, tracked.geometry))) is not None:
                spectrum, exact = known.spectrum, known.exact
            elif in_memory(source.cube):
                roi = tracked.within(source.from_world)
                spectrum, exact = preview_spectrum(source.cube, roi, max(limit, _LEAST_VALUES))
            elif (
                last := by_slot.get((source.layer, tracked.layer, tracked.place))
            ) and last.source is source:
                spectrum, exact = last.spectrum, False
            else:
                wavelengths = source.cube.wavelengths
                spectrum, exact = ROISpectrum(wavelengths * np.nan, wavelengths, cube=source.cube.name), False
            self.measurements.append(Measurement(source, tracked, spectrum, exact))
        self.finish(files_only=True)

    def finish(self, *, files_only: bool = False) -> None:
        """Begin to replace the stand-ins. `improved` fires as they are."""
        due = [m for m in self.measurements if not (m.exact or (files_only and in_memory(m.source.cube)))]
        if due and not self.busy:
            self._job.start(lambda progress: self._measure(due, progress), self._take, quiet=True)

    def _measure(self, due: list[Measurement], progress: Any) -> list[Measurement]:
        done: list[Measurement] = []
        deadline = time.monotonic() + _REPORT_SECONDS
        for each in due:

            def check(fraction: float, key: Any = each.key) -> None:
                progress(0)
                if fraction and key not in self._wanted:
                    raise _UnwantedError

            with suppress(_UnwantedError):
                done.append(made_exact(each, check))
            if time.monotonic() > deadline:
                break
        return done

    def _take(self, done: list[Measurement]) -> None:
        by_key, by_slot = {each.key: each for each in done}, {each.slot: each for each in done}
        for index, each in enumerate(self.measurements):
            if each.key in by_key:
                self.measurements[index] = each._replace(spectrum=by_key[each.key].spectrum, exact=True)
            elif not each.exact and each.slot in by_slot and by_slot[each.slot].source is each.source:
                self.measurements[index] = each._replace(spectrum=by_slot[each.slot].spectrum)
        self.finish()
        self.improved.emit()


def made_exact(measurement: Measurement, progress: Any) -> Measurement:
    source, tracked, _, exact = measurement
    if exact:
        return measurement
    return Measurement(
        source, tracked, roi_spectrum(source.cube, tracked.within(source.from_world), progress), True
    )
