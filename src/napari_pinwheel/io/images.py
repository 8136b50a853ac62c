"""Ordinary images: captures, label images and pictures."""

import struct
from pathlib import Path

import imageio.v3 as iio
import numpy as np
import tifffile
from numpy.typing import ArrayLike

from ..core import PinwheelError, as_fraction
from .containers import container_of
from .files import PathLike, atomic_path, reading, require_loadable
from .numpy_files import read_array
from .tiff_checks import open_whole

TIFF_SUFFIXES = (".tif", ".tiff")
MAX_CHANNELS = 8
# Stored as separate planes, more channels than this are a cube's bands.
MAX_PLANES = 4
# Noise takes floats a little past 1. Beyond this they are on another scale, such as counts.
MAX_CLIPPED_LEVEL = 2


def read_image(path: PathLike) -> np.ndarray:
    """Return `(rows, columns)` or `(rows, columns, channels)` pixels in their stored type.

    A palette becomes its 8-bit colours, and the alpha of a grey image is dropped.
    """
    with reading(path) as source:
        suffix = source.suffix.lower()
        if suffix in TIFF_SUFFIXES:
            image = _read_tiff(source)
        elif suffix == ".png":
            image = _read_png(source)
        elif suffix == ".npy":
            image = read_array(source)
        elif suffix == ".exr":
            image = _read_exr(source)
        elif container_of(source):
            raise PinwheelError("It holds arrays or a cube, not one image. Save the image as .tif or .png.")
        else:
            image = iio.imread(source, plugin="pillow", index=0)
        if image.ndim == 3 and image.shape[2] == 1:
            image = image[..., 0]
        _require_one_image(image.shape)
        return np.array(image, image.dtype.newbyteorder("="), copy=isinstance(image, np.memmap) or None)


def has_channels_last(shape: tuple[int, ...]) -> bool:
    """Whether a shape is (rows, columns, channels), and not a stack of small images."""
    return len(shape) == 3 and (shape[2] <= MAX_PLANES or shape[2] <= MAX_CHANNELS < min(shape[:2]))


def has_channels_first(shape: tuple[int, ...]) -> bool:
    """Whether a shape that is known to be one image's is (channels, rows, columns)."""
    return len(shape) == 3 and shape[0] <= MAX_CHANNELS and not has_channels_last(shape)


def _require_one_image(shape: tuple[int, ...]) -> None:
    if len(shape) != 2 and not has_channels_last(shape):
        raise PinwheelError(f"It holds a stack of shape {shape}, not one image. Open it as a cube.")


def _read_png(path: Path) -> np.ndarray:
    import imagecodecs

    encoded = path.read_bytes()
    if not imagecodecs.png_check(encoded):
        raise PinwheelError("It is not a PNG file. Give it the suffix of its real format.")
    columns, rows, bits = struct.unpack(">IIB", encoded[16:25])
    require_loadable(rows * columns * bits // 2)
    # Pillow would cut 16-bit colour to 8 bits.
    image = imagecodecs.png_decode(encoded)
    return image[..., 0] if image.shape[2:] == (2,) else image


def _read_exr(path: Path) -> np.ndarray:
    from .exr import read_channels

    channels = read_channels(path)
    return np.dstack([channels[name] for name in ("RGB" if {*"RGB"} <= {*channels} else channels)])


def _read_tiff(path: Path) -> np.ndarray:
    with open_whole(path) as tiff:
        series = tiff.series[0]
        page = series.keyframe
        require_loadable(series.nbytes)
        if min(series.shape) > MAX_CHANNELS:
            _require_one_image(series.shape)
        image = series.asarray()
        if image.ndim == 3 and series.axes[1:] == "YX" and len(image) <= MAX_PLANES:
            image = np.moveaxis(image, 0, -1)
        kind = page.photometric
        if kind == tifffile.PHOTOMETRIC.SEPARATED:
            raise PinwheelError("It is a CMYK image. Save it as RGB.")
        if page.samplesperpixel == 2 and any(page.extrasamples):
            image = image[..., 0]
        if kind == tifffile.PHOTOMETRIC.PALETTE:
            levels = np.asarray(page.colormap)
            palette = (levels >> 8 if levels.max() > 255 else levels).astype(np.uint8)
            return palette[0][image] if (palette == palette[0]).all() else palette.T[image]
        if kind == tifffile.PHOTOMETRIC.MINISWHITE and image.dtype.kind in "ub":
            return ~image if image.dtype == bool else (2**page.bitspersample - 1) - image
        return image


def write_image(path: PathLike, array: ArrayLike) -> None:
    """Save an image. TIFF keeps any type. In a PNG, floats from 0 to 1 become 16 bits; in a JPEG, 8."""
    image = np.asarray(array)
    if image.ndim not in (2, 3):
        raise PinwheelError(f"An image is (rows, columns) or (rows, columns, channels), not {image.shape}.")
    if image.shape[2:] == (1,):
        image = image[..., 0]
    suffix = Path(path).suffix.lower()
    if suffix not in (*TIFF_SUFFIXES, ".png", ".jpg", ".jpeg"):
        raise PinwheelError(f"Cannot save an image as {Path(path).name}. End the name in .tif, .png or .jpg.")
    is_colour = image.shape[2:] in ((3,), (4,))
    if suffix not in TIFF_SUFFIXES and image.ndim == 3 and not is_colour:
        raise PinwheelError(f"{suffix} cannot hold {image.shape[2]} channels. Save the image as .tif.")
    with atomic_path(path) as draft:
        if suffix in TIFF_SUFFIXES:
            layout = "contig" if image.ndim == 3 else None
            photometric = "rgb" if is_colour else "minisblack"
            tifffile.imwrite(draft, image, photometric=photometric, planarconfig=layout, compression="zlib")
        elif suffix == ".png":
            import imagecodecs

            depth = np.uint8 if image.itemsize == 1 else np.uint16
            draft.write_bytes(imagecodecs.png_encode(_quantise(image, depth)))
        else:
            # Writing to a file itself, Pillow would not notice a full disk.
            pixels = _quantise(image[..., :3] if is_colour else image, np.uint8)
            draft.write_bytes(iio.imwrite("<bytes>", pixels, extension=".jpg", quality=95))


def _quantise(image: np.ndarray, dtype: type[np.unsignedinteger]) -> np.ndarray:
    if image.dtype == dtype:
        return np.ascontiguousarray(image)
    if image.dtype.kind not in "fb" and image.dtype != np.uint16:
        raise PinwheelError(f"Pixels of type {image.dtype} do not fit this format. Save the image as .tif.")
    if image.dtype.kind == "f" and (image > MAX_CLIPPED_LEVEL).any():
        raise PinwheelError(
            f"The image reaches {np.nanmax(image):g}, but this format holds floats from 0 to 1. "
            "Scale or clip it, convert counts to uint16, or save it as .tif."
        )
    levels = np.nan_to_num(as_fraction(image)).clip(0, 1) * np.iinfo(dtype).max
    return np.ascontiguousarray(levels.round(), dtype=dtype)
