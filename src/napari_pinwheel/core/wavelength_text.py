"""Wavelengths as people type them."""

import re

import numpy as np

from .errors import MissingInputError, PinwheelError

MAX_BANDS = 100_000
NUMBER = r"(\d+(?:\.\d+)?)"
RANGE = re.compile(rf"{NUMBER}\s*(?:to|-|\u2013|:)\s*{NUMBER}(?:\s*(?:by|step|:)\s*-?{NUMBER})?")
FORMS = "Type '400 to 700', '400 to 700 by 10', or every wavelength, in nm."


def parse_wavelengths(text: str, count: int | None = None) -> np.ndarray:
    """Read a list of wavelengths, or a range with both its ends. Without a step it has `count` bands."""
    text = text.lower().replace("nm", " ").strip(" \t\r\n[]()")
    if not text:
        raise MissingInputError(f"The wavelengths are missing. {FORMS}", "wavelengths")
    words = re.split(r"[\s;]+", text)
    if len(words) > 1 and all(re.fullmatch(r"\d+(,\d+)?|to|by|step", word) for word in words):
        text = text.replace(",", ".")  # Something else parts the numbers, so these are decimal commas.
    if not (match := RANGE.fullmatch(text)):
        try:
            return np.array(re.findall(r"[^\s,;]+", text), dtype=np.float64)
        except ValueError:
            raise PinwheelError(f"Cannot read the wavelengths. {FORMS}") from None
    first, last = float(match[1]), float(match[2])
    if match[3] is not None:
        steps = abs(last - first) / float(match[3]) if float(match[3]) else np.inf
        if steps > MAX_BANDS or abs(steps - round(steps)) > 1e-6:
            raise PinwheelError(f"Steps of {match[3]} nm do not lead from {first:g} to {last:g} nm. {FORMS}")
        count = round(steps) + 1
    if count is None:
        raise PinwheelError(f"Add the step, as in '{first:g} to {last:g} by 10'.")
    return np.linspace(first, last, count)


def format_wavelengths(wavelengths: np.ndarray) -> str:
    """Write wavelengths in the shortest form that `parse_wavelengths` reads back."""
    steps = np.diff(wavelengths)
    if len(steps) < 2 or not np.allclose(steps, steps[0], rtol=0, atol=1e-9):
        return ", ".join(f"{wavelength:.10g}" for wavelength in wavelengths)
    return f"{wavelengths[0]:.10g} to {wavelengths[-1]:.10g} by {abs(steps[0]):.12g}"
