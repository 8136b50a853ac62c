"""Muon (Jordan et al. 2024): momentum whose update is made orthogonal. torch's own takes no convolutions."""

from collections.abc import Iterable

import torch
from torch import Tensor

MOMENTUM = 0.95
WEIGHT_DECAY = 0.04
NEWTON_SCHULZ = (3.4445, -4.7750, 2.0315)


class Muon(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], rate: float, dtype: torch.dtype) -> None:
        super().__init__(parameters, {"lr": rate})
        self.dtype = dtype

    @torch.no_grad()
    def step(self) -> None:  # type: ignore[override]
        for group in self.param_groups:
            # Weights of one shape are made orthogonal together, since a GPU waits on each small operation.
            for shape in dict.fromkeys(weight.shape for weight in group["params"]):
                weights = [weight for weight in group["params"] if weight.shape == shape]
                ahead = torch.stack([self._look_ahead(weight) for weight in weights])
                updates = _orthogonal(ahead.flatten(2).to(self.dtype)).reshape(ahead.shape)
                for weight, update in zip(weights, updates, strict=True):
                    weight.mul_(1 - group["lr"] * WEIGHT_DECAY).add_(update, alpha=-group["lr"])

    def _look_ahead(self, weight: Tensor) -> Tensor:
        if not self.state[weight]:
            self.state[weight]["momentum"] = torch.zeros_like(weight)
        assert weight.grad is not None
        return weight.grad.lerp(self.state[weight]["momentum"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)


def _orthogonal(matrices: Tensor) -> Tensor:
    if matrices.shape[1] > matrices.shape[2]:
        return _orthogonal(matrices.mT).mT
    linear, cubic, quintic = NEWTON_SCHULZ
    matrices = matrices / (torch.linalg.matrix_norm(matrices, keepdim=True) + 1e-12)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=linear)
    return matrices
