"""The frame of a docked widget."""

from typing import Any

from qtpy.QtCore import QSize
from qtpy.QtWidgets import QFormLayout, QFrame, QHBoxLayout, QScrollArea, QSizePolicy, QVBoxLayout, QWidget

from ...band_axis import label_wavelengths, unwrap
from .job import Job
from .message import Message


class Panel(QWidget):
    """A form that scrolls, so that it fits any screen, above a footer that stays in sight.

    Attributes:
        viewer: The viewer itself, not napari's proxy.
        form: The scrolling layout, for the controls.
        footer: Holds the job's bar and the message. Insert the main button at 0.
    """

    def __init__(self, napari_viewer: Any) -> None:
        super().__init__()
        self.viewer = unwrap(napari_viewer)
        label_wavelengths(self.viewer)
        self.message = Message()
        self.job = Job(self.message)

        content = QWidget()
        self.form = QFormLayout(content)
        self.form.setContentsMargins(0, 0, 4, 0)
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self.scroll_area = QScrollArea()
        self.scroll_area.setWidgetResizable(True)
        self.scroll_area.setFrameShape(QFrame.Shape.NoFrame)
        self.scroll_area.setWidget(content)

        self.footer = QVBoxLayout()
        self.footer.addWidget(self.job)
        self.footer.addWidget(self.message)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(6, 6, 6, 6)
        layout.addWidget(self.scroll_area, stretch=1)
        layout.addLayout(self.footer)

    def sizeHint(self) -> QSize:
        return QSize(380, 560)


def row(*widgets: QWidget) -> QWidget:
    """Put widgets side by side. The first takes the spare width."""
    holder = QWidget()
    holder.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
    layout = QHBoxLayout(holder)
    layout.setContentsMargins(0, 0, 0, 0)
    for place, widget in enumerate(widgets):
        layout.addWidget(widget, stretch=int(place == 0))
    return holder


def open_widget(viewer: Any, name: str) -> Any:
    """Bring one of Pinwheel's widgets to the front, by its name in the menu, and return it."""
    dock, widget = unwrap(viewer).window.add_plugin_dock_widget("napari-pinwheel", name, tabify=True)
    dock.show()
    dock.raise_()
    return widget
