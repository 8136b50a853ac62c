"""One readout of the sensor, made linear, before any pixel is mixed with another."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..core import PinwheelError, as_fraction, decode_srgb, require_choice
from ..core.encodings import ENCODINGS, STORED_ENCODINGS
from ..io.images import read_image
from ..io.layer_images import layer_image, raw_file
from ..io.raw import RAW_SUFFIXES, is_raw, read_raw
from .captures_mosaic import BAYER_PATTERNS

IMAGE_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".npy", ".exr", *RAW_SUFFIXES)
MAX_PIXELS = 2**27
# Floats that reach further are counts.
MOST_AS_FRACTION = 4
# The top of 10, 12 and 14-bit data in a 16-bit file, in the low bits or the high ones.
FULL_SCALES = {(2**bits - 1) << shift for bits in (10, 12, 14) for shift in (0, 16 - bits)}
# Fewer pixels than this at the highest value are a peak and not a plateau.
PLATEAU = 4
MIN_LEVELS_BELOW = 12


@dataclass(frozen=True)
class Storage:
    """How a camera's images are stored, unless they are raw files, which say so themselves.

    Attributes:
        shape: `(rows, columns, channels)`.
        full_scale: The stored number that counts as 1.
        black: The linear value of a pixel without light, times `full_scale`.
    """

    dtype: str
    shape: list[int]
    bayer: str | None
    bits: int | None
    encoding: str
    full_scale: float
    black: float = 0

    def is_type_of(self, pixels: np.ndarray) -> bool:
        return (self.dtype, self.shape[2]) == (pixels.dtype.name, pixels.shape[2])


@dataclass(frozen=True)
class Frame:
    """Linear `(rows, columns, channels)` values. A mosaic has one channel, and its pattern in `bayer`."""

    values: np.ndarray
    clipped: np.ndarray
    name: str
    bayer: str | None
    notes: tuple[str, ...] = ()
    exposure_s: float | None = None
    iso: float | None = None
    encoding: str = "linear"
    storage: Storage | None = None

    def describe(self) -> str:
        rows, columns, channels = self.values.shape
        kind = f"{self.bayer} mosaic" if self.bayer else f"{channels}-channel image"
        return f"a {rows} x {columns} {kind}"

    def require_like(self, other: Frame) -> None:
        kinds = [frame.storage.dtype if frame.storage else "raw" for frame in (self, other)]
        # Raw counts have lost their black level already, and another type has another full scale.
        if kinds[0] != kinds[1] and ("raw" in kinds or not any(kind.startswith("float") for kind in kinds)):
            raise PinwheelError(
                f"{self.name or 'One frame'} is {kinds[0]}, but {other.name or 'the capture'} is {kinds[1]}. "
                "Save them in the same way."
            )
        if self.describe() != other.describe():
            raise PinwheelError(
                f"{self.name or 'One frame'} is {self.describe()}, but {other.name or 'the capture'} is "
                f"{other.describe()}. Take them with the same camera and settings."
            )


def read_frame(
    source: Any, bayer: str | None, bits: int | None, encoding: str, usual: Storage | None = None
) -> Frame:
    """Read what `prepare_capture` takes. An image of the `usual` type gets the options that are left out."""
    require_choice("encoding", encoding, ENCODINGS)
    if bayer is not None:
        require_choice("Bayer pattern", bayer := str(bayer).upper(), BAYER_PATTERNS)
    if bits is not None and bits not in range(8, 17):
        raise PinwheelError(f"bits must be a whole number from 8 to 16, not {bits!r}.")
    name, notes = "", list[str]()
    if isinstance(source, str | os.PathLike):
        if is_raw(source):
            return _raw_frame(Path(source), bayer, encoding)
        name, source = Path(source).name, read_image(source)
    elif hasattr(source, "multiscale"):
        if path := raw_file(source):
            # The layer holds a picture of the file, and no longer knows which pixels clipped.
            return _raw_frame(path, bayer, encoding)
        if encoding == "auto" and source.metadata.get("encoding") in STORED_ENCODINGS:
            encoding = source.metadata["encoding"]
        name, (source, notes) = source.name, layer_image(source)
    label = name or "The image"
    pixels = _checked(source, label, bayer)
    black = 0.0
    if usual is not None and usual.is_type_of(pixels):
        black, encoding = usual.black, usual.encoding if encoding == "auto" else encoding
        if usual.shape == [*pixels.shape]:  # A crop may start on another colour.
            bayer, bits = bayer or usual.bayer, bits or usual.bits
        elif usual.bits and _top_count(pixels, usual.bits):
            bits = bits or usual.bits
        notes.append(f"{label} was read in the same way as the camera's pinhole captures.")
    if encoding == "auto":
        encoding = "srgb" if pixels.dtype == np.uint8 and not (bayer or bits) else "linear"
        notes.append(
            f"{label} was taken as {'sRGB, since it is 8-bit' if encoding == 'srgb' else 'linear'}. "
            "Set the encoding if that is wrong."
        )
    if bits is None:
        values, full_scale = (
            as_fraction(pixels),
            np.iinfo(pixels.dtype).max if pixels.dtype.kind in "ui" else 1,
        )
        clipped = _clipped(pixels)
        if full_scale > 2**16:
            notes.append(f"{label} holds {pixels.dtype}, so {full_scale:.3g} counts as 1 unless bits is set.")
    else:
        full_scale = _full_scale(pixels, bits, label)
        values, clipped = np.divide(pixels, full_scale, dtype=np.float32), pixels >= full_scale
        if not clipped.any():  # Some sensors fill up before their counts do.
            clipped = _clipped(pixels)
    if encoding == "srgb":
        if values.max() > MOST_AS_FRACTION:
            raise PinwheelError(f"{label} reaches {values.max():g}, but sRGB values run from 0 to 1.")
        values = decode_srgb(values)
    storage = Storage(pixels.dtype.name, [*pixels.shape], bayer, bits, encoding, full_scale, black)
    return Frame(values, clipped, name, bayer, tuple(notes), encoding=encoding, storage=storage)


def image_files(folder: Path) -> list[Path]:
    """List a folder's images. The JPEG that a camera saves beside a raw file is left out."""
    files = [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in IMAGE_SUFFIXES and path.is_file() and not path.name.startswith(".")
    ]
    raw_stems = {path.stem for path in files if is_raw(path)}
    return [path for path in files if is_raw(path) or path.stem not in raw_stems]


