"""The spiral DOE of Jeon et al. (2019) and Xu et al. (2023)."""

import math
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from ..core import PinwheelError
from .doe import DOE
from .materials import refractive_index
from .parameters import require_between, require_valid
from .relief import HeightMap, centres, require_features_across

INDEX_TABLE_LENGTH = 4096
FEATURES_PER_STRIP = 2**15
EFFICIENCY_SAMPLES = (96, 512)
NOTABLE_LOSS = 0.02


class Efficiency(NamedTuple):
    """The share of an ideal DOE's focused light that is kept, at each azimuth's design wavelength.

    `total` is the product of what is kept through rounding to steps, through the cut at the deepest
    level, and through flat, square features.
    """

    steps: float
    depth: float
    features: float
    total: float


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
        numbers = ("diameter_mm", "focal_length_mm", "wings", "levels", "step_nm", "feature_um")
        require_valid(**{name: getattr(self, name) for name in numbers})
        if np.shape(self.range_nm) != (2,):
            raise PinwheelError(f"range_nm must be two wavelengths, as in (420, 660), not {self.range_nm!r}.")
        low, high = self.range_nm
        require_between("The start of range_nm", low, 100, 20_000)
        require_between("The end of range_nm", high, low, 20_000)
        object.__setattr__(self, "range_nm", (float(low), float(high)))
        refractive_index(self.material, self.range_nm)
        require_features_across(self.features_across)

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
        return "Fresnel lens" if self.is_plain_lens else f"{self.wings}-wing DOE"

    @property
    def is_plain_lens(self) -> bool:
        return self.range_nm[0] == self.range_nm[1]

    @property
    def aperture_mm(self) -> float:
        return self.diameter_mm

    @property
    def grid(self) -> tuple[tuple[int, ...], float]:
        return (self.features_across, self.features_across), self.feature_um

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

    @property
    def finest_zone_um(self) -> float:
        """The width of the zone at the rim, for the shortest design wavelength."""
        return self.range_nm[0] / 1000 * math.hypot(1, 2 * self.focal_length_mm / self.diameter_mm)

    @cached_property
    def efficiency(self) -> Efficiency:
        spokes, rings = EFFICIENCY_SAMPLES
        # Jitter keeps the samples from beating with the zones.
        jitter = np.random.default_rng(0).random(EFFICIENCY_SAMPLES)
        radius = self.diameter_mm * 500 * np.sqrt((np.arange(rings) + jitter) / rings)
        turns = np.arange(spokes)[:, None] * (math.sqrt(5) - 1) / 2 % 1
        ideal = self._ideal_steps(self._extra_path_nm(radius**2), turns)
        steps_per_wave = self._steps_per_wave[
            np.rint(turns * self.wings % 1 * INDEX_TABLE_LENGTH).astype(int)
        ]
        middle = (self.features_across - 1) / 2
        y, x = (
            (np.rint(radius * along(2 * np.pi * turns) / self.feature_um + middle) - middle) * self.feature_um
            for along in (np.sin, np.cos)
        )
        at_centres = self._ideal_steps(self._extra_path_nm(y * y + x * x), np.arctan2(y, x) / (2 * np.pi))
        rounded, cut, made = (
            float(np.mean(np.abs(np.exp(2j * np.pi * (steps - ideal) / steps_per_wave).mean(axis=1)) ** 2))
            for steps in (np.rint(ideal), self._etched(ideal), self._etched(at_centres))
        )
        return Efficiency(rounded, cut / rounded, made / cut, made)

    @property
    def notes(self) -> tuple[str, ...]:
        kept = self.efficiency
        notes = [f"As made, the DOE focuses {kept.total:.0%} of the light that an ideal one would."]
        if kept.steps < 1 - NOTABLE_LOSS:
            notes.append(f"Rounding to steps of {self.etch_step_nm:.4g} nm loses {1 - kept.steps:.0%}.")
        if kept.depth < 1 - NOTABLE_LOSS:
            notes.append(
                f"The levels reach {(self.levels - 1) * self.etch_step_nm:.0f} nm of the "
                f"{self.needed_depth_nm:.0f} nm needed, which loses {1 - kept.depth:.0%}."
            )
        if kept.features < 1 - NOTABLE_LOSS:
            notes.append(
                f"Features of {self.feature_um:g} µm, in zones as fine as {self.finest_zone_um:.3g} µm, "
                f"lose {1 - kept.features:.0%}."
            )
        return tuple(notes)

    def parameters(self) -> dict[str, Any]:
        return {field.name: np.asarray(getattr(self, field.name)).tolist() for field in fields(self)}

    def _ideal_steps(self, path_nm: np.ndarray, turns: np.ndarray) -> np.ndarray:
        """Return the unrounded depth, in steps, that cancels a path at an azimuth given in turns."""
        low, high = self.range_nm
        along_wing = turns * self.wings
        along_wing -= np.floor(along_wing)
        waves = path_nm / (low + (high - low) * along_wing)
        waves -= np.floor(waves)
        return waves * self._steps_per_wave[np.rint(along_wing * INDEX_TABLE_LENGTH).astype(np.intp)]

    def _extra_path_nm(self, radius_squared_um2: np.ndarray) -> np.ndarray:
        """Return `sqrt(r^2 + f^2) - f`, in a form that keeps its digits in single precision."""
        focal_um = float(self.focal_length_mm) * 1000
        return 1000 * radius_squared_um2 / (np.sqrt(radius_squared_um2 + focal_um**2) + focal_um)

    def _etched(self, ideal_steps: np.ndarray) -> np.ndarray:
        rounded = np.rint(ideal_steps)
        if self.is_plain_lens and self.step_nm is None:
            # Here `levels` steps are exactly one wave, which is as good as none.
            return rounded % self.levels
        return np.minimum(rounded, self.levels - 1)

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
            path_nm = self._extra_path_nm(radius_squared) * inside
            turns = np.arctan2(y, x) / np.float32(2 * np.pi)
            rows = slice(half + start, half + start + strip)
            for view, azimuth in ((steps[:, ::-1], 0.5 - turns), (steps, turns)):
                etched = self._etched(self._ideal_steps(path_nm, azimuth))
                opposite = etched
                if self.wings % 2:
                    opposite = self._etched(self._ideal_steps(path_nm, azimuth + 0.5))
                view[::-1, ::-1][rows, half:] = opposite
                view[rows, half:] = etched
        steps.flags.writeable = False
        return HeightMap(steps, self.etch_step_nm, self.feature_um, self.levels)
