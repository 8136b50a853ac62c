"""MATLAB files. Versions 5 to 7.3 are read, and version 5 is written."""

import struct
from collections.abc import Iterator
from math import prod
from pathlib import Path
from typing import Any

import numpy as np
import scipy.io

from ..core import Cube, PinwheelError
from .files import atomic_path, first_bytes, require_loadable, require_whole
from .stored import Stack, Stored, Wanted, byte_size, encode_record, storable_type
from .variables import RECORD_NAME, Variable, find_stack

HARVARD_NM = range(420, 721, 10)
HEADER_BYTES = 128
MAX_VARIABLE_BYTES = 2**31 - 2**10
ITEM_BYTES = {
    "double": 8,
    "int64": 8,
    "uint64": 8,
    "single": 4,
    "int32": 4,
    "uint32": 4,
    "int16": 2,
    "uint16": 2,
}


def read(path: Path, wanted: Wanted) -> Stored:
    found, record = _contents(path)
    stored = find_stack(found, wanted, record)
    if record and stored.data.ndim >= 3 and wanted.variable in (None, "cube", "psf"):
        stored.data = stored.data.T.swapaxes(-1, -2)
    is_harvard = {variable.name for variable in found} == {"ref", "lbl"}
    if is_harvard and stored.wavelengths is None and stored.data.shape[2:] == (len(HARVARD_NM),):
        stored.wavelengths, stored.wavelength_unit = HARVARD_NM, "nm"
        stored.notes.append("The arrays are named as in the Harvard set, so 420 to 720 nm was assumed.")
    return stored


def variables(path: Path) -> list[Variable]:
    return _contents(path)[0]


def _contents(path: Path) -> tuple[list[Variable], str | None]:
    start = first_bytes(path)
    if start.startswith(b"MATLAB 7.3"):
        from . import hdf5

        return hdf5.variables(path), None
    if start.startswith(b"MATLAB"):
        _check_length(path, "<" if start[126:HEADER_BYTES] == b"IM" else ">")
    require_loadable(sum(prod(shape) * ITEM_BYTES.get(kind, 1) for _, shape, kind in scipy.io.whosmat(path)))
    # MATLAB stores whole-numbered doubles as integers, which would be taken for fractions of their range.
    contents = scipy.io.loadmat(path, mat_dtype=True)
    record = contents.pop(RECORD_NAME, None)
    found = [
        v for name, value in contents.items() if not name.startswith("__") for v in _flatten(name, value)
    ]
    return found, str(record[0]) if record is not None and record.dtype.kind == "U" else None


def _check_length(path: Path, byte_order: str) -> None:
    """Each variable begins with its length."""
    end = HEADER_BYTES
    require_whole(path, end)
    with path.open("rb") as file:
        while file.seek(end) and len(tag := file.read(8)) == 8 and any(tag):
            end += 8 + struct.unpack(byte_order + "II", tag)[1]
            require_whole(path, end)


def _flatten(name: str, value: Any) -> Iterator[Variable]:
    """Yield the numeric arrays inside structs and cells. A cell of equal images is a stack."""
    if not isinstance(value, np.ndarray):
        return
    if value.dtype.names:
        for number, item in enumerate(value.flat, 1):
            prefix = name if value.size == 1 else f"{name}{number}"
            for key in value.dtype.names:
                yield from _flatten(f"{prefix}/{key}", item[key])
    elif value.dtype == object:
        cells = [v for number, item in enumerate(value.flat, 1) for v in _flatten(f"{name}{number}", item)]
        is_list = len(cells) == value.size == max(value.shape) > 1
        if (
            is_list
            and len({v.shape for v in cells}) == 1
            and len(cells[0].shape) == 2
            and not cells[0].is_vector
        ):
            cells = [Variable.of(name, np.stack([v.load() for v in cells]))]
        yield from cells
    elif value.dtype.kind in "buif":
        yield Variable.of(name, value)


def require_fits(size_bytes: int) -> None:
    if size_bytes > MAX_VARIABLE_BYTES:
        raise PinwheelError("A MATLAB v5 file holds at most 2 GiB. Save it as .ome.tif, .hdr or .ome.zarr.")


def write(path: Path, stack: Stack) -> None:
    """The array is rows x columns x bands [x colours], as MATLAB's image functions expect."""
    dtype = storable_type(stack.data.dtype)
    require_fits(byte_size(stack.data))
    with atomic_path(path) as draft, draft.open("wb") as file:
        contents = {
            "cube" if isinstance(stack, Cube) else "psf": np.asarray(stack.data, dtype).swapaxes(-1, -2).T,
            "wavelengths": stack.wavelengths,
            "wavelength_unit": "nm",
            RECORD_NAME: encode_record(stack),
        }
        scipy.io.savemat(file, contents)
