"""ENVI: a text header beside raw pixels. Cubes and spectral libraries."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote

import numpy as np

from ..core import Cube, PinwheelError, Spectrum
from .files import atomic_paths, first_bytes, read_text, short_name
from .record import encode_record
from .stored import Stack, Stored, Wanted, map_file, planes, storable_type
from .units import is_band_numbers, label_wavelengths, numbers_in, to_nm, unit_in

DATA_ENDINGS = "img dat raw bsq bil bip sli bin cube cue envi float hyspex lib slb"
DATA_SUFFIXES = ("", *[f".{end}" for end in DATA_ENDINGS.split()])
TYPES = {1: "u1", 2: "i2", 12: "u2", 3: "i4", 13: "u4", 14: "i8", 15: "u8", 4: "f4", 5: "f8"}
INTERLEAVES = {"bsq": "byx", "bil": "ybx", "bip": "yxb"}
FIELD = re.compile(r"^([^=\n]+)=[ \t]*(?:\s*\{([^}]*)\}?|(.*))", re.MULTILINE)
RECORD_FIELD = "pinwheel record"


def header_of(path: Path) -> Path | None:
    """Return the header of either file of a pair, or None if `path` is not part of one."""
    if (suffix := path.suffix.lower()) == ".hdr":
        candidates = [str(path)]
    else:
        stems = [str(path), str(path).removesuffix(path.suffix)] if suffix in DATA_SUFFIXES else [str(path)]
        candidates = [stem + ending for stem in stems for ending in (".hdr", ".HDR")]
    for header in _files_among(candidates):
        if b"ENVI" in first_bytes(header)[:16].upper():
            return header
    return None


def _files_among(names: list[str]) -> Iterator[Path]:
    # Most are absent, and os.access says so several times sooner than a Path does.
    return filter(Path.is_file, (Path(name) for name in names if os.access(name, os.F_OK)))


def _data_files(header: Path) -> list[Path]:
    """Only known suffixes count, so that a .mat or a preview of the same name is never read as pixels."""
    stem = str(header).removesuffix(header.suffix)
    found: list[Path] = []
    for path in _files_among([stem + each for suffix in DATA_SUFFIXES for each in (suffix, suffix.upper())]):
        if not any(map(path.samefile, found)) and header.samefile(header_of(path) or path):
            found.append(path)
    return found


def _read_fields(header: Path) -> dict[str, str]:
    lines = [line for line in read_text(header).splitlines() if not line.lstrip().startswith(";")]
    return {
        " ".join(key.lower().replace("_", " ").split()): (braced or plain).strip()
        for key, braced, plain in FIELD.findall("\n".join(lines))
    }


def _numbers(fields: dict[str, str], key: str) -> np.ndarray:
    try:
        return numbers_in(fields.get(key, ""))
    except ValueError as error:
        raise PinwheelError(f"The header's '{key}' must be numbers in braces ({error}). Mend it.") from error


def _open(path: Path) -> tuple[np.ndarray, dict[str, str], list[str]]:
    """Return the `(bands, rows, columns)` map, the header's fields, and notes."""
    header = header_of(path) or path
    fields, notes = _read_fields(header), []
    # SARscape leaves out the space.
    fields["header offset"] = fields.get("header offset") or fields.get("headeroffset") or "0"
    for key in ("samples", "lines", "bands", "data type", "header offset"):
        if not fields.get(key, "").isdecimal():
            raise PinwheelError(
                f"The header gives no whole number for '{key}'. Add that line to {header.name}."
            )
    sizes = {"x": int(fields["samples"]), "y": int(fields["lines"]), "b": int(fields["bands"])}
    if int(fields["data type"]) not in TYPES:
        raise PinwheelError(f"Data type {fields['data type']} is not a real number. Export it as float.")
    if fields.get("file compression", "0") != "0" or any(
        _numbers(fields, f"{kind} frame offsets").any() for kind in ("major", "minor")
    ):
        raise PinwheelError("It is compressed or has frame offsets. Export it as plain ENVI.")
    dtype = np.dtype(TYPES[int(fields["data type"])])
    if fields.get("byte order", "0") not in ("0", "1"):
        raise PinwheelError(f"Its byte order is {fields['byte order']!r}. Set it to 0 or 1 in the header.")
    if "byte order" not in fields and dtype.itemsize > 1:
        notes.append("The header gives no byte order, so little-endian was assumed.")
    dtype = dtype.newbyteorder(">" if fields.get("byte order") == "1" else "<")
    offset = int(fields["header offset"])
    expected = sizes["x"] * sizes["y"] * sizes["b"] * dtype.itemsize
    source = path if path != header else _choose_data_file(header, offset + expected)
    interleave = fields.get("interleave", "").lower()
    if not interleave:
        interleave = source.suffix[1:].lower() if source.suffix[1:].lower() in INTERLEAVES else "bsq"
        notes.append(f"The header gives no interleave, so {interleave.upper()} was assumed.")
    if interleave not in INTERLEAVES:
        raise PinwheelError(f"Its interleave is {interleave!r}. Set it to bsq, bil or bip in the header.")
    order = INTERLEAVES[interleave]
    data = map_file(source, dtype, tuple(sizes[axis] for axis in order), offset)
    actual = source.stat().st_size - offset
    if actual >= 2 * expected:
        raise PinwheelError(
            f"The header describes {expected} bytes, but {source.name} has {actual}. "
            "Check the header's size and data type."
        )
    if actual > expected:
        notes.append(f"The last {actual - expected} bytes of {source.name} are not described by the header.")
    return data.transpose([order.index(axis) for axis in "byx"]), fields, notes


