"""Scalar diffraction from a DOE to a window of sensor pixels. Lengths are in micrometres.

The field in the window is a Fourier integral over the aperture, of the DOE's transmission times the
phase of the exact path from the source to the window's centre. Only low frequencies land in the
window, so within a block of features the Fourier kernel is a polynomial of low degree. Each block
is therefore reduced to a few nodes in one pass over the features, and only the nodes are transformed.
Nothing is periodic, so nothing wraps around and no padding is needed.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial import chebyshev, legendre

from ..core import PinwheelError
from ..core.progress import Progress
from .relief import HeightMap, centres, open_chords

# The bound on the kernel's interpolation error, and on each quadrature's error for its fastest wave.
TOLERANCE = 1e-4
# The kernel turns by at most this many radians from a block's middle to its edge: the fastest choice.
BLOCK_RADIANS = 4.2
MAX_BLOCK_FEATURES = 128
# The part of the path that is no sum of a row term and a column term is left out below this.
NEGLIGIBLE_WAVES = 0.01
# One Fourier kernel serves the whole aperture, which misplaces the rim's rays by up to this share.
MAX_STRETCH = 0.05
MAX_SAMPLES_ACROSS = 4096
WORKING_BYTES = 2**27


@dataclass(frozen=True)
class Geometry:
    """The aperture, the source and the sensor. A field angle, in radians, tilts along the rows."""

    aperture_radius: float
    sensor_distance: float
    object_depth: float
    field_angle: float

    def path(self, y: np.ndarray | float, x: np.ndarray | float) -> np.ndarray:
        """Return the path from the source to the window's centre through `(y, x)`, less the chief ray's."""
        sine, cosine = math.sin(self.field_angle), math.cos(self.field_angle)

        def leg(curvature: float, along: np.ndarray | float) -> np.ndarray:
            # sqrt(R^2 + 2 R along + r^2) - R, in a form that holds for an infinite R.
            excess = np.asarray(2 * along + curvature * (y * y + x * x))
            return excess / (np.sqrt(1 + curvature * excess) + 1)

        return leg(cosine / self.object_depth, y * sine) + leg(cosine / self.sensor_distance, -y * sine)

    def coupled_path(self, y: np.ndarray, x: np.ndarray) -> np.ndarray:
        return self.path(y, x) - self.path(y, 0) - self.path(0, x)

    def is_separable(self, shape: tuple[int, ...], feature: float, wavelength: float) -> bool:
        """Say whether the coupled path can be left out. Refuse one too steep to sample once a feature."""
        rim = self.aperture_radius * np.exp(1j * np.linspace(0, 2 * np.pi, 360))
        half_rows, half_columns = np.array(shape) * feature / 2
        y, x = rim.imag.clip(-half_rows, half_rows), rim.real.clip(-half_columns, half_columns)
        peak_waves = np.abs(self.coupled_path(y, x)).max() / wavelength
        # It is at most quartic in the radius, which bounds its slope.
        if 4 * peak_waves * feature / np.hypot(y, x).max() > 0.05:
            raise PinwheelError(
                "The features are too coarse to simulate so wide an aperture at this distance and angle. "
                "Use finer features, a smaller diameter or a smaller field angle."
            )
        return bool(peak_waves < NEGLIGIBLE_WAVES)


def polynomial_terms(radians: float) -> int:
    """Return how many Chebyshev terms hold `exp(i radians t)`, for `|t| <= 1`, within the tolerance."""
    terms = max(int(radians), 1)
    while terms * math.log(radians / 2) - math.lgamma(terms + 1) > math.log(TOLERANCE / 2):
        terms += 1
    return terms


@cache
def gauss_rule(points: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the offsets and weights that average over a cell of unit width."""
    offsets, weights = legendre.leggauss(points)
    return offsets / 2, weights / 2


def quadrature_points(cycles_per_cell: float) -> int:
    return math.ceil(polynomial_terms(math.pi * cycles_per_cell) / 2)


