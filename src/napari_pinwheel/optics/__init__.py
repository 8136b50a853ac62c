"""Diffractive optical elements: height maps, their PSFs and their fabrication files."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
