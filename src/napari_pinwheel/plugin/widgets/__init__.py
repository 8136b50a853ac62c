"""The dock widgets. Each is imported when it is first opened."""

from typing import Any

import lazy_loader

from ..libraries import no_collections

_load, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> Any:
    with no_collections():
        return _load(name)