def _choose_data_file(header: Path, size: int) -> Path:
    found = _data_files(header)
    if not found:
        raise PinwheelError(f"Its data file is missing. Put {header.stem}.img, .raw or .dat beside it.")
    found = [path for path in found if path.stat().st_size == size] or found
    if len(found) > 1:
        raise PinwheelError(
            f"It could describe {' or '.join(p.name for p in found)}. Open that file instead."
        )
    return found[0]


def _names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")] if text else []


def _describe(data: np.ndarray, fields: dict[str, str], bands: int, notes: list[str]) -> Stored:
    def per_band(key: str) -> Any:
        values = _numbers(fields, key)
        if values.size not in (0, bands):
            notes.append(
                f"The header's '{key}' has {values.size} entries for {bands} bands, and was ignored."
            )
        return values if values.size == bands else None

    stored = Stored(data, "byx", notes=notes, record=unquote(fields.get(RECORD_FIELD, "")))
    stored.wavelengths = per_band("wavelength" if "wavelength" in fields else "wavelengths")
    units = fields.get("wavelength units", "")
    stored.wavelength_unit = unit_in(units)
    if stored.wavelengths is None:
        if len(names := _names(fields.get("band names", ""))) == bands:
            stored.wavelengths, stored.wavelength_unit = label_wavelengths(names)
    elif re.search("index|hz", units, re.IGNORECASE) or (
        not stored.record and is_band_numbers(stored.wavelengths)
    ):
        stored.wavelengths = None
    for key, detail in (("fwhm", "band_widths"), ("bbl", "band_quality")):
        if (values := per_band(key)) is not None:
            stored.details[detail] = values
    if (bad := np.count_nonzero(stored.details.get("band_quality", 1) == 0)) and not stored.record:
        notes.append(f"The header marks {bad} bands as bad.")
    for value in _numbers(fields, "data ignore value")[:1].tolist():
        stored.details["no_data"] = value
    if (gain := per_band("data gain values")) is not None:
        stored.gain = gain
    if (offset := per_band("data offset values")) is not None:
        stored.offset = offset
    if (scale := float(fields.get("reflectance scale factor") or 0)) > 0:
        # Gains that already scale the numbers down are the same fact said twice.
        stored.gain = stored.gain if np.any(stored.gain != 1) else 1 / scale
        stored.details["unit"] = "reflectance"
    return stored


def _is_of_tiff(fields: dict[str, str]) -> bool:
    return "tiff" in fields.get("file type", "").lower()


def sidecar_wavelengths(path: Path) -> tuple[np.ndarray | None, str | None]:
    """Return the wavelengths and unit in the header that ENVI leaves beside a TIFF."""
    header = header_of(path) or header_of(path.with_suffix(".hdr"))
    fields = _read_fields(header) if header else {}
    if not (_is_of_tiff(fields) and fields.get("wavelength")):
        return None, None
    return _numbers(fields, "wavelength"), unit_in(fields.get("wavelength units", ""))


