"""Finding the wavelengths in a table: down a column or across a row, in one block or several.

A table with wavelengths across is transposed, so that everything else reads them down.
"""

import re
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from ...core import MissingInputError
from ..units import (
    DECIMALS,
    SHORTEST_NM,
    WAVELENGTH_NAME,
    evident_unit,
    is_band_numbers,
    label_number,
    unit_in,
)
from .cells import Grid

# One number inside a label, as in "380nm", "Spectral Data 380[nm]" or "SPEC_380".
LABEL = re.compile(rf"(\D{{0,30}}?)(\d+{DECIMALS})(\D{{0,30}})")
BAND_PREFIX = re.compile(r"(?i)[\W_]*(spec\w*|refl\w*|trans\w*|rad\w*|wave\w*|wl|band|[rtwxλ])[\W_]*#[\W_]*")
NOT_WAVELENGTHS = re.compile(
    r"(?i)[\W_]*(pixel|pix|px|index|time|id|no|num\w*|sample\w*|data no|frame|row|freq\w*)\b.*"
)
WAVENUMBERS = re.compile(r"(?i)[\W_]*(wave ?numbers?\b.*|cm\^?-1\W*|1/cm\W*|(photon )?energy\W*(in )?ev\W*)")
HEADING_ROWS = 4
SEARCHED_ROWS = 500


@dataclass
class Block:
    """Rows that hold one sweep of wavelengths. `heading` is the row that says "wavelength", if any."""

    rows: np.ndarray
    wavelengths: np.ndarray
    label: str
    heading: int | None


@dataclass
class Axis:
    grid: Grid
    column: int
    blocks: list[Block]

    @property
    def length(self) -> int:
        return max(len(block.rows) for block in self.blocks)

    @property
    def area(self) -> int:
        """How many numbers the table holds, if these are its wavelengths."""
        rows = np.concatenate([block.rows for block in self.blocks])
        is_number = np.isfinite(self.grid.values[rows])
        return int(
            is_number[:, self.column + 1 :].sum() + is_number[:, : self.column].sum() * (not self.grid.across)
        )

    @property
    def is_optical(self) -> bool:
        return evident_unit(self.blocks[0].wavelengths) is not None

    @property
    def is_named(self) -> bool:
        return any(block.heading is not None or block.label for block in self.blocks)


def find_axis(grid: Grid, layout: str | None) -> Axis | None:
    down = _best_axis(grid, _likely_columns(grid)) if layout != "across" else None
    across = _best_axis(grid.transposed(), _likely_rows(grid)) if layout != "down" else None
    if down is None or across is None:
        return down or across
    if not 1 / 3 < down.area / max(across.area, 1) < 3:
        return max(down, across, key=lambda axis: axis.area)
    is_setting = across.column < down.blocks[0].rows[0] - 1 or across.length <= 2
    if is_setting and down.length > across.length and down.is_optical:
        return down  # That row is one of the instrument's settings, above the table.
    evidence = [(axis.is_optical, axis.is_named) for axis in (down, across)]
    if evidence[0] != evidence[1]:
        return down if evidence[0] > evidence[1] else across
    shares_corner = down.column in across.blocks[0].rows
    if down.length >= across.length and (shares_corner or down.blocks[0].heading is not None):
        return down
    if shares_corner:
        return across
    raise MissingInputError(
        "Both its first column and its first row could be the wavelengths. "
        "Pass layout='down' or layout='across'.",
        "layout",
    )


@lru_cache(maxsize=4096)
def is_heading(cell: str) -> bool:
    return len(cell) < 80 and bool(WAVELENGTH_NAME.fullmatch(cell) or WAVENUMBERS.fullmatch(cell))


def _likely_columns(grid: Grid) -> list[int]:
    filled = np.flatnonzero(grid.filled.any(axis=0)).tolist()
    rows, columns = np.nonzero(grid.wordy)
    headed = {c for r, c in zip(rows, columns.tolist(), strict=True) if is_heading(grid.text[r, c])}
    return sorted({*filled[:3], *filled[-1:], *sorted(headed)[:8]})


def _likely_rows(grid: Grid) -> list[int]:
    """Rows of wavelengths have a heading, or begin a stack of rows of their kind."""
    counts = np.isfinite(grid.values[:SEARCHED_ROWS]).sum(axis=1)
    starts = np.diff(counts, prepend=-1) != 0
    wide = grid.filled[:SEARCHED_ROWS].sum(axis=1) > 1
    likely = starts | (counts == 0)
    for row, column in np.argwhere(grid.wordy[:SEARCHED_ROWS, :2]):
        likely[row] |= is_heading(grid.text[row, column])
    return np.flatnonzero(wide & likely).tolist()


def _best_axis(grid: Grid, columns: list[int]) -> Axis | None:
    axes = [axis for column in columns if (axis := axis_in(grid, column))]
    largest = max((axis.area for axis in axes), default=0)

    def evidence(axis: Axis) -> tuple[bool, bool, bool]:
        heading = axis.blocks[0].heading
        in_wavenumbers = heading is not None and bool(WAVENUMBERS.fullmatch(grid.text[heading, axis.column]))
        return axis.is_named, not in_wavenumbers, bool(axis.blocks[0].wavelengths.min() >= SHORTEST_NM)

    # Among equals, the first.
    return max((axis for axis in axes if 3 * axis.area >= largest > 0), key=evidence, default=None)


