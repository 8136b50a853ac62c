"""Reading and writing cubes and PSF stacks, whatever the container."""

from dataclasses import fields
from importlib import import_module
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..core import Cube, MissingInputError, PinwheelError, PSFStack
from .axes import arrange
from .files import PathLike, reading
from .stored import decode_record
from .units import to_nm


def read_stack(path, wavelengths=None, kind=None):
    with reading(path) as source:
        stored = import_module(".tiff", __package__).read(source, None)
        record = decode_record(stored.record)
        kind = kind or (PSFStack if record.get("kind") == "PSFStack" else Cube)
        if record:
            stored.data, stored.axes = stored.data.reshape(record["shape"]), "cbyx"[-len(record["shape"]) :]
        if wavelengths is None:
            if stored.wavelengths is None:
                raise MissingInputError("It has no wavelengths. Pass wavelengths=, in nm.", "wavelengths")
            wavelengths, _ = to_nm(stored.wavelengths, stored.wavelength_unit)
        data, notes = arrange(stored.data, stored.axes, np.size(wavelengths), colour=kind is PSFStack)
        details = {f.name: record[f.name] for f in fields(kind) if f.name in record}
        details["name"] = details.get("name") or source.name.split(".")[0]
        details["notes"] = (*details.get("notes", ()), *notes)
        return kind(data, wavelengths, **details)


def read_cube(path: PathLike, wavelengths: ArrayLike | None = None) -> Cube:
    return read_stack(path, wavelengths, Cube)


def read_psf(path: PathLike, wavelengths: ArrayLike | None = None) -> PSFStack:
    return read_stack(path, wavelengths, PSFStack)


def written_paths(path: PathLike) -> list[Path]:
    """Return every path that writing a cube or PSF stack to `path` replaces."""
    if Path(path).suffix.lower() not in (".tif", ".tiff"):
        raise PinwheelError(f"Cannot save {path}. End the name in .ome.tif.")
    return [Path(path)]


def write_cube(path: PathLike, cube: Cube) -> None:
    import_module(".tiff", __package__).write(written_paths(path)[0], cube)


def write_psf(path: PathLike, psf: PSFStack) -> None:
    import_module(".tiff", __package__).write(written_paths(path)[0], psf)
