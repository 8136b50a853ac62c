"""A capture in the estimator's units, with what all its tiles must share."""

from dataclasses import dataclass

import numpy as np

from ..camera import Camera
from .inputs import Inputs
from .noise import Noise, estimate_noise
from .posterior import Posterior, cached_posterior

# No camera is described better than this, as a share of the image's RMS value.
NOISE_FLOOR = 0.002
# The scene's contrast is read from blocks of this many pixels, where it stands well above the noise.
CONTRAST_BLOCK = 3
# A smooth scene has no fine contrast, and still has at least this much of what its brightness suggests.
MIN_CONTRAST_SHARE = 0.01
COLOUR_SAMPLES = 2**15
BLACK = 1e-30


@dataclass(frozen=True)
class Frame:
    """Images divided by `scale`, so that their contrast is the prior's and exposure drops out.

    Attributes:
        images: `(channels of every view, rows, columns)`.
        noise: In the same units.
        colours: `(channels, samples)`, pixels from all over the scene, which hint at its light.
        gaps: Where the images are clipped or absent, as in `Inputs`, if anywhere.
    """

    camera: Camera
    views: tuple[str, ...]
    posterior: Posterior
    images: np.ndarray
    scale: float
    noise: Noise
    colours: np.ndarray
    gaps: np.ndarray | None = None

    @property
    def shape(self) -> tuple[int, int]:
        return self.images.shape[1], self.images.shape[2]


def measure_frame(camera: Camera, inputs: Inputs, stated_noise: float | None = None) -> Frame:
    """Find the images' noise and contrast. A black frame gets a scale of zero."""
    views = tuple(inputs.images)
    posterior = cached_posterior(camera, views)
    images = np.concatenate(list(inputs.images.values()))
    peak = max(float(images.max()), -float(images.min()))
    # A power of two changes no digits, and keeps the squares below within range for any exposure.
    unit = 2.0 ** np.ceil(np.log2(peak)) if peak > BLACK else 1.0
    images /= np.float32(unit)
    power = max(float(np.square(images[:, ::3, ::3]).mean(dtype=np.float64)), 1e-12)
    by_view = [
        inputs.noise.get(view) or estimate_noise(inputs.images[view], inputs.encodings[view], stated_noise)
        for view in views
    ]
    noise = Noise(*np.concatenate(by_view, axis=1)).divided(unit).at_least(NOISE_FLOOR**2 * power)
    contrast = float(np.sqrt(_contrast_ratio(images, noise.mean, power, posterior)))
    images /= np.float32(contrast)
    step = int(np.sqrt(images[0].size / COLOUR_SAMPLES)) | 1
    colours = images[:, ::step, ::step].reshape(len(images), -1)
    scale = float(unit * contrast) if peak > BLACK else 0.0
    none = np.broadcast_to(np.uint8(0), images[: camera.channels].shape)
    gaps = np.concatenate([inputs.gaps.get(view, none) for view in views]) if inputs.gaps else None
    return Frame(camera, views, posterior, images, scale, noise.divided(contrast), colours, gaps)


def _contrast_ratio(images: np.ndarray, noise: np.ndarray, power: float, posterior: Posterior) -> float:
    """Return the images' power over what the prior expects, in the Laplacian of small blocks."""
    flat = posterior.flat
    by_brightness = power / np.diag(flat @ posterior.prior.mean_moment @ flat.T).mean()
    size = CONTRAST_BLOCK
    rows, columns = (length // size * size for length in images.shape[1:])
    if min(rows, columns) < 4 * size:
        return by_brightness
    strips = images[:, :rows].reshape(len(images), -1, size, images.shape[2]).sum(axis=2)
    blocks = np.sum([strips[:, :, start:columns:size] for start in range(size)], axis=0) / size**2
    around = blocks[:, :-2, 1:-1] + blocks[:, 2:, 1:-1] + blocks[:, 1:-1, :-2] + blocks[:, 1:-1, 2:]
    measured = np.square(around - 4 * blocks[:, 1:-1, 1:-1]).mean(dtype=np.float64)
    from_noise = 20 * noise.mean() / size**2
    frequencies = np.stack([posterior.down, posterior.across])
    gain = (2 * np.cos(2 * np.pi * size * frequencies) - 2).sum(axis=0)
    gain *= (np.sinc(size * frequencies) / np.sinc(frequencies)).prod(axis=0)
    expected = (posterior.area * gain**2) @ np.einsum("fcc->f", posterior.signal).real / len(images)
    return max((measured - from_noise) / expected, MIN_CONTRAST_SHARE * by_brightness)
