"""What the networks are told about a whole frame and its camera. Every tile shares it."""

import numpy as np

from ..frame import Frame
from ..prior import COMPONENTS

HIDDEN_DIRECTIONS = 8


class Summary:
    """A frame's camera, noise and light, in terms of the components.

    Attributes:
        blind: `(components, components)`. It keeps the part of a change that no even patch would show.
        hidden: `(components, HIDDEN_DIRECTIONS)`, the likeliest such changes, each at its typical size.
    """

    def __init__(self, frame: Frame) -> None:
        posterior = frame.posterior
        flat = posterior.flat[: frame.camera.channels, :COMPONENTS]
        shape = posterior.prior.shapes[1][:COMPONENTS, :COMPONENTS]
        signal = flat @ shape @ flat.T
        gain = np.linalg.solve(signal + (1e-6 * np.trace(signal) + 1e-12) * np.eye(len(flat)), flat @ shape).T
        self.blind = np.eye(COMPONENTS) - gain @ flat
        variances, directions = np.linalg.eigh(self.blind @ shape @ self.blind.T)
        self.hidden = (directions * np.sqrt(variances.clip(min=0)))[:, -HIDDEN_DIRECTIONS:]
        sizes = np.sqrt(np.diag(shape))
        self._to_light = gain[:4]
        self._capture = ["blurred" in frame.views, "clear" in frame.views, len(flat) == 1]
        self._noise = np.log(frame.noise.mean.mean()) / 4 + 2.5
        self._resolution = 2 * posterior.resolution(frame.noise.mean)[1:, :COMPONENTS].ravel() - 1
        self._blindness = (self.blind * sizes / sizes[:, None])[:8, :8].ravel()

    def vector(self, pixels: np.ndarray) -> np.ndarray:
        """Return the input of the networks' condition, given `(channels, samples)` pixels of the scene."""
        colours = self._to_light @ pixels[-self._to_light.shape[1] :]
        brightness = np.linalg.norm(colours, axis=0)
        brightness /= brightness.max() + 1e-12
        # The mean colour and that of the highlights are the usual clues to the light.
        lights = [colours @ brightness**power for power in (0, 2, 8)]
        hues = [3 * light / (np.linalg.norm(light) + 1e-12) - [3, 0, 0, 0] for light in lights]
        return np.concatenate([self._capture, [self._noise], *hues, self._resolution, self._blindness])
