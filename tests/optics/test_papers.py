import numpy as np
import pytest
from scipy.ndimage import rotate
from skimage.metrics import structural_similarity

from napari_pinwheel import PSFStack
from napari_pinwheel.optics import Design, measure_psf, psf_strip

JEON = Design.preset("Jeon 2019")


@pytest.fixture(scope="module")
def xu_psf():
    return Design.preset("Xu 2023").replace(band_step_nm=30).psf()


def change_on_turning(band, degrees):
    return np.linalg.norm(rotate(band, degrees, reshape=False) - band) / np.linalg.norm(band)


def similarity(**changes):
    """SSIM with the reference at 550 nm, on the camera's own pixels, over the 0.5 mm around the centre.

    The paper states no window, and SSIM rises with the dark area taken in.
    """
    close_up = JEON.replace(pixel_um=6.22, size=81)
    first, second = (design.psf([550]).data[0] for design in (close_up, close_up.replace(**changes)))
    return structural_similarity(first / first.max(), second / second.max(), data_range=1)


def test_jeons_psf_has_three_fold_symmetry():
    for band in JEON.replace(pixel_um=4, size=121).psf([440, 550, 640]).data:
        assert change_on_turning(band, 120) < 0.06
        assert min(change_on_turning(band, 60), change_on_turning(band, 180)) > 0.2


def test_xus_psf_has_two_fold_symmetry(xu_psf):
    for band in xu_psf.data:
        assert change_on_turning(band, 180) < 1e-3
        assert change_on_turning(band, 90) > 0.5


def test_xus_psf_turns_steadily_through_half_a_turn(xu_psf):
    angles = measure_psf(xu_psf).rotation.values
    assert angles[-1] == pytest.approx(180, abs=15)
    np.testing.assert_allclose(np.diff(angles), 19, atol=4)


def test_jeons_psf_turns_steadily_clockwise_at_a_steady_size():
    measures = measure_psf(JEON.psf())
    np.testing.assert_allclose(np.diff(measures.rotation.values), 4.4, atol=1.8)
    lens = measure_psf(Design.preset("Fresnel lens").psf())
    assert np.ptp(measures.size.values) < 0.6 * np.ptp(lens.size.values)
    assert np.isnan(lens.rotation.values).all()


def test_rotation_is_that_of_a_turned_picture():
    band = JEON.psf([550]).data[0]
    # SciPy turns anticlockwise.
    turned = PSFStack([rotate(band, -degrees, reshape=False) for degrees in (0, 20, 50)], [500, 510, 520])
    measures = measure_psf(turned)
    np.testing.assert_allclose(measures.rotation.values, [0, 20, 50], atol=0.5)
    assert np.isnan(measures.window_share.values).all()


def test_depth_matters_little_beyond_a_metre_as_in_figure_12():
    scores = [similarity(object_depth_m=depth) for depth in (0.5, 1, 2, 8)]
    assert scores == sorted(scores)
    assert scores[0] < 0.9 < scores[1] and scores[-1] > 0.995


def test_the_psf_holds_across_the_field_as_in_figure_13():
    scores = [similarity(field_angle_deg=angle) for angle in (2, 5, 9, 13.5)]
    assert scores == sorted(scores, reverse=True)
    assert scores[-1] == pytest.approx(0.91, abs=0.02)


def test_the_strip_runs_from_blue_to_red(xu_psf):
    tiles = np.split(psf_strip(xu_psf), 7, axis=1)
    assert [tiles[place].sum(axis=(0, 1)).argmax() for place in (0, 3, 6)] == [2, 1, 0]
