"""The Calibrate and Refine Response widgets."""

from .chart import RefineWidget
from .pinholes import CalibrateWidget

__all__ = ["CalibrateWidget", "RefineWidget"]
