"""Finding the stack or the curves among named arrays, as MATLAB, HDF5, NumPy and Zarr files hold them."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Any

import numpy as np

from ..core import MissingInputError, PinwheelError
from .stored import Stored, Wanted
from .units import WAVELENGTH_NAME, evident_unit, is_band_numbers, numbers_in, unit_in

RECORD_NAME = "pinwheel"
BAND_NAME = re.compile(r"(spectral[\W_]*)?bands?([\W_]*cent\w+)?|spectral|cent(er|re)s", re.IGNORECASE)
MAX_BANDS = 10**6


@dataclass
class Variable:
    """An array that is not read until `load` is called. `name` may be a path, as in "scan/cube"."""

    name: str
    shape: tuple[int, ...]
    load: Callable[[], Any]
    attributes: Mapping[str, Any] = field(default_factory=dict)
    dimensions: tuple[str, ...] = ()

    @classmethod
    def of(cls, name: str, array: np.ndarray) -> Variable:
        return cls(name, array.shape, lambda: array)

    @property
    def leaf(self) -> str:
        return self.name.rpartition("/")[2]

    @property
    def folder(self) -> str:
        return self.name.rpartition("/")[0]

    @property
    def is_vector(self) -> bool:
        return 0 < prod(self.shape) == max(self.shape, default=1) <= MAX_BANDS

    def vector(self) -> np.ndarray:
        return np.asarray(self.load()).ravel()

    @property
    def unit(self) -> str | None:
        stated = (text_of(value) for key, value in self.attributes.items() if "unit" in key.lower())
        return unit_in(" ".join([*stated, self.leaf]))


def text_of(value: Any) -> str:
    items = np.ravel(value).tolist()
    return " ".join(item.decode(errors="replace") if isinstance(item, bytes) else str(item) for item in items)


def names_bands(name: str) -> bool:
    return bool(WAVELENGTH_NAME.fullmatch(name) or BAND_NAME.fullmatch(name))


def attribute_variables(folder: str, attributes: Mapping[str, Any]) -> list[Variable]:
    """Return the wavelengths among the attributes of a group or array, as variables."""
    found = []
    units = {key: value for key, value in attributes.items() if re.match(r"(?i)(wave|wl).*unit", key)}
    for key in filter(names_bands, attributes):
        try:
            values = np.asarray(attributes[key])
            values = values if values.dtype.kind in "uif" else numbers_in(text_of(values))
        except ValueError:
            continue
        found.append(Variable(f"{folder}/{key}".lstrip("/"), values.shape, values.view, units))
    return found


def wavelength_variables(variables: list[Variable]) -> list[Variable]:
    """Return the vectors that are named as wavelengths and are not just band numbers, the clearest first."""
    named = [v for v in variables if v.is_vector and names_bands(v.leaf)]
    kept = [v for v in named if v.unit or not is_band_numbers(v.vector())]
    kept = [v for v in kept if prod(v.shape) > 1 or not BAND_NAME.fullmatch(v.leaf)]
    return sorted(kept, key=lambda v: not WAVELENGTH_NAME.fullmatch(v.leaf))


def named(variables: list[Variable], name: str) -> Variable:
    wanted = name.strip("/")
    matches = [v for v in variables if v.name == wanted] or [v for v in variables if v.leaf == wanted]
    if len(matches) != 1:
        raise MissingInputError(
            f"It has no single array {name!r}. Pass variable=, one of: {listing(variables)}.", "variable"
        )
    return matches[0]


def listing(variables: list[Variable]) -> str:
    return ", ".join(f"{v.name} {v.shape}".strip() for v in variables[:12]) + (
        ", ..." if variables[12:] else ""
    )


def find_stack(variables: list[Variable], wanted: Wanted, record: str | None = None) -> Stored:
    """Return the one array that is a stack of images, with the wavelengths that fit it."""
    grids = wavelength_variables(variables)
    chosen = named(variables, wanted.variable) if wanted.variable else _only_stack(variables, grids, wanted)
    stored = Stored(chosen.load(), record=record)
    if not wanted.variable and not record and chosen.name:
        stored.notes.append(f"The array {chosen.name!r} was read.")
    bands = [names_bands(name) for name in chosen.dimensions]
    if sum(bands) == 1:
        stored.axes = "".join("b" if is_band else "?" for is_band in bands)
    fitting = [grid for grid in grids if prod(grid.shape) in (*chosen.shape, 1 if record else None)]
    if fitting:
        # Each sensor's group may have wavelengths of its own, so the nearest count.
        grid = max(fitting, key=lambda v: _kinship(v.folder, chosen.name))
        stored.wavelengths, stored.wavelength_unit = grid.vector(), "nm" if record else grid.unit
    _apply_attributes(stored, chosen.attributes)
    return stored


def _kinship(folder: str, name: str) -> tuple[int, int]:
    steps = folder.split("/") if folder else []
    shared = [first == second for first, second in zip(steps, name.split("/"), strict=False)]
    return [*shared, False].index(False), -len(steps)


def _only_stack(variables: list[Variable], grids: list[Variable], wanted: Wanted) -> Variable:
    stacks = [v for v in variables if len(v.shape) >= 3]
    if not stacks:
        raise PinwheelError(
            f"It holds no stack of real-valued images, only: {listing(variables) or 'other data'}. "
            "Choose another file."
        )
    counts = {wanted.bands} if wanted.bands else {prod(grid.shape) for grid in grids}
    stacks = [v for v in stacks if counts & set(v.shape)] or stacks
    stacks = [v for v in stacks if not re.search(r"(?i)rgb|preview|thumb", v.leaf)] or stacks
    if len(stacks) > 1:
        raise MissingInputError(
            f"It holds several stacks. Pass variable=, one of: {listing(stacks)}.", "variable"
        )
    return stacks[0]


def _apply_attributes(stored: Stored, attributes: Mapping[str, Any]) -> None:
    """Follow the CF conventions, and NEON's, whose Scale_Factor divides."""
    for key, value in attributes.items():
        if key.lower() in ("units", "unit") and text_of(value).lower() not in ("1", "unitless"):
            stored.details["unit"] = text_of(value)
        if np.size(value) != 1 or np.asarray(value).dtype.kind not in "uif":
            continue
        number = float(np.ravel(value)[0])
        if key.lower() in ("_fillvalue", "missing_value", "data_ignore_value", "nodata"):
            stored.details["no_data"] = number
        elif key == "scale_factor":
            stored.gain = number
        elif key == "Scale_Factor":
            stored.gain = 1 / number
        elif key == "add_offset":
            stored.offset = number
    signed = np.dtype(stored.data.dtype)
    if signed.kind == "i" and text_of(attributes.get("_Unsigned", "")).lower() == "true":
        stored.data = stored.data.view(signed.str.replace("i", "u"))
        if stored.details.get("no_data", 0) < 0:
            stored.details["no_data"] += 256**signed.itemsize


