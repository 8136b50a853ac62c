import csv
import subprocess
import sys
import threading

import dask.array as da
import numpy as np
import pytest
from napari.components import ViewerModel
from qtpy.QtCore import QPoint, QPointF, Qt
from qtpy.QtWidgets import QFileDialog, QInputDialog, QWidget
from scipy.special import ndtr

import napari_pinwheel as pw
from napari_pinwheel.plugin.widgets.spectra import SpectraWidget

NM = np.arange(400, 701, 20)
DATA = np.random.default_rng(0).random((len(NM), 40, 60), dtype=np.float32)
BOX = np.array([(2, 3), (2, 9), (6, 9), (6, 3)], dtype=float)


class User:
    """Works the widget's controls, and reads what it shows."""

    def __init__(self, qtbot, monkeypatch, viewer):
        self.qtbot, self.monkeypatch, self.viewer = qtbot, monkeypatch, viewer
        self.widget = SpectraWidget(viewer)
        self.page = self.widget.spectra
        qtbot.addWidget(self.widget)

    def open(self, data=DATA, name="scene", wavelengths=NM, **options):
        return pw.show(pw.Cube(data, wavelengths, name=name), self.viewer, **options)

    def wait(self):
        jobs = [self.widget.widget(tab).job for tab in range(self.widget.count())]
        self.qtbot.waitUntil(
            lambda: not (self.widget.session.busy or any(j.running for j in jobs)), timeout=60_000
        )

    def command(self, text, *paths):
        self.wait()
        names = [str(path) for path in paths]
        self.monkeypatch.setattr(QFileDialog, "getOpenFileNames", lambda *_: (names, ""))
        for dialog in ("getOpenFileName", "getSaveFileName"):
            self.monkeypatch.setattr(QFileDialog, dialog, lambda *_: (names[0], ""))
        assert self.page.commands[text].isEnabled()
        self.page.commands[text].trigger()
        self.wait()

    def run(self, page, **choices):
        self.wait()
        for picker, choice in choices.items():
            getattr(page, picker).choose(choice)
        page.run_button.click()
        self.wait()
        return page.message.text()

    def cells(self, title):
        self.wait()
        model = self.page.table.model()
        titles = [model.headerData(n, Qt.Orientation.Horizontal) for n in range(model.columnCount())]
        return [model.index(row, titles.index(title)) for row in range(model.rowCount())]

    def column(self, title):
        return [cell.data() for cell in self.cells(title)]

    def edit(self, title, row, text):
        self.page.table.model().setData(self.cells(title)[row], text)

    def trace(self, cube, layer=None, place=0):
        return self.page.plot.traces[cube, layer, place]

    def curve(self, *slot):
        self.wait()
        return self.trace(*slot).lines[0][0]


@pytest.fixture
def user(qtbot, monkeypatch):
    return User(qtbot, monkeypatch, ViewerModel())


def assert_mean(curve, pixels):
    np.testing.assert_allclose(curve, pixels.reshape(len(pixels), -1).mean(axis=1, dtype=float), rtol=1e-9)


def shows_a_result(page):
    is_cleared = "were cleared" in page.message.text()
    return bool(not is_cleared or page.save_button.isEnabled() or page.plot.listDataItems())


def test_the_cursor_follows_the_pixel_through_a_transform(user):
    cube = user.open(scale=(1, 2, 2), translate=(0, 10, 0))
    user.viewer.cursor.position = (0, 20, 14)
    assert_mean(user.curve(cube), DATA[:, 5, 7])
    user.viewer.cursor.position = (0, -50, 14)
    assert np.isnan(user.curve(cube)).all()
    user.page.legend.cursor_box.click()
    assert not user.page.plot.traces


