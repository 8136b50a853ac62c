"""Opening and saving through napari, and the Open Cube and Load PSF widgets."""

import numpy as np
import pytest
import scipy.io
from napari.components import ViewerModel
from npe2 import PluginManager
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog

import napari_pinwheel as pw
from napari_pinwheel.plugin.widgets.common import open_widget
from napari_pinwheel.plugin.widgets.load_psf import LoadPSFWidget

PLUGIN = "napari-pinwheel"
CUBE = pw.Cube(np.random.default_rng(0).random((4, 12, 3), np.float32), [450, 500, 600, 700], unit="radiance")


@pytest.fixture(autouse=True)
def discovered():
    PluginManager.instance().discover()


def finish(qtbot, panel):
    qtbot.waitUntil(lambda: not panel.job.running)


@pytest.mark.parametrize("suffix", [".ome.tif", ".hdr", ".ome.zarr", ".mat"])
def test_a_layer_is_saved_and_opened_beside_the_others(tmp_path, suffix):
    viewer, path = ViewerModel(), str(tmp_path / f"scene{suffix}")
    assert path in pw.show(CUBE, viewer).save(path)
    (layer,) = viewer.open(path, plugin=PLUGIN)
    cube = pw.Cube.from_layer(layer)
    np.testing.assert_equal([cube.data, cube.wavelengths], [CUBE.data, CUBE.wavelengths])
    assert (len(viewer.layers), layer.name, cube.unit) == (2, "scene", "radiance")


def test_envi_data_without_a_suffix_is_offered_but_a_png_is_not(tmp_path):
    pw.write_cube(tmp_path / "scene_2.hdr", CUBE)
    (tmp_path / "scene_2.img").rename(tmp_path / "scene_2")
    assert ViewerModel().open(tmp_path / "scene_2", plugin=None)[0].data.shape == CUBE.shape
    readers = PluginManager.instance().iter_compatible_readers(str(tmp_path / "scene_2.png"))
    assert PLUGIN not in [reader.plugin_name for reader in readers]


def test_no_wavelengths_are_made_up_and_an_image_stays_an_image(tmp_path):
    viewer = ViewerModel()
    scipy.io.savemat(tmp_path / "bare.mat", {"x": np.ones((20, 30, 4))})
    (layer,) = viewer.open(tmp_path / "bare.mat", plugin=PLUGIN)
    assert (layer.data.shape, layer.rgb, "wavelengths" in layer.metadata) == ((4, 20, 30), False, False)
    with pytest.raises(pw.MissingInputError, match="no wavelengths"):
        layer.save(str(tmp_path / "bare.ome.tif"))
    pw.write_image(tmp_path / "capture.tif", np.ones((20, 30, 3), np.uint16))
    assert viewer.open(tmp_path / "capture.tif", plugin=PLUGIN)[0].rgb


def test_an_ambiguous_file_is_asked_about(make_napari_viewer, qtbot, tmp_path):
    viewer = make_napari_viewer()
    PluginManager.instance().discover()
    np.savez(tmp_path / "two.npz", dark=0 * CUBE.data, scene=CUBE.data, wavelengths=CUBE.wavelengths)
    assert viewer.open(tmp_path / "two.npz", plugin=PLUGIN) == []
    widget = open_widget(viewer, "Open Cube")
    finish(qtbot, widget)
    assert "Set 'Array', one of: dark" in widget.message.text()
    assert widget.file.variable.isVisibleTo(widget)
    widget.file.variable.setText("scene")
    widget.run_button.click()
    finish(qtbot, widget)
    np.testing.assert_equal(viewer.layers[0].data, CUBE.data)


def test_load_psf_applies_its_fields_to_a_layer(qtbot):
    stored = np.random.default_rng(0).random((9, 9, 5), np.float32)
    widget = LoadPSFWidget(ViewerModel())
    qtbot.addWidget(widget)
    widget.file.source.choose(widget.viewer.add_image(stored))
    widget.file.wavelengths.setText("0.42 to 0.66")
    widget.file.wavelength_unit.choose("um")
    widget.file.band_axis.setValue(2)
    finish(qtbot, widget)
    assert "5 bands" in widget.message.text()
    np.testing.assert_allclose(widget.psf.wavelengths, [420, 480, 540, 600, 660])
    np.testing.assert_array_equal(widget.psf.data, np.moveaxis(stored, 2, 0))


def test_load_psf_asks_prepares_and_saves(qtbot, tmp_path, monkeypatch):
    stored = np.full((21, 21, 4, 3, 2), 7.0)
    stored[5, 14, :, :, 1] += np.arange(1, 13).reshape(4, 3)
    scipy.io.savemat(tmp_path / "psf.mat", {"psf": stored})
    widget = LoadPSFWidget(ViewerModel())
    qtbot.addWidget(widget)
    widget.file.source.choose(tmp_path / "psf.mat")
    finish(qtbot, widget)
    assert widget.file.wavelengths.isVisibleTo(widget) and not widget.add_button.isEnabled()
    qtbot.keyClicks(widget.file.wavelengths, "400 to 700 by 100")
    qtbot.keyClick(widget.file.wavelengths, Qt.Key.Key_Return)
    finish(qtbot, widget)
    assert "2 stacks" in widget.message.text()
    widget.file.index.setValue(1)
    finish(qtbot, widget)
    assert "off centre" in widget.message.text() and "rim is bright" in widget.message.text()

    widget.remove_background.click()
    widget.centre.click()
    widget.window_size.setValue(5)
    finish(qtbot, widget)
    widget.add_button.click()
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "ready.ome.tif"), ""))
    widget.save_button.click()
    finish(qtbot, widget)
    expected = np.zeros((3, 4, 5, 5))
    expected[..., 2, 2] = np.arange(1, 13).reshape(4, 3).T
    for psf in (pw.PSFStack.from_layer(widget.viewer.layers[0]), pw.read_psf(tmp_path / "ready.ome.tif")):
        np.testing.assert_equal(psf.data, expected)
