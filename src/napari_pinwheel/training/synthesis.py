"""Endless scenes from a few. Networks would otherwise memorise which spectrum goes with which colour."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ..reconstruction.prior import FITTED_NM
from .curves import Curves, outdoor_material, smooth_wiggle
from .library import THUMBNAIL, Scene
from .photos import photo_patch, shares_like

PAINTED_SHARE = 0.4
# So many painted scenes take their shapes from a photograph or a cube.
TRACED_SHARE = 0.45
CLUTTERED_SHARE = 0.45
CLUTTER_LAYERS = 10
METAMER_SHARE = 0.2
COLLAGE_SHARE = 0.25
SWAPPED_SHARE = 0.4
WARPED_SHARE = 0.75
OUTDOOR_SHARE = 0.12
# Some subjects fill the frame. Without them, any strong overall colour would be put down to the light.
FILLING_SHARE = 0.12
PALETTE, MOST_MATERIALS = 16, 10


def draw_scene(
    scenes: Sequence[Scene], curves: Curves, size: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """Return a lit `(bands, size, size)` patch, and `(bands, samples)` pixels from the scene around it."""
    outdoors = False
    if rng.random() < PAINTED_SHARE:
        outdoors = rng.random() < OUTDOOR_SHARE
        palette = _outdoor_palette(rng) if outdoors else _palette(curves, rng)
        patch, around = _painted(palette, scenes, curves, size, rng)
    else:
        patch, around = _photographed(scenes, curves, size, rng)
        if rng.random() < COLLAGE_SHARE:
            other, _ = _photographed(scenes, curves, size, rng)
            patch = torch.lerp(patch, other, _regions(2, size, rng)[0])
    if outdoors or rng.random() < FILLING_SHARE:
        around = functional.adaptive_avg_pool2d(patch, THUMBNAIL).flatten(1)
    light = torch.from_numpy(curves.light(rng)).float()[:, None]
    patch, around = patch * light[..., None], around * light
    gain = float(np.exp(rng.uniform(-0.3, 0.7)))
    gain = min(gain, 1.02 / max(float(patch.max()), float(around.max()), 1e-3))
    return patch.mul_(gain), around * gain


def _photographed(
    scenes: Sequence[Scene], curves: Curves, size: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    scene = scenes[int(rng.integers(len(scenes)))]
    zoom = 1.0 if rng.random() < 0.25 else 2 ** rng.uniform(-1.0, 0.3)
    # Most of a frame's error lies in its detail, so half the patches are the busier of two.
    patches = [scene.patch(size, zoom, rng, rng.random() < 0.7) for _ in range(rng.integers(1, 3))]
    patch = max(patches, key=lambda one: float(one[::10].diff().square().sum()))
    # Half the time the surroundings are another scene's, so that they cannot identify this one.
    around = (scene if rng.random() < 0.5 else scenes[int(rng.integers(len(scenes)))]).thumbnail.flatten(1)
    change = np.eye(len(FITTED_NM))
    if rng.random() < SWAPPED_SHARE:
        change = _material_swap(functional.avg_pool2d(patch, 8).flatten(1).double().numpy(), curves, rng)
    if rng.random() < WARPED_SHARE:
        warped = FITTED_NM + 9 * smooth_wiggle(rng, 100)
        warp = np.stack([np.interp(warped, FITTED_NM, unit) for unit in np.eye(len(FITTED_NM))], axis=1)
        change = np.exp(0.06 * smooth_wiggle(rng, 60))[:, None] * warp @ change
    matrix = torch.from_numpy(change).float()
    return torch.tensordot(matrix, patch, dims=1).clamp_(min=0), (matrix @ around).clamp_(min=0)


def _material_swap(pixels: np.ndarray, curves: Curves, rng: np.random.Generator) -> np.ndarray:
    """Return a matrix that turns some of the pixels' materials into others, and mixtures into mixtures."""
    appeal = pixels.mean(axis=0).clip(min=0) + 1e-6
    old = pixels[:, rng.choice(len(appeal), 4, p=appeal / appeal.sum())] + 1e-4
    old /= np.linalg.norm(old, axis=0)
    new = np.stack([curves.material(rng) for _ in old.T], axis=1)
    change = (new / np.linalg.norm(new, axis=0) - old) * rng.random(4) ** 0.5
    if rng.random() < 0.3:
        change = _invisible(change, curves)
    return np.eye(len(old)) + change @ np.linalg.solve(old.T @ old + 0.12 * np.eye(4), old.T)


def _invisible(changes: np.ndarray, curves: Curves) -> np.ndarray:
    """Keep the part of `(bands, ...)` changes that a colour sensor cannot see, which makes metamers."""
    sensor = next(iter(curves.sensors.values()))
    return changes - np.linalg.pinv(sensor) @ sensor @ changes


def _palette(curves: Curves, rng: np.random.Generator) -> np.ndarray:
    """Return `(bands, PALETTE)` materials, a quarter of them grey."""

    def grey() -> np.ndarray:
        return rng.uniform(0.03, 1) * np.exp(0.04 * smooth_wiggle(rng, 120))

    greys = rng.random(PALETTE) < 0.25
    return np.stack([grey() if one else curves.material(rng) * rng.uniform(0.1, 1) for one in greys], axis=1)


