"""One readout of the sensor, made linear, before any pixel is mixed with another."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core import PinwheelError, as_fraction, decode_srgb, require_choice
from ..io.images import read_image
from ..io.layer_images import layer_image
from ..io.raw import RAW_SUFFIXES, is_raw, read_raw
from .captures_mosaic import BAYER_PATTERNS

IMAGE_SUFFIXES = (".tif", ".tiff", ".png", ".jpg", ".jpeg", ".bmp", ".pgm", ".npy", ".exr", *RAW_SUFFIXES)
MAX_PIXELS = 2**27
# The top of 10, 12 and 14-bit data in a 16-bit file, in the low bits or the high ones.
FULL_SCALES = {(2**bits - 1) << shift for bits in (10, 12, 14) for shift in (0, 16 - bits)}
# Fewer pixels than this at the highest value are a peak and not a plateau.
PLATEAU = 4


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

    def describe(self) -> str:
        rows, columns, channels = self.values.shape
        kind = f"{self.bayer} mosaic" if self.bayer else f"{channels}-channel image"
        return f"a {rows} x {columns} {kind}"

    def require_like(self, other: "Frame") -> None:
        if self.describe() != other.describe():
            raise PinwheelError(
                f"{self.name or 'One frame'} is {self.describe()}, but {other.name or 'the capture'} is "
                f"{other.describe()}. Take them with the same camera and settings."
            )


def read_frame(source: Any, bayer: str | None, bits: int | None, encoding: str) -> Frame:
    """Read an array, a path or a napari layer. The arguments are those of `prepare_capture`."""
    require_choice("encoding", encoding, ("auto", "linear", "srgb"))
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
        if source.source.path and is_raw(source.source.path):
            # The layer holds a picture of the file, and no longer knows which pixels clipped.
            return _raw_frame(Path(source.source.path), bayer, encoding)
        if encoding == "auto" and source.metadata.get("encoding") in ("linear", "srgb"):
            encoding = source.metadata["encoding"]
        name, (source, notes) = source.name, layer_image(source)
    label = name or "The image"
    pixels = _checked(source, label, bayer)
    if encoding == "auto":
        encoding = "srgb" if pixels.dtype == np.uint8 and not (bayer or bits) else "linear"
        notes.append(
            f"{label} was taken as {'sRGB, since it is 8-bit' if encoding == 'srgb' else 'linear'}. "
            "Set the encoding if that is wrong."
        )
    values = as_fraction(pixels) if bits is None else _scaled(pixels, bits, label)
    if encoding == "srgb":
        if values.max() > 4:
            raise PinwheelError(f"{label} reaches {values.max():g}, but sRGB values run from 0 to 1.")
        values = decode_srgb(values)
    return Frame(values, _clipped(pixels, bits), name, bayer, tuple(notes))


def mean_frame(sources: Any, like: Frame, bits: int | None, encoding: str) -> Frame:
    """Average one frame, a list of them or a folder of them, which must match `like`."""
    if isinstance(sources, str | os.PathLike) and Path(sources).expanduser().is_dir():
        sources = image_files(Path(sources).expanduser())
    if not isinstance(sources, list | tuple):
        sources = [sources]
    if not sources:
        raise PinwheelError("There are no dark or flat frames there. Give an image or a folder of them.")
    total, clipped = np.zeros_like(like.values), np.zeros_like(like.clipped)
    for source in sources:
        frame = read_frame(source, like.bayer, bits, encoding)
        frame.require_like(like)
        total += frame.values
        clipped |= frame.clipped
    return replace(frame, values=total / len(sources), clipped=clipped)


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
    # Many sensors fill up below the white level that their files state.
    top = int(raw.counts.max())
    if 0.75 * raw.white < top < raw.white and np.count_nonzero(raw.counts == top) >= PLATEAU:
        clipped = raw.counts == top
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


def _scaled(pixels: np.ndarray, bits: int, label: str) -> np.ndarray:
    return np.divide(pixels, _full_scale(pixels, bits, label), dtype=np.float32)


def _full_scale(pixels: np.ndarray, bits: int, label: str = "") -> int:
    top, spare = 2**bits - 1, 16 - bits
    if pixels.dtype == np.uint16 and pixels.any() and not np.bitwise_or.reduce(pixels, axis=None) % 2**spare:
        return top << spare  # Stored in the high bits.
    if pixels.max() > top:
        raise PinwheelError(
            f"{label} reaches {pixels.max():g}, which {bits} bits cannot hold. Give the sensor's bit depth, "
            "or leave it out if the file was scaled to 16 bits."
        )
    return top


def _clipped(pixels: np.ndarray, bits: int | None) -> np.ndarray:
    if bits is not None:
        return pixels >= _full_scale(pixels, bits)
    top = pixels.max()
    at_top = pixels == top
    if pixels.dtype.kind in "ui" and int(top) in (np.iinfo(pixels.dtype).max, *FULL_SCALES):
        return at_top
    if pixels.dtype.kind == "f" and top == 1 and np.count_nonzero(at_top) >= PLATEAU:
        return at_top
    return np.zeros_like(at_top)
