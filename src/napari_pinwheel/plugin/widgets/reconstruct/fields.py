"""A field for where a cube is saved, and a form that folds away."""

from pathlib import Path

from qtpy.QtWidgets import QFormLayout, QPushButton, QWidget

from .... import io
from ....core import PinwheelError
from ..common import STACK_FILES, Panel, PathEdit, ask_where_to_save, with_suffix

CLOSED, OPEN = "\N{BLACK RIGHT-POINTING SMALL TRIANGLE}", "\N{BLACK DOWN-POINTING SMALL TRIANGLE}"


class CubePathEdit(PathEdit):
    """Where to save a cube. A file is replaced only once, and after the dialog has asked."""

    _confirmed: Path | None = None

    def checked(self) -> Path | None:
        path = self.value and with_suffix(self.value, STACK_FILES)
        if path is None or (path == self._confirmed and path.exists()):
            return path
        if existing := [part.name for part in io.written_paths(path) if part.exists()]:
            raise PinwheelError(
                f"{existing[0]} exists. Type another name, or pick it with '...' to replace it."
            )
        return path

    def forget(self) -> None:
        self._confirmed = None
        self.choose(None)

    def _browse(self) -> None:
        if path := ask_where_to_save(self, self.edit.text(), STACK_FILES):
            self._confirmed = path if path.exists() else None
            self.choose(path)


class Fold:
    """A form that its heading opens, closed at first, at the end of a panel's own."""

    def __init__(self, panel: Panel, title: str) -> None:
        self._title = title
        self.heading = QPushButton()
        self.heading.setCheckable(True)
        self.heading.setStyleSheet("text-align: left; background: transparent; padding-left: 0;")
        self.content = QWidget()
        self.form = QFormLayout(self.content)
        self.form.setContentsMargins(0, 0, 0, 6)
        self.form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        panel.form.addRow(self.heading)
        panel.form.addRow(self.content)
        self.heading.toggled.connect(self._show)
        self.heading.setText(f"{CLOSED} {title}")
        self.content.hide()

    def reminder(self) -> str:
        """Return what the closed heading says after its title."""
        return ""

    def _show(self, is_open: bool) -> None:
        self.content.setVisible(is_open)
        self.heading.setText(
            f"{OPEN} {self._title}" if is_open else f"{CLOSED} {self._title}{self.reminder()}"
        )
