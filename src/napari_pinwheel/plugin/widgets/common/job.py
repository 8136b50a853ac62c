"""Work in the background, with progress, Cancel and readable errors.

napari's own workers swallow RuntimeError, which is what torch raises, and stop only at a `yield`.
"""

import threading
from collections.abc import Callable
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from qtpy.QtCore import QCoreApplication, Signal
from qtpy.QtWidgets import QHBoxLayout, QProgressBar, QPushButton, QWidget

from .message import Message

Progress = Callable[[float], None]


class Job(QWidget):
    """Runs one piece of work at a time, and shows a progress bar and Cancel meanwhile.

    Starting again replaces the work in hand, so a live preview can start at every change.
    """

    running_changed = Signal(bool)
    succeeded = Signal()
    failed = Signal(object)
    _progressed = Signal(object, int)
    _ended = Signal(object, object)

    def __init__(self, message: Message) -> None:
        super().__init__()
        self.message = message
        self.bar = QProgressBar()
        self.cancel_button = QPushButton("Cancel")
        layout = QHBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.addWidget(self.bar, stretch=1)
        layout.addWidget(self.cancel_button)
        self.hide()

        self._thread = ThreadPoolExecutor(max_workers=1, thread_name_prefix="pinwheel")
        # Holds the ticket of the work in hand. Work whose ticket has gone stops at its next report.
        self._wanted: set[object] = set()
        self.cancel_button.clicked.connect(self.cancel)
        self._progressed.connect(self._show_progress)
        self._ended.connect(self._finish)
        wanted = self._wanted
        self.destroyed.connect(lambda: wanted.clear())
        if (application := QCoreApplication.instance()) is not None:
            application.aboutToQuit.connect(self.cancel)

    @property
    def running(self) -> bool:
        return bool(self._wanted)

    def start(
        self, work: Callable[[Progress], Any], done: Callable[[Any], object], *, quiet: bool = False
    ) -> None:
        """Call `work(progress)` in a thread, then `done(result)` in the interface's.

        `work` must not touch Qt or the viewer. `progress(fraction)` raises once it is cancelled.
        An error in either goes to the message and to `failed`. `quiet` shows no bar.
        """
        ticket = object()
        self._wanted.clear()
        self._wanted.add(ticket)
        if not quiet or self.message.is_error:
            self.message.say()
        self.bar.setRange(0, 0)
        self.setVisible(not quiet)
        self.running_changed.emit(True)
        self._thread.submit(self._run, ticket, work, done)

    def cancel(self) -> None:
        if self.running:
            self._stop()
            self.message.say("Cancelled.")

    def _run(self, ticket: object, work: Callable[[Progress], Any], done: Callable[[Any], object]) -> None:
        shown = 0

        def progress(fraction: float) -> None:
            nonlocal shown
            if ticket not in self._wanted or not threading.main_thread().is_alive():
                raise CancelledError
            if (percent := round(100 * fraction)) != shown:
                shown = percent
                self._progressed.emit(ticket, percent)

        outcome: tuple[Callable[[Any], object] | None, Any]
        try:
            progress(0)
            outcome = done, work(progress)
        except Exception as error:
            outcome = None, error
        with suppress(RuntimeError):  # The widget was closed meanwhile.
            self._ended.emit(ticket, outcome)

    def _show_progress(self, ticket: object, percent: int) -> None:
        if ticket in self._wanted:
            self.bar.setRange(0, 100)
            self.bar.setValue(percent)

    def _finish(self, ticket: object, outcome: tuple[Callable[[Any], object] | None, Any]) -> None:
        if ticket not in self._wanted:
            return
        self._stop()
        done, result = outcome
        if done is None:
            self._fail(result)
            return
        try:
            done(result)
        except Exception as error:
            self._fail(error)
        else:
            self.succeeded.emit()

    def _fail(self, error: Exception) -> None:
        self.message.fail(error)
        self.failed.emit(error)

    def _stop(self) -> None:
        self._wanted.clear()
        self.hide()
        self.running_changed.emit(False)
