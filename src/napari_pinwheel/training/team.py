"""The processes that torchrun starts, on one machine or several. One process is a team too."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import distributed, nn

from ..camera.devices import choose_device


class Team(NamedTuple):
    rank: int = 0
    size: int = 1

    @property
    def leads(self) -> bool:
        return self.rank == 0

    def from_leader[Result](self, work: Callable[[], Result]) -> Result:
        """Run `work` in the leader alone, and return its result in every process."""
        box: list[Any] = [work() if self.leads else None]
        if self.size > 1:
            distributed.broadcast_object_list(box)
        return box[0]

    def average_gradients(self, model: nn.Module) -> None:
        if self.size == 1:
            return
        gradients = [weight.grad for weight in model.parameters() if weight.grad is not None]
        total = torch.cat([gradient.flatten() for gradient in gradients])
        distributed.all_reduce(total)
        for gradient, part in zip(gradients, total.split([one.numel() for one in gradients]), strict=True):
            gradient.copy_(part.view(gradient.shape) / self.size)


ALONE = Team()


def own_device(device: torch.device) -> torch.device:
    """Give each process on a machine a GPU of its own."""
    if device.type == "cuda" and device.index is None:
        return choose_device(f"cuda:{os.environ.get('LOCAL_RANK', 0)}")
    return device


@contextmanager
def joined(device: torch.device) -> Iterator[Team]:
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        yield ALONE
        return
    ours = not distributed.is_initialized()
    if device.type == "cuda":
        torch.cuda.set_device(device)
    if ours:
        has_nccl = device.type == "cuda" and distributed.is_nccl_available()
        distributed.init_process_group("nccl" if has_nccl else "gloo")
    try:
        yield Team(distributed.get_rank(), distributed.get_world_size())
    finally:
        if ours:
            distributed.destroy_process_group()
