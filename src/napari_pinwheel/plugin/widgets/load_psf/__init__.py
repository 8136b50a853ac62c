from .widget import LoadPSFWidget

__all__ = ["LoadPSFWidget"]
