"""Reading the part of each pinhole frame that surrounds the spot, less its dark frame."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy  # Its modules load when first used, so widgets open sooner.

from ...core import PinwheelError
from ..captures import block_sums
from ..captures_frames import Frame, read_frame
from .folder import LAYOUT, Shot, Shots

# How far from the spot, in pixels, its halo is followed.
REACH = 512
MIN_SIDE = 16
# Sensors stop being linear a little before they clip.
LINEAR_SHARE = 0.95
HOT_SIGMAS = 8


@dataclass(frozen=True)
class Exposure:
    """The mean of the frames taken at one exposure. `time` is in seconds, times the gain if known."""

    values: np.ndarray
    clipped: np.ndarray
    time: float
    count: int
    label: str


class PinholeFrames:
    """Finds the spot, and then serves each wavelength's exposures around it, one at a time.

    Attributes:
        first: The frame in which the spot was found, which every other must match.
        region: The rows and columns that are served. They start on a whole cell of a mosaic.
        hot: The pixels there that dark frames showed to be faulty.
        black: The lowest level that a frame's background has had so far.
    """

    def __init__(
        self, shots: Shots, bayer: str | None, bits: int | None, encoding: str, step: Callable[[], None]
    ) -> None:
        self._shots, self._options, self._step = shots, (bayer, bits, encoding), step
        middle = list(shots.lit)[len(shots.lit) // 2]
        shot = max(shots.lit[middle], key=lambda shot: shot.exposure_s or 0)
        self.first = replace(read_frame(shot.path, *self._options), name=shot.label)
        if min(self.first.values.shape[:2]) < MIN_SIDE:
            raise PinwheelError(f"{shot.label} is {self.first.describe()}, too small to hold a PSF.")
        light = self.first.values
        if darks := shots.dark.get(middle, shots.dark.get(None)):
            nearest = min(darks, key=lambda dark: abs((dark.exposure_s or 0) - (shot.exposure_s or 0)))
            light = light - self._read(nearest).values
        self.region = tuple(slice(max(at - REACH, 0) // 2 * 2, at + REACH) for at in find_spot(light))
        self.hot = np.zeros(light[self.region].shape, dtype=bool)
        self.black = np.inf
        self._shared_darks = self._darks(None)

    def has_darks(self, wavelength: float) -> bool:
        return bool({None, wavelength} & {*self._shots.dark})

    def exposures(self, wavelength: float) -> list[Exposure]:
        """Return the wavelength's exposures, shortest first."""
        darks = self._darks(wavelength) or self._shared_darks
        exposures = self._means(self._shots.lit[wavelength], lit=True)
        # A few clipped pixels at an unstated level look like any peak. Shorter exposures cover for them.
        top = exposures[-1].values.max() if len(exposures) > 1 else np.inf
        limit = self.black + LINEAR_SHARE * (top - self.black)
        return [
            replace(
                each,
                values=each.values - _dark_at(darks, each.time),
                clipped=each.clipped | (each.values > limit),
            )
            for each in exposures
        ]

    def _read(self, shot: Shot) -> Frame:
        frame = replace(read_frame(shot.path, *self._options), name=shot.label)
        frame.require_like(self.first)
        return frame

    def _darks(self, wavelength: float | None) -> list[Exposure]:
        darks = self._means(self._shots.dark.get(wavelength, []), lit=False)
        for dark in darks:
            level = np.median(dark.values[::3, ::3])
            spread = np.percentile(np.abs(dark.values[::3, ::3] - level), 95) / 2
            # Where the dark level was cut to zero there is no spread to judge by.
            self.hot |= dark.clipped | (dark.values > level + (HOT_SIGMAS * spread or np.inf))
        return darks

    def _means(self, shots: list[Shot], *, lit: bool) -> list[Exposure]:
        sums: dict[float, np.ndarray] = {}
        masks: dict[float, np.ndarray] = {}
        labels = defaultdict(list)
        for shot in shots:
            frame = self._read(shot)
            seconds = shot.exposure_s or frame.exposure_s
            if lit and not seconds:
                raise PinwheelError(f"{shot.label} does not say its exposure time. {LAYOUT}")
            gain = frame.iso / self.first.iso if frame.iso and self.first.iso else 1
            time = float(f"{(seconds or 0) * gain:.6g}")
            values, clipped = frame.values[self.region], frame.clipped[self.region]
            self.black = min(self.black, float(np.median(values[::5, ::5])))
            sums[time], masks[time] = sums.get(time, 0) + values, masks.get(time, False) | clipped
            labels[time].append(shot.label)
            self._step()
        return [
            Exposure(sums[time] / len(labels[time]), masks[time], time, len(labels[time]), labels[time][0])
            for time in sorted(sums)
        ]


def find_spot(image: np.ndarray) -> tuple[int, int]:
    """Return the middle of the brightest patch of a `(rows, columns, channels)` image, hot pixels aside."""
    cells = block_sums(image, 2).sum(axis=2)
    # A hot pixel lights one cell, and a spot lights its neighbours too.
    spread = np.minimum(
        np.minimum(cells[1:, 1:], cells[:-1, :-1]), np.minimum(cells[1:, :-1], cells[:-1, 1:])
    )
    spread = scipy.ndimage.uniform_filter(spread, 3)
    # A clipped spot has a flat top, whose middle is wanted.
    low, high = np.median(spread[::4, ::4]), spread.max()
    patches, _ = scipy.ndimage.label(spread >= high - 0.1 * (high - low))
    top = np.argwhere(patches == patches.flat[spread.argmax()]).mean(axis=0)
    return round(2 * top[0] + 1.5), round(2 * top[1] + 1.5)


def _dark_at(darks: list[Exposure], time: float) -> np.ndarray | float:
    """Dark current grows with time, so a missing exposure lies on the line through the others."""
    if not darks:
        return 0
    times = [dark.time for dark in darks]
    if time in times or len(darks) == 1:
        return darks[times.index(time) if time in times else 0].values
    after = int(np.searchsorted(times, time))
    first, second = (darks[after - 1], darks[after]) if 0 < after < len(darks) else (darks[0], darks[-1])
    share = (time - first.time) / (second.time - first.time)
    return first.values + share * (second.values - first.values)
