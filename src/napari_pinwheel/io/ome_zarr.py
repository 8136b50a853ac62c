"""OME-Zarr (0.4 is written, up to 0.5 is read), and plain Zarr."""

import json
import shutil
import tempfile
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import zarr

from ..core import PinwheelError
from .containers import container_of
from .files import atomic_path
from .record import encode_record
from .stored import Stack, Stored, Wanted, load_or_defer, planes, storable_type
from .units import label_wavelengths, unit_in
from .variables import RECORD_NAME, Variable, attribute_variables, find_stack, names_bands

CHUNK = 512
BLOSC: Any = {"id": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 1}


class _OpenArray:
    """A Zarr array is read by path, so it must be moved out of the way before its store is replaced."""

    def __init__(self, root: Path, array: Any) -> None:
        codecs = {key: value for key, value in array.metadata.to_dict().items() if key != "attributes"}
        if "pickle" in str(codecs).lower():
            raise PinwheelError("It is pickled, which is unsafe to load. Save it with another codec.")
        self.root = root.resolve()
        self.shape, self.dtype, self.chunks = array.shape, array.dtype, array.chunks
        self.follow(array)
        _open_arrays.add(self)

    def follow(self, array: Any, shelter: _Shelter | None = None) -> None:
        self.array, self.shelter, self.identity = array, shelter, _identity(array)

    def __getitem__(self, key: Any) -> Any:
        array, identity = self.array, self.identity
        values = array[key]
        # Zarr fills in missing chunks, so a deleted store would read as zeros.
        if _identity(array) != identity:
            if array is not self.array:
                return self[key]
            raise PinwheelError("It was moved, deleted or replaced while it was open. Open it again.")
        return values

    def load(self) -> Any:
        return load_or_defer(self.root, self)


def _identity(array: Any) -> tuple[int, int] | None:
    name = ".zarray" if array.metadata.zarr_format == 2 else "zarr.json"
    try:
        status = (array.store.root / array.path / name).stat()
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


_open_arrays: weakref.WeakSet[_OpenArray] = weakref.WeakSet()


def read(path: Path, wanted: Wanted) -> Stored:
    node: Any = zarr.open(path.resolve(), mode="r")
    if "bioformats2raw.layout" in _ome(node):
        node = node[wanted.variable or "0"]
    if "multiscales" not in _ome(node):
        return find_stack(_variables(path, node), wanted)
    image = _ome(node)["multiscales"][0]
    array = node[image["datasets"][0]["path"]]
    record = node.attrs.get(RECORD_NAME)
    if record and array.nchunks_initialized < array.nchunks:
        raise PinwheelError(
            f"It is incomplete: expected {array.nchunks} chunks, but it has {array.nchunks_initialized}. "
            "Copy it again."
        )
    stored = Stored(_OpenArray(path, array).load(), record=record and json.dumps(record))
    axes = [a if isinstance(a, dict) else {"name": a} for a in image.get("axes", "tczyx")]
    roles = [axis["name"].lower() if axis["name"].lower() in ("y", "x") else "?" for axis in axes]
    channels = _ome(node).get("omero", {}).get("channels", [])
    if channels and all(channel.get("emissionWave") for channel in channels):
        stored.wavelengths, stored.wavelength_unit = [channel["emissionWave"] for channel in channels], "nm"
    else:
        stored.wavelengths, stored.wavelength_unit = label_wavelengths([c.get("label", "") for c in channels])
    for number, axis in enumerate(axes):
        if axis.get("type") == "channel" and stored.wavelengths is not None:
            roles[number] = "b"
        elif stored.wavelengths is None and names_bands(axis["name"]) and "unit" in axis:
            stored.wavelengths = _coordinates(image, number, array.shape[number])
            stored.wavelength_unit, roles[number] = unit_in(axis["unit"]), "b"
    for grid in attribute_variables("", dict(node.attrs))[:1]:
        stored.wavelengths, stored.wavelength_unit = grid.vector(), grid.unit
    stored.axes = "".join(roles)
    return stored


