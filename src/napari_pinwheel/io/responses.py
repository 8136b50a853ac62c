"""Sensor responses."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..core import MissingInputError, PinwheelError, Response, Spectrum
from .files import PathLike, reading, short_name
from .spectra import read_spectra, write_spectra
from .units import natural_order

COLOURS = {
    "red": r"r|red|rot|rouge|rojo|rosso",
    "green": r"g|gr|gb|green|gr(ü|ue)n|vert|verde",
    "blue": r"b|blue|blau|bleu|azul|blu",
}
BEYOND_RED = r"(?:near)?infra[\W_]?(?:red|rot|rouge)|far[\W_]?red|red[\W_]?edge"
# Not "IR cut filter", "A/W" or "Temperature (C)".
FOURTH_CHANNEL = re.compile(
    rf"""(?ix) ^(?!.*(cut|filter|block|[a-z]/w))
    ( .*(?<![a-z]) (n?ir|{BEYOND_RED}|w|white|clear|pan|panchromatic) (?![a-z])
    | (qe[\W_]*)? (?-i:[CN]) ([\W_]*qe)? (\s*\(.*\))? $ )"""
)
TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xlsx")
# A channel that ends below this share of its peak has died away.
FADED = 0.05


def read_response(
    path: PathLike | Sequence[PathLike],
    wavelengths: ArrayLike | None = None,
    *,
    channels: Sequence[str] | None = None,
    wavelength_unit: str | None = None,
    layout: str | None = None,
    decimal: str | None = None,
) -> Response:
    """Read a sensor's sensitivity from one file, or from a list or folder with one for each channel.

    Channels named red, green and blue, or R, G and B, are put in that order. `channels` names the
    ones to take instead, in the image's order. The other options are those of `read_spectra`.
    """
    sources = _sources(path)
    curves = []
    for source in sources:
        found = read_spectra(
            source,
            wavelengths,
            auxiliary=channels is not None,
            percent=False if len(sources) == 1 else None,  # One file has one scale, and that is free.
            wavelength_unit=wavelength_unit,
            layout=layout,
            decimal=decimal,
        )
        curves += [replace(found[0], name=short_name(source))] if len(sources) > len(found) == 1 else found
    named_after = sources[0] if len(sources) == 1 else sources[0].parent
    with reading(named_after):
        notes = list(
            dict.fromkeys(n for curve in curves for n in curve.notes if not re.search("percent|missing", n))
        )
        ordered = _in_image_order(curves, notes) if channels is None else _chosen(curves, channels)
        if len(ordered) == 1 and _colour(short_name(sources[0])):
            notes.append("This one channel is a monochrome sensor. For colour, open the channels' folder.")
        grid, data = _on_one_grid(ordered, notes)
        return Response(data, grid, name=short_name(named_after), notes=tuple(notes))


def _sources(path: PathLike | Sequence[PathLike]) -> list[Path]:
    if not isinstance(path, str | os.PathLike):
        sources = [Path(each).expanduser() for each in path]
    elif (folder := Path(path).expanduser()).is_dir():
        tables = [p for p in folder.iterdir() if p.suffix.lower() in TABLE_SUFFIXES and p.name[0] != "."]
        tables.sort(key=lambda table: natural_order(table.name))
        sources = [table for table in tables if _colour(table.stem) or FOURTH_CHANNEL.search(table.stem)]
        sources = sources if len(sources) >= len(COLOURS) else tables
    else:
        return [folder]
    if not sources:
        raise PinwheelError(f"There are no tables in {path}. Choose one file for each channel.")
    return sources


def _colour(name: str) -> str | None:
    """Return the colour in a name such as "QE_R", "Green1" or "blueChannel"."""
    name = re.sub(BEYOND_RED, " ", name, flags=re.IGNORECASE)
    words = re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=QE)", " ", name))
    found = [c for word in words for c, pattern in COLOURS.items() if re.fullmatch(pattern, word.lower())]
    return found[-1] if found else None


def _chosen(curves: list[Spectrum], channels: Sequence[str]) -> list[list[Spectrum]]:
    by_name = {curve.name.lower(): curve for curve in curves}
    if unknown := [name for name in channels if str(name).lower() not in by_name]:
        raise PinwheelError(f"It has no channel {unknown[0]!r}. Choose from: {_listing(curves)}.")
    return [[by_name[str(name).lower()]] for name in channels]


def _listing(curves: list[Spectrum]) -> str:
    return ", ".join(curve.name for curve in curves[:12])


def _in_image_order(curves: list[Spectrum], notes: list[str]) -> list[list[Spectrum]]:
    """Return the curves of each channel: one, or the two greens of a Bayer pattern."""
    red, green, blue = ([curve for curve in curves if _colour(curve.name) == colour] for colour in COLOURS)
    if red and green and blue:
        if len(red) > 1 or len(blue) > 1 or len(green) > 2:
            raise MissingInputError(
                f"It has several sensors. Pass channels=, from: {_listing(curves)}.", "channels"
            )
        others = [curve for curve in curves if not _colour(curve.name)]
        extra = [curve for curve in others if FOURTH_CHANNEL.search(curve.name)]
        if len(green) == 2:
            notes.append("Its two green channels were averaged.")
        if unused := [curve for curve in others if curve not in extra]:
            notes.append(f"Only the colour channels were read, and not {_listing(unused)}.")
        ordered = [red, green, blue, *([curve] for curve in extra)]
        places = [curves.index(channel[0]) for channel in ordered]
        if extra and places != sorted(places):
            order = _listing([channel[0] for channel in ordered])
            notes.append(f"The channels were put in the order {order}, which the images must have too.")
        return ordered
    if len(curves) == 2 and sum(map(bool, (red, green, blue))) == 2:
        missing = list(COLOURS)[[red, green, blue].index([])]
        raise MissingInputError(f"It has no values for {missing}. Add them, or pass channels=.", "channels")
    if len(curves) == 3:
        peaks = [curve.wavelengths[np.nanargmax(curve.values)] for curve in curves]
        by_peak = [curves[index] for index in np.argsort(peaks)[::-1]]
        low, middle, high = sorted(peaks)
        if 400 < low < 495 < middle < 575 < high < 680 and by_peak != curves:
            notes.append(f"By their peaks, {_listing(by_peak)} were taken as red, green and blue.")
            return [[curve] for curve in by_peak]
    if len(curves) > 1:
        notes.append(f"The channels were taken in the file's order: {_listing(curves)}.")
    return [[curve] for curve in curves]


def _on_one_grid(channels: list[list[Spectrum]], notes: list[str]) -> tuple[np.ndarray, np.ndarray]:
    """Join channels sampled apart. One that has died away is zero further on; any other ends the range."""
    grid = np.unique(np.concatenate([curve.wavelengths for channel in channels for curve in channel]))

    def sampled(curve: Spectrum) -> np.ndarray:
        known = np.isfinite(curve.values)
        values = curve.values[known]
        left, right = (0 if abs(end) <= FADED * values.max() else np.nan for end in values[[0, -1]])
        return np.interp(grid, curve.wavelengths[known], values, left, right)

    data = np.array([np.mean([sampled(curve) for curve in channel], axis=0) for channel in channels])
    covered = np.isfinite(data).all(axis=0)
    if not covered.any():
        raise PinwheelError(
            "Its channels have no wavelengths in common. Extend each curve to the same range."
        )
    if any(np.isfinite(curve.values).sum() < len(grid) for channel in channels for curve in channel):
        low, high = grid[covered][[0, -1]]
        notes.append(
            f"The channels were put on one grid, {low:g} to {high:g} nm. Values that one lacks were "
            "interpolated linearly, or taken as zero where it has died away."
        )
    return grid[covered], data[:, covered]


def write_response(path: PathLike, response: Response) -> None:
    """Save as CSV, with one column for each channel."""
    count = len(response.data)
    names = list(COLOURS) if count == 3 else [f"channel {number + 1}" for number in range(count)]
    curves = zip(names, response.data, strict=True)
    write_spectra(path, [Spectrum(values, response.wavelengths, name=name) for name, values in curves])
