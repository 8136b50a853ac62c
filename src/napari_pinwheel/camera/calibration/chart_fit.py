"""Correcting a response from the colours of patches whose spectra are known.

A chart's spectra are smooth, so they fix only a few features of each curve. The correction is therefore
the mean of a Gaussian process, which leaves alone whatever the chart does not show.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.linalg import block_diag

from ...core import PinwheelError

MIN_PATCHES = 8
# Beyond this error the patches do not follow their spectra, and no response would mend that.
MAX_ERROR = 0.12
# The sizes of error that are tried, as shares: of the curves, and of the patches' colours.
CURVE_ERRORS = (0.001, 0.02, 0.05, 0.1, 0.2)
PATCH_ERRORS = (0.003, 0.006, 0.012, 0.025, 0.05)
SMOOTH_NM, SHIFT_NM = 50, 30
# Exposure, uneven light and flare belong to the one capture. They are allowed for, and not kept.
EXPOSURE, UNEVEN_LIGHT, FLARE = 1.0, 0.1, 0.02


@dataclass(frozen=True)
class ChartFit:
    """`gains` multiplies the `(channels, bands)` response. The errors are shares of a typical patch.

    `error_after` predicts each patch from the others, so that a fit to noise does not lower it.
    """

    gains: np.ndarray
    error_before: float
    error_after: float


def fit_chart(
    weights: np.ndarray, wavelengths: np.ndarray, spectra: np.ndarray, colours: np.ndarray, places: np.ndarray
) -> ChartFit:
    """Fit `(patches, channels)` colours to `(patches, bands)` radiances at `(patches, 2)` places."""
    patches, channels = colours.shape
    if patches < MIN_PATCHES:
        raise PinwheelError(
            f"Only {patches} patches are usable, and {MIN_PATCHES} are needed. Are they clipped?"
        )
    expected = weights @ spectra.T
    if min(colours.sum(), expected.sum()) <= 0:
        raise PinwheelError("The chart is black. Check the corners, the capture and the light's spectrum.")
    spectra, expected = spectra / expected.mean(), (expected / expected.mean()).ravel()
    measured = (colours.T / colours.mean()).ravel()
    misfit = measured - expected

    effect = block_diag(*(spectra * curve for curve in weights))
    prior = _curve_covariance(weights, wavelengths)
    slopes = np.tile((places - places.mean(axis=0)) / (np.ptp(places, axis=0).max() or 1), (channels, 1))
    nuisances = np.column_stack(
        [
            EXPOSURE * expected,
            UNEVEN_LIGHT * expected[:, None] * slopes,
            FLARE * np.repeat(np.eye(channels), patches, axis=0),
        ]
    )
    lighting, curves = nuisances @ nuisances.T, effect @ prior @ effect.T

    def covariance(errors: tuple[float, float]) -> np.ndarray:
        return errors[0] ** 2 * curves + lighting + np.diag(errors[1] ** 2 * (measured**2 + 0.3**2))

    def surprise(errors: tuple[float, float]) -> float:
        matrix = covariance(errors)
        return float(misfit @ np.linalg.solve(matrix, misfit) + np.linalg.slogdet(matrix)[1])

    curve_error, patch_error = min(product(CURVE_ERRORS, PATCH_ERRORS), key=surprise)
    fitted = covariance((curve_error, patch_error))
    before, after = (
        _held_out_error(each, misfit, patches) for each in (covariance((0, patch_error)), fitted)
    )
    if after > MAX_ERROR:
        raise PinwheelError(
            f"The patches miss their spectra by {after:.0%}, whatever the response. Check the corners, the "
            "order of the references, and that the capture is linear."
        )
    change = curve_error**2 * prior @ effect.T @ np.linalg.solve(fitted, misfit)
    return ChartFit((1 + change.reshape(weights.shape)).clip(min=0), before, after)


def _curve_covariance(weights: np.ndarray, wavelengths: np.ndarray) -> np.ndarray:
    """Relative errors: a channel's gain, a tilt of all (the lamp's), each one's shape, and a shift of all."""
    smooth = np.exp(-0.5 * (np.subtract.outer(wavelengths, wavelengths) / SMOOTH_NM) ** 2)
    slope = np.gradient(weights, wavelengths, axis=1) * weights / (weights**2 + (0.02 * weights.max()) ** 2)
    own, shared = np.eye(len(weights)), np.ones((len(weights),) * 2)
    return np.kron(own, 1 + 0.25 * smooth) + np.kron(shared, smooth) + SHIFT_NM**2 * np.outer(slope, slope)


def _held_out_error(covariance: np.ndarray, misfit: np.ndarray, patches: int) -> float:
    precision = np.linalg.inv(covariance)
    pull = precision @ misfit
    groups = np.arange(len(misfit)).reshape(-1, patches).T
    errors = [np.linalg.solve(precision[np.ix_(group, group)], pull[group]) for group in groups]
    return float(np.sqrt(np.mean(np.square(errors))))
