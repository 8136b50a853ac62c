"""A folder of cubes, unpacked once to disk so that patches can be cut without holding them in memory."""

import hashlib
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike
from torch import Tensor
from torch.nn import functional

from ..analysis.values import mixed_bands
from ..core import Cube, MissingInputError, PinwheelError, resampling_matrix
from ..core.bands import describe, hold_ends
from ..io import atomic_path, read_cube

THUMBNAIL = 24
# A cube may stop this far short of the wanted range. Its last band then stands in for the rest.
MAX_SHORTFALL_NM = 25.0


class Scene:
    """A `(rows, columns, bands)` cube on disk that peaks at 1, and a `(bands, ...)` thumbnail of it."""

    def __init__(
        self,
        path: Path,
        wavelengths: np.ndarray,
        cache: Path,
        stated: ArrayLike | None = None,
        needed: np.ndarray | None = None,
    ) -> None:
        self.name = path.name
        status = path.stat()
        key = repr((str(path.resolve()), status.st_size, status.st_mtime_ns, wavelengths.tolist()))
        key += "".join(repr(np.asarray(given).tolist()) for given in (stated, needed) if given is not None)
        unpacked = cache / f"{hashlib.sha256(key.encode()).hexdigest()[:16]}.npy"
        if not unpacked.exists():
            with atomic_path(unpacked) as draft:
                np.save(
                    draft,
                    np.moveaxis(load_scene(path, wavelengths, stated, needed), 0, -1).astype(
                        np.float16, order="C"
                    ),
                )
        self._unpacked = unpacked.absolute()
        step = max(1, min(self.data.shape[:2]) // (4 * THUMBNAIL))
        self.thumbnail = functional.adaptive_avg_pool2d(_as_tensor(self.data[::step, ::step]), THUMBNAIL)

    @cached_property
    def data(self) -> np.ndarray:
        return np.load(self._unpacked, mmap_mode="r")

    def __getstate__(self) -> dict[str, Any]:
        """A worker process maps the file itself, where a pickle would hold a copy of it."""
        return {name: value for name, value in vars(self).items() if name != "data"}

    def patch(self, size: int, zoom: float, rng: np.random.Generator, askew: bool = False) -> Tensor:
        """Cut a `(bands, size, size)` patch, turned at random. Bright parts are chosen more often.

        If it is zoomed and `askew`, it is also stretched a little, and turned by any angle.
        """
        shape = np.array(self.data.shape[:2])
        side = min(round(size / zoom), *shape)
        appeal = self.thumbnail.mean(dim=0).clamp(min=1e-6).sqrt().flatten().double().numpy()
        cell = divmod(int(rng.choice(appeal.size, p=appeal / appeal.sum())), THUMBNAIL)
        centre = (cell + rng.random(2)) * shape / THUMBNAIL
        corner = np.clip(centre - side / 2, 0, shape - side).astype(int)
        if side == size:
            return turned(_as_tensor(self.data[corner[0] :, corner[1] :][:size, :size]), rng)
        angle, stretch = (rng.uniform(0, np.pi / 2), np.exp(rng.normal(0, 0.1))) if askew else (0, 1)
        cos, sin = np.cos(angle), np.sin(angle)
        matrix = np.array([[cos, sin], [-sin, cos]]) * [stretch, 1 / stretch] * side / size
        offsets = np.indices((size, size)).reshape(2, -1) - (size - 1) / 2
        pixels = self._between_pixels(matrix @ offsets + corner[:, None] + (side - 1) / 2)
        return turned(pixels.view(size, size, -1).permute(2, 0, 1), rng)

    def _between_pixels(self, places: np.ndarray) -> Tensor:
        """Return the `(points, bands)` values at `(2, points)` places. The scene is mirrored at its edges."""
        last = np.array(self.data.shape[:2])[:, None] - 1
        places = np.abs((places + last) % np.maximum(2 * last, 1) - last)
        before = places.astype(int)
        rows, columns = np.stack([before, np.minimum(before + 1, last)], axis=1)
        down, across = torch.from_numpy(np.stack([1 - places + before, places - before], axis=1)).float()
        # This reads the four neighbours alone, where grid_sample would need the whole scene as floats.
        pixels = np.asarray(self.data).reshape(-1, self.data.shape[2])
        values = torch.zeros(places.shape[1], pixels.shape[1])
        for row, column in np.ndindex(2, 2):
            neighbours = pixels.take(rows[row] * self.data.shape[1] + columns[column], axis=0)
            values.addcmul_(torch.from_numpy(neighbours), (down[row] * across[column])[:, None])
        return values


def turned(patch: Tensor, rng: np.random.Generator) -> Tensor:
    patch = patch.flip([axis for axis in (1, 2) if rng.random() < 0.5])
    return patch.mT if rng.random() < 0.5 else patch


def _as_tensor(pixels: np.ndarray) -> Tensor:
    return torch.from_numpy(np.array(pixels)).float().permute(2, 0, 1)


def load_scene(
    path: Path, wavelengths: np.ndarray, stated: ArrayLike | None = None, needed: np.ndarray | None = None
) -> np.ndarray:
    """Return a cube's `(bands, rows, columns)` values on the given bands, scaled to peak at 1.

    `stated` are the wavelengths of a cube whose file has none. It must cover the bands, or `needed`.
    """
    cube = _read(path, stated)
    first, last = cube.wavelengths[[0, -1]]
    needed = wavelengths if needed is None else needed
    if max(first - needed[0], needed[-1] - last) > MAX_SHORTFALL_NM:
        raise PinwheelError(
            f"{path.name} covers {describe(cube.wavelengths)}, but {describe(needed)} is needed. "
            "Take it out of the folder."
        )
    matrix = resampling_matrix(cube.wavelengths, wavelengths).astype(np.float32)
    hold_ends(matrix, cube.wavelengths, wavelengths)
    scene = mixed_bands(cube, matrix, fill=0)
    if not scene.max() > 0:
        raise PinwheelError(f"{path.name} is black. Take it out of the folder.")
    return scene / scene.max()


def _read(path: Path, stated: ArrayLike | None) -> Cube:
    try:
        return read_cube(path)
    except MissingInputError as error:
        if error.argument != "wavelengths":
            raise
        if stated is None:
            raise MissingInputError(
                f"{path.name} has no wavelengths. Pass scene_wavelengths=, in nm.", "scene_wavelengths"
            ) from error
    return read_cube(path, stated)
