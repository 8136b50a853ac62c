import subprocess
import sys
import threading
import time

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from napari.components import ViewerModel
from qtpy.QtCore import Qt
from qtpy.QtWidgets import QFileDialog, QMessageBox

import napari_pinwheel as pw
from napari_pinwheel.core.wavelength_text import format_wavelengths, parse_wavelengths
from napari_pinwheel.plugin.widgets.common import (
    STACK_FILES,
    LayerPicker,
    Panel,
    Picker,
    ThemedPlot,
    ask_where_to_save,
)


@pytest.fixture
def panel(qtbot):
    panel = Panel(ViewerModel())
    qtbot.addWidget(panel)
    return panel


def test_runtime_error_reaches_the_user_as_plain_text(panel, qtbot):
    def work(progress):
        raise RuntimeError("<b>out of memory")

    with qtbot.waitSignal(panel.job.failed):
        panel.job.start(work, print)
    assert "<b>out of memory" in panel.message.text()
    assert panel.message.textFormat() == Qt.TextFormat.PlainText
    assert not panel.job.running


def test_cancel_stops_the_work_and_the_next_job_runs(panel, qtbot):
    results, stopped = [], threading.Event()

    def endless(progress):
        try:
            while True:
                progress(0.4)
                time.sleep(0.002)
        finally:
            stopped.set()

    panel.job.start(endless, results.append)
    qtbot.waitUntil(lambda: panel.job.bar.value() == 40)
    panel.job.cancel_button.click()
    assert stopped.wait(5)
    assert panel.message.text() == "Cancelled."
    with qtbot.waitSignal(panel.job.succeeded):
        panel.job.start(lambda _: "replaced", results.append)
        panel.job.start(lambda _: "latest", results.append)
    assert results == ["latest"]


def test_layer_picker_keeps_its_layer_through_renaming_and_reordering(panel):
    viewer = panel.viewer
    picker = LayerPicker(viewer, lambda layer: layer.ndim == 2, none="None")
    panel.form.addRow(picker)
    first, second = (viewer.add_image(np.zeros((4, 4)), name=name) for name in "ab")
    viewer.add_image(np.zeros((5, 5, 5)))
    picker.setCurrentText("a")
    first.name = "c"
    viewer.layers.reverse()
    assert (picker.value, picker.currentText(), picker.layers) == (first, "c", [first, second])
    viewer.layers.remove(first)
    assert picker.value is None


def test_file_entry_opens_a_dialog_and_dismissing_it_changes_nothing(qtbot, monkeypatch, tmp_path):
    picker = Picker(["one"], files="All files (*)")
    qtbot.addWidget(picker)
    for answer, expected in (("", "one"), (str(tmp_path / "a.csv"), tmp_path / "a.csv")):
        monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_, answer=answer: (answer, ""))
        qtbot.keyClick(picker, Qt.Key.Key_End)
        assert picker.value == expected
    assert picker.currentText() == "a.csv"


@pytest.mark.parametrize(
    ("typed", "filters", "chosen", "expected"),
    [
        ("caméra", STACK_FILES, "", "caméra.ome.tif"),
        ("scan v1.2", STACK_FILES, "ENVI (*.hdr)", "scan v1.2.hdr"),
        ("psf.TIFF", STACK_FILES, "ENVI (*.hdr)", "psf.TIFF"),
        ("figure.svg", "PDF (*.pdf);;SVG (*.svg)", "PDF (*.pdf)", "figure.svg"),
    ],
)
def test_a_name_to_save_as_gets_its_suffix(monkeypatch, tmp_path, typed, filters, chosen, expected):
    monkeypatch.setattr(QFileDialog, "getSaveFileName", lambda *_: (str(tmp_path / typed), chosen))
    assert ask_where_to_save(None, "", filters) == tmp_path / expected
    (tmp_path / expected).touch()
    monkeypatch.setattr(QMessageBox, "question", lambda *_: QMessageBox.StandardButton.No)
    assert (ask_where_to_save(None, "", filters) is None) == (typed != expected)


@pytest.mark.parametrize(("theme", "hidden"), [("dark", "#202030"), ("light", "#ffffe0")])
def test_plot_keeps_curves_apart_from_the_background(panel, theme, hidden):
    plot = ThemedPlot(panel.viewer)
    panel.form.addRow(plot)
    panel.viewer.theme = theme
    assert (plot.backgroundBrush().color().lightnessF() < 0.5) == (theme == "dark")
    assert abs(plot.readable(hidden).lightnessF() - plot.background.lightnessF()) > 0.25


@pytest.mark.parametrize(
    "text",
    [
        "400.5 to 420.5",
        "400.5-420.5 nm",
        "400.5:420.5:10",
        "400,5 to 420,5 by 10",
        "[400.5, 410.5, 420.5]",
        "400,5; 410,5; 420,5",
        "400.5 NM\n410.5 NM\n420.5 NM\n",
    ],
)
def test_ways_to_type_wavelengths(text):
    assert parse_wavelengths(text, 3).tolist() == [400.5, 410.5, 420.5]


@pytest.mark.parametrize("text", ["", "red", "400 to 700 by 7", "400 to 700 by 0", "1 to 9999999999 by 1"])
def test_unreadable_wavelengths_say_what_to_type(text):
    with pytest.raises(pw.PinwheelError, match="Type '400 to 700'"):
        parse_wavelengths(text, 3)


@given(
    st.floats(200, 900),
    st.floats(950, 2500),
    st.integers(1, 400),
    st.sampled_from([np.linspace, np.geomspace]),
)
def test_shown_wavelengths_read_back(first, last, count, spacing):
    wavelengths = spacing(first, last, count)
    np.testing.assert_allclose(parse_wavelengths(format_wavelengths(wavelengths)), wavelengths, atol=1e-5)


def test_widgets_and_the_sample_open_without_torch():
    script = """
import sys
from napari.components import ViewerModel
from qtpy.QtWidgets import QApplication
from napari_pinwheel.plugin.samples import chart_sample
from napari_pinwheel.plugin.widgets import reconstruct, simulate, view
app, viewer = QApplication([]), ViewerModel()
for data, options, kind in chart_sample():
    getattr(viewer, "add_" + kind)(data, **options)
widgets = [reconstruct.ReconstructWidget(viewer), simulate.SimulateWidget(viewer), view.ViewWidget(viewer)]
print("torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
