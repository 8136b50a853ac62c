"""Deciding which reference belongs to which ROI."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..core import Spectrum, require_choice
from ..core.bands import same_grid
from .comparison import on_bands, overlap
from .values import angle_from_products

PAIRINGS = ("name", "order", "match")

# The angle in radians that a level wrong by a factor of e counts as. It tells greys apart.
_LEVEL_WEIGHT = 0.1
# A number, a letter, a minus sign that is no hyphen, or a plus that does more than begin the name.
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]|(?<![^\s(=:_,])-(?=\d)|(?!^)\+")


def pair_references(
    spectra: Sequence[Any], references: Sequence[Spectrum], by: str = "name"
) -> list[Spectrum | None]:
    """Return the reference for each spectrum, or None where there is none.

    Args:
        by: "name" takes the reference that the ROI names, or else the one that shares its name,
            whatever the case, the punctuation (not signs) and a remark in brackets, if only one does. "order"
            pairs the first with the first. "match" takes the nearest in spectral angle, and tells
            apart references of one shape by their level, allowing one gain for all the spectra.
    """
    require_choice("pairing", by, PAIRINGS)
    if by == "order":
        return [*references, *[None] * len(spectra)][: len(spectra)]
    if by == "match":
        return _best_matches(spectra, references)
    exact = {reference.name: reference for reference in reversed(references)}
    keys = [_keys(reference.name) for reference in references]

    def named(name: str) -> Spectrum | None:
        whole, short = _keys(name)
        alike = [each for each, key in zip(references, keys, strict=True) if key[0] == whole] or [
            each for each, key in zip(references, keys, strict=True) if key[1] == whole or key[0] == short
        ]
        return exact.get(name) or (alike[0] if len(alike) == 1 else None)

    wanted = [getattr(spectrum, "reference", "") or spectrum.name for spectrum in spectra]
    return [named(name) if name else None for name in wanted]


def add_references(held: Sequence[Spectrum], added: Sequence[Spectrum]) -> list[Spectrum]:
    """Return `added` under names that are free among `held`. One that is held already keeps its name."""
    known = {reference.name: reference for reference in held}
    result = []
    for reference in added:
        name = stem = reference.name or "reference"
        count = 1
        while name in known and not _same_curve(known[name], reference):
            count += 1
            name = f"{stem} ({count})"
        result.append(known.setdefault(name, replace(reference, name=name)))
    return result


def _same_curve(first: Spectrum, second: Spectrum) -> bool:
    same_values = np.array_equal(first.values, second.values, equal_nan=True)
    return same_values and same_grid(first.wavelengths, second.wavelengths)


def _keys(name: str) -> list[str]:
    """Return a name without case, punctuation or leading zeros: whole, and without what is in brackets."""
    forms = name, re.sub(r"\([^()]*\)", "", name)
    words = (_WORD.findall(form.casefold().replace("\u2212", "-")) for form in forms)
    return [" ".join(word.lstrip("0") or "0" for word in each) or name for each in words]


def _best_matches(spectra: Sequence[Spectrum], references: Sequence[Spectrum]) -> list[Spectrum | None]:
    angles, levels, bands = np.zeros((3, len(spectra), len(references)))
    averaged: list[Spectrum] = []
    for row, spectrum in enumerate(spectra):
        if not averaged or not same_grid(averaged[0].wavelengths, spectrum.wavelengths):
            averaged = [on_bands(reference, spectrum) for reference in references]
        for column, reference in enumerate(averaged):
            measured, true = overlap(spectrum, reference)
            if len(measured) > 1 and measured @ true > 0:
                bands[row, column] = len(measured)
                angles[row, column] = angle_from_products(measured @ true, measured @ measured, true @ true)
                levels[row, column] = np.log((true @ true) / (measured @ measured)) / 2
    # Almost anything matches over a few bands.
    angles[(bands == 0) | (2 * bands < bands.max(axis=1, keepdims=True, initial=0))] = np.inf
    rows = np.flatnonzero(np.isfinite(angles).any(axis=1))
    if not rows.size:
        return [None] * len(spectra)
    gain = np.median(levels[rows, angles[rows].argmin(axis=1)])
    costs = angles + _LEVEL_WEIGHT * np.abs(levels - gain)
    return [references[int(cost.argmin())] if np.isfinite(cost).any() else None for cost in costs]
