"""What holds for every method that needs no training by the user."""

import json

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import fftconvolve

import napari_pinwheel as pw
from napari_pinwheel.core import as_fraction, encode_srgb

METHODS = pytest.mark.parametrize("method", ["linear", "learned"])
MODES = pytest.mark.parametrize("views", [["blurred"], ["blurred", "clear"], ["clear"]], ids="+".join)
CROP = np.s_[100:260, 120:320]


@pytest.fixture(scope="module")
def images(sample):
    return {"blurred": as_fraction(sample.blurred[CROP]), "clear": as_fraction(sample.clear[CROP])}


def psnr(cube, truth):
    return -10 * np.log10(((np.asarray(cube) - truth) ** 2).mean(axis=(1, 2))).mean()


def spiral_camera(nm, response, size=21):
    psf = pw.SpiralDOE(0.5, 20, 3, (420, 660), feature_um=2).psf(nm, pixel_um=12, size=size)
    return pw.Camera(psf, response)


def photograph(camera, scene, noise=0.003):
    blurred = np.stack(
        [fftconvolve(scene, k, mode="same", axes=(1, 2)).sum(axis=0) for k in camera.kernels], -1
    )
    images = {"blurred": blurred, "clear": np.einsum("cb,bhw->hwc", camera.clear_response, scene)}
    rng = np.random.default_rng(0)
    return {
        view: (image + rng.normal(0, noise, image.shape))[16:-16, 16:-16] for view, image in images.items()
    }


def test_the_default_is_learned_and_beats_linear(sample, images):
    truth = as_fraction(sample.truth.data)[:, *CROP]
    for given_images in ({"blurred": images["blurred"]}, images):
        cube = pw.reconstruct(sample.camera, **given_images)
        linear = psnr(pw.reconstruct(sample.camera, **given_images, method="linear").data, truth)
        assert cube.provenance["method"] == "learned"
        assert linear > 25
        assert psnr(cube.data, truth) > linear + 1


@METHODS
@MODES
@pytest.mark.parametrize("factor", [2, 2.0**-40])
def test_exposure_only_scales_the_cube(sample, images, method, views, factor):
    first, second = (
        pw.reconstruct(sample.camera, **{view: images[view] * gain for view in views}, method=method).data
        for gain in (1, factor)
    )
    np.testing.assert_allclose(second / factor, first, atol=1e-4)


@METHODS
@MODES
def test_an_even_scene_comes_back_even_and_explains_its_image(sample, method, views):
    camera = sample.camera
    flat = {"blurred": camera.kernels.sum(axis=(1, 2, 3)), "clear": camera.clear_response.sum(axis=1)}
    cube = pw.reconstruct(
        camera, **{view: np.tile(0.5 * flat[view], (80, 90, 1)) for view in views}, method=method
    )
    spectrum = cube.data.mean(axis=(1, 2))
    assert cube.data.std(axis=(1, 2)).max() < 0.02
    np.testing.assert_allclose(camera.clear_response @ spectrum, 0.5 * flat["clear"], atol=0.01)
    np.testing.assert_allclose(spectrum[~cube.poorly_measured], 0.5, atol=0.1)


@METHODS
@MODES
def test_a_black_image_gives_a_black_cube(sample, method, views):
    cube = pw.reconstruct(sample.camera, **dict.fromkeys(views, np.zeros((70, 71, 3))), method=method)
    assert cube.shape == (25, 70, 71)
    assert not cube.data.any()
    json.dumps(cube.provenance, allow_nan=False)


@settings(max_examples=10)
@given(
    st.integers(17, 50),
    st.integers(17, 50),
    st.integers(1, 8),
    st.sampled_from([1, 3, 4]),
    st.integers(1, 9),
    st.booleans(),
)
def test_any_size_sensor_and_bands(rows, columns, side, channels, bands, paired):
    rng = np.random.default_rng(0)
    nm = np.sort(rng.choice(np.arange(350, 1000, 5.0), bands, replace=False))
    camera = pw.Camera(
        pw.PSFStack(rng.random((bands, side, 9 - side)), nm), pw.Response(rng.random((channels, bands)), nm)
    )
    scene = 0.5 + 0.2 * np.sin(np.arange(rows)[:, None] / 4 + np.arange(columns) / 5) * np.ones((bands, 1, 1))
    blurred, clear = pw.simulate(camera, pw.Cube(scene, nm))
    cube = pw.reconstruct(camera, blurred, clear if paired else None)
    assert cube.shape == (bands, rows, columns)
    assert np.abs(pw.simulate(camera, cube, read_noise=0).blurred - blurred).mean() < 0.02


