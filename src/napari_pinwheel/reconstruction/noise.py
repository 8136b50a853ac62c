"""Each channel's noise, as a variance that grows in proportion to the light."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..core import encode_srgb

MAX_SAMPLES = 2**15
SMALL_IMAGE = 100**2
LEVEL_BINS = 8
# Cancels any pattern that is smooth along the rows or along the columns, and has unit gain for noise.
HIGH_PASS = (np.outer([1, -2, 1], [1, -2, 1]) / 6).astype(np.float32)


class Noise(NamedTuple):
    """`(channels,)` arrays: the variance in the dark, its growth with the value, and its mean."""

    dark: np.ndarray
    growth: np.ndarray
    mean: np.ndarray

    def divided(self, scale: float | np.ndarray) -> Noise:
        """Return the noise of the image divided by `scale`."""
        return Noise(self.dark / scale**2, self.growth / scale, self.mean / scale**2)

    def at_least(self, variance: float) -> Noise:
        return Noise(np.maximum(self.dark, variance), self.growth, np.maximum(self.mean, variance))


def estimate_noise(image: np.ndarray, encoding: str, stated: float | None = None) -> Noise:
    """Measure a linear `(channels, rows, columns)` image's noise at several levels of brightness.

    A `stated` standard deviation, in the encoding that the image was stored in, replaces the measurement.
    """
    if min(image.shape[1:]) < len(HIGH_PASS):
        image = np.pad(image, ((0, 0), (1, 1), (1, 1)), mode="edge")
    # An odd step meets every phase of a colour mosaic or a block codec.
    step = max(int(np.sqrt(image[0].size / MAX_SAMPLES)) | 1, 3 if image[0].size > SMALL_IMAGE else 1)
    fits = []
    for channel in image:
        windows = np.lib.stride_tricks.sliding_window_view(channel, HIGH_PASS.shape)[::step, ::step]
        samples = windows.reshape(-1, HIGH_PASS.size)
        level, detail = samples.mean(axis=1), np.abs(samples @ HIGH_PASS.ravel())
        bins = np.array_split(np.argsort(level), np.clip(len(level) // 200, 1, LEVEL_BINS))
        levels = np.array([level[members].mean(dtype=np.float64) for members in bins]).clip(min=0)
        if stated is None:
            spread = np.array([np.median(detail[members]) for members in bins]) / ndtri(0.75)
        else:
            spread = stated * (_srgb_slope(levels) if encoding == "srgb" else np.ones(len(bins)))
        fits.append(_fit_line(levels, spread.astype(np.float64) ** 2))
    return Noise(*np.array(fits).T)


def estimate_mosaic_noise(image: np.ndarray, encoding: str, stated: float | None = None) -> Noise:
    """The same for a demosaiced image. Each sample stands for four pixels, and so does its noise."""
    phases = np.array([estimate_noise(image[:, r::2, c::2], encoding, stated) for r, c in np.ndindex(2, 2)])
    return Noise(*4 * phases.max(axis=0))


def _srgb_slope(linear: np.ndarray) -> np.ndarray:
    """Return how much a linear value changes for each unit of its encoded value."""
    return 1e-6 / (encode_srgb(linear + 1e-6) - encode_srgb(linear))


def _fit_line(levels: np.ndarray, variances: np.ndarray) -> tuple[float, float, float]:
    """Return the line through the darkest bin and the mean, held to no negative variance or growth."""
    level, variance = levels.mean(), variances.mean()
    if level <= levels[0] * 1.05:
        return variance, 0.0, variance
    growth = np.clip((variance - variances[0]) / (level - levels[0]), 0, variance / level)
    return max(variance - growth * level, 0.1 * variances[0]), growth, variance