def test_a_shape_is_plotted_in_its_colour_on_every_cube_and_follows_changes(user):
    first, second = user.open(), user.open(DATA[::2] / 2, "half", NM[::2], translate=(0, 1, 1))
    shapes = user.viewer.add_shapes([BOX], edge_color="#ff8000", translate=(10, 0))
    assert_mean(user.curve(first, shapes), DATA[:, 12:17, 3:10])
    assert_mean(user.curve(second, shapes), DATA[::2, 11:16, 2:9] / 2)
    np.testing.assert_allclose(
        user.trace(first, shapes).spread, DATA[:, 12:17, 3:10].std(axis=(1, 2)), rtol=1e-5
    )
    assert user.trace(first, shapes).lines[0][1].color().name() == "#ff8000"
    shapes.translate = (0, 0)
    user.page.legend.cubes[second].click()
    assert user.column("Cube") == ["scene"]
    assert_mean(user.curve(first, shapes), DATA[:, 2:7, 3:10])
    first.data = DATA.copy()
    user.wait()
    first.data[:] = 3
    first.refresh()
    assert (user.curve(first, shapes) == 3).all()


@pytest.mark.parametrize("bands", [(), (len(NM),)])
def test_labels_follow_painting_erasing_and_undo(user, bands):
    cube = user.open()
    labels = user.viewer.add_labels(np.zeros((*bands, 40, 60), dtype=np.uint8))
    user.wait()
    band = user.viewer.dims.current_step[:1] if bands else ()

    def check():
        flat = labels.data.max(axis=0) if bands else labels.data
        assert user.column("ROI") == [f"Labels {value}" for value in np.unique(flat)[1:]]
        for value in np.unique(flat)[1:]:
            assert_mean(user.curve(cube, labels, value), DATA[:, flat == value])

    for where, value in (((10, 10), 3), ((30, 50), 3), ((12, 14), 1), ((30, 50), 0)):
        labels.paint((*band, *where), value)
        check()
    labels.undo()
    check()


def test_new_rois_get_their_own_names_and_colours_and_keep_them(user):
    cube = user.open()
    user.wait()
    user.page.draw_button.click()
    shapes = user.viewer.layers[-1]
    for shift in range(3):
        shapes.add_rectangles(BOX + 8 * shift)
        user.wait()
        shapes.selected_data = {shift}
    assert len({tuple(colour) for colour in shapes.edge_color}) == 3
    user.edit("ROI", 2, "<b>leaf")
    user.edit("ROI", 1, "<b>leaf")
    shapes.remove([0])
    points = user.viewer.add_points([(4, 20, 30)])
    assert user.column("ROI") == ["<b>leaf (2)", "<b>leaf", "Points 1"]
    assert_mean(user.curve(cube, points), DATA[:, 20, 30])
    assert [each.name for each in pw.roi_spectra(cube, shapes)] == ["<b>leaf (2)", "<b>leaf"]


def test_names_that_naparis_csv_reader_made_numbers_are_kept(user):
    user.open()
    points = user.viewer.add_points([(1, 1), (2, 2)], name="spots", features={"roi_name": [0, 102]})
    user.wait()
    points.add((3, 3))
    assert user.column("ROI") == ["0", "102", "spots 3"]


def test_a_large_roi_ends_up_exact(user):
    data = np.random.default_rng(1).random((len(NM), 400, 400), dtype=np.float32)
    cube = user.open(data)
    shapes = user.viewer.add_shapes([[(0, 0), (390, 390)]])
    assert_mean(user.curve(cube, shapes), data[:, :391, :391])


def test_a_lazy_cube_is_read_in_the_background_and_only_under_the_roi(user):
    reads = []

    def block(block_id):
        reads.append(block_id)
        if block_id[1] > 0 and block_id[0] == 0:
            assert released.wait(20)
        return np.full((1, 20, 20), block_id[0], dtype=np.float32)

    released = threading.Event()
    released.set()
    cube = user.open(
        da.map_blocks(block, chunks=((1,) * len(NM), (20,) * 3, (20,) * 3), meta=DATA[:0, :0, :0])
    )
    user.wait()
    released.clear()
    shapes = user.viewer.add_shapes([BOX + 20])
    reads.clear()
    user.qtbot.waitUntil(lambda: "Measuring" in user.page.summary.text())
    released.set()
    assert user.curve(cube, shapes).tolist() == list(range(len(NM)))
    assert {each[1:] for each in reads} == {(1, 1)}


