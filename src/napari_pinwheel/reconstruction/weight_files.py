"""Weights on disk: safetensors, with a versioned record of what they were trained for."""

import json
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor

from ..core import PinwheelError
from ..io.files import PathLike, atomic_path, reading
from .methods import TRAINABLE

FORMAT_VERSION = 2
RECORD_KEY = "pinwheel"
SHIPPED_WEIGHTS = Path(__file__).parent / "weights" / "learned.safetensors"


def write_weights(path: PathLike, tensors: dict[str, Tensor], record: dict[str, Any]) -> None:
    """Save tensors with a `record` that names at least their "method"."""
    metadata = {RECORD_KEY: json.dumps({"version": FORMAT_VERSION, **record})}
    plain = {name: value.detach().cpu().contiguous() for name, value in tensors.items()}
    with atomic_path(path) as draft:
        # safetensors' own save_file makes a file that only its owner can read.
        draft.write_bytes(save(plain, metadata))


def read_record(path: PathLike) -> dict[str, Any]:
    with reading(path) as source, safe_open(source, "pt") as file:
        if RECORD_KEY not in (file.metadata() or {}):
            raise PinwheelError("It holds no Pinwheel weights. Choose a file written by `pinwheel train`.")
        record = json.loads(file.metadata()[RECORD_KEY])
        if record["version"] > FORMAT_VERSION or record["method"] not in TRAINABLE:
            raise PinwheelError("It comes from a newer Pinwheel. Upgrade to use it.")
        return record


def read_weights(path: PathLike) -> tuple[dict[str, Tensor], dict[str, Any]]:
    record = read_record(path)
    with reading(path) as source, safe_open(source, "pt") as file:
        tensors = {name: file.get_tensor(name).clone() for name in file.keys()}  # noqa: SIM118
        if not all(value.isfinite().all() for value in tensors.values()):
            raise PinwheelError("Some of its weights are NaN or infinite. Copy it again, or train again.")
    return tensors, record
