"""A capture in the estimator's units, with what all its tiles must share."""

import numpy as np

from ..camera import Camera
from .inputs import Inputs
from .noise import estimate_noise
from .posterior import Posterior, cached_posterior

# No camera is described better than this, as a share of the image's RMS value.
NOISE_FLOOR = 0.002
# The scene's contrast is read from blocks of this many pixels, where it stands well above the noise.
CONTRAST_BLOCK = 3
# A smooth scene has no fine contrast, and still has at least this much of what its brightness suggests.
MIN_CONTRAST_SHARE = 0.01


class Frame:
    """Images divided by `scale`, so that their contrast is the prior's and exposure drops out.

    Attributes:
        images: `(channels of every view, rows, columns)`.
        noise: Each channel's mean variance. `dark_noise + noise_growth * value` is the local one.
        mean: The components of the scene's mean spectrum.
    """

    def __init__(self, camera: Camera, inputs: Inputs, stated_noise: float | None = None) -> None:
        self.camera, self.views = camera, tuple(inputs.images)
        self.posterior = cached_posterior(camera, self.views)
        self.images = np.concatenate(list(inputs.images.values()))
        # A power of two changes no digits, and keeps the squares below within range for any exposure.
        peak = max(float(self.images.max()), -float(self.images.min()))
        self.is_black = peak < 1e-30
        unit = 1.0 if self.is_black else 2.0 ** np.ceil(np.log2(peak))
        by_view = [
            estimate_noise(image, inputs.encodings[view], stated_noise)
            for view, image in inputs.images.items()
        ]
        dark, growth, noise = (
            np.concatenate([getattr(one, part) for one in by_view]) for part in ("dark", "growth", "mean")
        )
        self.images /= np.float32(unit)
        power = max(float(np.square(self.images[:, ::3, ::3]).mean(dtype=np.float64)), 1e-12)
        floor = NOISE_FLOOR**2 * power
        noise = np.maximum(noise / unit**2, floor)
        contrast = np.sqrt(_contrast_ratio(self.images, noise, power, self.posterior))
        self.images /= np.float32(contrast)
        self.scale = float(unit * contrast)
        self.noise = noise / contrast**2
        self.dark_noise = np.maximum(dark / unit**2, floor) / contrast**2
        self.noise_growth = growth / self.scale
        self.mean = self.posterior.mean_gain() @ self.images.mean(axis=(1, 2), dtype=np.float64)

    @property
    def shape(self) -> tuple[int, int]:
        return self.images.shape[1], self.images.shape[2]


def _contrast_ratio(images: np.ndarray, noise: np.ndarray, power: float, posterior: Posterior) -> float:
    """Return the images' power over what the prior expects, in the Laplacian of small blocks."""
    flat = posterior.flat
    by_brightness = power / np.diag(flat @ posterior.prior.mean_moment @ flat.T).mean()
    size = CONTRAST_BLOCK
    rows, columns = (length // size * size for length in images.shape[1:])
    if min(rows, columns) < 4 * size:
        return by_brightness
    strips = sum(images[:, start:rows:size] for start in range(size))
    blocks = np.sum([strips[:, :, start:columns:size] for start in range(size)], axis=0) / size**2
    around = blocks[:, :-2, 1:-1] + blocks[:, 2:, 1:-1] + blocks[:, 1:-1, :-2] + blocks[:, 1:-1, 2:]
    measured = np.square(around - 4 * blocks[:, 1:-1, 1:-1]).mean(dtype=np.float64)
    from_noise = 20 * noise.mean() / size**2
    frequencies = np.stack([posterior.down, posterior.across])
    gain = (2 * np.cos(2 * np.pi * size * frequencies) - 2).sum(axis=0)
    gain *= (np.sinc(size * frequencies) / np.sinc(frequencies)).prod(axis=0)
    expected = (posterior.area * gain**2) @ np.einsum("fcc->f", posterior.signal).real / len(images)
    return max((measured - from_noise) / expected, MIN_CONTRAST_SHARE * by_brightness)
