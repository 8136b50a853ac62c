"""Closing, deleting and pressing again while a job runs."""

import gc
import threading
import weakref

import numpy as np
import pytest
import tifffile
from napari.components import ViewerModel
from qtpy.QtWidgets import QFileDialog

import napari_pinwheel as pw
from napari_pinwheel.plugin.libraries import load
from napari_pinwheel.plugin.widgets.calibrate import RefineWidget
from napari_pinwheel.plugin.widgets.common import Panel
from napari_pinwheel.plugin.widgets.load_psf import LoadPSFWidget
from napari_pinwheel.plugin.widgets.reconstruct import ReconstructWidget
from napari_pinwheel.plugin.widgets.simulate import SimulateWidget
from napari_pinwheel.plugin.widgets.spectra import SpectraWidget
from napari_pinwheel.plugin.widgets.view import ViewWidget

NM = np.arange(450, 651, 50)
PATIENCE_MS = 60_000


@pytest.fixture
def viewer():
    viewer, random = ViewerModel(), np.random.default_rng(0)
    pw.show(pw.PSFStack(random.random((3, len(NM), 3, 3)), NM), viewer)
    viewer.add_image(0.5 * random.random((16, 16, 3)), rgb=True, name="blurred")
    for name in ("truth", "cube"):
        pw.show(pw.Cube(random.random((len(NM), 16, 16)), NM, name=name), viewer)
    return viewer


def finish(qtbot, job):
    qtbot.waitUntil(lambda: not job.running, timeout=PATIENCE_MS)


def reconstruct(viewer):
    widget = ReconstructWidget(viewer)
    widget.method.choose("linear")
    return widget, widget, widget.run_button


def simulate(viewer):
    widget = SimulateWidget(viewer)
    return widget, widget, widget.run_button


def render(viewer):
    widget = ViewWidget(viewer)
    return widget, widget, widget.colour.render_button


def tool(name, picker, choice):
    def make(viewer):
        viewer.add_shapes([[(2, 2), (9, 9)]], name="box")
        widget = SpectraWidget(viewer)
        page = getattr(widget, name)
        getattr(page, picker).setCurrentText(choice)
        return widget, page, page.run_button

    return make


@pytest.mark.parametrize(
    ("make", "added"),
    [
        (reconstruct, 2),
        (simulate, 2),
        (render, 0),
        (tool("reflectance", "white", "ROI: box 1"), 1),
        (tool("angle", "target", "ROI: box 1"), 1),
        (tool("compare", "truth", "truth"), 1),
    ],
)
def test_pressing_twice_and_deleting_every_input_gives_one_result(viewer, qtbot, held, make, added):
    widget, panel, button = make(viewer)
    qtbot.addWidget(widget)
    with held(panel.job):
        button.click()
        button.click()
        assert panel.job.running
        viewer.layers.clear()
    finish(qtbot, panel.job)
    assert panel.message.text() and not panel.message.is_error, panel.message.text()
    assert len(viewer.layers) == added


@pytest.mark.parametrize("closed", ["viewer", "dock"])
def test_closing_stops_the_work_but_not_a_save(make_napari_viewer, qtbot, tmp_path, closed):
    viewer = make_napari_viewer()
    panel = Panel(viewer)
    viewer.window.add_dock_widget(panel)
    started, stopped, results = threading.Event(), threading.Event(), []

    def endless(progress):
        started.set()
        try:
            while not stopped.wait(0.002):
                progress(0)
        finally:
            stopped.set()

    panel.job.start(endless, results.append)
    panel.job.add(lambda progress: (progress(0), (tmp_path / "saved").touch()), results.append)
    assert started.wait(30)
    viewer.close() if closed == "viewer" else viewer.window.remove_dock_widget(panel)
    was_stopped = stopped.wait(30)
    stopped.set()
    assert was_stopped
    qtbot.waitUntil((tmp_path / "saved").exists)
    assert not results


def test_cancel_is_heard_between_two_libraries(qtbot):
    qtbot.addWidget(panel := Panel(ViewerModel()))
    started, gate, loaded = threading.Event(), threading.Event(), []

    def slow():
        started.set()
        gate.wait(30)
        loaded.append("first")

    panel.job.start(lambda progress: load(progress, slow, lambda: loaded.append("second")), print)
    assert started.wait(30)
    panel.job.cancel_button.click()
    gate.set()
    panel.job.start(lambda _: None, print)
    finish(qtbot, panel.job)
    assert loaded == ["first"]


