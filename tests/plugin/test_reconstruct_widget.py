"""Reconstruct and Simulate, driven through their controls."""

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from napari.layers._layer_actions import _duplicate_layer
from napari.layers._source import layer_source
from npe2 import PluginManager

import napari_pinwheel as pw
from napari_pinwheel.io.layer_images import layer_image, raw_file
from napari_pinwheel.plugin.samples import chart_sample, open_demo
from napari_pinwheel.plugin.widgets.common import hand_over_psf, open_widget
from napari_pinwheel.plugin.widgets.reconstruct import ReconstructWidget
from napari_pinwheel.plugin.widgets.simulate import SimulateWidget
from napari_pinwheel.sample import sample_folder

RESPONSE = sample_folder() / "response.csv"
CROP = np.s_[160:240, 20:116]


@pytest.fixture(scope="module")
def psf(sample):
    stack = sample.camera.psf
    return pw.PSFStack(stack.data[:, 24:41, 24:41], stack.wavelengths, name="psf")


@pytest.fixture(scope="module")
def camera(psf):
    return pw.Camera(psf, pw.read_response(RESPONSE))


@pytest.fixture(scope="module")
def scene(sample):
    return pw.Cube(np.asarray(sample.truth.data)[:, *CROP], sample.truth.wavelengths, name="scene")


@pytest.fixture(scope="module")
def capture(camera, scene):
    return pw.simulate(camera, scene)


@pytest.fixture
def widget(qtbot):
    widget = ReconstructWidget(ViewerModel())
    qtbot.addWidget(widget)
    widget.camera.response.choose(RESPONSE)
    return widget


def press(widget, qtbot, button=None):
    (button or widget.run_button).click()
    assert widget.message.is_error or not widget.run_button.isEnabled()
    qtbot.waitUntil(widget.run_button.isEnabled, timeout=120_000)
    return widget.message.text()


def result(widget, qtbot, button=None):
    text = press(widget, qtbot, button)
    assert not widget.message.is_error, text
    return pw.Cube.from_layer(widget.viewer.layers.selection.active)


def repeat(widget):
    names = {"viewer": widget.viewer}
    exec(widget.python.toPlainText(), names)
    return names


def test_from_opened_files_to_a_cube_layer_and_again_from_python(
    make_napari_viewer, qtbot, tmp_path, psf, camera, capture
):
    viewer = make_napari_viewer()
    images = {view: (image.clip(0, 1) * 65535).astype(np.uint16) for view, image in capture._asdict().items()}
    pw.write_image(tmp_path / "it's clear.tif", images["clear"])
    pw.write_image(tmp_path / "it's blurred.png", images["blurred"])
    pw.write_psf(tmp_path / "psf.ome.tif", psf)
    widget = ReconstructWidget(viewer)
    viewer.window.add_dock_widget(widget)
    for name in ("it's clear.tif", "it's blurred.png", "psf.ome.tif"):
        viewer.open(tmp_path / name, plugin="napari")
    before = [layer.data.copy() for layer in viewer.layers]
    widget.camera.response.choose(RESPONSE)

    cube = result(widget, qtbot)

    np.testing.assert_allclose(cube.data, pw.reconstruct(camera, **images).data, atol=1e-5)
    assert viewer.layers[-2].rgb
    assert viewer.dims.axis_labels[0] == "540 nm"
    assert all(map(np.array_equal, before, (layer.data for layer in viewer.layers), strict=False))
    repeat(widget)
    assert len(viewer.layers) == 6
    np.testing.assert_allclose(viewer.layers[-1].data, cube.data, atol=1e-5)


def test_a_duplicate_stands_for_its_file_until_it_is_edited(widget, psf, capture, tmp_path):
    PluginManager.instance().discover()
    layers = widget.viewer.layers

    def duplicate():
        _duplicate_layer(layers)
        return layers[-1]

    pw.write_image(tmp_path / "shot.png", capture.blurred)
    widget.viewer.open(tmp_path / "shot.png", plugin="napari")
    shot = duplicate()
    assert layer_image(shot)[0].dtype == np.uint16
    shot.data[0] += 1
    assert layer_image(shot)[0] is shot.data

    with layer_source(path="shot.dng"):
        widget.viewer.add_image(capture.blurred)
    raw = duplicate()
    assert raw_file(raw).name == "shot.dng"
    raw.data[0] += 1
    assert raw_file(raw) is None

    pw.write_psf(tmp_path / "psf.ome.tif", psf)
    widget.viewer.open(tmp_path / "psf.ome.tif", plugin="napari")
    widget.camera.psf.choose(stack := duplicate())
    np.testing.assert_array_equal(widget.camera.psf.loader()().value.wavelengths, psf.wavelengths)
    stack.data[-1] += 1
    with pytest.raises(pw.PinwheelError, match="no wavelengths"):
        widget.camera.psf.loader()()


