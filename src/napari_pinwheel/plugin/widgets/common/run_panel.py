"""A panel whose one button runs a job that a line of Python can repeat."""

from collections.abc import Callable
from typing import Any

from qtpy.QtWidgets import QApplication, QCheckBox, QPlainTextEdit, QPushButton, QSizePolicy

from .panel import Panel, row


class RunPanel(Panel):
    def __init__(self, napari_viewer: Any, action: str) -> None:
        super().__init__(napari_viewer)
        self.run_button = QPushButton(action)
        self.show_python = QCheckBox("Show the Python that repeats this")
        self.copy_button = QPushButton("Copy")
        self.python = QPlainTextEdit()
        self.python.setReadOnly(True)
        self.python.setFixedHeight(130)
        self.python.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Fixed)
        self._python_row = row(self.show_python, self.copy_button)

    def add_run_rows(self, run: Callable[[], None], beside: QPushButton | None = None) -> None:
        """End the form with the button, the job's progress and message, and the line of Python."""
        buttons = self.run_button if beside is None else row(self.run_button, beside)
        for widget in (buttons, self.job, self.message, self._python_row, self.python):
            self.footer.removeWidget(widget)
            self.form.addRow(widget)
        self._python_row.hide()
        self.python.hide()
        self.run_button.clicked.connect(run)
        self.job.running_changed.connect(self.run_button.setDisabled)
        self.job.failed.connect(self._reveal_message)
        self.show_python.toggled.connect(self.python.setVisible)
        self.copy_button.clicked.connect(self._copy)

    def refuse(self, error: Exception | str) -> None:
        self.message.fail(error)
        self._reveal_message()

    def offer_python(self, *statements: str) -> None:
        self.python.setPlainText("; ".join(["import napari_pinwheel as pw", *statements]))
        self._python_row.show()

    def _copy(self) -> None:
        if (clipboard := QApplication.clipboard()) is not None:
            clipboard.setText(self.python.toPlainText())

    def _reveal_message(self) -> None:
        self.scroll_area.ensureWidgetVisible(self.message)


def keywords(arguments: dict[str, Any]) -> list[str]:
    return [f"{name}={value!r}" for name, value in arguments.items()]
