"""Putting a stored array's axes in the order of a cube or PSF stack."""

from typing import Any

import numpy as np

from ..core import MissingInputError, PinwheelError
from .images import MAX_CHANNELS


def arrange(
    data: Any,
    stated: str,
    bands: int | None,
    *,
    colour: bool,
    band_axis: int | None = None,
    channel_axis: int | None = None,
    index: int | None = None,
) -> tuple[Any, list[str]]:
    """Return a `([channels,] bands, rows, columns)` view of the data, and notes on what was inferred.

    `stated` is as `Stored.axes`. With `colour`, a spare axis of length 3 is the colour axis.
    `bands` is their number, if known. `index` picks one stack along any axis that is left.
    """
    if data.ndim == 2 and bands == 1:
        return data[None], []
    shape = tuple(data.shape)
    if len(shape) < 3:
        raise PinwheelError(
            f"It holds an array of shape {shape}, not a stack of images. Choose another file."
        )
    roles = list(stated or "?" * len(shape))
    notes = []
    for role, name, axis in (("b", "band_axis", band_axis), ("c", "channel_axis", channel_axis)):
        if axis is None:
            continue
        if not -len(shape) <= axis < len(shape):
            raise PinwheelError(f"{name}={axis} is not an axis of shape {shape}. Count from 0.")
        if roles[axis] in "yx":
            roles = ["?" if known in "yx" else known for known in roles]
        roles = ["?" if known == role else known for known in roles]
        roles[axis] = role

    def spare(length: int | None = None) -> list[int]:
        return [axis for axis, role in enumerate(roles) if role == "?" and length in (None, shape[axis])]

    if "b" not in roles and bands is None:
        roles[band_axis := _odd_one_out(shape, spare())] = "b"
        notes.append(f"Axis {band_axis} of shape {shape} was taken as the bands.")
    if "b" not in roles:
        matches = spare(bands)
        if not matches:
            raise PinwheelError(f"No axis of shape {shape} has {bands} bands. Give one wavelength per band.")
        if len(matches) > 1 and bands != 1:
            raise MissingInputError(
                f"Axes {matches} of shape {shape} could each hold the {bands} bands. Pass band_axis=.",
                "band_axis",
            )
        roles[matches[0]] = "b"
        notes.append(f"Axis {matches[0]} of shape {shape} was taken as the bands.")
    if "y" not in roles:
        longest = sorted(spare(), key=lambda axis: -shape[axis])
        if len(longest) < 2 or (len(longest) > 2 and shape[longest[1]] == shape[longest[2]] > 1):
            raise PinwheelError(f"The rows and columns of shape {shape} are unclear. Save one stack alone.")
        roles[min(longest[:2])], roles[max(longest[:2])] = "y", "x"
    if colour and "c" not in roles and (matches := spare(3)):
        if len(matches) > 1:
            raise MissingInputError(
                f"Axes {matches} of shape {shape} could each be the colours. Pass channel_axis=.",
                "channel_axis",
            )
        roles[matches[0]] = "c"
        notes.append(f"Axis {matches[0]} was taken as the colour channels, with the response included.")
    if not colour:
        roles = ["?" if role == "c" else role for role in roles]

    left_over = [shape[axis] for axis in spare()]
    count = int(np.prod(left_over))
    if colour and "c" not in roles and index is None and 1 < count <= MAX_CHANNELS and spare(count):
        raise MissingInputError(
            f"Shape {shape} has a further axis of length {count}. Pass channel_axis={spare(count)[0]} if it "
            f"holds the sensor's channels, or else index=, from 0 to {count - 1}, to choose one stack.",
            "channel_axis",
        )
    if (index is None and count > 1) or not 0 <= (index or 0) < count:
        raise MissingInputError(
            f"Shape {shape} holds {count} stacks. Pass index=, from 0 to {count - 1}, to choose one.", "index"
        )
    if count > 1:
        notes.append(f"This is stack {index} of {count}, counting from 0.")
    order = spare() + [roles.index(role) for role in "cbyx" if role in roles]
    return data.transpose(order)[tuple(map(int, np.unravel_index(index or 0, left_over)))], notes


def _odd_one_out(shape: tuple[int, ...], spare: list[int]) -> int:
    """Find the bands without knowing their number: the first or last of three axes, if clearly so."""
    spare = [axis for axis in spare if shape[axis] > 1]
    if len(spare) == 1:
        return spare[0]
    if len(spare) == 3:
        for axis, others in ((spare[0], spare[1:]), (spare[2], spare[:2])):
            first, second = (shape[other] for other in others)
            if first == second != shape[axis] or 2 * shape[axis] <= min(first, second):
                return axis
    raise MissingInputError(
        f"It has no wavelengths, and the band axis of shape {shape} is unclear. Pass wavelengths=, in nm.",
        "wavelengths",
    )
