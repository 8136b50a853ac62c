"""Bringing real captures in line with the camera model: alignment, exposure, haze and clipping."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
