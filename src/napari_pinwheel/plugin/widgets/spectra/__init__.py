"""The Spectra widget."""

from .widget import SpectraWidget

__all__ = ["SpectraWidget"]
