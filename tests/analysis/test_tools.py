import dask.array as da
import numpy as np
import pytest
from scipy.special import ndtr
from skimage.transform import estimate_transform

import napari_pinwheel as pw
from napari_pinwheel import ROI, Cube, PinwheelError, Spectrum
from napari_pinwheel.core import encode_srgb

NM = np.arange(400.0, 701, 20)
PATCHES = np.array([each.resample(NM).values for each in pw.colorchecker()])


@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("step", [1, -1])
def test_chart_rois_find_the_patches_however_the_chart_lies(turns, step):
    corners = np.roll([(12, 20), (5, 110), (115, 118), (95, 8)][::step], turns, axis=0)
    to_chart = estimate_transform("projective", corners, np.array([(0, 0), (0, 6), (4, 6), (4, 0)]))
    row, column = np.floor(to_chart(np.indices((125, 125)).reshape(2, -1).T)).astype(int).T
    light = np.linspace(0.1, 3, len(NM))
    cube = Cube((PATCHES[(6 * row + column) % 24] * light).T.reshape(-1, 125, 125), NM)
    rois = pw.chart_rois(corners[[2, 0, 1, 3]], cube)
    np.testing.assert_allclose([each.values for each in pw.roi_spectra(cube, rois)], PATCHES * light)
    assert [each.name for each in pw.pair_references(rois, pw.colorchecker())] == [r.reference for r in rois]
    for blind in (None, Cube(cube.data, NM + 1000)):
        np.testing.assert_allclose(pw.chart_rois(corners, blind)[7].vertices, rois[7].vertices)


@pytest.mark.parametrize("corners", [[(0, 0)] * 4, [(0, 0), (0, 90), (90, 0), (10, 10)], [(0, 0), (9, 9)]])
def test_points_that_make_no_chart_are_refused(corners):
    with pytest.raises(PinwheelError, match="corners"):
        pw.chart_rois(corners)


@pytest.fixture
def scene():
    return np.random.default_rng(0).uniform(0.05, 0.9, (len(NM), 9, 12))


@pytest.mark.parametrize("wrap", [np.asarray, da.from_array])
@pytest.mark.parametrize("white_rows", [9, 4])
def test_reflectance_from_white_and_dark_cubes(scene, wrap, white_rows):
    light = np.outer(np.linspace(9000, 30000, len(NM)), np.linspace(1, 2, 12))[:, None]
    cube, white, dark = (
        Cube(wrap(np.rint(100 + light * each).astype(np.uint16)), NM)
        for each in (scene, np.full((white_rows, 12), 0.95), np.zeros((white_rows, 12)))
    )
    result = pw.to_reflectance(cube, white, dark, white_reflectance=0.95)
    assert type(result.data) is type(cube.data)
    assert result.unit == "reflectance"
    np.testing.assert_allclose(result.data, scene, atol=2e-4)


def test_reflectance_from_a_white_roi_and_its_reading(scene):
    scene[:, :2, :2] = PATCHES[18][:, None, None]
    recorded = scene * np.linspace(0, 5, len(NM))[:, None, None]
    recorded[3, 5, 5], scene[3, 5, 5], scene[0] = -1, np.nan, np.nan
    white = ROI("rectangle", [(0, 0), (1, 1)])
    result = pw.to_reflectance(Cube(recorded, NM, no_data=-1), white, white_reflectance=pw.colorchecker()[18])
    np.testing.assert_allclose(result.data, scene, rtol=1e-5)
    assert "400 nm" in result.notes[0]


def test_unusable_whites_are_refused(scene):
    cube = Cube(scene, NM)
    for message, arguments in {
        "no data": {"white": ROI("point", (99, 99))},
        "bands and columns": {"white": Cube(scene, NM + 5)},
        "no brighter": {"white": Cube(scene / 2, NM), "dark": cube},
        "fraction": {"white": cube, "white_reflectance": 99},
    }.items():
        with pytest.raises(PinwheelError, match=message):
            pw.to_reflectance(cube, **arguments)


def test_angle_map_uses_the_bands_that_both_have(scene):
    scene[2, 0, 0] = scene[:, 1, 1] = np.nan
    target = Spectrum(PATCHES[3][:10], NM[:10])
    angles = pw.angle_map(Cube(scene, NM), target)
    for pixel in ((0, 0), (4, 7)):
        known = np.isfinite(scene[:10, *pixel])
        first, second = scene[:10, *pixel][known], target.values[known]
        cosine = first @ second / np.linalg.norm(first) / np.linalg.norm(second)
        assert angles[pixel] == pytest.approx(np.arccos(cosine), rel=1e-5)
    assert np.isnan(angles[1, 1])
    assert pw.angle_map(Cube(scene, NM), ROI("point", (4, 7)))[4, 7] == pytest.approx(0, abs=1e-6)
    with pytest.raises(PinwheelError, match="no signal"):
        pw.angle_map(Cube(scene, NM), Spectrum([1, 1], [900, 950]))


def edge(sigma, degrees=5.0, shape=(60, 80)):
    rows, columns = np.indices(shape) - np.array(shape)[:, None, None] / 2
    angle = np.radians(degrees)
    return 0.1 + 0.7 * ndtr((columns * np.cos(angle) + rows * np.sin(angle) + 0.3) / sigma)


@pytest.mark.parametrize("sigma", [0.4, 1, 4])
@pytest.mark.parametrize("degrees", [3, -8, 25, 95, 186])
def test_mtf_of_a_gaussian_edge_is_gaussian(sigma, degrees):
    mtf = pw.slanted_edge_mtf(edge(sigma, degrees, (90, 100)))
    np.testing.assert_allclose(mtf.values, np.exp(-2 * (np.pi * sigma * mtf.frequencies) ** 2), atol=0.015)
    assert mtf.mtf50 == pytest.approx(np.sqrt(np.log(2) / 2) / np.pi / sigma, rel=0.02)


def test_mtf_of_noisy_encoded_and_spectral_images():
    image = edge(1.5) + np.random.default_rng(0).normal(0, 0.01, (60, 80))
    photo = np.rint(255 * encode_srgb(np.dstack([edge(5), image, edge(5)]))).astype(np.uint8)
    cube = Cube(np.array([edge(5), image]), [450, 560])
    for source in (photo, cube):
        mtf = pw.slanted_edge_mtf(source, ROI("rectangle", [(5, 20), (55, 60)]))
        assert mtf.mtf50 == pytest.approx(0.1874 / 1.5, rel=0.04)


@pytest.mark.parametrize(
    "image",
    [np.ones((40, 40)), np.random.default_rng(0).random((40, 40)), edge(1, 0), edge(1)[:5], edge(1) * np.nan],
)
def test_a_region_without_a_slanted_edge_is_refused(image):
    with pytest.raises(PinwheelError, match="region"):
        pw.slanted_edge_mtf(image)


def test_an_angle_map_reads_no_band_that_its_target_lacks(monkeypatch):
    monkeypatch.setattr("napari_pinwheel.analysis.values.LAZY_BLOCK_VALUES", 1)
    values, read = np.random.default_rng(0).random((len(NM), 4, 5)), set()

    def noted(block, block_id=None):
        read.add(block_id[0])
        return block

    lazy = da.from_array(values, chunks=(1, 4, 5)).map_blocks(noted, meta=values[:0])
    target = Spectrum(values[3:7, 1, 2], NM[3:7])
    angles = pw.angle_map(Cube(lazy, NM), target)
    assert read == {3, 4, 5, 6}
    np.testing.assert_allclose(angles, pw.angle_map(Cube(values[3:7], NM[3:7]), target), atol=1e-6)
