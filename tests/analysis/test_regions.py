import dask.array as da
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from skimage.measure import grid_points_in_poly

import napari_pinwheel as pw
from napari_pinwheel import ROI, Cube, PinwheelError
from napari_pinwheel.analysis.statistics import preview_spectrum

NM = np.arange(400, 450, 10)
SHAPE = (30, 41)


def drawn(roi, shape=SHAPE):
    image = np.zeros(shape, dtype=bool)
    window, mask = roi.pixels(shape)
    image[window] = mask
    return image


@pytest.fixture
def data():
    return np.random.default_rng(0).random((5, *SHAPE))


@given(st.integers(0, 10**6), st.integers(3, 9))
def test_polygons_cover_what_scikit_image_finds(seed, corners):
    vertices = np.random.default_rng(seed).uniform(-10, 50, (corners, 2))
    differing = drawn(ROI("polygon", vertices)) != grid_points_in_poly(SHAPE, vertices)
    # A centre within a thousandth of a pixel of the outline counts as on it.
    assert differing.sum() <= 2


def test_each_kind_covers_its_pixels():
    rows, columns = np.indices(SHAPE)
    box = (rows >= 2) & (rows <= 5) & (columns >= 3) & (columns <= 9)
    assert (drawn(ROI("rectangle", [(2, 3), (5, 9)])) == box).all()
    assert (drawn(ROI("rectangle", [(5.5, 9.5), (1.5, 2.5)])) == box).all()
    ellipse = ((rows - 10) / 5) ** 2 + ((columns - 20) / 12) ** 2 <= 1
    assert (drawn(ROI("ellipse", [(5, 8), (15, 32)])) == ellipse).all()
    assert (drawn(ROI("line", [(-5, -5), (99, 99)])) == (rows == columns)).all()
    assert np.argwhere(drawn(ROI("point", (3.4, 6.6)))).tolist() == [[3, 7]]


def test_masks_follow_transforms():
    mask = np.random.default_rng(1).random((8, 11)) > 0.5
    roi = ROI.from_mask(mask)
    doubled = roi.transformed(np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]]))
    assert (drawn(doubled, (16, 22)) == np.kron(mask, np.ones((2, 2)))).all()
    assert (drawn(roi.transformed(np.eye(3)[[1, 0, 2]]), (11, 8)) == mask.T).all()
    assert (drawn(ROI.from_mask(mask, (-2, -3)), (4, 5)) == mask[2:6, 3:8]).all()


@pytest.mark.parametrize("values", [(1, 2, 3), (2, 7, 300), (5, 70_000, 2**40)])
def test_labels_equal_numpy_in_label_order(data, values):
    labels = np.random.default_rng(2).choice([0, *values], SHAPE)
    spectra = pw.roi_spectra(Cube(data, NM), labels)
    assert [each.name for each in spectra] == [f"label {value}" for value in values]
    for value, spectrum in zip(values, spectra, strict=True):
        np.testing.assert_allclose(spectrum.values, data[:, labels == value].mean(axis=1), rtol=1e-12)
        np.testing.assert_allclose(spectrum.std, data[:, labels == value].std(axis=1), rtol=1e-12)


def test_a_large_region_keeps_a_small_spread_on_a_large_offset():
    data = 1e9 + np.random.default_rng(3).random((5, 400, 400)) + np.arange(400)[:, None] / 100
    (spectrum,) = pw.roi_spectra(Cube(data, NM), np.ones((400, 400), dtype=bool))
    np.testing.assert_allclose(spectrum.std, data.std(axis=(1, 2)), rtol=1e-6)
    preview, exact = preview_spectrum(Cube(data, NM), ROI("rectangle", [(0, 0), (399, 399)]), 10_000)
    assert not exact
    np.testing.assert_allclose(preview.values, spectrum.values, rtol=0, atol=0.1)


def test_missing_values_are_left_out_band_by_band(data):
    expected = data.copy()
    data[0, :9], data[1, 3], data[2, 4], data[3] = np.nan, -9999, np.inf, np.nan
    expected[0, :9] = expected[1, 3] = expected[2, 4] = np.nan
    (spectrum,) = pw.roi_spectra(Cube(data, NM, no_data=-9999), np.ones(SHAPE, dtype=int))
    np.testing.assert_allclose(spectrum.values[:3], np.nanmean(expected[:3], axis=(1, 2)))
    np.testing.assert_allclose(spectrum.std[:3], np.nanstd(expected[:3], axis=(1, 2)))
    assert np.isnan(spectrum.values[3])


@pytest.mark.parametrize(
    "roi",
    [
        ROI("rectangle", [(-30, -30), (-10, -10)]),
        ROI("point", (1e12, 3)),
        ROI("ellipse", [(3, 3), (3, 9)]),
        ROI("polygon", [(3.2, 3.2), (3.4, 3.3)]),
        ROI.from_mask(np.zeros((4, 4))),
    ],
)
def test_an_empty_roi_gives_nan_and_a_note(data, roi):
    (spectrum,) = pw.roi_spectra(Cube(data, NM), roi)
    assert np.isnan(spectrum.values).all()
    assert spectrum.pixels == 0
    assert "no pixel" in spectrum.notes[0]


def test_a_lazy_cube_is_read_only_under_the_roi():
    class TenGigabytes:
        shape, dtype, ndim, read = (31, 9000, 9000), np.dtype("float32"), 3, 0

        def __getitem__(self, index):
            block = np.broadcast_to(np.float32(2), self.shape)[index]
            self.read += block.size
            return block

    store = TenGigabytes()
    cube = Cube(da.from_array(store, chunks=(31, 100, 100), name=False), np.arange(400, 701, 10))
    (spectrum,) = pw.roi_spectra(cube, ROI("rectangle", [(5010, 5010), (5059, 5059)]))
    assert (spectrum.values == 2).all()
    assert 0 < store.read <= 31 * 100 * 100


def test_a_cube_stored_band_by_band_is_read_once():
    reads = []

    def band(block_id):
        reads.append(block_id[0])
        return np.full((1, 2100, 2100), 1 + block_id[0], dtype=np.uint8)

    cube = Cube(da.map_blocks(band, chunks=((1,) * 5, 2100, 2100), meta=np.empty((0, 0, 0), np.uint8)), NM)
    (spectrum,) = pw.roi_spectra(cube, ROI("ellipse", [(3, 3), (2099, 2099)]))
    assert spectrum.values.tolist() == [1, 2, 3, 4, 5]
    assert pw.angle_map(cube, spectrum).max() < 1e-6
    assert sorted(reads) == sorted([*range(5)] * 2)


@pytest.mark.parametrize(
    "labels", [np.ones((3, 3), int), np.full(SHAPE, 0.5), np.ones((*SHAPE, 3), int), "a"]
)
def test_unusable_labels_are_refused(data, labels):
    with pytest.raises(PinwheelError, match="abel"):
        pw.roi_spectra(Cube(data, NM), labels)


@pytest.mark.parametrize("seed", range(4))
def test_a_mask_on_or_off_the_pixel_grid_gives_its_nearest_pixels(seed):
    rng = np.random.default_rng(seed)
    mask = rng.random((8, 11)) > 0.5
    for fraction in (0, 0.05, -0.09, 0.2, -0.4):
        shift = rng.integers(-6, 9, 2)
        matrix = np.eye(3)
        matrix[:2, 2] = shift + fraction
        expected = np.roll(np.pad(mask, (0, 20)), shift, (0, 1))[:12, :13]
        assert (drawn(ROI.from_mask(mask).transformed(matrix), (12, 13)) == expected).all()