def test_the_marker_and_the_slider_move_each_other_and_poor_bands_are_shaded(user):
    pw.show(pw.Cube(DATA[:4], [400, 410, 500, 700], band_quality=[0, 0, 1, 1]), user.viewer)
    user.wait()
    plot = user.page.plot
    assert [shade.getRegion() for shade in plot.shades] == [(400, 455)]
    user.viewer.dims.set_point(0, 2)
    assert plot.marker.value() == 500
    user.widget.show()
    user.qtbot.waitExposed(user.widget)
    start, *stops = (
        plot.mapFromScene(plot.getViewBox().mapViewToScene(QPointF(nm, 0.5))) for nm in (500, 560, 680)
    )
    user.qtbot.mouseMove(plot.viewport(), start)
    user.qtbot.wait(30)
    user.qtbot.mousePress(plot.viewport(), Qt.MouseButton.LeftButton, pos=start)
    for stop in stops:
        user.qtbot.wait(30)
        user.qtbot.mouseMove(plot.viewport(), stop)
    user.qtbot.mouseRelease(plot.viewport(), Qt.MouseButton.LeftButton, pos=stops[-1])
    assert (user.viewer.dims.current_step[0], plot.marker.value()) == (3, 700)


@pytest.fixture
def chart(user):
    """A chart under a flat light of 2, placed with four clicks."""
    patches = np.array([each.resample(NM).values for each in pw.colorchecker()]).T.reshape(-1, 4, 6)
    user.open(2 * np.kron(patches, np.ones((10, 10))), scale=(1, 3, 3))
    user.wait()
    user.page.chart_button.click()
    corners = user.viewer.layers[-1]
    for corner in ((39, 59), (0, 0), (0, 59), (39, 0)):
        corners.add(corner)
    user.wait()
    return user


def test_four_clicks_give_24_paired_rois_and_the_scaling_is_shown(chart):
    assert [layer.name for layer in chart.viewer.layers] == ["scene", "chart"]
    assert chart.column("Reference") == [each.name for each in pw.colorchecker()]
    assert "Choose a scaling" in chart.page.summary.text()
    chart.page.scaling.setCurrentText("One gain for all ROIs")
    assert set(chart.column("Gain")) == {"0.5"}
    assert set(chart.column("ΔE00")) == {"0.0"}
    assert len(chart.page.plot.residuals.traces) == 24


def test_pairing_by_hand_in_order_and_by_best_match(chart):
    names = chart.column("Reference")
    chart.command("Unpair all")
    assert set(chart.column("RMSE")) == {""}
    chart.edit("Reference", 0, names[4])
    chart.command("In order, from the first ROI's reference")
    assert chart.column("Reference")[:20] == names[4:]
    for command in ("By best match", "By name"):
        chart.command("Unpair all")
        chart.command(command)
        assert chart.column("Reference") == names


def test_loaded_readings_take_over_and_a_bad_file_stops_nothing(chart, tmp_path):
    pw.write_spectra(tmp_path / "own.csv", [pw.Spectrum([1, 2], [900, 950], name="Dark Skin")])
    (tmp_path / "empty.csv").touch()
    chart.command("Load files...", tmp_path / "empty.csv", tmp_path / "own.csv")
    assert "empty.csv" in chart.page.message.text()
    assert chart.column("Reference")[:2] == ["Dark Skin", "light skin"]
    assert "'Dark Skin' has no data" in chart.page.summary.text()


