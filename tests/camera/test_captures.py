import numpy as np
import pytest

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


@pytest.mark.parametrize("channels", [1, 3])
def test_a_dng_without_a_mosaic(tmp_path, write_dng, channels):
    image = smooth_image()[..., :channels]
    path = write_dng(tmp_path / "a.dng", (image.squeeze() * (16383 - 512) + 512).round(), bayer=None)
    np.testing.assert_allclose(pw.prepare_capture(path).data, image, atol=1e-4)
