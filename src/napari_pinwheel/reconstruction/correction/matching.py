"""How well a homography lays the clear image over the blurred one, and the step that improves it.

The clear image is warped and then blurred as the DOE would blur it, so that like is compared with
like. A homography acts on (x, y, 1), measured from an image's centre in halves of its longer side.
"""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from .coarse import binned, binned_kernels, convolved

PATCH = 80
CELLS = 4
MIN_PIXELS = 300
# The share of a pixel's light that may come from clipped ones before it counts for half.
TOLERATED_CLIPPING = 0.01


class Match(NamedTuple):
    """`misfit` and `signal` are variances. `step` is the homography that should follow the present one."""

    misfit: float
    signal: float
    overlap: float
    step: np.ndarray


def to_pixels(shape: tuple[int, ...]) -> np.ndarray:
    """Return the matrix from centred coordinates to an image's (column, row, 1)."""
    rows, columns = shape[-2:]
    half = max(rows, columns) / 2
    return np.array([[half, 0, (columns - 1) / 2], [0, half, (rows - 1) / 2], [0, 0, 1]])


def movement(homography: np.ndarray, shape: tuple[int, ...]) -> float:
    """Return how far the homography moves the frame's corners, in pixels, as a root mean square."""
    rows, columns = shape[-2:]
    corners = np.array([[-columns, columns] * 2, [-rows] * 2 + [rows] * 2, [max(rows, columns)] * 4])
    moved = homography @ corners
    offsets = moved[:2] / moved[2] - corners[:2] / corners[2]
    return float(np.sqrt((offsets**2).sum(axis=0).mean()) * max(rows, columns) / 2)


def magnification(
    homography: np.ndarray, blurred_shape: tuple[int, ...], clear_shape: tuple[int, ...]
) -> float:
    """Return how many clear pixels span one blurred pixel, at the centre."""
    stretch = np.sqrt(abs(np.linalg.det(homography / homography[2, 2])))
    return float(stretch * max(clear_shape[-2:]) / max(blurred_shape[-2:]))


def sample(images: Tensor, points: Tensor, shape: tuple[int, ...], factor: int) -> tuple[Tensor, Tensor]:
    """Read binned `images` at `(batch, rows, columns, 3)` points. Say too which points fall inside them."""
    half = max(shape[-2:]) / 2
    size = torch.tensor(shape[:-3:-1])
    covered = factor * torch.tensor(images.shape[:-3:-1])
    grid = (2 * half * points[..., :2] / points[..., 2:] + size) / covered - 1
    values = functional.grid_sample(
        images.expand(len(grid), -1, -1, -1), grid, padding_mode="border", align_corners=False
    )
    return values, (grid.abs().amax(dim=-1) <= 1)[:, None].float()


class View(NamedTuple):
    """A `(channels, rows, columns)` image, and its `(1, rows, columns)` clipped pixels if it has any."""

    image: np.ndarray
    clipped: np.ndarray | None
    peak: float

    def with_mask(self, factor: int) -> Tensor:
        """Return the binned image over its peak, with the share of clipped pixels as one more channel."""
        small = binned(self.image, factor) / self.peak
        return small if self.clipped is None else torch.cat([small, binned(self.clipped, factor)])


