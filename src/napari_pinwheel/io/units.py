"""Wavelengths as files state them: in any unit, or inside labels."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core import MissingInputError, PinwheelError, require_choice

NM_PER_UNIT = {"nm": 1.0, "um": 1e3, "mm": 1e6, "m": 1e9, "angstrom": 0.1}
# These units fall as the wavelength grows.
NM_TIMES_UNIT = {"cm-1": 1e7, "eV": 1239.841984}
SPELLINGS = {
    "nm": r"nm|nanomet\w*",
    "um": r"[uµμ]m|micromet\w*|microns?",
    "cm-1": r"cm\^?-1|cm⁻¹|1/cm|wavenumbers?",
    "eV": r"ev",
    "angstrom": r"å|[aå]ngstr\w*",
    "mm": r"mm|millimet\w*",
    "m": r"m|met(?:er|re)s?",
}
WAVELENGTH_UNITS = tuple(SPELLINGS)
# In a name, "p" often stands for the decimal point, as in 440p2nm.
DECIMALS = r"(?:[.,pP]\d+)?"
LABEL = re.compile(
    rf"(?<!\d)(\d+{DECIMALS})[\s_]*({SPELLINGS['nm']}|{SPELLINGS['um']})(?![a-z])", re.IGNORECASE
)
RANGE = re.compile(rf"(?<![\w.,-])(\d{{3,4}}{DECIMALS}) ?- ?(\d{{3,4}}{DECIMALS})(?= ?nm)")
# A column, variable or attribute that holds wavelengths, with or without their unit.
WAVELENGTH_NAME = re.compile(
    rf"""
    (?!.*(?:range|step|peak|domin|unit|resol|interval|start|end\b|min\b|max\b|fwhm|width|error))
    [\W_]* (?:(?:cent\w+|band|x)[\W_]*)?
    (?: (?:wave[\W_]?len|wellenl|longueur|longitud\ de|lunghezza|golflengte|波[长長]).*
      | (?:w|wl|wv|wvl|wav|wave|wavel|wlen|w.length|lambda|lam|λ|cwl)s?
        (?:[\W_]*(?:in\ )?(?:{"|".join(SPELLINGS.values())}))?
      | {SPELLINGS["nm"]} | {SPELLINGS["um"]}
    ) [\W_]*
    """,
    re.IGNORECASE | re.VERBOSE,
)
# Optical wavelengths are below the first in micrometres, and above the second in nanometres.
LONGEST_UM, SHORTEST_NM = 30, 100
# A stated unit that gives more than a millimetre is a mistake.
LONGEST_NM = 1e6


def unit_in(text: str) -> str | None:
    """Return the wavelength unit that a heading such as "Wavelength (µm)" names."""
    for unit, spelling in SPELLINGS.items():
        if re.search(rf"(?<![^\W\d_])(?:{spelling})(?![^\W_])", text, re.IGNORECASE):
            return unit
    return None


def is_band_numbers(values: np.ndarray) -> bool:
    """Whether the values number bands or rows, and so are not wavelengths."""
    return bool(values.min() < SHORTEST_NM and not (values % 1).any())


def evident_unit(values: np.ndarray) -> str | None:
    """Return the only unit in which the values are optical wavelengths, if there is one."""
    if not np.isfinite(values).all() or is_band_numbers(values):
        return None
    for unit in ("nm", "um", "m"):
        low, high = values.min() * NM_PER_UNIT[unit], values.max() * NM_PER_UNIT[unit]
        # From 3000 up, they could as well be angstroms.
        if SHORTEST_NM <= low < 3000 and high <= LONGEST_UM * 1e3:
            return unit
    return None


def numbers_in(text: str) -> np.ndarray:
    """Return the numbers of a list such as "{400, 410.5}"."""
    return np.array(re.findall(r"[^\s,;{}\[\]()]+", text), dtype=np.float64)


def label_number(text: str) -> float:
    """Return the value of digits that may end in `DECIMALS`."""
    return float(re.sub(r"\D", ".", text))


def natural_order(name: str) -> list[Any]:
    """A sorting key that puts band2 before band10."""
    return [float(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name.lower()))]


def convert(values: ArrayLike, unit: str) -> np.ndarray:
    require_choice("wavelength_unit", unit, WAVELENGTH_UNITS)
    array = np.asarray(values, dtype=np.float64)
    if unit == "nm":
        return array
    return np.round(NM_TIMES_UNIT[unit] / array if unit in NM_TIMES_UNIT else array * NM_PER_UNIT[unit], 6)


def given_wavelengths(wavelengths: ArrayLike, unit: str | None) -> np.ndarray:
    try:
        grid = np.array(wavelengths, dtype=np.float64).ravel()
    except (TypeError, ValueError) as error:
        raise PinwheelError(f"wavelengths= must be numbers, in nm: {error}.") from error
    return convert(grid, unit or "nm")


def to_nm(values: ArrayLike, stated: str | None, chosen: str | None = None) -> tuple[np.ndarray, list[str]]:
    """Return wavelengths in nm, and notes. The user's `chosen` unit overrides the file's `stated` one."""
    array = np.asarray(values)
    # Through text, so that a single-precision 0.55 um is 550 nm and not 550.000012.
    shortest = list(map(np.format_float_scientific, array.flat)) if array.dtype == np.float32 else array
    array = np.array(shortest, dtype=np.float64).ravel()
    if not (np.isfinite(array) & (array > 0)).all():
        raise PinwheelError("Some of its wavelengths are missing, zero or negative. Mend them in the file.")
    if chosen:
        return convert(array, chosen), []
    low, high = array.min(), array.max()
    span = f"{low:g} to {high:g}"
    if stated == "nm" and high <= LONGEST_UM:
        return convert(array, "um"), [f"Wavelengths of {span} are labelled nm, but were read as micrometres."]
    if stated == "um" and low >= SHORTEST_NM:
        return array, [f"Wavelengths of {span} are labelled micrometres, but were read as nm."]
    if stated and (convert(array, stated) <= LONGEST_NM).all():
        notes = [] if stated == "nm" else [f"Wavelengths were converted from {stated}."]
        return convert(array, stated), notes
    if unit := evident_unit(array):
        reason = f"cannot be in {stated}" if stated else "have no unit"
        return convert(array, unit), [f"The wavelengths {reason}, and were read as {unit}."]
    choices = ", ".join(WAVELENGTH_UNITS)
    raise MissingInputError(
        f"Its wavelengths, {span}, have no clear unit. Pass wavelength_unit=, one of {choices}.",
        "wavelength_unit",
    )


def label_wavelengths(labels: Sequence[str]) -> tuple[np.ndarray | None, str | None]:
    """Return the wavelengths and unit in labels such as "550 nm", "cube_0.55um" or "550"."""
    found = [LABEL.findall(RANGE.sub(_middle, label)) for label in labels]
    if labels and all(found):
        # A label may hold other lengths, such as a bandwidth, so take the one that tells the bands apart.
        for matches in zip(*found, strict=False):
            units = {unit_in(unit) for _, unit in matches}
            values = np.array([label_number(number) for number, _ in matches])
            if len(units) == 1 and (len(values) == 1 or np.ptp(values) > 0):
                return values, units.pop()
    if labels and all(re.fullmatch(r"\d{3,4}(\.\d+)?|\d\d?\.\d+", label.strip()) for label in labels):
        values = np.array(labels, dtype=np.float64)
        if values.min() >= SHORTEST_NM or (values % 1).any():
            return values, None
    return None, None


def _middle(span: re.Match[str]) -> str:
    return str(sum(map(label_number, span.groups())) / 2)
