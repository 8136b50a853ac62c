"""Putting wavelengths in order: repeated scans, overlapping detectors and rows out of place."""

from collections import defaultdict
from itertools import pairwise

import numpy as np

from ...core import PinwheelError


def split_sweeps(wavelengths: np.ndarray) -> list[np.ndarray]:
    """Return the indices of each scan. A new one starts where the wavelengths begin again."""
    runs = _runs(wavelengths)
    if _is_shuffled(runs):
        return [np.arange(len(wavelengths))]
    sweeps = [runs[:1]]
    for run in runs[1:]:
        start, stop = wavelengths[sweeps[-1][0][0]], wavelengths[sweeps[-1][-1][-1]]
        if len(run) > 1 and abs(wavelengths[run[0]] - stop) > 0.75 * abs(stop - start) > 0:
            sweeps.append([run])
        else:
            sweeps[-1].append(run)
    return [np.concatenate(sweep) for sweep in sweeps]


def split_by_name(wavelengths: np.ndarray, labels: np.ndarray) -> list[np.ndarray]:
    """Return the indices of each spectrum, if a row of `labels` tells apart the rows of each wavelength."""
    if not len(labels) or 2 * len(np.unique(wavelengths)) > len(wavelengths):
        return []
    for names in labels:
        rows_of = defaultdict(list)
        for row, name in enumerate(names):
            rows_of[name].append(row)
        if all(1 < len(rows) == len(set(wavelengths[rows])) for rows in rows_of.values()):
            return [np.array(rows) for rows in rows_of.values()]
    return []


def _runs(wavelengths: np.ndarray) -> list[np.ndarray]:
    steps = np.diff(wavelengths)
    backwards = steps < 0 if np.count_nonzero(steps > 0) >= np.count_nonzero(steps < 0) else steps > 0
    return np.split(np.arange(len(wavelengths)), np.flatnonzero(backwards) + 1)


def _is_shuffled(runs: list[np.ndarray]) -> bool:
    return len({len(run) for run in runs}) > 1 and 3 * len(runs) > sum(map(len, runs))


def in_order(wavelengths: np.ndarray, values: np.ndarray) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """Return one sweep's wavelengths ascending and each once, its `(rows, curves)` values, and notes."""
    if wavelengths[0] > wavelengths[-1]:
        wavelengths, values = wavelengths[::-1], values[::-1]
    notes, keep, runs = [], np.ones(len(wavelengths), dtype=bool), _runs(wavelengths)
    for before, after in pairwise([] if _is_shuffled(runs) else runs):
        earlier, later = wavelengths[before], wavelengths[after]
        low, high = float(later[0]), float(earlier[-1])
        shared = (earlier >= low).sum(), (later <= high).sum()
        if min(shared) > 1 and later[-1] > high and earlier[0] < low:
            # Sorting would weave two detectors into a saw-tooth.
            middle = (low + high) / 2
            dropped = before[earlier > middle].tolist() + after[later <= middle].tolist()
            keep[dropped] = False
            notes.append(
                f"Two detectors overlap from {low:g} to {high:g} nm. They were joined at {middle:g} nm, "
                f"leaving out {len(dropped)} of {len(wavelengths)} rows."
            )
    wavelengths, values = wavelengths[keep], values[keep]
    grid, first, position = np.unique(wavelengths, return_index=True, return_inverse=True)
    if len(grid) == len(wavelengths):
        return grid, values[first], notes
    counts = np.bincount(position)
    if 2 * np.count_nonzero(counts > 1) > len(grid):
        raise PinwheelError(
            f"Most wavelengths appear more than once, such as {grid[counts > 1][0]:g} nm. "
            "Give each spectrum a column of its own, or sort the rows by spectrum."
        )
    sums, known = np.zeros((2, len(grid), values.shape[1]))
    np.add.at(sums, position, np.nan_to_num(values))
    np.add.at(known, position, np.isfinite(values))
    notes.append(f"Repeated wavelengths, such as {grid[counts > 1][0]:g} nm, were averaged.")
    return grid, sums / np.where(known, known, np.nan), notes
