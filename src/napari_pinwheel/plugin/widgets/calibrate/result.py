"""What both widgets share: how the images are stored, and the camera that comes out."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QPushButton, QSpinBox

from ....camera import BAYER_PATTERNS, Camera, calibration_report, write_camera
from ....core import MissingInputError
from ....core.encodings import ENCODINGS
from ...layers import show
from ..common import (
    ALL_FILES,
    STACK_FILES,
    Picker,
    RunPanel,
    ThemedPlot,
    ask_where_to_save,
    hand_over_psf,
    row,
    with_folder_button,
)
from ..common.plot import CHANNEL_COLOURS


class CameraPanel(RunPanel):
    """`result` is the camera that the last run made, or None. Its layer carries its response."""

    def __init__(self, napari_viewer: Any, action: str) -> None:
        super().__init__(napari_viewer, action)
        self.result: Camera | None = None
        self._layer: Any = None
        self.dark = Picker(none="None", files=ALL_FILES)
        self.bayer = Picker(BAYER_PATTERNS, none="automatic")
        self.bayer.setToolTip("The colours of a mosaic's first 2 x 2 pixels. A raw file knows its own.")
        self.bits = QSpinBox()
        self.bits.setRange(7, 16)
        self.bits.setSpecialValueText("automatic")
        self.encoding = Picker(ENCODINGS)
        self.encoding.setToolTip("auto takes 8-bit pictures as sRGB, and the others as linear.")
        self.plot = ThemedPlot(self.viewer, y_label="Response")
        self.plot.setFixedHeight(170)
        self.plot.hide()
        self.use_button, self.save_button = QPushButton("Use in Reconstruct"), QPushButton("Save camera...")
        self.footer.addWidget(row(self.use_button, self.save_button))
        for button, action_taken in ((self.use_button, self._use), (self.save_button, self._save)):
            button.setEnabled(False)
            button.clicked.connect(action_taken)
        self.job.failed.connect(self._name_field)

    def add_storage_rows(self) -> None:
        self.form.addRow("Dark frames", with_folder_button(self.dark))
        self.form.addRow("Bayer pattern", self.bayer)
        self.form.addRow("Bit depth", self.bits)
        self.form.addRow("Encoding", self.encoding)

    def add_result_rows(self, run: Callable[[], None]) -> None:
        self.add_run_rows(run)
        self.form.addRow(self.plot)

    def storage_options(self) -> dict[str, Any]:
        return given(
            dark=self.dark.value,
            bayer=self.bayer.value,
            bits=self.bits.value() if self.bits.value() > self.bits.minimum() else None,
            encoding=None if self.encoding.value == "auto" else self.encoding.value,
        )

    def present(self, camera: Camera, call: str, before: Camera | None = None) -> None:
        """Show a new camera, over the dashed response of the one that it came from."""
        name = camera.psf.name if before is None else f"{camera.psf.name} (refined)"
        self.result, self._layer = camera, show(camera.psf, self.viewer, name=name)
        self.plot.clear()
        colours = CHANNEL_COLOURS if camera.channels == 3 else [self.plot.foreground] * camera.channels
        for shown, dash in ((before, [4, 4]), (camera, None)):
            if shown is not None:
                for curve, colour in zip(shown.clear_response, colours, strict=True):
                    pen = {"color": self.plot.readable(colour), "width": 1 if dash else 2, "dash": dash}
                    self.plot.plot(shown.wavelengths, curve / shown.clear_response.max(), pen=pen)
        for widget in (self.plot, self.use_button, self.save_button):
            widget.show()
            widget.setEnabled(True)
        self.message.say(*calibration_report(camera)[0 if before is None else -1 :])
        self.offer_python(f"camera = {call}")

    def _use(self) -> None:
        if self.result is not None and self._layer not in self.viewer.layers:
            self._layer = show(self.result.psf, self.viewer)
        hand_over_psf(self.viewer, self._layer)

    def _save(self) -> None:
        camera = self.result
        path = ask_where_to_save(self, "camera.ome.tif", STACK_FILES)
        if path and camera is not None:
            self.job.save(path, lambda _: write_camera(path, camera))

    def _name_field(self, error: Exception) -> None:
        if isinstance(error, MissingInputError) and error.argument == "bayer":
            self.message.fail(re.sub(r'Pass bayer="(\w+)"', r"Set the Bayer pattern to \1", str(error)))


def given(**options: Any) -> dict[str, Any]:
    """Return the options that are set, with paths as text, so that they also read as Python."""
    return {
        name: str(value) if isinstance(value, Path) else value for name, value in options.items() if value
    }
