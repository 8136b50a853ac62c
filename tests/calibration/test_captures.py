import numpy as np
import pytest
import tifffile
from scipy import ndimage

import napari_pinwheel as pw

PATTERNS = ["RGGB", "BGGR", "GRBG", "GBRG"]


def mosaic(image, pattern):
    result = np.empty(image.shape[:2])
    for index, colour in enumerate(pattern):
        sites = np.s_[index // 2 :: 2, index % 2 :: 2]
        result[sites] = image[sites][..., "RGB".index(colour)]
    return result


def smooth_image(shape=(48, 64)):
    rows, columns = np.indices(shape)
    return np.dstack([0.4 + 0.3 * np.sin(rows / 7 + shift) * np.cos(columns / 9) for shift in (0, 1, 2)])


@pytest.mark.parametrize("pattern", PATTERNS)
@pytest.mark.parametrize("shape", [(48, 64), (47, 63)])
def test_a_mosaic_gives_back_its_image(pattern, shape):
    image = smooth_image(shape)
    photo = pw.prepare_capture(mosaic(image, pattern), bayer=pattern.lower())
    assert photo.data.dtype == np.float32 and photo.clipped is None
    np.testing.assert_allclose(photo.data[3:-3, 3:-3], image[3:-3, 3:-3], atol=2e-4)
    np.testing.assert_allclose(photo.data, image, atol=0.05)


@pytest.mark.parametrize("pattern", PATTERNS)
def test_a_dng_is_linear_without_black_level_white_balance_or_rotation(tmp_path, write_dng, pattern):
    image, black = smooth_image(), np.array([[500, 510], [520, 530]])
    counts = (mosaic(image, pattern) * (16383 - 530)).round() + np.tile(black, (24, 32))
    counts[0, 0] = 16383
    photo = pw.prepare_capture(write_dng(tmp_path / "a.DNG", counts, pattern, tuple(black.flat)))
    np.testing.assert_allclose(photo.data[4:-3, 4:-3], image[4:-3, 4:-3], atol=3e-4)
    assert photo.clipped[0, 0].tolist() == [colour == pattern[0] for colour in "RGB"]
    assert not photo.clipped[4:].any()


@pytest.mark.parametrize("black", [64, 200, 256])
@pytest.mark.parametrize(
    ("capture_type", "dark_type", "bits", "full_scale"),
    [("u2", "u2", 12, 4095), ("u2", "f4", 12, 4095), ("u2", "f4", None, 65535), ("f4", "u2", None, 1)],
)
def test_a_count_in_the_dark_frame_is_a_count_in_the_capture(
    black, capture_type, dark_type, bits, full_scale
):
    counts = (3000 * smooth_image()).round()
    dark = np.full(counts.shape, black, dark_type)
    photo = pw.prepare_capture((counts + black).astype(capture_type), dark=dark, bits=bits)
    np.testing.assert_allclose(photo.data, counts / full_scale, rtol=1e-4)


@pytest.mark.parametrize("margins", [(2, 4), (1, 0), (3, 5)])
def test_a_dng_keeps_its_colours_whatever_its_masked_margins(tmp_path, write_dng, margins):
    colour = [0.2, 0.4, 0.7]
    counts = mosaic(np.full((48, 64, 3), colour), "GRBG") * (16383 - 512) + 512
    photo = pw.prepare_capture(write_dng(tmp_path / "a.dng", counts.round(), "GRBG", margins=margins))
    np.testing.assert_allclose(photo.data, np.broadcast_to(colour, photo.data.shape), atol=1e-4)


@pytest.mark.parametrize("channels", [1, 3])
def test_a_dng_without_a_mosaic(tmp_path, write_dng, channels):
    image = smooth_image()[..., :channels]
    path = write_dng(tmp_path / "a.dng", (image.squeeze() * (16383 - 512) + 512).round(), bayer=None)
    np.testing.assert_allclose(pw.prepare_capture(path).data, image, atol=1e-4)


def test_a_raw_file_refuses_what_contradicts_it(tmp_path, write_dng):
    counts = mosaic(smooth_image(), "RGGB") * 9000
    path = write_dng(tmp_path / "a.dng", counts)
    with pytest.raises(pw.PinwheelError, match="RGGB, not BGGR"):
        pw.prepare_capture(path, bayer="BGGR")
    with pytest.raises(pw.PinwheelError, match="same way"):
        pw.prepare_capture(path, dark=counts.astype(np.uint16))
    path.write_bytes(b"not a photograph" * 100)
    with pytest.raises(pw.PinwheelError, match=r"a\.dng cannot be read"):
        pw.prepare_capture(path)


@pytest.mark.parametrize("bits", [10, 12, 14])
@pytest.mark.parametrize("high_bits", [False, True])
def test_shallow_data_in_a_16_bit_file(tmp_path, bits, high_bits):
    image = (smooth_image() * 1.6).clip(max=1)
    counts = (image * (2**bits - 1)).round().astype(np.uint16)
    tifffile.imwrite(tmp_path / "a.tif", counts << (16 - bits) * high_bits)
    photo = pw.prepare_capture(tmp_path / "a.tif", bits=bits)
    np.testing.assert_allclose(photo.data, image, atol=2.0**-bits)
    for each in (photo, pw.prepare_capture(tmp_path / "a.tif")):
        np.testing.assert_array_equal(each.clipped, counts == 2**bits - 1)


def test_a_sensor_that_fills_below_its_white_level_is_marked(tmp_path, write_dng):
    counts = (smooth_image()[..., 0] * 24000).round().clip(max=15283)
    photo = pw.prepare_capture(write_dng(tmp_path / "a.dng", counts, bayer=None))
    np.testing.assert_array_equal(photo.clipped[..., 0], counts == 15283)


@pytest.mark.parametrize("binning", [1, 2, 3])
def test_the_marks_cover_every_pixel_that_clipping_changed(binning):
    whole = (mosaic(smooth_image((150, 64)), "GBRG") * 6200).round()
    true, cut = (pw.prepare_capture(x, bayer="GBRG", binning=binning) for x in (whole, whole.clip(max=4095)))
    changed = np.abs(true.data - cut.data) > 0.01
    assert changed.any() and cut.clipped[changed].all() and cut.clipped.mean() < 0.4


@pytest.mark.parametrize("bayer", [None, "RGGB"])
def test_dark_and_flat_frames_are_taken_out_and_colour_is_kept(tmp_path, bayer):
    random, image = np.random.default_rng(0), smooth_image()
    stored = (lambda pixels: mosaic(pixels, bayer)) if bayer else np.asarray
    rows, columns = np.indices(image.shape[:2])
    gain = stored(np.dstack([1 - 0.4 * (np.hypot(rows - 24, columns - 32) / 40) ** 6] * 3))
    gain[20, 9] = 0
    dark = random.uniform(0.02, 0.05, gain.shape)
    (tmp_path / "darks").mkdir()
    for number, error in enumerate((-0.01, 0.01)):
        tifffile.imwrite(tmp_path / "darks" / f"{number}.tif", dark + error)
    capture, flat = stored(image) * gain + dark, stored(np.ones_like(image) * [0.3, 0.8, 0.5]) * gain + dark
    before = capture.copy()
    photo = pw.prepare_capture(capture, bayer=bayer, dark=tmp_path / "darks", flat=flat)
    np.testing.assert_allclose(photo.data[3:-3, 3:-3], image[3:-3, 3:-3], atol=0.012)
    assert photo.clipped is None and np.array_equal(capture, before)


def test_hot_pixels_in_a_mosaic_go_and_stars_and_edges_stay():
    random = np.random.default_rng(0)
    image = smooth_image((150, 96))
    image[30:60, 20:50] = 0.9, 0.1, 0.1
    image[100] = 0.1, 0.1, 0.9
    star = np.zeros((150, 96))
    star[80, 70] = 1
    image += ndimage.gaussian_filter(star, 0.6)[..., None]
    clean = (mosaic(image, "RGGB") + random.normal(0, 0.002, star.shape)).astype(np.float32)
    hot = clean.copy()
    hot[[10, 67, 68, 121], [11, 60, 81, 40]] += np.float32([0.1, 0.2, -0.1, 0.3])
    given = hot.copy()
    kept, mended = (pw.prepare_capture(each, bayer="RGGB") for each in (clean, given))
    np.testing.assert_array_equal(mosaic(kept.data, "RGGB")[::2, ::2], clean[::2, ::2])
    assert not any("hot" in note for note in kept.notes) and any("4 hot" in note for note in mended.notes)
    np.testing.assert_allclose(mended.data, kept.data, atol=0.02)
    np.testing.assert_array_equal(given, hot)


@pytest.mark.parametrize(("factor", "size"), [(2, 31), (3, 31), (2, 30)])
def test_a_binned_camera_predicts_the_binned_capture(lens, factor, size):
    psf = lens(31)[:, :size, :size]
    camera = pw.Camera(
        pw.PSFStack(psf, np.arange(6) + 500.0, pixel_um=3), pw.Response(np.ones(6), np.arange(6) + 500.0)
    )
    binned = pw.binned_camera(camera, factor)
    scene = ndimage.gaussian_filter(np.random.default_rng(0).random((144, 144)), 3)

    def blur(image, kernels):
        return ndimage.convolve(image, kernels.sum(axis=(0, 1)), mode="wrap")

    def shrink(image):
        return pw.prepare_capture(image, binning=factor).data[..., 0]

    capture = shrink(blur(scene, camera.kernels))
    assert np.std(blur(shrink(scene), binned.kernels) - capture) < 0.02 * capture.std()
    assert binned.psf.pixel_um == 3 * factor and pw.binned_camera(binned, factor) is binned
    with pytest.raises(pw.PinwheelError, match="binned by"):
        pw.binned_camera(binned, 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"bayer": "RGBG"}, "RGGB, BGGR"),
        ({"bayer": "RGGB"}, "colour already"),
        ({"bits": 10}, "10 bits cannot hold"),
        ({"bits": 12.5}, "whole number"),
        ({"binning": 0}, "whole number"),
        ({"dark": np.zeros((8, 8, 3), np.uint16)}, "8 x 8"),
        ({"dark": []}, "no dark or flat"),
        ({"flat": np.full((48, 64, 3), 65535, np.uint16)}, "clipped"),
        ({"flat": np.zeros((48, 64, 3), np.uint16)}, "no brighter"),
    ],
)
def test_bad_options_name_their_cause(options, message):
    with pytest.raises(pw.PinwheelError, match=message):
        pw.prepare_capture((smooth_image() * 4000).astype(np.uint16), **options)


