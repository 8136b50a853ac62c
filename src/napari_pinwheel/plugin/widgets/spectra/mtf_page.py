"""The tab that measures sharpness before and after reconstruction."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import numpy as np

from ....analysis.layer_rois import from_world, to_world
from ....analysis.mtf import FREQUENCIES, MTF, slanted_edge_mtf
from ....analysis.styles import PALETTE
from ....core import Cube, PinwheelError
from ....core.encodings import ENCODINGS
from ...band_axis import current_band, layer_wavelengths
from ...layers import is_cube
from ..common import LayerPicker, Picker, ThemedPlot
from .session import Session
from .tool_page import CurvesPage, TargetPicker
from .traces import line_pen

FREQUENCY = "Frequency (cycles per pixel)"


class MTFPage(CurvesPage):
    def __init__(self, session: Session) -> None:
        purpose = (
            "Measure sharpness. Draw an ROI across one straight edge that is tilted a few degrees, wide "
            "enough to reach past the blur. Cubes use the slider's band, and colour images green."
        )
        super().__init__(session, purpose, "Measure the MTF")
        self.edge = self.add_picker("Edge", TargetPicker(session, "ROI", none="Choose an ROI"))
        self.before = self.add_picker(
            "Before", LayerPicker(self.viewer, _is_picture, none="None"), needed=False
        )
        self.after = self.add_picker("After", LayerPicker(self.viewer, _is_picture))
        self.encoding = self.add_picker("Images' encoding", Picker(ENCODINGS), needed=False)
        self.encoding.setToolTip("auto takes an 8-bit image as sRGB, and any other as linear.")
        self.follow_main(self.after)
        self.plot = ThemedPlot(self.viewer, FREQUENCY, "Contrast (MTF)")
        self.plot.setMinimumHeight(220)
        self.plot.add_legend(offset=(-5, 5))
        self.plot.setRange(xRange=(0, 0.5), yRange=(0, 1.05), padding=0.02)
        self.form.addRow(self.plot)
        self.add_save_button("mtf.csv", self.edge, self.before, self.after, self.encoding)
        self.plot.theme_changed.connect(self.draw)

    def prepare(self) -> tuple[Any, Any]:
        if self.edge.target is None:
            raise PinwheelError("Choose the ROI that lies across the edge.")
        layers = [layer for layer in (self.before.value, self.after.value) if layer is not None]
        finest = min(layers, key=self._pixel_side)
        measurers = dict(self._measurer(layer, finest) for layer in layers)
        is_mixed = not np.allclose(
            [self._pixel_side(layer) / self._pixel_side(finest) for layer in layers], 1
        )
        note = f"Frequencies are per pixel of {finest.name}." if is_mixed else ""

        def work(_progress: Any) -> dict[str, MTF | PinwheelError]:
            results: dict[str, MTF | PinwheelError] = {}
            for name, measure in measurers.items():
                try:
                    results[name] = measure()
                except PinwheelError as error:
                    results[name] = error
            return results

        return work, partial(self._show, note)

    def _pixel_side(self, layer: Any) -> float:
        return float(np.sqrt(abs(np.linalg.det(to_world(layer, self.viewer.dims.units)))))

    def _measurer(self, layer: Any, finest: Any) -> tuple[str, Callable[[], MTF]]:
        roi, name = self.edge.target.within(from_world(layer, self.viewer.dims.units)), layer.name
        size = self._pixel_side(finest) / self._pixel_side(layer)
        chosen = self.encoding.value
        options = {"encoding": layer.metadata.get("encoding", chosen) if chosen == "auto" else chosen}
        image = layer.data[0] if layer.multiscale else layer.data
        if (wavelengths := layer_wavelengths(layer)) is not None:
            if (band := current_band(self.viewer, layer)) is None:
                raise PinwheelError(f"Move the slider to one of the bands of {name}.")
            image, options["wavelength"] = Cube.from_layer(layer), wavelengths[band]
            name = f"{name}, {wavelengths[band]:g} nm"
        return name, lambda: slanted_edge_mtf(image, roi, **options).per_pixel_of(size)

    def _show(self, note: str, results: dict[str, MTF | PinwheelError]) -> None:
        curves = {name: result for name, result in results.items() if isinstance(result, MTF)}
        columns = {FREQUENCY: FREQUENCIES} if curves else {}
        for name, each in curves.items():
            columns[name] = np.interp(FREQUENCIES, each.frequencies, each.values, right=np.nan)
        self.show_columns(columns)
        report = self.message.say if len(curves) == len(results) else self.message.fail
        report("\n".join([*(f"{name}: {result}" for name, result in results.items()), note]).strip())

    def draw(self) -> None:
        self.plot.clear()
        for colour, (name, values) in zip(PALETTE, list(self.columns.items())[1:], strict=False):
            pen = line_pen(self.plot.readable(colour))
            self.plot.plot(
                self.columns[FREQUENCY], values, pen=pen, antialias=True, name=escape(name), connect="finite"
            )


def _is_picture(layer: Any) -> bool:
    return is_cube(layer) or (hasattr(layer, "rgb") and layer.ndim == 2)
