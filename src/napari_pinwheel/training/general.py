"""The recipe of the shipped weights: every kind of camera, with some sensors, DOEs and scenes held out."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import torch
from numpy.typing import ArrayLike

from ..reconstruction.learned.network import Network
from ..reconstruction.prior import FITTED_NM
from .cameras import psf_bank, random_camera
from .curves import Curves
from .learned_task import LearnedTask
from .library import open_scenes

TRAINING_DOES = 90
VALIDATION_DOES = 10
HOLD_OUT_EVERY = 7

Item = TypeVar("Item")


def hold_out(items: Sequence[Item]) -> tuple[list[Item], list[Item]]:
    """Return the items to train on, and the fourth and every seventh after it to validate on.

    Three or fewer are too few to spare one, so they serve for both.
    """
    held = range(3, len(items), HOLD_OUT_EVERY)
    kept = [item for index, item in enumerate(items) if index not in held]
    return kept, [items[index] for index in held] or kept


def general_task(
    network: Network,
    cubes: Sequence[Path],
    curves: Curves,
    cache: Path,
    seed: int,
    device: torch.device,
    rate: float,
    stated: ArrayLike | None = None,
) -> LearnedTask:
    *papers, drawn = psf_bank(TRAINING_DOES + VALIDATION_DOES, cache)
    sensors, unseen_sensors = hold_out(list(curves.sensors.values()))
    cameras = (
        partial(random_camera, [*papers, drawn[:TRAINING_DOES]], sensors),
        partial(random_camera, [drawn[TRAINING_DOES:]], unseen_sensors),
    )
    return LearnedTask(
        network, hold_out(open_scenes(cubes, FITTED_NM, cache, stated)), cameras, curves, seed, device, rate
    )
