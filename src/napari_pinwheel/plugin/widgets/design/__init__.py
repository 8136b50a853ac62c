"""The Design widget."""

from .widget import DesignWidget

__all__ = ["DesignWidget"]