def axis_in(grid: Grid, column: int) -> Axis | None:
    """Return the blocks of wavelengths in one column, if it has any."""
    numbers, labels = grid.values[:, column].copy(), np.full(len(grid.values), "", dtype=object)
    for row in np.flatnonzero(grid.wordy[:, column]):
        if parts := LABEL.fullmatch(grid.text[row, column]):
            label = f"{parts[1]}#{parts[3]}"
            if _labels_a_band(label):
                numbers[row], labels[row] = label_number(parts[2]), label
    rows = np.flatnonzero(np.isfinite(numbers))
    runs = np.split(rows, np.flatnonzero((np.diff(rows) > 1) | (labels[rows[1:]] != labels[rows[:-1]])) + 1)
    sweeps: list[list[Block]] = []
    for run in runs:
        run = _trimmed(grid, run, numbers)
        if not len(run):
            continue
        piece = Block(run, numbers[run], labels[run[0]], _heading_above(grid, column, int(run[0])))
        if sweeps and _continues(sweeps[-1][-1], piece):
            sweeps[-1].append(piece)
        elif piece.heading is not None or not _is_named_otherwise(grid, column, piece):
            sweeps.append([piece])
    joined = [(pieces[0], np.concatenate([piece.rows for piece in pieces])) for pieces in sweeps]
    blocks = [Block(rows, numbers[rows], first.label, first.heading) for first, rows in joined]
    blocks = [block for block in blocks if _is_plausible(block)]
    if not blocks:
        return None
    main = max(blocks, key=lambda block: len(block.rows))
    scale = np.median(main.wavelengths)
    blocks = [
        block
        for block in blocks
        if block.label == main.label
        and 0.03 < np.median(block.wavelengths) / scale < 30
        and (block is main or len(block.rows) > 2 or block.heading is not None)
    ]
    return Axis(grid, column, blocks) if blocks else None


@lru_cache(maxsize=4096)
def _labels_a_band(label: str) -> bool:
    return unit_in(label) in ("nm", "um") or bool(BAND_PREFIX.fullmatch(label))


def _trimmed(grid: Grid, run: np.ndarray, numbers: np.ndarray) -> np.ndarray:
    """Drop the counts and status codes that some instruments put just before or after the data."""

    def is_stray(rows: np.ndarray) -> bool:
        first, following = numbers[rows[0]], numbers[rows[1:5]]
        is_far_below = (
            len(following) > 1 and first < SHORTEST_NM and 3 * first < following.min() >= SHORTEST_NM
        )
        is_in_step = len(following) < 2 or abs(following[0] - first) <= 3 * np.ptp(following)
        is_alone = np.count_nonzero(grid.filled[rows[0]]) < 2
        return bool(first <= 0 or is_far_below or (is_alone and not is_in_step))

    for _ in ("start", "end"):
        for _ in range(min(3, len(run))):
            run = run[1:] if is_stray(run) else run
        run = run[::-1]
    return run


def _heading_above(grid: Grid, column: int, first_row: int) -> int | None:
    """The topmost of adjacent headings, such as "Wave" above "[nm]"."""
    found = None
    for row in range(first_row - 1, max(first_row - 1 - HEADING_ROWS, -1), -1):
        if grid.wordy[row, column] and is_heading(grid.text[row, column]):
            found = row
        elif found is not None or np.isfinite(grid.values[row, column]):
            break
    return found


def _is_named_otherwise(grid: Grid, column: int, block: Block) -> bool:
    above = block.rows[0] - 1
    has_name = bool(above >= 0 and not block.label and np.count_nonzero(grid.filled[above]) > 1)
    # The name before a row of wavelengths is that of the column below it.
    return has_name and not grid.across and bool(NOT_WAVELENGTHS.fullmatch(grid.text[above, column]))


def _continues(before: Block, after: Block) -> bool:
    """Whether only a remark, or a damaged cell, parts two runs of one sweep."""
    if (
        before.label != after.label
        or after.heading is not None
        or after.rows[0] - before.rows[-1] > HEADING_ROWS
    ):
        return False
    ends = np.array(
        [before.wavelengths[0], before.wavelengths[-1], after.wavelengths[0], after.wavelengths[-1]]
    )
    steps = np.diff(ends)
    return bool((steps >= 0).all() or (steps <= 0).all()) and bool(steps[1]) and 0.3 < ends[2] / ends[1] < 3


def _is_plausible(block: Block) -> bool:
    grid = block.wavelengths
    if block.heading is not None and not block.label:
        return True
    if len(grid) < 2 or (is_band_numbers(grid) and unit_in(block.label) != "um"):
        return False
    steps = np.diff(grid)
    ordered = max((steps > 0).mean(), (steps < 0).mean())
    if block.label or (grid.min() >= SHORTEST_NM and grid.max() <= 30_000):
        return bool(ordered >= 0.75 or (block.label and ordered >= 0.5))
    # A rising curve could pass for micrometres, so these must also be smoothly spaced.
    is_smooth = len(grid) > 2 and np.median(np.abs(np.diff(steps))) <= 0.5 * np.median(np.abs(steps))
    return bool(evident_unit(grid) and ordered >= 0.95 and is_smooth)
