"""`evaluate`: the papers' table for any cubes, camera and methods."""

import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import ArrayLike

from ..analysis.metrics import compare_cubes
from ..analysis.similarity import SSIM_WINDOW
from ..analysis.tables import write_rows
from ..camera import Camera
from ..camera.operator import CameraOperator
from ..core import Cube, PinwheelError, require_choice, require_type
from ..core.progress import Progress, stage
from ..io.files import PathLike, reading, short_name
from ..reconstruction import reconstruct
from ..reconstruction.methods import INPUTS, METHODS, PAPER_METHODS, require_no_training
from ..reconstruction.trained_for import require_same_camera
from ..reconstruction.weight_files import read_weights
from .error_maps import write_error_maps
from .finding import Scenes, find_cubes
from .library import load_scene
from .paper_task import as_stored

DEFAULT_METHODS = tuple(method for method in METHODS if method not in PAPER_METHODS)
PAPERS_NOISE = {"linear": 0.005, "srgb": 0.01}
COLUMNS = ("method", "inputs", "psnr_db", "ssim", "sam_rad", "seconds")


class Score(NamedTuple):
    """PSNR (dB, peak 1) and SSIM are means over bands, and SAM (radians) a mean over pixels."""

    method: str
    inputs: str
    psnr: float
    ssim: float
    sam: float
    seconds: float


@dataclass(frozen=True, repr=False)
class Evaluation:
    """Each scene's scores, one for each method. Printing it gives their means as a Markdown table."""

    scenes: dict[str, list[Score]]
    encoding: str
    noise: float

    @property
    def means(self) -> list[Score]:
        return [
            Score(*scores[0][:2], *np.mean([score[2:] for score in scores], axis=0).tolist())
            for scores in zip(*self.scenes.values(), strict=True)
        ]

    def __repr__(self) -> str:
        width = max(len("Method"), *(len(score.method) for score in self.means))
        row = f"| {{:{width}}} | {{:7}} | {{:9.2f}} | {{:5.3f}} | {{:9.3f}} | {{:8.2f}} |"
        return "\n".join(
            [
                f"Simulated captures of {len(self.scenes)} scene{'s' * (len(self.scenes) > 1)}, "
                f"{self.encoding}, with noise of {self.noise:g}:\n",
                f"| {'Method':{width}} | Inputs  | PSNR (dB) | SSIM  | SAM (rad) | Time (s) |",
                f"|{'-' * (width + 2)}|---------|----------:|------:|----------:|---------:|",
                *(row.format(*score) for score in self.means),
            ]
        )


class _Entry(NamedTuple):
    label: str
    method: str
    weights: PathLike | None
    inputs: str
    encoding: str | None = None


