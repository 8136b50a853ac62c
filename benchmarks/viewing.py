"""Time colour rendering against colour-science, and how long widgets take to open. Needs a display."""

import time
import timeit
import warnings

import colour
import napari
import numpy as np
from qtpy.QtWidgets import QApplication

import napari_pinwheel as pw
from napari_pinwheel.plugin.widgets.common import open_widget

WAVELENGTHS = np.arange(400, 701, 10)


def with_colour_science(pixels_by_band):
    shape = colour.SpectralShape(400, 700, 10)
    light = colour.SDS_ILLUMINANTS["D65"]
    xyz = colour.msds_to_XYZ(pixels_by_band, illuminant=light, method="Integration", shape=shape)
    return (255 * colour.XYZ_to_sRGB(xyz / 100).clip(0, 1)).astype(np.uint8)


def best(function):
    return min(timeit.repeat(function, number=1, repeat=3))


def time_rendering(side):
    cube = pw.Cube(np.random.default_rng(0).random((31, side, side), dtype=np.float32), WAVELENGTHS)
    bands_last = np.ascontiguousarray(np.moveaxis(cube.data, 0, -1))
    ours, theirs = best(lambda: pw.true_colour(cube)), best(lambda: with_colour_science(bands_last))
    print(f"true colour, {side} x {side} x 31: {ours:.3f} s; colour-science {theirs:.3f} s")


def time_widgets():
    viewer = napari.Viewer()
    viewer.open_sample("napari-pinwheel", "chart")
    QApplication.processEvents()
    for name in ("Reconstruct", "Simulate", "View"):
        start = time.perf_counter()
        open_widget(viewer, name)
        QApplication.processEvents()
        print(f"open {name}: {time.perf_counter() - start:.3f} s")
    viewer.close()


if __name__ == "__main__":
    warnings.simplefilter("ignore", colour.utilities.ColourRuntimeWarning)
    for side in (512, 2048):
        time_rendering(side)
    time_widgets()
