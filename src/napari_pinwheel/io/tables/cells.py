"""Text cells as numbers, however the locale spells them."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import chain, compress

import numpy as np

from ...core import MissingInputError, PinwheelError

ROWS_AT_ONCE, PARTS = 256, 16
MAX_CELLS = 2 * 10**7
MISSING = re.compile(
    r"|[-\u2013\u2014?*.]+|[+-]?(nan|inf\w*|∞|1\.#\w+)|n[./]?[ad]\.?|null|none|#[\w/]+[!?]?", re.IGNORECASE
)
# 1,234 or 1.234: the mark may be decimal, or may group thousands.
EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")
GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,'\u2019\xa0\u202f ])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d*)?")
SENTINELS = (-9999, -99999)


@dataclass
class Sheet:
    """Rows of text. `separator` is empty for a page of a workbook, which has a `title`."""

    rows: list[list[str]]
    separator: str
    title: str = ""


@dataclass
class Grid:
    """A sheet without its empty rows, as arrays of equal shape.

    Attributes:
        text: Each cell as written.
        values: Its number, or NaN.
        wordy: Whether it is neither a number nor a mark for missing data.
        lines: The line of the file that each row came from, or each column when `across`.
    """

    text: np.ndarray
    values: np.ndarray
    wordy: np.ndarray
    lines: np.ndarray
    across: bool = False

    def transposed(self) -> "Grid":
        return replace(
            self, text=self.text.T, values=self.values.T, wordy=self.wordy.T, across=not self.across
        )

    def place(self, row: int, column: int) -> str:
        row, column = (column, row) if self.across else (row, column)
        return f"line {self.lines[row]}, column {column + 1}"


def parse_number(cell: str, decimal: str) -> float | None:
    """Return the cell's number. `decimal` settles only those that could be read either way."""
    cell = cell.replace("\u2212", "-").removesuffix("%").rstrip()
    if (grouped := GROUPED.fullmatch(cell)) and not (grouped[1] == decimal and EITHER_WAY.fullmatch(cell)):
        cell = cell.replace(grouped[1], "")
    try:
        return None if "_" in cell or cell.endswith(",") else float(cell.replace(",", "."))
    except ValueError:
        return None


def to_grid(sheet: Sheet, decimal: str | None) -> Grid:
    is_used = list(map(bool, map(str.strip, map("".join, sheet.rows))))
    rows = list(compress(sheet.rows, is_used))
    widths = np.fromiter(map(len, rows), int)
    shape = len(rows), int(widths.max(initial=0))
    if shape[0] * shape[1] > MAX_CELLS:
        raise PinwheelError(
            f"It spans {shape[0]} x {shape[1]} cells, over the limit of {MAX_CELLS:,}. Split it."
        )
    written = list(map(str.strip, chain.from_iterable(rows)))
    decimal = decimal or _decimal_mark(written, sheet.separator)
    text = np.full(shape, "", dtype=object)
    text[np.arange(shape[1]) < widths[:, None]] = np.array(written, dtype=object)
    values, wordy = np.full(shape, np.nan), np.zeros(shape, dtype=bool)

    def parse(start: int, stop: int) -> None:
        """Plain numbers convert in bulk. Only a row that holds anything else goes cell by cell."""
        filled = text[start:stop] != ""
        cells = text[start:stop][filled].tolist()
        if decimal == "." and "_" not in "".join(cells):
            with suppress(ValueError):
                values[start:stop][filled] = list(map(float, cells))
                return
        if decimal == "." and stop - start > 1:
            step = -(-(stop - start) // PARTS)
            for row in range(start, stop, step):
                parse(row, min(row + step, stop))
            return
        numbers = [parse_number(cell, decimal) for cell in cells]
        values[start:stop][filled] = np.array(numbers, dtype=np.float64)
        pairs = zip(numbers, cells, strict=True)
        wordy[start:stop][filled] = [number is None and not MISSING.fullmatch(cell) for number, cell in pairs]

    for start in range(0, shape[0], ROWS_AT_ONCE):
        parse(start, min(start + ROWS_AT_ONCE, shape[0]))
    values[(np.abs(values) > 1e30) | np.isin(values, SENTINELS)] = np.nan
    return Grid(text, values, wordy, np.flatnonzero(is_used) + 1)


def _decimal_mark(cells: list[str], separator: str) -> str:
    """Let the numbers that can be read only one way decide for those that cannot."""
    if "," not in "".join(cells):
        return "."
    numbers = [cell for cell in cells if cell and parse_number(cell, ".") is not None]
    doubtful = [cell for cell in numbers if EITHER_WAY.fullmatch(cell)]
    marks = [re.findall(r"[.,]", cell) for cell in numbers if not EITHER_WAY.fullmatch(cell)]
    votes = [found[-1] for found in marks if found and found.count(found[-1]) == 1]
    if votes:
        return max(".,", key=votes.count)
    commas = [cell for cell in doubtful if "," in cell]
    if not commas:
        return "."
    if separator == ";" or len(commas) == len(numbers):
        return ","
    raise MissingInputError(
        f"The comma in {commas[0]!r} could be decimal or group thousands. Pass decimal=',' or decimal='.'.",
        "decimal",
    )
