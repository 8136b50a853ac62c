"""Digests of what a cube is made from, by which a batch knows its own finished work."""

import hashlib
import inspect
import os
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..camera.captures_frames import image_files
from ..core import PinwheelError, require_choice
from ..core.encodings import ENCODINGS
from ..io.files import reading
from ..io.layer_images import layer_image, raw_file
from .api import reconstruct
from .methods import METHODS

FRAME_OPTIONS = ("dark", "flat", "clear_dark", "clear_flat")
FILE_OPTIONS = ("weights", *FRAME_OPTIONS)
NOT_OPTIONS = ("camera", "blurred", "clear", "output", "record", "progress")


def settled_options(options: dict[str, Any]) -> dict[str, Any]:
    """Check a batch's options for `reconstruct`. Return those that matter, fit to send to another machine."""
    known = inspect.signature(reconstruct).parameters
    settled: dict[str, Any] = {}
    for name, value in options.items():
        require_choice("option", name, [name for name in known if name not in NOT_OPTIONS])
        default = known[name].default
        if not (type(value) is type(default) and value == default):
            settled[name] = _portable(value) if name in FILE_OPTIONS else value
    if "weights" not in settled:
        settled.setdefault("method", METHODS[0])
    require_choice("method", settled.get("method", METHODS[0]), METHODS)
    require_choice("encoding", settled.get("encoding", "auto"), ENCODINGS)
    return settled


def digest(value: Any) -> str:
    """Return a digest of files' contents, arrays and plain values. Names and dates do not count."""
    if isinstance(value, Path):
        with reading(value) as path:
            if path.is_dir():
                return digest(image_files(path))
            with path.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    if isinstance(value, np.ndarray):
        if value.dtype.hasobject:
            raise PinwheelError("An image must hold real numbers, not objects.")
        value = value.shape, value.dtype.str, hashlib.sha256(np.ascontiguousarray(value).data).hexdigest()
    elif is_dataclass(value):
        value = [digest(getattr(value, f.name)) for f in fields(value) if f.name not in ("name", "notes")]
    elif isinstance(value, dict):
        value = {name: digest(item) for name, item in sorted(value.items())}
    elif isinstance(value, list | tuple):
        value = list(map(digest, value))
    return hashlib.sha256(repr(value).encode()).hexdigest()


def _portable(source: Any) -> Any:
    if isinstance(source, list | tuple):
        return list(map(_portable, source))
    if hasattr(source, "multiscale"):
        source = raw_file(source) or layer_image(source)[0]
    return (
        Path(source).expanduser().absolute() if isinstance(source, str | os.PathLike) else np.asarray(source)
    )
