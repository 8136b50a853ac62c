"""Binary files of ASD field spectrometers, which store counts whatever quantity they name."""

import re
import struct
from pathlib import Path

import numpy as np

from ..core import PinwheelError, Spectrum
from .files import require_whole, short_name
from .meanings import Curve

SIGNATURE = re.compile(rb"ASD|as[2-9]")
HEADER_BYTES = 484
SAMPLE_TYPES = {0: "<f4", 1: "<i2", 2: "<f8"}
QUANTITIES = {1: "reflectance", 2: "radiance", 4: "irradiance", 6: "transmittance", 8: "reflectance"}
# The header's byte that has a bit for each detector that saturated.
FLAGS_AT, DETECTORS = 422, ("VNIR", "SWIR1", "SWIR2")


def is_asd(start: bytes) -> bool:
    return bool(SIGNATURE.match(start)) and b"\0" in start


def read(path: Path) -> list[Curve]:
    require_whole(path, HEADER_BYTES)
    content = path.read_bytes()
    kind, first_nm, step_nm, sample_type, count = struct.unpack_from("<B4xffB4xH", content, 186)
    if sample_type not in SAMPLE_TYPES or not count:
        raise PinwheelError("Its header describes no spectrum. Export it as text with ViewSpec.")
    dtype, quantity = np.dtype(SAMPLE_TYPES[sample_type]), QUANTITIES.get(kind, "")
    grid = np.round(first_nm + step_nm * np.arange(count), 4)

    def samples(offset: int) -> np.ndarray:
        require_whole(path, offset + count * dtype.itemsize)
        return np.frombuffer(content, dtype, count, offset).astype(np.float64)

    target, name = samples(HEADER_BYTES), short_name(path)
    if content.startswith(b"ASD"):  # The first version stores the quantity itself.
        return [Curve(Spectrum(target, grid, name=name, unit=quantity or "counts"))]
    alarms = tuple(
        f"The {detector} detector saturated, so its values are not to be trusted. Measure again."
        for bit, detector in enumerate(DETECTORS)
        if content[FLAGS_AT] >> bit & 1
    )
    # A flag, two times and a description come before the white reference.
    offset = HEADER_BYTES + count * dtype.itemsize
    require_whole(path, offset + 20)
    has_reference, description_bytes = struct.unpack_from("<H16xH", content, offset)
    reference = samples(offset + 20 + description_bytes)
    notes = (
        (f"The file names {quantity}, but these are its counts. ViewSpec calibrates them.",)
        if quantity
        else ()
    )
    counts = Curve(Spectrum(target, grid, name=name, unit="counts", notes=notes + alarms))
    if not reference.any() or not (has_reference or quantity in ("reflectance", "transmittance")):
        return [counts]
    white = Curve(Spectrum(reference, grid, name="White reference", unit="counts"), auxiliary=True)
    ratio = Spectrum(
        target / np.where(reference == 0, np.nan, reference),
        grid,
        name=name,
        unit="transmittance" if quantity == "transmittance" else "reflectance",
        notes=("The file stores counts, which were divided by its white reference.", *alarms),
    )
    return [Curve(ratio), Curve(Spectrum(target, grid, name="Target", unit="counts"), auxiliary=True), white]
