"""The Train widget: a folder of cubes and a camera in, weights out, with a live loss curve."""

from dataclasses import replace
from functools import partial
from time import monotonic
from typing import TYPE_CHECKING, Any

import pyqtgraph as pg
from qtpy.QtCore import Signal
from qtpy.QtWidgets import QDoubleSpinBox, QSizePolicy

from ... import training
from ...core import MissingInputError
from ...core.encodings import STORED_ENCODINGS
from ...core.progress import Progress
from ...core.wavelength_text import parse_wavelengths
from ...reconstruction.methods import DEFAULT_MINUTES, INPUTS, PAPER_METHODS, PRESETS, TRAINABLE
from ..libraries import load, load_colour_tables, load_optimisers, load_torch
from .common import (
    CameraPicker,
    PathEdit,
    Picker,
    RunPanel,
    ThemedPlot,
    WavelengthsEdit,
    ask_where_to_save,
    with_suffix,
)
from .common.run_panel import keywords

if TYPE_CHECKING:
    from ...training import Status

REDRAW_SECONDS = 0.5
WEIGHT_FILES = "Weights (*.safetensors)"
STOPPED = "Stopped. Train again with the same settings to resume. Fewer minutes finish it sooner."


class WeightsPathEdit(PathEdit):
    def _browse(self) -> None:
        # An existing file is refused when training starts, so the dialog must not offer to replace it.
        if path := ask_where_to_save(self, self.edit.text(), WEIGHT_FILES, may_replace=False):
            self.choose(path)


class TrainWidget(RunPanel):
    _reported = Signal(object)

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Train")
        self.scenes = PathEdit("a folder of cubes", "Its subfolders are searched too.")
        self.scene_wavelengths = WavelengthsEdit()
        self.method = Picker(TRAINABLE)
        self.method.setToolTip("learned fine-tunes the shipped weights. jeon and xu start from nothing.")
        self.preset = Picker(PRESETS, none="paper on CUDA, else narrow")
        self.inputs = Picker(list(INPUTS), none="the method's default")
        self.inputs.setToolTip("The default is blurred for jeon, fusion for xu, and all three for learned.")
        self.encoding = Picker(STORED_ENCODINGS, none="the method's default")
        self.encoding.setToolTip("How your captures are stored. The default is linear, or both for learned.")
        self.minutes = QDoubleSpinBox()
        self.minutes.setRange(0.01, 100_000)
        self.minutes.setValue(DEFAULT_MINUTES)
        self.minutes.setToolTip("The length of the whole run. The learning rate's schedule is fitted to it.")
        self.output = WeightsPathEdit("weights.safetensors", "A new file for the trained weights.")
        self.loss_plot = ThemedPlot(self.viewer, "", "Loss")
        self.score_plot = ThemedPlot(self.viewer, "Minutes", "Validation (dB)")
        self.score_plot.setXLink(self.loss_plot)
        self.loss_curve = self.loss_plot.plot(pen=pg.mkPen("#e08a1e", width=2))
        self.score_curve = self.score_plot.plot(
            pen=pg.mkPen("#3b8ede", width=2), symbol="o", symbolSize=5, symbolPen=None, symbolBrush="#3b8ede"
        )
        self._losses: dict[float, float] = {}

        self.form.addRow("Scenes", self.scenes)
        self.form.addRow("Their bands", self.scene_wavelengths)
        self.form.setRowVisible(self.scene_wavelengths, False)
        self.camera = CameraPicker(self)
        self.form.addRow("Method", self.method)
        self.form.addRow("Preset", self.preset)
        self.form.addRow("Inputs", self.inputs)
        self.form.addRow("Encoding", self.encoding)
        self.form.addRow("Minutes", self.minutes)
        self.form.addRow("Save as", self.output)
        self.add_run_rows(self.run)
        for plot in (self.loss_plot, self.score_plot):
            plot.setFixedHeight(130)
            plot.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
            plot.getAxis("left").setWidth(56)
            self.form.addRow(plot)

        self.job.cancel_button.setText("Stop")
        self.job.cancel_button.clicked.connect(partial(self.message.say, STOPPED))
        self.job.failed.connect(self._ask_wavelengths)
        self.method.changed.connect(self._follow_method)
        self._reported.connect(self._draw)
        self._follow_method()

    def run(self) -> None:
        """Start or resume the training that the controls describe."""
        scenes, output, bands = self.scenes.value, self.output.value, self.scene_wavelengths.text().strip()
        if not (scenes and output):
            self.refuse("Choose a folder of scenes, and a file to save the weights as.")
            return
        load_camera = self.camera.loader()
        chosen: dict[str, Any] = {
            "method": self.method.value,
            "preset": self.preset.value if self.preset.isEnabled() else None,
            "inputs": self.inputs.value,
            "encoding": self.encoding.value,
            "minutes": self.minutes.value(),
            "output": str(with_suffix(output, WEIGHT_FILES)),
        }
        options = {name: value for name, value in chosen.items() if value is not None}

        def work(progress: Progress) -> tuple[Status, str]:
            drawn = 0.0

            def report(status: Status) -> None:
                nonlocal drawn
                progress(status.fraction)
                if status.step and (status.fraction == 1 or monotonic() - drawn > REDRAW_SECONDS):
                    drawn = monotonic()
                    self._reported.emit(replace(status, curve=list(status.curve)))

            camera = load_camera()
            load(progress, load_torch, load_optimisers)
            if options["method"] == "learned":
                load(progress, load_colour_tables)
            if bands:
                options["scene_wavelengths"] = parse_wavelengths(bands).tolist()
            status = training.train(scenes, camera.value, **options, progress=report)
            return status, f"pw.train({', '.join([repr(str(scenes)), camera.code, *keywords(options)])})"

        self._losses.clear()
        self.job.start(work, partial(self._show_result, options["output"]))

    def _draw(self, status: Status) -> None:
        if not self.job.running:
            return
        is_first = not self._losses
        # A resumed run's earlier losses are in its validation rows.
        self._losses = self._losses or {point["minutes"]: point["loss"] for point in status.curve}
        self._losses[status.seconds / 60] = status.loss
        self.loss_curve.setData(list(self._losses), list(self._losses.values()))
        self.score_curve.setData(*([point[name] for point in status.curve] for name in ("minutes", "psnr")))
        if is_first:
            self.scroll_area.ensureWidgetVisible(self.score_plot, 0, 0)
        self.message.say(f"Step {status.step}, loss {status.loss:.4f}.")

    def _show_result(self, output: str, result: tuple[Status, str]) -> None:
        status, call = result
        self.message.say(
            f"Saved {output} after {status.step} steps. Choose it as the weights in Reconstruct.",
            f"Validation PSNR: {status.curve[-1]['psnr']:.1f} dB." if status.curve else "",
        )
        self.offer_python(call)

    def _ask_wavelengths(self, error: Exception) -> None:
        if isinstance(error, MissingInputError) and error.argument == "scene_wavelengths":
            self.form.setRowVisible(self.scene_wavelengths, True)
            self.message.fail(str(error).replace("Pass scene_wavelengths=", "Type them under Scenes"))

    def _follow_method(self) -> None:
        self.preset.setEnabled(self.method.value in PAPER_METHODS)
