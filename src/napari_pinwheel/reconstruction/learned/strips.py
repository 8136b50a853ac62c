"""Making a large map a few rows at a time, so that the steps in between stay in the processor's cache."""

from collections.abc import Callable

import torch
from torch import Tensor

from ...camera.devices import empty

STRIP_BLOCKS = 2**14


class Strips:
    """The rows of 2 x 2 blocks in `(..., rows, columns)` images."""

    def __init__(self, images: Tensor) -> None:
        self.rows, columns = (size // 2 for size in images.shape[-2:])
        has_use = images.is_cpu and not torch.is_grad_enabled()
        self.step = max(STRIP_BLOCKS // columns, 1) if has_use else self.rows

    def fill(self, make: Callable[[slice], Tensor], old: Tensor | None = None) -> Tensor:
        """Join `make`'s strips along their second axis. `old` is a map that may be overwritten."""
        first = make(slice(0, min(self.step, self.rows)))
        if self.step >= self.rows:
            return first
        joined = empty((len(first), self.rows, *first.shape[2:]), first) if old is None else old
        joined[:, : self.step] = first
        for start in range(self.step, self.rows, self.step):
            rows = slice(start, min(start + self.step, self.rows))
            joined[:, rows] = make(rows)
        return joined