@METHODS
def test_bands_that_the_sensor_barely_sees_are_marked(method):
    nm = np.arange(380, 781, 20.0)
    camera = spiral_camera(nm, pw.builtin_response("Nikon 5100"))
    scene = np.random.default_rng(0).random((1, 12, 12)).repeat(8, 1).repeat(8, 2) * np.ones((len(nm), 1, 1))
    cube = pw.reconstruct(camera, **photograph(camera, scene), method=method)
    assert cube.poorly_measured[(nm <= 400) | (nm >= 700)].all()
    assert not cube.poorly_measured[(nm >= 440) & (nm <= 620)].any()
    assert any("barely measures" in note and "780 nm" in note for note in cube.notes)


@pytest.mark.parametrize("views", [["blurred"], ["blurred", "clear"]], ids="+".join)
@pytest.mark.parametrize("dimming", [0.02, 0.003])
def test_a_glint_in_a_dim_scene_stays_bounded(sample, views, dimming):
    scene = dimming * as_fraction(sample.truth.data)[:, *CROP]
    scene[:, 70:72, 90:92] = 0.9
    images = photograph(sample.camera, scene, noise=1e-4)
    learned, linear = (
        pw.reconstruct(sample.camera, **{view: images[view] for view in views}, method=method, align=False)
        for method in ("learned", "linear")
    )
    truth = scene[:, 16:-16, 16:-16]
    assert np.abs(learned.data).max() < 1.5
    assert np.abs(learned.data - truth).mean() < np.abs(linear.data - truth).mean()


@pytest.mark.parametrize(("first", "last", "method"), [(400, 880, "learned"), (620, 980, "linear")])
def test_a_camera_that_sees_infrared_explains_its_images(sample, first, last, method):
    nm = np.linspace(first, last, 25)
    peaks = first + (last - first) * np.array([[0.75], [0.45], [0.2]])
    response = pw.Response(np.exp(-0.5 * ((nm - peaks) * 7 / (last - first)) ** 2), nm)
    camera = pw.Camera(pw.PSFStack(sample.camera.psf.data, nm), response)
    scene = as_fraction(sample.truth.data)[:, *CROP]
    images, truth = photograph(camera, scene), scene[:, 16:-16, 16:-16]
    cube = pw.reconstruct(camera, **images)
    assert cube.provenance["method"] == method
    assert cube.provenance["residual_over_noise"] < 1.5
    assert psnr(cube.data, truth) >= psnr(pw.reconstruct(camera, **images, method="linear").data, truth)


def test_a_stack_far_off_centre_is_named(sample, images):
    def notes(shift):
        psf = pw.PSFStack(np.roll(sample.camera.psf.data, shift, axis=2), sample.camera.wavelengths)
        camera = pw.Camera(psf, sample.camera.response)
        return " ".join(pw.reconstruct(camera, images["blurred"], method="linear").notes)

    assert "off centre" in notes(10)
    assert "off centre" not in notes(0)


@pytest.mark.parametrize("region", [None, np.s_[20:150, 30:190]])
def test_a_clipped_patch_is_named_and_is_refused_as_the_white(sample, tmp_path, region):
    scene = np.full((25, 192, 232), 0.3)
    scene[:, 56:116, 66:126] = 1.3
    images = photograph(sample.camera, scene)
    stored = {view: (65535 * image.clip(0, 1)).astype(np.uint16) for view, image in images.items()}
    pw.reconstruct(sample.camera, **stored, method="linear", region=region, output=tmp_path / "a.hdr")
    cube, corner = pw.read_cube(tmp_path / "a.hdr"), (20, 30) if region else (0, 0)
    white, grey = (
        pw.ROI("rectangle", np.subtract(box, corner))
        for box in ([(55, 65), (85, 95)], [(55, 135), (85, 165)])
    )
    bright, dim = pw.roi_spectra(cube, [white, grey])
    assert (bright.clipped, dim.clipped) == (1, 0)
    assert "clipped" in bright.notes[0] and not dim.notes
    with pytest.raises(pw.PinwheelError, match="white was clipped"):
        pw.to_reflectance(cube, white)
    assert pw.to_reflectance(cube, grey, white_reflectance=0.3).unit == "reflectance"


