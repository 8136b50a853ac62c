"""Spectral OpenEXR: one channel for each band, named as in "S0.550,0nm", "T.550,0nm" or "w550nm"."""

import re
from pathlib import Path

import numpy as np
import OpenEXR

from ..core import MissingInputError, PinwheelError
from .files import require_loadable
from .stored import Stored, Wanted
from .units import LABEL, label_wavelengths, natural_order

# The layout of Fichet et al. 2021. S1 to S3 are polarisation, and not a spectrum to show.
LAYER_UNITS = {"S0": "", "T": "reflectance"}
PREVIEW = re.compile(r"(.*\.)?[RGBAYZ]")


def read_channels(path: Path) -> dict[str, np.ndarray]:
    pixels = 0
    for part in OpenEXR.File(str(path), header_only=True).parts:
        low, high = part.header["dataWindow"]
        pixels += int(np.prod(high.astype(float) - low + 1)) * len(part.header["channels"])
    require_loadable(4 * pixels)
    parts = OpenEXR.File(str(path), separate_channels=True).parts
    if not parts:
        raise PinwheelError(f"It is truncated or damaged at {path.stat().st_size} bytes. Copy it again.")
    return {name: channel.pixels for part in parts for name, channel in part.channels.items()}


def read(path: Path, wanted: Wanted) -> Stored:
    channels = read_channels(path)
    layers: dict[str, list[str]] = {}
    for name in sorted(channels, key=natural_order):
        # A name with two wavelengths is fluorescence, from one to the other.
        if len(LABEL.findall(name)) == 1:
            layers.setdefault(re.sub(r"(?<![A-Z])\d[\d,.p _-]*[^\W\d]+$", "", name).rstrip("._ "), []).append(
                name
            )
    if not layers:
        layers[""] = [name for name in sorted(channels, key=natural_order) if not PREVIEW.fullmatch(name)]
        if not layers[""]:
            raise PinwheelError("It has colour channels but no spectral ones. Open it as an image.")
    spectral = [name for name in layers if name not in ("S1", "S2", "S3")]
    layer = wanted.variable or (spectral[0] if len(spectral) == 1 else None)
    if layer is None or layer not in layers:
        raise MissingInputError(
            f"It has the layers {', '.join(layers)}. Pass variable= to choose.", "variable"
        )
    stored = Stored(np.stack([channels[name] for name in layers[layer]]), "byx")
    labels = [name.removeprefix(layer).lstrip("._ ") for name in layers[layer]]
    stored.wavelengths, stored.wavelength_unit = label_wavelengths(labels)
    stored.details["unit"] = LAYER_UNITS.get(layer, "")
    return stored
