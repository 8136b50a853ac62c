"""A DOE made from a user's own height map."""

import math
import os
from dataclasses import dataclass, fields
from functools import cached_property
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core import MissingInputError, PinwheelError
from .doe import DOE
from .height_files import NM_PER_UNIT, StoredHeights, nm_per_unit, read_heights
from .materials import require_material
from .parameters import PARAMETERS, require_valid
from .relief import HeightMap, open_chords, require_features_across

RELIEF_LIMITS_NM = (5, 200_000)
# Heights this close to evenly spaced levels are taken to be on them.
SAME_HEIGHT_NM = 1
SMOOTH_STEP_NM = 0.25
MOST_SMOOTH_STEPS = 2**16 - 1


class Etching(NamedTuple):
    height_map: HeightMap
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class CustomDOE(DOE):
    """Any surface, from a `(rows, columns)` array or a file of heights. Higher values are thicker.

    Attributes:
        focal_length_mm: Where the sensor is, unless `psf` is told otherwise.
        feature_um: The side of one sample. Needed unless the file states it.
        height_unit: "nm", "um", "mm", "m", or the nanometres in one unit, negative for a map of depths.
            Needed unless the file states it.
        diameter_mm: The aperture. None is the largest circle within the map; its diagonal opens all of it.
        levels: Round the surface to this many depths. None keeps the map's own.
        step_nm: The depth of one step. None spreads the levels over the map's relief.
    """

    heights: Any
    focal_length_mm: float
    feature_um: float | None = None
    height_unit: str | float | None = None
    diameter_mm: float | None = None
    levels: int | None = None
    step_nm: float | None = None
    material: str | float = "fused silica"

    def __post_init__(self) -> None:
        optional = {name: getattr(self, name) for name in ("feature_um", "diameter_mm", "levels", "step_nm")}
        given = {name: value for name, value in optional.items() if value is not None}
        require_valid(focal_length_mm=self.focal_length_mm, **given)
        require_material(self.material)
        if isinstance(self.heights, str | os.PathLike):
            object.__setattr__(self, "heights", Path(self.heights).expanduser().absolute())

    @cached_property
    def _stored(self) -> StoredHeights:
        is_file = isinstance(self.heights, Path)
        stored = read_heights(self.heights) if is_file else StoredHeights(np.asarray(self.heights))
        if stored.values.ndim != 2 or stored.values.dtype.kind not in "biuf":
            raise PinwheelError(
                "A height map is (rows, columns) of real numbers, "
                f"not {stored.values.dtype} of shape {stored.values.shape}."
            )
        for count in stored.values.shape:
            require_features_across(count)
        return stored

    @property
    def name(self) -> str:
        return self.heights.stem if isinstance(self.heights, Path) else "Custom DOE"

    @property
    def grid(self) -> tuple[tuple[int, ...], float]:
        feature_um = self.feature_um or self._stored.feature_um
        if feature_um is None:
            raise MissingInputError(
                "The height map does not state its feature size. Give feature_um=, the side of one sample.",
                "feature_um",
            )
        require_valid(feature_um=feature_um)
        return self._stored.values.shape, feature_um

    @property
    def aperture_mm(self) -> float:
        shape, feature_um = self.grid
        if self.diameter_mm is None:
            require_valid(diameter_mm=min(shape) * feature_um / 1000)
            return min(shape) * feature_um / 1000
        require_features_across(min(math.ceil(self.diameter_mm * 1000 / feature_um), *shape))
        return min(self.diameter_mm, math.hypot(*shape) * feature_um / 1000)

    @property
    def height_map(self) -> HeightMap:
        return self._etching.height_map

    @property
    def notes(self) -> tuple[str, ...]:
        return self._etching.notes

    def parameters(self) -> dict[str, Any]:
        stated = {field.name: np.asarray(getattr(self, field.name)).tolist() for field in fields(self)[1:]}
        return {"heights": self.heights.name if isinstance(self.heights, Path) else "array", **stated}

    def _nm_per_value(self) -> float:
        unit = self._stored.nm_per_value if self.height_unit is None else self.height_unit
        choices = f"one of {', '.join(NM_PER_UNIT)}, or the nanometres in one unit"
        if unit is None:
            message = f"The height map does not state its unit. Give height_unit=, {choices}."
            raise MissingInputError(message, "height_unit")
        scale = nm_per_unit(unit) if isinstance(unit, str) else unit
        if not isinstance(scale, Real) or not 0 < abs(scale) < math.inf:
            raise PinwheelError(f"height_unit must be {choices}, not {unit!r}.")
        return float(scale)

    def _depths_nm(self) -> tuple[np.ndarray, np.ndarray]:
        """Return which features are within the aperture, and how far each of those is below the highest."""
        shape, feature_um = self.grid
        starts, stops = open_chords(shape, feature_um, self.aperture_mm * 500)
        columns = np.arange(shape[1])
        inside = (columns >= starts[:, None]) & (columns < stops[:, None])
        heights = self._stored.values[inside] * np.float64(self._nm_per_value())
        if not np.isfinite(heights).all():
            raise PinwheelError(
                "The height map holds NaN or infinite values within the aperture. "
                "Fill them, or give a smaller diameter."
            )
        return inside, np.subtract(heights.max(), heights, out=heights)

    @cached_property
    def _etching(self) -> Etching:
        inside, depths = self._depths_nm()
        relief = float(depths.max())
        if relief and not RELIEF_LIMITS_NM[0] <= relief <= RELIEF_LIMITS_NM[1]:
            raise PinwheelError(
                f"In this unit the height map is {relief:.3g} nm deep, and a DOE is {RELIEF_LIMITS_NM[0]} "
                f"to {RELIEF_LIMITS_NM[1]} nm deep. Check height_unit."
            )
        span = relief or SAME_HEIGHT_NM
        if self.step_nm is not None:
            step, levels = self.step_nm, self.levels or max(round(span / self.step_nm), 1) + 1
            require_valid(levels=levels)
        else:
            levels = self.levels or _own_levels(depths, span)
            step = span / (levels - 1)
        etched = np.minimum(np.rint(depths / step), levels - 1).astype(np.uint16)
        steps = np.zeros(inside.shape, np.uint16)
        steps[inside] = etched
        steps.flags.writeable = False
        surface = (
            "smooth" if levels > PARAMETERS["levels"].high else f"in {levels} levels {step:.4g} nm apart"
        )
        notes = [f"The height map is {relief:.0f} nm deep, {surface}, within {self.aperture_mm:.4g} mm."]
        if self.levels or self.step_nm:
            change = np.sqrt(np.mean((etched * step - depths) ** 2))
            notes.append(
                f"Those levels reach {(levels - 1) * step:.0f} nm, and move heights by {change:.3g} nm RMS."
            )
        return Etching(HeightMap(steps, step, self.grid[1], levels), tuple(notes))


def _own_levels(depths: np.ndarray, relief: float) -> int:
    """Return the fewest evenly spaced levels that hold every depth, or enough to pass for smooth."""
    distinct = np.flatnonzero(np.bincount(np.rint(depths / SMOOTH_STEP_NM).astype(np.intp))) * SMOOTH_STEP_NM
    for levels in range(2, int(PARAMETERS["levels"].high) + 1):
        step = relief / (levels - 1)
        if np.abs(distinct - step * np.rint(distinct / step)).max() <= min(SAME_HEIGHT_NM, step / 8):
            return levels
    return int(np.clip(relief / SMOOTH_STEP_NM, PARAMETERS["levels"].high, MOST_SMOOTH_STEPS)) + 1
