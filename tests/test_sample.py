import runpy

import numpy as np
from scipy.signal import fftconvolve

import napari_pinwheel as pw
from napari_pinwheel.sample import load_sample, sample_folder


def test_sample_is_small():
    assert sum(path.stat().st_size for path in sample_folder().iterdir()) < 5_000_000


def test_patches_hold_their_references():
    sample = load_sample()
    assert len(sample.references) == sample.rois.max() == 24
    for label, reference in enumerate(sample.references, start=1):
        expected = np.interp(sample.truth.wavelengths, reference.wavelengths, reference.values)
        np.testing.assert_allclose(
            sample.truth.data[:, sample.rois == label].mean(axis=1), expected, atol=1e-4
        )


def test_blurred_capture_is_the_truth_through_the_camera():
    sample = load_sample()
    green = fftconvolve(np.asarray(sample.truth.data), sample.camera.kernels[1], "valid", axes=(1, 2)).sum(
        axis=0
    )
    error = sample.blurred[32:-32, 32:-32, 1] / 65535 - green
    assert 0.0019 < np.sqrt(np.mean(error**2)) < 0.0021


def test_script_makes_the_shipped_files(tmp_path):
    runpy.run_path(str(sample_folder() / "make.py"))["main"](tmp_path)
    made = pw.read_image(tmp_path / "blurred.tif")
    np.testing.assert_allclose(made, load_sample().blurred.astype(float), atol=20)
    assert {path.name for path in tmp_path.iterdir()} <= {path.name for path in sample_folder().iterdir()}
