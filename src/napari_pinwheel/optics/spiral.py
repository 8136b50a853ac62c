"""The spiral DOE of Jeon et al. (2019) and Xu et al. (2023)."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np

from ..core import PinwheelError
from .checks import require_between
from .doe import DOE
from .materials import refractive_index
from .relief import HeightMap, centres, require_within_size_limit

MAX_LEVELS = 256
MIN_FEATURES_ACROSS = 8
INDEX_TABLE_LENGTH = 4096
FEATURES_PER_STRIP = 2**15


@dataclass(frozen=True)
class SpiralDOE(DOE):
    """A lens whose design wavelength climbs through `range_nm` around each wing, so its PSF turns.

    Attributes:
        levels: How many depths can be etched, counting the unetched top. Deeper parts are cut short.
        step_nm: The depth of one step. None spreads the levels over the deepest zone.
        feature_um: The side of the smallest square that can be etched.
        material: A name in `MATERIALS`, or a fixed refractive index.
    """

    diameter_mm: float = 1
    focal_length_mm: float = 50
    wings: int = 3
    range_nm: tuple[float, float] = (420, 660)
    levels: int = 16
    step_nm: float | None = None
    feature_um: float = 1
    material: str | float = "fused silica"

    def __post_init__(self) -> None:
        require_between("diameter_mm", self.diameter_mm, 0.001, 1000)
        require_between("focal_length_mm", self.focal_length_mm, 0.01, 1e5)
        require_between("wings", self.wings, 1, 64, whole=True)
        require_between("levels", self.levels, 2, MAX_LEVELS, whole=True)
        require_between("feature_um", self.feature_um, 0.01, 1000)
        if self.step_nm is not None:
            require_between("step_nm", self.step_nm, 0.1, 1e5)
        if np.shape(self.range_nm) != (2,):
            raise PinwheelError(f"range_nm must be two wavelengths, as in (420, 660), not {self.range_nm!r}.")
        low, high = self.range_nm
        require_between("The start of range_nm", low, 100, 20_000)
        require_between("The end of range_nm", high, low, 20_000)
        object.__setattr__(self, "range_nm", (float(low), float(high)))
        refractive_index(self.material, self.range_nm)
        require_within_size_limit(self.features_across)
        if self.features_across < MIN_FEATURES_ACROSS:
            raise PinwheelError(
                f"The DOE must be at least {MIN_FEATURES_ACROSS} features across. "
                "Check that diameter_mm is in millimetres and feature_um in micrometres."
            )

    @classmethod
    def fresnel_lens(
        cls,
        diameter_mm: float = 1,
        focal_length_mm: float = 50,
        wavelength_nm: float = 550,
        levels: int = 16,
        step_nm: float | None = None,
        feature_um: float = 1,
        material: str | float = "fused silica",
    ) -> Self:
        """Return a plain Fresnel lens: a spiral whose range is a single wavelength."""
        range_nm = (wavelength_nm, wavelength_nm)
        return cls(diameter_mm, focal_length_mm, 1, range_nm, levels, step_nm, feature_um, material)

    @property
    def name(self) -> str:
        return "Fresnel lens" if self.range_nm[0] == self.range_nm[1] else f"{self.wings}-wing DOE"

    @property
    def features_across(self) -> int:
        return math.ceil(round(self.diameter_mm * 1000 / self.feature_um, 6))

    @property
    def needed_depth_nm(self) -> float:
        """The depth that delays the longest design wavelength by one wave."""
        return float(self.range_nm[1] / (refractive_index(self.material, self.range_nm[1]) - 1))

    @property
    def etch_step_nm(self) -> float:
        return self.needed_depth_nm / self.levels if self.step_nm is None else self.step_nm

    def parameters(self) -> dict[str, Any]:
        return {field.name: np.asarray(getattr(self, field.name)).tolist() for field in fields(self)}

    def ideal_steps(self, path_nm: np.ndarray, turns: np.ndarray) -> np.ndarray:
        """Return the unrounded depth, in steps, that cancels a path at an azimuth given in turns."""
        low, high = self.range_nm
        along_wing = turns * self.wings
        along_wing -= np.floor(along_wing)
        waves = path_nm / (low + (high - low) * along_wing)
        waves -= np.floor(waves)
        return waves * self._steps_per_wave[np.rint(along_wing * INDEX_TABLE_LENGTH).astype(np.intp)]

    def extra_path_nm(self, radius_squared_um2: np.ndarray) -> np.ndarray:
        """Return `sqrt(r^2 + f^2) - f`, in a form that keeps its digits in single precision."""
        focal_um = float(self.focal_length_mm) * 1000
        return 1000 * radius_squared_um2 / (np.sqrt(radius_squared_um2 + focal_um**2) + focal_um)

    @cached_property
    def _steps_per_wave(self) -> np.ndarray:
        nm = np.linspace(*self.range_nm, INDEX_TABLE_LENGTH + 1)
        return (nm / (refractive_index(self.material, nm) - 1) / self.etch_step_nm).astype(np.float32)

    @cached_property
    def height_map(self) -> HeightMap:
        count = self.features_across
        steps = np.empty((count, count), np.uint16)
        # The four quadrants share their radii and, but for a mirroring, their azimuths.
        half = count // 2
        x = centres(count, self.feature_um)[half:].astype(np.float32)
        strip = max(1, FEATURES_PER_STRIP // len(x))
        for start in range(0, len(x), strip):
            y = x[start : start + strip, None]
            radius_squared = y * y + x * x
            inside = radius_squared < (self.diameter_mm * 500) ** 2
            path_nm = self.extra_path_nm(radius_squared) * inside
            turns = np.arctan2(y, x) / np.float32(2 * np.pi)
            for view, azimuth in (
                (steps[::-1, ::-1], 0.5 + turns),
                (steps[::-1], 1 - turns),
                (steps[:, ::-1], 0.5 - turns),
                (steps, turns),
            ):
                rounded = np.minimum(np.rint(self.ideal_steps(path_nm, azimuth)), self.levels - 1)
                view[half + start : half + start + strip, half:] = rounded
        steps.flags.writeable = False
        return HeightMap(steps, self.etch_step_nm, self.feature_um, self.levels)
