"""`train`: from a folder of cubes to a file of weights."""

import gc
import json
import math
import shutil
from collections.abc import Callable
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from .. import __version__
from ..camera import Camera
from ..camera.devices import choose_device
from ..core import PinwheelError
from ..io.files import PathLike, atomic_path, reading
from ..reconstruction.methods import DEFAULT_MINUTES
from ..reconstruction.trained_for import camera_tensors
from ..reconstruction.weight_files import SHIPPED_WEIGHTS, read_record, write_weights
from .finding import WORK_SUFFIX, Scenes, find_cubes
from .loop import Status, Task, run_training
from .plan import Plan
from .team import joined, own_device


def train(
    scenes: Scenes,
    camera: Camera | None = None,
    *,
    output: PathLike,
    method: str = "learned",
    preset: str | None = None,
    inputs: str | None = None,
    encoding: str | None = None,
    minutes: float | None = None,
    steps: int | None = None,
    seed: int = 0,
    any_camera: bool = False,
    from_scratch: bool = False,
    curves: PathLike | None = None,
    scene_wavelengths: ArrayLike | None = None,
    credit: str | None = None,
    checkpoint: PathLike | None = None,
    cache: PathLike | None = None,
    device: str | None = None,
    workers: int = 0,
    force: bool = False,
    progress: Callable[[Status], object] | None = None,
) -> Status:
    """Train a network on simulated captures of cubes, and save its weights for `reconstruct`.

    An interrupted run goes on where it stopped when it is called again. Until it ends, its checkpoint
    and unpacked cubes are in a folder named as `output` plus ".partial".

    Args:
        scenes: A folder of cubes, or a list of files and folders. Every seventh is kept for validation.
        output: The weights, a .safetensors file. An existing one is replaced only with `force`.
        method: "learned" fine-tunes the shipped weights. "jeon" and "xu" start from nothing.
        preset: For jeon and xu, "paper" or "narrow". None takes "paper" on CUDA and "narrow" elsewhere.
        inputs: "blurred", "fusion" or "clear". None is blurred for jeon, fusion for xu, all for learned.
        encoding: How the captures are stored, "linear" or "srgb". None is linear, or both for learned.
        minutes, steps: The length of the whole run, which the learning rate's schedule is fitted to.
            With neither, the "paper" presets run their epochs, and the others 30 minutes.
        any_camera: Train the learned method on random cameras, as the shipped weights were.
        from_scratch: Start the learned method from random weights.
        curves: A folder of reflectances.csv, lights.csv and cameras.csv, for the learned method's scenes.
        scene_wavelengths: In nm, for the cubes whose files have none.
        credit: A sentence on where the cubes came from, kept in the weights.
        checkpoint, cache: A file and a folder to use instead of the ".partial" folder. These are kept.
        workers: For the learned method on a GPU, the processes that simulate captures for larger steps.
        progress: Called often with the `Status`. An exception raised in it stops the run.

    Returns:
        The last `Status`, whose `curve` has the training loss and the validation PSNR over time.
    """
    target = Path(output).expanduser()
    if target.suffix.lower() != ".safetensors":
        raise PinwheelError(f"Cannot save weights as {target.name}. End the name in .safetensors.")
    if target.exists() and not force:
        raise PinwheelError(f"{target} already exists. Choose another name, or delete it first.")
    for name, length in (("minutes", minutes), ("steps", steps)):
        if length is not None and not (isinstance(length, Real) and 0 < length < math.inf):
            raise PinwheelError(f"The {name} must be above zero, not {length!r}.")
    plan = Plan(
        camera,
        method,
        preset,
        inputs,
        encoding,
        seed,
        any_camera=any_camera,
        from_scratch=from_scratch,
        curves=None if curves is None else Path(curves),
        device=own_device(choose_device(device)),
        workers=workers,
    )
    if minutes is None and steps is None:
        steps = plan.recipe.steps if plan.recipe else None
        minutes = None if steps else DEFAULT_MINUTES
    work = target.with_name(target.name + WORK_SUFFIX)
    saved = Path(checkpoint or work / "checkpoint.safetensors").expanduser()
    if saved.resolve() == target.resolve():
        raise PinwheelError("The checkpoint and the weights need different names.")
    unpacked = Path(cache or work / "cubes").expanduser()
    report = progress or id
    cubes = find_cubes(scenes)
    with joined(plan.device) as team:
        team.from_leader(lambda: _claim(saved, plan.record | {"scenes": [path.name for path in cubes]}))
        # Each process starts on its own share, and finds the others' done if they have a disk in common.
        for path in [*cubes[team.rank :: team.size], *cubes]:
            report(Status())
            plan.open_scene(path, scene_wavelengths, unpacked)
        task = plan.task(cubes, scene_wavelengths, unpacked, team)
        status = run_training(
            task, saved, steps=steps, minutes=minutes, schedule=plan.schedule, progress=report, team=team
        )
        team.from_leader(partial(_export, target, plan, task, status, len(cubes), credit))
    shutil.rmtree(work, ignore_errors=True)
    if work.exists():
        # Windows cannot delete the unpacked cubes while the task has them mapped.
        del task
        gc.collect()
        shutil.rmtree(work, ignore_errors=True)
    return status


def _claim(checkpoint: Path, settings: dict[str, Any]) -> None:
    """Note the run's settings beside its checkpoint, and refuse to go on from another run's."""
    if "camera" in settings:
        settings["camera"] = settings["camera"]["fingerprint"]
    path = checkpoint.with_name(f"{checkpoint.name}.json")
    if checkpoint.exists() and path.exists():
        with reading(path):
            before = json.loads(path.read_bytes())
            changed = [name for name in before | settings if before.get(name) != settings.get(name)]
        if changed:
            raise PinwheelError(
                f"{checkpoint} is from an unfinished run that differs in its {', '.join(changed)}. "
                "Repeat that run's settings to resume it. To start afresh, delete it."
            )
    with atomic_path(path) as draft:
        draft.write_text(json.dumps(settings))


def _export(path: Path, plan: Plan, task: Task, status: Status, scenes: int, credit: str | None) -> None:
    tensors = {
        name: value.half() if value.ndim > 1 else value for name, value in task.model.state_dict().items()
    }
    credits = [credit]
    if plan.record.get("from_scratch") is False:
        credits.insert(0, read_record(SHIPPED_WEIGHTS).get("credit"))
    record = plan.record | {
        "pinwheel": __version__,
        "scenes": scenes,
        "steps": status.step,
        "minutes": round(status.seconds / 60, 1),
        "cpu_minutes": round(status.cpu_seconds / 60, 1),
        "credit": " ".join(dict.fromkeys(filter(None, credits))),
        "curve": status.curve,
    }
    write_weights(path, tensors | (camera_tensors(plan.camera) if plan.camera else {}), record)
