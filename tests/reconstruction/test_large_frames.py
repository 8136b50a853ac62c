"""Tiles, regions and streaming, against the same frame solved whole."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import napari_pinwheel as pw
from napari_pinwheel.reconstruction import streaming, tiling
from napari_pinwheel.reconstruction.unseen import padded_grid

REGION = np.s_[131:190, 205:290]


@pytest.fixture(scope="module")
def camera(sample):
    psf = sample.camera.psf
    return pw.Camera(pw.PSFStack(psf.data[:, 16:49, 16:49], psf.wavelengths), sample.camera.response)


@pytest.fixture(scope="module")
def truth(sample):
    data = np.pad(sample.truth.data[:, :, :402], ((0, 0), (0, 45), (0, 0)), mode="symmetric")
    return pw.Cube(data, sample.truth.wavelengths)


@pytest.fixture(scope="module")
def capture(camera, truth):
    return pw.simulate(camera, truth)


@pytest.fixture(scope="module", params=["linear", "learned"])
def whole(request, camera, capture):
    return pw.reconstruct(camera, *capture, method=request.param)


@pytest.fixture(scope="module")
def small(capture):
    return capture.blurred[160:230, 20:110]


@pytest.fixture
def on_disk(monkeypatch):
    for name in ("MAX_MEMORY_BYTES", "MAX_BUFFERED_BYTES"):
        monkeypatch.setattr(streaming, name, 0)
    monkeypatch.setattr(streaming, "BLOCK_VALUES", 25 * 90 * 16)
    monkeypatch.setattr("napari_pinwheel.io.stored.LAZY_BYTES", 2**15)


def rms(values, axis=None):
    return np.sqrt(np.mean(np.square(values), axis=axis))


@pytest.mark.parametrize("blocks", [1, 500])
def test_strips_change_nothing(camera, small, monkeypatch, blocks):
    monkeypatch.setattr("napari_pinwheel.reconstruction.learned.solver.fast_at_bfloat16", lambda _: False)
    at_once = pw.reconstruct(camera, small).data
    monkeypatch.setattr("napari_pinwheel.reconstruction.learned.strips.STRIP_BLOCKS", blocks)
    np.testing.assert_allclose(pw.reconstruct(camera, small).data, at_once, atol=2e-4)


@given(st.integers(1, 6000), st.integers(1, 6000), st.integers(1, 130), st.integers(300, 1400))
def test_tiles_are_equal_and_aligned_and_their_weights_sum_to_one(rows, columns, psf, side):
    tiles = tiling.plan_tiles((rows, columns), (psf, psf), side**2)
    assert len({tiling.window_shape(tile[:2]) for tile in tiles}) == 1
    for axis, size in enumerate((rows, columns)):
        total = np.zeros(size)
        for start, weights in {tile[axis].start: tile[axis + 2] for tile in tiles}.items():
            assert start % tiling.ALIGNMENT == 0
            assert start == 0 or not weights[:psf].any()
            total[start : start + len(weights)] += weights
        np.testing.assert_allclose(total, 1, atol=1e-6)


def test_a_full_frame_is_cut_within_the_limit_at_little_cost():
    tiles = tiling.plan_tiles((3840, 5760), (65, 65), tiling.MAX_TILE_PIXELS)
    shape = tiling.window_shape(tiles[0][:2])
    grid = padded_grid(shape, (65, 65))
    assert np.prod(shape) <= tiling.MAX_CUT_TILE_PIXELS
    assert len(tiles) * np.prod(grid) < 1.65 * 3840 * 5760


def test_tiles_leave_no_seam(whole, camera, capture, truth, monkeypatch):
    monkeypatch.setattr(tiling, "MAX_TILE_PIXELS", 280**2)
    tiles = tiling.plan_tiles(whole.shape[1:], camera.psf_shape, tiling.MAX_TILE_PIXELS)
    assert len({tile.rows.start for tile in tiles}) == len({tile.columns.start for tile in tiles}) == 2
    done = []
    tiled = pw.reconstruct(camera, *capture, method=whole.provenance["method"], progress=done.append)
    change, error = tiled.data - whole.data, whole.data - truth.data
    assert 0 < rms(change) < 0.25 * rms(error)
    for axis in (1, 2):
        # A seam would be a step along a whole row or column.
        steps, usual = (rms(np.diff(values, axis=axis), (0, 3 - axis)) for values in (change, error))
        assert (steps < 0.4 * usual).all()
    assert tiled.provenance["residual"] == pytest.approx(whole.provenance["residual"], rel=0.05)
    assert done == sorted(done)
    assert done[-1] == 1


@pytest.mark.parametrize("region", [REGION, np.s_[-3:, :1]])
def test_a_region_is_that_part_of_the_whole(whole, camera, capture, truth, region):
    part = pw.reconstruct(camera, *capture, method=whole.provenance["method"], region=region)
    assert part.shape == whole.data[:, *region].shape
    assert rms(part.data - whole.data[:, *region]) < 0.3 * rms(whole.data - truth.data)


@pytest.mark.parametrize(
    "region", [np.s_[5:5, :], np.s_[900:, :], np.s_[::2, :], (1, 2, 3, 4), np.s_[1.5:, :]]
)
def test_bad_regions_are_refused(camera, small, region):
    with pytest.raises(pw.PinwheelError, match="region"):
        pw.reconstruct(camera, small, method="linear", region=region)


@pytest.mark.parametrize("name", ["cube.ome.tif", "cube.hdr", "cube.ome.zarr", "cube.mat", None])
def test_a_streamed_cube_is_the_one_made_in_memory(camera, small, tmp_path, request, name):
    expected = pw.reconstruct(camera, small, method="linear")
    request.getfixturevalue("on_disk")
    cube = pw.reconstruct(camera, small, method="linear", output=name and tmp_path / "new" / name)
    assert (type(cube.data) is np.ndarray) == (name == "cube.mat")
    np.testing.assert_allclose(cube.data, expected.data, atol=1e-6)
    np.testing.assert_allclose(cube.band_quality, expected.band_quality)
    assert cube.provenance == expected.provenance
    assert not list(tmp_path.rglob(".pinwheel*"))


def test_a_streamed_region_across_tiles(camera, capture, tmp_path, monkeypatch, request):
    region = np.s_[7:390, 130:400]
    expected = pw.reconstruct(camera, capture.blurred, method="linear").data[:, *region]
    request.getfixturevalue("on_disk")
    monkeypatch.setattr(tiling, "MAX_TILE_PIXELS", 280**2)
    cube = pw.reconstruct(camera, capture.blurred, method="linear", region=region, output=tmp_path / "c.hdr")
    np.testing.assert_allclose(cube.data, expected, atol=0.01)


@pytest.mark.parametrize("stop_at", [0.5, 0.95])
def test_an_interruption_leaves_the_earlier_file_and_nothing_else(camera, small, tmp_path, on_disk, stop_at):
    def progress(fraction):
        if fraction > stop_at:
            raise KeyboardInterrupt

    path = tmp_path / "cube.ome.tif"
    path.write_text("earlier")
    with pytest.raises(KeyboardInterrupt):
        pw.reconstruct(camera, small, method="linear", output=path, progress=progress)
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "earlier"


def test_what_cannot_be_saved_is_refused_before_the_work(camera, small, tmp_path, monkeypatch):
    def attempt(output, match, image=small):
        done = [0]
        with pytest.raises(pw.PinwheelError, match=match):
            pw.reconstruct(camera, image, method="linear", output=output, progress=done.append)
        assert max(done) == 0

    pw.write_image(tmp_path / "image.tif", small)
    attempt(tmp_path / "image.tif", "made from", tmp_path / "image.tif")
    attempt(tmp_path / "cube.png", "End the name")
    attempt(tmp_path / "image.tif" / "cube.tif", "Cannot write")
    monkeypatch.setattr("napari_pinwheel.io.matlab.MAX_VARIABLE_BYTES", 100)
    attempt(tmp_path / "cube.mat", "MATLAB")
    usage = streaming.shutil.disk_usage(tmp_path)._replace(free=1000)
    monkeypatch.setattr(streaming.shutil, "disk_usage", lambda folder: usage)
    attempt(tmp_path / "cube.tif", "GiB free")


def test_capture_options_reach_their_own_view(camera, capture):
    blurred, clear = (image[100:260, :200] for image in capture)
    expected = pw.reconstruct(camera, blurred, clear, method="linear", binning=2)
    darks = {"dark": np.full_like(blurred, 0.1), "clear_dark": np.full_like(clear, 0.3)}
    cube = pw.reconstruct(camera, blurred + 0.1, clear + 0.3, method="linear", binning=2, **darks)
    assert cube.shape == (25, 80, 100)
    assert cube.provenance["camera"]["psf_shape"] == [17, 17]
    np.testing.assert_allclose(cube.data, expected.data, atol=1e-3)
    with pytest.raises(pw.PinwheelError, match="clear_dark"):
        pw.reconstruct(camera, clear=clear, dark=darks["dark"])
    with pytest.raises(pw.PinwheelError, match="Photo already"):
        pw.reconstruct(camera, pw.prepare_capture(blurred), binning=2)
