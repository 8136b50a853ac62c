"""The etched surface of a DOE."""

from dataclasses import dataclass

import numpy as np

from ..core import PinwheelError

MIN_FEATURES_ACROSS = 8
MAX_FEATURES_ACROSS = 16384


def centres(count: int, pitch: float) -> np.ndarray:
    """Return the positions of `count` cells about the middle of their row."""
    return (np.arange(count) - (count - 1) / 2) * pitch


def open_chords(shape: tuple[int, ...], feature_um: float, radius_um: float) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each row, the start and stop of the features whose centres lie inside the aperture."""
    y, x = centres(shape[0], feature_um), centres(shape[1], feature_um)
    half_chords = np.sqrt(np.maximum(radius_um**2 - y**2, 0))
    return np.searchsorted(x, -half_chords, "right"), np.searchsorted(x, half_chords)


def require_features_across(count: int) -> None:
    if not MIN_FEATURES_ACROSS <= count <= MAX_FEATURES_ACROSS:
        raise PinwheelError(
            f"The DOE is {count} features across, and the limits are {MIN_FEATURES_ACROSS} and "
            f"{MAX_FEATURES_ACROSS}. Change the diameter, in mm, or the feature size, in µm."
        )


@dataclass(frozen=True, eq=False)
class HeightMap:
    """A surface of flat, square features, each etched a whole number of steps below the top.

    Attributes:
        steps: The `(rows, columns)` number of steps etched, as uint16.
        levels: How many depths the process can make, counting the unetched top.
    """

    steps: np.ndarray
    step_nm: float
    feature_um: float
    levels: int

    @property
    def height_nm(self) -> np.ndarray:
        """The surface's height: zero at the unetched top, and negative below it."""
        return self.steps * np.float32(-self.step_nm)

    def thinned(self, most_across: int) -> HeightMap:
        """Return every n-th feature, for display."""
        stride = -(-max(self.steps.shape) // most_across)
        return HeightMap(self.steps[::stride, ::stride], self.step_nm, self.feature_um * stride, self.levels)
