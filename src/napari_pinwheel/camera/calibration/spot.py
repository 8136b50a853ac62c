"""Splitting one wavelength's merged image into the PSF's shape and the channels' sensitivities.

At one wavelength every channel sees the same shape, each with its own gain. So the bright channels
give the shape, and the dim ones add no noise to it.
"""

from dataclasses import dataclass

import numpy as np
import scipy  # Its modules load when first used, so widgets open sooner.
from numpy.lib.stride_tricks import sliding_window_view

from ...core import MissingInputError, PinwheelError
from ..captures_faults import fill_from_neighbours
from ..captures_mosaic import site_channels
from .frames import find_spot
from .merging import Merged

MIN_SPOT_SIGMAS = 20
SPIKE_RATIO = 5
# The spot's core, where its colour is read, is at least this share of its peak.
CORE_LEVEL = 0.02
MAX_CLIPPED_LIGHT = 0.01
# A peak is sharp where, even blurred, a pixel holds more than this share of the spot's light.
SHARP_SHARE = 0.005
# A compact spot is all peak, and its rim alone is mostly noise.
LEAST_KEPT_LIGHT = 0.4
# Shot noise and the pixels' uneven gain, as a share of the light nearby.
PIXEL_ERROR = 0.01


@dataclass(frozen=True)
class Spot:
    """A PSF as measured.

    Attributes:
        light: `(rows, columns)`, in the most sensitive channel's units, and 0 where nothing was measured.
        weight: The inverse of its variance.
        rough: The same light, a little blurred, with no gaps.
        gains: Each channel's sensitivity, against the most sensitive.
        sites: The light on each of the four pixels of a 2 x 2 cell, which tells a mosaic's pattern.
        spikes: How many pixels were far brighter than their neighbours, and left out.
    """

    light: np.ndarray
    weight: np.ndarray
    rough: np.ndarray
    gains: np.ndarray
    sites: np.ndarray
    spikes: int


def measure_spot(merged: Merged, hot: np.ndarray, bayer: str | None, wavelength: float) -> Spot:
    values, known = merged.values, np.isfinite(merged.variance)
    lost = ~known & ~hot
    peak = find_spot(values)
    spikes = _spikes(values, merged.variance, peak)
    known &= ~spikes
    filled = values.copy()
    fill_from_neighbours(filled, ~known, 2 if bayer else 1)
    smooth = scipy.ndimage.gaussian_filter(filled.sum(axis=2), 1.5, truncate=3)
    if smooth.max() < MIN_SPOT_SIGMAS * np.sqrt(merged.variance.min() / 25) and lost.mean() < 0.5:
        raise PinwheelError(
            f"There is no spot at {wavelength:g} nm, near where the other wavelengths have theirs. "
            "Expose it for longer, or leave that wavelength out if the camera is blind there."
        )
    core = smooth > max(CORE_LEVEL * smooth.max(), np.sqrt(merged.variance.min()))
    clipped = np.count_nonzero(lost[scipy.ndimage.maximum_filter(smooth, 5) > 0.3 * smooth.max()])
    if lost.mean() > 0.5 or clipped * filled.max() > MAX_CLIPPED_LIGHT * filled.sum():
        raise PinwheelError(
            f"The spot at {wavelength:g} nm is clipped in every frame. Add a shorter exposure."
        )

    # Soft edges, so that the four sites of a mosaic sample the same part of the spot.
    lit = filled * scipy.ndimage.uniform_filter(core.astype(np.float32), 4)[..., None]
    if bayer:
        by_site = _site_sums(lit[..., 0] * _gentleness(smooth, core))
        gains = np.array([by_site[[*map(colour.__eq__, bayer)]].mean() for colour in "RGB"])
    else:
        gains = lit.sum(axis=(0, 1), dtype=np.float64)
    gains = gains.clip(min=0) / gains.max()
    gain = gains.astype(np.float32)[site_channels(bayer, values.shape)[..., None] if bayer else ...]
    power = np.broadcast_to(gain**2, values.shape).sum(axis=2)
    # This filter gives each site of a mosaic the same weight.
    rough, cover = (_binomial(image) for image in ((filled * gain).sum(axis=2), power))
    rough /= cover
    trust = np.where(known, gain / (merged.variance + (PIXEL_ERROR * rough[..., None]) ** 2), 0)
    weight = (trust * gain).sum(axis=2)
    light = np.divide((trust * values).sum(axis=2), weight, out=np.zeros_like(weight), where=weight > 0)
    # Every pixel counts alike here, or one sharp peak would pass for a colour filter.
    local = _binomial(filled.sum(axis=2))
    sites = _site_sums(
        np.divide(lit.sum(axis=2), local, out=np.zeros_like(local), where=core & (local > 0)).clip(0, 4)
    )
    return Spot(light, weight, rough, gains, sites, int(spikes.sum()))


