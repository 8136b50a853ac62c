"""A table's columns as named curves."""

import re
from dataclasses import dataclass

import numpy as np

from ...core import MissingInputError, PinwheelError, Spectrum
from ..meanings import BRACKETED_UNIT, FRACTIONS, OTHER_UNIT, PERCENT, RESULT, Curve
from ..units import is_band_numbers, to_nm, unit_in
from .cells import Grid, Sheet, to_grid
from .checks import left_out, require_aligned, require_clear_dots, require_undamaged
from .layout import NOT_WAVELENGTHS, WAVENUMBERS, Axis, Block, axis_in, find_axis, is_heading
from .sweeps import in_order, split_by_name, split_sweeps

AXIS_UNITS = r"(?im)^[^\w\n]*{}[\W_]*(?:axis)?[\W_]*units?\b[\s:=]*(.+)"
DECLARED_ROWS = re.compile(
    r"(?im)^[^\w\n]*(?:number of (?:x values|pixels in \w* ?spectrum)|npoints)\W+(\d+)"
)
NAME_KEY = re.compile(r"(?i)[\W_]*((sample|data|spectrum|patch|colou?r)[\W_]*)?(name|label|title)s?\W*")
NUMBERING = re.compile(r"(?i)((sample|spectrum|patch|scan|rep|replicate|roi|plot)[\W_]*)(id|no|number)?\W*")
PERCENT_TITLE = re.compile(
    r"(?i)[a-z ]{0,40}(reflectance|transmittance)[ ,]*(in )?[(\[]?(%|percent)[)\]]?|(%|percent) ?reflectance"
)
# SVC and GER files name no columns.
SVC_START = re.compile(r"(?m)^data=\s*\Z")
SVC_NAMES = ["Reference", "Target", "Reflectance [%]"]


@dataclass(frozen=True)
class TableOptions:
    wavelengths: np.ndarray | None = None
    wavelength_unit: str | None = None
    layout: str | None = None
    decimal: str | None = None


def read_sheet(sheet: Sheet, options: TableOptions) -> list[Curve]:
    """Return the sheet's curves, or none if it has no wavelengths."""
    grid = to_grid(sheet, options.decimal)
    dots_may_group = sheet.separator in (";", "\t") and options.decimal is None
    if options.wavelengths is not None:
        return _bare_curves(grid, options.wavelengths, dots_may_group)
    _head_digitised_pairs(grid)
    axis = find_axis(grid, options.layout) if grid.values.size else None
    if axis is None:
        return []
    if dots_may_group:
        require_clear_dots(axis.grid, axis.blocks[0].rows[0])
    above = grid.text[: axis.column if axis.grid.across else axis.blocks[0].rows[0]]
    preamble = "\n".join(" ".join(filter(None, row)) for row in above)
    curves = []
    for each, columns in _column_groups(axis):
        for block in each.blocks:
            require_undamaged(each, block)
            if sheet.separator in (",", " ") and not axis.grid.across and each.column == axis.column:
                require_aligned(each, block, sheet.separator)
            curves += _block_curves(each, block, columns, preamble, options.wavelength_unit)
    return curves


def _head_digitised_pairs(grid: Grid) -> None:
    """WebPlotDigitizer heads each curve's own two columns X and Y, with its name above the X."""
    pairs = grid.text.shape[1] // 2
    if pairs and grid.text[1:2].tolist() == [["X", "Y"] * pairs] and not grid.filled[0, 1::2].any():
        grid.text[1, ::2], grid.text[1, 1::2] = "wavelength", grid.text[0, ::2]


def _column_groups(axis: Axis) -> list[tuple[Axis, list[int]]]:
    """Give each column to the nearest column of wavelengths on its left, as some tables have several."""
    grid, main = axis.grid, max(axis.blocks, key=lambda block: len(block.rows))
    axes, skipped = {axis.column: axis}, set()
    is_copy = grid.text[main.rows[-1]] == grid.text[main.rows[-1], axis.column]
    is_copy[is_copy] = (grid.text[np.ix_(main.rows, is_copy)] == grid.text[main.rows, axis.column, None]).all(
        0
    )
    for column in set(range(axis.column if grid.across else 0, grid.text.shape[1])) - {axis.column}:
        heading = "" if main.heading is None else grid.text[main.heading, column]
        if re.search(r"(?i)wave ?number", heading) or WAVENUMBERS.fullmatch(heading):
            skipped.add(column)
        elif (is_copy[column] or is_heading(heading)) and (other := axis_in(grid, column)):
            axes[column] = other
    groups: dict[int, list[int]] = {column: [] for column in sorted(axes)}
    owner = min(axes)
    for column in range(axis.column if grid.across else 0, grid.text.shape[1]):
        if column in axes:
            owner = column
        elif column not in skipped:
            groups[owner].append(column)
    return [(axes[column], columns) for column, columns in groups.items()]