def test_files_without_wavelengths_are_asked_about_once_and_paired_in_order(user, monkeypatch, tmp_path):
    user.open()
    user.viewer.add_points([(1, 1), (2, 2)])
    for row, name in ((1, "a.txt"), (2, "b.txt")):
        np.savetxt(tmp_path / name, DATA[:, row, row])
    answers = [("400 to 700 by 20", True)]
    monkeypatch.setattr(QInputDialog, "getText", lambda *_: answers.pop())
    user.command("Load files...", tmp_path / "a.txt", tmp_path / "b.txt")
    assert user.column("RMSE") == ["0", "0"]


def test_unmarked_percent_and_white_columns_can_be_loaded(user, tmp_path):
    user.open()
    user.viewer.add_points([(1, 1)], features={"name": ["leaf"]})
    table = np.column_stack([NM, np.ones(len(NM)), 100 * DATA[:, 1, 1].astype(float)])
    np.savetxt(tmp_path / "a.txt", table, header="nm reference leaf")
    user.command("Load files...", tmp_path / "a.txt")
    assert "Load files in percent" in user.page.message.text()
    user.command("Load files in percent...", tmp_path / "a.txt")
    assert float(user.column("RMSE")[0]) < 1e-6
    assert "reference" not in user.widget.session.references
    user.command("Load files with their dark and white columns...", tmp_path / "a.txt")
    assert "reference" in user.widget.session.references


def test_the_residuals_keep_their_range_until_an_roi_rests(chart):
    residuals, (layer, *_) = chart.page.plot.residuals, chart.viewer.layers[::-1]
    chart.wait()
    before = residuals.viewRange()[1]
    layer.data = [layer.data[18], *layer.data[1:]]  # From the first patch to the white one.
    chart.widget.session.flush()
    assert residuals.viewRange()[1] == before
    chart.wait()
    assert residuals.viewRange()[1][1] > max(before[1], 0.5)


def test_labels_made_beside_a_4d_layer_are_plotted(user):
    cube = user.open()
    labels = np.zeros((3, *DATA.shape), dtype=np.uint8)
    labels[2, 5, 4:9, 3:8] = 1
    layer = user.viewer.add_labels(labels)
    np.testing.assert_allclose(user.curve(cube, layer, 1), DATA[:, 4:9, 3:8].mean(axis=(1, 2)), rtol=1e-5)


def test_a_click_on_a_reference_cell_pairs_by_hand(chart):
    chart.widget.show()
    table, cell = chart.page.table, chart.cells("Reference")[1]
    chart.qtbot.mouseClick(table.viewport(), Qt.MouseButton.LeftButton, pos=table.visualRect(cell).center())
    choices = table.indexWidget(cell).view()
    for key in (Qt.Key.Key_Down, Qt.Key.Key_Return):
        chart.qtbot.keyClick(choices, key)
    assert chart.column("Reference")[1] == "blue sky"
    assert [trace.opacity() for trace in chart.page.plot.residuals.traces.values()].count(1) == 1


def test_everything_is_saved_and_rois_come_back_paired(chart, qtbot, monkeypatch, tmp_path):
    labels = np.zeros((40, 60), dtype=int)
    labels[3:9, 4:20] = 7
    chart.viewer.add_labels(labels, scale=(3, 3))
    chart.viewer.add_points([(60, 60)])
    chart.edit("Reference", 24, "cyan")
    for what, name in {"spectra": "s", "table": "t.csv", "figure": "f.svg", "ROIs": "rois.json"}.items():
        chart.command(f"Save {what}...", tmp_path / name)
    assert_mean(pw.read_spectra(tmp_path / "s.csv")[24].values, chart.viewer.layers[0].data[:, 3:9, 4:20])
    assert len(list(csv.DictReader((tmp_path / "t.csv").read_text("utf-8-sig").splitlines()))) == 26
    assert "bluish green" in (tmp_path / "f.svg").read_text("utf-8")

    later = User(qtbot, monkeypatch, ViewerModel())
    later.open(chart.viewer.layers[0].data)
    later.command("Load ROIs...", tmp_path / "rois.json")

    def rows(each):
        colours = [cell.data(Qt.ItemDataRole.DecorationRole).name() for cell in each.cells("ROI")]
        return sorted(zip(*map(each.column, ("ROI", "Reference", "RMSE", "Pixels")), colours, strict=True))

    assert rows(later) == rows(chart)


