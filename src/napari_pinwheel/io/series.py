"""Time series of images in one TIFF or .npy file, read a frame at a time."""

from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from .files import reading, require_loadable
from .images import MAX_PLANES, TIFF_SUFFIXES
from .numpy_files import read_array
from .tiff_checks import open_whole


class SeriesFile:
    """All the pixels in a file, with time first if it holds several images. It can be pickled."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.shape: tuple[int, ...] = ()
        with reading(path):
            if path.suffix.lower() in (*TIFF_SUFFIXES, ".npy"):
                frames = self._frames()
                self.shape = (len(frames), *frames[0].shape) if isinstance(frames, list) else frames.shape

    def __getitem__(self, index: int) -> np.ndarray:
        with reading(self.path):
            frame = self._frames()[index][...]
            return np.array(frame, frame.dtype.newbyteorder("="))

    def _frames(self) -> Any:
        status = self.path.stat()
        return _opened(self.path, status.st_mtime_ns, status.st_size)


# Listing a long TIFF's pages again for each frame would take time in the square of their number.
@lru_cache(maxsize=2)
def _opened(path: Path, *_version: int) -> Any:
    if path.suffix.lower() == ".npy":
        return read_array(path)
    with open_whole(path) as tiff:
        images = tiff.series
        require_loadable(MAX_PLANES * images[0].keyframe.nbytes)
        # Images that were appended one by one are each a series of their own.
        if len(images) > 1 and len({image.shape for image in images}) == 1:
            return list(map(_lazy, images))
        return _lazy(images[0])


def _lazy(image: tifffile.TiffPageSeries) -> Any:
    """Return an array that opens the closed file again for each read."""
    import zarr

    return zarr.open_array(image.aszarr(level=0), mode="r")