def _outdoor_palette(rng: np.random.Generator) -> np.ndarray:
    palette = np.stack([outdoor_material(rng) for _ in range(PALETTE)], axis=1)
    return palette / palette.max()


def _painted(
    palette: np.ndarray, scenes: Sequence[Scene], curves: Curves, size: int, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    count = int(rng.integers(1, MOST_MATERIALS + 1))
    if rng.random() < METAMER_SHARE:
        palette[:, 1] = (palette[:, 0] + _invisible(palette[:, 1] - palette[:, 0], curves)).clip(min=0)
    materials = torch.from_numpy(palette).float()
    shading = (_fields(count, size, rng.uniform(0.6, 2), rng) * float(rng.uniform(0, 0.65) ** 2)).exp_()

    def photo() -> Tensor:
        if rng.random() < 0.6:
            return photo_patch(size, rng)
        return scenes[int(rng.integers(len(scenes)))].patch(size, 2 ** rng.uniform(-1, 0), rng, True)[5::10]

    if rng.random() < TRACED_SHARE:
        shares = shares_like(photo(), count, rng)
    else:
        shares = _regions(count, size, rng)
        if rng.random() < 0.4:
            shading *= (shares_like(photo(), 1, rng) + 0.03) ** rng.uniform(0.4, 1)
        if rng.random() < CLUTTERED_SHARE:
            shares = _cluttered(shares, rng)
    patch = torch.tensordot(materials[:, :count], shares * shading, dims=1)
    around = rng.integers(count + PALETTE - MOST_MATERIALS, size=THUMBNAIL**2).tolist()
    return patch, materials[:, around] * shading.mean()


def _fields(count: int, size: int, slope: float, rng: np.random.Generator) -> Tensor:
    """Return periodic noise of unit variance whose amplitude falls with frequency to the given power."""
    radius = torch.hypot(torch.fft.fftfreq(size)[:, None], torch.fft.rfftfreq(size))
    radius[0, 0] = torch.inf
    white = torch.from_numpy(rng.standard_normal((count, *radius.shape, 2), dtype=np.float32))
    fields = torch.fft.irfft2(torch.view_as_complex(white) * radius**-slope)
    return fields / fields.std()


def _cluttered(shares: Tensor, rng: np.random.Generator) -> Tensor:
    """Lay ever smaller flakes or strands over `(count, size, size)` shares, as in foliage or cloth."""
    count, size = shares.shape[:2]
    down, across = torch.fft.fftfreq(size)[:, None], torch.fft.rfftfreq(size)
    finest, cover, stretch = 2 ** rng.uniform(-0.3, 1.6), rng.uniform(0.5, 1.7), 2 ** rng.uniform(0, 3)
    contrast, mixing, grain = rng.uniform(0.15, 0.8), rng.random() ** 2, rng.uniform(0, np.pi)
    disorder, ground = rng.choice([0.1, 2]), shares
    for width in np.geomspace(finest * 2 ** rng.uniform(0.5, 3), finest, CLUTTER_LAYERS).tolist():
        angle = rng.normal(grain, disorder)
        cos, sin = float(np.cos(angle)), float(np.sin(angle))
        radius = torch.hypot(stretch * (down * cos + across * sin), across * cos - down * sin)
        white = torch.from_numpy(rng.standard_normal((*radius.shape, 2), dtype=np.float32))
        field = torch.fft.irfft2(torch.view_as_complex(white) / (1 + (6 * width * radius) ** 4))
        flakes = torch.sigmoid(((field - field.mean()) / field.std() - cover) * width * rng.uniform(3, 10))
        made_of = torch.eye(count)[rng.integers(count), :, None, None] if rng.random() < mixing else ground
        shares = torch.lerp(shares, made_of * float(np.exp(rng.normal(-0.3, contrast))), flakes)
    return shares


def _regions(count: int, size: int, rng: np.random.Generator) -> Tensor:
    """Return `(count, size, size)` shares that sum to 1: blobs, or tiles with straight sides."""
    if rng.random() < 0.55:
        fields = _fields(count, size, rng.uniform(1.4, 2.8), rng)
        steepness = float(fields.diff(dim=1).std())
        return torch.softmax(fields / (steepness * 2 ** rng.uniform(-2.5, 1)), dim=0)
    fine = torch.arange(2 * size) / 2
    angle = 0.0 if rng.random() < 0.4 else rng.uniform(0, np.pi)
    cos, sin = float(np.cos(angle)), float(np.sin(angle))
    pitch = 2 ** rng.uniform(3, 6.8)
    down = (fine[:, None] * cos + fine * sin + size * 2) / (pitch * rng.uniform(0.7, 1.4))
    across = (fine * cos - fine[:, None] * sin + size * 2) / pitch
    labels = torch.from_numpy(rng.integers(count, size=(16, 16)))[down.long() % 16, across.long() % 16]
    labels *= torch.minimum(down.frac(), across.frac()) >= rng.uniform(-0.2, 0.3)
    shares = torch.zeros(count, 2 * size, 2 * size).scatter_(0, labels[None], 1.0)
    return functional.avg_pool2d(shares, 2)
