import numpy as np
import pytest
from skimage.restoration import denoise_tv_chambolle

import napari_pinwheel as pw
from napari_pinwheel.reconstruction import tv
from napari_pinwheel.reconstruction.frame import measure_frame
from napari_pinwheel.reconstruction.inputs import load_inputs


def test_with_one_band_and_no_blur_it_is_chambolles_denoiser(monkeypatch):
    monkeypatch.setattr(tv, "ROUNDS", 300)
    monkeypatch.setattr(tv, "MODEL_ERROR", 0)
    camera = pw.Camera(pw.PSFStack(np.ones((1, 1, 1)), [550]), pw.Response(np.ones((1, 1)), [550]))
    image = np.pad(np.full((12, 20), 0.5), 14) + np.random.default_rng(0).normal(0.2, 0.02, (40, 48))
    frame = measure_frame(camera, load_inputs(camera, {"clear": image}, "linear"), 0.02)
    weight = tv.STRENGTH * frame.noise.mean[0] * frame.scale
    expected = denoise_tv_chambolle(image, weight, eps=1e-9, max_num_iter=3000)
    found = pw.reconstruct(camera, clear=image, method="tv", noise=0.02).data[0]
    inner = np.s_[5:-5, 5:-5]
    assert (found - expected)[inner].std() < 0.03 * (image - expected)[inner].std()


@pytest.mark.parametrize("views", [["blurred"], ["blurred", "clear"]])
def test_it_recovers_the_sample_whatever_the_exposure(views, sample):
    crop = np.s_[120:250, 20:170]
    images = {view: getattr(sample, view)[crop] / 65535 for view in views}
    cube = pw.reconstruct(sample.camera, **images, method="tv")
    truth = pw.Cube(np.asarray(sample.truth.data)[:, *crop], sample.truth.wavelengths)
    assert pw.compare_cubes(cube, truth).psnr > 26
    assert cube.provenance["residual_over_noise"] < 1.5
    dim = pw.reconstruct(sample.camera, **{view: image / 8 for view, image in images.items()}, method="tv")
    np.testing.assert_allclose(8 * dim.data, cube.data, atol=1e-3)
