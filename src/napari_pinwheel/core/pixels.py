"""Pixel values: integer scaling and the sRGB transfer curve."""

from typing import Any

import numpy as np


def as_fraction(pixels: Any) -> np.ndarray:
    """Return float32 values, with integers as a fraction of their type's range. May share memory."""
    array = np.asarray(pixels)
    if np.issubdtype(array.dtype, np.integer):
        return np.divide(array, np.iinfo(array.dtype).max, dtype=np.float32)
    return array.astype(np.float32, copy=False)


def encode_srgb(linear: np.ndarray) -> np.ndarray:
    """Apply the IEC 61966-2-1 curve. It is continued past 0 and 1, so nothing is clipped."""
    curve = 1.055 * np.maximum(linear, 0.0031308) ** (1 / 2.4) - 0.055
    return np.where(linear <= 0.0031308, 12.92 * linear, curve)


def decode_srgb(encoded: np.ndarray) -> np.ndarray:
    """Undo `encode_srgb`."""
    curve = ((np.maximum(encoded, 0.04045) + 0.055) / 1.055) ** 2.4
    return np.where(encoded <= 0.04045, encoded / 12.92, curve)
