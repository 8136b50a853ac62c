"""From what a camera recorded to reflectance."""

from dataclasses import replace
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np

from ..core import Cube, PinwheelError, Spectrum
from ..core.bands import describe, describe_bands, same_grid
from ..core.progress import Progress
from .clipping import CLIPPED_SHARE
from .comparison import on_bands
from .regions import ROI
from .statistics import ROISpectrum, roi_spectrum
from .values import blocks, in_memory, read_values

Standard = ROI | Spectrum | Cube


def to_reflectance(
    cube: Cube,
    white: Standard,
    dark: Standard | None = None,
    *,
    white_reflectance: float | Spectrum = 1.0,
    progress: Progress | None = None,
) -> Cube:
    """Return `(cube - dark) / (white - dark) * white_reflectance`, as float32. A lazy cube stays lazy.

    Where the white is no brighter than the dark, the result is NaN.

    Args:
        white, dark: In the cube's own values and exposure. An ROI in the cube, a spectrum, or a cube
            with the same bands. A cube of the same size is used pixel by pixel, which also corrects
            uneven light. One with other rows, as a line scanner records, is averaged down each column.
        white_reflectance: The white's true reflectance from 0 to 1: a number, or its measured spectrum.
    """
    true: Any = white_reflectance
    true = on_bands(true, cube).values if isinstance(true, Spectrum) else np.full(cube.shape[0], float(true))
    if not 0 < np.nanmax(true, initial=0) <= 1.5:
        raise PinwheelError(
            f"The white's reflectance must be a fraction, such as 0.99, over {describe(cube.wavelengths)}."
        )
    levels = [_level(cube, white, "white"), _level(cube, dark, "dark")]
    # Three rows show well enough which bands have a signal.
    bright, dim = (
        read_values(each, np.s_[:, each.shape[1] // 6 :: each.shape[1] // 3 + 1]) for each in levels
    )
    lost = np.isnan(true) | ~(bright > dim).any(axis=(1, 2))
    if lost.all():
        raise PinwheelError("The white is no brighter than the dark in any band. Check which is which.")
    convert = partial(_convert, [cube, *levels], true.astype(np.float32)[:, None, None])
    if in_memory(cube):
        data = np.empty(cube.shape, dtype=np.float32)
        for block in blocks(cube, progress=progress):
            data[block] = convert((*block, slice(None)))
    else:
        data = _lazily(convert, cube)
    notes = cube.notes
    if lost.any():
        notes += (f"The white has no signal or no reading at {describe_bands(cube.wavelengths, lost)}.",)
    record = {
        "white": white.name,
        "dark": None if dark is None else dark.name,
        "white_reflectance": getattr(white_reflectance, "name", None) or float(np.nanmean(true)),
    }
    return replace(
        cube,
        data=data,
        name=f"{cube.name} reflectance".strip(),
        unit="reflectance",
        no_data=None,
        provenance={**cube.provenance, "reflectance": record},
        notes=notes,
    )


def _level(cube: Cube, standard: Standard | None, role: str) -> Cube:
    """Return a white or dark as a cube whose rows and columns are the cube's, or number one."""
    if standard is None:
        return Cube(np.zeros((cube.shape[0], 1, 1)), cube.wavelengths)
    if isinstance(standard, ROI):
        standard = roi_spectrum(cube, standard)
    if isinstance(standard, ROISpectrum) and standard.clipped > CLIPPED_SHARE:
        raise PinwheelError(
            f"The {role} was clipped in the capture, and would spoil every pixel. "
            "Choose a grey patch and give its reflectance, or expose less."
        )
    if isinstance(standard, Spectrum):
        values = on_bands(standard, cube).values
        if np.isnan(values).all():
            raise PinwheelError(f"The {role} has no data in the cube's bands or pixels. Choose another.")
        return Cube(values[:, None, None], cube.wavelengths)
    if not isinstance(standard, Cube):
        raise PinwheelError(f"The {role} is an ROI, a Spectrum or a Cube, not {type(standard).__name__}.")
    if not same_grid(standard.wavelengths, cube.wavelengths) or standard.shape[2] != cube.shape[2]:
        raise PinwheelError(
            f"The {role} cube ({standard.shape}, {describe(standard.wavelengths)}) needs the bands and "
            f"columns of the cube ({cube.shape}, {describe(cube.wavelengths)}). Or use an ROI's spectrum."
        )
    if standard.shape == cube.shape:
        return standard
    total, count = np.zeros((2, cube.shape[0], 1, cube.shape[2]))
    for bands, rows in blocks(standard):
        values = read_values(standard, (bands, rows))
        total[bands] += np.nansum(values, axis=1, keepdims=True)
        count[bands] += np.isfinite(values).sum(axis=1, keepdims=True)
    return Cube(total / np.where(count, count, np.nan), cube.wavelengths)


def _convert(cubes: list[Cube], true: np.ndarray, index: tuple[slice, ...]) -> np.ndarray:
    def read(cube: Cube) -> np.ndarray:
        own = [part if size > 1 else slice(None) for part, size in zip(index, cube.shape, strict=True)]
        return read_values(cube, tuple(own), np.float32)

    values, white, dark = map(read, cubes)
    span = white - dark
    values -= dark
    values *= true[index[0]] / np.where(span > 0, span, np.nan)
    return values


def _lazily(convert: Any, cube: Cube) -> Any:
    import dask.array as da

    def block(block_info: Any) -> np.ndarray:
        return convert(tuple(slice(*ends) for ends in block_info[None]["array-location"]))

    chunks = da.core.normalize_chunks(getattr(cube.data, "chunksize", (4, 512, 512)), cube.shape)
    name = f"reflectance-{uuid4().hex}"  # Without a name, dask would read the cube to make one.
    return da.map_blocks(block, name=name, chunks=chunks, meta=np.empty((0, 0, 0), dtype=np.float32))