def read(path: Path, wanted: Wanted) -> Stored:
    data, fields, notes = _open(path)
    if "library" in fields.get("file type", "").lower():
        raise PinwheelError("It is a spectral library, not a cube. Open it as reference spectra.")
    return _describe(data, fields, len(data), notes)


def read_library(path: Path, wavelength_unit: str | None) -> list[Spectrum]:
    data, fields, notes = _open(path)
    if len(data) > 1:
        raise PinwheelError("It is a cube, not a spectral library. Open it as a cube.")
    stored = _describe(data, fields, data.shape[2], notes)
    if stored.wavelengths is None:
        raise PinwheelError("The library has no wavelengths. Add one for each sample to its header.")
    grid, unit_notes = to_nm(stored.wavelengths, stored.wavelength_unit, wavelength_unit)
    values = np.array(data[0], dtype=np.float64) * stored.gain + stored.offset
    values[(data[0] == stored.details.get("no_data", np.nan)) | (data[0] < -1e30)] = np.nan
    values[:, stored.details.get("band_quality", np.ones(len(grid))) == 0] = np.nan
    if np.any(stored.gain != 1):
        notes.append("The stored numbers were scaled to values as the header prescribes.")
    names = _names(fields.get("spectra names", ""))
    if len(names) != len(values):
        names = [f"{short_name(path)} {number + 1}" for number in range(len(values))]
    # Libraries that join two detectors list some wavelengths twice.
    grid, first = np.unique(grid, return_index=True)
    return [
        Spectrum(
            curve[first], grid, name=name, unit=stored.details.get("unit", ""), notes=(*notes, *unit_notes)
        )
        for name, curve in zip(names, values, strict=True)
    ]


def pair_to_write(path: Path) -> list[Path]:
    """Return the data file and header. An existing pair keeps its names, and no other loses its header."""
    if path.suffix.lower() == ".hdr":
        default = path.with_suffix("" if Path(path.stem).suffix.lower() in DATA_SUFFIXES[1:] else ".img")
        existing = _data_files(path) if path.is_file() else []
        if path.is_file() and _is_of_tiff(_read_fields(path)):
            raise PinwheelError(f"{path.name} holds the wavelengths of a TIFF file. Choose another name.")
        if len(existing) > 1 or (not existing and default.exists()):
            at_risk = (existing or [default])[-1].name
            raise PinwheelError(f"Saving {path.name} would spoil {at_risk}. Choose another name.")
        return [*(existing or [default]), path]
    header = header_of(path) or path.with_suffix(".hdr")
    if header.exists() and [other.name for other in _data_files(header)] != [path.name]:
        header = path.with_name(path.name + ".hdr")
    return [path, header]


def write(path: Path, stack: Stack) -> None:
    if len(stack.data.shape) != 3:
        raise PinwheelError("ENVI has no colour axis. Save this PSF stack as .ome.tif, .ome.zarr or .mat.")
    dtype = storable_type(stack.data.dtype, " ".join(TYPES.values()))
    bands, rows, columns = stack.data.shape
    fields: dict[str, Any] = {
        "samples": columns,
        "lines": rows,
        "bands": bands,
        "header offset": 0,
        "file type": "ENVI Standard",
        "data type": next(code for code, name in TYPES.items() if name == dtype.str[1:]),
        "interleave": "bsq",
        "byte order": 0,
        "wavelength units": "Nanometers",
        "wavelength": _braced(stack.wavelengths),
    }
    if isinstance(stack, Cube):
        fields["fwhm"] = None if stack.band_widths is None else _braced(stack.band_widths)
        fields["bbl"] = None if stack.band_quality is None else _braced(1 - stack.poorly_measured)
        fields["data ignore value"] = stack.no_data
    # Escaped, so that no name can end the field or begin another.
    fields[RECORD_FIELD] = quote(encode_record(stack), safe='":[] ')
    lines = [f"{key} = {value}\n" for key, value in fields.items() if value is not None]
    with atomic_paths(pair_to_write(path)) as (data, header):
        with data.open("wb") as file:
            file.writelines(plane.data for plane in planes(stack.data, dtype))
        header.write_text("".join(["ENVI\n", *lines]), encoding="ascii")


def _braced(values: np.ndarray) -> str:
    """One number to a line, since some programs limit a line's length."""
    return "{\n " + ",\n ".join(map(str, values.tolist())) + "}"
