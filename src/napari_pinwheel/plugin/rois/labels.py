"""The ROIs of a Labels layer, kept up to date stroke by stroke."""

from itertools import islice
from typing import Any

import numpy as np

from ...analysis.regions import ROI, Window, label_image, label_roi, label_windows

MAX_ROIS = 200


class PaintedLabels:
    """Holds an ROI for each label, and replaces only those whose pixels change.

    Attributes:
        rois: By label, in the layer's own coordinates. Empty if there are `too_many`.
    """

    def __init__(self, layer: Any) -> None:
        self._layer = layer
        self._flat = np.zeros((0, 0), dtype=np.uint8)
        self.rois: dict[int, ROI] = {}
        self.too_many = False
        self.reread()

    def reread(self, window: Window | None = None) -> None:
        """Take in what has changed, which is all within `window` if that is given."""
        data = self._layer.data[0] if self._layer.multiscale else self._layer.data
        if self.too_many or data.shape[-2:] != self._flat.shape or data.dtype != self._flat.dtype:
            self._start_again(np.array(label_image(data)))
            return
        window = window or (slice(0, self._flat.shape[0]), slice(0, self._flat.shape[1]))
        old, new = self._flat[window], label_image(data[(..., *window)])
        changed = old != new
        values = np.union1d(old[changed], new[changed])
        old[...] = new
        if len(values) > 4 or len(self.rois) + len(values) > MAX_ROIS:
            self._start_again(self._flat)
            return
        for value in values[values > 0].tolist():
            self._find(value, window)

    def _start_again(self, flat: np.ndarray) -> None:
        self._flat = flat
        windows = list(islice(label_windows(flat), MAX_ROIS + 1))
        self.too_many = len(windows) > MAX_ROIS
        self.rois = {} if self.too_many else {value: label_roi(flat, value, each) for value, each in windows}

    def _find(self, value: int, window: Window) -> None:
        """Look for a label where it was and where the change is, not over the whole image."""
        if (old := self.rois.pop(value, None)) is not None:
            both = zip(window, old.window(self._flat.shape), strict=True)
            rows, columns = (slice(min(a.start, b.start), max(a.stop, b.stop)) for a, b in both)
            window = rows, columns
        found = self._flat[window] == value
        if found.any():
            used = (np.flatnonzero(found.any(axis=1 - axis)) + window[axis].start for axis in (0, 1))
            rows, columns = (slice(each[0], each[-1] + 1) for each in used)
            self.rois[value] = label_roi(self._flat, value, (rows, columns))
