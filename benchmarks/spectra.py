"""Time the Spectra widget and its plain functions. Needs a display, such as `xvfb-run`.

A step is timed from the change in napari's model until the plot has been painted. napari's own
canvas is left out, as its cost is the same with or without the widget.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from napari.components import ViewerModel
from qtpy.QtCore import QEvent, QObject
from qtpy.QtWidgets import QApplication
from scipy import ndimage

import napari_pinwheel as pw
from napari_pinwheel.plugin.widgets.spectra import SpectraWidget

NM = np.arange(400, 701, 10)
SIDE = 2048
STEPS = 40
rng = np.random.default_rng(0)
app = QApplication.instance() or QApplication([])


class PaintCounter(QObject):
    count = 0

    def eventFilter(self, _watched, event):
        self.count += event.type() == QEvent.Type.Paint
        return False


def milliseconds(action, repeats=1):
    times = []
    for step in range(repeats):
        start = time.perf_counter()
        action(step)
        times.append(1000 * (time.perf_counter() - start))
    return np.array(times)


def report(title, times, peer=""):
    print(f"{title:46}{np.median(times):9.1f}{np.percentile(times, 95):9.1f}   {peer}")


def rest(widget):
    while widget.session.busy or widget.spectra.job.running:
        app.processEvents()
        time.sleep(0.001)
    app.processEvents()


def open_widget(viewer):
    widget = SpectraWidget(viewer)
    widget.resize(460, 660)
    widget.show()
    app.processEvents()
    return widget


def time_steps(title, widget, change, peer=""):
    def step(number):
        change(number)
        paints.count = 0
        while not paints.count:
            app.processEvents()
        app.processEvents()  # The residuals may be painted a turn later.

    rest(widget)
    paints = PaintCounter()
    widget.spectra.plot.viewport().installEventFilter(paints)
    report(title, milliseconds(step, STEPS), peer)


def drag(shapes, row):
    """Do what napari's Select tool does at each move, for which it has no public call."""

    def change(number):
        shapes._data_view.shift(row, np.full(2, 20.0 if number % 20 < 10 else -20.0))
        shapes.events.set_data()

    return change


def replot_with_matplotlib(data, spectra):
    """Return the usual way's time for a hover: clear the axes and plot every curve again."""
    canvas = FigureCanvasAgg(Figure((4.6, 3)))
    axes = canvas.figure.subplots()

    def step(number):
        axes.clear()
        for each in spectra:
            axes.plot(NM, each.values)
            axes.fill_between(NM, each.values - each.std, each.values + each.std, alpha=0.15)
        axes.plot(NM, data[:, number, number])
        canvas.draw()

    return np.median(milliseconds(step, 5))


def main():
    patches = np.array([each.resample(NM).values for each in pw.colorchecker()], dtype=np.float32)
    data = patches.T.reshape(-1, 4, 6).repeat(SIDE // 4, 1).repeat(SIDE // 6 + 1, 2)[..., :SIDE].copy()
    data += 0.1 * rng.random((SIDE, SIDE), dtype=np.float32)
    cube = pw.Cube(data, NM)
    rois = pw.chart_rois([(0, 0), (0, SIDE), (SIDE, SIDE), (SIDE, 0)])
    labels = np.zeros((SIDE, SIDE), dtype=np.uint8)
    for value, roi in enumerate(rois, start=1):
        window, mask = roi.pixels(labels.shape)
        labels[window][mask] = value

    print(f"{f'24 paired ROIs on {SIDE} x {SIDE} x 31, in ms':46}{'median':>9}{'95%':>9}   peer")
    viewer, opened = ViewerModel(), []
    pw.show(cube, viewer)
    report("open the widget", milliseconds(lambda _: opened.append(open_widget(viewer))))
    widget = opened[0]
    shapes = viewer.add_shapes([roi.vertices for roi in rois], shape_type="polygon")
    widget.spectra.references.load_colorchecker()
    rest(widget)
    widget.spectra.scaling.setCurrentText("One gain for all ROIs")
    peer = (
        f"matplotlib, cleared and replotted: {replot_with_matplotlib(data, pw.roi_spectra(cube, rois)):.0f}"
    )
    time_steps("hover", widget, lambda n: setattr(viewer.cursor, "position", (0, 50 * n + 9, 50 * n)), peer)
    time_steps("drag a patch's ROI", widget, drag(shapes, 7))
    rest(widget)
    report(
        "all scores again, once a drag rests",
        milliseconds(lambda _: (widget.session.settle(), rest(widget)), 5),
    )
    shapes.add_ellipses([[(100, 100), (100, 1900), (1900, 1900), (1900, 100)]])
    time_steps("drag an ROI 1800 pixels wide", widget, drag(shapes, 24))
    viewer.layers.remove(shapes)
    painted = viewer.add_labels(labels.copy())
    time_steps("paint a label", widget, lambda n: painted.paint((390, 90 + 4 * n), 1))
    viewer.layers.clear()

    with tempfile.TemporaryDirectory() as folder:
        shape = (31, 9000, 9000)  # The file is sparse, so this times everything but the disk.
        huge = np.memmap(Path(folder) / "huge.raw", np.float32, "w+", shape=shape)
        box = pw.ROI("rectangle", [(4000, 4000), (4199, 4199)])
        times = milliseconds(lambda _: pw.roi_spectra(pw.Cube(huge, NM), box))
        report("a 200 x 200 ROI of a 10 GB mapped file", times)

    def with_scipy(_):
        return ndimage.mean(data[0], labels, range(1, 25)), ndimage.standard_deviation(
            data[0], labels, range(1, 25)
        )

    def with_numpy(_):
        return [(pixels.mean(1), pixels.std(1)) for pixels in (data[:, labels == n] for n in range(1, 25))]

    masks, bands = milliseconds(with_numpy)[0], len(NM) * milliseconds(with_scipy)[0]
    peer = f"NumPy masks: {masks:.0f}; scipy.ndimage, from one band: {bands:.0f}"
    report("roi_spectra of a label image", milliseconds(lambda _: pw.roi_spectra(cube, labels), 3), peer)
    report("to_reflectance", milliseconds(lambda _: pw.to_reflectance(cube, rois[18])))
    report("angle_map", milliseconds(lambda _: pw.angle_map(cube, rois[3])))
    part = pw.Cube(data[:, :512, :512], NM)
    report("compare_cubes, 512 x 512 x 31", milliseconds(lambda _: pw.compare_cubes(part, part)))


if __name__ == "__main__":
    main()
