"""Saving spectra, scores, the figure and ROIs, and loading ROIs again."""

from collections.abc import Callable, Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from .... import io
from ....analysis.figure import write_figure
from ....analysis.roi_files import read_rois, write_rois
from ....analysis.styles import poor_ranges
from ....analysis.tables import distinct_spectra, write_scores
from ...rois.editing import add_rois
from ..common import Job
from .references import References, prepare_scores
from .session import Curve, Session, described

CSV = "CSV table (*.csv)"
FIGURES = "PDF (*.pdf);;SVG (*.svg);;PNG (*.png)"
ROI_FILES = "Pinwheel ROIs (*.json)"


class Files:
    def __init__(self, session: Session, job: Job, references: References) -> None:
        self._session, self._job, self._references = session, job, references

    def save_spectra(self, path: Path) -> None:
        """Save each ROI's mean and spread as measured, before any scaling."""
        self._save(
            path,
            lambda curves: io.write_spectra(
                path, distinct_spectra([described(c.measurement) for c in curves])
            ),
        )

    def save_scores(self, path: Path) -> None:
        self._save(path, lambda curves: write_scores(path, [curve.comparison for curve in curves]))

    def save_figure(self, path: Path, slots: Collection[Any] = (), *, spread: bool = True) -> None:
        """Save the curves in `slots`, or all of them."""
        shaded = [each for source in self._session.cubes.plotted for each in poor_ranges(source.cube)]

        def write(curves: list[Curve]) -> None:
            chosen = [curve.comparison for curve in curves if not slots or curve.measurement.slot in slots]
            write_figure(path, chosen, shaded_nm=shaded, spread=spread)

        self._save(path, write)

    def save_rois(self, path: Path) -> None:
        """Save the ROIs in the pixels of the main cube, so that a script can use them on it."""
        session = self._session
        session.flush()
        if (main := session.cubes.main) is not None:
            rois = [tracked.within(main.from_world) for tracked in session.tracker.rois]
            references = list(session.references.values())
            self._job.save(path, lambda _: write_rois(path, rois, references, cube=main.cube))

    def load_rois(self, path: Path) -> None:
        self._session.flush()
        if (main := self._session.cubes.main) is None:
            self._job.message.fail("Open the cube first, and then load its ROIs.")
            return

        def place(loaded: Any) -> None:
            rois, references = loaded
            names = dict(
                zip((each.name for each in references), self._references.add(references), strict=True)
            )
            rois = [replace(roi, reference=names.get(roi.reference, roi.reference)) for roi in rois]
            add_rois(self._session.viewer, main.layer, rois, path.stem)
            self._job.message.say(f"Loaded {len(rois)} ROIs from {path.name}.")

        self._job.add(lambda _: (read_rois(path, cube=main.cube), prepare_scores())[0], place)

    def _save(self, path: Path, write: Callable[[list[Curve]], None]) -> None:
        measure = self._session.exact_curves()
        self._job.save(path, lambda progress: write(measure(progress)))
