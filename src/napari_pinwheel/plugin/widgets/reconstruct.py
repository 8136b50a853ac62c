"""The Reconstruct widget: captures in, a cube out."""

import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtWidgets import QDoubleSpinBox

from ... import reconstruction
from ...analysis.rendering import has_true_colour, picture
from ...core import Cube, PinwheelError
from ..band_axis import layer_wavelengths
from ..layers import LINEAR_GAMMA, is_source_image, placement, show, show_picture
from ..sources import MAX_CHANNELS, load_image
from .common import CameraPicker, LayerPicker, Picker, Progress, RunPanel
from .common.run_panel import keywords

IMAGE_FILES = "All files (*)"
BLURRED_WORD = re.compile("(?<![a-z])blur(?:red|ry)?(?![a-z])", re.IGNORECASE)
CLEAR_WORD = re.compile("(?<![a-z])(?:clear|sharp)(?![a-z])", re.IGNORECASE)


class ReconstructWidget(RunPanel):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Reconstruct")
        self.blurred = LayerPicker(
            self.viewer, _could_be_capture, none="None", files=IMAGE_FILES, prefers=_looks_blurred
        )
        self.blurred.setToolTip("The capture through the DOE.")
        self.clear = LayerPicker(self.viewer, _could_be_capture, none="None", files=IMAGE_FILES)
        self.clear.setToolTip("Optional: the same view without the DOE, aligned and equally exposed.")
        self.method = Picker(reconstruction.METHODS)
        self.encoding = Picker(reconstruction.ENCODINGS)
        self.encoding.setToolTip("auto takes 8-bit images as sRGB, and the others as linear.")
        self.noise = QDoubleSpinBox()
        self.noise.setDecimals(4)
        self.noise.setRange(0, 1)
        self.noise.setSingleStep(0.001)
        self.noise.setSpecialValueText("estimate it")
        self.noise.setToolTip("The noise's standard deviation, where 1 is full scale. More is smoother.")

        self.form.addRow("Blurred image", self.blurred)
        self.form.addRow("Clear image", self.clear)
        self.camera = CameraPicker(self)
        self.form.addRow("Method", self.method)
        self.form.addRow("Encoding", self.encoding)
        self.form.addRow("Noise", self.noise)
        self.add_run_rows(self.run)

        self._partner: Any = None
        self.blurred.changed.connect(self._pair_clear_image)
        self.clear.relisted.connect(self._pair_clear_image)
        self._pair_clear_image()

    def run(self) -> None:
        """Start the reconstruction that the controls describe."""
        chosen = {"blurred": self.blurred.value, "clear": self.clear.value}
        sources = {view: source for view, source in chosen.items() if source is not None}
        load_camera = self.camera.loader()
        method, encoding, noise = self.method.value, self.encoding.value, self.noise.value() or None
        first = next(iter(sources.values()), None)
        place = {} if first is None or isinstance(first, Path) else placement(first, ndim=3)

        def work(progress: Progress) -> tuple[Cube, np.ndarray, str]:
            if first is None:
                raise PinwheelError("Choose a blurred image, a clear image or both.")
            if chosen["blurred"] == chosen["clear"]:
                raise PinwheelError("The blurred and the clear image are the same. Set one of them to None.")
            camera = load_camera()
            images = {view: load_image(source) for view, source in sources.items()}
            options: dict[str, Any] = {"method": method, "encoding": encoding}
            if noise is not None:
                options["noise"] = noise
            inputs = {view: image.value for view, image in images.items()}
            cube = reconstruction.reconstruct(camera.value, **inputs, **options, progress=progress)
            cube.name = _cube_name(first, sources)
            arguments = [camera.code, *(f"{view}={image.code}" for view, image in images.items())]
            call = f"pw.reconstruct({', '.join([*arguments, *keywords(options)])})"
            return cube, picture(cube), call

        self.job.start(work, partial(self._show_result, place))

    def _show_result(self, place: dict[str, Any], result: tuple[Cube, np.ndarray, str]) -> None:
        cube, pixels, call = result
        layer = show(cube, self.viewer, gamma=LINEAR_GAMMA, **place)
        kind = "true colour" if has_true_colour(cube.wavelengths) else "false colour"
        colour = show_picture(self.viewer, layer, pixels, kind)
        # The cube goes on top, or the slider would seem to do nothing.
        layers = self.viewer.layers
        layers.move(layers.index(colour), layers.index(layer))
        layers.selection.active = layer
        self.message.say(*cube.notes)
        self.offer_python(f"cube = {call}", "pw.show(cube, viewer)")

    def _pair_clear_image(self) -> None:
        """Keep "x clear" beside "x blurred", since fusing two different scenes gives nonsense."""
        blurred = self.blurred.value
        if blurred is None:
            return
        scene = BLURRED_WORD.sub("*", blurred.name)
        matches = (layer for layer in self.clear.layers if CLEAR_WORD.sub("*", layer.name) == scene)
        partner = next((layer for layer in matches if layer is not blurred), None)
        if partner is not self._partner:
            if self.clear.value is self._partner:
                self.clear.choose(partner)
            self._partner = partner


def _could_be_capture(layer: Any) -> bool:
    if not is_source_image(layer) or layer_wavelengths(layer) is not None:
        return False
    shape = layer.data.shape
    return len(shape) == 2 or (len(shape) == 3 and min(shape[0], shape[2]) <= MAX_CHANNELS)


def _looks_blurred(layer: Any) -> bool:
    is_photograph = layer.rgb or layer.source.path is not None
    return bool(BLURRED_WORD.search(layer.name)) or (is_photograph and not CLEAR_WORD.search(layer.name))


def _cube_name(first: Any, sources: dict[str, Any]) -> str:
    mode = "fusion" if len(sources) == 2 else "blur-only" if "blurred" in sources else "clear-only"
    name = first.stem if isinstance(first, Path) else first.name
    scene = CLEAR_WORD.sub("", BLURRED_WORD.sub("", name)).strip(" _-")
    return f"{mode} cube {scene}".strip()
