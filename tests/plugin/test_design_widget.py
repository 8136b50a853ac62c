import numpy as np
import pytest
from napari.components import ViewerModel
from npe2 import PluginManager
from qtpy.QtCore import Qt, QTimer
from qtpy.QtWidgets import QFileDialog, QMessageBox

import napari_pinwheel as pw
from napari_pinwheel.plugin.widgets.common import open_widget
from napari_pinwheel.plugin.widgets.design import DesignWidget
from napari_pinwheel.plugin.widgets.reconstruct import ReconstructWidget
from napari_pinwheel.sample import sample_folder

SMALL = pw.Design.preset("Jeon 2019").replace(feature_um=5, size=21, band_step_nm=40, step_nm=100.123456789)


def settle(qtbot, *panels):
    qtbot.waitUntil(lambda: not any(panel.job.running for panel in panels), timeout=30_000)


def type_into(qtbot, control, text):
    control.selectAll()
    qtbot.keyClicks(control, text)
    qtbot.keyClick(control, Qt.Key.Key_Return)


def opened(qtbot, viewer, folder):
    widget = DesignWidget(viewer)
    pw.write_design(folder / "small.toml", SMALL)
    widget.source.choose(folder / "small.toml")
    settle(qtbot, widget)
    return widget


@pytest.fixture
def widget(qtbot, tmp_path):
    widget = opened(qtbot, ViewerModel(), tmp_path)
    qtbot.addWidget(widget)
    return widget


def test_preview_layers_may_be_deleted_at_any_moment(qtbot, widget):
    layers, names = widget.viewer.layers, sorted(layer.name for layer in widget.viewer.layers)
    layers.clear()
    deleting = layers.events.inserted.connect(lambda _: QTimer.singleShot(0, layers.clear))
    widget.parameters.fields["wings"].box.setValue(4)
    settle(qtbot, widget)
    assert not widget.message.is_error and not layers
    assert widget.design == SMALL.replace(wings=4)
    layers.events.inserted.disconnect(deleting)
    widget.parameters.fields["wings"].box.setValue(2)
    settle(qtbot, widget)
    assert sorted(layer.name for layer in layers) == names
    assert widget.design == SMALL.replace(wings=2)


def test_edits_update_the_same_layers_and_only_the_last_counts(qtbot, widget):
    mine = widget.viewer.add_image(np.ones((8, 8)), name="Design PSF of mine")
    layers = list(widget.viewer.layers)
    for wings in (6, 5, 2):
        widget.parameters.fields["wings"].box.setValue(wings)
    assert not widget.buttons["Simulate"].isEnabled()
    settle(qtbot, widget)
    expected = SMALL.replace(wings=2)
    assert widget.design == expected
    assert list(widget.viewer.layers) == layers and mine.data.shape == (8, 8)
    np.testing.assert_array_equal(layers[0].data, expected.doe.height_map.height_nm)
    assert layers[1].data.shape == (21, 7 * 21, 3)
    shown = pw.PSFStack.from_layer(layers[2])
    np.testing.assert_array_equal(shown.data, expected.psf().data)
    np.testing.assert_allclose(widget.plots.share.listDataItems()[0].yData, 1 - shown.halo)


def test_one_psf_is_shown_before_the_rest_and_deleted_layers_come_back(qtbot, widget):
    widget.viewer.layers.clear()
    shapes = []
    widget.first_look_shown.connect(lambda: shapes.extend(layer.data.shape for layer in widget.viewer.layers))
    widget.parameters.fields["size"].box.setValue(15)
    settle(qtbot, widget)
    assert shapes == [(200, 200), (15, 15, 3)]
    assert widget.viewer.layers["Design PSF"].data.shape == (7, 15, 15)


def test_a_renamed_preview_is_kept(qtbot, widget):
    kept = widget.viewer.layers["Design PSF"]
    kept.name = "three wings"
    for wings in (2, 4):
        widget.parameters.fields["wings"].box.setValue(wings)
        settle(qtbot, widget)
    np.testing.assert_array_equal(kept.data, SMALL.psf().data)
    assert [layer.name for layer in widget.viewer.layers[2:]] == ["three wings", "Design PSF"]


def test_the_preview_is_not_taken_for_the_users_camera(qtbot, widget):
    own = pw.show(SMALL.psf(), widget.viewer)
    widget.viewer.layers.reverse()
    reconstruct = ReconstructWidget(widget.viewer)
    qtbot.addWidget(reconstruct)
    assert reconstruct.camera.psf.value is own


def test_a_cancelled_preview_can_be_resumed(qtbot, widget):
    widget.parameters.fields["wings"].box.setValue(2)
    assert widget.resume_button.isHidden()
    widget.job.cancel_button.click()
    assert not widget.resume_button.isHidden()
    widget.resume_button.click()
    settle(qtbot, widget)
    assert widget.design == SMALL.replace(wings=2) and widget.resume_button.isHidden()


