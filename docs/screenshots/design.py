"""Make docs/images/design.png. Needs a display, such as `xvfb-run`."""

from pathlib import Path

import napari
from PIL import Image
from qtpy.QtTest import QTest

from napari_pinwheel.plugin.widgets.common import open_widget

viewer = napari.Viewer()
viewer.window.resize(1366, 780)
design = open_widget(viewer, "Design")
design.source.choose("Xu 2023")
while design.job.running:
    QTest.qWait(200)
QTest.qWait(500)
picture = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)[..., :3])
picture.quantize(method=Image.Quantize.MAXCOVERAGE).save(Path(__file__).parents[1] / "images" / "design.png")
viewer.close()
