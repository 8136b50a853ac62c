"""Driving each widget through its controls.

Each function sets a widget up for one size of input, and yields a task's name, its control and its job.
"""

from functools import partial

import napari
import numpy as np

import napari_pinwheel as pw

from . import inputs
from .watching import Watch


def choose_camera(widget):
    widget.camera.psf.choose(inputs.PSF)
    widget.camera.response.choose(inputs.RESPONSE)


def add_capture(viewer, folder, view):
    return viewer.add_image(pw.read_image(folder / f"{view}.tif"), rgb=True, name=view)


def add_truth(viewer, folder):
    return pw.show(pw.read_cube(folder / "scenes" / "truth.ome.tif"), viewer)


def reconstruct(widget, viewer, folder, size):
    choose_camera(widget)
    for view in ("blurred", "clear"):
        add_capture(viewer, folder, view)
    widget.method.choose("learned")
    yield "Fusion", widget.run_button.click, widget.job
    viewer.add_shapes([[(50, 50), (250, 250)]])
    yield "Quick look", widget.quick_look.button.click, widget.job
    widget.method.choose("linear")
    widget.many.blurred.choose(folder / "frames")
    widget.many.output.choose(folder / "widget batch")
    yield f"{inputs.FRAMES} frames, `linear`", widget.many.button.click, widget.job


def simulate(widget, viewer, folder, size):
    choose_camera(widget)
    add_truth(viewer, folder)
    yield "Simulate", widget.run_button.click, widget.job


def view(widget, viewer, folder, size):
    add_truth(viewer, folder)
    yield "Render", widget.colour.render_button.click, widget.job
    yield "Change the exposure", partial(widget.colour.exposure.setValue, 1), widget.job


def spectra(widget, viewer, folder, size):
    widget.setCurrentWidget(widget.spectra)
    truth, plot = add_truth(viewer, folder), widget.spectra
    yield "Load the ColorChecker", plot.commands["Built-in ColorChecker"].trigger, plot.job
    plot.chart_button.click()
    yield "Place a chart", partial(viewer.layers[-1].add, size.corners), plot.job
    yield "Save the figure", partial(plot.files.save_figure, folder / "figure.pdf"), plot.job
    widget.angle.target.setCurrentIndex(1)
    yield "Angle map", widget.angle.run_button.click, widget.angle.job
    widget.reflectance.white.setCurrentIndex(19)
    yield "Reflectance", widget.reflectance.run_button.click, widget.reflectance.job
    widget.compare.cube.choose(viewer.layers.selection.active)
    widget.compare.truth.choose(truth)
    yield "Compare", widget.compare.run_button.click, widget.compare.job
    widget.setCurrentWidget(widget.mtf)
    rows, columns = np.indices((120, 120))
    widget.mtf.after.choose(viewer.add_image(0.5 + 0.3 * np.tanh(columns - 55 - 0.08 * rows)))
    viewer.add_shapes([[(10, 10), (110, 110)]], name="edge")
    widget.session.flush()
    widget.mtf.edge.setCurrentText("ROI: edge 1")
    yield "MTF", widget.mtf.run_button.click, widget.mtf.job


def design(widget, viewer, folder, size):
    if size == inputs.LARGE:
        yield "Preview Xu's", partial(widget.source.choose, "Xu 2023"), widget.job
    else:
        yield "Edit Jeon's", partial(widget.parameters.fields["wings"].box.setValue, 2), widget.job
        yield "Score it", partial(widget.score.response.choose, inputs.RESPONSE), widget.score.job
        yield "Sweep it", widget.sweep.run_button.click, widget.sweep.job


def calibrate(widget, viewer, folder, size):
    pinholes = folder.with_name(f"pinholes {size}")
    widget.folder.choose(pinholes / "frames")
    widget.lamp.choose(pinholes / "lamp.csv")
    widget.bayer.choose(inputs.BAYER)
    yield "Calibrate", widget.run_button.click, widget.job


def refine(widget, viewer, folder, size):
    choose_camera(widget)
    widget.chart.choose(add_capture(viewer, folder, "blurred"))
    widget.light.choose(folder / "light.csv")
    widget.corners.choose(viewer.add_points(size.corners))
    yield "Refine", widget.run_button.click, widget.job


def train(widget, viewer, folder, size):
    if size != inputs.SMALL:
        return
    choose_camera(widget)
    widget.scenes.choose(folder / "scenes")
    widget.output.choose(folder / "widget.safetensors")
    widget.minutes.setValue(inputs.TRAINING_MINUTES)
    yield f"Train for {60 * inputs.TRAINING_MINUTES:g} s", widget.run_button.click, widget.job


def load_psf(widget, viewer, folder, size):
    if size == inputs.SMALL:
        yield "Load the sample's", partial(widget.file.source.choose, inputs.PSF), widget.job
    else:
        stack = pw.read_psf(inputs.PSF)
        pw.write_psf(
            folder / "psf.ome.tif", pw.PSFStack(stack.data.repeat(8, 1).repeat(8, 2), stack.wavelengths)
        )
        yield (
            "Load it 8 times as wide",
            partial(widget.file.source.choose, folder / "psf.ome.tif"),
            widget.job,
        )
    yield "Centre it", widget.centre.click, widget.job


def open_cube(widget, viewer, folder, size):
    yield "Open a file", partial(widget.open_path, folder / "scenes" / "truth.ome.tif"), widget.job


NAPARI_ALONE = "napari alone"
WIDGETS = {
    NAPARI_ALONE: None,
    "Reconstruct": reconstruct,
    "Simulate": simulate,
    "View": view,
    "Spectra": spectra,
    "Design": design,
    "Calibrate": calibrate,
    "Refine Response": refine,
    "Train": train,
    "Load PSF": load_psf,
    "Open Cube": open_cube,
}
# These take no frame.
UNSIZED = ("Design", "Load PSF")


def time_napari(table, viewer, settings):
    """What any plugin's result costs the interface."""
    for size in settings.sizes:
        data = np.array(pw.read_cube(inputs.scene_files(settings, size) / "scenes" / "truth.ome.tif").data)
        for task in ("Add a cube", "Add another"):
            press = partial(viewer.add_image, data, contrast_limits=(0, 1))
            table.row(NAPARI_ALONE, task, size, *Watch(viewer, press).cells())
        viewer.layers.clear()


def time_widget(table, name, settings):
    viewer, opened = napari.Viewer(), []
    Watch(viewer, int).cells()  # Let the window draw itself.
    if name == NAPARI_ALONE:
        time_napari(table, viewer, settings)
        return

    def open_widget():
        opened.append(viewer.window.add_plugin_dock_widget("napari-pinwheel", name)[1])

    def is_busy():
        return opened[0].session.busy if name == "Spectra" else opened[0].job.running

    task = "Open, with the first preview" if name == "Design" else "Open"
    table.row(name, task, "", *Watch(viewer, open_widget, is_busy=is_busy).cells())
    for size in settings.sizes:
        for task, press, job in WIDGETS[name](opened[0], viewer, inputs.scene_files(settings, size), size):
            Watch(viewer, int, is_busy=is_busy).cells()
            table.row(
                name, task, "" if name in UNSIZED else size, *Watch(viewer, press, job, is_busy).cells()
            )
        if name not in UNSIZED:
            viewer.layers.clear()
    viewer.close()
