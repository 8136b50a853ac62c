"""Preconditioned conjugate gradients, on many problems side by side."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor

from ..core.progress import Tick

# A problem with less energy left takes no more steps.
SETTLED = 1e-20
# A longer step, or none, means that rounding has taken over. That problem then ends where it is.
LONGEST_STEP = 100
# One round may gain little and the next much, so it takes this many poor ones in a row to stop.
PATIENCE = 3

Times = Callable[[Tensor], Tensor]


class Effort(NamedTuple):
    """At most `rounds`, and fewer once they gain less than `least_gain`. Each calls `tick`."""

    rounds: int
    least_gain: float
    tick: Tick


def descend(residual: Tensor, times: Times, roughly_undone: Times, effort: Effort) -> tuple[Tensor, float]:
    """Return the `x` with `times(x) = residual`, and its gain `x^H times(x)`. `residual` is overwritten.

    It has three axes, and each index of the middle one is a problem of its own, with its own steps.
    """
    solution, direction = torch.zeros_like(residual), torch.zeros_like(residual)
    energy, gains = _dot(solution, solution), list[float]()
    for _ in range(effort.rounds):
        effort.tick()
        guess = roughly_undone(residual)
        energy, previous = _dot(residual, guess), energy
        _real(guess).addcmul_(_real(direction), _ratio(energy, previous))
        direction, response = guess, times(guess)
        step = _ratio(energy, _dot(direction, response))
        is_sound = (step > 0) & (step < LONGEST_STEP)
        step *= is_sound
        _real(solution).addcmul_(_real(direction), step)
        _real(residual).addcmul_(_real(response), step, value=-1).mul_(is_sound)
        gains.append(float((step * energy).sum()))
        if max(gains[-PATIENCE:]) <= effort.least_gain:
            break
    return solution, sum(gains)


def _real(values: Tensor) -> Tensor:
    return torch.view_as_real(values).flatten(2) if values.is_complex() else values


def _dot(first: Tensor, second: Tensor) -> Tensor:
    return torch.linalg.vecdot(_real(first), _real(second)).sum(dim=0)[:, None]


def _ratio(above: Tensor, below: Tensor) -> Tensor:
    return torch.where(torch.minimum(above, below) > SETTLED, above / below, 0)
