"""How closely one cube matches another: PSNR, SSIM and spectral angle."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial, reduce
from operator import iadd
from typing import Any, NamedTuple

import numpy as np

from ..core import Cube, PinwheelError
from ..core.bands import SAME_WAVELENGTH_NM, describe, resampling_matrix
from ..core.progress import Progress, stage
from ..core.threads import map_on_cores
from .similarity import SSIM_WINDOW, similarities
from .values import angle_from_products, as_values, blocks, full_scale, read_values

# Bands are scored in strips that fit the processor's cache.
STRIP_PIXELS = 2**16


@dataclass(frozen=True, eq=False, repr=False)
class CubeComparison:
    """The scores of a cube against the truth, over the bands and pixels where both have data.

    Attributes:
        psnr: The mean over bands, in dB.
        ssim: The mean over bands, with a uniform 7 x 7 window.
        sam: The mean over pixels of the angle between the two spectra, in radians.
        peak: The value that PSNR and SSIM took for full scale.
        truth_peak: The largest value of the truth that was compared.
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
    truth_peak: float

    @property
    def psnr_on_truth_peak(self) -> float:
        """The PSNR with `truth_peak` for full scale, or NaN if the truth is black."""
        return float(self.psnr + 20 * np.log10(self.truth_peak / self.peak)) if self.truth_peak else np.nan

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
    report = stage(progress)
    if peak is None:
        peak = _peak(truth, np.flatnonzero(matrix.any(axis=0)), report)
    # For each pixel, the squares of the cube, the truth and the error, and the bands that have no data.
    squares, gaps = np.zeros((3, *cube.shape[1:])), np.zeros(cube.shape[1:], np.int32)
    totals = np.zeros((len(matrix), len(_Sums._fields)))
    truth_peak = 0.0
    for scored in map_on_cores(partial(_score, cube, truth, peak), _strips(cube, truth, matrix, report)):
        for plane, added in zip(squares, scored.squares, strict=True):
            plane[scored.strip.rows] += added
        if scored.missing is not None:
            gaps[scored.strip.rows] += scored.missing
        totals[scored.strip.band] += scored.sums
        truth_peak = max(truth_peak, scored.top)
    scores = {}
    for band, sums in enumerate(map(_Sums._make, totals)):
        if sums.pixels:
            psnr = 10 * np.log10(peak**2 * sums.pixels / sums.error) if sums.error else np.inf
            ssim = sums.similarity / sums.windows if sums.windows else np.nan
            scores[band] = psnr, ssim, _angle(sums.cube, sums.truth, sums.error)
    if not scores:
        raise PinwheelError(
            f"The cube ({describe(cube.wavelengths)}) and the truth ({describe(truth.wavelengths)}) "
            "have no data in common. Check their wavelengths."
        )
    band_psnr, band_ssim, band_sam = np.transpose(list(scores.values()))
    squares[:, gaps == len(bands)] = np.nan
    angles = _angle(*squares)
    return CubeComparison(
        psnr=float(band_psnr.mean()),
        ssim=float(band_ssim.mean()),
        sam=float(np.nanmean(angles)),
        peak=peak,
        wavelengths=cube.wavelengths[list(scores)],
        band_psnr=band_psnr,
        band_ssim=band_ssim,
        band_sam=band_sam,
        error_map=np.sqrt(squares[2] / (len(bands) - gaps)).astype(np.float32),
        angle_map=angles.astype(np.float32),
        truth_peak=float(truth_peak),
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


def _angle(cube_square: Any, truth_square: Any, error_square: Any) -> Any:
    return angle_from_products((cube_square + truth_square - error_square) / 2, cube_square, truth_square)


def _peak(truth: Cube, bands: np.ndarray, report: Progress) -> float:
    top = full_scale(truth)
    for block in blocks(truth, bands=slice(bands[0], bands[-1] + 1)) if bands.size else ():
        report(0)
        top = np.fmax.reduce(read_values(truth, block), axis=None, initial=top)
    return float(top / full_scale(truth))


class _Strip(NamedTuple):
    """Some rows of a band. Its stored values run on to the end of their last SSIM window."""

    band: int
    rows: slice
    stored: np.ndarray
    weighted_truths: list[tuple[float, np.ndarray]]


def _strips(cube: Cube, truth: Cube, matrix: np.ndarray, report: Progress) -> Iterator[_Strip]:
    bands, (height, width) = np.flatnonzero(matrix.any(axis=1)).tolist(), cube.shape[1:]
    step = max(STRIP_PIXELS // max(width, 1), 3 * SSIM_WINDOW)
    for done, band in enumerate(bands):
        stored = np.asarray(cube.data[band])
        sources = [
            (matrix[band, near] / full_scale(truth), np.asarray(truth.data[near]))
            for near in np.flatnonzero(matrix[band])
        ]
        for top in range(0, height, step):
            report((done + top / height) / len(bands))
            read, rows = slice(top, top + step + SSIM_WINDOW - 1), slice(top, min(top + step, height))
            yield _Strip(band, rows, stored[read], [(weight, plane[read]) for weight, plane in sources])


class _Sums(NamedTuple):
    """What adds up over a band's strips. The first three are sums of squares."""

    cube: float
    truth: float
    error: float
    pixels: float
    similarity: float
    windows: float


class _Scored(NamedTuple):
    """`squares` has a plane each for the cube, the truth and the error. `top` is the truth's peak."""

    strip: _Strip
    squares: list[np.ndarray]
    missing: np.ndarray | None
    top: float
    sums: _Sums


def _score(cube: Cube, truth: Cube, peak: float, strip: _Strip) -> _Scored:
    found = _weighted(cube, 1 / full_scale(cube), strip.stored)
    true = reduce(iadd, (_weighted(truth, *source) for source in strip.weighted_truths))
    error = found - true
    missing = np.isnan(error)
    if has_gaps := missing.any():
        found[missing] = true[missing] = error[missing] = 0
    top, own = true.max(initial=0), strip.rows.stop - strip.rows.start
    scored = similarities(found + true, error, missing, peak)
    squares = [np.square(each, out=each)[:own] for each in (found, true, error)]
    pixels = squares[0].size - np.count_nonzero(missing[:own])
    sums = _Sums._make([*map(np.sum, squares), pixels, scored.sum(dtype=np.float64), scored.size])
    return _Scored(strip, squares, missing[:own] if has_gaps else None, top, sums)


def _weighted(cube: Cube, weight: float, stored: np.ndarray) -> np.ndarray:
    values = as_values(cube, stored)
    return values if weight == 1 else np.multiply(values, weight, out=values)
