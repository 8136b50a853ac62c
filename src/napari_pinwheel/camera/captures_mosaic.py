"""Bayer mosaics."""

import numpy as np

BAYER_PATTERNS = ("RGGB", "BGGR", "GRBG", "GBRG")


def site_channels(bayer: str, shape: tuple[int, ...]) -> np.ndarray:
    """Return the channel that each pixel of a mosaic records."""
    cell = np.array(["RGB".index(colour) for colour in bayer], dtype=np.uint8).reshape(2, 2)
    return np.tile(cell, (shape[0] // 2 + 1, shape[1] // 2 + 1))[: shape[0], : shape[1]]


def demosaic(mosaic: np.ndarray, bayer: str) -> np.ndarray:
    """Return the `(rows, columns, 3)` image, or for a mask, the pixels that its marks reach.

    Each of the four sites is interpolated alone, by the same cubic filter. So every channel is softened
    alike and by convolution, and the PSFs hold for the result as they do for the sensor. An edge-aware
    method would copy detail between channels, and their differences are what carries the spectrum.
    """
    image = np.zeros((*mosaic.shape, 3), dtype=mosaic.dtype)
    for (row, column), colour in zip(np.ndindex(2, 2), bayer, strict=True):
        plane = _doubled(mosaic[row::2, column::2].T, column, mosaic.shape[1])
        image[..., "RGB".index(colour)] += _doubled(plane.T, row, mosaic.shape[0])
    if image.dtype != bool:
        image[..., 1] /= 2
    return image


def _doubled(samples: np.ndarray, first: int, count: int) -> np.ndarray:
    """Return `count` rows, with the samples in every other one from `first`."""
    padded = np.pad(np.ascontiguousarray(samples), ((2, 2), (0, 0)), mode="edge")
    near, far = padded[1:-2] + padded[2:-1], padded[:-3] + padded[3:]
    between = near | far if samples.dtype == bool else (9 * near - far) / 16
    result = np.empty((count, samples.shape[1]), dtype=samples.dtype)
    result[first::2] = samples
    others = result[1 - first :: 2]
    others[:] = between[1 - first :][: len(others)]
    return result
