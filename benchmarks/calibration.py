"""What a calibrated camera loses to the true one on a simulated rig, and how long real captures take.

The rig (tests/calibration/rig.py) shares no code with the calibration. The scene is the sample's, or the
cubes named on the command line.
"""

import runpy
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import tifffile

import napari_pinwheel as pw
from napari_pinwheel.sample import load_sample

bench = runpy.run_path(str(Path(__file__).parents[1] / "tests" / "calibration" / "rig.py"))
Rig, write_dng = bench["Rig"], bench["write_dng"]
CAMERAS = {
    "3 wings, 6.22 um mosaic": (pw.SpiralDOE(), 6.22, "GRBG"),
    "3 wings, 12.44 um mosaic": (pw.SpiralDOE(), 12.44, "RGGB"),
    "2 wings, 12 um RGB": (pw.Design.preset("Xu 2023").doe, 12, None),
}
NM = np.arange(420, 661, 10.0)
REACH = 150


def seconds(work):
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def psnr(cube, truth):
    """The capture's exposure is arbitrary, so one gain is fitted."""
    gain = np.vdot(cube.data, truth) / np.vdot(cube.data, cube.data)
    return pw.compare_cubes(pw.Cube(cube.data * gain, NM), pw.Cube(truth, NM), peak=1).psnr


def accuracy(folder, scenes):
    print("PSNR in dB, true camera / calibrated camera")
    print(f"{'Camera':26}{'window':>8}{'calibrate':>11}{'blurred':>19}{'fusion':>19}")
    for name, (doe, pixel_um, bayer) in CAMERAS.items():
        whole = doe.psf(NM, pixel_um, 2 * REACH + 1)
        response = pw.builtin_response("Canon 5D Mark II")
        weights = pw.Camera(whole, response).clear_response
        rig = Rig(whole.data, weights, NM, scenes[0].shape[1:], (171, 233), bayer)
        frames = rig.write(folder / name / "pinholes")
        taken, camera = seconds(lambda: pw.calibrate(frames, frames.parent / "lamp.csv", bayer=bayer))  # noqa: B023
        half = camera.psf_shape[0] // 2
        window = whole.data[:, REACH - half : REACH + half + 1, REACH - half : REACH + half + 1]
        halo = 1 - window.sum(axis=(1, 2)) / whole.data.sum(axis=(1, 2))
        true = pw.Camera(pw.PSFStack(window, NM, halo=halo), response)
        options = {"bayer": bayer, "bits": 12, "dark": rig.dark(15)}
        scores = np.zeros((len(scenes), 2, 2))
        for scene, table in zip(scenes, scores, strict=True):
            pair = [
                pw.prepare_capture(rig.photograph(scene, clear=clear), **options) for clear in (False, True)
            ]
            for row, images in zip(table, (pair[:1], pair), strict=True):
                row[:] = [psnr(pw.reconstruct(each, *images), scene) for each in (true, camera)]
        cells = "".join(f"{first:11.2f} /{second:6.2f}" for first, second in scores.mean(axis=0))
        print(f"{name:26}{2 * half + 1:8}{taken:9.1f} s{cells}", flush=True)


def speed(folder):
    import rawpy

    counts = np.random.default_rng(0).integers(600, 9000, (3840, 5760), dtype=np.uint16)
    counts[1000:1200, 1000:1400] = 16383
    raw = write_dng(folder / "frame.dng", counts)
    tifffile.imwrite(folder / "frame.tif", counts)

    def develop():
        with rawpy.imread(str(raw)) as image:
            linear = {"gamma": (1, 1), "no_auto_bright": True, "output_bps": 16, "user_wb": [1, 1, 1, 1]}
            fastest = {"demosaic_algorithm": rawpy.DemosaicAlgorithm.LINEAR, "user_flip": 0}
            return image.postprocess(**linear, **fastest, output_color=rawpy.ColorSpace.raw) / np.float32(
                65535
            )

    print("\nA 22-megapixel capture")
    for name, work in {
        "LibRaw, bilinear": develop,
        "Pinwheel, DNG": lambda: pw.prepare_capture(raw),
        "Pinwheel, DNG binned by 2": lambda: pw.prepare_capture(raw, binning=2),
        "Pinwheel, mosaic TIFF": lambda: pw.prepare_capture(folder / "frame.tif", bayer="RGGB"),
    }.items():
        print(f"{name:26}{seconds(work)[0]:8.2f} s")


if __name__ == "__main__":
    cubes = [pw.read_cube(path) for path in sys.argv[1:]] or [load_sample().truth]
    scenes = [np.asarray(cube.data)[np.isin(cube.wavelengths, NM)].astype(np.float32) for cube in cubes]
    with tempfile.TemporaryDirectory() as scratch:
        accuracy(Path(scratch), [scene / scene.max() for scene in scenes])
        speed(Path(scratch))