def test_metamers_come_out_closer_to_their_own_spectra():
    nm = np.arange(420, 661, 10.0)
    camera = spiral_camera(nm, pw.builtin_response("Nikon 5100"), size=33)
    response = camera.clear_response
    wave = np.sin((nm - 420) / 18)
    hidden = wave - np.linalg.pinv(response) @ response @ wave
    spectra = 0.45 + 0.2 * np.array([hidden, -hidden])
    scene = np.full((len(nm), 192, 480), 0.03)
    scene[:, 40:152, 40:240], scene[:, 40:152, 240:440] = spectra[..., None, None]
    cube = pw.reconstruct(camera, **photograph(camera, scene))
    for columns, own, other in ((np.s_[24:224], *spectra), (np.s_[224:424], *spectra[::-1])):
        found = cube.data[:, 24:136, columns].mean(axis=(1, 2))
        assert np.linalg.norm(found - own) < 0.85 * np.linalg.norm(found - other)


def test_encodings_alpha_and_files_give_the_same_cube(sample, images, tmp_path):
    stored = (255 * encode_srgb(images["blurred"])).round().astype(np.uint8)
    cube = pw.reconstruct(sample.camera, stored, method="linear")
    assert cube.provenance["encoding"] == {"blurred": "srgb"}
    assert any("blurred image" in note and "sRGB" in note for note in cube.notes)
    linear = pw.reconstruct(sample.camera, images["blurred"], method="linear")
    assert linear.provenance["encoding"] == {"blurred": "linear"}
    assert psnr(cube.data, linear.data) > 38
    pw.write_image(tmp_path / "a.png", stored)
    for same in (tmp_path / "a.png", np.dstack([stored, np.full(stored.shape[:2], 200, np.uint8)])):
        np.testing.assert_array_equal(pw.reconstruct(sample.camera, same, method="linear").data, cube.data)


def test_wide_integers_say_what_counts_as_one(sample, images):
    counts = (4000 * images["blurred"]).astype(np.int32)
    cube = pw.reconstruct(sample.camera, counts, method="linear")
    assert any("int32" in note and "2.15e+09" in note for note in cube.notes)
    scaled = pw.reconstruct(sample.camera, counts, bits=12, method="linear")
    difference = np.abs(cube.data * 2**31 / 4095 - scaled.data)
    assert difference[:, 40:-40, 40:-40].max() < 2e-4
    assert difference.max() < 0.02  # The padding's solver magnifies rounding, near the edges.


def test_the_cube_records_how_it_was_made(sample, images):
    made = pw.reconstruct(
        sample.camera, images["blurred"] + np.random.default_rng(0).normal(0, 0.02, (160, 200, 3))
    ).provenance
    assert made["version"] == pw.__version__
    assert made["camera"]["fingerprint"] == sample.camera.fingerprint
    assert made["noise"]["blurred"] == pytest.approx(0.02, rel=0.08)
    assert made["residual_over_noise"] == pytest.approx(1, abs=0.15)


def test_nothing_of_the_users_is_changed(sample, images):
    blurred, clear = images["blurred"].clip(max=0.5), 0.7 * np.roll(images["clear"], 3, axis=1)
    blurred.flags.writeable = clear.flags.writeable = False
    state = torch.get_rng_state()
    cube = pw.reconstruct(sample.camera, blurred, clear)
    assert "homography" in cube.provenance["corrections"]
    assert torch.equal(torch.get_rng_state(), state)
    assert torch.is_grad_enabled()


