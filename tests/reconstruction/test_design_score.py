from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import tifffile
from scipy.signal import fftconvolve

import napari_pinwheel as pw
from napari_pinwheel.reconstruction.design_score import overall_error, sweep_values

NM = np.arange(400, 701, 10)
SENSOR = pw.Response(np.exp(-(((NM - np.array([[600], [540], [460]])) / 45) ** 2)), NM)
SMALL = pw.Design.preset("Jeon 2019").replace(feature_um=5, size=33, band_step_nm=20)


def test_fusion_beats_either_image_alone_in_every_band():
    score = pw.score_design(SMALL, SENSOR)
    assert (score.fusion.values < np.minimum(score.blur_only.values, score.clear.values)).all()


def test_light_lost_to_the_halo_counts_as_noise_in_the_blurred_image_alone():
    whole = replace(SMALL.psf(), halo=None)
    lossy = pw.score_design(replace(whole, halo=np.full(13, 0.75)), SENSOR, 0.01)
    same, noisier = (pw.score_design(whole, SENSOR, noise) for noise in (0.01, 0.04))
    np.testing.assert_allclose(lossy.blur_only.values, noisier.blur_only.values, rtol=1e-4)
    np.testing.assert_allclose(lossy.clear.values, same.clear.values)
    assert overall_error(same.fusion) < overall_error(lossy.fusion) < overall_error(noisier.fusion)


def test_a_tiny_window_does_not_pass_for_a_sharp_lens():
    sweep = pw.sweep_design(SMALL.replace(diameter_mm=2), {"size": [1, 33]}, SENSOR, mode="blur-only")
    assert sweep.best.size == 33


def test_a_sweep_holds_each_designs_own_score_and_picks_the_least():
    seen = []
    values = {"wings": [1, 3], "levels": [2, 1, 16]}
    sweep = pw.sweep_design(SMALL, values, SENSOR, mode="blur-only", progress=seen.append)
    alone = pw.score_design(SMALL.replace(wings=3, levels=2), SENSOR)
    assert sweep.errors[1, 0] == pytest.approx(overall_error(alone.blur_only))
    assert np.isnan(sweep.errors[:, 1]).all() and "2 of 6" in sweep.notes[1]
    assert overall_error(pw.score_design(sweep.best, SENSOR).blur_only) == pytest.approx(
        np.nanmin(sweep.errors)
    )
    assert seen == sorted(seen) and seen[-1] == 1


def test_sweeping_the_range_keeps_the_bands():
    sweep = pw.sweep_design(SMALL, {"range_end_nm": [500, 600]}, SENSOR)
    np.testing.assert_array_equal(sweep.best.wavelengths, SMALL.wavelengths)


def test_whole_parameters_get_whole_distinct_values():
    assert sweep_values("wings", 4, 2, 9) == [2, 3, 4]
    assert sweep_values("diameter_mm", 0.1, 0.4, 4) == [0.1, 0.2, 0.3, 0.4]


@pytest.mark.parametrize(
    ("values", "words"),
    [
        ({}, "one or two"),
        ({"wings": count(1)}, "400 designs"),
        ({"wings": 3}, "list of values"),
        ({"band_step_nm": [5, 10]}, "Unknown parameter"),
        ({"wings": [0, 99]}, "No design"),
    ],
)
def test_a_bad_sweep_is_refused(values, words):
    with pytest.raises(pw.PinwheelError, match=words):
        pw.sweep_design(SMALL, values, SENSOR)


def test_the_score_ranks_designs_as_reconstructions_of_a_real_scene_do(shared):
    scene = tifffile.imread(shared / "bench/cave/train/stuffed_toys.tif")[2:27:2, ::2, ::2].astype(np.float32)
    scene /= scene.max()
    scores, errors = [], []
    for changes in ({"diameter_mm": 0.6}, {"diameter_mm": 2}, {"levels": 2}):
        camera = pw.Camera(SMALL.replace(**changes).psf(), SENSOR)
        light = fftconvolve(scene, camera.psf.data, mode="valid", axes=(1, 2))
        image = np.einsum("cb,bhw->hwc", camera.clear_response, light)
        image += np.random.default_rng(0).normal(0, 0.01, image.shape)
        image /= (camera.clear_response @ camera.psf.data.sum(axis=(1, 2))).max()
        cube = pw.reconstruct(camera, image, method="linear")
        errors.append(np.mean((cube.data - scene[:, 16:-16, 16:-16]) ** 2))
        scores.append(overall_error(pw.score_design(camera.psf, SENSOR).blur_only))
    assert np.argsort(scores).tolist() == np.argsort(errors).tolist()
