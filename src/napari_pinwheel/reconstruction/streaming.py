"""Where a cube's rows go as they are finished: into memory, or into a nameless file.

Such a file goes when its process does, however that ends. The cube's own file is written from it
only once every row is there, so nothing half made ever bears the cube's name.
"""

import math
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

import numpy as np
import torch
from torch import Tensor

from .. import io
from ..core import Cube, PinwheelError
from ..core.progress import Progress
from ..io.layer_images import source_path
from ..io.stacks import protect_inputs

MAX_MEMORY_BYTES = 2**30
# With a file to go to, a cube gains little from being held whole.
MAX_BUFFERED_BYTES = 2**28
BLOCK_VALUES = 2**23
VALUE_BYTES = 4

CubeShape = tuple[int, int, int]


class MemoryBands:
    def __init__(self, shape: CubeShape) -> None:
        self.array = np.zeros(shape, np.float32)

    def store(self, top: int, basis: Tensor, components: Tensor) -> None:
        target = torch.from_numpy(self.array)[:, top : top + components.shape[1]]
        torch.mm(basis, components.flatten(1), out=target.view(len(target), -1))

    def deliver(self, cube: Cube, output: Path | None, report: Progress) -> Cube:
        if output is not None:
            report(0)
            io.write_cube(output, cube)
        return cube


class DiskBands:
    """Its pages are mapped only while they are read, so they never add up in the process's memory."""

    dtype = np.dtype(np.float32)

    def __init__(self, shape: CubeShape, file: IO[bytes]) -> None:
        self.shape, self.array, self._file = shape, self, file
        self._report: Progress = float
        file.truncate(VALUE_BYTES * math.prod(shape))

    def store(self, top: int, basis: Tensor, components: Tensor) -> None:
        bands, rows, columns = self.shape
        step = max(BLOCK_VALUES // (bands * columns), 1)
        for start in range(0, components.shape[1], step):
            for band, values in enumerate((basis @ components[:, start : start + step].flatten(1)).numpy()):
                self._file.seek(VALUE_BYTES * columns * (band * rows + top + start))
                self._file.write(values.data)
        self._file.flush()

    def deliver(self, cube: Cube, output: Path | None, report: Progress) -> Cube:
        if output is None:
            note = "The cube is large, so it lies in a temporary file. Save it to keep it."
            return replace(cube, data=self._mapped("r+"), notes=(*cube.notes, note))
        self._report = report
        io.write_cube(output, cube)
        return io.read_cube(output)

    def __getitem__(self, bands: int | slice) -> np.ndarray:
        if isinstance(bands, slice):
            self._report((bands.start or 0) / self.shape[0])
        return np.asarray(self._mapped("r")[bands])

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self[:], dtype, copy=copy)

    def _mapped(self, mode: Any) -> np.ndarray:
        return np.memmap(self._file, self.dtype, mode, shape=self.shape)


@contextmanager
def holding_bands(shape: CubeShape, output: Path | None) -> Iterator[MemoryBands | DiskBands]:
    """Yield a place for a cube that is zero so far. What is sure to stop its saving is refused now."""
    size = VALUE_BYTES * math.prod(shape)
    if output is None and size <= MAX_MEMORY_BYTES:
        yield MemoryBands(shape)
        return
    if output is not None and output.suffix.lower() == ".mat":
        from ..io.matlab import require_fits

        require_fits(size)
    is_buffered = output is not None and size <= MAX_BUFFERED_BYTES
    folder = Path(tempfile.gettempdir()) if output is None else output.resolve().parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        needed, free = size * (1 if is_buffered or output is None else 2), shutil.disk_usage(folder).free
        if needed > free:
            raise PinwheelError(
                f"Making this cube needs {needed / 2**30:,.1f} GiB free in {folder}, which has "
                f"{free / 2**30:,.1f}. Save it to another disk with output=, or take a region or bin."
            )
        with tempfile.TemporaryFile(dir=folder) as file:
            yield MemoryBands(shape) if is_buffered else DiskBands(shape, file)
    except OSError as error:
        raise PinwheelError(
            f"Cannot write in {folder}: {error.strerror or error}. Free some space or choose another place."
        ) from error


def require_distinct(output: Path, sources: Iterable[Any]) -> None:
    """Refuse a name that no format has, or that would replace one of the files among `sources`."""
    names = (source_path(source) if hasattr(source, "multiscale") else source for source in sources)
    protect_inputs(io.written_paths(output), names)
