"""Merging one wavelength's exposures into one image of great dynamic range."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import scipy  # Its modules load when first used, so widgets open sooner.

from ...core import PinwheelError
from .frames import Exposure

# Shutters miss their marked times by less than this factor. More means something else is wrong.
MAX_SHUTTER_ERROR = 1.3
# Two exposures are compared only if that is good to this share.
RATIO_PRECISION = 0.02
RIM_SHARE = 1 / 16


@dataclass(frozen=True)
class Step:
    """How much brighter than their marked times say one exposure was than another, as a logarithm."""

    shorter: float
    longer: float
    excess: float


@dataclass(frozen=True)
class Merged:
    """Light in unit time, as the exposure of `time` measures it.

    Attributes:
        variance: From read noise. It is infinite where every exposure clipped or the pixel is faulty.
    """

    values: np.ndarray
    variance: np.ndarray
    time: float
    steps: list[Step]


def merge(exposures: list[Exposure], hot: np.ndarray, *, has_darks: bool) -> Merged:
    """Average the unclipped exposures of each pixel, weighted by their signal to read noise."""
    levelled = [_without_background(each.values, hot, has_darks=has_darks) for each in exposures]
    times, steps = [exposures[-1].time], []
    for (longer, high), (shorter, low) in pairwise(list(zip(exposures, levelled, strict=True))[::-1]):
        ratio = _brightness_ratio(low, high, ~(hot | longer.clipped | shorter.clipped))
        marked = longer.time / shorter.time
        if ratio is not None:
            if not 1 / MAX_SHUTTER_ERROR < ratio / marked < MAX_SHUTTER_ERROR:
                raise PinwheelError(
                    f"{longer.label} should be {marked:.3g} times as bright as {shorter.label}, but is "
                    f"{ratio:.3g} times. Check their exposure times, that the lamp was steady, and that the "
                    "images are linear, with the right encoding and bit depth."
                )
            steps.append(Step(shorter.time, longer.time, float(np.log(ratio / marked))))
        times.insert(0, times[0] / (ratio or marked))
    total, weight = np.zeros((2, *hot.shape), dtype=np.float32)
    for exposure, (values, _), time in zip(exposures, levelled, times, strict=True):
        share = time / times[-1]
        trust = np.where(exposure.clipped | hot, np.float32(0), np.float32(exposure.count * share**2))
        total += trust * values / share
        weight += trust
    seen = weight > 0
    values = np.divide(total, weight * times[-1], out=np.zeros_like(total), where=seen)
    noise = levelled[-1][1] ** 2 * exposures[-1].count / times[-1] ** 2
    variance = np.divide(noise, weight, out=np.full_like(total, np.inf), where=seen)
    return Merged(values, variance, times[-1], steps)


def shutter_factors(steps: list[Step], times: list[float]) -> np.ndarray:
    """Return the true length of each of `times` over its marked one, from every wavelength's steps.

    A shutter marked 1/60 s opens for 1/64. Left alone, that would put a step into every spectrum between
    two wavelengths that were given different exposures.
    """
    known = sorted({*times, *(time for step in steps for time in (step.shorter, step.longer))})
    design = np.zeros((len(steps), len(known)))
    for row, step in zip(design, steps, strict=True):
        row[known.index(step.longer)], row[known.index(step.shorter)] = 1, -1
    # The shortest solution takes the marked times to be right on average.
    errors = np.linalg.lstsq(design, np.array([step.excess for step in steps]))[0]
    return np.exp(errors[[known.index(time) for time in times]])


def _without_background(values: np.ndarray, hot: np.ndarray, *, has_darks: bool) -> tuple[np.ndarray, float]:
    """Return the frame less its even background, and its noise."""
    rim, inner = (_ring(values, hot, ring) for ring in (0, 1))
    level, noise = _level(rim)
    # Light that still falls off at the rim is the halo's. What is even is stray light, or drift.
    if has_darks and _level(inner)[0].sum() > 1.25 * level.sum() > 0:
        return values, noise
    return values - level.astype(np.float32), noise


def _ring(values: np.ndarray, hot: np.ndarray, number: int) -> np.ndarray:
    """Return the `(pixels, channels)` of a ring, counted inward from the edge."""
    width = 2 * max(1, round(min(values.shape[:2]) * RIM_SHARE / 2))
    inside = tuple(slice(number * width, side - number * width) for side in values.shape[:2])
    ring = np.asarray(~hot[inside].any(axis=2))
    ring[width:-width, width:-width] = False
    return values[inside][ring]


def _level(pixels: np.ndarray) -> tuple[np.ndarray, float]:
    """Return each channel's mean without outliers, and the noise. A median would stick to whole counts."""
    sample = pixels[:: 1 + len(pixels) // 20_000 * 2]
    middle = np.median(sample, axis=0)
    near = np.abs(pixels - middle) <= 3 * np.percentile(np.abs(sample - middle), 95)
    level = np.asarray(np.mean(pixels, axis=0, where=near, dtype=np.float64))
    return level, max(float(np.sqrt(np.mean((pixels - level) ** 2, where=near))), 1e-9)


def _brightness_ratio(
    shorter: tuple[np.ndarray, float], longer: tuple[np.ndarray, float], usable: np.ndarray
) -> float | None:
    (low, noise), (high, high_noise) = shorter, longer
    bright = usable & (high > max(20 * high_noise, 0.05 * np.max(high, where=usable, initial=0)))
    # A hot pixel or a cosmic ray has no bright neighbours, and is left out.
    bright &= scipy.ndimage.uniform_filter(bright.astype(np.float32), (5, 5, 1)) > 2.5 / 25
    total, high_total = low[bright].sum(dtype=np.float64), high[bright].sum(dtype=np.float64)
    if total * RATIO_PRECISION <= noise * np.sqrt(bright.sum()):
        return None
    return float(high_total / total)