def test_the_mtf_plot_fits_the_dock(qtbot, widget):
    widget.resize(widget.sizeHint())
    widget.show()
    qtbot.waitExposed(widget)
    assert widget.plots.mtf.plotItem.width() <= widget.plots.mtf.width()


def test_typed_and_automatic_values_reach_the_design(qtbot, widget):
    fields = widget.parameters.fields
    type_into(qtbot, fields["diameter_mm"].box, "1,2")
    type_into(qtbot, fields["material"].lineEdit(), "1.6")
    fields["step_nm"].automatic.click()
    fields["object_depth_m"].automatic.click()
    settle(qtbot, widget)
    assert widget.design == SMALL.replace(diameter_mm=1.2, material=1.6, step_nm=None, object_depth_m=2)
    assert fields["step_nm"].box.value() == pytest.approx(660 / 0.6 / 16)


def test_a_refusal_and_a_loss_are_shown(qtbot, widget):
    widget.parameters.fields["diameter_mm"].box.setValue(500)
    settle(qtbot, widget)
    assert widget.message.is_error and "16384" in widget.message.text()
    assert not any(button.isEnabled() for button in widget.buttons.values())
    widget.parameters.fields["diameter_mm"].box.setValue(1)
    widget.parameters.fields["levels"].box.setValue(4)
    settle(qtbot, widget)
    assert "reach 300 nm" in widget.message.text() and not widget.message.is_error


def test_a_height_map_asks_for_its_scales(qtbot, widget, tmp_path):
    np.save(tmp_path / "mine.npy", SMALL.doe.height_map.height_nm / 1000)
    widget.source.choose(tmp_path / "mine.npy")
    settle(qtbot, widget)
    feature = widget.parameters.fields["feature_um"]
    assert "feature size" in widget.message.text()
    assert widget.parameters.currentWidget().isAncestorOf(feature)
    feature.automatic.click()
    feature.box.setValue(5)
    settle(qtbot, widget)
    assert "unit" in widget.message.text()
    widget.parameters.fields["height_unit"].setCurrentIndex(1)
    settle(qtbot, widget)
    np.testing.assert_allclose(widget.psf.data, SMALL.psf(widget.psf.wavelengths).data, atol=1e-6)


def test_the_score_follows_the_design_and_the_best_of_a_sweep_is_applied(qtbot, widget):
    sweep = widget.sweep
    sweep.run_button.click()
    settle(qtbot, sweep)
    assert "Choose a sensor" in sweep.message.text()
    widget.score.response.choose("Nikon 5100")
    sweep.axes[0].parameter.setCurrentText("Wings")
    sweep.axes[1].parameter.setCurrentText("Levels")
    for axis in sweep.axes:
        axis.count.setValue(2)
    sweep.run_button.click()
    settle(qtbot, sweep)
    sweep.apply_button.click()
    settle(qtbot, widget, widget.score)
    sensor = pw.builtin_response("Nikon 5100")
    best = pw.sweep_design(SMALL, {"wings": [2, 5], "levels": [8, 24]}, sensor).best
    assert widget.design == best
    for curve, error in zip(widget.score.plot.listDataItems(), pw.score_design(best, sensor), strict=True):
        np.testing.assert_allclose(curve.yData, error.values)


def test_saving_and_exporting(qtbot, widget, tmp_path, monkeypatch):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "out.toml"), ""))
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path))
    for button in ("Save...", "Masks..."):
        widget.buttons[button].click()
        qtbot.waitUntil(lambda: not widget.file_job.running)
    assert pw.read_design(tmp_path / "out.toml") == SMALL
    widget.parameters.fields["levels"].box.setValue(4)
    settle(qtbot, widget)
    for answer, levels in ((QMessageBox.StandardButton.No, 16), (QMessageBox.StandardButton.Yes, 4)):
        monkeypatch.setattr(QMessageBox, "question", lambda *_, answer=answer: answer)
        widget.buttons["Masks..."].click()
        qtbot.waitUntil(lambda: not widget.file_job.running)
        assert pw.read_masks(tmp_path).levels == levels


def test_one_click_hands_over_psfs_that_later_edits_leave_alone(qtbot, make_napari_viewer, tmp_path):
    viewer = make_napari_viewer()
    if "napari-pinwheel" not in PluginManager.instance():
        PluginManager.instance().register(sample_folder().parent / "napari.yaml")
    widget = opened(qtbot, viewer, tmp_path)
    viewer.window.add_dock_widget(widget)
    widget.score.response.choose("Nikon 5100")
    for name in ("Simulate", "Reconstruct"):
        widget.buttons[name].click()
    widget.parameters.fields["wings"].box.setValue(2)
    settle(qtbot, widget, widget.score)
    assert len(viewer.layers) == 4
    for name in ("Simulate", "Reconstruct"):
        camera = open_widget(viewer, name).camera.loader()().value
        np.testing.assert_array_equal(camera.psf.data, SMALL.psf().data)
        assert camera.response.name == "Nikon 5100" and camera.psf.halo is not None
