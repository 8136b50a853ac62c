"""Spectra and their scores, as tables and as sentences."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core import Spectrum
from ..io import spreadsheet_text
from ..io.files import PathLike, atomic_path
from .comparison import Comparison, as_comparisons

COLUMNS = (
    *("name", "cube", "reference", "scaling", "gain"),
    *("rmse", "angle_deg", "delta_e_2000", "from_nm", "to_nm", "pixels"),
)
_FAR = 1.5


def distinct_spectra(spectra: Sequence[Spectrum]) -> list[Spectrum]:
    """Return ROIs' spectra with the cube's name added to each, if they come from more than one cube."""
    cubes = [getattr(spectrum, "cube", "") for spectrum in spectra]
    if len(set(cubes)) < 2:
        return list(spectra)
    return [replace(s, name=f"{s.name} ({cube})") for s, cube in zip(spectra, cubes, strict=True)]


def write_scores(path: PathLike, comparisons: Sequence[Comparison]) -> None:
    """Save a CSV row for each comparison: its scores, then the scaled spectrum, for `read_spectra`."""
    comparisons = as_comparisons(comparisons)
    spectra = distinct_spectra([each.spectrum for each in comparisons])
    grid = np.unique(np.concatenate([spectrum.wavelengths for spectrum in spectra])).tolist()
    rows = []
    for each, spectrum in zip(comparisons, spectra, strict=True):
        values = dict(zip(spectrum.wavelengths.tolist(), spectrum.values.tolist(), strict=True))
        names = spectrum.name, getattr(spectrum, "cube", ""), each.reference.name if each.reference else ""
        scores = each.scaling, each.gain, each.rmse, each.angle_deg, each.delta_e, *each.range_nm
        rows.append([*names, *scores, getattr(spectrum, "pixels", ""), *(values.get(nm, "") for nm in grid)])
    write_rows(path, [*COLUMNS, *grid], rows)


def write_rows(path: PathLike, header: Sequence[Any], rows: Iterable[Iterable[Any]]) -> None:
    """Save a CSV table in which NaN is an empty cell, and no text is taken for a formula."""
    with atomic_path(path) as draft, draft.open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file).writerows(map(_cell, row) for row in (header, *rows))


def summarise(comparisons: Sequence[Comparison]) -> list[str]:
    """Return a line for each cube with pairs: the RMSE over all of them, and their mean scores."""
    cubes: dict[str, list[Comparison]] = {}
    for each in comparisons:
        if each.bands:
            cubes.setdefault(getattr(each.spectrum, "cube", ""), []).append(each)
    lines = []
    for cube, pairs in cubes.items():
        squares = np.average([pair.rmse**2 for pair in pairs], weights=[pair.bands for pair in pairs])
        parts = [f"RMSE {np.sqrt(squares):.3g}"]
        for form, name in (("mean angle {:.1f}°", "angle_deg"), ("mean ΔE {:.1f}", "delta_e")):
            scores = [getattr(pair, name) for pair in pairs if np.isfinite(getattr(pair, name))]
            parts += [form.format(np.mean(scores))] if scores else []
        title = cube if len(cubes) > 1 else f"{len(pairs)} pair{'s' * (len(pairs) > 1)}"
        lines.append(f"{title}: {', '.join(parts)}")
    return lines


def scaling_advice(comparisons: Sequence[Comparison]) -> str:
    """Return a sentence if unscaled spectra are far from their references' level, and otherwise none."""
    gains = [each.common_gain for each in comparisons if each.bands and each.scaling == "none"]
    if all(1 / _FAR < gain < _FAR for gain in gains):
        return ""
    return "The levels are far from the references'. Choose a scaling, or convert to reflectance."


def _cell(value: Any) -> Any:
    if isinstance(value, str):
        return spreadsheet_text(value)
    return "" if np.isnan(value) else value