def test_reflectance_angle_map_and_comparison(chart):
    widget, layers = chart.widget, chart.viewer.layers
    scene = layers["scene"]
    chart.run(widget.reflectance, white="ROI: white 9.5")
    assert layers[-1].name == "chart" and layers.selection.active is layers[-2]
    np.testing.assert_allclose(layers[-2].data, scene.data / 2, rtol=1e-5)
    assert set(chart.column("Cube")) == {"scene reflectance"}
    chart.run(widget.angle, target="Reference: cyan")
    assert layers[-2].data[25, 55] < 0.1 < layers[-2].data[5, 5]
    assert layers[-2].scale.tolist() == [3, 3]
    assert "PSNR" in chart.run(widget.compare, truth=scene)
    np.testing.assert_allclose(layers[-2].data, np.sqrt(((scene.data / 2) ** 2).mean(axis=0)), rtol=1e-5)
    assert "same layer" in chart.run(widget.compare, cube=scene)


def test_rois_saved_over_a_binned_quick_look_load_where_they_were_drawn(user, tmp_path):
    whole = user.open()
    made = {"residual_over_noise": 1, "binning": 2, "region": [[5, 10], [8, 20]]}
    look = pw.show(pw.Cube(DATA[:, :5, :12], NM, provenance=made), user.viewer)
    labels = np.zeros((40, 60), dtype=int)
    labels[3:15, 4:20] = 1
    drawn = user.viewer.add_shapes([BOX]), user.viewer.add_labels(labels)
    user.command("Save ROIs...", tmp_path / "rois.json")
    for gone in (drawn, [look]):
        for layer in gone:
            user.viewer.layers.remove(layer)
        user.command("Load ROIs...", tmp_path / "rois.json")
        shapes, masks = user.viewer.layers[-2:]
        assert_mean(pw.roi_spectra(whole, shapes)[0].values, DATA[:, 2:7, 3:10])
        np.testing.assert_array_equal(np.argwhere(masks.data) + masks.translate, np.argwhere(labels))


def test_references_outlast_the_widget(chart, qtbot, monkeypatch):
    again = User(qtbot, monkeypatch, chart.viewer)
    again.run(again.widget.reflectance, white="ROI: white 9.5")
    np.testing.assert_allclose(chart.viewer.layers[1].data, chart.viewer.layers[0].data / 2, rtol=1e-5)
    assert not User(qtbot, monkeypatch, ViewerModel()).widget.session.references


def test_a_tools_choices_survive_renaming(chart):
    page, dark = chart.widget.reflectance, chart.open(name="dark")
    chart.wait()
    page.dark.choose("Cube: dark")
    page.white.choose("ROI: white 9.5")
    dark.name = "capped"
    chart.edit("ROI", chart.column("ROI").index("white 9.5"), "paper")
    chart.wait()
    assert (page.dark.currentText(), page.white.currentText()) == ("Cube: capped", "ROI: paper")


def test_the_whites_reflectance_follows_its_pairing_unless_set_by_hand(chart):
    page = chart.widget.reflectance
    page.white.choose("ROI: white 9.5")
    chart.edit("Reference", 18, "cyan")
    assert page.known.value == "Reference: cyan"
    page.known.choose("Reference: red")
    page.white.choose("ROI: blue")
    assert page.known.value == "Reference: red"
    chart.qtbot.keyClick(page.known, Qt.Key.Key_Home)
    chart.edit("Reference", 12, "green")
    assert page.known.value is None