def phasor(cycles: np.ndarray) -> np.ndarray:
    """Return `exp(2 pi i cycles)` in single precision, however many whole cycles there are."""
    radians = (cycles - np.rint(cycles)).astype(np.float32) * np.float32(2 * np.pi)
    result = np.empty(radians.shape, np.complex64)
    result.real, result.imag = np.cos(radians), np.sin(radians)
    return result


class Axis:
    """The sampling of one axis of the aperture and of the window, chosen for the shortest wavelength.

    `direction_per_pixel` is the change of direction cosine from one pixel to the next.
    """

    def __init__(
        self,
        features: int,
        feature: float,
        path: Callable[[np.ndarray], np.ndarray],
        direction_per_pixel: float,
        size: int,
        shortest: float,
    ) -> None:
        self.direction_per_pixel, self.size = direction_per_pixel, size
        kernel_cycles = direction_per_pixel * (size // 2 + 0.5) * feature / shortest
        fastest_block = int(BLOCK_RADIANS / (math.pi * kernel_cycles))
        self.block = max(1, min(fastest_block, MAX_BLOCK_FEATURES, features))
        self.blocks = math.ceil(features / self.block)
        self.terms = polynomial_terms(math.pi * kernel_cycles * self.block)
        # The intensity holds no frequency above the aperture's width over the wavelength.
        pixel_points = quadrature_points(direction_per_pixel * features * feature / shortest)
        edges = centres(features + 1, feature)
        feature_points = quadrature_points(np.abs(np.diff(path(edges))).max() / shortest + kernel_cycles)
        samples = max(self.blocks * self.terms, size * pixel_points, pixel_points * 8, feature_points * 8)
        if samples > MAX_SAMPLES_ACROSS:
            raise PinwheelError(
                f"This PSF needs {samples} samples across, and the limit is {MAX_SAMPLES_ACROSS}. "
                "Use a smaller window, smaller pixels, a smaller diameter or a longer sensor distance."
            )
        offsets, self.pixel_weights = gauss_rule(pixel_points)
        self.directions = direction_per_pixel * np.add.outer(np.arange(size) - size // 2, offsets).ravel()

        width = self.block * feature
        middles = edges[0] + width * (np.arange(self.blocks) + 0.5)
        nodes = chebyshev.chebpts1(self.terms)
        self.nodes = np.add.outer(middles, nodes * width / 2).ravel()
        offsets, weights = gauss_rule(feature_points)
        within = np.add.outer(centres(self.block, feature), offsets * feature)
        to_nodes = np.linalg.inv(chebyshev.chebvander(nodes, self.terms - 1))
        lagrange = chebyshev.chebvander(within / (width / 2), self.terms - 1) @ to_nodes
        self.node_shares = (lagrange * (weights * feature)[:, None]).astype(np.complex64)
        self.paths = path(np.add.outer(within, middles)).transpose(0, 2, 1)

    def reduction(self, wavelength: float) -> np.ndarray:
        """Return the `(blocks, features in a block, terms)` integrals of the path's phase onto the nodes."""
        return np.ascontiguousarray((phasor(self.paths / wavelength) @ self.node_shares).swapaxes(0, 1))

    def transform(self, wavelength: float) -> np.ndarray:
        """Return the matrix from nodes to the window's samples, scaled to conserve energy."""
        kernel = phasor(np.outer(self.directions / -wavelength, self.nodes))
        return kernel * np.float32(math.sqrt(self.direction_per_pixel / wavelength))


class Sampling:
    """How one aperture and window are sampled. It needs no height map, so a refusal comes at once."""

    def __init__(
        self,
        shape: tuple[int, ...],
        feature: float,
        geometry: Geometry,
        pixel: float,
        size: int,
        shortest: float,
    ) -> None:
        self.geometry, self.size = geometry, size
        cosine = math.cos(geometry.field_angle)
        rim = geometry.aperture_radius * cosine / geometry.sensor_distance
        if 1.5 * rim**2 + 3 * rim * abs(math.sin(geometry.field_angle)) > MAX_STRETCH:
            raise PinwheelError(
                f"At f/{0.5 * cosine / rim:.3g} and this field angle, the model distorts the PSF by over "
                f"{MAX_STRETCH:.0%}. Use a smaller field angle or diameter."
            )
        angle = pixel * cosine / geometry.sensor_distance
        self.rows = Axis(shape[0], feature, lambda y: geometry.path(y, 0), angle * cosine**2, size, shortest)
        self.columns = Axis(shape[1], feature, lambda x: geometry.path(0, x), angle, size, shortest)
        self.separable = geometry.is_separable(shape, feature, shortest)


def propagate(
    height_map: HeightMap,
    path_per_step: np.ndarray,
    wavelengths: np.ndarray,
    sampling: Sampling,
    progress: Progress,
) -> np.ndarray:
    """Return the `(bands, size, size)` share of the aperture's light that lands on each pixel.

    `path_per_step` is the optical path that one etch step adds at each wavelength.
    """
    (row_count, column_count), feature = height_map.steps.shape, height_map.feature_um
    geometry, size, rows, columns = sampling.geometry, sampling.size, sampling.rows, sampling.columns
    y, x = centres(row_count, feature), centres(column_count, feature)
    starts, stops = open_chords(height_map.steps.shape, feature, geometry.aperture_radius)
    open_area = np.maximum(stops - starts, 0).sum() * feature**2
    opaque = height_map.levels

    def reduce_to_nodes(bands: range) -> np.ndarray:
        transmission = phasor(np.outer((path_per_step / wavelengths)[bands], np.arange(opaque + 1)))
        transmission[:, opaque] = 0
        down = np.stack([rows.reduction(wavelengths[band]) for band in bands])
        across = np.stack([columns.reduction(wavelengths[band]) for band in bands])
        nodes = np.zeros((len(bands), rows.blocks, rows.terms, columns.blocks, columns.terms), np.complex64)
        for block in range(rows.blocks):
            progress((bands.start + len(bands) * block / rows.blocks) / len(wavelengths))
            strip = range(block * rows.block, min((block + 1) * rows.block, row_count))
            first, last = starts[strip].min() // columns.block, -(-stops[strip].max() // columns.block)
            if first >= last:
                continue
            left, width = first * columns.block, (last - first) * columns.block
            steps = np.full((rows.block, width), opaque, np.intp)
            for line, row in zip(steps, strip, strict=False):
                chord = height_map.steps[row, starts[row] : stops[row]]
                line[starts[row] - left :][: len(chord)] = chord
            if not sampling.separable:
                strip_y = y[strip.start] + feature * np.arange(rows.block)[:, None]
                coupled = geometry.coupled_path(strip_y, x[left] + feature * np.arange(width))
            field = np.empty(steps.shape, np.complex64)
            reduced = np.empty((len(bands), rows.terms, width), np.complex64)
            for index, band in enumerate(bands):
                transmission[index].take(steps, out=field, mode="wrap")
                if not sampling.separable:
                    field *= phasor(coupled / wavelengths[band])
                np.matmul(down[index, block].T, field, out=reduced[index])
            by_block = reduced.reshape(len(bands), rows.terms, -1, columns.block).swapaxes(1, 2)
            nodes[:, block, :, first:last] = (by_block @ across[:, first:last]).swapaxes(1, 2)
        return nodes.reshape(len(bands), len(rows.nodes), len(columns.nodes))

    stack = np.empty((len(wavelengths), size, size), np.float32)
    values_per_band = len(rows.nodes) * len(columns.nodes) + 3 * rows.terms * (row_count + column_count)
    group = max(1, WORKING_BYTES // (8 * (values_per_band + opaque)))
    same_axes = row_count == column_count and geometry.field_angle == 0
    for start in range(0, len(wavelengths), group):
        bands = range(start, min(start + group, len(wavelengths)))
        for band, nodes in zip(bands, reduce_to_nodes(bands), strict=True):
            progress(bands.stop / len(wavelengths))
            down = rows.transform(wavelengths[band])
            across = down if same_axes else columns.transform(wavelengths[band])
            intensity = (np.abs(down @ nodes @ across.T) ** 2).reshape(size, len(rows.pixel_weights), -1)
            by_row = (rows.pixel_weights @ intensity).reshape(size, size, -1)
            stack[band] = by_row @ columns.pixel_weights / open_area
    return stack
