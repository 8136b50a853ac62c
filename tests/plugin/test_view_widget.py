import numpy as np
import pytest
from napari.components import ViewerModel
from napari.layers import Image
from qtpy.QtCore import Qt

import napari_pinwheel as pw
from napari_pinwheel.plugin.widgets.view import ViewWidget

NM = np.arange(400, 701, 50)
DATA = np.random.default_rng(0).random((7, 12, 9), dtype=np.float32)


@pytest.fixture
def widget(qtbot):
    widget = ViewWidget(ViewerModel())
    qtbot.addWidget(widget)
    return widget


def type_wavelengths(widget, qtbot, text):
    widget.bands.wavelengths.setText(text)
    qtbot.keyClick(widget.bands.wavelengths, Qt.Key.Key_Return)


def top_picture(widget, qtbot):
    qtbot.waitUntil(lambda: not widget.job.running, timeout=60_000)
    assert not widget.message.is_error, widget.message.text()
    return widget.viewer.layers[-1].data


def test_plain_layer_becomes_a_cube(widget, qtbot):
    layer = widget.viewer.add_image(DATA)
    assert not widget.colour.render_button.isEnabled()
    type_wavelengths(widget, qtbot, "400, 500")
    assert "7 bands but 2 wavelengths" in widget.message.text()
    type_wavelengths(widget, qtbot, "400 to 700")
    np.testing.assert_array_equal(pw.Cube.from_layer(layer).wavelengths, NM)
    assert widget.viewer.dims.axis_labels[0] == "550 nm"
    assert widget.colour.render_button.isEnabled()


@pytest.mark.parametrize(
    ("stored", "text"),
    [
        (DATA.transpose(1, 2, 0), "400 to 700"),
        (DATA.transpose(1, 0, 2), "400:700:50"),
        (DATA[::-1], "700 to 400"),
    ],
)
def test_other_layouts_give_a_new_layer_and_keep_the_old(widget, qtbot, stored, text):
    layer = widget.viewer.add_image(stored)
    type_wavelengths(widget, qtbot, text)
    np.testing.assert_array_equal(widget.viewer.layers[1].data, DATA)
    assert layer.data is stored
    assert not layer.metadata


@pytest.mark.parametrize(("kept", "text"), [(np.s_[2:5], "500 to 600"), (np.s_[4:1:-1], "600 to 500")])
def test_bands_that_are_left_after_a_cut_keep_their_own_details(widget, qtbot, kept, text):
    layer = pw.show(pw.Cube(DATA, NM, band_quality=NM / 1000), widget.viewer)
    layer.data = layer.data[kept]
    type_wavelengths(widget, qtbot, text)
    assert pw.Cube.from_layer(widget.layer.value).band_quality.tolist() == [0.5, 0.55, 0.6]


def test_corrected_wavelengths_are_lined_up_again_unless_the_user_placed_the_bands(widget, qtbot):
    pw.show(pw.Cube(DATA, NM), widget.viewer)
    layer = pw.show(pw.Cube(DATA[:3], NM[4:]), widget.viewer)
    widget.layer.choose(layer)
    for text, place in (("450 to 650", (2, 1)), ("400 410 500", (1, 0)), ("500 to 600", (1, 2))):
        type_wavelengths(widget, qtbot, text)
        assert (layer.scale[0], layer.translate[0]) == place
    layer.translate = (9, 0, 0)
    type_wavelengths(widget, qtbot, "400 to 500")
    assert layer.translate[0] == 9


def test_details_of_bands_that_cannot_be_told_are_dropped(widget, qtbot):
    layer = pw.show(pw.Cube(DATA, NM, band_quality=NM / 1000), widget.viewer)
    layer.data = layer.data[2:5]
    type_wavelengths(widget, qtbot, "501 to 601")
    assert pw.Cube.from_layer(layer).band_quality is None


def test_the_copy_by_band_keeps_the_scale_and_place(widget, qtbot):
    widget.viewer.add_image(DATA.transpose(1, 2, 0), scale=(2, 3, 1), translate=(10, 20, 0))
    type_wavelengths(widget, qtbot, "400 to 700")
    assert widget.viewer.layers[1].data_to_world((0, 1, 1)) == (0, 12, 23)


