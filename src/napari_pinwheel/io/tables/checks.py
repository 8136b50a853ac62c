"""Faults in a table that would otherwise give plausible but wrong curves."""

import re

import numpy as np

from ...core import MissingInputError, PinwheelError
from .cells import Grid
from .layout import Axis, Block

# A whole number where dots group thousands: 850 or 12.340.
DOT_GROUPED = re.compile(r"[+\-\u2212]?(0|[1-9]\d{0,2}(\.\d{3})*)")


def require_undamaged(axis: Axis, block: Block) -> None:
    """A row of values without a readable wavelength must not vanish, or pass for the names."""
    grid, column = axis.grid, axis.column
    suspects = np.setdiff1d(np.arange(block.rows[0], block.rows[-1]), block.rows, assume_unique=True).tolist()
    if block.heading is not None and not grid.across:
        below = range(block.heading + 1, block.rows[0])
        suspects += [
            r for r in below if not grid.wordy[r, column] or re.search(r"\d\d", grid.text[r, column])
        ]
    elif block.heading is not None and not block.label:
        between = range(block.heading + 1, block.rows[0])[-1:]
        suspects += [row for row in between if _may_be_spoilt(axis, row)]
    if not suspects:
        return
    filled = np.isfinite(grid.values[block.rows]).all(axis=0)
    filled[: column + 1 if grid.across else 0], filled[column] = False, False
    for row in suspects:
        if filled.any() and np.isfinite(grid.values[row, filled]).all():
            raise PinwheelError(
                f"The wavelength at {grid.place(row, column)} is {grid.text[row, column]!r}, not a number. "
                "Correct it, or delete those values."
            )


def require_clear_dots(grid: Grid, first_row: int) -> None:
    """In a column with 850, 4.602 may be 4602, unless some number shows otherwise."""
    is_number = np.isfinite(grid.values)
    if not all(DOT_GROUPED.fullmatch(cell) for cell in grid.text[is_number] if "." in cell):
        return
    for column in range(grid.text.shape[1]):
        rows = first_row + np.flatnonzero(is_number[first_row:, column])
        cells = grid.text[rows, column]
        # Where a decimal comma has settled it, these were read as thousands already.
        doubtful = [cell for cell in cells[np.abs(grid.values[rows, column]) < 1000] if "." in cell]
        has_whole = any("." not in cell and cell != "0" for cell in cells)
        if doubtful and has_whole and all(map(DOT_GROUPED.fullmatch, cells)):
            raise MissingInputError(
                f"The dot in {doubtful[0]!r} could be decimal or group thousands. "
                "Pass decimal='.', or decimal=',' if it groups thousands.",
                "decimal",
            )


def left_out(axis: Axis, block: Block, columns: list[int]) -> list[str]:
    """Return notes on values just outside the block, which may be a summary or may lack a wavelength."""
    grid, before, after = axis.grid, block.rows[0] - 1, block.rows[-1] + 1
    rows = [row for row in ([before, after] if grid.across else [after]) if 0 < row < len(grid.text)]
    # Beside a row of wavelengths, named columns of other numbers are usual.
    places = [
        f"Column {row + 1}" if grid.across else f"Line {grid.lines[row]}"
        for row in rows
        if np.isfinite(grid.values[row, columns]).all() and (not grid.across or _may_be_spoilt(axis, row))
    ]
    return [f"{place} has no wavelength, and was left out." for place in places]


def _may_be_spoilt(axis: Axis, row: int) -> bool:
    """Whether a cell beside the wavelengths is more like one of them than like a name."""
    return not axis.grid.wordy[row, axis.column] or bool(
        re.search(r"\d{3}", axis.grid.text[row, axis.column])
    )


def require_aligned(axis: Axis, block: Block, separator: str) -> None:
    """Commas inside numbers, or an empty cell between spaces, move values into the wrong columns."""
    grid = axis.grid
    widths = grid.filled.shape[1] - 1 - grid.filled[block.rows, ::-1].argmax(axis=1)
    lines = grid.lines[block.rows]
    if separator == " ":
        if (grows := np.flatnonzero(np.diff(widths) > 0)).size:
            raise PinwheelError(
                f"Line {lines[grows[0]]} has fewer values than the next, and spaces cannot show which is "
                "missing. Write NaN in its place."
            )
        return
    is_whole = not any("." in "".join(grid.text[row]) for row in block.rows)
    if block.heading is None and not is_whole:
        return
    if block.heading is None:
        cells = grid.text[block.rows]
        # The digits after a decimal comma may begin with zero, and those before it may all be zero.
        has_fractions = any(re.fullmatch(r"0\d+", cell) for cell in cells[:, axis.column + 1 :].flat)
        has_zeros = (cells[:, axis.column + 1 : -1] == "0").all(axis=0).any()
        is_split = has_fractions or has_zeros
    else:
        named = np.flatnonzero(grid.filled[block.heading])[-1]
        is_odd = widths.max() > named > axis.column
        is_odd &= np.isfinite(grid.values[block.rows[widths.argmax()], widths.max()])
        is_split = is_odd and (is_whole or widths.min() <= named)
    if is_split:
        raise PinwheelError(
            f"The numbers on line {lines[widths.argmax()]} seem to contain commas, which also part its "
            "fields. Save it with semicolons between the fields, or give every column a name."
        )
