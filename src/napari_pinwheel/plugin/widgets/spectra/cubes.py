"""The viewer's cubes, and which of them are plotted."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from qtpy.QtCore import QObject, Signal

from ....analysis.layer_rois import from_world
from ....analysis.values import in_memory
from ....core import Cube, PinwheelError
from ...layers import PLACEMENT_EVENTS, could_be_cube, is_cube
from ...rois.tracking import follow_layer_list
from ...timers import timer


@dataclass(frozen=True, eq=False)
class Source:
    """A cube layer as it stood. It is replaced whenever its spectra could change."""

    layer: Any
    cube: Cube
    from_world: np.ndarray
    # References averaged over this cube's bands.
    averaged: dict[Any, Any] = field(default_factory=dict)


class CubeList(QObject):
    """A new cube is plotted at once, along with those of the same size and scale.

    Attributes:
        sources: Topmost first.
        notes: Why any layer was left out.
    """

    changed = Signal()

    def __init__(self, viewer: Any, parent: QObject) -> None:
        super().__init__(parent)
        self._viewer = viewer
        self.sources: list[Source] = []
        self.notes: list[str] = []
        self._ticked: set[Any] = set()
        self._stale: set[Any] = set()
        self._seen_at: dict[Any, Any] = {}
        self._soon = timer(self, 0, self.flush)
        viewer.dims.events.units.connect(self._on_world_units)
        follow_layer_list(viewer, self._on_list)

    @property
    def busy(self) -> bool:
        return self._soon.isActive()

    @property
    def plotted(self) -> list[Source]:
        return [source for source in self.sources if source.layer in self._ticked]

    @property
    def main(self) -> Source | None:
        """The topmost plotted cube, on which ROIs are placed and whose band is marked."""
        return next(iter(self.plotted or self.sources), None)

    def source_of(self, layer: Any) -> Source:
        if layer is None:
            raise PinwheelError("Open a cube first, or give a 3-D image its wavelengths in the View widget.")
        return Source(layer, Cube.from_layer(layer), from_world(layer, self._viewer.dims.units))

    def tick(self, layer: Any, plotted: bool) -> None:
        self._ticked = self._ticked | {layer} if plotted else self._ticked - {layer}
        self.changed.emit()

    def flush(self) -> None:
        """Bring `sources` up to date now."""
        self._soon.stop()
        held = {source.layer: source for source in self.sources}
        self.sources, self.notes = [], []
        for layer in filter(could_be_cube, self._viewer.layers):
            if not is_cube(layer):
                self.notes.append(f"To plot {layer.name}, give it wavelengths in the View widget.")
                continue
            try:
                source = held[layer] if layer in held and layer not in self._stale else self.source_of(layer)
            except (PinwheelError, np.linalg.LinAlgError) as error:
                self.notes.append(f"{layer.name} is not plotted. {error}")
                continue
            self.sources.insert(0, source)
        for source in reversed(self.sources):
            if source.layer not in held:
                self._ticked = {source.layer, *(s.layer for s in self.plotted if _alike(s.cube, source.cube))}
        self._stale.clear()
        if self._ticked and not self.plotted:
            self._ticked = {source.layer for source in self.sources[:1]}
        self._ticked = {source.layer for source in self.plotted}
        self.changed.emit()

    def _on_list(self, _event: Any = None) -> None:
        images = [layer for layer in self._viewer.layers if hasattr(layer, "rgb")]
        self._seen_at = dict.fromkeys(images, self._viewer.dims.point)
        for layer in images:
            for name in ("data", "name", "metadata", *PLACEMENT_EVENTS):
                layer.events[name].connect(self._on_layer)
            layer.events.set_data.connect(self._on_refresh)
        self._soon.start()

    def _on_world_units(self, _event: Any) -> None:
        self._stale.update(source.layer for source in self.sources)
        self._soon.start()

    def _on_layer(self, event: Any) -> None:
        self._stale.add(event.source)
        self._soon.start()

    def _on_refresh(self, event: Any) -> None:
        """An array edited in place is known only by a refresh that the slider did not cause."""
        layer, point = event.source, self._viewer.dims.point
        if layer in self._seen_at and self._seen_at[layer] != point:
            self._seen_at[layer] = point
        elif any(source.layer is layer and in_memory(source.cube) for source in self.sources):
            self._on_layer(event)


def _alike(first: Cube, second: Cube) -> bool:
    """Whether two cubes are likely to show one scene on one scale."""
    cubes = first, second
    kinds = {(c.shape[1:], np.dtype(c.data.dtype).kind == "f", "reflectance" in c.provenance) for c in cubes}
    return len(kinds) == 1 and len({cube.unit for cube in cubes} - {""}) < 2