def test_demo_recovers_the_sample_and_other_widgets_hand_over_psfs(make_napari_viewer, qtbot, sample, psf):
    viewer = make_napari_viewer()

    if "napari-pinwheel" not in PluginManager.instance():
        PluginManager.instance().register(sample_folder().parent / "napari.yaml")
    widget = open_widget(open_demo(viewer), "Reconstruct")
    qtbot.waitUntil(widget.run_button.isEnabled, timeout=120_000)
    error = viewer.layers["fusion cube (simulated)"].data - np.asarray(sample.truth.data)
    assert np.sqrt(np.mean(error**2)) < 0.04
    assert viewer.canvas.grid.enabled

    layer = pw.show(psf)
    assert not viewer.canvas.grid.enabled
    assert hand_over_psf(viewer, layer) is widget
    assert (widget.camera.psf.value, widget.camera.response.value) == (layer, None)
    simulate = hand_over_psf(viewer, layer, "Simulate", response="Nikon 5100")
    assert simulate.camera.response.currentText() == "Nikon 5100"
    assert all(panel.minimumSizeHint().height() < 300 for panel in (widget, simulate))


def test_each_missing_input_is_asked_for_in_turn(widget, qtbot, psf, capture, tmp_path):
    assert "Choose a blurred image" in press(widget, qtbot)
    widget.viewer.add_image(capture.blurred, rgb=True)
    assert "Choose a PSF stack" in press(widget, qtbot)
    tifffile.imwrite(tmp_path / "bare.tif", psf.data)
    widget.camera.psf.choose(tmp_path / "bare.tif")
    assert widget.camera.psf.wavelengths.isHidden()
    assert "no wavelengths" in press(widget, qtbot)
    assert not widget.camera.psf.wavelengths.isHidden()
    qtbot.keyClicks(widget.camera.psf.wavelengths, "420 to 660 by 10")
    widget.camera.response.choose(None)
    assert "Choose the sensor's response" in press(widget, qtbot)
    widget.camera.response.setCurrentText("Canon 5D Mark II")
    widget.options.noise.setValue(0.01)
    cube = result(widget, qtbot)
    assert cube.provenance["noise_setting"] == 0.01
    np.testing.assert_allclose(repeat(widget)["cube"].data, cube.data, atol=1e-5)


def test_bad_image_gives_a_message_and_no_layer(widget, qtbot, psf, capture):
    pw.show(psf, widget.viewer)
    widget.viewer.add_image(capture.blurred, name="blurred")
    widget.viewer.add_image(capture.clear[:70], name="clear")
    widget.options.align.click()
    assert "same size" in press(widget, qtbot)
    widget.clear.setCurrentText("blurred")
    assert "are the same" in press(widget, qtbot)
    assert len(widget.viewer.layers) == 3


def test_cancel_adds_nothing_and_deleting_inputs_meanwhile_is_harmless(widget, qtbot, psf, capture):
    pw.show(psf, widget.viewer)
    image = widget.viewer.add_image(capture.blurred, scale=(2, 2), translate=(5, 7), units=("um", "um"))
    widget.run_button.click()
    widget.job.cancel_button.click()
    assert widget.message.text() == "Cancelled."
    with qtbot.waitSignal(widget.job.succeeded, timeout=120_000):
        widget.run_button.click()
        widget.viewer.layers.clear()
    assert len(widget.viewer.layers) == 2
    for layer in widget.viewer.layers:
        np.testing.assert_allclose(layer.extent.world[:, -2:], image.extent.world)


