"""Keeping napari from crashing after a layer is deleted."""

from contextlib import suppress
from functools import partial
from typing import Any


def free_layers_safely(viewer: Any) -> None:
    """Make the canvas's OpenGL context current whenever a layer is about to go.

    napari frees the layer's buffers in whichever context is current. Once a docked widget has been
    painted that is Qt's own, and a later draw can end the process.
    """
    viewer.layers.events.removing.connect(partial(_use_canvas, viewer))


def _use_canvas(viewer: Any, _event: Any) -> None:
    # napari has no public way to its canvas, and a viewer may have no window, or a closed one.
    with suppress(AttributeError, RuntimeError):
        viewer.window._qt_viewer.canvas.native.makeCurrent()
