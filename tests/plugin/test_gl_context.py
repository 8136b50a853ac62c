import numpy as np
from qtpy.QtGui import QOpenGLContext

import napari_pinwheel as pw


def test_a_deleted_layer_is_freed_in_the_canvas_context(make_napari_viewer, qtbot):
    viewer = make_napari_viewer(show=True)
    pw.show(pw.Cube(np.ones((3, 8, 8)), [450, 550, 650]), viewer)
    canvas, current = viewer.window._qt_viewer.canvas.native, []
    qtbot.waitUntil(canvas.isValid)
    viewer.layers.events.removed.connect(lambda _: current.append(QOpenGLContext.currentContext()))
    canvas.doneCurrent()
    viewer.layers.pop()
    assert current == [canvas.context()]
