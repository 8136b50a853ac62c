"""Reference spectra."""

import csv
from collections.abc import Iterable

import numpy as np

from ..core import Spectrum
from .files import PathLike, atomic_path, reading


def read_spectra(path: PathLike) -> list[Spectrum]:
    with reading(path) as source:
        names, *rows = csv.reader(source.read_text("utf-8-sig").splitlines())
        table = np.array([[float(cell or "nan") for cell in row] for row in rows]).T
        return [
            Spectrum(values, table[0], name=name) for name, values in zip(names[1:], table[1:], strict=True)
        ]


def write_spectra(path: PathLike, spectra: Iterable[Spectrum]) -> None:
    spectra = list(spectra)
    grid = np.unique(np.concatenate([spectrum.wavelengths for spectrum in spectra]))
    columns = [dict(zip(s.wavelengths.tolist(), s.values.tolist(), strict=True)) for s in spectra]
    with atomic_path(path) as draft, draft.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["wavelength_nm", *(spectrum.name for spectrum in spectra)])
        writer.writerows([nm, *(column.get(nm, "") for column in columns)] for nm in grid.tolist())
