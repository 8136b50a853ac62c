import numpy as np
import pytest
from scipy import ndimage

import napari_pinwheel as pw
from napari_pinwheel.camera.psf_preparation import psf_energy, psf_offsets, psf_warnings

NM = [450, 550, 650]
THROUGHPUT = np.array([0.5, 1, 0.25])


def spots(row=0, column=0, shape=(60, 75)):
    """Gaussians that drift by 3 columns a band, around a point off the middle."""
    points = np.zeros((3, *shape))
    for band in range(3):
        points[band, shape[0] // 2 + row, shape[1] // 2 + column + 3 * (band - 1)] = 1e4 * THROUGHPUT[band]
    return ndimage.gaussian_filter(points, (0, 2, 2))


def test_by_default_nothing_changes():
    psf = pw.PSFStack(spots(5, 3), NM)
    np.testing.assert_equal(pw.prepare_psf(psf).data, psf.data)
    assert psf_warnings(pw.PSFStack(spots(), NM)) == []


@pytest.mark.parametrize("size", [25, 26])
def test_a_noisy_measurement_keeps_its_shifts_and_throughputs(size):
    noise = np.random.default_rng(0).normal(0, 1, (3, 60, 75))
    measured = pw.PSFStack(np.round(spots(-9, 14) + 100.4 + noise), NM)
    before = measured.data.copy()
    psf = pw.prepare_psf(measured, remove_background=True, centre=True, size=size)
    np.testing.assert_allclose(psf_offsets(psf), [[0, -3], [0, 0], [0, 3]], atol=0.1)
    np.testing.assert_allclose(psf_energy(psf)[0], THROUGHPUT, atol=0.01)
    assert (len(psf_warnings(measured)), psf_warnings(psf)) == (2, [])
    np.testing.assert_equal(measured.data, before)


@pytest.mark.parametrize("factor", [2, 3, 1.5])
def test_binning_keeps_the_light_and_its_centre(factor):
    psf = pw.PSFStack(np.stack([spots(), 2 * spots(), spots()]), NM, pixel_um=4)
    binned = pw.prepare_psf(psf, pixel_um=4 * factor)
    assert binned.pixel_um == 4 * factor
    np.testing.assert_allclose(binned.data.sum(axis=(2, 3)), psf.data.sum(axis=(2, 3)), rtol=1e-5)
    for band, image in enumerate(binned.data[0]):
        expected = np.array(image.shape) // 2 + [0, 3 * (band - 1) / factor]
        np.testing.assert_allclose(ndimage.center_of_mass(image), expected, atol=0.02)


def test_cropped_light_joins_the_halo():
    psf = pw.prepare_psf(pw.PSFStack(np.ones((1, 10, 10)), [500], halo=[0.2]), size=5)
    np.testing.assert_allclose(psf.halo, 1 - 0.8 / 4)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"size": 0}, "size"),
        ({"binning": 0}, "bin by"),
        ({"pixel_um": 5}, "binning="),
        ({"centre": True}, "no spot"),
    ],
)
def test_bad_requests(options, message):
    with pytest.raises(pw.PinwheelError, match=message):
        pw.prepare_psf(pw.PSFStack(np.ones((1, 9, 9)), [500]), **options)


def test_a_stack_in_the_order_of_an_fft_is_named_and_put_together():
    cornered = pw.PSFStack(np.fft.ifftshift(spots(), axes=(1, 2)), NM)
    assert any("corners" in warning for warning in psf_warnings(cornered))
    lobes = pw.PSFStack(spots(-24, -28) + spots(24, 28), NM)
    assert not any("corners" in warning for warning in psf_warnings(lobes))
    mended, expected = (pw.prepare_psf(psf, centre=True) for psf in (cornered, pw.PSFStack(spots(), NM)))
    np.testing.assert_allclose(mended.data, expected.data, atol=1e-4)
