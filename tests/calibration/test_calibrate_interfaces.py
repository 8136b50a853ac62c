"""The commands and widgets give what the functions give."""

import shutil

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from npe2 import PluginManager
from qtpy.QtWidgets import QFileDialog
from typer.testing import CliRunner

import napari_pinwheel as pw
from napari_pinwheel.cli import app
from napari_pinwheel.plugin.widgets.calibrate import CalibrateWidget, RefineWidget
from napari_pinwheel.plugin.widgets.common import open_widget


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.output


def press(qtbot, widget, button):
    button.click()
    qtbot.waitUntil(lambda: not widget.job.running, timeout=60_000)
    return widget.message.text()


def repeated(widget):
    names = {"viewer": widget.viewer}
    exec(widget.python.toPlainText(), names)
    return names["camera"]


def test_from_pinholes_to_a_cube_on_the_command_line(pinholes, calibrated, make_rig, tmp_path):
    file, scene, cube = tmp_path / "camera.ome.tif", tmp_path / "scene.tif", tmp_path / "cube.ome.tif"
    arguments = [
        "calibrate",
        pinholes,
        "--lamp",
        pinholes.parent / "lamp.csv",
        "--bayer",
        "GRBG",
        "--size",
        31,
    ]
    assert "halo" in command(*arguments, "-o", file) and pw.read_camera(file) == calibrated
    with pytest.raises(pw.PinwheelError, match="already exists"):
        command(*arguments, "-o", file)
    tifffile.imwrite(scene, make_rig().photograph(np.ones((6, 130, 150))))
    command("reconstruct", scene, "--psf", file, "--binning", 2, "--method", "linear", "-o", cube)
    spectrum = np.mean(pw.read_cube(cube).data, axis=(1, 2))
    np.testing.assert_allclose(spectrum / spectrum.mean(), 1, atol=0.15)


def test_refine_command(chart, tmp_path):
    corners = " ".join(f"{row},{column}" for row, column in chart.corners)
    inputs = [chart.folder / "chart.tif", "--psf", chart.folder / "camera.ome.tif", "--light", chart.light]
    command("refine", *inputs, "--corners", corners, "-o", tmp_path / "refined.ome.tif")
    expected = pw.refine_response(chart.camera, chart.capture, chart.light, corners=chart.corners)
    assert pw.read_camera(tmp_path / "refined.ome.tif") == expected


def test_calibrate_widget(qtbot, pinholes, calibrated, tmp_path, monkeypatch):
    qtbot.addWidget(widget := CalibrateWidget(ViewerModel()))
    assert "Choose the folder" in press(qtbot, widget, widget.run_button)
    widget.folder.choose(pinholes)
    widget.lamp.choose(pinholes.parent / "lamp.csv")
    widget.window_size.setValue(31)
    assert "Set the Bayer pattern to GRBG" in press(qtbot, widget, widget.run_button)
    assert not widget.save_button.isEnabled()
    widget.bayer.choose("GRBG")
    assert "hot pixels" in press(qtbot, widget, widget.run_button)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "c.ome.tif"), ""))
    press(qtbot, widget, widget.save_button)
    assert pw.read_camera(tmp_path / "c.ome.tif") == repeated(widget) == calibrated


def test_pressing_twice_and_deleting_the_frames_keeps_the_last_calibration(qtbot, held, pinholes, tmp_path):
    qtbot.addWidget(widget := CalibrateWidget(ViewerModel()))
    widget.folder.choose(shutil.copytree(pinholes, tmp_path / "frames"))
    widget.lamp.choose(pinholes.parent / "lamp.csv")
    widget.bayer.choose("GRBG")
    widget.run_button.click()
    press(qtbot, widget, widget.run_button)
    camera = widget.result
    assert len(widget.viewer.layers) == 1
    with held(widget.job):
        widget.run_button.click()
        shutil.rmtree(tmp_path / "frames")
    qtbot.waitUntil(lambda: not widget.job.running, timeout=60_000)
    assert widget.message.is_error and "frames" in widget.message.text()
    assert widget.result is camera and widget.save_button.isEnabled()


def test_a_calibration_goes_on_to_reconstruct_with_its_own_response(make_napari_viewer, qtbot, pinholes):
    viewer = make_napari_viewer()
    PluginManager.instance().discover()
    reconstruct = open_widget(viewer, "Reconstruct")
    reconstruct.camera.response.choose("Nikon 5100")
    widget = open_widget(viewer, "Calibrate")
    widget.folder.choose(pinholes)
    widget.lamp.choose(pinholes.parent / "lamp.csv")
    widget.bayer.choose("GRBG")
    press(qtbot, widget, widget.run_button)
    widget.use_button.click()
    assert reconstruct.camera.loader()().value == widget.result


def test_refine_widget(qtbot, chart, held):
    qtbot.addWidget(widget := RefineWidget(ViewerModel()))
    layer = widget.viewer.add_image(chart.capture, rgb=True, name="chart", scale=(2, 2), translate=(5, 9))
    widget.camera.psf.choose(chart.folder / "camera.ome.tif")
    widget.chart.choose(layer)
    widget.light.choose(chart.light)
    assert "four corners" in press(qtbot, widget, widget.run_button)
    widget.mark_button.click()
    widget.corners.value.add(chart.corners)
    assert "24 of 24 patches" in press(qtbot, widget, widget.run_button)
    expected = pw.refine_response(chart.camera, chart.capture, chart.light, corners=chart.corners)
    assert widget.result == repeated(widget) == expected

    first = widget.result
    with held(widget.job):
        widget.run_button.click()
        widget.run_button.click()
        widget.viewer.layers.clear()
    qtbot.waitUntil(lambda: not widget.job.running, timeout=60_000)
    assert widget.result is not first and widget.result == expected


def test_a_raw_file_opens_as_a_linear_layer_that_still_knows_its_clipping(tmp_path, write_dng):
    counts = np.full((48, 64), 8000)
    counts[10:20, 10:20] = 16383
    path = write_dng(tmp_path / "a.dng", counts)
    PluginManager.instance().discover()
    (layer,) = ViewerModel().open(str(path), plugin="napari-pinwheel")
    np.testing.assert_allclose(layer.data[30, 30], (8000 - 512) / (16383 - 512), rtol=1e-5)
    assert pw.prepare_capture(layer).clipped[15, 15].all()
