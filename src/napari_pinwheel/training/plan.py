"""From `train`'s arguments to a checked description of the run, and from that to its task."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike

from ..camera import Camera
from ..core import MissingInputError, PinwheelError, require_choice
from ..core.encodings import STORED_ENCODINGS
from ..reconstruction.learned.network import Network
from ..reconstruction.methods import INPUTS, PRESETS, TRAINABLE
from ..reconstruction.prior import FITTED_NM
from ..reconstruction.weight_files import SHIPPED_WEIGHTS, read_weights
from .curves import Curves
from .general import general_sources, hold_out
from .learned_task import LearnedTask
from .library import Scene
from .loop import Status, Task, hold_then_fall
from .paper_task import PaperTask
from .recipes import RECIPES, Recipe
from .supply import Source
from .team import Team

FROM_SCRATCH_RATE = 0.004
ANY_CAMERA_RATE = 0.003
ONE_CAMERA_RATE = 0.001
# Large steps are less noisy, so they bear a higher rate.
LARGE_STEP_RATES = 2
DEFAULT_INPUTS = {"jeon": "blurred", "xu": "fusion"}


class Plan:
    """A run's settings. `record` is what the weights will say of themselves, and a resumed run must match."""

    camera: Camera | None
    curves: Path | None
    device: torch.device
    recipe: Recipe | None = None

    def __init__(
        self,
        camera: Camera | None,
        method: str,
        preset: str | None,
        inputs: str | None,
        encoding: str | None,
        seed: int,
        *,
        any_camera: bool,
        from_scratch: bool,
        curves: Path | None,
        device: torch.device,
        workers: int = 0,
    ) -> None:
        require_choice("method to train", method, TRAINABLE)
        for name, value, choices in (
            ("preset", preset, PRESETS),
            ("inputs", inputs, INPUTS),
            ("encoding", encoding, STORED_ENCODINGS),
        ):
            if value is not None:
                require_choice(name, value, choices)
        if not (isinstance(seed, int | np.integer) and 0 <= seed < 2**32):
            raise PinwheelError(f"The seed must be a whole number from 0 to {2**32 - 1}, not {seed!r}.")
        if not (isinstance(workers, int | np.integer) and 0 <= workers <= (os.cpu_count() or 1)):
            raise PinwheelError(
                f"The workers must be a whole number from 0 to {os.cpu_count() or 1}, not {workers!r}."
            )
        if any_camera and (camera is not None or inputs or encoding):
            raise PinwheelError(
                "With any_camera=, the cameras, inputs and encodings are drawn at random. Leave them out."
            )
        if not any_camera and not isinstance(camera, Camera):
            raise MissingInputError(
                "Training needs a camera: a PSF stack and a response. "
                "Only the learned method can do without, by any_camera=.",
                "camera",
            )
        self.camera, self.curves, self.device, self.workers = camera, curves, device, int(workers)
        self.record: dict[str, Any] = {"method": method, "seed": int(seed)}
        if camera is not None:
            self.record["camera"] = camera.record()
        if method == "learned":
            if preset is not None:
                raise PinwheelError("The learned method has one size and no presets. Leave the preset out.")
            if camera is not None and not (np.abs(camera.wavelengths - 550) <= 150).any():
                raise PinwheelError("The learned method needs bands within 400 to 700 nm. Train jeon or xu.")
            self.record |= {"from_scratch": from_scratch, "curves": curves and curves.resolve().name}
        else:
            if camera is None or curves is not None or workers:
                raise PinwheelError(
                    f"Only the learned method takes any_camera=, curves= or workers=, not {method}."
                )
            preset = preset or ("paper" if device.type == "cuda" else "narrow")
            inputs, encoding = inputs or DEFAULT_INPUTS[method], encoding or "linear"
            self.recipe = RECIPES[method, preset]
            self.record |= {"preset": preset, "width": self.recipe.width, "stages": self.recipe.stages}
        self.record |= {"views": inputs and list(INPUTS[inputs]), "encoding": encoding}

    @property
    def schedule(self) -> Callable[[Status], float]:
        return self.recipe.schedule if self.recipe else hold_then_fall

    def open_scene(self, path: Path, stated: ArrayLike | None, cache: Path) -> Scene:
        if self.camera is None:
            return Scene(path, FITTED_NM, cache, stated)
        bands = self.camera.wavelengths
        if self.recipe:
            return Scene(path, bands, cache, stated)
        return Scene(path, FITTED_NM, cache, stated, needed=bands.clip(FITTED_NM[0], FITTED_NM[-1]))

    def task(self, cubes: Sequence[Path], stated: ArrayLike | None, cache: Path, team: Team) -> Task:
        """Every process of the team starts from the same weights, and draws its own examples."""
        record, camera = self.record, self.camera
        scenes = hold_out([self.open_scene(path, stated, cache) for path in cubes])
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(record["seed"])
            if self.recipe and camera:
                return PaperTask(record, self.recipe, camera, scenes, self.device, team)
            network = Network()
        rate = FROM_SCRATCH_RATE
        if not record["from_scratch"]:
            network.load_state_dict(read_weights(SHIPPED_WEIGHTS)[0])
            rate = ANY_CAMERA_RATE if camera is None else ONE_CAMERA_RATE
        curves = Curves.from_folder(self.curves) if self.curves else Curves.built_in()
        seed = record["seed"] * team.size + team.rank
        if camera is None:
            training, validation = general_sources(scenes, curves, cache)
        else:
            views = tuple(record["views"]) if record["views"] else None
            training, validation = (
                Source(part, camera, curves, views, record["encoding"]) for part in scenes
            )
        rate *= LARGE_STEP_RATES if self.workers else 1
        return LearnedTask(network, training, validation, seed, self.device, rate, self.workers)
