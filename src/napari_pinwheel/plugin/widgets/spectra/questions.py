"""Asking for what a file of references leaves open."""

from html import escape
from pathlib import Path
from typing import Any

from qtpy.QtWidgets import QInputDialog, QWidget

from ....core import PinwheelError
from ....core.wavelength_text import parse_wavelengths
from ....io.units import WAVELENGTH_UNITS

# For each option of `read_spectra`: the question, and the value for each answer. Without any, it is typed.
QUESTIONS: dict[str, tuple[str, dict[str, str]]] = {
    "wavelengths": ("What are its wavelengths in nm, such as 400 to 700 by 10?", {}),
    "wavelength_unit": ("What unit are its wavelengths in?", {unit: unit for unit in WAVELENGTH_UNITS}),
    "layout": ("Which way do its wavelengths run?", {"Down a column": "down", "Across a row": "across"}),
    "decimal": ("What is its decimal mark?", {"A point, as in 0.5": ".", "A comma, as in 0,5": ","}),
}


def ask_for_option(
    parent: QWidget, errors: dict[Path, PinwheelError], options: dict[Path, dict[str, Any]]
) -> bool:
    """Ask for the first option that `errors` name, and add it for each file that needs it.

    Return whether there was a question and it was answered.
    """
    needs = {path: getattr(error, "argument", "") for path, error in errors.items()}
    needs = {path: name for path, name in needs.items() if name in QUESTIONS.keys() - options[path].keys()}
    if not needs:
        return False
    first, name = next(iter(needs.items()))
    asking = [path for path in needs if needs[path] == name]
    question, choices = QUESTIONS[name]
    others = f" The answer holds for {len(asking)} files." if len(asking) > 1 else ""
    label = f"<p>{escape(first.name)} cannot be read as it is.<br>{question}{others}</p>"
    if choices:
        text, answered = QInputDialog.getItem(parent, "Load references", label, list(choices), 0, False)
    else:
        text, answered = QInputDialog.getText(parent, "Load references", label)
    if answered:
        for path in asking:
            options[path][name] = choices[text] if choices else parse_wavelengths(text)
    return bool(answered)
