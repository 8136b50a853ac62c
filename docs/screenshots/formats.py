"""Make docs/images/load_psf.png from a simulated measurement. Needs a display, such as `xvfb-run`."""

import tempfile
import time
from pathlib import Path

import napari
import numpy as np
from PIL import Image
from qtpy.QtWidgets import QApplication

import napari_pinwheel as pw
from napari_pinwheel.plugin.widgets.common import open_widget
from napari_pinwheel.sample import load_sample

true = load_sample().camera.psf
lamp = np.linspace(0.4, 1, len(true.wavelengths))[:, None, None]
frames = np.pad(2e5 * lamp * true.data, ((0, 0), (30, 8), (4, 34))) + 64
measured = pw.PSFStack(np.random.default_rng(0).normal(frames, 1), true.wavelengths, name="simulated pinhole")

viewer = napari.Viewer()
viewer.window.resize(1366, 740)
widget = open_widget(viewer, "Load PSF")
with tempfile.TemporaryDirectory() as folder:
    pw.write_psf(Path(folder) / "pinhole.ome.tif", measured)
    widget.file.source.choose(Path(folder) / "pinhole.ome.tif")
    for action in (
        widget.remove_background.click,
        widget.centre.click,
        lambda: widget.window_size.setValue(49),
        widget.add_button.click,
    ):
        action()
        deadline = time.monotonic() + 0.5
        while widget.job.running or time.monotonic() < deadline:
            QApplication.processEvents()
            time.sleep(0.02)
picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)[..., :3])
picture.quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(
    Path(__file__).parents[1] / "images/load_psf.png", optimize=True
)
viewer.close()
