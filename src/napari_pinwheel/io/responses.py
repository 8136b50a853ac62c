"""Sensor responses."""

from pathlib import Path

import numpy as np

from ..core import Response, Spectrum
from .files import PathLike
from .spectra import read_spectra, write_spectra


def read_response(path: PathLike) -> Response:
    curves = read_spectra(path)
    return Response(np.array([curve.values for curve in curves]), curves[0].wavelengths, name=Path(path).stem)


def write_response(path: PathLike, response: Response) -> None:
    count = len(response.data)
    names = ["red", "green", "blue"] if count == 3 else [f"channel {number + 1}" for number in range(count)]
    curves = zip(names, response.data, strict=True)
    write_spectra(path, [Spectrum(values, response.wavelengths, name=name) for name, values in curves])
