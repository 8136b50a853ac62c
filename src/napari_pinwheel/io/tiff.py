"""TIFF stacks. OME, ImageJ and GDAL are read, and OME is written."""

from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import numpy as np
import tifffile

from .files import atomic_path, require_loadable
from .stored import Stack, Stored, encode_record, planes, storable_type
from .units import label_wavelengths

NAMESPACE = "napari-pinwheel"


def read(path: Path, variable: str | None) -> Stored:
    with tifffile.TiffFile(path) as tiff:
        series = tiff.series[0]
        require_loadable(series.nbytes)
        stored = Stored(series.asarray(), "".join({"Y": "y", "X": "x"}.get(a, "?") for a in series.axes))
        if tiff.is_ome:
            root = ElementTree.fromstring(tiff.ome_metadata)
            stored.record = root.findtext(f".//{{*}}M[@K='{NAMESPACE}']")
            stored.wavelengths = [float(c.get("EmissionWavelength")) for c in root.findall(".//{*}Channel")]
            stored.wavelength_unit = "nm"
        elif tiff.is_imagej:
            stored.wavelengths, stored.wavelength_unit = label_wavelengths(
                tiff.imagej_metadata.get("Labels", [])
            )
        if stored.axes.count("?") == 1:
            stored.axes = stored.axes.replace("?", "b")
    return stored


def write(path: Path, stack: Stack) -> None:
    """Bands are OME channels. The colour axis of a 4-D PSF stack is stored as Z."""
    shape = tuple(stack.data.shape)
    dtype = storable_type(
        stack.data.dtype, "u1 i1 u2 i2 u4 i4 f4 f8" if stack.data.dtype.kind != "f" else "f4 f8"
    )
    wavelengths = stack.wavelengths.tolist()
    metadata: dict[str, Any] = {
        "axes": "ZCYX"[-len(shape) :],
        "Channel": {
            "Name": [f"{nm:g} nm" for nm in wavelengths],
            "EmissionWavelength": wavelengths,
            "EmissionWavelengthUnit": ["nm"] * len(wavelengths),
        },
        "MapAnnotation": {"Namespace": NAMESPACE, NAMESPACE: encode_record(stack)},
    }
    if pixel_um := getattr(stack, "pixel_um", None):
        metadata |= {"PhysicalSizeX": pixel_um, "PhysicalSizeY": pixel_um}
    big = np.prod(shape) * dtype.itemsize > 2**32 - 2**25
    with atomic_path(path) as draft, tifffile.TiffWriter(draft, ome=True, bigtiff=big) as tiff:
        tiff.write(
            planes(stack.data, dtype), shape=shape, dtype=dtype, photometric="minisblack", metadata=metadata
        )