def test_four_bands_that_napari_took_for_colour(widget, qtbot):
    widget.layer.choose(widget.viewer.add_image(DATA[:4].transpose(1, 2, 0), rgb=True))
    type_wavelengths(widget, qtbot, "550 660 735 790")
    np.testing.assert_array_equal(pw.Cube.from_layer(widget.viewer.layers[1]).data, DATA[:4])


def test_wavelengths_that_naparis_reader_dropped_are_offered(widget, qtbot, tmp_path):
    pw.write_cube(tmp_path / "a.ome.tif", pw.Cube(DATA, NM, unit="reflectance"))
    (layer,) = widget.viewer.open(tmp_path / "a.ome.tif", plugin="napari")
    qtbot.waitUntil(lambda: widget.bands.wavelengths.text() == "400 to 700 by 50", timeout=60_000)
    widget.bands.set_button.click()
    assert pw.Cube.from_layer(layer).unit == "reflectance"


def test_one_picture_follows_the_controls(widget, qtbot):
    cube = pw.Cube(DATA, NM)
    pw.show(cube, widget.viewer)
    widget.colour.render_button.click()
    np.testing.assert_array_equal(top_picture(widget, qtbot), pw.true_colour(cube))
    widget.colour.illuminant.setCurrentText("A")
    widget.colour.exposure.setValue(-1)
    np.testing.assert_array_equal(
        top_picture(widget, qtbot), pw.true_colour(cube, illuminant="A", exposure=-1)
    )
    widget.viewer.layers.reverse()
    widget.colour.mode.setCurrentText("false colour")
    widget.colour.channels[0].setValue(400)
    np.testing.assert_array_equal(
        top_picture(widget, qtbot), pw.false_colour(cube, (400, 550, 450), exposure=-1)
    )
    assert [layer.name for layer in widget.viewer.layers] == ["cube", "cube, false colour"]


def test_the_picture_stays_on_its_cube(widget, qtbot):
    cube = pw.show(pw.Cube(DATA, NM), widget.viewer)
    widget.colour.render_button.click()
    top_picture(widget, qtbot)
    picture = widget.viewer.layers[-1]

    def check():
        np.testing.assert_allclose(picture.data_to_world((4, 7)), cube.data_to_world((0, 4, 7))[1:])

    changes = [("scale", (1, -2, 3)), ("translate", (0, 40, 60)), ("rotate", 30), ("scale", (1, 2, 2))]
    for name, value in [*changes, ("rotate", 0)]:
        setattr(cube, name, value)
        check()
    picture.translate = beside = (0, 70)
    widget.colour.render_button.click()
    top_picture(widget, qtbot)
    assert tuple(picture.translate) == beside


def test_a_renamed_or_copied_picture_is_kept(widget, qtbot):
    cube, layers = pw.show(pw.Cube(DATA, NM), widget.viewer), widget.viewer.layers

    def render():
        widget.colour.render_button.click()
        top_picture(widget, qtbot)
        return sorted(layer.name for layer in layers)

    render()
    layers[1].name = "kept"
    assert render() == ["cube", "cube, true colour", "kept"]
    data, state, _ = layers["cube, true colour"].as_layer_data_tuple()
    layers.insert(0, Image(data, **state | {"name": "copy"}))
    cube.name = "leaf"
    assert render() == render() == ["copy", "kept", "leaf", "leaf, true colour"]


def test_infrared_cube_starts_in_false_colour_and_may_be_deleted_meanwhile(widget, qtbot):
    pw.show(pw.Cube(DATA, NM + 1000), widget.viewer)
    assert widget.colour.mode.currentText() == "false colour"
    with qtbot.waitSignal(widget.job.succeeded, timeout=60_000):
        widget.colour.render_button.click()
        widget.viewer.layers.clear()
    assert not widget.viewer.layers


def test_tint_box(widget):
    layer = pw.show(pw.Cube(DATA, NM), widget.viewer)
    for expected in ("550 nm", "gray"):
        widget.tint.click()
        assert layer.colormap.name == expected