def test_clear_image_is_paired_only_with_its_own_scene(widget, capture):
    for name in ("a_blurred", "b_clear", "nuclear", "b_blurred"):
        widget.viewer.add_image(capture.clear, name=name)
    assert (widget.blurred.currentText(), widget.clear.value) == ("a_blurred", None)
    widget.blurred.setCurrentText("b_blurred")
    assert widget.clear.currentText() == "b_clear"
    widget.blurred.setCurrentText("a_blurred")
    assert widget.clear.value is None


def test_the_clear_image_from_the_same_folder_is_preferred(widget, capture):
    def opened(folder, name):
        with layer_source(path=f"{folder}/{name}.tif"):
            return widget.viewer.add_image(capture.clear, name=name)

    elsewhere, _ = opened("s1", "clear"), opened("s2", "blurred")
    assert widget.clear.value is elsewhere
    assert opened("s2", "clear") is widget.clear.value


@pytest.mark.parametrize("renamed", ["x blurred", "x clear"])
def test_a_pair_survives_renaming(widget, capture, renamed):
    blurred, clear = (widget.viewer.add_image(capture.clear, name=name) for name in ("x blurred", "x clear"))
    widget.viewer.layers[renamed].name = "photo"
    assert (widget.blurred.value, widget.clear.value) == (blurred, clear)


def test_the_newest_simulation_is_followed_with_its_camera_unless_chosen_by_hand(widget, qtbot, psf, scene):
    viewer, simulate = widget.viewer, SimulateWidget(widget.viewer)
    qtbot.addWidget(simulate)
    pw.show(scene, viewer)
    simulate.camera.response.choose(RESPONSE)

    def simulated():
        simulate.camera.psf.choose(pw.show(psf, viewer))
        press(simulate, qtbot)
        return list(viewer.layers)[-3:]

    def chosen():
        return [widget.camera.psf.value, widget.clear.value, widget.blurred.value]

    first = simulated()
    first[1].name = "kept"  # So that the names of the next pair differ.
    assert simulated() == chosen()
    widget.blurred.setCurrentText(first[2].name)
    simulated()
    assert chosen() == first


def test_a_real_capture_gets_its_own_camera_back_after_a_simulation(widget, qtbot, psf, scene, capture):
    viewer, simulate = widget.viewer, SimulateWidget(widget.viewer)
    qtbot.addWidget(simulate)
    photo, own = viewer.add_image(capture.blurred), pw.show(psf, viewer)
    widget.camera.response.choose(RESPONSE, by_hand=False)
    before = widget.camera.chosen()
    pw.show(scene, viewer)
    simulate.camera.psf.choose(pw.show(psf, viewer))
    simulate.camera.response.choose("CIE to sRGB")
    press(simulate, qtbot)
    assert widget.camera.chosen() == simulate.camera.chosen() != before
    widget.blurred.setCurrentText(photo.name)
    assert widget.camera.psf.value is own and widget.camera.chosen() == before


@pytest.fixture
def simulate(widget, qtbot, psf, scene):
    simulate = SimulateWidget(widget.viewer)
    qtbot.addWidget(simulate)
    pw.show(scene, widget.viewer, scale=(1, 2, 2), translate=(0, 100, 50))
    simulate.camera.psf.choose(pw.show(psf, widget.viewer))
    widget.camera.response.choose(RESPONSE, by_hand=False)
    widget.method.choose("linear")
    return simulate


def test_a_simulated_clear_image_keeps_its_camera_and_another_is_named(widget, simulate, qtbot):
    simulate.camera.response.choose("CIE to sRGB")
    press(simulate, qtbot)
    widget.blurred.choose(None)
    assert widget.camera.response.value == "CIE to sRGB"
    assert "not the camera" not in " ".join(result(widget, qtbot).notes)
    widget.camera.response.choose(RESPONSE)
    assert "not the camera that simulated" in result(widget, qtbot).notes[0]


def test_wavelengths_typed_for_a_simulation_are_carried_over(widget, simulate, qtbot, psf, tmp_path):
    np.save(tmp_path / "bare.npy", psf.data)
    simulate.camera.psf.choose(tmp_path / "bare.npy")
    simulate.camera.psf.wavelengths.setText("420:660:10")
    simulate.camera.response.choose(RESPONSE)
    press(simulate, qtbot)
    np.testing.assert_allclose(result(widget, qtbot).wavelengths, psf.wavelengths)