def evaluate(
    scenes: Scenes,
    camera: Camera,
    methods: str | Sequence[str] | None = None,
    *,
    weights: PathLike | Sequence[PathLike] = (),
    inputs: str | Sequence[str] = "blurred",
    encoding: str | None = None,
    noise: float | None = None,
    seed: int = 0,
    output: PathLike | None = None,
    scene_wavelengths: ArrayLike | None = None,
    device: str | None = None,
    progress: Progress | None = None,
) -> Evaluation:
    """Simulate captures of cubes, reconstruct them with each method, and score the results.

    Each cube is put on the camera's bands and scaled to peak at 1. The frame is half a PSF smaller than
    the cube on every side, so that light from outside blurs into it. Every method gets the same captures.

    Args:
        methods: Names from `METHODS`. None takes those that need no training.
        weights: Files from `train`. Each gets a row, on the inputs that it was trained for.
        inputs: "blurred", "fusion" or "clear", or several, for the other rows.
        encoding: "linear" or "srgb". None is sRGB if some weights were trained on it, and otherwise linear.
        noise: Its standard deviation in the stored images. None is 0.005 if linear, and 0.01 if sRGB.
        output: A folder for table.csv, scenes.csv and a figure of each scene's error maps.
        scene_wavelengths: In nm, for the cubes whose files have none.
    """
    require_type("camera", camera, Camera, "It comes after the scenes.")
    entries = _entries(DEFAULT_METHODS if methods is None else _listed(methods), weights, inputs, camera)
    for_srgb = [entry.label for entry in entries if entry.encoding == "srgb"]
    encoding = encoding or ("srgb" if for_srgb else "linear")
    require_choice("encoding", encoding, PAPERS_NOISE)
    if for_srgb and encoding == "linear":
        raise PinwheelError(f'{for_srgb[0]} was trained on sRGB images. Pass encoding="srgb".')
    noise = PAPERS_NOISE[encoding] if noise is None else noise
    if not (isinstance(noise, Real) and 0 <= noise <= 1):
        raise PinwheelError(f"The noise must be from 0 to 1, not {noise!r}.")
    if not (isinstance(seed, Integral) and seed >= 0):
        raise PinwheelError(f"The seed must be a whole number, zero or more, not {seed!r}.")
    cubes = find_cubes(scenes)
    results: dict[str, list[Score]] = {}
    for number, path in enumerate(cubes):
        name = short_name(path)
        while name.lower() in map(str.lower, results):
            name = f"{name} {number + 1}"
        scene = load_scene(path, camera.wavelengths, scene_wavelengths)
        with reading(path):
            images, truth = _photograph(camera, scene, encoding, noise, seed + number)
        results[name], maps = [], {}
        for place, entry in enumerate(entries):
            done, total = number * len(entries) + place, len(cubes) * len(entries)
            started = time.perf_counter()
            cube = reconstruct(
                camera,
                *(images[view] if view in INPUTS[entry.inputs] else None for view in images),
                method=entry.method,
                weights=entry.weights,
                encoding=encoding,
                device=device,
                progress=stage(progress, done / total, (done + 1) / total),
            )
            seconds = time.perf_counter() - started
            match = compare_cubes(cube, truth, peak=1)
            results[name].append(Score(entry.label, entry.inputs, match.psnr, match.ssim, match.sam, seconds))
            maps[f"{entry.label}, {entry.inputs}\n{match.psnr:.1f} dB"] = match.error_map
        if output is not None:
            write_error_maps(Path(output) / f"errors {name}.png", truth, maps)
    evaluation = Evaluation(results, encoding, noise)
    if output is not None:
        write_rows(Path(output) / "table.csv", COLUMNS, evaluation.means)
        rows = [(name, *score) for name, scores in results.items() for score in scores]
        write_rows(Path(output) / "scenes.csv", ("scene", *COLUMNS), rows)
    return evaluation


def _listed(values: PathLike | Iterable) -> list:
    return [values] if isinstance(values, str | os.PathLike) else list(dict.fromkeys(values))


def _entries(
    methods: Sequence[str],
    weights: PathLike | Sequence[PathLike],
    inputs: str | Sequence[str],
    camera: Camera,
) -> list[_Entry]:
    """Check all that can be checked before the first scene, which may take minutes."""
    modes = _listed(inputs)
    for mode in modes:
        require_choice("inputs", mode, INPUTS)
    trained: list[_Entry] = []
    for path in _listed(weights):
        tensors, record = read_weights(path)
        with reading(path):
            require_same_camera(tensors, record, camera)
        own = [mode for mode, views in INPUTS.items() if list(views) == record.get("views")]
        label = f"{record['method']} ({short_name(Path(path))})"
        if label in (entry.label for entry in trained):
            label = f"{record['method']} ({path})"
        trained += [
            _Entry(label, record["method"], path, mode, record.get("encoding")) for mode in own or modes
        ]
    entries = []
    for method in methods:
        require_choice("method", method, METHODS)
        if method not in PAPER_METHODS or all(entry.method != method for entry in trained):
            require_no_training(method)
            entries += [_Entry(method, method, None, mode) for mode in modes]
    if not entries and not trained:
        raise PinwheelError("There is nothing to evaluate. Name a method and its inputs, or pass weights=.")
    return entries + trained


def _photograph(
    camera: Camera, scene: np.ndarray, encoding: str, noise: float, seed: int
) -> tuple[dict[str, np.ndarray], Cube]:
    least = [size - 1 + max(size, SSIM_WINDOW) for size in camera.psf_shape]
    if scene.shape[1] < least[0] or scene.shape[2] < least[1]:
        raise PinwheelError(
            "It is {} x {}, and this PSF needs at least {} x {}. ".format(*scene.shape[1:], *least)
            + "Use larger cubes, or crop the PSF stack."
        )
    through_doe = CameraOperator(camera, "blurred", "cpu")
    blurred = through_doe.forward(torch.from_numpy(scene)).numpy()
    (above, _), (left, _) = through_doe.margins
    truth = scene[:, above : above + blurred.shape[1], left : left + blurred.shape[2]]
    views = {"blurred": blurred, "clear": np.tensordot(camera.clear_response, truth, axes=1)}
    images = {
        view: as_stored(np.moveaxis(image, 0, -1), encoding, noise, np.random.default_rng([seed, place]))
        for place, (view, image) in enumerate(views.items())
    }
    return images, Cube(truth, camera.wavelengths)
