"""The Simulate widget: a cube in, its captures out."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from qtpy.QtWidgets import QDoubleSpinBox, QSpinBox
from skimage.util import img_as_ubyte

from ... import camera as cameras
from ...core import Cube
from ...core.encodings import STORED_ENCODINGS
from ...core.progress import Progress
from ..layers import SIMULATED_WITH, capture_data, placement
from ..libraries import load, load_torch, prepare_first_layer
from .common import CameraPicker, Picker, RunPanel, StackPicker, choice_key
from .common.run_panel import keywords


class SimulateWidget(RunPanel):
    def __init__(self, napari_viewer: Any) -> None:
        super().__init__(napari_viewer, "Simulate")
        self.cube = StackPicker(self.viewer, Cube)
        self.read_noise = QDoubleSpinBox()
        self.read_noise.setDecimals(4)
        self.read_noise.setRange(0, 1)
        self.read_noise.setSingleStep(0.001)
        self.read_noise.setValue(0.002)
        self.read_noise.setToolTip("The standard deviation of Gaussian noise, where 1 is full scale.")
        self.full_well = QSpinBox()
        self.full_well.setRange(0, 10**9)
        self.full_well.setSingleStep(1000)
        self.full_well.setSuffix(" electrons")
        self.full_well.setSpecialValueText("no shot noise")
        self.full_well.setToolTip("Electrons at full scale. Fewer give more shot noise.")
        self.encoding = Picker(STORED_ENCODINGS)
        self.seed = QSpinBox()
        self.seed.setRange(0, 10**9)
        self.seed.setToolTip("The same seed gives the same noise.")

        self.cube.add_to(self.form, "Cube")
        self.job.failed.connect(self.cube.ask_after)
        self.camera = CameraPicker(self)
        self.form.addRow("Read noise", self.read_noise)
        self.form.addRow("Full well", self.full_well)
        self.form.addRow("Encoding", self.encoding)
        self.form.addRow("Seed", self.seed)
        self.add_run_rows(self.run)

    def run(self) -> None:
        """Start the simulation that the controls describe."""
        source = self.cube.value
        load_cube, load_camera = self.cube.loader(), self.camera.loader()
        over = None if isinstance(source, Path) else source
        chosen = self.camera.chosen()
        options: dict[str, Any] = {
            "read_noise": self.read_noise.value(),
            "full_well": self.full_well.value() or None,
            "encoding": self.encoding.value,
            "seed": self.seed.value(),
        }

        def work(progress: Progress) -> tuple[Any, ...]:
            cube, camera = load_cube(), load_camera()
            load(progress, load_torch, prepare_first_layer)
            capture = cameras.simulate(camera.value, cube.value, **options, progress=progress)
            call = f"pw.simulate({', '.join([camera.code, cube.code, *keywords(options)])})"
            notes = camera.value.notes
            if options["encoding"] == "srgb":
                notes += _clipping_notes(capture.blurred, capture.clear)
                # As 8 bits, an sRGB image is still recognised once it is saved and opened again.
                capture = cameras.Capture(*(img_as_ubyte(image.clip(0, 1)) for image in capture))
                call = f"[img_as_ubyte(image.clip(0, 1)) for image in {call}]"
            return capture, cube.value.name, notes, call, {"choice": chosen, "record": camera.value.record()}

        self.job.start(work, partial(self._show_result, over, options["encoding"]))

    def _show_result(self, over: Any, encoding: str, result: tuple[Any, ...]) -> Iterator[None]:
        capture, scene, notes, call, made_with = result
        scene = scene if "simulated" in scene else f"{scene} (simulated)"
        for view in ("clear", "blurred"):
            data, arguments, _ = capture_data(getattr(capture, view), f"{view} {scene}", encoding)
            arguments["metadata"][SIMULATED_WITH] = made_with
            arguments |= {} if over is None else placement(over, data.ndim - arguments["rgb"])
            made_with = made_with | {view: choice_key(self.viewer.add_image(data, **arguments))}
            yield
        self.message.say("Added a blurred and a clear capture.", *notes)
        imports = ["from skimage.util import img_as_ubyte"] if encoding == "srgb" else []
        self.offer_python(*imports, f"blurred, clear = {call}")


def _clipping_notes(*images: np.ndarray) -> tuple[str, ...]:
    share = np.mean([np.mean(image > 1) for image in images])
    return (
        (f"{share:.2%} of the values are past full scale, and were clipped as by a camera.",) if share else ()
    )
