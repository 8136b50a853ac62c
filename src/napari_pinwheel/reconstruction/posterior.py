"""What a camera can measure, from the linear estimator's posterior at a sample of spatial frequencies."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from ..camera import VIEWS, Camera
from ..core import PinwheelError, Spectrum, band_widths, require_choice
from .prior import MODEL_ERROR, anchor_shares, prior_on

DIRECTIONS = 24
# A band has quality 1 once its own light, rather than a guess from others, fills this much of the spectrum.
FULL_QUALITY_SPAN_NM = 100.0


class Posterior:
    """A camera and the prior on rings of spatial frequencies. Noise is a multiple of the prior's scale.

    Attributes:
        across, down: The frequencies, in cycles per pixel.
        area: The share of all frequencies that each one stands for.
        flat: `(channels, components)`, the camera's matrix for an even scene.
        signal: `(frequencies, channels, channels)`, the image's expected power spectral density.
    """

    def __init__(self, camera: Camera, views: Sequence[str]) -> None:
        self.wavelengths = camera.wavelengths
        self.prior = prior_on(camera.wavelengths)
        rings = self.prior.rings
        # Each ring is turned by the golden ratio, so that no direction is favoured.
        angle = np.pi * (np.arange(DIRECTIONS) + 0.618034 * np.arange(len(rings))[:, None]) / DIRECTIONS
        across, down = (rings[:, None] * np.cos(angle)).ravel(), (rings[:, None] * np.sin(angle)).ravel()
        area = np.repeat(2 * np.pi * rings**2 * np.log(rings[1] / rings[0]) / DIRECTIONS, DIRECTIONS)
        inside = np.maximum(np.abs(across), np.abs(down)) <= 0.5
        self.across, self.down, self.area = across[inside], down[inside], area[inside]
        kernels = [camera.view_kernels([view]) for view in views]
        self._by_band = np.concatenate([self._transfer(stack) for stack in kernels], axis=1)
        self.flat_by_band = np.concatenate([stack.sum(axis=(2, 3), dtype=np.float64) for stack in kernels])
        self.flat = self.flat_by_band @ self.prior.basis
        weights = self.prior.shape_weights(np.hypot(self.across, self.down))
        self._covariance = np.tensordot(weights.T, self.prior.shapes, axes=1)
        transfer = self._by_band @ self.prior.basis
        self._seen = transfer @ self._covariance
        self.signal = self._seen @ transfer.conj().swapaxes(1, 2)

    def mean_gain(self) -> np.ndarray:
        """Return the `(components, channels)` matrix from an image's mean to the scene's."""
        seen = self.flat @ self.prior.mean_moment
        signal = seen @ self.flat.T
        # Two views of an even scene repeat each other, and their difference must not be read as colour.
        return np.linalg.solve(signal + MODEL_ERROR**2 * np.diag(signal).mean() * np.eye(len(signal)), seen).T

    def error_covariance(self, noise: np.ndarray) -> np.ndarray:
        """Return the `(components, components)` covariance of a pixel's error."""
        detail = np.tensordot(self.area, self._covariance - (self._gain(noise) @ self._seen).real, axes=1)
        moment = self.prior.mean_moment
        return detail + moment - self.mean_gain() @ self.flat @ moment

    def band_quality(self, noise: np.ndarray) -> np.ndarray:
        """Return, from 0 to 1, how far each band's estimate follows a change in that band alone."""
        gain = self.prior.basis @ self._gain(noise)
        own_share = np.einsum("fbc,fcb->fb", gain, self._by_band).real
        power = self.area * np.trace(self._covariance, axis1=1, axis2=2)
        widths = band_widths(self.wavelengths) if len(self.wavelengths) > 1 else FULL_QUALITY_SPAN_NM
        span = np.maximum(FULL_QUALITY_SPAN_NM / widths, 1)
        return (np.average(own_share, axis=0, weights=power) * span).clip(0, 1)

    def resolution(self, noise: np.ndarray) -> np.ndarray:
        """Return `(anchors, components)`: the share of each component's power that is recovered."""
        recovered = np.einsum("fkc,fck->fk", self._gain(noise), self._seen).real
        shares = anchor_shares(self.prior.anchors, np.log(np.hypot(self.across, self.down)))
        return shares @ (recovered / np.einsum("fkk->fk", self._covariance)) / shares.sum(axis=1)[:, None]

    def _gain(self, noise: np.ndarray) -> np.ndarray:
        return np.linalg.solve(self.signal + np.diag(noise), self._seen).conj().swapaxes(1, 2)

    def _transfer(self, kernels: np.ndarray) -> np.ndarray:
        """Return `(frequencies, channels, bands)` transfer functions."""
        down, across = (
            np.exp(-2j * np.pi * np.outer(np.arange(size) - size // 2, frequency)).astype(np.complex64)
            for size, frequency in zip(kernels.shape[2:], (self.down, self.across), strict=True)
        )
        channels = []
        for stack in kernels:
            along_rows = (stack.reshape(-1, len(across)) @ across.view(np.float32)).view(np.complex64)
            channels.append((along_rows.reshape(len(stack), *down.shape) * down).sum(axis=1).T)
        return np.stack(channels, axis=1).astype(np.complex128)


cached_posterior = lru_cache(maxsize=16)(Posterior)


def expected_error(
    camera: Camera, inputs: Sequence[str] = VIEWS, noise: float | Sequence[float] = 0.01
) -> Spectrum:
    """Predict the linear estimator's RMS error in each band, for a typical scene that peaks at 1.

    Args:
        inputs: The images that would be taken: "blurred", "clear" or both.
        noise: The standard deviation of their linear values, or one for each input.
    """
    inputs = (inputs,) if isinstance(inputs, str) else tuple(inputs)
    for view in inputs or ("",):
        require_choice("input", view, VIEWS)
    levels = np.asarray(noise, dtype=np.float64)
    if levels.shape not in ((), (len(inputs),)) or not (np.isfinite(levels) & (levels > 0)).all():
        raise PinwheelError(f"noise must be above zero: one number, or one for each input, not {noise}.")
    posterior = cached_posterior(camera, inputs)
    variances = np.repeat(np.broadcast_to(levels, len(inputs)), camera.channels) ** 2
    basis = posterior.prior.basis
    error = np.einsum("bk,kl,bl->b", basis, posterior.error_covariance(variances), basis)
    return Spectrum(np.sqrt(error.clip(min=0)), camera.wavelengths, name=" + ".join(inputs), unit="RMS error")