def _block_curves(
    axis: Axis, block: Block, columns: list[int], preamble: str, unit: str | None
) -> list[Curve]:
    grid = axis.grid
    header = _header_rows(axis, block)
    columns = [column for column in columns if _holds_values(axis, block, column, header)]
    if not columns:
        return []
    labels, columns = _labels(axis, block, columns, header)
    names = _names(axis, block, columns, header, preamble)
    own_words = " ".join([block.label, *grid.text[header, axis.column]])
    stated = unit_in(own_words) or unit_in(_axis_units("x", preamble))
    wavelengths, notes = to_nm(block.wavelengths, stated, unit)
    if (declared := DECLARED_ROWS.search(preamble)) and int(declared[1]) > len(block.rows):
        notes.append(f"The file may be truncated: expected {declared[1]} rows, but it has {len(block.rows)}.")
    notes += left_out(axis, block, columns)
    sweeps = split_by_name(wavelengths, labels) or split_sweeps(wavelengths)
    quantity, curves = _axis_units("y", preamble), []
    for sweep in sweeps:
        rows = block.rows[sweep]
        ordered, values, order_notes = in_order(wavelengths[sweep], grid.values[np.ix_(rows, columns)])
        tags = [cells[0] for cells in labels[:, sweep] if len(set(cells)) == 1]
        for column, name, curve in zip(columns, names, values.T.copy(), strict=True):
            known = np.isfinite(curve)
            if not known.any():
                continue
            # Where curves on different grids were merged, the empty cells are not gaps.
            is_merged = 2 * np.count_nonzero(known[1:] & ~known[:-1]) > max(known.sum(), 4)
            kept = known if is_merged else slice(None)
            gaps = np.count_nonzero(~known[kept])
            told = quantity or _told_quantity(grid, name)
            if len(sweeps) > 1 and tags:
                heading = BRACKETED_UNIT.fullmatch(name)
                kept_words = name if len(columns) > 1 else f"[{heading[2]}]" if heading else ""
                name = f"{tags[0]} {kept_words}".strip()
            gap_notes = [f"{gaps} of {len(curve)} values are missing."] if gaps else []
            spectrum = Spectrum(
                curve[kept], ordered[kept], name=name, notes=(*notes, *order_notes, *gap_notes)
            )
            in_percent = any(cell.endswith("%") for cell in grid.text[rows[:3], column])
            curves.append(Curve(spectrum, "%" if in_percent else told, group=int(rows[0])))
    return curves


def _labels(axis: Axis, block: Block, columns: list[int], header: list[int]) -> tuple[np.ndarray, list[int]]:
    """Return the columns that say which spectrum each row of a long table is of, and those of values."""
    grid, rows = axis.grid, block.rows
    wordy = np.flatnonzero(grid.wordy[rows[0]])
    labels = list(grid.text[np.ix_(rows, wordy[grid.wordy[np.ix_(rows, wordy)].all(axis=0)])].T)
    kept, repeats = list(columns), len(rows) / len(np.unique(block.wavelengths))
    for column in columns if repeats > 1.5 else ():
        heading, cells = grid.text[header[0], column] if header else "", grid.text[rows, column]
        may_label = column < axis.column or (NUMBERING.fullmatch(heading) and all(map(str.isdecimal, cells)))
        if may_label and len(kept) > 1 and len(set(cells)) <= 2 * repeats < len(rows):
            kept.remove(column)
            if len(set(cells)) > 1:
                labels.append(np.array([f"{heading} {cell}".strip() for cell in cells], dtype=object))
    return np.array(labels, dtype=object).reshape(-1, len(rows)), kept


def _told_quantity(grid: Grid, heading: str) -> str:
    """Return what a column's heading says of fractions, or else a title such as "Reflectance (%)"."""
    if PERCENT.search(heading):
        return heading
    title, *beside = (grid.transposed() if grid.across else grid).text[0]
    is_fraction = any(kind.search(heading) for kind in FRACTIONS.values())
    has_own = OTHER_UNIT.search(heading) or "[" in heading or (RESULT.search(heading) and not is_fraction)
    if PERCENT_TITLE.fullmatch(title) and not any(beside) and not has_own:
        return title
    return heading if is_fraction else ""


def _axis_units(axis: str, preamble: str) -> str:
    """Return what follows "X Units:" or "YAxisUnit" above the table."""
    found = re.search(AXIS_UNITS.format(axis), preamble)
    return found[1].strip() if found else ""