@pytest.mark.parametrize("channels", [2, 4, 6])
def test_captures_of_any_channels_lie_on_their_scene(widget, simulate, qtbot, psf, scene, tmp_path, channels):
    peaks = np.linspace(450, 630, channels)[:, None]
    response = pw.Response(np.exp(-(((psf.wavelengths - peaks) / 40) ** 2)), psf.wavelengths)
    pw.write_response(tmp_path / "sensor.csv", response)
    simulate.camera.response.choose(tmp_path / "sensor.csv")
    press(simulate, qtbot)
    camera = pw.Camera(psf, pw.read_response(tmp_path / "sensor.csv"))
    expected = pw.reconstruct(camera, *pw.simulate(camera, scene), method="linear")
    np.testing.assert_allclose(result(widget, qtbot).data, expected.data, atol=1e-5)
    for layer in (widget.blurred.value, widget.viewer.layers[-1]):
        assert layer.data.shape[1:] == scene.shape[1:]
        assert layer.data_to_world((0, 1, 1))[1:] == (102, 52)


def test_the_cube_is_not_saved_over_the_camera(widget, psf, capture, tmp_path, monkeypatch):
    path = tmp_path / "psf.ome.tif"
    pw.write_psf(path, psf)
    widget.blurred.choose(widget.viewer.add_image(capture.blurred))
    widget.camera.psf.choose(path)
    monkeypatch.setattr(widget.output, "checked", lambda: path)
    widget.run()
    assert "must stay" in widget.message.text()


def test_the_sample_opens_with_its_whole_scene_in_view():
    viewer = ViewerModel()
    for data, options, kind in chart_sample():
        getattr(viewer, f"add_{kind}")(data, **options)
    zoom = viewer.scene.camera.zoom
    viewer.reset_view()
    assert zoom == pytest.approx(viewer.scene.camera.zoom)


def test_planar_tiff_from_naparis_reader(widget, qtbot, psf, camera, capture, tmp_path):
    tifffile.imwrite(tmp_path / "shot.tif", np.moveaxis(capture.blurred, 2, 0), photometric="rgb")
    widget.viewer.open(tmp_path / "shot.tif", plugin="napari")
    pw.show(psf, widget.viewer)
    np.testing.assert_allclose(
        result(widget, qtbot).data, pw.reconstruct(camera, capture.blurred).data, atol=1e-5
    )


def test_simulated_srgb_captures_reconstruct_with_default_settings(widget, qtbot, psf, camera, scene):
    simulate = SimulateWidget(widget.viewer)
    qtbot.addWidget(simulate)
    pw.show(psf, widget.viewer)
    simulate.cube.choose(widget.viewer.add_image(scene.data, name="scene"))
    assert not simulate.cube.wavelengths.isHidden()
    qtbot.keyClicks(simulate.cube.wavelengths, "420 to 660")
    simulate.camera.response.choose(RESPONSE)
    simulate.encoding.setCurrentText("srgb")
    simulate.full_well.setValue(20_000)
    simulate.seed.setValue(3)
    press(simulate, qtbot)

    expected = pw.simulate(camera, scene, full_well=20_000, encoding="srgb", seed=3)
    blurred = widget.viewer.layers["blurred scene (simulated)"].data
    np.testing.assert_allclose(blurred / 255, expected.blurred.clip(0, 1), atol=0.501 / 255)
    np.testing.assert_array_equal(repeat(simulate)["blurred"], blurred)
    assert pw.prepare_capture(blurred).encoding == "srgb"  # Without its layer, as from a file.
    assert result(widget, qtbot).provenance["encoding"] == {"blurred": "srgb", "clear": "srgb"}


def test_monochrome_stack_measured_through_the_filter_needs_no_response(widget, qtbot, psf, scene):
    measured = pw.PSFStack(psf.data[None], psf.wavelengths)
    image = pw.simulate(pw.Camera(measured), scene).blurred
    pw.show(measured, widget.viewer)
    widget.blurred.choose(widget.viewer.add_image(image))
    assert widget.camera.response.value is None
    np.testing.assert_allclose(
        result(widget, qtbot).data, pw.reconstruct(pw.Camera(measured), image).data, atol=1e-5
    )
    assert widget.viewer.dims.axis_labels[1] == "540 nm"