@METHODS
def test_progress_rises_to_one_and_can_cancel(sample, images, method):
    seen = []
    pw.reconstruct(sample.camera, **images, method=method, progress=seen.append)
    assert seen == sorted(seen)
    assert (seen[0], seen[-1]) == (0, 1)

    def cancel(fraction):
        if fraction > 0.2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        pw.reconstruct(sample.camera, **images, method=method, progress=cancel)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({}, "no image"),
        ({"blurred": np.ones((80, 80))}, "1 channel but the camera has 3"),
        ({"blurred": np.linspace(0, 1, 80 * 80 * 4).reshape(80, 80, 4)}, "4 channels but the camera has 3"),
        ({"blurred": np.ones((3, 80, 80))}, "80 channels"),
        ({"blurred": np.ones((2, 80, 80, 3))}, "rows, columns"),
        ({"blurred": np.ones((20, 80, 3))}, "smaller than the PSF"),
        ({"clear": np.full((80, 80, 3), np.nan)}, "clear image holds NaN"),
        ({"blurred": np.ones((80, 80, 3)), "clear": np.ones((80, 90, 3))}, "80 x 80.*80 x 90"),
        ({"blurred": np.ones((80, 80, 3)), "clear": np.ones((80, 90, 3)), "align": False}, "same size"),
        ({"blurred": np.ones((80, 80, 3)), "clear": np.zeros((80, 80, 3))}, "clear image is black"),
        ({"blurred": np.full((80, 80, 3), 200.0), "encoding": "srgb"}, "0 to 1"),
        ({"blurred": np.ones((80, 80, 3)), "method": "best"}, "linear"),
        ({"blurred": np.ones((80, 80, 3)), "noise": -1}, "noise"),
        ({"blurred": np.broadcast_to(np.uint8(1), (20_000, 20_000, 3))}, "limit"),
        ({"blurred": "missing.tif"}, "no file"),
    ],
)
def test_bad_input_names_the_cause(sample, arguments, words):
    with pytest.raises(pw.PinwheelError, match=words):
        pw.reconstruct(sample.camera, **arguments)


def test_a_cleaner_image_through_a_wide_psf_gives_a_better_cube(sample):
    """It ties the padding's pixels together far more tightly, so they are slow to settle."""
    nm = sample.camera.wavelengths
    places = np.add.outer(1j * np.arange(-32, 33), np.arange(-32, 33))
    tips = 22 * np.exp(1j * np.linspace(0, 2.8, len(nm)))[:, None, None]
    wings = sum(np.exp(-(np.abs(places - side * tips) ** 2) / 30) for side in (-1, 1))
    camera = pw.Camera(pw.PSFStack(wings, nm), sample.camera.response)
    scene = as_fraction(sample.truth.data)[:, 60:292, 100:332]
    noisy, clean = (
        pw.reconstruct(camera, photograph(camera, scene, noise)["blurred"][16:-16, 16:-16], method="linear")
        for noise in (5e-3, 1e-4)
    )
    truth = scene[:, 32:-32, 32:-32]
    assert psnr(clean.data, truth) > psnr(noisy.data, truth)


@pytest.mark.parametrize("exposure", [1, 0.9, 0.77])
def test_a_clean_monochrome_image_stays_bounded_however_it_rounds(sample, exposure):
    nm, scene = sample.camera.wavelengths, exposure * as_fraction(sample.truth.data)[:, *CROP]
    grey = pw.Camera(sample.camera.psf, pw.Response(sample.camera.clear_response[1:2], nm))
    cube = pw.reconstruct(grey, photograph(grey, scene, 1e-4)["blurred"])
    assert psnr(cube.data, scene[:, 16:-16, 16:-16]) > 20


def test_a_poor_fit_is_a_wrong_camera_and_not_a_clean_image(sample):
    nm, scene = sample.camera.wavelengths, as_fraction(sample.truth.data)[:, *CROP]
    grey = pw.Camera(sample.camera.psf, pw.Response(np.ones((1, len(nm))), nm))
    right = pw.reconstruct(grey, photograph(grey, scene, 1e-4)["blurred"])
    assert right.provenance["residual_over_noise"] > 2
    assert not right.provenance["poor_fit"] and "poor fit" not in " ".join(right.notes)
    backwards = pw.Camera(pw.PSFStack(sample.camera.psf.data[::-1], nm), sample.camera.response)
    wrong = pw.reconstruct(backwards, **photograph(sample.camera, scene, 1e-4), align=False)
    assert wrong.provenance["poor_fit"] and "poor fit" in " ".join(wrong.notes)


@pytest.mark.parametrize(
    ("nm", "method"),
    [([532, 633], "linear"), (range(500, 561, 5), "linear"), (range(450, 651, 50), "learned")],
)
def test_bands_that_the_channels_tell_apart_need_no_weights(nm, method):
    camera = spiral_camera(list(nm), pw.builtin_response("Nikon 5100"))
    cube = pw.reconstruct(camera, np.random.default_rng(0).random((32, 32, 3)))
    assert cube.provenance["method"] == method
    assert ("linear method was used" in " ".join(cube.notes)) == (method == "linear")
