"""Text cells as numbers, however the locale spells them."""

import re
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, compress, islice

import numpy as np

from ...core import MissingInputError, PinwheelError

ROWS_AT_ONCE, PARTS = 256, 16
VOTES = 1000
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
        filled: Whether anything is.
        values: Its number, or NaN.
        wordy: Whether it is neither a number nor a mark for missing data.
        lines: The line of the file that each row came from, or each column when `across`.
    """

    text: np.ndarray
    filled: np.ndarray
    values: np.ndarray
    wordy: np.ndarray
    lines: np.ndarray
    across: bool = False

    def transposed(self) -> Grid:
        return Grid(self.text.T, self.filled.T, self.values.T, self.wordy.T, self.lines, not self.across)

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


def require_few_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise PinwheelError(f"It spans more than the limit of {MAX_CELLS:,} cells. Split it.")


def to_grid(sheet: Sheet, decimal: str | None) -> Grid:
    joined = list(map("".join, sheet.rows))
    is_used = list(map(bool, map(str.strip, joined)))
    rows, joined = list(compress(sheet.rows, is_used)), list(compress(joined, is_used))
    widths = np.fromiter(map(len, rows), int)
    shape = len(rows), int(widths.max(initial=0))
    require_few_cells(shape[0] * shape[1])
    written = np.fromiter(map(str.strip, chain.from_iterable(rows)), object, widths.sum())
    decimal = decimal or (_decimal_mark(written, sheet.separator) if "," in "".join(joined) else ".")
    if written.size == shape[0] * shape[1]:
        text = written.reshape(shape)
    else:
        text = np.full(shape, "", dtype=object)
        text[np.arange(shape[1]) < widths[:, None]] = written
    grid = Grid(text, text != "", np.full(shape, np.nan), np.zeros(shape, bool), np.flatnonzero(is_used) + 1)

    def parse(start: int, stop: int) -> None:
        """Plain numbers convert in bulk. Only a row that holds anything else goes cell by cell."""
        filled, characters = grid.filled[start:stop], "".join(joined[start:stop])
        cells = text[start:stop].ravel() if filled.all() else text[start:stop][filled]
        if "_" not in characters and (decimal == "." or "." not in characters):
            with suppress(ValueError):
                grid.values[start:stop][filled] = _plain_numbers(cells, decimal)
                return
        if stop - start > 1:
            step = -(-(stop - start) // PARTS)
            for row in range(start, stop, step):
                parse(row, min(row + step, stop))
            return
        numbers = [parse_number(cell, decimal) for cell in cells]
        grid.values[start][filled[0]] = np.array(numbers, dtype=np.float64)
        pairs = zip(numbers, cells, strict=True)
        grid.wordy[start][filled[0]] = [number is None and not MISSING.fullmatch(c) for number, c in pairs]

    for start in range(0, shape[0], ROWS_AT_ONCE):
        parse(start, min(start + ROWS_AT_ONCE, shape[0]))
    grid.values[(np.abs(grid.values) > 1e30) | np.isin(grid.values, SENTINELS)] = np.nan
    return grid


def _plain_numbers(cells: np.ndarray, decimal: str) -> np.ndarray:
    if decimal == ".":
        return cells.astype(np.float64)
    # A comma at the end of a cell is punctuation, and must fail.
    pointed = ";".join([*cells, ""]).replace(",;", "?;").replace(",", ".")
    return np.array(pointed.split(";")[:-1], dtype=np.float64)


def _decimal_mark(cells: np.ndarray, separator: str) -> str:
    """Let the numbers that can be read only one way decide for those that cannot."""
    marked = (cell for cell in cells if ("," in cell or "." in cell) and parse_number(cell, ".") is not None)
    marks = (re.findall(r"[.,]", cell) for cell in marked if not EITHER_WAY.fullmatch(cell))
    if votes := list(islice((found[-1] for found in marks if found.count(found[-1]) == 1), VOTES)):
        return max(".,", key=votes.count)
    commas = [cell for cell in cells if "," in cell and EITHER_WAY.fullmatch(cell)]
    if not commas:
        return "."
    if separator == ";" or len(commas) == sum(parse_number(cell, ".") is not None for cell in cells):
        return ","
    raise MissingInputError(
        f"The comma in {commas[0]!r} could be decimal or group thousands. Pass decimal=',' or decimal='.'.",
        "decimal",
    )
