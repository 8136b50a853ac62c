"""What the learned method is trained for: its loss, optimisers and validation."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from ..camera.devices import fast_at_bfloat16
from ..core.native import open_triton
from ..core.progress import Tick
from ..reconstruction.learned.estimate import Estimate
from ..reconstruction.learned.network import Network
from ..reconstruction.learned.unrolled import Unrolled
from .examples import Example
from .muon import Muon
from .supply import LargeSteps, SmallSteps, Source

VALIDATION_EXAMPLES = 48


class LearnedTask:
    """With `workers`, steps are large, and on CUDA the stages are compiled."""

    def __init__(
        self,
        network: Network,
        training: Source,
        validation: Source,
        seed: int,
        device: torch.device,
        rate: float,
        workers: int = 0,
    ) -> None:
        self.model, self.device = network.to(device), device
        self.bfloat16 = fast_at_bfloat16(device)
        named = dict(network.named_parameters())
        hidden = [named.pop(name) for name in list(named) if named[name].ndim == 4 or ".entry." in name]
        open_triton()
        self.optimisers = [
            Muon(hidden, rate, torch.bfloat16 if self.bfloat16 else torch.float32),
            torch.optim.AdamW(named.values(), rate / 4, (0.9, 0.98), weight_decay=0.01, fused=True),
        ]
        self._supply = (
            LargeSteps(training, seed, device, workers) if workers else SmallSteps(training, seed, device)
        )
        self._advance: Callable[..., Tensor] = Estimate.advance
        if workers and device.type == "cuda":
            self._advance = torch.compile(Estimate.advance, dynamic=False)
        self._validation = validation
        self._held_out: list[Example] = []

    def loss(self, step: int) -> Tensor:
        examples = self._supply.examples(step)
        errors = self._errors(examples, self._advance)
        losses = [_loss(example.truth, *pair) for example, pair in zip(examples, errors, strict=True)]
        return torch.stack(losses).mean()

    @torch.no_grad()
    def validate(self, tick: Tick) -> dict[str, float]:
        """Return the PSNR on held-out scenes and cameras, and each mode's gain over the linear estimator."""
        scores: dict[str, list[float]] = {"psnr": []}
        for index in range(VALIDATION_EXAMPLES):
            tick()
            if index == len(self._held_out):
                self._held_out.append(self._validation.held_out(index).to(self.device))
            example = self._held_out[index]
            linear, learned = (
                -10 * float(error.square().mean(dim=2).log10().mean())
                for error in self._errors([example], Estimate.advance)[0]
            )
            scores["psnr"].append(learned)
            scores.setdefault("gain " + "+".join(example.setting.views), []).append(learned - linear)
        return {name: float(np.mean(values)) for name, values in sorted(scores.items(), reverse=True)}

    def _errors(
        self, examples: Sequence[Example], advance: Callable[..., Tensor]
    ) -> list[tuple[Tensor, Tensor]]:
        """Return each example's errors: the linear estimator's, and the network's."""
        settings, images = [one.setting for one in examples], [one.images for one in examples]
        run = Unrolled(self.model, settings, images, self.bfloat16)
        return [
            (one.error(linear), one.error(learned))
            for one, linear, learned in zip(examples, run.linear, run.solve(advance), strict=True)
        ]


def _loss(truth: Tensor, linear: Tensor, learned: Tensor) -> Tensor:
    """The errors are `(patches, bands, pixels)`."""

    def rms(errors: Tensor) -> Tensor:
        return torch.linalg.vector_norm(errors, dim=2) / errors.shape[2] ** 0.5

    # Dividing by the linear estimator's error keeps hard cameras and bands from drowning the rest.
    difficulty = ((rms(linear) + 0.004) * 0.02).sqrt_()
    # The shape of a dark pixel's spectrum matters too, so its errors count for more.
    level = truth.flatten(2).mean(dim=1, keepdim=True, dtype=torch.float32).clamp_(min=0)
    weights = (level + 0.15 * level.mean(dim=2, keepdim=True) + 0.003).rsqrt_()
    linear_error = linear.abs().mean(dim=1, keepdim=True) + 1e-9
    weights *= linear_error.mean(dim=2, keepdim=True) / (linear_error * weights).sum(dim=2, keepdim=True)
    return ((rms(learned) + (learned.abs() * weights).sum(dim=2)) / difficulty).mean()
