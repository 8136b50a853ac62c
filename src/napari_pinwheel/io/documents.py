"""Curves in XML (IES TM-27) and JSON (rawtoaces, or named lists)."""

import json
from collections.abc import Iterator
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

import numpy as np

from ..core import PinwheelError, Spectrum
from .meanings import Curve
from .units import to_nm
from .variables import Variable


def read_tm27(text: str, wavelength_unit: str | None) -> list[Curve]:
    root = ElementTree.fromstring(text)
    curves = []
    for distribution in root.iterfind(".//{*}SpectralDistribution"):
        points = distribution.findall("{*}SpectralData")
        grid, notes = to_nm([float(point.attrib["wavelength"]) for point in points], "nm", wavelength_unit)
        values = np.array([float(point.text or "nan") for point in points])
        name = (root.findtext(".//{*}Description") or "").strip()
        quantity = distribution.findtext("{*}SpectralQuantity") or ""
        curves.append(Curve(Spectrum(values, grid, name=name, notes=tuple(notes)), quantity))
    if not curves:
        raise PinwheelError("It is XML, but not an IES TM-27 spectrum. Export it as a table.")
    return curves


def json_variables(text: str) -> list[Variable]:
    document = json.loads(text)
    if "spectral_data" not in document:
        return list(_lists("", document))
    names, table = (document["spectral_data"][key]["main"] for key in ("index", "data"))
    channels = zip(
        names, np.array(list(table.values()), dtype=np.float64).reshape(len(table), -1).T, strict=True
    )
    grid = Variable.of("wavelength_nm", np.array(list(table), dtype=np.float64))
    return [grid, *(Variable.of(name, values) for name, values in channels)]


def _lists(name: str, value: Any) -> Iterator[Variable]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _lists(f"{name}/{key}".lstrip("/"), item)
    elif isinstance(value, list):
        with suppress(TypeError, ValueError):
            yield Variable.of(name, np.array(value, dtype=np.float64))