def test_a_chosen_roi_never_becomes_another(user):
    user.open()
    shapes = user.viewer.add_shapes([BOX + 8 * row for row in range(4)], edge_color="red", name="box")
    white = user.widget.reflectance.white

    def chosen():
        user.wait()
        return white.target and (white.target.layer, white.target.place)

    user.wait()
    white.choose("ROI: box 2")
    shapes.remove([0])
    assert chosen() == (shapes, 0)
    shapes.data = [BOX + 1, *shapes.data[1:]]
    assert chosen() == (shapes, 0)
    shapes.remove([0])
    assert chosen() is None

    white.choose("ROI: box 1")
    twin = user.viewer.add_shapes(shapes.data, features={"name": ["box 1", "box 2"]})
    user.viewer.layers.move(user.viewer.layers.index(twin), 0)
    assert chosen() == (shapes, 0)
    shapes.visible = False
    assert chosen() is None


@pytest.mark.parametrize("button", ["draw_button", "chart_button"])
def test_drawing_leaves_the_grid_and_3d(user, button):
    user.open()
    user.wait()
    user.viewer.canvas.grid.enabled = True
    user.viewer.dims.ndisplay = 3
    getattr(user.page, button).click()
    assert not user.viewer.canvas.grid.enabled
    assert user.viewer.dims.ndisplay == 2 and user.viewer.layers[-1].mode.startswith("add")


@pytest.mark.parametrize(("unit", "pixel"), [("mm", 0.01), ("nm", 10_000), ("pixel", 10)])
def test_layers_in_other_units_are_measured_where_napari_draws_them(user, unit, pixel):
    cube = user.open(scale=(1, 10, 10), units=("pixel", "um", "um"))
    user.wait()
    shapes = user.viewer.add_shapes([BOX * pixel], units=(unit, unit))
    assert_mean(user.curve(cube, shapes), DATA[:, 2:7, 3:10])
    assert_mean(pw.roi_spectra(cube, shapes)[0].values, DATA[:, 2:7, 3:10])
    user.viewer.cursor.position = (0, *np.multiply((5, 7), 10_000 if unit == "nm" else 10))
    assert_mean(user.curve(cube), DATA[:, 5, 7])


