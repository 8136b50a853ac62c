"""The folded options of a reconstruction."""

from typing import Any

from qtpy.QtWidgets import QCheckBox, QDoubleSpinBox, QSpinBox

from ....camera import BAYER_PATTERNS
from ....camera.captures import MAX_BINNING
from ....core import MissingInputError
from ....core.encodings import ENCODINGS
from ....reconstruction.correction.options import HAZE_MODES
from ..common import ALL_FILES, Panel, Picker, ResponsePicker, with_folder_button
from .fields import Fold

FRAME_CAPTIONS = {"dark": "Dark", "flat": "Flat", "clear_dark": "Clear dark", "clear_flat": "Clear flat"}


class MoreOptions(Fold):
    def __init__(self, panel: Panel) -> None:
        super().__init__(panel, "More options")
        self.weights = Picker(none="Shipped", files="Weights (*.safetensors)")
        self.noise = QDoubleSpinBox()
        self.noise.setDecimals(4)
        self.noise.setRange(0, 1)
        self.noise.setSingleStep(0.001)
        self.noise.setSpecialValueText("estimate it")
        self.encoding = Picker(ENCODINGS)
        self.bayer = Picker(BAYER_PATTERNS, none="None, or the raw file's")
        self.bits = Picker([str(bits) for bits in range(8, 17)], none="The file's")
        self.binning = QSpinBox()
        self.binning.setRange(1, MAX_BINNING)
        self.haze = Picker(HAZE_MODES)
        self.align = QCheckBox("Align it, match exposure")
        self.align.setChecked(True)
        self.clear_response = ResponsePicker(none="As the blurred camera's")
        for caption, field, tip in (
            ("Weights", self.weights, "A file from the Train widget, for the method chosen above."),
            ("Noise", self.noise, "The noise's standard deviation, where 1 is full scale. More is smoother."),
            ("Encoding", self.encoding, "auto takes 8-bit images as sRGB, and the others as linear."),
            ("Bayer pattern", self.bayer, "The colours of a mosaic's first 2 x 2 pixels."),
            ("Bit depth", self.bits, "The sensor's, where the file is deeper."),
            ("Binning", self.binning, "Bin the images and the PSFs by this factor."),
            ("Haze", self.haze, "auto estimates it from the images. stack takes the PSF stack's whole halo."),
            ("Clear image", self.align, "Turn this off only for a pair that is known to agree."),
            ("Clear response", self.clear_response, "The clear camera's, if it has another sensor."),
        ):
            field.setToolTip(tip)
            self.form.addRow(caption, field)
        self.frames = {name: Picker(none="None", files=ALL_FILES) for name in FRAME_CAPTIONS}
        for name, picker in self.frames.items():
            picker.setToolTip("One frame, or a folder of them to average.")
            self.form.addRow(FRAME_CAPTIONS[name], with_folder_button(picker))
        panel.job.failed.connect(self._open_if_needed)

    def chosen(self) -> dict[str, Any]:
        """Return the keywords of `reconstruct` that are not at their defaults."""
        files = {name: picker.value for name, picker in {"weights": self.weights, **self.frames}.items()}
        values = {name: path and str(path) for name, path in files.items()} | {
            "noise": self.noise.value() or None,
            "encoding": self.encoding.value if self.encoding.currentIndex() else None,
            "bayer": self.bayer.value,
            "bits": self.bits.value and int(self.bits.value),
            "binning": self.binning.value() if self.binning.value() > 1 else None,
            "haze": self.haze.value if self.haze.currentIndex() else None,
            "align": None if self.align.isChecked() else False,
        }
        return {name: value for name, value in values.items() if value is not None}

    def reminder(self) -> str:
        count = len(self.chosen()) + (self.clear_response.value is not None)
        return f" ({count} set)" if count else ""

    def _open_if_needed(self, error: Exception) -> None:
        if isinstance(error, MissingInputError) and error.argument in ("weights", "bayer", "bits"):
            self.heading.setChecked(True)
