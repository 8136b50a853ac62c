"""What the learned method is trained on, and for."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache

import numpy as np
import torch
from torch import Tensor

from ..camera import Camera
from ..camera.devices import fast_at_bfloat16
from ..core.progress import Tick
from ..reconstruction.learned.network import Network
from ..reconstruction.learned.unrolled import Unrolled
from ..reconstruction.prior import COMPONENTS
from .curves import Curves
from .examples import Example, Rig, random_noise, random_views
from .library import Scene
from .muon import Muon
from .synthesis import draw_scene

# Not a power of two, whose strides make the processor's cache thrash.
PATCH = 120
BATCH = 4
# Setting a camera up costs as much as a few examples, so each of a few is kept for a while.
RIGS = 12
STEPS_PER_RIG = 72
VALIDATION_EXAMPLES = 48

CameraSource = Callable[[np.random.Generator], Camera]


class LearnedTask:
    """Random cameras, scenes, lights and noise. Each step's examples depend on the seed and step alone."""

    def __init__(
        self,
        network: Network,
        scenes: tuple[Sequence[Scene], Sequence[Scene]],
        cameras: tuple[CameraSource, CameraSource],
        curves: Curves,
        seed: int,
        device: torch.device,
        rate: float = 0.004,
        views: tuple[str, ...] | None = None,
        encoding: str | None = None,
    ) -> None:
        """`scenes` and `cameras` are pairs: those to train on, and those to validate on.

        Without `views` or `encoding`, each kind is drawn.
        """
        self.views, self.encoding = views, encoding
        self.model, self.device = network.to(device), device
        self.scenes, self.cameras, self.curves, self.seed = scenes, cameras, curves, seed
        self.bfloat16 = fast_at_bfloat16(device)
        named = dict(network.named_parameters())
        hidden = [named.pop(name) for name in list(named) if named[name].ndim == 4 or ".entry." in name]
        self.optimisers = [
            Muon(hidden, rate, torch.bfloat16 if self.bfloat16 else torch.float32),
            torch.optim.AdamW(named.values(), rate / 4, (0.9, 0.98), weight_decay=0.01, fused=True),
        ]
        self._rig = lru_cache(maxsize=2 * RIGS)(self._new_rig)
        self._held_out = cache(self._new_held_out)

    def loss(self, step: int) -> Tensor:
        rng = np.random.default_rng([self.seed, step])
        examples = []
        for slot in rng.choice(RIGS, BATCH, replace=False).tolist():
            rig = self._rig(slot, (step + slot * STEPS_PER_RIG // RIGS) // STEPS_PER_RIG)
            patch, around = draw_scene(self.scenes[0], self.curves, PATCH, rng)
            examples.append(rig.photograph(patch, around, random_noise(rig.camera, rng, self.encoding), rng))
        losses = []
        for example, (linear, learned) in zip(examples, self._errors(examples), strict=True):
            # Dividing by the linear estimator's error keeps hard cameras and bands from drowning the rest.
            difficulty = (linear.square().mean(dim=1).sqrt() + 0.004) ** 0.5 * 0.02**0.5
            spread = torch.linalg.vector_norm(learned, dim=1) / PATCH
            # The shape of a dark pixel's spectrum matters too, so its errors count for more.
            level = example.truth.flatten(1).mean(dim=0).clamp_(min=0)
            weights = (level + 0.15 * level.mean() + 0.003).rsqrt_()
            linear_error = linear.abs().mean(dim=0) + 1e-9
            weights *= linear_error.mean() / (linear_error @ weights)
            losses.append(((spread + learned.abs() @ weights) / difficulty).mean())
        return torch.stack(losses).mean()

    @torch.no_grad()
    def validate(self, tick: Tick) -> dict[str, float]:
        """Return the PSNR on held-out scenes and cameras, and each mode's gain over the linear estimator."""
        scores: dict[str, list[float]] = {"psnr": []}
        for index in range(VALIDATION_EXAMPLES):
            tick()
            example = self._held_out(index)
            linear, learned = (
                -10 * float(error.square().mean(dim=1).log10().mean()) for error in self._errors([example])[0]
            )
            scores["psnr"].append(learned)
            scores.setdefault("gain " + "+".join(example.setting.solver.frame.views), []).append(
                learned - linear
            )
        return {name: float(np.mean(values)) for name, values in sorted(scores.items(), reverse=True)}

    def _new_rig(self, slot: int, generation: int) -> Rig:
        rng = np.random.default_rng([self.seed, slot, generation, 1])
        return Rig(self.cameras[0](rng), self.views or random_views(rng), PATCH, self.device)

    def _new_held_out(self, index: int) -> Example:
        rng = np.random.default_rng([index, 0, 0, 2])
        rig = Rig(self.cameras[1](rng), self.views or random_views(rng), PATCH, self.device)
        scene = self.scenes[1][index % len(self.scenes[1])]
        light = torch.from_numpy(self.curves.light(rng)).float()[:, None]
        patch, around = scene.patch(PATCH, 0.7, rng) * light[..., None], scene.thumbnail.flatten(1) * light
        return rig.photograph(patch, around, random_noise(rig.camera, rng, self.encoding), rng)

    def _errors(self, examples: Sequence[Example]) -> list[tuple[Tensor, Tensor]]:
        """Return each example's `(bands, pixels)` errors: the linear estimator's, and the network's."""
        settings, images = [one.setting for one in examples], [one.images for one in examples]
        run = Unrolled(self.model, settings, images, self.bfloat16)
        linear = run.linear
        learned = run.solve()

        def error(example: Example, components: Tensor) -> Tensor:
            return torch.addmm(
                example.truth.flatten(1), example.basis, components[:COMPONENTS].flatten(1), beta=-1
            )

        return [
            (error(one, first), error(one, last))
            for one, first, last in zip(examples, linear, learned, strict=True)
        ]