def test_compare_says_when_the_truth_is_far_below_the_peak(user):
    counts = (4095 * DATA).astype(np.uint16)
    truth, full = user.open(counts, "truth"), user.open()
    user.open(counts // 2)
    psnr = np.mean(
        10 * np.log10(float(counts.max()) ** 2 / np.mean((counts - counts // 2) ** 2.0, axis=(1, 2)))
    )
    report = user.run(user.widget.compare, truth=truth)
    assert "only 6.25% of the peak" in report and f"{psnr:.2f} dB" in report
    assert "only" not in user.run(user.widget.compare, truth=full)

    page = user.widget.compare
    page.truth.choose(truth)
    assert not shows_a_result(page)
    page.run_button.click()
    page.cube.choose(full)
    user.wait()
    assert not shows_a_result(page)


def test_mtfs_of_two_pixel_sizes_share_the_finer(user):
    def edge(step):
        rows, columns = np.indices((80 // step, 120 // step)) * step
        return ndtr((columns - 56 - rows / 10) / np.hypot(1, 0.1) / 3)

    fine = user.viewer.add_image(edge(1), name="fine")
    user.open(edge(2)[None], wavelengths=[550], scale=(1, 2, 2))
    user.viewer.add_shapes([[(2, 5), (77, 115)]], name="edge")
    report = user.run(user.widget.mtf, edge="ROI: edge 1", before=fine)
    assert report.count("MTF50 0.06") == 2 and "per pixel of fine" in report
    frequencies, before, after = user.widget.mtf.columns.values()
    np.testing.assert_allclose(after, np.where(frequencies <= 0.25, before, np.nan), atol=0.02)


def test_mtf_before_and_after(user):
    rows, columns = np.indices((40, 60))
    blurred, sharp = (ndtr((columns - 28 - rows / 10) / np.hypot(1, 0.1) / sigma) for sigma in (3, 1))
    before = user.viewer.add_image(np.dstack([blurred] * 3), rgb=True, name="capture")
    user.open(np.array([blurred, sharp]), wavelengths=[500, 550])
    user.viewer.dims.set_point(0, 1)
    user.viewer.add_shapes([[(2, 5), (37, 55)]], name="edge")
    report = user.run(user.widget.mtf, edge="ROI: edge 1", before=before)
    assert "capture: MTF50 0.06" in report
    assert "scene, 550 nm: MTF50 0.18" in report
    user.widget.mtf.before.choose(None)
    assert not shows_a_result(user.widget.mtf)


def test_nothing_done_to_the_layers_raises(chart):
    viewer, layers = chart.viewer, chart.viewer.layers
    steps = [
        lambda: viewer.add_shapes([BOX - 500, BOX * 0], name="off"),
        lambda: viewer.add_points(np.zeros((300, 2)), name="many"),
        lambda: viewer.add_labels(np.arange(2400).reshape(40, 60)),
        lambda: chart.open(DATA[:1], "one band", [550]),
        lambda: viewer.add_image(DATA, name="bare"),
        lambda: setattr(layers["scene"], "name", "a & <b>"),
        layers.reverse,
        lambda: setattr(layers["one band"], "data", DATA),
        lambda: setattr(viewer, "theme", "light"),
        viewer.dims.roll,
        chart.page.chart_button.click,
        lambda: layers.remove("a & <b>"),
        layers.clear,
    ]
    chart.widget.show()
    for step in steps:
        step()
        viewer.cursor.position = np.full(viewer.dims.ndim, 5.0)
        chart.wait()
        chart.widget.grab()
        assert not chart.page.message.is_error
    assert chart.column("ROI") == []
    assert "Open a cube" in chart.page.summary.text()


def test_in_a_real_window_a_drag_is_live_and_the_dock_fits_a_laptop(make_napari_viewer, qtbot):
    viewer = make_napari_viewer(show=True)
    cube = pw.show(pw.Cube(DATA, NM), viewer)
    dock, widget = viewer.window.add_plugin_dock_widget("napari-pinwheel", "Spectra")
    widget.spectra.draw_button.click()
    shapes = viewer.layers[-1]
    window = dock.window()
    window.resize(1366, 700)
    qtbot.waitUntil(lambda: window.width() == 1366 and not widget.session.busy)
    assert window.height() <= 700
    viewer.reset_view()
    canvas = next(
        each for each in window.findChildren(QWidget) if type(each).__name__ == "CanvasBackendDesktop"
    )
    centre, button = canvas.rect().center(), Qt.MouseButton.LeftButton

    def drag(start, *stops):
        seen = []
        qtbot.mousePress(canvas, button, pos=centre + QPoint(*start))
        for stop in stops:
            qtbot.mouseMove(canvas, centre + QPoint(*stop))
            qtbot.wait(60)
            qtbot.waitUntil(lambda: not widget.session.busy)
            seen.append(widget.spectra.plot.traces[cube, shapes, 0].lines[0][0])
            np.testing.assert_array_equal(seen[-1], pw.roi_spectra(cube, shapes)[0].values)
        qtbot.mouseRelease(canvas, button, pos=centre + QPoint(*stops[-1]))
        return seen

    assert not np.array_equal(*drag((-50, -50), (20, 20), (50, 50)))
    shapes.mode = "select"
    assert not np.array_equal(*drag((0, 0), (20, 20), (50, 50)))
    viewer.window.remove_dock_widget(dock)
    qtbot.wait(50)
    viewer.cursor.position = (0, 1, 1)
    viewer.dims.set_point(0, 1)
    viewer.layers.clear()


def test_plotting_imports_neither_torch_nor_colour():
    code = (
        "import sys, napari_pinwheel.plugin.widgets.spectra;"
        "assert not {'torch', 'colour', 'matplotlib'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
