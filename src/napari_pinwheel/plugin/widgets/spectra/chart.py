"""Placing a ColorChecker's ROIs with four clicks."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ....analysis.chart import chart_rois, colorchecker
from ....analysis.layer_rois import rois_of_layer
from ....analysis.pairing import pair_references
from ....analysis.regions import ROI
from ...layers import placement
from ...rois.editing import CHART_PROMPT, add_rois, start_drawing
from ...rois.tracking import IGNORED
from ..common import Job
from .cubes import Source
from .references import References, prepare_scores
from .session import Session


class ChartTool:
    def __init__(self, session: Session, job: Job, references: References) -> None:
        self._session, self._job, self._references = session, job, references
        self._corners: Any = None

    def start(self) -> None:
        """Add a layer to click the corners in. It goes once it has four."""
        self._remove_corners()
        if (main := self._session.cubes.main) is None:
            return
        look = {"symbol": "cross", "face_color": "yellow", "size": max(main.cube.shape[1:]) / 40}
        self._corners = self._session.viewer.add_points(
            ndim=2, name="chart corners", metadata={IGNORED: True}, **look, **placement(main.layer)
        )
        start_drawing(self._session.viewer, self._corners, "add")
        self._corners.events.data.connect(self._on_corner)
        self._job.message.say(CHART_PROMPT)

    def _on_corner(self, event: Any) -> None:
        main = self._session.cubes.main
        if (
            main is None
            or str(event.action) not in ("added", "changed", "removed")
            or len(event.source.data) < 4
        ):
            return
        # After a slip, further clicks replace the earliest.
        corners = np.concatenate([roi.vertices for roi in rois_of_layer(event.source, main.layer)[-4:]])

        def work(_progress: Any) -> list[ROI]:
            prepare_scores()
            return chart_rois(corners, main.cube)

        self._job.start(work, partial(self._place, main))

    def _place(self, source: Source, rois: list[ROI]) -> Iterator[None]:
        """The user's own readings of the chart are better than the built-in average, if they are loaded."""
        own = [match for match in pair_references(rois, list(self._session.references.values())) if match]
        is_own = len(own) == len(rois)
        names = [match.name for match in own] if is_own else self._references.add(colorchecker())
        for roi, name in zip(rois, names, strict=True):
            roi.reference = name
        self._remove_corners()
        yield
        add_rois(self._session.viewer, source.layer, rois, "chart")
        kind = "references of their names" if is_own else "built-in ColorChecker"
        self._job.message.say(f"Placed 24 ROIs, paired with the {kind}.")

    def _remove_corners(self) -> None:
        layers, corners, self._corners = self._session.viewer.layers, self._corners, None
        if corners is not None and corners in layers:
            layers.remove(corners)
