"""NumPy's .npy and .npz. Python objects in them are never unpickled."""

import zipfile
from functools import partial
from math import prod
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy

from ..core import PinwheelError
from .files import first_bytes, require_loadable
from .stored import Stored, Wanted, map_file
from .variables import Variable, find_stack

PICKLED = "It holds Python objects, which are unsafe to load. Save plain arrays with numpy.savez."


def read(path: Path, wanted: Wanted) -> Stored:
    return find_stack(variables(path), wanted)


def read_array(path: Path) -> np.ndarray:
    """Return a map of a .npy file."""
    with path.open("rb") as file:
        shape, columns_first, dtype = _header(file)
        if dtype.hasobject:
            raise PinwheelError(PICKLED)
        return map_file(path, dtype, shape, file.tell(), "F" if columns_first else "C")


def variables(path: Path) -> list[Variable]:
    if not first_bytes(path).startswith(b"PK"):
        return [Variable.of("", read_array(path))]
    found, has_objects = [], False
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            if not member.filename.endswith(".npy"):
                continue
            with archive.open(member) as file:
                shape, _, dtype = _header(file)
            has_objects |= dtype.hasobject
            if dtype.kind in "buif":
                load = partial(_load, path, member, prod(shape) * dtype.itemsize)
                found.append(Variable(member.filename.removesuffix(".npy"), shape, load))
    if has_objects and not found:
        raise PinwheelError(PICKLED)
    return found


def _header(file: IO[bytes]) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    is_first_version = npy.read_magic(file) == (1, 0)
    return npy.read_array_header_1_0(file) if is_first_version else npy.read_array_header_2_0(file)


def _load(path: Path, member: zipfile.ZipInfo, size: int) -> np.ndarray:
    if size > member.file_size:
        raise PinwheelError(
            f"{member.filename} is truncated or its header is wrong: expected at least {size} bytes, "
            f"but it has {member.file_size}. Export it again."
        )
    require_loadable(size)
    with zipfile.ZipFile(path) as archive, archive.open(member) as file:
        return npy.read_array(file, allow_pickle=False)
