"""What natural scenes are like: a spectral basis, and its covariance at each spatial frequency."""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from safetensors.numpy import load_file

from ..camera import Camera
from ..core import resampling_matrix
from ..core.bands import hold_ends

PRIOR_PATH = Path(__file__).parent / "weights" / "prior.safetensors"
FITTED_NM = np.arange(400.0, 701.0, 10.0)
COMPONENTS = 12

# No camera is known exactly. Counting this share of the signal as noise keeps fusion from reading
# spectra out of differences between the views that are only clipping or calibration error.
MODEL_ERROR = 0.01

# Past the fitted range a spectrum wanders from its last value, as a smooth Gaussian process.
WANDER_LENGTH_NM = 120.0
WANDER_VARIANCE = 0.3
MAX_WANDER_COMPONENTS = 12


@dataclass(frozen=True)
class Prior:
    """A scene is `basis @ components`. Frequencies are in cycles per pixel, and scenes peak near 1.

    Attributes:
        basis: `(bands, components)`. The first `COMPONENTS` are the same curves on every band grid.
        rings, power: The components' summed power spectral density at each radial frequency.
        anchors, shapes: How that power is shared, `(components, components)`, at a few frequencies.
        mean_moment: The second moment of a scene's mean spectrum.
    """

    basis: np.ndarray
    rings: np.ndarray
    power: np.ndarray
    anchors: np.ndarray
    shapes: np.ndarray
    mean_moment: np.ndarray

    def shape_weights(self, radius: np.ndarray) -> np.ndarray:
        """Return `(anchors, ...)` weights. The covariance is the weighted sum of `shapes`."""
        log_radius = np.log(radius.clip(min=self.rings[0]))
        power = np.exp(np.interp(log_radius, np.log(self.rings), np.log(self.power)))
        return anchor_shares(self.anchors, log_radius) * power


def anchor_shares(anchors: np.ndarray, log_radius: np.ndarray) -> np.ndarray:
    return np.stack([np.interp(log_radius, np.log(anchors), unit) for unit in np.eye(len(anchors))])


@cache
def fitted_prior() -> Prior:
    return Prior(**load_file(PRIOR_PATH))


def prior_on(wavelengths: np.ndarray) -> Prior:
    """Return the prior for any band grid. Bands outside 400 to 700 nm add components."""
    fitted = fitted_prior()
    matrix = resampling_matrix(FITTED_NM, wavelengths)
    outside = hold_ends(matrix, FITTED_NM, wavelengths)
    wander = _wander_basis((wavelengths - wavelengths.clip(FITTED_NM[0], FITTED_NM[-1])) * outside)

    def extended(covariance: np.ndarray) -> np.ndarray:
        band_variance = np.trace(covariance) / len(FITTED_NM)
        larger = np.eye(COMPONENTS + wander.shape[1]) * band_variance
        larger[:COMPONENTS, :COMPONENTS] = covariance
        return larger

    return Prior(
        np.hstack([matrix @ fitted.basis, wander]),
        fitted.rings,
        fitted.power,
        fitted.anchors,
        np.stack([extended(shape) for shape in fitted.shapes]),
        extended(fitted.mean_moment),
    )


def share_outside_fitted(camera: Camera) -> float:
    """Return the share of a camera's sensitivity that lies outside 400 to 700 nm."""
    weights = np.abs(camera.clear_response).sum(axis=0)
    outside = (camera.wavelengths < FITTED_NM[0]) | (camera.wavelengths > FITTED_NM[-1])
    return float(weights[outside].sum() / weights.sum())


def _wander_basis(beyond_nm: np.ndarray) -> np.ndarray:
    """Return curves whose unit-variance mix is a Matern process pinned to zero inside the fitted range."""

    def matern(distance_nm: np.ndarray) -> np.ndarray:
        scaled = np.sqrt(3) * np.abs(distance_nm) / WANDER_LENGTH_NM
        return (1 + scaled) * np.exp(-scaled)

    covariance = matern(beyond_nm[:, None] - beyond_nm) - np.outer(matern(beyond_nm), matern(beyond_nm))
    covariance *= WANDER_VARIANCE * (np.outer(beyond_nm, beyond_nm) > 0)
    variances, curves = np.linalg.eigh(covariance)
    kept = np.flatnonzero(variances > max(variances[-1] * 1e-3, 1e-9))[::-1][:MAX_WANDER_COMPONENTS]
    return curves[:, kept] * np.sqrt(variances[kept])
