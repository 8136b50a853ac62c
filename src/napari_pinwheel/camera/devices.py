"""Where torch computes."""

import math
from collections.abc import Sequence

import numpy as np
import torch

from ..core import PinwheelError


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """Return the named device, or else CUDA or MPS when present, or else the CPU."""
    # Cards are counted even when their driver is too old to use.
    cards = torch.cuda.device_count() if torch.cuda.is_available() else 0
    counts = {"cuda": cards, "mps": torch.mps.device_count(), "cpu": 1}
    kinds = [kind for kind, count in counts.items() if count]
    usable = [*kinds, *(f"{kind}:{index}" for kind in kinds for index in range(counts[kind]))]
    wanted = kinds[0] if name is None else str(name).strip().lower()
    if wanted not in usable:
        shown = [choice for choice in usable if choice in kinds or choice.startswith("cuda")]
        raise PinwheelError(f"Device {str(name)!r} is not available. Choose one of: {', '.join(shown)}.")
    return torch.device(wanted)


def fast_at_bfloat16(device: torch.device) -> bool:
    """Say whether the device has instructions for it. Without them it is slower than single precision."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)


def empty(shape: Sequence[int], like: torch.Tensor) -> torch.Tensor:
    """As `like.new_empty`. NumPy asks Linux for huge pages, which are several times quicker to fill."""
    if not like.is_cpu:
        return like.new_empty(shape)
    memory = np.empty(math.prod(shape) * like.element_size(), np.uint8)
    return torch.from_numpy(memory).view(like.dtype).view(shape)
