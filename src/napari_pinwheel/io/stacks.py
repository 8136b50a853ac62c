"""Reading and writing cubes and PSF stacks, whatever the container."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..core import Cube, MissingInputError, PinwheelError, PSFStack, require_type
from . import envi
from .axes import arrange
from .band_folder import series_in
from .containers import container_of, format_module
from .files import PathLike, reading, require_loadable, short_name
from .record import decode_record
from .stored import Stack, Stored, Wanted, as_dask, byte_size, is_large
from .units import given_wavelengths, to_nm

WRITERS = {".tif": "tiff", ".tiff": "tiff", ".zarr": "ome_zarr", ".mat": "matlab", ".hdr": "envi"}
WRITERS |= dict.fromkeys((".img", ".dat", ".raw", ".bsq"), "envi")


@dataclass
class Contents:
    """A file's stack with its axes in order, before it must have wavelengths."""

    data: Any
    wavelengths: np.ndarray | None
    details: dict[str, Any]
    is_psf: bool

    def build[Kind: (Cube, PSFStack)](self, kind: type[Kind]) -> Kind:
        if self.wavelengths is None:
            problem = f"It has {self.data.shape[-3]} bands but no wavelengths."
            causes: list[str] = [note for note in self.details["notes"] if "wavelength" in note]
            raise MissingInputError(" ".join([problem, *causes, "Pass wavelengths=, in nm."]), "wavelengths")
        if kind is PSFStack:
            require_loadable(byte_size(self.data))
        details = {f.name: self.details[f.name] for f in fields(kind) if f.name in self.details}
        return kind(self.data, self.wavelengths, **details)


def read_cube(
    path: PathLike,
    wavelengths: ArrayLike | None = None,
    *,
    wavelength_unit: str | None = None,
    variable: str | None = None,
    band_axis: int | None = None,
    index: int | None = None,
) -> Cube:
    """Open a cube from a file, or from a folder with one image for each band. A large one stays on disk.

    The options say what the file does not. A MissingInputError names the one that is needed, and
    `cube.notes` lists what was inferred.

    Args:
        wavelengths: One for each band, in the file's order. They replace the file's own.
        wavelength_unit: The unit of the wavelengths, where the file omits it or is wrong.
        variable: The array to read, where the file holds several.
        band_axis: The axis of the stored array that holds the bands, counted from 0.
        index: Which cube to take along a further axis, such as time.
    """
    with reading(path) as source:
        return read_contents(
            source, wavelengths, wavelength_unit, variable, as_psf=False, band_axis=band_axis, index=index
        ).build(Cube)


def read_psf(
    path: PathLike,
    wavelengths: ArrayLike | None = None,
    *,
    wavelength_unit: str | None = None,
    variable: str | None = None,
    band_axis: int | None = None,
    channel_axis: int | None = None,
    index: int | None = None,
) -> PSFStack:
    """Open a PSF stack from any container that `read_cube` opens, with the same options.

    A spare axis of length 3, or `channel_axis`, holds the colour channels of a stack that includes
    the sensor's response. The values are not normalised, so the bands keep their throughputs.
    """
    axes = {"band_axis": band_axis, "channel_axis": channel_axis, "index": index}
    with reading(path) as source:
        return read_contents(source, wavelengths, wavelength_unit, variable, as_psf=True, **axes).build(
            PSFStack
        )


def read_contents(
    path: Path,
    wavelengths: ArrayLike | None = None,
    wavelength_unit: str | None = None,
    variable: str | None = None,
    *,
    as_psf: bool | None = None,
    **axes: int | None,
) -> Contents:
    """Read a stack that may lack wavelengths. Unless `as_psf` is given, it is of the kind that was saved."""
    container = container_of(path)
    if container is None:
        raise PinwheelError(
            "It is not ENVI, TIFF, MATLAB, HDF5, NumPy, EXR or Zarr. An ENVI file needs its .hdr beside "
            "it. For one image per band, open their folder."
        )
    given = None if wavelengths is None else given_wavelengths(wavelengths, wavelength_unit)
    stored = format_module(container).read(path, Wanted(variable, None if given is None else given.size))
    if np.dtype(stored.data.dtype).kind not in "buif" or 0 in stored.data.shape:
        raise PinwheelError(f"It holds {stored.data.dtype} of shape {stored.data.shape}, not real images.")
    record = _own_record(stored)
    if as_psf is None:
        as_psf = record.get("kind") == "PSFStack"
    details = stored.details | record
    grid, notes = given, [*record.get("notes", ()), *stored.notes]
    if stored.wavelengths is not None and given is None:
        unit = wavelength_unit or ("nm" if "shape" in record else None)
        grid, unit_notes = to_nm(stored.wavelengths, stored.wavelength_unit, unit)
        notes += unit_notes
    data, axis_notes = arrange(
        stored.data, stored.axes, None if grid is None else grid.size, colour=as_psf, **axes
    )
    if "band_widths" in stored.details and "band_widths" not in record:
        details["band_widths"] = _widths_in_nm(stored, grid)
    data = _as_values(path, data, stored, details, notes)
    if grid is not None and grid.size == data.shape[-3] and (np.diff(grid) <= 0).any():
        if is_large(data):  # Sorting the bands of a memory map would load it.
            data = as_dask(path, data)
        if given is None:
            data, grid = _without_repeats(data, grid, details, notes)
    details |= {"name": details.get("name") or short_name(path), "notes": (*notes, *axis_notes)}
    return Contents(data, grid, details, as_psf)


