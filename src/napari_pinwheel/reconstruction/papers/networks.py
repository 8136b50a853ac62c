"""What training and reconstruction must do alike: build a paper's network, set its exposure, run it."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from ...camera import Camera
from ...camera.devices import fast_at_bfloat16
from .jeon import JeonNetwork
from .xu import XuNetwork

# The RMS value that a whole frame is brought to, so that its exposure does not matter.
LEVEL = 0.2


def build_network(record: dict[str, Any], camera: Camera) -> nn.Module:
    """Return the untrained network with the record's method, views, encoding, width and stages."""
    views, width = record["views"], record["width"]
    network: Any
    if record["method"] == "jeon":
        network = JeonNetwork(camera.view_kernels(views), width, record["stages"])
    else:
        bands = len(camera.wavelengths)
        network = XuNetwork(camera.channels, len(views), bands, width, record["encoding"] == "srgb")
    return network.to(memory_format=torch.channels_last)


def exposure_gain(pixels: np.ndarray) -> float:
    """Return the factor for a frame's images, given pixels from all over it."""
    return LEVEL / max(float(np.sqrt(np.square(pixels).mean(dtype=np.float64))), 1e-6)


def run_network(network: nn.Module, images: Tensor, gain: Tensor | float) -> Tensor:
    with torch.autocast(images.device.type, torch.bfloat16, enabled=fast_at_bfloat16(images.device)):
        return network(images * gain) / gain
