"""Time `reconstruct` in FFT units, which carry over between machines better than seconds do."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

import napari_pinwheel as pw
from napari_pinwheel.reconstruction.posterior import cached_posterior
from napari_pinwheel.reconstruction.system import cached_system
from napari_pinwheel.sample import load_sample, sample_folder

SHAPES = ((960, 1440), (333, 517))


def seconds(work, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


def captures(sample, shape):
    """Simulate a frame of the sample's scene, mirrored to fill it."""
    scene = np.asarray(sample.truth.data)
    extra = [(0, 0), *((0, max(size - have, 0)) for size, have in zip(shape, scene.shape[1:], strict=True))]
    scene = np.pad(scene, extra, mode="symmetric")[:, : shape[0], : shape[1]]
    return pw.simulate(sample.camera, pw.Cube(scene, sample.truth.wavelengths), read_noise=0.005)


def time_method(camera, images, method):
    def cached():
        pw.reconstruct(camera, *images, method=method, device="cpu")

    def first():
        cached_system.cache_clear()
        cached_posterior.cache_clear()
        cached()

    return seconds(first, 2), seconds(cached)


def time_command(image):
    with tempfile.TemporaryDirectory() as name:
        folder, sample = Path(name), sample_folder()
        pw.write_image(folder / "blurred.tif", image)
        command = [Path(sys.executable).with_name("pinwheel"), "reconstruct", folder / "blurred.tif"]
        command += ["--psf", sample / "psf.ome.tif", "--response", sample / "response.csv"]
        command += ["-o", folder / "cube.ome.tif", "--force"]
        return seconds(lambda: subprocess.run(command, check=True, capture_output=True), 2)


def main():
    sample = load_sample()
    values = torch.randn(25, 960, 1440)
    unit = seconds(lambda: torch.fft.irfft2(torch.fft.rfft2(values)), 5)
    print(
        f"{torch.get_num_threads()} threads. One unit, irfft2(rfft2(x)) of 25 x 960 x 1440, is {unit:.2f} s."
    )
    for shape in SHAPES:
        pair = captures(sample, shape)
        for mode, images in (("blur-only", pair[:1]), ("fusion", pair)):
            for method in ("linear", "learned"):
                first, cached = time_method(sample.camera, images, method)
                print(
                    f"{shape[1]} x {shape[0]} {mode:10}{method:8} first call {first:5.2f} s "
                    f"({first / unit:4.1f} units), cached {cached:5.2f} s ({cached / unit:4.1f} units)",
                    flush=True,
                )
        print(f"{shape[1]} x {shape[0]} blur-only, whole command {time_command(pair.blurred):.1f} s")


if __name__ == "__main__":
    main()
