"""The learned method's examples for each step: made on the spot, or ahead by other processes."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset

from ..camera import Camera
from .curves import Curves
from .examples import Example, Rig, random_noise, random_views
from .library import Scene
from .parcels import Parcel, pack, unpack
from .synthesis import draw_scene

# Not powers of two, whose strides make the processor's cache thrash.
PATCH, LARGE_PATCH = 120, 192
FRAMES, LARGE_FRAMES = 4, 5
# Setting a camera up costs as much as a few patches, so each of a few is kept for a while.
RIGS = 12
STEPS_PER_RIG = 72
# A large step has a patch in each frame for every so many bytes of the GPU's memory.
BYTES_PER_PATCH, MOST_PATCHES = 6 * 10**9, 12
KEPT_FRAMES_PER_PATCH = 40
STEPS_PER_NEW_FRAME = 2
LAST_STEP = 10**9


@dataclass
class Source:
    """What examples are drawn from. Without `views` or `encoding`, each kind is drawn."""

    scenes: Sequence[Scene]
    cameras: Camera | Callable[[np.random.Generator], Camera]
    curves: Curves
    views: tuple[str, ...] | None = None
    encoding: str | None = None

    def rig(self, size: int, rng: np.random.Generator) -> Rig:
        camera = self.cameras if isinstance(self.cameras, Camera) else self.cameras(rng)
        return Rig(camera, self.views or random_views(rng), size)

    def example(self, rig: Rig, count: int, rng: np.random.Generator) -> Example:
        patches = [draw_scene(self.scenes, self.curves, rig.size, rng) for _ in range(count)]
        return rig.photograph(patches, random_noise(rig.camera, rng, self.encoding), rng)

    def held_out(self, index: int) -> Example:
        """Return a relit patch of a scene as it is."""
        rng = np.random.default_rng([index, 0, 0, 2])
        rig, scene = self.rig(PATCH, rng), self.scenes[index % len(self.scenes)]
        light = torch.from_numpy(self.curves.light(rng)).float()[:, None]
        patch, around = scene.patch(PATCH, 0.7, rng) * light[..., None], scene.thumbnail.flatten(1) * light
        return rig.photograph([(patch, around)], random_noise(rig.camera, rng, self.encoding), rng).rolled(
            rng
        )


@dataclass
class SmallSteps:
    """A few new patches at each step, which depend on the seed and the step alone."""

    source: Source
    seed: int
    device: torch.device
    _rigs: dict[int, tuple[int, Rig]] = field(default_factory=dict)

    def examples(self, step: int) -> list[Example]:
        rng = np.random.default_rng([self.seed, step])
        rigs = [self._rig(slot, step) for slot in rng.choice(RIGS, FRAMES, replace=False).tolist()]
        return [self.source.example(rig, 1, rng).rolled(rng).to(self.device) for rig in rigs]

    def _rig(self, slot: int, step: int) -> Rig:
        generation = (step + slot * STEPS_PER_RIG // RIGS) // STEPS_PER_RIG
        if slot not in self._rigs or self._rigs[slot][0] != generation:
            rng = np.random.default_rng([self.seed, slot, generation, 1])
            self._rigs[slot] = generation, self.source.rig(PATCH, rng)
        return self._rigs[slot][1]


@dataclass
class _Frames(Dataset):
    source: Source
    seed: int
    patches: int
    size: int

    def __getitem__(self, step: int) -> Parcel:
        rng = np.random.default_rng([self.seed, step, 0, 3])
        return pack(self.source.example(self.source.rig(self.size, rng), self.patches, rng))


class LargeSteps:
    """A GPU outruns the processors that simulate, so steps revisit frames that are kept in its memory."""

    def __init__(self, source: Source, seed: int, device: torch.device, workers: int) -> None:
        self.seed, self.device, self.workers = seed, device, workers
        memory = torch.cuda.get_device_properties(device).total_memory if device.type == "cuda" else 0
        self._frames = _Frames(
            source, seed, min(max(memory // BYTES_PER_PATCH, 1), MOST_PATCHES), LARGE_PATCH
        )
        self._kept: deque[Example] = deque(maxlen=KEPT_FRAMES_PER_PATCH * self._frames.patches)
        self._arriving: Iterator[Parcel] | None = None

    def examples(self, step: int) -> list[Example]:
        """Steps must come in order."""
        if self._arriving is None:
            loader = DataLoader(
                self._frames,
                batch_size=None,
                sampler=range(step, LAST_STEP),
                num_workers=self.workers,
                pin_memory=self.device.type == "cuda",
                generator=torch.Generator(),
            )
            self._arriving = iter(loader)
        if step % STEPS_PER_NEW_FRAME == 0 or not self._kept:
            self._kept.appendleft(unpack(next(self._arriving), self.device))
        rng = np.random.default_rng([self.seed, step])
        ages = (np.arange(LARGE_FRAMES) + rng.random()) * len(self._kept) // LARGE_FRAMES
        return [self._kept[int(age)].rolled(rng) for age in ages]
