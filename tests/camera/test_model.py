import subprocess
import sys

import dask.array as da
import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import fftconvolve

import napari_pinwheel as pw
from napari_pinwheel.camera import BUILTIN_RESPONSES, CameraOperator, simulation
from napari_pinwheel.core import decode_srgb

NM = np.array([430.0, 470, 540, 560, 650])
sides = st.integers(1, 8)


def random_camera(rng, rows=5, columns=4, channels=3, through_filters=False):
    psf = rng.random((len(NM), rows, columns))
    response = rng.random((channels, len(NM)))
    if through_filters:
        kernels = rng.random((channels, *psf.shape))
        return pw.Camera(pw.PSFStack(kernels, NM)), kernels
    return pw.Camera(pw.PSFStack(psf, NM), pw.Response(response, NM)), response[..., None, None] * psf


@given(sides, sides, st.sampled_from([1, 3]), st.booleans())
def test_the_operator_is_scipys_convolution(rows, columns, channels, through_filters):
    rng = np.random.default_rng(0)
    camera, kernels = random_camera(rng, rows, columns, channels, through_filters)
    scene = rng.random((len(NM), 19, 22), dtype=np.float32)
    expected = fftconvolve(scene[None], kernels, mode="full", axes=(2, 3)).sum(axis=1)
    expected = expected[:, rows - 1 : 19, columns - 1 : 22] / kernels.sum(axis=(1, 2, 3)).max()
    image = CameraOperator(camera, device="cpu").forward(torch.from_numpy(scene))
    np.testing.assert_allclose(image, expected, atol=1e-5)


@given(sides, sides, st.sampled_from(["blurred", "clear"]))
def test_adjoint(rows, columns, view):
    rng = np.random.default_rng(1)
    operator = CameraOperator(random_camera(rng, rows, columns)[0], view, "cpu")
    scene = torch.from_numpy(rng.standard_normal((len(NM), 17, 20), dtype=np.float32))
    image = operator.forward(scene)
    other = torch.from_numpy(rng.standard_normal(image.shape, dtype=np.float32))
    assert float((image * other).sum()) == pytest.approx(
        float((scene * operator.adjoint(other)).sum()), abs=1e-3
    )


@pytest.mark.parametrize("size", [4, 5])
def test_a_point_becomes_the_psf_centred_on_half_its_size(size):
    psf = np.random.default_rng(2).random((1, size, size))
    camera = pw.Camera(pw.PSFStack(psf, [550]), pw.Response([[1.0]], [550]))
    scene = np.zeros((1, 21, 21))
    scene[0, 10, 10] = 1
    blurred, clear = pw.simulate(camera, pw.Cube(scene, [550]), read_noise=0)
    window = slice(10 - size // 2, 10 - size // 2 + size)
    np.testing.assert_allclose(blurred[window, window], psf[0] / psf.sum(), atol=1e-6)
    np.testing.assert_allclose(clear, scene[0])


def test_simulated_noise_has_its_stated_variance():
    camera = random_camera(np.random.default_rng(3), channels=1)[0]
    cube = pw.Cube(np.full((len(NM), 200, 200), 0.4), NM)
    blurred, clear = pw.simulate(camera, cube, read_noise=0.01, full_well=2000, encoding="srgb")
    for image in (decode_srgb(blurred), decode_srgb(clear)):
        assert image.mean() == pytest.approx(0.4, abs=1e-3)
        assert image.var() == pytest.approx(0.01**2 + 0.4 / 2000, rel=0.03)
    assert abs(np.corrcoef(blurred.ravel(), clear.ravel())[0, 1]) < 0.02


def test_a_lazy_cube_simulated_in_strips_gives_the_same_capture(monkeypatch):
    rng = np.random.default_rng(4)
    camera, nm = random_camera(rng)[0], np.arange(400, 701, 4)
    counts = rng.integers(0, 65536, (len(nm), 30, 20), np.uint16)
    whole = pw.simulate(camera, pw.Cube(counts / 65535, nm), encoding="srgb")
    monkeypatch.setattr(simulation, "STRIP_PIXELS", 140)
    done = []
    lazy = pw.Cube(da.from_array(counts, (7, 11, 20)), nm)
    np.testing.assert_allclose(
        pw.simulate(camera, lazy, encoding="srgb", progress=done.append), whole, atol=1e-5
    )
    assert done == sorted(set(done))
    assert (done[0], done[-1]) == (0, 1)
    assert len(done) > 2 * (len(NM) + 5)


@pytest.mark.parametrize("name", BUILTIN_RESPONSES)
def test_builtin_responses_are_red_green_blue_on_any_grid(name):
    nm = np.arange(405, 700, 7.0)
    camera = pw.Camera(pw.PSFStack(np.ones((len(nm), 1, 1)), nm), pw.builtin_response(name))
    np.testing.assert_allclose(nm[camera.clear_response.argmax(axis=1)], [600, 535, 455], atol=20)
    assert camera.clear_response.sum(axis=1).max() == pytest.approx(1)
    assert camera.notes == ()


def test_loading_colour_science_leaves_numpys_printing_alone():
    code = (
        "import numpy, napari_pinwheel as pw; pw.builtin_response('Nikon 5100'); print(numpy.float64(1 / 3))"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert printed.strip() == repr(1 / 3)


def test_a_response_on_uneven_bands_is_their_weights_and_says_so():
    nm = [400, 410, 420, 470, 520]
    psf = pw.PSFStack(np.ones((5, 1, 1)), nm)
    own, curve = (pw.Camera(psf, pw.Response(np.ones(len(grid)), grid)) for grid in (nm, [300, 800]))
    np.testing.assert_allclose(own.clear_response[0], 0.2)
    np.testing.assert_allclose(curve.clear_response[0], np.array([10, 10, 30, 50, 50]) / 150)
    assert "uneven" in own.notes[0] and not curve.notes


def test_bands_that_the_response_lacks_are_named():
    camera = pw.Camera(pw.PSFStack(np.ones((5, 3, 3)), NM), pw.Response([[1, 1]], [450, 600]))
    assert "430 nm, 650 nm" in camera.notes[0]


@pytest.mark.parametrize(
    ("psf", "response", "words"),
    [
        (np.zeros((5, 3, 3)), ([[1, 1]], [400, 700]), "all zero"),
        (np.full((5, 3, 3), np.nan), ([[1, 1]], [400, 700]), "NaN"),
        (np.ones((5, 3, 3)), ([[1, 1]], [800, 900]), "do not overlap"),
        (np.ones((5, 3, 3)), None, "needs the sensor's response"),
        (np.ones((3, 5, 3, 3)), ([[1, 1]], [400, 700]), "already includes"),
        (np.ones((4, 3, 3)), ([[1, 1]], [400, 700]), "4 bands but 5 wavelengths"),
    ],
)
def test_bad_cameras_name_the_cause(psf, response, words):
    with pytest.raises(pw.PinwheelError, match=words):
        pw.Camera(pw.PSFStack(psf, NM), response and pw.Response(*response))
