"""Train, driven through its controls."""

import shutil
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from napari.components import ViewerModel

import napari_pinwheel as pw
from napari_pinwheel.plugin.widgets.train import TrainWidget
from napari_pinwheel.reconstruction.weight_files import read_record
from napari_pinwheel.training.recipes import RECIPES

NM = np.arange(400, 701, 30)
PATIENCE_MS = 120_000


@pytest.fixture
def widget(qtbot, tmp_path, monkeypatch):
    monkeypatch.setitem(RECIPES, ("xu", "narrow"), replace(RECIPES["xu", "narrow"], width=4, patch=16))
    rng = np.random.default_rng(0)
    (tmp_path / "scenes").mkdir()
    np.save(tmp_path / "scenes" / "a.npy", rng.random((len(NM), 32, 32)))
    pw.write_psf(tmp_path / "psf.ome.tif", pw.PSFStack(rng.random((len(NM), 5, 5)), NM))
    widget = TrainWidget(ViewerModel())
    qtbot.addWidget(widget)
    widget.camera.psf.choose(tmp_path / "psf.ome.tif")
    widget.camera.response.choose("Nikon 5100")
    widget.scenes.choose(tmp_path / "scenes")
    widget.output.choose(tmp_path / "mine v1.2")
    widget.method.choose("xu")
    widget.preset.choose("narrow")
    return widget


def test_it_asks_for_wavelengths_draws_stops_and_resumes(widget, qtbot, tmp_path):
    with qtbot.waitSignal(widget.job.failed, timeout=PATIENCE_MS):
        widget.run_button.click()
    assert widget.scene_wavelengths.isVisibleTo(widget)
    widget.scene_wavelengths.setText("400 to 700 by 30")
    widget.run_button.click()
    qtbot.waitUntil(
        lambda: widget.loss_curve.xData is not None and len(widget.loss_curve.xData) > 1, timeout=PATIENCE_MS
    )
    first_score = widget.score_curve.yData[0]
    widget.job.cancel_button.click()
    assert "resume" in widget.message.text()
    assert not (tmp_path / "mine v1.2.safetensors").exists()

    widget.minutes.setValue(0.02)
    with qtbot.waitSignal(widget.job.succeeded, timeout=PATIENCE_MS):
        widget.run_button.click()
    record = read_record(tmp_path / "mine v1.2.safetensors")
    assert record["method"] == "xu"
    assert record["curve"][0]["psnr"] == first_score
    assert record["curve"][0]["minutes"] == widget.score_curve.xData[0]
    assert "pw.train(" in widget.python.toPlainText()

    with qtbot.waitSignal(widget.job.failed, timeout=PATIENCE_MS):
        widget.run_button.click()
    assert "already exists" in widget.message.text()


def test_pressing_twice_and_deleting_the_scenes_still_gives_weights(widget, qtbot, tmp_path):
    widget.scene_wavelengths.setText("400 to 700 by 30")
    widget.minutes.setValue(0.02)
    endings = []
    widget.job.failed.connect(endings.append)
    widget.job.succeeded.connect(lambda: endings.append("saved"))
    widget.run_button.click()
    widget.run_button.click()
    qtbot.waitUntil(lambda: widget.loss_curve.xData is not None, timeout=PATIENCE_MS)
    shutil.rmtree(tmp_path / "scenes")
    qtbot.waitUntil(lambda: not widget.job.running, timeout=PATIENCE_MS)
    assert endings == ["saved"]
    assert read_record(tmp_path / "mine v1.2.safetensors")["steps"] > 1


def test_it_needs_somewhere_to_save(widget):
    widget.output.choose(None)
    widget.run_button.click()
    assert widget.message.is_error
    assert not widget.job.running


def test_training_beside_a_real_window_does_not_crash(widget, tmp_path):
    """A new process, since it matters that OpenGL's driver loads before Triton."""
    script = """
import napari, napari_pinwheel as pw
napari.Viewer().screenshot()
psf = pw.read_psf("psf.ome.tif")
camera = pw.Camera(psf, pw.Response([psf.wavelengths], psf.wavelengths))
pw.train("scenes", camera, method="jeon", steps=1, scene_wavelengths=psf.wavelengths, output="w.safetensors")
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    assert read_record(tmp_path / "w.safetensors")["steps"] == 1
