"""Loading large libraries in a job's thread without freezing the interface.

Two parts of an import hold Python's lock for tenths of a second: opening a large shared library, and the
full garbage collections that so many new objects set off.
"""

import gc
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module

from ..core.colour_science import load_colour
from ..core.native import open_torch, open_triton, prefer_huge_pages
from ..core.progress import Progress

_loading = threading.Lock()


def load(progress: Progress, *loaders: Callable[[], None], done: float = 0) -> None:
    """An import cannot be stopped, so Cancel gets its chance around each. The bar stays at `done`."""
    for loader in loaders:
        progress(done)
        loader()
    progress(done)


@cache
def load_torch() -> None:
    with _loading, no_collections():
        if "torch" not in sys.modules:
            prefer_huge_pages()
            open_torch()
        import_module("torch")


@cache
def load_optimisers() -> None:
    """Load what torch imports for its first optimiser."""
    with _loading, no_collections():
        open_triton()
        import_module("torch._dynamo")


@cache
def load_colour_tables() -> None:
    with _loading, no_collections():
        load_colour()


@cache
def prepare_first_layer() -> None:
    """Load what napari otherwise loads while it adds its first layer: SciPy's filters, and units."""
    import pint

    def has_no_units() -> bool:
        return type(pint.get_application_registry().get()) is pint.LazyRegistry

    with _loading, no_collections():
        import_module("scipy.ndimage")
        # The lazy registry cannot be filled here, as the interface might meet it half full.
        if has_no_units():
            registry: pint.UnitRegistry = pint.UnitRegistry(on_redefinition="raise")
            if has_no_units():
                pint.set_application_registry(registry)


@contextmanager
def no_collections() -> Iterator[None]:
    """Where two threads overlap here, the one that turned collection off turns it on again."""
    was_enabled = gc.isenabled()
    if was_enabled:
        gc.disable()
    try:
        yield
    finally:
        # Moves the new objects to the oldest generation, where they call for no collection.
        gc.freeze()
        gc.unfreeze()
        if was_enabled:
            gc.enable()
