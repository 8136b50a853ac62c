"""The etched surface of a DOE."""

from dataclasses import dataclass

import numpy as np

from ..core import PinwheelError
from .checks import require_between

MAX_FEATURES_ACROSS = 16384


def centres(count: int, pitch: float) -> np.ndarray:
    """Return the positions of `count` cells about the middle of their row."""
    return (np.arange(count) - (count - 1) / 2) * pitch


def require_within_size_limit(features_across: int) -> None:
    if features_across > MAX_FEATURES_ACROSS:
        raise PinwheelError(
            f"The DOE is {features_across} features across, and the limit is {MAX_FEATURES_ACROSS}. "
            "Use a smaller diameter or larger features."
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

    def __post_init__(self) -> None:
        require_between("step_nm", self.step_nm, 1e-6, 1e5)
        require_between("feature_um", self.feature_um, 0.01, 1000)
        require_within_size_limit(max(self.steps.shape))

    @property
    def height_nm(self) -> np.ndarray:
        """The surface's height: zero at the unetched top, and negative below it."""
        return self.steps * np.float32(-self.step_nm)
