"""Fit the linear estimator's prior: `python -m napari_pinwheel.training.prior_fit FOLDER_OF_CUBES`."""

import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import numpy as np
from safetensors.numpy import save_file
from scipy.fft import fftfreq, rfft2, rfftfreq

from ..io import read_cube
from ..reconstruction.prior import COMPONENTS, FITTED_NM, PRIOR_PATH, Prior, anchor_shares

RINGS = 2 ** np.arange(-9, -0.5, 1 / 3)
ANCHORS = 2.0 ** np.array([-8, -6, -4, -2.5, -1])
# A little smooth variation in every direction keeps spectra unlike the fitted ones within reach.
SMOOTH_SHARE = 0.004
SMOOTH_LENGTH_NM = 25.0
CREDIT = "Fitted to the CAVE multispectral database (Yasuma, Mitsunaga, Iso and Nayar, 2008)."


def ring_covariances(scene: np.ndarray) -> np.ndarray:
    """Return a `(bands, rows, columns)` scene's cross-spectral density, averaged over each ring."""
    bands, rows, columns = scene.shape
    window = np.sqrt(np.outer(np.hanning(rows), np.hanning(columns)))
    centred = scene - scene.mean(axis=(1, 2), keepdims=True)
    spectrum = rfft2(centred * window).reshape(bands, -1) / np.linalg.norm(window)
    radius = np.hypot(fftfreq(rows)[:, None], rfftfreq(columns)).ravel()
    order = np.argsort(radius)[1:]
    covariances = []
    for ring in RINGS:
        start, stop = np.searchsorted(radius[order], ring * 2 ** np.array([-1 / 6, 1 / 6]))
        # The innermost rings are thinner than the grid, so they borrow from their neighbours.
        members = spectrum[:, order[min(start, max(stop - 3, 0)) : max(stop, 3)]]
        covariances.append((members @ members.conj().T).real / members.shape[1])
    return np.stack(covariances)


def fit_prior(scenes: Sequence[np.ndarray]) -> Prior:
    """Fit to scenes on `FITTED_NM` that peak at 1. Each counts equally, however dark it is."""
    covariances = np.stack([ring_covariances(scene) for scene in scenes])
    power = np.trace(covariances, axis1=2, axis2=3)
    smooth = np.exp(-0.5 * ((FITTED_NM[:, None] - FITTED_NM) / SMOOTH_LENGTH_NM) ** 2) / len(FITTED_NM)
    ring_shapes = (covariances / power[..., None, None]).mean(axis=0) + SMOOTH_SHARE * smooth
    shares = anchor_shares(ANCHORS, np.log(RINGS))
    shapes = np.tensordot(shares / shares.sum(axis=1, keepdims=True), ring_shapes, axes=1)
    means = np.stack([scene.mean(axis=(1, 2), dtype=np.float64) for scene in scenes])
    energy = (means**2).sum(axis=1)
    # A few means span too few directions, so they are blended with the coarsest detail.
    mean_moment = energy.mean() * (0.8 * (means.T / energy) @ means / len(means) + 0.2 * shapes[0])
    basis = np.linalg.eigh(shapes[:2].mean(axis=0))[1][:, ::-1][:, :COMPONENTS]
    basis = np.ascontiguousarray(basis * np.sign(basis.sum(axis=0)))
    return Prior(
        basis, RINGS, power.mean(axis=0), ANCHORS, basis.T @ shapes @ basis, basis.T @ mean_moment @ basis
    )


if __name__ == "__main__":
    cubes = [np.asarray(read_cube(path).data, np.float32) for path in sorted(Path(sys.argv[1]).glob("*.tif"))]
    save_file(asdict(fit_prior([cube / cube.max() for cube in cubes])), PRIOR_PATH, {"credit": CREDIT})
