"""Time the PSFs of both papers' designs, beside LightPipes and torchoptics (the `bench` extra)."""

import resource
import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from napari_pinwheel.optics import Design, psf_strip, refractive_index

JEON = Design.preset("Jeon 2019")
GRID = 2000


def timed(work: Callable[[], Any], repeats: int = 1) -> tuple[float, Any]:
    seconds = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        seconds.append(time.perf_counter() - start)
    return float(np.median(seconds)), result


def first_look(preset: str) -> np.ndarray:
    design = Design.preset(preset)
    return psf_strip(design.psf([np.median(design.wavelengths)]))


def peer_stack(intensity_of: Callable[[np.ndarray, float], np.ndarray], cells_across: int) -> np.ndarray:
    """Send Jeon's 1 µm field through a peer, and add its 1 µm intensities into the sensor's pixels."""
    x, heights = np.arange(1000) - 499.5, JEON.doe.height_map.height_nm
    aperture = np.hypot(x, x[:, None]) < 500
    cells = np.arange(cells_across + 1) - cells_across / 2
    pixels = (np.arange(JEON.size + 1)[:, None] - JEON.size / 2) * JEON.pixel_um
    overlap = (np.minimum(pixels[1:], cells[1:]) - np.maximum(pixels[:-1], cells[:-1])).clip(0)
    stack = []
    for nm in JEON.wavelengths.tolist():
        field = aperture * np.exp(2j * np.pi * (refractive_index("fused silica", nm) - 1) * heights / nm)
        stack.append(overlap @ intensity_of(field, nm * 1e-9) @ overlap.T / aperture.sum())
    return np.array(stack)


def lightpipes() -> Callable[[], np.ndarray]:
    import LightPipes

    def intensity(field: np.ndarray, wavelength: float) -> np.ndarray:
        beam = LightPipes.Begin(GRID * 1e-6, wavelength, GRID)
        beam.field = np.pad(field, (GRID - len(field)) // 2)
        return LightPipes.Intensity(LightPipes.Forvard(beam, 0.05))

    return lambda: peer_stack(intensity, GRID)


def torchoptics() -> Callable[[], np.ndarray]:
    import torch
    from torchoptics import Field

    def intensity(field: np.ndarray, wavelength: float) -> np.ndarray:
        beam = Field(torch.from_numpy(field).cfloat(), wavelength=wavelength, spacing=1e-6)
        arrived = beam.propagate_to_z(0.05, propagation_method="ASM", asm_pad=(GRID - len(field)) // 2)
        return arrived.intensity().numpy()

    return lambda: peer_stack(intensity, 1000)


if __name__ == "__main__":
    for name in ("Jeon 2019", "Xu 2023"):
        print(f"{name}, height map and first PSF: {timed(lambda name=name: first_look(name), 3)[0]:.2f} s")
    seconds, _ = timed(lambda: Design.preset("Xu 2023").psf())
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"Xu 2023, height map and 31 bands: {seconds:.2f} s, {peak / 1e9:.2f} GB at the process's peak\n")

    ours, stack = timed(lambda: Design.preset("Jeon 2019").psf().data, 5)
    print(f"{'Jeon 2019, 25 bands':32}{'seconds':>9}{'ratio':>8}{'relative L2':>13}")
    print(f"{'Pinwheel, with the height map':32}{ours:9.3f}")
    for peer in (lightpipes, torchoptics):
        seconds, theirs = timed(peer())
        difference = np.linalg.norm(stack - theirs) / np.linalg.norm(theirs)
        print(
            f"{f'{peer.__name__}, {GRID}-point grid':32}{seconds:9.3f}{seconds / ours:8.0f}{difference:13.2%}"
        )
