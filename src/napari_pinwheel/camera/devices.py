"""Where torch computes."""

import torch

from ..core import PinwheelError


def choose_device(name: str | torch.device | None = None) -> torch.device:
    """Return the named device, or else CUDA or MPS when present, or else the CPU."""
    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available(), "cpu": True}
    usable = [kind for kind, available in present.items() if available]
    if name is None:
        return torch.device(usable[0])
    if str(name).partition(":")[0] not in usable:
        raise PinwheelError(f"Device {str(name)!r} is not available. Choose one of: {', '.join(usable)}.")
    return torch.device(name)


def fast_at_bfloat16(device: torch.device) -> bool:
    """Say whether the device has instructions for it. Without them it is slower than single precision."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()
