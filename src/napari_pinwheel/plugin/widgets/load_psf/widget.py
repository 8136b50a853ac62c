"""The Load PSF widget: open a measured stack, look at it, and make it fit the camera."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtWidgets import QCheckBox, QDoubleSpinBox, QPushButton, QSpinBox

from .... import io
from ....camera.psf_preparation import MAX_SIZE, prepare_psf
from ....core import PSFStack
from ....core.bands import describe
from ....core.layer_state import layer_arguments
from ....core.progress import Progress
from ....io.axes import arrange
from ....io.units import given_wavelengths
from ...band_axis import is_stack, layer_wavelengths
from ...layers import show
from ...libraries import prepare_first_layer
from ...sources import stack_in_source_file
from ..common import ALL_FILES, STACK_FILES, LayerPicker, Panel, ask_where_to_save, hand_over_psf, row
from ..file_form import FileForm
from .report import Inspection, Report


class LoadPSFWidget(Panel):
    """`psf` is the stack as the controls now prepare it, or None."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer)
        self.psf: PSFStack | None = None
        self._loaded: PSFStack | None = None
        source = LayerPicker(self.viewer, is_stack, none="Choose a layer or a file", files=ALL_FILES)
        self.file = FileForm(self, source, colour=True)
        self.remove_background = QCheckBox("Remove background")
        self.remove_background.setToolTip("Subtract the level of each PSF's rim.")
        self.centre = QCheckBox("Centre")
        self.centre.setToolTip("Move all bands together, so that the shifts between them are kept.")
        self.binning = QDoubleSpinBox()
        self.binning.setDecimals(3)
        self.binning.setRange(0.1, 100)
        self.binning.setValue(1)
        self.binning.setToolTip("The image's pixel size divided by the stack's.")
        self.window_size = QSpinBox()
        self.window_size.setRange(0, MAX_SIZE)
        self.window_size.setSuffix(" pixels")
        self.window_size.setSpecialValueText("whole stack")
        self.report = Report(self.viewer)
        self.use_button = QPushButton("Use in Reconstruct")
        self.add_button = QPushButton("Add layer")
        self.save_button = QPushButton("Save...")

        self.form.addRow(row(self.remove_background, self.centre))
        self.form.addRow("Bin by", self.binning)
        self.form.addRow("Crop to", self.window_size)
        self.form.addRow(self.report)
        self.footer.insertWidget(0, row(self.use_button, self.add_button, self.save_button))
        self._offer(None)

        self.file.changed.connect(self.load)
        for box in (self.remove_background, self.centre):
            box.toggled.connect(self._prepare)
        for field in (self.binning, self.window_size):
            field.setKeyboardTracking(False)
            field.valueChanged.connect(self._prepare)
        self.add_button.clicked.connect(self.add_layer)
        self.use_button.clicked.connect(self._use)
        self.save_button.clicked.connect(self._save)

    def load(self) -> None:
        """Read the chosen source again."""
        self._loaded = None
        self._prepare()

    def add_layer(self) -> Any:
        return None if self.psf is None else show(self.psf, self.viewer)

    def _prepare(self) -> None:
        self._offer(None)
        source, loaded, options = self.file.source.value, self._loaded, self.file.options()
        if source is None:
            self.job.cancel()
            self.message.say()
            return
        steps: dict[str, Any] = {
            "remove_background": self.remove_background.isChecked(),
            "centre": self.centre.isChecked(),
            "binning": self.binning.value(),
            "size": self.window_size.value() or None,
        }

        def work(progress: Progress) -> tuple[PSFStack, Inspection]:
            stack = loaded or _read(source, options)
            prepare_first_layer()
            progress(0)
            return stack, Inspection.of(prepare_psf(stack, **steps))

        self.job.start(work, self._show_result, quiet=loaded is not None)

    def _show_result(self, result: tuple[PSFStack, Inspection]) -> None:
        self._loaded, inspection = result
        psf = inspection.psf
        self._offer(psf)
        self.report.draw(inspection)
        bands, rows, columns = psf.data.shape[-3:]
        pitch = f" of {psf.pixel_um:g} um" if psf.pixel_um else ""
        summary = f"{bands} bands, {describe(psf.wavelengths)}, {rows} x {columns} pixels{pitch}."
        self.message.say(summary, *inspection.warnings)

    def _offer(self, psf: PSFStack | None) -> None:
        self.psf = psf
        self.report.setVisible(self._loaded is not None)
        for button in (self.use_button, self.add_button, self.save_button):
            button.setEnabled(psf is not None)

    def _use(self) -> None:
        hand_over_psf(self.viewer, self.add_layer())

    def _save(self) -> None:
        psf = self.psf
        path = ask_where_to_save(self, "psf.ome.tif", STACK_FILES)
        if path and psf is not None:
            self.job.save(path, lambda _: io.write_psf(path, psf))


def _read(source: Any, options: Callable[[], dict[str, Any]]) -> PSFStack:
    if isinstance(source, Path):
        return io.read_psf(source, **options())
    chosen = options()
    axes = {name: chosen[name] for name in ("band_axis", "channel_axis", "index") if name in chosen}
    wavelengths = chosen.get("wavelengths")
    if wavelengths is not None:
        wavelengths = given_wavelengths(wavelengths, chosen.get("wavelength_unit"))
    elif not axes and layer_wavelengths(source) is None and (stack := stack_in_source_file(source, PSFStack)):
        return stack
    arguments = layer_arguments(PSFStack, source, wavelengths)
    if axes:
        bands = None if arguments["wavelengths"] is None else len(arguments["wavelengths"])
        stated = "?byx"[-source.ndim :] if axes.keys() == {"index"} else ""
        arguments["data"], _ = arrange(np.asarray(arguments["data"]), stated, bands, colour=True, **axes)
    return PSFStack(**arguments)
