"""How each paper trained its network, and narrower versions for a CPU."""

from dataclasses import dataclass, replace

from .loop import Status, hold_then_fall


@dataclass(frozen=True)
class Recipe:
    """Every recipe uses Adam and the mean absolute error.

    Attributes:
        zooms: The scales at which scenes are cut.
        noise: The standard deviation of Gaussian noise on the stored images, for scenes that peak at 1.
        steps: The length of a run that is given none.
        halvings: How many equal parts a run has, with the rate halved from each to the next. With
            None, the rate holds and then falls to zero, which gets more out of a short run.
    """

    width: int
    stages: int | None
    patch: int
    batch: int
    zooms: tuple[float, ...]
    noise: float
    rate: float
    steps: int | None
    halvings: int | None

    def schedule(self, status: Status) -> float:
        return 0.5 ** int(status.fraction * self.halvings) if self.halvings else hold_then_fall(status)


# Neither paper says how many epochs it ran. Jeon halves the rate every 10, and Xu every 20.
_JEON = Recipe(64, 4, 256, 16, (0.5, 1, 2), noise=0.005, rate=1e-3, steps=40 * 30_000 // 16, halvings=4)
_XU = Recipe(32, None, 256, 16, (1,), noise=0.01, rate=1e-4, steps=100 * 8_980 // 16, halvings=5)

RECIPES = {
    ("jeon", "paper"): _JEON,
    ("xu", "paper"): _XU,
    ("jeon", "narrow"): replace(_JEON, width=16, stages=3, patch=80, batch=4, steps=None, halvings=None),
    ("xu", "narrow"): replace(_XU, width=16, patch=80, batch=4, rate=1e-3, steps=None, halvings=None),
}
