"""A design: a DOE, the sensor behind it and the bands to simulate."""

import dataclasses
import math
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..core import PinwheelError, PSFStack, require_choice, require_type
from ..core.progress import Progress
from .custom import CustomDOE
from .doe import DOE, MAX_BANDS
from .parameters import require_between, require_valid
from .spiral import SpiralDOE

VISIBLE_NM = (400, 700)
RANGE_ENDS = ("range_start_nm", "range_end_nm")


@dataclass(frozen=True)
class Design:
    """Everything that decides a PSF stack. `DOE.psf` describes the distances, the angle and the error.

    Attributes:
        size: The side of the PSF's window, in pixels.
        first_band_nm: None is the start of a spiral's range, or 400 nm for any other DOE.
        last_band_nm: None is the end of a spiral's range, or 700 nm for any other DOE.
    """

    doe: DOE
    pixel_um: float
    size: int = 65
    first_band_nm: float | None = None
    last_band_nm: float | None = None
    band_step_nm: float = 10
    sensor_distance_mm: float | None = None
    object_depth_m: float | None = None
    field_angle_deg: float = 0
    etch_error_percent: float = 0

    def __post_init__(self) -> None:
        require_type("doe", self.doe, DOE, "Make a SpiralDOE or a CustomDOE.")
        require_valid(**{name: getattr(self, name) for name in SETUP_NAMES})
        require_between("The number of bands", len(self.wavelengths), 1, MAX_BANDS)

    @classmethod
    def preset(cls, name: str) -> Design:
        """Return one of `PRESETS`."""
        require_choice("preset", name, PRESETS)
        # A DOE of its own, so that the height map is freed with it.
        return cls.from_parameters(PRESETS[name].parameters())

    @classmethod
    def from_parameters(cls, values: dict[str, Any]) -> Self:
        """Undo `parameters`. With `heights` among the values, the DOE is a `CustomDOE`."""
        kind: Any = CustomDOE if "heights" in values else SpiralDOE
        known = [*_scalar_names(kind), *SETUP_NAMES]
        for name in values:
            require_choice("parameter", name, known)
        for name in ("pixel_um", "focal_length_mm", *(RANGE_ENDS if kind is SpiralDOE else ())):
            if name not in values:
                raise PinwheelError(f"A design needs {name}. Add it.")
        of_doe = {name: value for name, value in values.items() if name not in SETUP_NAMES}
        if kind is SpiralDOE:
            of_doe["range_nm"] = tuple(map(of_doe.pop, RANGE_ENDS))
        return cls(kind(**of_doe), **{name: values[name] for name in SETUP_NAMES if name in values})

    def parameters(self) -> dict[str, Any]:
        """Return every value by name, the DOE's first, with a spiral's range as its two ends."""
        values = vars(self) | vars(self.doe)
        values.update(zip(RANGE_ENDS, values.get("range_nm", ()), strict=False))
        return {name: values[name] for name in (*_scalar_names(type(self.doe)), *SETUP_NAMES)}

    def replace(self, **changes: Any) -> Self:
        """Return a design with some of its `parameters` changed. An unchanged DOE keeps its height map."""
        current = self.parameters()
        changed = self.from_parameters(current | changes)
        same_doe = all(name in SETUP_NAMES or _same(current.get(name), changes[name]) for name in changes)
        return dataclasses.replace(changed, doe=self.doe) if same_doe else changed

    def resolved(self) -> dict[str, Any]:
        """Return `parameters`, with each automatic number replaced by what it comes to."""
        nm = self.wavelengths
        automatic = {
            "diameter_mm": self.doe.aperture_mm,
            "levels": self.doe.height_map.levels,
            "step_nm": self.doe.height_map.step_nm,
            "feature_um": self.doe.height_map.feature_um,
            "sensor_distance_mm": self.doe.focal_length_mm,
            "object_depth_m": math.inf,
            "first_band_nm": float(nm[0]),
            "last_band_nm": float(nm[-1]),
        }
        return {
            name: automatic.get(name) if value is None else value for name, value in self.parameters().items()
        }

    @property
    def wavelengths(self) -> np.ndarray:
        doe = self.doe
        start, end = doe.range_nm if isinstance(doe, SpiralDOE) and not doe.is_plain_lens else VISIBLE_NM
        first, last = self.first_band_nm or start, self.last_band_nm or end
        if last < first:
            raise PinwheelError(f"The last band, {last:g} nm, is below the first, {first:g} nm. Swap them.")
        return first + self.band_step_nm * np.arange(int((last - first) / self.band_step_nm + 1e-6) + 1.0)

    def psf(self, wavelengths: ArrayLike | None = None, *, progress: Progress | None = None) -> PSFStack:
        """Simulate the PSFs, at the design's own bands unless others are given."""
        return self.doe.psf(
            self.wavelengths if wavelengths is None else wavelengths,
            self.pixel_um,
            self.size,
            sensor_distance_mm=self.sensor_distance_mm,
            object_depth_m=self.object_depth_m,
            field_angle_deg=self.field_angle_deg,
            etch_error_percent=self.etch_error_percent,
            progress=progress,
        )


def require_design(design: object) -> None:
    require_type("design", design, Design, "Put a DOE before a sensor with Design(doe, pixel_um).")


def _scalar_names(kind: Any) -> list[str]:
    return [
        name for field in fields(kind) for name in (RANGE_ENDS if field.name == "range_nm" else [field.name])
    ]


def _same(first: Any, second: Any) -> bool:
    return first is second or (np.ndim(first) == np.ndim(second) == 0 and first == second)


SETUP_NAMES = tuple(field.name for field in fields(Design)[1:])

PRESETS = {
    "Jeon 2019": Design(SpiralDOE(1, 50, 3, (420, 660), levels=16, step_nm=100), pixel_um=12.44),
    "Xu 2023": Design(SpiralDOE(5, 100, 2, (400, 700), levels=8), pixel_um=12),
    "Fresnel lens": Design(SpiralDOE.fresnel_lens(1, 50, 550), 12.44, first_band_nm=420, last_band_nm=660),
}