class Level:
    """The most detailed patches of the blurred image at one binning, so that any frame costs the same."""

    def __init__(self, views: tuple[View, View], kernels: Tensor, factor: int, zoom: float) -> None:
        blurred, clear = (view.image for view in views)
        self.channels = len(blurred)
        self.clear_shape, self.clear_factor = (
            clear.shape,
            int(np.clip(round(factor * zoom), 1, min(clear.shape[1:]))),
        )
        self.clear = views[1].with_mask(self.clear_factor)
        self.kernels = binned_kernels(kernels, factor)
        self.pixel = 2 * factor / max(blurred.shape[1:])
        small = views[0].with_mask(factor)
        size = [min(PATCH, length) for length in small.shape[1:]]
        corners = _detailed_corners(small[: self.channels], size)
        self.patches = _smoothed(
            torch.stack([small[:, r : r + size[0], c : c + size[1]] for r, c in corners])
        )
        self.reach = [length // 2 for length in self.kernels.shape[2:]]
        down, across = (
            (torch.tensor(starts)[:, None] + torch.arange(-reach, length + reach) + 0.5) * self.pixel
            - whole / max(blurred.shape[1:])
            for starts, reach, length, whole in zip(
                zip(*corners, strict=True), self.reach, size, blurred.shape[1:], strict=True
            )
        )
        self.points = torch.stack(
            torch.broadcast_tensors(across[:, None], down[..., None], torch.ones(1)), dim=-1
        )

    def match(self, homography: np.ndarray) -> Match | None:
        """Return None when the two images hardly overlap."""
        warped = self.points @ torch.from_numpy(homography.T).float()
        sharp, inside = sample(self.clear, warped, self.clear_shape, self.clear_factor)
        predicted = _smoothed(convolved(sharp[:, : self.channels], self.kernels))
        spread = self.kernels.abs().sum(dim=(0, 1), keepdim=True)
        spread /= spread.sum()
        weight = (convolved(inside, spread)[..., 2:-2, 2:-2] > 0.97).float()
        if weight.sum() < MIN_PIXELS:
            return None
        overlap = float(weight.mean())
        clipped = self.patches[:, self.channels :, 1:-1, 1:-1].sum(dim=1, keepdim=True)
        if sharp.shape[1] > self.channels:
            clipped = clipped + convolved(sharp[:, self.channels :], spread)[..., 2:-2, 2:-2]
        weight /= 1 + (clipped / TOLERATED_CLIPPING) ** 2
        across = (predicted[..., 1:-1, 2:] - predicted[..., 1:-1, :-2]) / (2 * self.pixel)
        down = (predicted[..., 2:, 1:-1] - predicted[..., :-2, 1:-1]) / (2 * self.pixel)

        def mean(values: Tensor, over: tuple[int, ...]) -> Tensor:
            return (values * weight).sum(over, keepdim=True) / weight.sum(over, keepdim=True).clamp(min=1e-6)

        # Each patch has its own offset, for haze, and each channel its own gain, for exposure.
        seen, predicted, across, down = (
            part - mean(part, (2, 3))
            for part in (
                self.patches[:, : self.channels, 1:-1, 1:-1],
                predicted[..., 1:-1, 1:-1],
                across,
                down,
            )
        )
        gain = (mean(seen * predicted, (0, 2, 3)) / (mean(predicted**2, (0, 2, 3)) + 1e-20)).clamp(min=0)
        residual = seen - gain * predicted
        squares = residual.square().mean(dim=1, keepdim=True)
        misfit = float(mean(squares, (0, 2, 3)))
        # Highlights, which move with the viewpoint, must not steer the fit.
        trust = weight / (1 + squares / (4 * misfit + 1e-20))
        rows, columns = (slice(reach + 2, -reach - 2) for reach in self.reach)
        step = _gauss_newton(self.points[:, rows, columns], gain * across, gain * down, residual, trust)
        return Match(misfit, float(mean(seen**2, (0, 2, 3)).mean()), overlap, step)


def _gauss_newton(
    points: Tensor, across: Tensor, down: Tensor, residual: Tensor, trust: Tensor
) -> np.ndarray:
    points = points.reshape(-1, 1, 3)
    slopes = torch.stack([across, down], dim=-1).transpose(0, 1).flatten(1, 3)
    slopes = torch.cat([slopes, -(slopes * points[:, 0, :2]).sum(dim=-1, keepdim=True)], dim=-1)
    jacobian = (slopes[..., None] * points).view(-1, 9)[:, :8]
    weighted = jacobian.T * trust.flatten().repeat(len(slopes))
    normal = (weighted @ jacobian).double().numpy()
    pull = (weighted @ residual.transpose(0, 1).flatten()).double().numpy()
    # What the scene cannot show, such as a shift along stripes, is left as it is.
    change = np.linalg.solve(normal + (2e-5 * np.trace(normal) + 1e-30) * np.eye(8), pull)
    return np.eye(3) + np.append(change, 0).reshape(3, 3)


def _smoothed(images: Tensor) -> Tensor:
    images = images[..., :-2, :] + 2 * images[..., 1:-1, :] + images[..., 2:, :]
    return (images[..., :-2] + 2 * images[..., 1:-1] + images[..., 2:]) / 16


def _detailed_corners(image: Tensor, size: list[int]) -> list[tuple[int, int]]:
    """Return the top left corner of the patch with the strongest edges in each cell of a grid."""
    stride = max(min(size) // 8, 1)
    grey = functional.avg_pool2d(image[None, len(image) // 2], stride)
    edges = (
        grey.diff(dim=1, prepend=grey[:, :1]).square() + grey.diff(dim=2, prepend=grey[..., :1]).square()
    ).sqrt()
    energy = functional.avg_pool2d(edges, [length // stride for length in size], 1)[0].numpy()
    cells = [
        np.array_split(np.arange(places), min(CELLS, places, max(round(whole / length), 1)))
        for places, whole, length in zip(energy.shape, image.shape[1:], size, strict=True)
    ]
    corners = []
    for rows in cells[0]:
        for columns in cells[1]:
            row, column = divmod(int(energy[np.ix_(rows, columns)].argmax()), len(columns))
            top, left = int(rows[row]) * stride, int(columns[column]) * stride
            corners.append((min(top, image.shape[1] - size[0]), min(left, image.shape[2] - size[1])))
    return corners
