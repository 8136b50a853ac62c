"""The training loop: scheduled by steps or by time, resumable, with a validation curve."""

import json
import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Protocol

import torch
from safetensors import safe_open
from safetensors.torch import save
from torch import Tensor, nn

from ..core import PinwheelError
from ..core.progress import Tick
from ..io import atomic_path
from ..io.files import reading
from .team import ALONE, Team

CHECKPOINT_VERSION = 2
CHECKPOINT_SECONDS = 120
VALIDATIONS = 20
# A timed run skips validations while they have taken more than this share of it.
VALIDATION_SHARE = 0.05
WARM_UP_STEPS = 30
MAX_GRADIENT_NORM = 1.0


class Task(Protocol):
    @property
    def model(self) -> nn.Module: ...

    @property
    def optimisers(self) -> Sequence[torch.optim.Optimizer]: ...

    def loss(self, step: int) -> Tensor: ...

    def validate(self, tick: Tick) -> dict[str, float]: ...


@dataclass
class Status:
    """How far a run is. `curve` has a row for each validation."""

    step: int = 0
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    fraction: float = 0.0
    loss: float = math.nan
    curve: list[dict[str, float]] = field(default_factory=list)


def hold_then_fall(status: Status) -> float:
    """Return the share of the full learning rate: a short rise, a hold, and a straight fall to zero."""
    return min((status.step + 1) / WARM_UP_STEPS, 1, (1 - status.fraction) / 0.7)


def run_training(
    task: Task,
    checkpoint: Path,
    *,
    steps: int | None = None,
    minutes: float | None = None,
    schedule: Callable[[Status], float] = hold_then_fall,
    progress: Callable[[Status], object] = id,
    team: Team = ALONE,
) -> Status:
    """Train until `steps` or `minutes` is reached, going on from `checkpoint` if it exists.

    `progress` is called after each step, and while validating.
    An exception raised in it stops the run, ready to resume.
    In a `team`, gradients are averaged, and the leader keeps the clock and the checkpoint.
    """
    if not (steps or minutes):
        raise PinwheelError("Training needs a length. Pass steps= or minutes=.")
    saved = team.from_leader(lambda: _read(checkpoint) if checkpoint.exists() else None)
    status = _restore(task, *saved, checkpoint) if saved else Status()
    groups = [group for optimiser in task.optimisers for group in optimiser.param_groups]
    saved_at, validating = status.seconds, 0.0

    def fraction() -> float:
        return min(max(status.step / (steps or math.inf), status.seconds / 60 / (minutes or math.inf)), 1)

    status.fraction = fraction()
    try:
        while status.fraction < 1:
            started = _clocks()
            for group in groups:
                group["lr"] = group.setdefault("full_rate", group["lr"]) * schedule(status)
            loss = _step(task, status.step, team)
            status.loss = (
                loss
                if math.isnan(status.loss)
                else status.loss + (loss - status.loss) / min(status.step + 1, 100)
            )
            status.step += 1
            _count_time(status, started, team)
            before, status.fraction = status.fraction, fraction()
            due = status.step == 1 or int(status.fraction * VALIDATIONS) > int(before * VALIDATIONS)
            affordable = not minutes or validating <= VALIDATION_SHARE * status.seconds
            if due and (affordable or status.fraction == 1):
                started = _clocks()
                row = {"step": status.step, "minutes": status.seconds / 60, "loss": status.loss}
                status.curve.append(row | team.from_leader(partial(task.validate, partial(progress, status))))
                validating += _count_time(status, started, team)
            if team.leads and status.seconds - saved_at > CHECKPOINT_SECONDS:
                _save(task, status, checkpoint)
                saved_at = status.seconds
            progress(status)
    finally:
        if team.leads:
            _save(task, status, checkpoint)
    return status


def _clocks() -> tuple[float, float]:
    return time.perf_counter(), time.process_time()


def _count_time(status: Status, started: tuple[float, float], team: Team) -> float:
    seconds, cpu_seconds = (now - then for now, then in zip(_clocks(), started, strict=True))
    seconds = team.from_leader(lambda: seconds)
    status.seconds += seconds
    status.cpu_seconds += cpu_seconds
    return seconds


def _step(task: Task, step: int, team: Team = ALONE) -> float:
    task.model.zero_grad()
    loss = task.loss(step)
    loss.backward()
    team.average_gradients(task.model)
    if not torch.isfinite(nn.utils.clip_grad_norm_(task.model.parameters(), MAX_GRADIENT_NORM)):
        raise PinwheelError(f"Training diverged at step {step}. Check the cubes, or try another seed.")
    for optimiser in task.optimisers:
        optimiser.step()
    return float(loss.detach())


def _save(task: Task, status: Status, path: Path) -> None:
    tensors = {f"model/{name}": value for name, value in task.model.state_dict().items()}
    for number, optimiser in enumerate(task.optimisers):
        for index, state in optimiser.state_dict()["state"].items():
            tensors |= {f"{number}/{index}/{name}": value for name, value in state.items()}
    record = json.dumps({"version": CHECKPOINT_VERSION, "status": asdict(status)})
    with atomic_path(path) as draft:
        draft.write_bytes(
            save({name: value.contiguous() for name, value in tensors.items()}, {"checkpoint": record})
        )


def _read(path: Path) -> tuple[dict[str, Tensor], Status]:
    with reading(path), safe_open(path, "pt") as file:
        record = json.loads(file.metadata()["checkpoint"])
        if record["version"] > CHECKPOINT_VERSION:
            raise PinwheelError("It comes from a newer Pinwheel. Upgrade to resume it.")
        saved = record["status"]
        status = Status(
            int(saved["step"]),
            float(saved["seconds"]),
            float(saved["cpu_seconds"]),
            float(saved["fraction"]),
            float(saved["loss"]),
            [dict(row) for row in saved["curve"]],
        )
        return {key: file.get_tensor(key).clone() for key in file.keys()}, status  # noqa: SIM118


def _restore(task: Task, tensors: dict[str, Tensor], status: Status, path: Path) -> Status:
    with reading(path):
        weights: dict[str, Tensor] = {}
        states: list[dict[int, Any]] = [{} for _ in task.optimisers]
        for key, tensor in tensors.items():
            owner, _, name = key.partition("/")
            if owner == "model":
                weights[name] = tensor
            else:
                index, _, name = name.partition("/")
                states[int(owner)].setdefault(int(index), {})[name] = tensor
        task.model.load_state_dict(weights)
        for optimiser, state in zip(task.optimisers, states, strict=True):
            _restore_optimiser(optimiser, state)
    return status


def _restore_optimiser(optimiser: torch.optim.Optimizer, state: dict[int, Any]) -> None:
    optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
    names = {name for values in state.values() for name in values}
    for weight, values in optimiser.state.items():
        if any(
            name not in values or values[name].shape != (() if name == "step" else weight.shape)
            for name in names
        ):
            raise PinwheelError("Its optimiser does not fit its weights. Delete it to start afresh.")
        # Fused optimisers read a weight and its state in memory order, so their layouts must agree.
        for name in names - {"step"}:
            values[name] = torch.empty_like(weight).copy_(values[name])
