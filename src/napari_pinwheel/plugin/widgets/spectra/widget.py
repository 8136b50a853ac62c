"""The tabs of the Spectra widget."""

from typing import Any

from qtpy.QtCore import QSize
from qtpy.QtWidgets import QTabWidget

from .angle_page import AnglePage
from .compare_page import ComparePage
from .mtf_page import MTFPage
from .plot_page import PlotPage
from .reflectance_page import ReflectancePage


class SpectraWidget(QTabWidget):
    """Live spectra of ROIs against references, and the tools that use them."""

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        # Any narrower, as when tabbed with another widget, and the table's names cannot be read.
        self.setMinimumWidth(450)
        self.spectra = PlotPage(napari_viewer)
        self.session = self.spectra.session
        self.reflectance = ReflectancePage(self.session)
        self.angle = AnglePage(self.session)
        self.compare = ComparePage(self.session)
        self.mtf = MTFPage(self.session)
        self.addTab(self.spectra, "Plot")
        self.addTab(self.reflectance, "Reflectance")
        self.addTab(self.angle, "Angle map")
        self.addTab(self.compare, "Compare")
        self.addTab(self.mtf, "MTF")

    def sizeHint(self) -> QSize:
        return QSize(460, 620)