@pytest.mark.parametrize("level", [np.mean, np.max])
@pytest.mark.parametrize("bits", [12, None])
def test_a_flat_field_scaled_to_one_has_no_dark_frame_in_it(level, bits):
    gain = np.linspace(0.6, 1, 48)[:, None] * np.ones(64)
    capture, dark = (201 + 2000 * gain).round().astype("u2"), np.full(gain.shape, 201, "u2")
    photo = pw.prepare_capture(capture, bits=bits, dark=dark, flat=(gain / level(gain)).astype("f4"))
    assert np.ptp(photo.data) < 0.002 * photo.data.mean()


def test_a_crop_is_on_the_scale_of_its_whole_frame(pinholes, make_rig):
    rig = make_rig()
    calibrated = pw.calibrate(pinholes, pinholes.parent / "lamp.csv", bayer="GRBG", bits=12, size=31)
    whole = rig.expose(np.full((*rig.shape, 3), 100.0), 15)
    photos = [pw.prepare_capture(each, bayer="GRBG", camera=calibrated) for each in (whole, whole[:60, :60])]
    np.testing.assert_allclose(photos[1].data[:40, :40], photos[0].data[:40, :40], atol=0.03)
    assert photos[1].data.mean() == pytest.approx(1562.5 / 4095, rel=0.02)


@pytest.mark.parametrize("peak", [0.96, 1.5])
def test_a_bright_flat_field_of_floats_is_still_as_it_was_taken(peak):
    gain, dark = np.linspace(0.6, 1, 48)[:, None] * np.ones(64), np.full((48, 64), 0.06)
    photo = pw.prepare_capture(0.4 * gain + dark, dark=dark, flat=(peak - 0.06) * gain + dark)
    assert np.ptp(photo.data) < 1e-5