def _raw_frame(path: Path, bayer: str | None, encoding: str) -> Frame:
    raw = read_raw(path)
    if encoding == "srgb":
        raise PinwheelError(f"{path.name} is a raw file, which is linear. Leave the encoding out.")
    if bayer and raw.bayer and bayer != raw.bayer:
        raise PinwheelError(
            f"{path.name} says its pattern is {raw.bayer}, not {bayer}. Leave the pattern out."
        )
    values = np.subtract(raw.counts, raw.black, dtype=np.float32)
    values /= raw.white - int(raw.black.max())
    clipped = raw.counts >= raw.white
    if not clipped.any():  # Many sensors fill up below the white level that their files state.
        clipped = _clipped(raw.counts)
    note = f"{path.name} was read as raw counts, less the black level and without white balance."
    bayer = raw.bayer or (bayer if values.ndim == 2 else None)
    return Frame(
        np.atleast_3d(values), np.atleast_3d(clipped), path.name, bayer, (note,), raw.exposure_s, raw.iso
    )


def _checked(source: Any, label: str, bayer: str | None) -> np.ndarray:
    shape = tuple(np.shape(source))
    if len(shape) not in (2, 3) or min(shape[:2]) < 2:
        raise PinwheelError(f"{label} must be (rows, columns, channels) or (rows, columns), not {shape}.")
    if shape[0] * shape[1] > MAX_PIXELS:
        raise PinwheelError(f"{label} is past the limit of {MAX_PIXELS:,} pixels. Crop it.")
    pixels = np.atleast_3d(np.asarray(source))
    if pixels.dtype.kind not in "buif":
        raise PinwheelError(f"{label} must hold real numbers, not {pixels.dtype}.")
    if pixels.dtype.kind == "f" and not np.isfinite(pixels).all():
        raise PinwheelError(f"{label} holds NaN or infinite values. Fill or crop them first.")
    if pixels.shape[2] in (2, 4) and (as_fraction(pixels[..., -1]) == 1).all():
        pixels = pixels[..., :-1]  # An opaque alpha channel.
    if bayer and pixels.shape[2] > 1:
        if (pixels != pixels[..., :1]).any():
            raise PinwheelError(f"{label} is in colour already, not a mosaic. Leave the Bayer pattern out.")
        pixels = pixels[..., :1]
    return pixels


def _top_count(pixels: np.ndarray, bits: int) -> int | None:
    """Return the count that a sensor of that depth stores for 1, or None if it cannot have stored these."""
    top, spare = 2**bits - 1, 16 - bits
    if pixels.dtype == np.uint16 and pixels.any() and not np.bitwise_or.reduce(pixels, axis=None) % 2**spare:
        return top << spare  # Stored in the high bits.
    return top if pixels.max() <= top else None


def _full_scale(pixels: np.ndarray, bits: int, label: str) -> int:
    if (top := _top_count(pixels, bits)) is None:
        raise PinwheelError(
            f"{label} reaches {pixels.max():g}, which {bits} bits cannot hold. Give the sensor's bit depth, "
            "or leave it out if the file was scaled to 16 bits."
        )
    return top


def _clipped(pixels: np.ndarray) -> np.ndarray:
    top = pixels.max()
    at_top = pixels == top
    if pixels.dtype.kind in "ui" and int(top) in (np.iinfo(pixels.dtype).max, *FULL_SCALES):
        return at_top
    # Clipping at any other level piles pixels up at the top of a continuous range. An even patch does not.
    if (count := np.count_nonzero(at_top)) >= PLATEAU:
        _, below = np.unique(pixels[(pixels > 0.9 * top) & ~at_top], return_counts=True)
        if len(below) >= MIN_LEVELS_BELOW and count > 3 * below.max():
            return at_top
    return np.zeros_like(at_top)
