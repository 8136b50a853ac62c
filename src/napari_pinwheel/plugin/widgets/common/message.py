"""A label for results, notes and errors."""

import logging

from qtpy.QtCore import Qt
from qtpy.QtWidgets import QLabel, QSizePolicy

from ....core import PinwheelError

ERROR_STYLE = "QLabel { border-left: 3px solid #e5484d; padding-left: 4px; }"


class Message(QLabel):
    """Wrapped, selectable plain text, hidden while there is none."""

    def __init__(self) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.setWordWrap(True)
        # A long path must not widen the dock.
        policy = self.sizePolicy()
        policy.setHorizontalPolicy(QSizePolicy.Policy.Ignored)
        self.setSizePolicy(policy)
        self.is_error = False
        self.hide()

    def say(self, *sentences: str) -> None:
        """Show each sentence on its own line. With none, clear the label."""
        self._set("\n".join(filter(None, sentences)), is_error=False)

    def fail(self, error: Exception | str) -> None:
        if isinstance(error, MemoryError):
            error = "There is not enough memory. Crop the image, or close other layers and programs."
        elif not isinstance(error, str | PinwheelError):
            logging.getLogger(__name__).error("Unexpected error", exc_info=error)
            error = f"Unexpected {type(error).__name__}: {error}"
        self._set(str(error), is_error=True)

    def _set(self, text: str, *, is_error: bool) -> None:
        if is_error != self.is_error:
            self.setStyleSheet(ERROR_STYLE if is_error else "")
        self.is_error = is_error
        self.setText(text)
        self.setVisible(bool(text))
