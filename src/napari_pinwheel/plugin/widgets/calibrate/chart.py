"""The Refine Response widget: a camera and a capture of a ColorChecker in, a truer camera out."""

from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Points
from qtpy.QtWidgets import QPushButton

from .... import reconstruction
from ....analysis.layer_rois import rois_of_layer
from ....camera import prepare_capture
from ....core.progress import Progress
from ...layers import could_be_capture, placement
from ...libraries import load, load_colour_tables, load_torch
from ...rois.editing import CHART_PROMPT, start_drawing
from ...rois.tracking import IGNORED
from ...sources import load_image
from ..common import ALL_FILES, CameraPicker, LayerPicker, Picker, row, with_folder_button
from ..common.run_panel import keywords
from .result import CameraPanel, given


class RefineWidget(CameraPanel):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Refine")
        self.chart = LayerPicker(self.viewer, could_be_capture, none="Choose a layer", files=ALL_FILES)
        self.chart.setToolTip("A ColorChecker, captured through the DOE.")
        self.corners = LayerPicker(self.viewer, lambda layer: isinstance(layer, Points), none="None yet")
        self.mark_button = QPushButton("Mark")
        self.mark_button.setToolTip(CHART_PROMPT)
        self.light = Picker(none="Choose a file", files=ALL_FILES)
        self.light.setToolTip("The measured spectrum of the light on the chart.")
        self.references = Picker(none="ColorChecker, built in", files=ALL_FILES)
        self.references.setToolTip("Your own chart's 24 reflectances, in reading order.")

        self.camera = CameraPicker(self)
        self.form.addRow("Chart", self.chart)
        self.form.addRow("Corners", row(self.corners, self.mark_button))
        self.form.addRow("Light", self.light)
        self.form.addRow("References", with_folder_button(self.references))
        self.add_storage_rows()
        self.add_result_rows(self.run)
        self.mark_button.clicked.connect(self._mark)

    def run(self) -> None:
        """Start the refinement that the controls describe."""
        chart, points = self.chart.value, self.corners.value
        if chart is None or self.light.value is None:
            self.message.fail("Choose the capture of the chart and the spectrum of its light.")
            return
        if points is None or len(points.data) != 4:
            self.message.fail(f"The chart needs four corners. Press Mark. {CHART_PROMPT}")
            return
        marks = rois_of_layer(points, None if isinstance(chart, Path) else chart)
        corners = np.concatenate([mark.vertices for mark in marks]).round(1).tolist()
        options = given(light=self.light.value, corners=corners, references=self.references.value)
        load_camera, image, storage = self.camera.loader(), load_image(chart), self.storage_options()

        def work(progress: Progress) -> tuple[Any, ...]:
            camera = load_camera()
            load(progress, load_torch, load_colour_tables)
            photo = prepare_capture(image.value, **storage, camera=camera.value)
            refined = reconstruction.refine_response(camera.value, photo, **options, progress=progress)
            capture = f"pw.prepare_capture({', '.join([image.code, *keywords(storage), 'camera=camera'])})"
            call = f"pw.refine_response({', '.join(['camera', capture, *keywords(options)])})"
            return refined, f"{camera.code}; camera = {call}", camera.value

        self.job.start(work, lambda result: self.present(*result))

    def _mark(self) -> None:
        chart = self.chart.value
        if chart is None or isinstance(chart, Path):
            self.message.fail("Open the capture as a layer, and choose that as the chart, to click on it.")
            return
        size = max(chart.data.shape) / 80
        points = self.viewer.add_points(
            ndim=2, name="chart corners", size=size, metadata={IGNORED: True}, **placement(chart)
        )
        start_drawing(self.viewer, points, "add")
        self.corners.choose(points)
        self.message.say(CHART_PROMPT)
