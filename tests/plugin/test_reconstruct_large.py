"""The Reconstruct widget's quick look, saving, options and batch, driven through its controls."""

import numpy as np
import pytest
from napari.components import ViewerModel
from qtpy.QtWidgets import QFileDialog

import napari_pinwheel as pw
from napari_pinwheel.plugin.widgets.reconstruct import ReconstructWidget
from napari_pinwheel.sample import load_sample, sample_folder

RESPONSE = sample_folder() / "response.csv"


@pytest.fixture(scope="module")
def camera():
    psf = load_sample().camera.psf
    return pw.Camera(
        pw.PSFStack(psf.data[::3, 28:37, 28:37], psf.wavelengths[::3]), pw.read_response(RESPONSE)
    )


@pytest.fixture(scope="module")
def capture(camera):
    truth = load_sample().truth
    return pw.simulate(camera, pw.Cube(truth.data[:, 160:240, 20:116], truth.wavelengths))


@pytest.fixture
def widget(qtbot, camera):
    widget = ReconstructWidget(ViewerModel())
    qtbot.addWidget(widget)
    pw.show(camera.psf, widget.viewer)
    widget.camera.response.choose(RESPONSE)
    widget.method.choose("linear")
    return widget


@pytest.fixture
def press(widget, qtbot):
    def press(button):
        button.click()
        qtbot.waitUntil(button.isEnabled, timeout=120_000)
        return widget.message.text()

    return press


def repeat(widget):
    exec(widget.python.toPlainText(), {"viewer": widget.viewer})
    return widget.viewer.layers[-1]


@pytest.mark.parametrize("binning", [1, 2])
@pytest.mark.parametrize(
    "place", [{}, {"scale": (2, 3), "translate": (5, -7)}, {"rotate": 30, "scale": (2, 2)}]
)
def test_a_quick_look_lies_on_its_part_of_the_image(widget, press, camera, capture, place, binning):
    image = widget.viewer.add_image(capture.blurred, name="blurred", **place)
    widget.options.binning.setValue(binning)
    assert "Press Draw" in press(widget.quick_look.button)
    widget.quick_look.draw_button.click()
    shapes = widget.viewer.layers.selection.active
    assert shapes.mode == "add_rectangle"
    shapes.add_rectangles([[(0, 0), (9, 9)], [(19.6, 29.6), (200, 61.4)]])
    press(widget.quick_look.button)

    look = widget.viewer.layers["blur-only quick look"]
    whole = pw.reconstruct(camera, capture.blurred, method="linear", binning=binning)
    np.testing.assert_allclose(
        look.data, whole.data[:, 20 // binning :, 30 // binning : 62 // binning], atol=1e-4
    )
    for layer in (look, widget.viewer.layers[f"{look.name}, true colour"], repeat(widget)):
        for pixel, corner in (
            ((-0.5, -0.5), (19.5, 29.5)),
            (np.subtract(look.data.shape[1:], 0.5), (79.5, 61.5)),
        ):
            point = (*[0] * (layer.ndim - 2), *pixel)
            np.testing.assert_allclose(
                layer.data_to_world(point)[-2:], image.data_to_world(corner), atol=1e-4
            )


def test_a_saved_region_opens_in_its_place(widget, camera, capture, tmp_path):
    pw.reconstruct(
        camera, capture.blurred, method="linear", region=np.s_[20:, 30:], output=tmp_path / "c.hdr"
    )
    assert tuple(pw.show(pw.read_cube(tmp_path / "c.hdr"), widget.viewer).translate) == (0, 20, 30)


def test_a_saved_cube_opens_lazily_and_is_replaced_only_by_way_of_the_dialog(
    widget, press, camera, capture, tmp_path, monkeypatch
):
    monkeypatch.setattr("napari_pinwheel.reconstruction.streaming.MAX_BUFFERED_BYTES", 0)
    monkeypatch.setattr("napari_pinwheel.io.stored.LAZY_BYTES", 2**15)
    path = tmp_path / "cube.ome.tif"
    widget.viewer.add_image(capture.blurred, name="blurred")
    widget.output.edit.setText(str(path))
    assert "Saved as" in press(widget.run_button)
    assert type(widget.viewer.layers[-1].data) is not np.ndarray
    np.testing.assert_array_equal(widget.viewer.layers[-1].data, pw.read_cube(path).data)
    assert widget.output.value is None

    widget.options.noise.setValue(0.05)
    widget.output.edit.setText(str(path))
    assert "exists" in press(widget.run_button)
    assert pw.read_cube(path).provenance["noise_setting"] is None
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(path), ""))
    widget.output.button.click()
    press(widget.run_button)
    assert pw.read_cube(path).provenance["noise_setting"] == 0.05


def test_the_folded_options_reach_the_cube_and_the_python(widget, press, camera, capture, tmp_path):
    assert widget.options.content.isHidden()
    widget.options.heading.click()
    blurred, clear = ((3000 * image.clip(0, 1) + 100).astype(np.uint16) for image in capture)
    pw.write_image(dark := tmp_path / "dark.tif", np.full_like(blurred, 100))
    widget.viewer.add_image(blurred, name="blurred")
    widget.viewer.add_image(clear, name="clear")
    options = widget.options
    options.bits.setCurrentText("12")
    options.haze.setCurrentText("off")
    options.align.click()
    options.clear_response.setCurrentText("Nikon 5100")
    for name in ("dark", "clear_dark"):
        options.frames[name].choose(dark)
    options.heading.click()
    assert "(6 set)" in options.heading.text()
    text = press(widget.run_button)
    assert not widget.message.is_error, text

    two = pw.Camera(camera.psf, camera.response, pw.builtin_response("Nikon 5100"))
    images = ((image - np.float32(100)) / 4095 for image in (blurred, clear))
    expected = pw.reconstruct(two, *images, method="linear", haze="off", align=False)
    np.testing.assert_allclose(widget.viewer.layers[-1].data, expected.data, atol=2e-3)
    np.testing.assert_allclose(repeat(widget).data, expected.data, atol=2e-3)


def test_a_batch_of_a_folder_and_of_a_layer(widget, press, camera, capture, tmp_path, capsys):
    many = widget.many
    pw.write_image(tmp_path / "in" / "good.tif", capture.blurred)
    (tmp_path / "in" / "bad.tif").write_text("no image")
    many.blurred.choose(tmp_path / "in")
    assert "Choose a folder" in press(many.button)
    many.output.edit.setText(str(tmp_path / "out"))
    assert "1 written, 0 finished earlier, 1 failed.\nFailed bad: " in press(many.button)
    repeat(widget)
    assert "0 written, 1 finished earlier" in capsys.readouterr().out

    many.blurred.choose(widget.viewer.add_image(np.stack([capture.blurred, capture.blurred / 2]), name="a/b"))
    many.suffix.setCurrentText(".hdr")
    assert "2 written" in press(many.button)
    whole = pw.read_cube(tmp_path / "out" / "good.ome.tif").data
    np.testing.assert_allclose(pw.read_cube(tmp_path / "out" / "a_b_00001.hdr").data, whole / 2, atol=1e-5)