def _coordinates(image: dict[str, Any], axis: int, length: int) -> np.ndarray:
    """The transformations that all levels share follow the first level's own."""
    values = np.arange(length, dtype=np.float64)
    for owner in (image["datasets"][0], image):
        for step in owner.get("coordinateTransformations", ()):
            if step["type"] == "scale":
                values *= step["scale"][axis]
            elif step["type"] == "translation":
                values += step["translation"][axis]
    return values


def _ome(node: Any) -> Any:
    return node.attrs.get("ome", node.attrs)


def _variables(path: Path, node: Any) -> list[Variable]:
    found = []
    for name, member in [("", node), *(node.members(None) if isinstance(node, zarr.Group) else ())]:
        attributes = dict(member.attrs)
        found += attribute_variables(name, attributes)
        if isinstance(member, zarr.Array) and member.dtype.kind in "buif":
            names = attributes.get("_ARRAY_DIMENSIONS") or getattr(member.metadata, "dimension_names", ())
            load = _OpenArray(path, member).load
            found.append(Variable(name, member.shape, load, attributes, tuple(n or "" for n in names or ())))
    return found


def write(path: Path, stack: Stack) -> None:
    if path.is_dir() and any(path.iterdir()) and container_of(path) != "ome_zarr":
        raise PinwheelError(f"{path} is a folder of other files, which would be lost. Choose another name.")
    shape = tuple(stack.data.shape)
    dtype = storable_type(stack.data.dtype)
    with atomic_path(path) as draft:
        group = zarr.create_group(draft, zarr_format=2, attributes=_attributes(stack))
        array = group.create_array(
            "0",
            shape=shape,
            dtype=dtype,
            chunks=(*[1] * (len(shape) - 2), *(min(size, CHUNK) for size in shape[-2:])),
            chunk_key_encoding={"name": "v2", "separator": "/"},
            compressors=BLOSC,
            config={"write_empty_chunks": True},  # So that a missing chunk shows as damage.
        )
        for index, plane in zip(np.ndindex(shape[:-2]), planes(stack.data, dtype), strict=True):
            array[index] = plane
        _shelter_readers(path.resolve())


def _attributes(stack: Stack) -> dict[str, Any]:
    """Bands are channels. In a PSF stack with colours, those are the channels and the bands are z."""
    names = "czyx" if len(stack.data.shape) == 4 else "cyx"
    axes = [{"name": name, "type": "channel" if name == "c" else "space"} for name in names]
    level = {"path": "0", "coordinateTransformations": [{"type": "scale", "scale": [1.0] * len(axes)}]}
    attributes = {
        "multiscales": [{"version": "0.4", "name": stack.name, "axes": axes, "datasets": [level]}],
        "wavelengths": stack.wavelengths.tolist(),
        "wavelength_unit": "nm",
        # Strict JSON has no NaN.
        RECORD_NAME: json.loads(encode_record(stack), parse_constant=lambda _: None),
    }
    if names == "cyx":
        middle = np.nan_to_num(np.asarray(stack.data[len(stack.wavelengths) // 2], float), posinf=0, neginf=0)
        window = {"min": middle.min(), "max": middle.max(), "start": middle.min(), "end": middle.max()}
        channels = [{"label": f"{nm:g} nm", "color": "FFFFFF", "window": window} for nm in stack.wavelengths]
        attributes["omero"] = {"channels": channels}
    return attributes


def _shelter_readers(root: Path) -> None:
    """Give lazy cubes that read `root` a copy of their own, which goes when they do."""
    readers = [reader for reader in _open_arrays if reader.root == root and reader.shelter is None]
    if not readers or not root.is_dir():
        return
    shelter = _Shelter(root.parent)
    shutil.copytree(root, shelter.path, copy_function=_link_or_copy, dirs_exist_ok=True)
    for reader in readers:
        reader.follow(zarr.open_array(shelter.path, path=reader.array.path, mode="r"), shelter)


class _Shelter:
    """A hidden folder that lasts as long as this object."""

    def __init__(self, parent: Path) -> None:
        self.path = tempfile.mkdtemp(prefix=".pinwheel-open-", dir=parent)
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)


def _link_or_copy(source: str, destination: str) -> None:
    with suppress(OSError):
        return Path(destination).hardlink_to(source)
    shutil.copy2(source, destination)
