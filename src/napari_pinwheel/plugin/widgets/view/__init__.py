"""The View widget: a stack's wavelengths, and its colour."""

from .widget import ViewWidget

__all__ = ["ViewWidget"]
