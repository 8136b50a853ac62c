"""The numbers that describe a design, with their limits."""

import math
from numbers import Integral, Real
from typing import Any, NamedTuple

from ..core import PinwheelError


class Parameter(NamedTuple):
    """`step` is a useful small change. `automatic` says what None means, where None is allowed."""

    label: str
    unit: str
    low: float
    high: float
    step: float
    whole: bool = False
    automatic: str = ""


PARAMETERS = {
    "diameter_mm": Parameter("Diameter", "mm", 0.001, 1000, 0.1),
    "focal_length_mm": Parameter("Focal length", "mm", 0.01, 1e5, 5),
    "wings": Parameter("Wings", "", 1, 64, 1, whole=True),
    "range_start_nm": Parameter("Range start", "nm", 100, 20_000, 10),
    "range_end_nm": Parameter("Range end", "nm", 100, 20_000, 10),
    "levels": Parameter("Levels", "", 2, 256, 1, whole=True),
    "step_nm": Parameter("Step height", "nm", 0.1, 1e5, 5, automatic="fit the depth"),
    "feature_um": Parameter("Feature size", "µm", 0.01, 1000, 0.5),
    "etch_error_percent": Parameter("Etch error", "%", -100, 100, 1),
    "pixel_um": Parameter("Sensor pitch", "µm", 0.01, 1000, 0.5),
    "sensor_distance_mm": Parameter("Sensor distance", "mm", 0.01, 1e5, 0.5, automatic="focal length"),
    "object_depth_m": Parameter("Object depth", "m", 1e-4, math.inf, 0.5, automatic="infinity"),
    "field_angle_deg": Parameter("Field angle", "°", -45, 45, 1),
    "size": Parameter("Window", "px", 1, 1025, 2, whole=True),
    "first_band_nm": Parameter("First band", "nm", 100, 20_000, 10, automatic="automatic"),
    "last_band_nm": Parameter("Last band", "nm", 100, 20_000, 10, automatic="automatic"),
    "band_step_nm": Parameter("Band step", "nm", 0.01, 10_000, 1),
}


def require_between(name: str, value: Any, low: float, high: float, *, whole: bool = False) -> None:
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if not (is_number and low <= value <= high):
        kind = "a whole number" if whole else "a number"
        shown = value if isinstance(value, Real) else repr(value)
        raise PinwheelError(f"{name} must be {kind} from {low:g} to {high:g}, not {shown}.")


def require_valid(**values: Any) -> None:
    """Check each value against the limits of the parameter of its name."""
    for name, value in values.items():
        parameter = PARAMETERS[name]
        if value is not None or not parameter.automatic:
            require_between(name, value, parameter.low, parameter.high, whole=parameter.whole)


def name_or_number(text: str) -> str | float:
    """Read a typed material or unit, or the number given in its place."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        return text.strip()
