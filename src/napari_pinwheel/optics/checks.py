"""Checks of numeric parameters."""

from numbers import Integral, Real
from typing import Any

from ..core import PinwheelError


def require_between(name: str, value: Any, low: float, high: float, *, whole: bool = False) -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):
        kind = "a whole number" if whole else "a number"
        raise PinwheelError(f"{name} must be {kind} from {low:g} to {high:g}, not {value!r}.")
