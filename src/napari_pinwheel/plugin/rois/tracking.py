"""Following every ROI in a viewer while it is drawn, dragged and painted."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from napari.layers import Labels, Points, Shapes
from qtpy.QtCore import QObject, Signal

from ...analysis.layer_rois import described_label, drawn_rois, to_world
from ...analysis.regions import ROI
from ..layers import PLACEMENT_EVENTS
from ..timers import timer
from .editing import tell_apart
from .labels import MAX_ROIS, PaintedLabels

# A layer with this key in its metadata holds no ROIs.
IGNORED = "pinwheel_not_rois"
_LOOK_EVENTS = ("name", "visible", "metadata", "colormap", "edge_color", "face_color", "current_face_color")
_QUIET_MS = 100


@dataclass(frozen=True, eq=False)
class Tracked:
    """An ROI in its layer's coordinates. `place` is its row there, or its label."""

    layer: Any
    place: int
    roi: ROI
    to_world: np.ndarray

    @cached_property
    def geometry(self) -> tuple[Any, ...]:
        """Equal for as long as the ROI covers the same part of the world."""
        return self.roi.kind, self.roi.vertices.tobytes(), id(self.roi.mask), self.to_world.tobytes()

    def within(self, from_world: np.ndarray) -> ROI:
        return self.roi.transformed(from_world @ self.to_world)


def follow_layer_list(viewer: Any, action: Any) -> None:
    """Call `action` now, and whenever a layer is added, removed or moved."""
    events = viewer.layers.events
    for emitter in (events.inserted, events.removed, events.reordered):
        emitter.connect(action)
    action()


class ROITracker(QObject):
    """The ROIs of the visible Shapes, Points and Labels layers, from the bottom layer up.

    napari fires many events for one step of a drag, some while the layer is half changed, so
    layers are read when control is back in the event loop.

    Attributes:
        notes: Why any layer was left out.
        hidden: The names of the layers that are left out only because they are not visible.
    """

    changed = Signal()

    def __init__(self, viewer: Any, parent: QObject) -> None:
        super().__init__(parent)
        self._viewer = viewer
        self.rois: list[Tracked] = []
        self.notes: list[str] = []
        self.hidden: list[str] = []
        self._read: dict[Any, list[Tracked] | None] = {}
        self._labels: dict[Any, PaintedLabels] = {}
        self._seen_at: dict[Any, Any] = {}
        self._repainted: set[Any] = set()
        self._grown: set[Any] = set()
        self._soon = timer(self, 0, self._update)
        self._later = timer(self, _QUIET_MS, self.flush)
        viewer.dims.events.units.connect(self._on_world_units)
        follow_layer_list(viewer, self._on_list)

    @property
    def busy(self) -> bool:
        return self._soon.isActive() or self._later.isActive()

    def flush(self) -> None:
        """Bring `rois` up to date now."""
        self._later.stop()
        repainted, self._repainted = self._repainted, set()
        for layer in repainted & self._labels.keys():
            self._labels[layer].reread()
            self._read.pop(layer, None)
        self._update()

    def _on_list(self, _event: Any = None) -> None:
        present = [layer for layer in self._viewer.layers if isinstance(layer, Shapes | Points | Labels)]
        for gone in self._seen_at.keys() - set(present):
            gone.events.disconnect(self)
            for held in (self._read, self._labels, self._seen_at):
                held.pop(gone, None)
        for layer in set(present) - self._seen_at.keys():
            self._seen_at[layer] = self._viewer.dims.point
            self._grown.add(layer)
            for name in ("data", "set_data", "features", "labels_update", *PLACEMENT_EVENTS, *_LOOK_EVENTS):
                if name in layer.events.emitters:
                    layer.events[name].connect(self._on_layer)
        self._soon.start()

    def _on_world_units(self, _event: Any) -> None:
        self._read.clear()
        self._soon.start()

    def _on_layer(self, event: Any) -> None:
        layer, dims = event.source, self._viewer.dims
        if layer in self._labels and event.type in ("data", "set_data"):
            # Undo is known only by set_data, which moving the slider fires too.
            slid = layer.ndim > 2 and self._seen_at[layer] != dims.point
            self._seen_at[layer] = dims.point
            if event.type == "data" or not slid:
                self._repainted.add(layer)
                self._later.start()
            return
        if layer in self._labels and event.type == "labels_update":
            upright = tuple(dims.displayed) == (dims.ndim - 2, dims.ndim - 1)
            (top, left), (rows, columns) = event.offset[-2:], event.data.shape[-2:]
            self._labels[layer].reread(
                (slice(top, top + rows), slice(left, left + columns)) if upright else None
            )
        if event.type == "features":
            self._grown.add(layer)
        self._read.pop(layer, None)
        self._soon.start()

    def _update(self) -> None:
        self.rois, self.notes, self.hidden = [], [], []
        for layer in self._viewer.layers:
            if layer not in self._seen_at or IGNORED in layer.metadata:
                continue
            if not layer.visible:
                self.hidden.append(layer.name)
                continue
            if layer not in self._read:
                self._read[layer] = self._read_layer(layer)
            if (rois := self._read[layer]) is None:
                self.notes.append(f"{layer.name} is not plotted: the limit is {MAX_ROIS} ROIs in a layer.")
            self.rois += rois or []
        self._grown &= self._seen_at.keys()
        self._soon.stop()
        self.changed.emit()

    def _read_layer(self, layer: Any) -> list[Tracked] | None:
        rois: Any
        if isinstance(layer, Labels):
            if layer not in self._labels:
                self._labels[layer] = PaintedLabels(layer)
            if (labels := self._labels[layer]).too_many:
                return None
            rois = [
                (value, described_label(layer, value, labels.rois[value])) for value in sorted(labels.rois)
            ]
        elif len(layer.data) > MAX_ROIS:
            return None
        else:
            if layer in self._grown:
                tell_apart(layer, {each.roi.colour for rois in self._read.values() for each in rois or []})
                self._grown.discard(layer)
            rois = enumerate(drawn_rois(layer))
        matrix = to_world(layer, self._viewer.dims.units)
        return [Tracked(layer, place, roi, matrix) for place, roi in rois]
