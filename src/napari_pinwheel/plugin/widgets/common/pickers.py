"""Drop-down lists of layers, files and named choices."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from qtpy.QtCore import Signal
from qtpy.QtWidgets import QComboBox, QFileDialog

from ....io.layer_images import source_path
from ...band_axis import unwrap

FILE_ENTRY = "File..."
ALL_FILES = "All files (*)"


def choice_key(value: Any) -> Any:
    """Return what stands for a choice however it is renamed, and keeps no layer alive."""
    return str(value.unique_id) if hasattr(value, "unique_id") else value


class Picker(QComboBox):
    """A choice among names, files and nothing. `value` is a str, a Path or None.

    Args:
        names: The fixed choices.
        none: The text of the entry for None. Without it there is no such entry.
        files: A file dialog's filter. With it, a last entry opens that dialog.
    """

    changed = Signal()

    def __init__(
        self, names: Sequence[str] = (), *, none: str | None = None, files: str | None = None
    ) -> None:
        super().__init__()
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMinimumContentsLength(10)
        self._none, self._files = none, files
        self._listed: list[Any] = list(names)
        self._paths: list[Path] = []
        self._value: Any = None
        self._picked: Any = None
        self._fill(None)
        self.currentIndexChanged.connect(self._take_index)
        self.activated.connect(self._on_activated)

    @property
    def value(self) -> Any:
        return self._value

    @property
    def choices(self) -> list[Any]:
        return [*([] if self._none is None else [None]), *self._listed, *self._paths]

    @property
    def path(self) -> Path | str | None:
        """The chosen file, or the one that the chosen layer came from."""
        if hasattr(self._value, "source"):
            return source_path(self._value)
        return self._value if isinstance(self._value, Path) else None

    @property
    def is_by_hand(self) -> bool:
        """Whether the user chose the value, which an automatic choice must then leave alone."""
        return self._value is not None and self._value == self._picked

    def listed(self, key: Any) -> Any:
        """Return the listed layer whose `choice_key` this is. A name or a Path stands for itself."""
        return key if isinstance(key, Path) else next((c for c in self._listed if choice_key(c) == key), None)

    def choose(self, value: Any, *, by_hand: bool = True) -> None:
        """Select one of the choices, or any file by its Path."""
        value = unwrap(value)
        if isinstance(value, Path) and value not in self._paths:
            self._paths.append(value)
        if value not in self.choices:
            raise ValueError(f"{value!r} is not among the choices.")
        self._picked = value if by_hand else None
        self._fill(value)

    def _fill(self, wanted: Any) -> None:
        choices = self.choices
        value = wanted if wanted in choices else next(iter(choices), None)
        texts = [self._none if choice is None else getattr(choice, "name", choice) for choice in choices]
        self.blockSignals(True)
        self.clear()
        self.addItems(texts if self._files is None else [*texts, FILE_ENTRY])
        self.setCurrentIndex(choices.index(value) if choices else -1)
        self.blockSignals(False)
        self._picked = value if value == self._picked else None
        self._set_value(value)

    def _set_value(self, value: Any) -> None:
        if value != self._value:
            self._value = value
            self.changed.emit()

    def _take_index(self, index: int) -> None:
        if 0 <= index < len(self.choices):
            self._picked = self.choices[index]
            self._set_value(self._picked)

    def _on_activated(self, index: int) -> None:
        self._take_index(index)  # Picking the present entry again makes it the user's.
        if index == len(self.choices):
            folder = str(self._paths[-1].parent) if self._paths else ""
            name, _ = QFileDialog.getOpenFileName(self, "Choose a file", folder, self._files)
            if name:
                self.choose(Path(name))
            else:
                self._fill(self._value)


class LayerPicker(Picker):
    """A choice among the layers that `accepts` passes, topmost first, kept up to date.

    `value` is the layer itself, never a proxy. It survives renaming and reordering.
    `changed` fires when the value does, and `relisted` when the list does. While nothing is chosen,
    a newly listed layer that passes `prefers` chooses itself.
    """

    relisted = Signal()

    def __init__(
        self,
        viewer: Any,
        accepts: Callable[[Any], bool],
        *,
        none: str | None = None,
        files: str | None = None,
        prefers: Callable[[Any], bool] = lambda layer: False,
    ) -> None:
        super().__init__(none=none, files=files)
        self._layers, self._accepts, self._prefers = unwrap(viewer).layers, accepts, prefers
        events = self._layers.events
        for emitter in (events.inserted, events.removed, events.reordered):
            emitter.connect(self.refresh, position="last")
        self.refresh()

    @property
    def layers(self) -> list[Any]:
        return list(self._listed)

    def refresh(self, _event: Any = None) -> None:
        for layer in self._layers:
            layer.events.name.connect(self.refresh, position="last")
            layer.events.metadata.connect(self.refresh, position="last")
        before = self._listed
        self._listed = [layer for layer in reversed(self._layers) if self._accepts(layer)]
        newcomers = (layer for layer in self._listed if layer not in before and self._prefers(layer))
        self._fill(next(newcomers, None) if self._value is None else self._value)
        self.relisted.emit()