def find_curves(
    variables: list[Variable], wavelengths: np.ndarray | None
) -> tuple[np.ndarray, str | None, list[tuple[str, np.ndarray]]]:
    """Return the wavelengths, their unit if stated, and every named curve of that length."""
    arrays = [
        v for v in variables if 1 < prod(v.shape) <= 100 * MAX_BANDS and sum(n > 1 for n in v.shape) <= 2
    ]
    grids = wavelength_variables(arrays) or [v for v in arrays if v.is_vector and _is_grid(v.vector())]
    unit = "nm" if wavelengths is not None else grids[0].unit if grids else None
    if wavelengths is None and grids:
        wavelengths = grids[0].vector()
    tables = {v.leaf: np.squeeze(v.load()) for v in arrays if not any(v is grid for grid in grids)}
    if wavelengths is None:
        # A lone matrix, with the wavelengths as its first column or row.
        edged = [(name, t) for name, m in tables.items() for t in (m.T, m) if m.ndim == 2 and _is_grid(t[0])]
        if not edged:
            raise MissingInputError(
                f"It has no wavelengths, only: {listing(variables) or 'text'}. Pass wavelengths=, in nm.",
                "wavelengths",
            )
        name, table = max(edged, key=lambda pair: pair[1].shape[1])
        wavelengths, tables = table[0], {name: table[1:].T}
    curves = []
    for name, table in tables.items():
        if len(wavelengths) in table.shape:
            rows = np.atleast_2d(table.T if table.shape[0] == len(wavelengths) else table)
            curves += [(f"{name} {n + 1}" if len(rows) > 1 else name, row) for n, row in enumerate(rows)]
    if not curves:
        raise PinwheelError(f"None of its arrays has {len(wavelengths)} values: {listing(variables)}.")
    return wavelengths, unit, curves


def _is_grid(values: np.ndarray) -> bool:
    """Whether unnamed values are wavelengths. A rising curve could pass for micrometres unless even."""
    steps = np.diff(values.astype(np.float64))
    unit = evident_unit(values.astype(np.float64))
    is_ordered = bool((steps > 0).all() or (steps < 0).all())
    return (
        unit is not None and is_ordered and (unit == "nm" or np.allclose(steps, steps[0], rtol=0.01, atol=0))
    )
