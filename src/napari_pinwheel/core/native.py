"""What comes ahead of importing torch and Triton, on Linux."""

import ctypes
import os
import sys
from importlib.util import find_spec
from pathlib import Path


def prefer_huge_pages() -> None:
    """They are several times quicker to fill. It holds for the whole process, so scripts choose."""
    if Path("/sys/kernel/mm/transparent_hugepage").exists():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")


def open_torch() -> None:
    """Open them as torch would, but without holding Python's lock. Any may be absent."""
    if sys.platform == "linux" and _open("torch", "lib/libtorch_global_deps.so", os.RTLD_GLOBAL):
        for name in ("cpu", "cuda"):
            _open("torch", f"lib/libtorch_{name}.so")


def open_triton() -> None:
    """Call this before torch's first optimiser, which imports Triton.

    Triton has its own LLVM. Where an OpenGL driver has loaded another, as Mesa's do under napari,
    Triton would bind to that one and crash the process.
    """
    if sys.platform == "linux":
        has_llvm = hasattr(ctypes.CDLL(None), "LLVMContextCreate")
        _open("triton", "_C/libtriton.so", os.RTLD_DEEPBIND if has_llvm else 0)


def _open(package: str, library: str, flags: int = 0) -> bool:
    # A foreign call releases the lock, where `ctypes.CDLL` and `import` keep it.
    spec, dlopen = find_spec(package), getattr(ctypes.CDLL(None), "dlopen", None)
    if spec is None or spec.origin is None or dlopen is None:
        return False
    return bool(dlopen(os.fsencode(Path(spec.origin).parent / library), os.RTLD_NOW | flags))
