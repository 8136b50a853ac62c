"""Choosing a folder, or where to save a file."""

import re
from pathlib import Path

from qtpy.QtWidgets import QFileDialog, QHBoxLayout, QLineEdit, QMessageBox, QPushButton, QWidget

from ....io.stacks import WRITERS
from .panel import row
from .pickers import Picker

STACK_FILES = "OME-TIFF (*.ome.tif);;ENVI (*.hdr);;OME-Zarr (*.ome.zarr);;MATLAB (*.mat)"
_SUFFIX = re.compile(r"\*([\w.]+)")


def with_suffix(path: Path, filters: str, chosen: str = "") -> Path:
    """Add the suffix of the `chosen` filter, or of the first, unless the name has one that can be saved."""
    known = WRITERS if filters == STACK_FILES else _SUFFIX.findall(filters)
    if path.name.lower().endswith(tuple(known)):
        return path
    return Path(f"{path}{_SUFFIX.findall(chosen or filters)[0]}")


def ask_where_to_save(parent: QWidget, name: str, filters: str, *, may_replace: bool = True) -> Path | None:
    """Ask for a file, and give it its suffix. With `may_replace`, ask before an existing one is returned."""
    options = QFileDialog.Option(0) if may_replace else QFileDialog.Option.DontConfirmOverwrite
    text, chosen = QFileDialog.getSaveFileName(parent, "Save", name, filters, "", options)
    if not text:
        return None
    path = with_suffix(Path(text), filters, chosen)
    # The dialog asked only about the name as it was typed.
    if may_replace and path != Path(text) and path.exists():
        answer = QMessageBox.question(parent, "Save", f"{path.name} exists. Replace it?")
        return path if answer == QMessageBox.StandardButton.Yes else None
    return path


class FolderButton(QPushButton):
    """Lets a picker choose a folder."""

    def __init__(self, picker: Picker) -> None:
        super().__init__("Folder...")
        self._picker = picker
        self.clicked.connect(self._browse)

    def _browse(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Choose a folder"):
            self._picker.choose(Path(name))


def with_folder_button(picker: Picker) -> QWidget:
    return row(picker, FolderButton(picker))


class PathEdit(QWidget):
    """A path to type or to browse for. Empty means none."""

    def __init__(self, placeholder: str, tip: str) -> None:
        super().__init__()
        self.edit = QLineEdit()
        self.edit.setPlaceholderText(placeholder)
        self.setToolTip(tip)
        self.button = QPushButton("...")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.edit, stretch=1)
        layout.addWidget(self.button)
        self.button.clicked.connect(self._browse)

    @property
    def value(self) -> Path | None:
        text = self.edit.text().strip().strip('"')
        return Path(text).expanduser().absolute() if text else None

    def choose(self, path: Path | None) -> None:
        self.edit.setText("" if path is None else str(path))

    def _browse(self) -> None:
        if name := QFileDialog.getExistingDirectory(self, "Choose a folder", self.edit.text()):
            self.choose(Path(name))
