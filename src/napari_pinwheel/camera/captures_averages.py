"""Averaging dark and flat frames."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..core import PinwheelError
from .captures_frames import MOST_AS_FRACTION, Frame, image_files, read_frame


class ReusedFrames:
    """Dark or flat frames that are averaged once for all the captures of one kind."""

    def __init__(self, sources: Any) -> None:
        self._sources = sources
        self._last: tuple[Any, Frame] | None = None

    def mean(self, like: Frame) -> Frame:
        kind = like.describe(), like.encoding, like.storage
        if (last := self._last) is None or last[0] != kind:
            last = self._last = kind, mean_frame(self._sources, like)
        return last[1]


def mean_frame(sources: Any, like: Frame) -> Frame:
    """Average one frame, a list of them or a folder of them, which must match `like`."""
    if isinstance(sources, ReusedFrames):
        return sources.mean(like)
    if isinstance(sources, str | os.PathLike) and Path(sources).expanduser().is_dir():
        sources = image_files(Path(sources).expanduser())
    if not isinstance(sources, list | tuple):
        sources = [sources]
    if not sources:
        raise PinwheelError("There are no dark or flat frames there. Give an image or a folder of them.")
    total, clipped = np.zeros_like(like.values), np.zeros_like(like.clipped)
    for source in sources:
        frame = read_frame(source, like.bayer, like.storage.bits if like.storage else None, like.encoding)
        frame.require_like(like)
        factor = _to_scale_of(like, frame)
        total += frame.values * np.float32(factor)
        clipped |= frame.clipped
    storage = frame.storage and replace(frame.storage, full_scale=frame.storage.full_scale / factor)
    return replace(frame, values=total / len(sources), clipped=clipped, storage=storage)


def _to_scale_of(capture: Frame, frame: Frame) -> float:
    """Return the factor that makes a count in a dark or flat frame worth a count in its capture."""
    if frame.storage is None or capture.storage is None:
        return 1
    own, wanted = frame.storage.full_scale, capture.storage.full_scale
    if own == 1:
        holds_counts = frame.values.max() > 1
    else:
        holds_counts = wanted != 1 or capture.values.max() > MOST_AS_FRACTION
    return own / wanted if holds_counts else 1
