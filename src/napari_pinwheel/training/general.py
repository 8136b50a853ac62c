"""The recipe of the shipped weights: every kind of camera, with some sensors, DOEs and scenes held out."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from .cameras import psf_bank, random_camera
from .curves import Curves
from .library import Scene
from .supply import Source

TRAINING_DOES = 90
VALIDATION_DOES = 10
HOLD_OUT_EVERY = 7


def hold_out[Item](items: Sequence[Item]) -> tuple[list[Item], list[Item]]:
    """Return the items to train on, and the fourth and every seventh after it to validate on.

    Three or fewer are too few to spare one, so they serve for both.
    """
    held = range(3, len(items), HOLD_OUT_EVERY)
    kept = [item for index, item in enumerate(items) if index not in held]
    return kept, [items[index] for index in held] or kept


def general_sources(
    scenes: tuple[Sequence[Scene], Sequence[Scene]], curves: Curves, cache: Path
) -> tuple[Source, Source]:
    """Return what to train on and what to validate on, given the scenes for each."""
    *papers, drawn = psf_bank(TRAINING_DOES + VALIDATION_DOES, cache)
    sensors, unseen_sensors = hold_out(list(curves.sensors.values()))
    return (
        Source(scenes[0], partial(random_camera, [*papers, drawn[:TRAINING_DOES]], sensors), curves),
        Source(scenes[1], partial(random_camera, [drawn[TRAINING_DOES:]], unseen_sensors), curves),
    )
