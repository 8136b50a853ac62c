"""Loading large libraries in a job's thread without freezing the interface.

Two parts of an import hold Python's lock for tenths of a second: opening a large shared library, and the
full garbage collections that so many new objects set off.
"""

import ctypes
import gc
import os
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from ..core.colour_science import load_colour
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
        if sys.platform == "linux" and "torch" not in sys.modules:
            _open_torch_libraries()
        import_module("torch")


@cache
def load_optimisers() -> None:
    """Load what torch imports for its first optimiser."""
    with _loading, no_collections():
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


def _open_torch_libraries() -> None:
    """Open them as torch would, but through a foreign call, which releases the lock. Any may be absent."""
    spec, open_library = find_spec("torch"), getattr(ctypes.CDLL(None), "dlopen", None)
    if spec is not None and spec.origin is not None and open_library is not None:
        folder = Path(spec.origin).with_name("lib")
        if open_library(os.fsencode(folder / "libtorch_global_deps.so"), os.RTLD_NOW | os.RTLD_GLOBAL):
            open_library(os.fsencode(folder / "libtorch_cpu.so"), os.RTLD_NOW)
