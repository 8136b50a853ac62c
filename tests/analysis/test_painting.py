"""Masks become label images with no pixel lost."""

import numpy as np
import pytest

import napari_pinwheel as pw
from napari_pinwheel.analysis.painting import paint_masks


def places(mask, grid):
    return np.argwhere(mask) @ grid[:2, :2].T + grid[:2, 2]


@pytest.mark.parametrize("seed", range(20))
def test_every_pixel_of_every_mask_keeps_its_place(seed):
    rng = np.random.default_rng(seed)
    grids = [np.vstack([rng.normal(0, 2, (2, 3)) + np.eye(2, 3) * 5, (0, 0, 1)]), np.diag([0.5, 0.5, 1])]
    rois, expected = [], {}
    for number in range(8):
        mask, origin, grid = rng.random((4, 6)) < 0.6, rng.integers(-9, 20, 2), grids[rng.integers(2)]
        rois.append(pw.ROI.from_mask(mask, origin, name=str(number)).transformed(grid))
        expected[str(number)] = places(mask, grid) + grid[:2, :2] @ origin
    for labels, grid, placed in paint_masks(rois, (5, 7)):
        for value, roi in enumerate(placed, start=1):
            np.testing.assert_allclose(places(labels == value, grid), expected.pop(roi.name), atol=1e-9)
    assert not expected


def test_masks_on_an_images_pixels_share_one_image_of_its_size():
    rois = [pw.ROI.from_mask(np.ones((2, 2)), origin) for origin in ((1, 1), (4, 5))]
    ((labels, grid, _),) = paint_masks(rois, (8, 9))
    assert labels.shape == (8, 9)
    np.testing.assert_array_equal(grid, np.eye(3))


def test_a_mask_far_from_the_image_is_refused():
    with pytest.raises(pw.PinwheelError, match="limit"):
        list(paint_masks([pw.ROI.from_mask([[True]], (10**6, 10**6))], (8, 9)))