def sharp_psf(light: np.ndarray, weight: np.ndarray, rough: np.ndarray) -> np.ndarray:
    """Return the smoothest image that fits a window of a `Spot` within its noise.

    This bridges faulty pixels and a mosaic's blind sites without the blur of demosaicing. That blur is in
    the sharp scene as much as in its capture, so it is no part of the PSF.
    """
    noise = 1 / np.sqrt(weight.max())
    second = [
        scipy.sparse.diags_array([1.0, -2, 1], offsets=[0, 1, 2], shape=(n - 2, n)) for n in light.shape
    ]
    rows, columns = (scipy.sparse.eye_array(side) for side in light.shape)
    # A PSF may bend by about as much as it is bright.
    bend = noise / (scipy.ndimage.maximum_filter(rough, 3).clip(min=0).astype(np.float64) + noise)
    fit = weight.ravel().astype(np.float64) * noise**2
    system = scipy.sparse.diags_array(fit)
    for change, scale in (
        (scipy.sparse.kron(second[0], columns), bend[1:-1]),
        (scipy.sparse.kron(rows, second[1]), bend[:, 1:-1]),
    ):
        system = system + change.T @ scipy.sparse.diags_array(scale.ravel() ** 2) @ change
    # Scaled to a unit diagonal, so that the faint wings and the bright core converge together.
    unit = 1 / np.sqrt(system.diagonal())
    scaled = (scipy.sparse.diags_array(unit) @ system @ scipy.sparse.diags_array(unit)).tocsr()
    solution, _ = scipy.sparse.linalg.cg(
        scaled, unit * fit * light.ravel(), rough.ravel() / unit, rtol=1e-5, maxiter=500
    )
    return (unit * solution).reshape(light.shape)


def check_pattern(sites: np.ndarray, wavelengths: np.ndarray, bayer: str | None) -> None:
    """Refuse a mosaic that was taken for a grey image, or for another pattern. `sites` is `(bands, 4)`."""
    shares = sites / sites.sum(axis=1, keepdims=True)
    # Green lies on one diagonal of the cell, and red on the site that likes the longest wavelengths.
    gaps = [np.abs(shares[:, first] - shares[:, 3 - first]).mean() for first in (0, 1)]
    green = int(np.argmin(gaps))
    if max(gaps) < 0.1 or min(gaps) > 0.25 * max(gaps):
        return
    liking = wavelengths @ shares / shares.sum(axis=0)
    blue, red = sorted((1 - green, 2 + green), key=lambda site: liking[site])
    found = "".join({red: "R", blue: "B"}.get(site, "G") for site in range(4))
    if bayer is None:
        raise MissingInputError(
            f'The images look like a Bayer mosaic of pattern {found}. Pass bayer="{found}".', "bayer"
        )
    # Past 700 nm the filters leak, and the order of red and blue says little.
    swapped = found != bayer and liking[red] - liking[blue] > 50 and wavelengths[-1] <= 780
    if swapped or bayer[green] != "G":
        raise MissingInputError(f'The mosaic looks like {found}, not {bayer}. Pass bayer="{found}".', "bayer")


def _gentleness(smooth: np.ndarray, core: np.ndarray) -> np.ndarray:
    """Return weights that fall at a sharp peak, which each colour of a mosaic samples differently."""
    peaks = scipy.ndimage.gaussian_filter(scipy.ndimage.maximum_filter(smooth, 3), 1.5)
    light = smooth[core]
    kept = np.quantile(peaks[core], LEAST_KEPT_LIGHT, weights=light, method="inverted_cdf")
    return 1 / (1 + (peaks / max(SHARP_SHARE * light.sum(), kept)) ** 4)


def _site_sums(image: np.ndarray) -> np.ndarray:
    return np.array([image[row::2, column::2].sum(dtype=np.float64) for row, column in np.ndindex(2, 2)])


def _binomial(image: np.ndarray) -> np.ndarray:
    for axis in (0, 1):
        image = scipy.ndimage.correlate1d(image, [0.25, 0.5, 0.25], axis, mode="mirror")
    return image


def _spikes(values: np.ndarray, variance: np.ndarray, peak: tuple[int, int]) -> np.ndarray:
    """Find hot pixels and cosmic rays: one or two pixels far above all that surround them."""
    excess = values - 6 * np.sqrt(variance)
    spikes = excess > 3 * np.abs(scipy.ndimage.uniform_filter(values, (5, 5, 1)))
    # A lens in focus can put most of its light on one pixel.
    spikes[max(peak[0] - 2, 0) : peak[0] + 3, max(peak[1] - 2, 0) : peak[1] + 3] = False
    around = sliding_window_view(np.pad(values, ((2, 2), (2, 2), (0, 0))), (5, 5), axis=(0, 1))[spikes]
    spikes[spikes] = excess[spikes] > SPIKE_RATIO * np.sort(around.reshape(-1, 25))[:, -3]
    return spikes