def test_an_edit_does_not_replace_a_save(viewer, qtbot, held, tmp_path, monkeypatch):
    qtbot.addWidget(widget := LoadPSFWidget(viewer))
    widget.file.source.choose(viewer.layers["PSF"])
    finish(qtbot, widget.job)
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / "psf.ome.tif"), ""))
    with held(widget.job):
        widget.save_button.click()
        widget.window_size.setValue(1)
    finish(qtbot, widget.job)
    assert pw.read_psf(tmp_path / "psf.ome.tif").data.shape[-1] == 3
    assert widget.psf.data.shape[-1] == 1


def test_a_save_does_not_replace_a_run(viewer, qtbot, held, tmp_path):
    widget, _, button = simulate(viewer)
    qtbot.addWidget(widget)
    with held(widget.job):
        button.click()
        widget.job.save(tmp_path / "saved", lambda _: (tmp_path / "saved").touch())
    finish(qtbot, widget.job)
    assert (tmp_path / "saved").exists()
    assert "blurred cube (simulated)" in viewer.layers


@pytest.mark.parametrize("ending", ["cancelled", "failed"])
def test_the_memory_of_work_that_ends_early_is_freed_at_once(qtbot, ending):
    qtbot.addWidget(panel := Panel(ViewerModel()))
    arrays, gate = [], threading.Event()

    def work(progress):
        array = np.zeros(9)
        arrays.append(weakref.ref(array))
        gate.wait(30)
        progress(0)
        raise pw.PinwheelError("No.")

    gc.disable()
    try:
        panel.job.start(work, print)
        qtbot.waitUntil(lambda: bool(arrays))
        if ending == "cancelled":
            panel.job.cancel_button.click()
        gate.set()
        qtbot.waitUntil(lambda: arrays[0]() is None)
    finally:
        gc.enable()


def test_a_new_cube_that_is_deleted_at_once_gets_no_picture(viewer, qtbot):
    widget, _, button = reconstruct(viewer)
    qtbot.addWidget(widget)
    before = list(viewer.layers)
    widget.python.textChanged.connect(lambda: viewer.layers.pop())
    button.click()
    finish(qtbot, widget.job)
    assert not widget.message.is_error
    assert list(viewer.layers) == before


def test_a_pair_is_found_again_after_the_last_one_was_deleted(qtbot):
    qtbot.addWidget(widget := ReconstructWidget(viewer := ViewerModel()))
    for _ in range(2):
        clear, blurred = (viewer.add_image(np.zeros((4, 4)), name=name) for name in ("clear", "blurred"))
        assert (widget.blurred.value, widget.clear.value) == (blurred, clear)
        viewer.layers.remove(blurred)
        viewer.layers.remove(clear)


def test_no_widget_keeps_a_deleted_cube_in_memory(viewer, qtbot):
    widget, _, button = reconstruct(viewer)
    spectra, view, simulator = SpectraWidget(viewer), ViewWidget(viewer), SimulateWidget(viewer)
    for each in (widget, spectra, view, simulator):
        qtbot.addWidget(each)
    button.click()
    qtbot.waitUntil(lambda: not widget.job.running and not spectra.session.busy, timeout=PATIENCE_MS)
    assert view.layer.value is viewer.layers[-1]
    data = weakref.ref(viewer.layers[-1].data)
    viewer.layers.pop()
    viewer.layers.selection.active = viewer.layers[0]  # napari itself holds the last one selected.
    qtbot.waitUntil(lambda: not spectra.session.busy)
    gc.collect()
    assert data() is None


def test_every_image_on_offer_can_be_read_as_one(viewer, qtbot, tmp_path):
    planes = np.zeros((3, 16, 16), np.uint16)
    tifffile.imwrite(tmp_path / "planar.tif", planes, photometric="rgb", planarconfig="separate")
    np.save(tmp_path / "array.npy", planes)
    viewer.open([str(tmp_path / "planar.tif"), str(tmp_path / "array.npy")], plugin="napari")
    viewer.add_image(planes)
    for widget, name in ((ReconstructWidget(viewer), "blurred"), (RefineWidget(viewer), "chart")):
        qtbot.addWidget(widget)
        offered = getattr(widget, name).layers
        assert [layer.name for layer in offered] == ["planes", "array", "planar", "blurred"]
        assert [pw.prepare_capture(layer).data.shape for layer in offered] == [(16, 16, 3)] * 4
