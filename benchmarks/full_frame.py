"""Time and peak memory of `pinwheel reconstruct` up to Jeon's 5760 x 3840 frame. Linux or macOS.

The captures are the simulated sample's, mirrored to fill each frame. Arguments go on to the command,
such as `--method linear` or `--region 400:800,600:1200`. `--blur-only` leaves out the clear image,
and `--misaligned` moves it by 4 pixels and darkens it by 30%.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile

import napari_pinwheel as pw
from napari_pinwheel.sample import load_sample, sample_folder

SHAPES = ((960, 1440), (1920, 2880), (3840, 5760))
COMMAND = (sys.executable, "-c", "from napari_pinwheel.cli import main; main()", "reconstruct")
# The system counts peak memory in bytes on macOS, and in KiB on Linux.
MEMORY_UNIT = 1 if sys.platform == "darwin" else 2**10


def periodic_scene(sample):
    """Return the noise-free captures of one period of the mirrored scene, and that period."""
    truth = np.asarray(sample.truth.data)
    period = np.pad(truth, [(0, 0), *((0, side) for side in truth.shape[1:])], mode="symmetric")
    margin = max(sample.camera.psf_shape)
    wide = np.pad(period, [(0, 0), (margin, margin), (margin, margin)], mode="wrap")
    captures = pw.simulate(sample.camera, pw.Cube(wide, sample.truth.wavelengths), read_noise=0)
    return {view: image[margin:-margin, margin:-margin] for view, image in captures._asdict().items()}, period


def write_capture(path, period, shape, random):
    """Write it in strips, since a child's peak memory can count its parent's."""
    image = tifffile.memmap(path, shape=(*shape, 3), dtype=np.uint16, photometric="rgb")
    strip = period.take(np.arange(shape[1]), axis=1, mode="wrap")
    for top in range(0, shape[0], len(strip)):
        noisy = 0.8 * strip + 0.002 * random.standard_normal(strip.shape, np.float32)
        image[top : top + len(strip)] = (65535 * noisy.clip(0, 1)).round()[: shape[0] - top]
    image.flush()


def error(path, period):
    cube = pw.read_cube(path)
    top, left = (start for start, _ in cube.provenance.get("region", [(0, 0)] * 2))
    rows, columns = np.arange(0, cube.shape[1], 97), np.arange(cube.shape[2])
    truth = 0.8 * period.take(top + rows, axis=1, mode="wrap").take(left + columns, axis=2, mode="wrap")
    return np.sqrt(np.mean((cube.data[:, rows] - truth) ** 2))


def measure(folder, shape, captures, period, arguments):
    random = np.random.default_rng(0)
    for view, image in captures.items():
        write_capture(folder / f"{view}.tif", image, shape, random)
    camera = ["--psf", sample_folder() / "psf.ome.tif", "--response", sample_folder() / "response.csv"]
    clear = ["--clear", "clear.tif"] if "clear" in captures else []
    command = [*COMMAND, "blurred.tif", *clear, *camera, "-o", "cube.ome.tif", "--force", *arguments]
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    seconds, megapixels = time.perf_counter() - start, shape[0] * shape[1] / 1e6
    if status:
        sys.exit("The command failed.")
    cpu = usage.ru_utime + usage.ru_stime
    print(
        f"{shape[1]:>5} x {shape[0]:<5}{seconds:9.1f}{cpu:9.1f}{cpu / megapixels:12.2f}"
        f"{usage.ru_maxrss * MEMORY_UNIT / 2**30:10.2f}{error(folder / 'cube.ome.tif', period):11.4f}",
        flush=True,
    )


if __name__ == "__main__":
    captures, period = periodic_scene(load_sample())
    arguments = [argument for argument in sys.argv[1:] if argument not in ("--blur-only", "--misaligned")]
    if "--misaligned" in sys.argv:
        captures["clear"] = 0.7 * np.roll(captures["clear"], 4, axis=1)
    if "--blur-only" in sys.argv:
        del captures["clear"]
    print(f"{'frame':^13}{'wall s':>9}{'CPU s':>9}{'CPU s / MP':>12}{'peak GiB':>10}{'RMS error':>11}")
    with tempfile.TemporaryDirectory() as name:
        for shape in SHAPES:
            measure(Path(name), shape, captures, period, arguments)