def _header_rows(axis: Axis, block: Block) -> list[int]:
    """Return the rows that name the columns: the names, then perhaps their units."""
    grid, first = axis.grid, int(block.rows[0])
    if grid.across:
        rows = [row for row in range(first) if grid.filled[row, axis.column + 1 :].any()]
        keyed = [row for row in rows if NAME_KEY.fullmatch(grid.text[row, axis.column])]
        wordy = [row for row in rows if grid.wordy[row, axis.column + 1 :].any()]
        return (keyed or wordy or rows)[:1] or ([] if block.heading is None else [block.heading])
    if block.heading is not None:
        below = range(block.heading + 1, first)
        rows = [
            block.heading,
            *(row for row in below if grid.wordy[row].any() and not np.isfinite(grid.values[row]).any()),
        ]
        # A title may begin with the word too.
        return [row for row in rows if np.count_nonzero(grid.filled[row]) > 1][:2] or rows[:1]
    if first == 0:
        return []
    filled, cells = np.isfinite(grid.values[first]), grid.text[first - 1]
    filled[axis.column] = False
    # Otherwise it is the last of the instrument's settings, or a title that happens to fit.
    is_setting = re.search(r"[:=]|^>>|^\[", cells[axis.column]) or (
        (filled.sum() < 2 or block.label) and not (grid.wordy[first - 1, filled].all())
    )
    fits = grid.filled[first - 1, filled].all() and not grid.filled[first - 1, ~grid.filled[first]].any()
    return [first - 1] if fits and not is_setting else []


def _holds_values(axis: Axis, block: Block, column: int, header: list[int]) -> bool:
    grid = axis.grid
    values, wordy = grid.values[block.rows, column], grid.wordy[block.rows, column]
    count = np.count_nonzero(np.isfinite(values))
    if count <= wordy.sum() or (grid.across and count < min(3, len(values))):
        return False
    if wordy.any():
        row = block.rows[wordy.argmax()]
        raise PinwheelError(
            f"The value at {grid.place(row, column)} is {grid.text[row, column]!r}, not a number. "
            "Correct it or leave it empty."
        )
    name = grid.text[header[0], column] if header else ""
    may_count = (column < axis.column and is_band_numbers(values)) or NOT_WAVELENGTHS.fullmatch(name)
    is_counter = may_count and len(values) > 1 and (np.diff(values) == 1).all()
    return not is_counter and not re.fullmatch(r"(?i)\W*(pixel|index|id)\W*", name)


def _names(axis: Axis, block: Block, columns: list[int], header: list[int], preamble: str) -> list[str]:
    grid = axis.grid
    if SVC_START.search(preamble) and len(columns) == len(SVC_NAMES):
        return SVC_NAMES
    if not header:
        return [""] * len(columns)
    names = grid.text[header[0], columns].tolist()
    if not grid.across and len(header) > 1:
        units = [re.sub(r"^[(\[](.*)[)\]]$", r"\1", unit) for unit in grid.text[header[1], columns]]
        names = [f"{name} [{unit}]" if unit else name for name, unit in zip(names, units, strict=True)]
    if not grid.across and np.count_nonzero(grid.text[header[0]] == grid.text[header[0], columns[0]]) > 1:
        # Every column has the same quantity, so the samples are named further up.
        keyed = [row for row in range(header[0]) if NAME_KEY.fullmatch(grid.text[row, 0])]
        above = list(range(header[0]))
        if above and np.isfinite(grid.values[above[-1], columns]).all():  # A setting, if names precede it.
            above = [row for row in above if grid.wordy[row, columns].all()] or above
        for row in keyed[:1] or above[-1:]:
            titles = [grid.text[row, c] or ("" if keyed else grid.text[row, axis.column]) for c in columns]
            names = [
                ": ".join(filter(None, (title, name))) for title, name in zip(titles, names, strict=True)
            ]
    return names


def _bare_curves(grid: Grid, wavelengths: np.ndarray, dots_may_group: bool) -> list[Curve]:
    """Read a table of values alone, one row or column for each of the given wavelengths."""
    is_number = np.isfinite(grid.values)
    rows = np.flatnonzero(is_number.any(axis=1))
    columns = np.flatnonzero(is_number.any(axis=0))
    values = grid.values[np.ix_(rows, columns)]
    if len(wavelengths) not in values.shape:
        raise MissingInputError(
            f"It has {len(rows)} rows of {len(columns)} numbers, but {len(wavelengths)} wavelengths. "
            "Give one for each row or column.",
            "wavelengths",
        )
    is_down = len(rows) == len(wavelengths)
    first = int(rows[0] if is_down else columns[0])
    if dots_may_group:
        require_clear_dots(grid if is_down else grid.transposed(), first)
    text = grid.text[:, columns] if is_down else grid.text[rows].T
    names = text[first - 1] if first else [""] * text.shape[1]
    return [
        Curve(Spectrum(curve, wavelengths, name=name))
        for name, curve in zip(names, values.T if is_down else values, strict=True)
        if not is_heading(name) and not np.array_equal(curve, wavelengths)
    ]
