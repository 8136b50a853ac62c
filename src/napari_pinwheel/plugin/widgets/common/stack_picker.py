"""Choosing a cube or a PSF stack, and its wavelengths where it has none."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QFormLayout, QLabel

from ....core import Cube, MissingInputError, PSFStack
from ....core.wavelength_text import FORMS, parse_wavelengths
from ....io.layer_images import source_path
from ...band_axis import BAND_AXIS, is_stack, layer_wavelengths
from ...layers import PREVIEW, could_be_cube, is_cube, is_psf
from ...sources import Sourced, load_stack
from .pickers import ALL_FILES, LayerPicker
from .wavelengths import WavelengthsEdit


class StackPicker(LayerPicker):
    """A layer or a file, with a field for wavelengths that appears when they are missing."""

    def __init__(self, viewer: Any, kind: type[Cube] | type[PSFStack]) -> None:
        accepts, prefers = (
            (is_stack, _looks_like_own_psf) if kind is PSFStack else (could_be_cube, _looks_like_cube)
        )
        super().__init__(viewer, accepts, none="Choose a layer or a file", files=ALL_FILES, prefers=prefers)
        self._kind = kind
        self._caption = QLabel("Its wavelengths")
        self.wavelengths = WavelengthsEdit()
        self.changed.connect(self.wavelengths.clear)
        self.changed.connect(self._ask_if_needed)

    def add_to(self, form: QFormLayout, label: str) -> None:
        form.addRow(label, self)
        form.addRow(self._caption, self.wavelengths)
        self._ask_if_needed()

    def loader(self) -> Callable[[], Sourced]:
        """Return a function that loads what is chosen now, and can be called in a job."""
        source, text, kind = self.value, self.wavelengths.text(), self._kind
        what = "PSF stack" if kind is PSFStack else "cube"

        def load() -> Sourced:
            if source is None:
                raise MissingInputError(f"Choose a {what}.")
            count = None if isinstance(source, Path) else source.data.shape[BAND_AXIS]
            try:
                return load_stack(source, kind, parse_wavelengths(text, count) if text.strip() else None)
            except MissingInputError as error:
                if error.argument != "wavelengths":
                    raise
                raise MissingInputError(f"The {what} has no wavelengths. {FORMS}", what) from error

        return load

    def type_wavelengths(self, text: str) -> None:
        if text:
            self.wavelengths.setText(text)
            self._show_field(True)

    def ask_after(self, error: Exception) -> None:
        """Show the wavelengths field if `error` came from the lack of this stack's."""
        if getattr(error, "argument", "") == ("PSF stack" if self._kind is PSFStack else "cube"):
            self._show_field(True)
            self.wavelengths.setFocus()

    def _ask_if_needed(self) -> None:
        layer = self.value
        is_bare = is_stack(layer) and layer_wavelengths(layer) is None
        self._show_field(is_bare and source_path(layer) is None)

    def _show_field(self, visible: bool) -> None:
        self.wavelengths.setVisible(visible)
        self._caption.setVisible(visible)


def _looks_like_psf(layer: Any) -> bool:
    return is_psf(layer) or "psf" in layer.name.lower()


def _looks_like_own_psf(layer: Any) -> bool:
    """Design's preview changes with each edit, and is not the user's camera."""
    return _looks_like_psf(layer) and PREVIEW not in layer.metadata


def _looks_like_cube(layer: Any) -> bool:
    return is_cube(layer) and not _looks_like_psf(layer)
