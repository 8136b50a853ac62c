"""The data types, band resampling and errors. NumPy only, but for loading colour-science on demand."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