def _own_record(stored: Stored) -> dict[str, Any]:
    """Return what still holds of Pinwheel's record: other programs crop a file and keep its metadata."""
    record = decode_record(stored.record)
    shape = record.get("shape", ())
    if record and [n for n in shape if n > 1] == [n for n in stored.data.shape if n > 1]:
        stored.data, stored.axes = stored.data.reshape(tuple(shape)), "cbyx"[-len(shape) :]
        return record
    return {key: record[key] for key in ("kind", "unit", "provenance") if key in record}


def _widths_in_nm(stored: Stored, grid: np.ndarray | None) -> np.ndarray | None:
    """Widths share the unit of the file's wavelengths, so they take the same factor."""
    widths = np.asarray(stored.details["band_widths"], dtype=np.float64)
    if grid is None or not np.size(stored.wavelengths) == widths.size == grid.size or not (widths > 0).all():
        return None
    return None if stored.wavelengths is None else np.round(widths * grid / np.ravel(stored.wavelengths), 6)


def _as_values(path: Path, data: Any, stored: Stored, details: dict[str, Any], notes: list[str]) -> Any:
    """Apply the file's scaling, in native byte order. Only a large array stays tied to the file."""
    scaled = np.any(stored.gain != 1) or np.any(stored.offset != 0)
    if isinstance(data, np.ndarray):
        if not is_large(data):
            copy = True if isinstance(data, np.memmap) else None
            data = np.array(data, dtype=data.dtype.newbyteorder("="), order="C", copy=copy)
        elif scaled or not data.dtype.isnative:
            data = as_dask(path, data)
    if not scaled:
        return data
    precision = np.result_type(data.dtype, np.float32)
    gain, offset = (np.reshape(term, (-1, 1, 1)).astype(precision) for term in (stored.gain, stored.offset))
    values = data.astype(precision) * gain + offset
    notes.append("The stored numbers were scaled to values as the file prescribes.")
    no_data = details.pop("no_data", None)
    return values if no_data is None else np.where(data == no_data, precision.type("nan"), values)


def _without_repeats(
    data: Any, grid: np.ndarray, details: dict[str, Any], notes: list[str]
) -> tuple[Any, Any]:
    """Where two detectors share a few wavelengths, keep one band for each: a good one, then the first."""
    preference = np.argsort(-np.asarray(details.get("band_quality", np.ones(len(grid)))), kind="stable")
    kept = np.sort(preference[np.unique(grid[preference], return_index=True)[1]])
    if not 0.8 * len(grid) <= len(kept) < len(grid):
        return data, grid
    dropped = ", ".join(f"{nm:g}" for nm in np.delete(grid, kept))
    notes.append(f"Second bands at {dropped} nm were left out. Pass wavelengths= to keep them all.")
    details |= {
        key: details[key][kept] for key in ("band_widths", "band_quality") if details.get(key) is not None
    }
    return data[..., kept, :, :], grid[kept]


def written_paths(path: PathLike) -> list[Path]:
    """Return every path that writing a cube or PSF stack to `path` replaces."""
    target = Path(path).expanduser()
    if target.suffix.lower() not in WRITERS:
        raise PinwheelError(
            f"Cannot save {target.name}. End the name in .ome.tif, .hdr (ENVI), .ome.zarr or .mat."
        )
    return envi.pair_to_write(target) if WRITERS[target.suffix.lower()] == "envi" else [target]


def protect_inputs(outputs: Iterable[Path], inputs: Iterable[object]) -> None:
    """Refuse to replace any of the paths among `inputs`, its ENVI header, or a file of such a folder."""
    named = [Path(name).expanduser() for name in inputs if isinstance(name, str | os.PathLike)]
    headers = [envi.header_of(path) for path in named if path.is_file()]
    wrapped = [bands[0].parent for path in named if path.is_dir() for bands in series_in(path).values()]
    sources = [path for path in (*named, *headers, *wrapped) if path and path.exists()]
    for output in filter(Path.exists, map(Path.expanduser, outputs)):
        for source in sources:
            holders = (source, *source.resolve().parents)
            if output.resolve().parent.samefile(source) or any(map(output.samefile, holders)):
                raise PinwheelError(
                    f"Cannot write {output}: it is made from {source}, which must stay. Choose another name."
                )


def write_cube(path: PathLike, cube: Cube) -> None:
    """Save as OME-TIFF (.ome.tif), ENVI (.hdr), OME-Zarr (.ome.zarr) or MATLAB (.mat), by the suffix.

    An existing file is replaced only once the new one is whole. A lazy cube is streamed, except to MATLAB.
    """
    _write(path, cube, Cube)


def write_psf(path: PathLike, psf: PSFStack) -> None:
    """Save a PSF stack as `write_cube` saves a cube."""
    _write(path, psf, PSFStack)


def _write(path: PathLike, stack: Stack, kind: type) -> None:
    require_type("What is saved", stack, kind, "It comes after the path.")
    if 0 in stack.data.shape:
        raise PinwheelError(f"There is nothing to save in an array of shape {tuple(stack.data.shape)}.")
    written_paths(path)
    target = Path(path).expanduser()
    format_module(WRITERS[target.suffix.lower()]).write(target, stack)
