from .widget import ReconstructWidget

__all__ = ["ReconstructWidget"]
