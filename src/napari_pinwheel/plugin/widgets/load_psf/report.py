"""A PSF stack at a glance: its strip, its centring and its energy."""

from typing import Any, NamedTuple

import numpy as np
import pyqtgraph as pg
from qtpy.QtWidgets import QVBoxLayout, QWidget

from ....camera.psf_preparation import psf_energy, psf_offsets, psf_warnings
from ....core import PSFStack
from ....optics.strip import psf_strip
from ..common import Message, ThemedPlot
from ..common.plot import CHANNEL_COLOURS, COLOURS

PLOT_HEIGHT = 125


class Inspection(NamedTuple):
    psf: PSFStack
    strip: np.ndarray
    offsets: np.ndarray
    energy: np.ndarray
    warnings: list[str]

    @classmethod
    def of(cls, psf: PSFStack) -> Inspection:
        return cls(psf, psf_strip(psf), psf_offsets(psf), psf_energy(psf), psf_warnings(psf))


class Report(QWidget):
    def __init__(self, viewer: Any) -> None:
        super().__init__()
        self.strip = ThemedPlot(viewer, x_label="")
        self.strip.hideAxis("left")
        self.strip.setAspectLocked()
        self.strip.invertY()
        self.strip.setFixedHeight(75)
        self.strip.setToolTip("Each PSF is scaled to its own peak. Scroll to zoom.")
        self.picture = pg.ImageItem(axisOrder="row-major", autoDownsample=True)
        self.strip.addItem(self.picture)
        self.centring = ThemedPlot(viewer, x_label="", y_label="Off centre (px)")
        self.centring.setTitle(
            f'<span style="color: {COLOURS[0]}">rows</span>&nbsp; '
            f'<span style="color: {COLOURS[1]}">columns</span>',
            size="9pt",
        )
        self.energy = ThemedPlot(viewer, y_label="Energy")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.strip)
        for plot in (self.centring, self.energy):
            plot.setFixedHeight(PLOT_HEIGHT)
            layout.addWidget(plot)
        self.notes = Message()
        layout.addWidget(self.notes)

    def draw(self, inspection: Inspection) -> None:
        psf = inspection.psf
        self.notes.say(*psf.notes)
        self.picture.setImage(inspection.strip, levels=(0, 255))
        width = psf.data.shape[-1]
        tiles = np.linspace(0, len(psf.wavelengths) - 1, inspection.strip.shape[1] // width)
        shown = psf.wavelengths[tiles.round().astype(int)]
        ticks = [((place + 0.5) * width, f"{nm:.0f}") for place, nm in enumerate(shown)]
        self.strip.getAxis("bottom").setTicks([ticks])
        self.strip.autoRange(padding=0)
        channels = CHANNEL_COLOURS if len(inspection.energy) == 3 else COLOURS[:1] * len(inspection.energy)
        for plot, curves, colours in (
            (self.centring, inspection.offsets.T, COLOURS),
            (self.energy, inspection.energy, channels),
        ):
            plot.clear()
            for curve, colour in zip(curves, colours, strict=False):
                plot.plot(psf.wavelengths, curve, pen=pg.mkPen(colour, width=2), connect="finite")
        reach = max(1, np.abs(np.nan_to_num(inspection.offsets)).max())
        self.centring.setYRange(-reach, reach)
        self.energy.setYRange(0, 1)
