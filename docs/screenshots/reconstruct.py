"""Make docs/images/reconstruct.png and viewing.png. Needs a display, such as `xvfb-run`."""

import time
from pathlib import Path

from PIL import Image
from qtpy.QtWidgets import QApplication

from napari_pinwheel.plugin.samples import open_demo
from napari_pinwheel.plugin.widgets.common import open_widget

IMAGES = Path(__file__).parents[1] / "images"


def settle(panel):
    idle_turns = 0
    while idle_turns < 10:
        QApplication.processEvents()
        time.sleep(0.03)
        idle_turns = 0 if panel.job.running else idle_turns + 1


def save(viewer, panel, name):
    settle(panel)
    viewer.reset_view()
    settle(panel)
    pixels = viewer.screenshot(canvas_only=False, flash=False)
    Image.fromarray(pixels[..., :3]).quantize(method=Image.Quantize.MAXCOVERAGE, kmeans=1).save(
        IMAGES / name, optimize=True
    )


if __name__ == "__main__":
    viewer = open_demo()
    viewer.window.resize(1366, 740)
    reconstruct = open_widget(viewer, "Reconstruct")
    settle(reconstruct)
    save(viewer, reconstruct, "reconstruct.png")

    viewer.canvas.grid.enabled = False
    view = open_widget(viewer, "View")
    view.tint.click()
    viewer.dims.set_point(0, 17)
    save(viewer, view, "viewing.png")
    viewer.close()
