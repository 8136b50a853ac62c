"""How closely one cube matches another: PSNR, SSIM and spectral angle."""

from dataclasses import dataclass

import numpy as np
from scipy.ndimage import minimum_filter
from skimage.metrics import structural_similarity

from ..core import Cube, PinwheelError
from ..core.bands import SAME_WAVELENGTH_NM, describe, resampling_matrix
from .values import Progress, angle_from_products, full_scale, read_values

SSIM_WINDOW = 7


@dataclass(frozen=True, eq=False, repr=False)
class CubeComparison:
    """The scores of a cube against the truth, over the bands and pixels where both have data.

    Attributes:
        psnr: The mean over bands, in dB.
        ssim: The mean over bands, with a uniform 7 x 7 window.
        sam: The mean over pixels of the angle between the two spectra, in radians.
        peak: The value that PSNR and SSIM took for full scale.
        band_sam: For each band, the angle between the two images taken as vectors, in radians.
        error_map: For each pixel, the root-mean-square difference over the bands.
        angle_map: For each pixel, the angle between the two spectra, in radians.
    """

    psnr: float
    ssim: float
    sam: float
    peak: float
    wavelengths: np.ndarray
    band_psnr: np.ndarray
    band_ssim: np.ndarray
    band_sam: np.ndarray
    error_map: np.ndarray
    angle_map: np.ndarray

    def __repr__(self) -> str:
        return (
            f"PSNR {self.psnr:.2f} dB (peak {self.peak:.4g}), SSIM {self.ssim:.4f}, "
            f"SAM {self.sam:.4f} rad ({np.degrees(self.sam):.2f}°), {describe(self.wavelengths)}"
        )


def compare_cubes(
    cube: Cube, truth: Cube, *, peak: float | None = None, progress: Progress | None = None
) -> CubeComparison:
    """Score `cube` against `truth`, one band at a time, so that lazy cubes are never read whole.

    Integers are read as a fraction of their type's range. The truth is averaged over the cube's
    bands where the two differ. `peak` is 1 by default, or the truth's largest value if that is more.
    """
    if cube.shape[1:] != truth.shape[1:]:
        sizes = ["{} x {}".format(*each.shape[1:]) for each in (cube, truth)]
        raise PinwheelError(f"The cube is {sizes[0]} but the truth is {sizes[1]}. Crop them to one size.")
    if peak is not None and not 0 < peak < np.inf:
        raise PinwheelError(f"The peak must be above zero, not {peak}.")
    matrix = _band_weights(truth, cube)
    bands = np.flatnonzero(matrix.any(axis=1))
    if peak is None:
        used = np.flatnonzero(matrix.any(axis=0))
        tops = [np.nanmax(read_values(truth, band), initial=0) / full_scale(truth) for band in used]
        peak = float(max([1, *tops]))
    sums = np.zeros((5, *cube.shape[1:]))
    scores = {}
    for done, band in enumerate(bands):
        if progress:
            progress(done / len(bands))
        image = read_values(cube, band) / full_scale(cube)
        weights = matrix[band] / full_scale(truth)
        true = np.sum([weights[near] * read_values(truth, near) for near in np.flatnonzero(weights)], axis=0)
        known = ~np.isnan(image + true)
        if not known.any():
            continue
        image[~known] = true[~known] = 0
        terms = [image * true, image**2, true**2, (image - true) ** 2, known]
        for total, term in zip(sums, terms, strict=True):
            total += term
        *products, squared_error, count = (term.sum() for term in terms)
        psnr = 10 * np.log10(peak**2 * count / squared_error) if squared_error else np.inf
        scores[band] = psnr, _ssim(image, true, known, peak), angle_from_products(*products)
    if not scores:
        raise PinwheelError(
            f"The cube ({describe(cube.wavelengths)}) and the truth ({describe(truth.wavelengths)}) "
            "have no data in common. Check their wavelengths."
        )
    band_psnr, band_ssim, band_sam = np.transpose(list(scores.values()))
    sums[:, sums[4] == 0] = np.nan
    angles = angle_from_products(*sums[:3])
    return CubeComparison(
        psnr=float(band_psnr.mean()),
        ssim=float(band_ssim.mean()),
        sam=float(np.nanmean(angles)),
        peak=peak,
        wavelengths=cube.wavelengths[list(scores)],
        band_psnr=band_psnr,
        band_ssim=band_ssim,
        band_sam=band_sam,
        error_map=np.sqrt(sums[3] / sums[4]).astype(np.float32),
        angle_map=angles.astype(np.float32),
    )


def _band_weights(truth: Cube, cube: Cube) -> np.ndarray:
    """Return the matrix from the truth's bands to the cube's. A subset of its bands is taken as it is."""
    distance = np.abs(cube.wavelengths[:, None] - truth.wavelengths)
    matrix = resampling_matrix(truth.wavelengths, cube.wavelengths, cube.band_widths)
    same = distance <= SAME_WAVELENGTH_NM
    shared, covered = np.flatnonzero(same.any(axis=0)), matrix.any(axis=1)
    if len(shared) == covered.sum() and (np.diff(shared) == 1).all():
        return same.astype(np.float64)
    return matrix


def _ssim(image: np.ndarray, true: np.ndarray, known: np.ndarray, peak: float) -> float:
    """Return the mean over the windows that lie wholly on known pixels, or NaN if none does."""
    edge = SSIM_WINDOW // 2
    whole = (known if known.all() else minimum_filter(known, SSIM_WINDOW))[edge:-edge, edge:-edge]
    if not whole.any():
        return np.nan
    _, similarity = structural_similarity(image, true, win_size=SSIM_WINDOW, data_range=peak, full=True)
    return float(similarity[edge:-edge, edge:-edge][whole].mean())
