"""Design a DOE, with a live preview."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QFileDialog, QHBoxLayout, QMessageBox, QPushButton, QTabWidget

from .... import optics
from ....core import PinwheelError, PSFStack
from ....core.progress import Progress
from ....optics import PRESETS, Design
from ....optics.design_files import starting_parameters
from ....optics.fabrication import existing_fabrication_files
from ...layers import show
from ...libraries import prepare_first_layer
from ..common import Job, Message, Panel, Picker, ask_where_to_save, hand_over_psf
from .form import DesignForm
from .plots import MeasurePlots
from .preview import MOST_FEATURES_SHOWN, PreviewLayers
from .scoring import ScoreTab, SweepTab

SOURCE_FILES = "Designs and height maps (*.toml *.mat *.npy *.tif *.tiff *.png *.bmp);;All files (*)"


class DesignWidget(Panel):
    """Each change shows the height map and one PSF at once, and then the whole stack.

    Attributes:
        design, psf: What the preview shows. None while it is out of date.
    """

    first_look_shown = Signal()
    previewed = Signal()

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.design: Design | None = None
        self.psf: PSFStack | None = None
        self._last: Design | None = None
        self._handed: Any = None
        self._layers = PreviewLayers(self.viewer)
        self.source = Picker(list(PRESETS), files=SOURCE_FILES)
        self.source.setToolTip("A preset, a saved design, or a height map of your own.")
        self.parameters = DesignForm()
        self.plots, self.score = MeasurePlots(self.viewer), ScoreTab(self.viewer)
        self.sweep = SweepTab(self.viewer, self.score)
        self.results = QTabWidget()
        for title, page in (("PSF", self.plots), ("Score", self.score), ("Sweep", self.sweep)):
            self.results.addTab(page, title)
        self.form.addRow("Start from", self.source)
        self.form.addRow(self.parameters)
        self.form.addRow(self.results)

        self.file_message = Message()
        self.file_job = Job(self.file_message)
        self.buttons: dict[str, QPushButton] = {}
        buttons = QHBoxLayout()
        for text, tip, action in (
            ("Save...", "Save the design as a small text file.", self._save),
            ("Masks...", "Write the height map and the etch masks to a folder.", self._export),
            ("Simulate", "Open Simulate with these PSFs.", partial(self._hand_over, "Simulate")),
            ("Reconstruct", "Open Reconstruct with these PSFs.", partial(self._hand_over, "Reconstruct")),
        ):
            self.buttons[text] = button = QPushButton(text)
            button.setToolTip(tip)
            button.clicked.connect(action)
            buttons.addWidget(button)
        self.resume_button = QPushButton("Resume the preview")
        self.resume_button.hide()
        self.footer.addWidget(self.resume_button)
        self.footer.addWidget(self.file_job)
        self.footer.addWidget(self.file_message)
        self.footer.addLayout(buttons)

        self.source.changed.connect(self._load)
        self.source.activated.connect(self._start_again)
        self.parameters.changed.connect(self._preview)
        self.job.cancel_button.clicked.connect(self.resume_button.show)
        self.resume_button.clicked.connect(self._preview)
        self.job.failed.connect(self.parameters.ask_after)
        self.sweep.applied.connect(self._apply)
        self._load()

    def _load(self) -> None:
        try:
            values = starting_parameters(self.source.value, self._last)
        except PinwheelError as error:
            self.file_message.fail(error)
        else:
            self._last = None
            self.sweep.forget()
            self.parameters.set_values(values)

    def _start_again(self, index: int) -> None:
        """Choosing the present source once more drops the edits."""
        if index < len(self.source.choices):
            self._load()

    def _apply(self, values: dict[str, Any]) -> None:
        self.parameters.set_values(self.parameters.values | values)

    def _set_result(self, design: Design | None, psf: PSFStack | None) -> None:
        self.design, self.psf, self._handed = design, psf, None
        self.score.set_psf(psf)
        self.sweep.set_design(design)
        for button in self.buttons.values():
            button.setEnabled(design is not None)

    def _preview(self) -> None:
        values, last = dict(self.parameters.values), self._last

        def first_look(progress: Progress) -> tuple[Any, ...]:
            design = Design.from_parameters(values) if last is None else last.replace(**values)
            middle = design.psf([design.wavelengths[len(design.wavelengths) // 2]], progress=progress)
            heights = design.doe.height_map.thinned(MOST_FEATURES_SHOWN).height_nm
            prepare_first_layer()
            return design, heights, optics.psf_strip(middle)

        self._set_result(None, None)
        self.resume_button.hide()
        self.file_message.say()
        self.job.start(first_look, self._show_first_look, quiet=True)

    def _show_first_look(self, result: tuple[Any, ...]) -> Iterator[None]:
        design, heights, strip = result
        self._last = design

        def whole_stack(progress: Progress) -> tuple[Any, ...]:
            psf = design.psf(progress=progress)
            return design, psf, optics.measure_psf(psf), optics.psf_strip(psf)

        yield from self._layers.show_height_map(heights, design.doe.height_map)
        yield from self._layers.show_strip(strip)
        self.parameters.show_resolved(design.resolved())
        self.first_look_shown.emit()
        self.job.start(whole_stack, self._show_stack)

    def _show_stack(self, result: tuple[Any, ...]) -> Iterator[None]:
        design, psf, measures, strip = result
        yield from self._layers.show_psf(psf)
        yield from self._layers.show_strip(strip)
        self.plots.draw(measures)
        self.message.say(" ".join([*measures.notes, *psf.notes]))
        self._set_result(design, psf)
        self.previewed.emit()

    def _hand_over(self, widget: str) -> None:
        if self.psf is not None:
            # A layer of its own, so that the camera does not change with the next edit.
            if self._handed not in list(self.viewer.layers):
                self._handed = show(self.psf, self.viewer, visible=False)
            hand_over_psf(self.viewer, self._handed, widget, self.score.response.value)

    def _save(self) -> None:
        design = self.design
        path = ask_where_to_save(self, "design.toml", "Designs (*.toml)")
        if path and design is not None:
            self.file_job.save(path, lambda _: optics.write_design(path, design))

    def _export(self) -> None:
        design = self.design
        folder = QFileDialog.getExistingDirectory(self, "Choose a folder for the fabrication files")
        if not folder or design is None:
            return
        earlier = existing_fabrication_files(folder)
        question = f"Replace {', '.join(path.name for path in earlier)}?"
        if (
            earlier
            and QMessageBox.question(self, "Replace files", question) != QMessageBox.StandardButton.Yes
        ):
            return
        self.file_job.add(
            lambda progress: optics.write_fabrication(
                folder, design.doe, overwrite=bool(earlier), progress=progress
            ),
            lambda paths: self.file_message.say(f"Wrote {', '.join(path.name for path in paths)}."),
        )
