"""Make docs/images/train.png. Needs a display, such as `xvfb-run`."""

import os
import tempfile
import time
from pathlib import Path

import napari
from qtpy.QtWidgets import QApplication

import napari_pinwheel as pw
from napari_pinwheel.plugin.widgets.train import TrainWidget
from napari_pinwheel.sample import load_sample, sample_folder

IMAGE = Path(__file__).resolve().parents[1] / "images" / "train.png"

with tempfile.TemporaryDirectory() as folder:
    os.chdir(folder)
    pw.write_cube("cubes/chart.ome.tif", load_sample().truth)
    viewer = napari.Viewer()
    viewer.window.resize(1000, 760)
    widget = TrainWidget(viewer)
    dock = viewer.window.add_dock_widget(widget, name="Train")
    widget.scenes.choose(Path("cubes"))
    widget.camera.psf.choose(sample_folder() / "psf.ome.tif")
    widget.camera.response.choose(sample_folder() / "response.csv")
    widget.method.choose("jeon")
    widget.minutes.setValue(1)
    widget.output.choose(Path("jeon.safetensors"))
    widget.run_button.click()
    while widget.job.running and widget.job.bar.value() < 70:
        QApplication.processEvents()
        time.sleep(0.1)
    dock.grab().save(str(IMAGE))
    widget.job.cancel()
    viewer.close()
