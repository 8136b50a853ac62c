"""A field for typing wavelengths."""

from qtpy.QtWidgets import QLineEdit

from ....core.wavelength_text import FORMS


class WavelengthsEdit(QLineEdit):
    def __init__(self) -> None:
        super().__init__()
        self.setPlaceholderText("400 to 700 by 10")
        self.setToolTip(FORMS)
