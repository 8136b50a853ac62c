"""The learned method's gain over the linear one, on cameras and kinds of scene that it was not trained on."""

import argparse
from pathlib import Path

import numpy as np
from scipy.ndimage import gaussian_filter
from skimage.data import stereo_motorcycle
from sklearn.datasets import load_sample_image

import napari_pinwheel as pw
from napari_pinwheel.core import decode_srgb
from napari_pinwheel.core.colour_science import load_colour
from napari_pinwheel.training.curves import Curves
from napari_pinwheel.training.general import hold_out

NM = np.arange(400, 701, 10.0)
SIDE = 320


def cameras(curves):
    """DOEs that are not in the training bank, on the sensors that training holds out."""
    sensors = hold_out(list(Curves.from_folder(curves).sensors.values()))[1]
    for wings, sensor in zip((1, 2, 4, 6), sensors, strict=False):
        psf = pw.SpiralDOE(1.3, 45, wings, (410, 690)).psf(NM, pixel_um=9, size=49)
        yield f"{wings} wing{'s' * (wings > 1)}", pw.Camera(psf, pw.Response(sensor, NM))
    yield "6 wings, monochrome", pw.Camera(psf, pw.Response(sensor.sum(axis=0), NM))


def unlike_scenes():
    """Simulate photographs that training lacks in Mallett and Yuksel's spectral basis, leaves, and a wall."""
    basis = load_colour().recovery.MSDS_BASIS_FUNCTIONS_sRGB_MALLETT2019
    primaries = np.stack([np.interp(NM, basis.wavelengths, curve) for curve in basis.values.T])
    park = load_sample_image("china.jpg")
    for name, photograph in (
        ("bright", park[:, 300:]),
        ("outdoor", park[100:]),
        ("flower", load_sample_image("flower.jpg")[50:, 160:]),
        ("indoor", stereo_motorcycle()[0][:, 300:]),
    ):
        yield name, np.einsum("cb,hwc->bhw", primaries, decode_srgb(photograph[:SIDE, :SIDE] / 255))
    leaf = np.interp(
        NM, [400, 490, 520, 550, 600, 670, 690, 700], [0.04, 0.05, 0.09, 0.14, 0.08, 0.04, 0.06, 0.13]
    )
    soil = np.interp(NM, [400, 700], [0.03, 0.14])
    cover = gaussian_filter(np.random.default_rng(0).normal(size=(SIDE, SIDE)), 12) > -0.01
    trees = np.pad(park[-100:, 350:, 1] / 255, (0, SIDE), "symmetric")[:SIDE, :SIDE]
    yield "vegetation", 6 * np.where(cover, leaf[:, None, None], soil[:, None, None]) * trees
    yield (
        "flat",
        np.interp(NM, [400, 700], [0.5, 0.8])[:, None, None] * np.linspace(0.9, 1, SIDE) * np.ones((SIDE, 1)),
    )


def scores(camera, scenes, noise):
    """Return the linear and learned PSNR, blur-only and then fusion."""
    rows = []
    for seed, scene in enumerate(scenes):
        pair = pw.simulate(camera, pw.Cube(scene, NM), read_noise=noise, seed=seed)
        errors = [
            pw.reconstruct(camera, *images, method=method).data - scene
            for images in (pair[:1], pair)
            for method in ("linear", "learned")
        ]
        rows.append([-10 * np.log10(np.mean(error**2, axis=(1, 2))).mean() for error in errors])
    return np.mean(rows, axis=0)


def show(label, values):
    cells = (f"{linear:.1f} | {learned - linear:+.1f}" for linear, learned in values.reshape(2, 2))
    print(f"| {label} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cubes", type=Path, help="a folder of TIFF cubes from 400 to 700 nm, by 10")
    parser.add_argument("curves", type=Path, help="the folder of curves that training was given")
    options = parser.parse_args()
    real = [np.asarray(pw.read_cube(path).data, np.float32) for path in sorted(options.cubes.glob("*.tif"))]
    real = [(cube / cube.max())[:, 90 : 90 + SIDE, 90 : 90 + SIDE] for cube in real]
    print("| | Blur-only, linear | Gain | Fusion, linear | Gain |\n|---|--:|--:|--:|--:|")
    rigs = dict(cameras(options.curves))
    for label, scene in unlike_scenes():
        show(f"Simulated {label} scene, 4 wings", scores(rigs["4 wings"], [scene], 0.005))
    for label, camera in rigs.items():
        show(f"Real scenes, {label}", scores(camera, real, 0.005))
    for noise in (0.001, 0.03):
        show(f"Real scenes, 4 wings, noise {noise}", scores(rigs["4 wings"], real, noise))
