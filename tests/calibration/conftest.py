import runpy
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import napari_pinwheel as pw
from napari_pinwheel.sample import load_sample

NM = np.array([440.0, 480, 520, 560, 600, 640])


@pytest.fixture(scope="session")
def bench():
    return SimpleNamespace(**runpy.run_path(str(Path(__file__).with_name("rig.py"))))


@pytest.fixture(scope="session")
def write_dng(bench):
    return bench.write_dng


@pytest.fixture(scope="session")
def lens():
    """A function for analytic PSFs: a bar that turns and drifts with wavelength, in a wide halo."""

    def psfs(size=101, offset=(0, 0), halo_width=14):
        rows, columns = np.indices((size, size)) - size // 2 - np.reshape(offset, (2, 1, 1))
        halo = np.exp(-(rows**2 + columns**2) / (2 * halo_width**2)) / (2 * np.pi * halo_width**2)
        result = []
        for angle, drift, share in zip((NM - 440) / 80, [-2, -1, 0, 0, 1, 2], (NM - 300) / 1000, strict=True):
            along = rows * np.sin(angle) + (columns - drift) * np.cos(angle)
            across = rows * np.cos(angle) - (columns - drift) * np.sin(angle)
            bar = np.exp(-0.5 * ((along / 3.5) ** 2 + (across / 1.5) ** 2)) / (2 * np.pi * 3.5 * 1.5)
            result.append((1 - share) * bar + share * halo)
        return np.array(result)

    return psfs


@pytest.fixture(scope="session")
def make_rig(bench, lens):
    response = np.exp(-0.5 * ((NM - [[610], [535], [455]]) / 38) ** 2) * [[0.6], [1], [0.8]] + 0.01

    def make(**changes):
        usual = {
            "psfs": lens(),
            "response": response,
            "wavelengths": NM,
            "shape": (130, 150),
            "spot": (61, 80),
        }
        return bench.Rig(**usual | changes)

    return make


@pytest.fixture(scope="session")
def pinholes(make_rig, tmp_path_factory):
    """A folder of mosaic frames that no test changes, with lamp.csv beside it."""
    return make_rig().write(tmp_path_factory.mktemp("bench") / "pinholes")


@pytest.fixture(scope="session")
def calibrated(pinholes):
    return pw.calibrate(pinholes, pinholes.parent / "lamp.csv", bayer="GRBG", size=31)


@pytest.fixture(scope="session")
def chart(bench, tmp_path_factory):
    """The sample's chart under a warm light, and a camera whose stated response is off."""
    sample = load_sample()
    nm, true = sample.camera.wavelengths, sample.camera.clear_response.astype(np.float64)
    psf = sample.camera.psf.data[:, 20:45, 20:45]
    psf = psf / psf.sum(axis=(1, 2), keepdims=True)
    light = 0.5 + (nm - 420) / 480
    scene = np.asarray(sample.truth.data, dtype=np.float64)[:, 152:, :290] * light[:, None, None]
    rig = bench.Rig(psf, true, nm, scene.shape[1:], bayer=None)
    counts = (rig.photograph(scene * np.linspace(0.9, 1.1, 290)) - rig.dark(15).astype(np.float32)) / 4095
    stated = (
        np.array([np.interp(nm, nm + 6, curve) for curve in true]) * [[1.15], [1], [0.9]] * (nm / 540) ** 0.7
    )
    folder = tmp_path_factory.mktemp("chart")
    pw.write_image(folder / "chart.tif", counts)
    pw.write_spectra(folder / "light.csv", [pw.Spectrum(light, nm, name="light")])
    stack = pw.PSFStack(psf, nm, name="psf")
    camera = pw.Camera(stack, pw.Response(stated, nm, name="stated"))
    pw.write_camera(folder / "camera.ome.tif", camera)
    return SimpleNamespace(
        folder=folder,
        capture=counts,
        light=folder / "light.csv",
        camera=camera,
        true=pw.Camera(stack, pw.Response(true, nm)),
        corners=[(18, 26), (180, 272), (18, 272), (180, 26)],
        labels=sample.rois[152:, :290],
    )
