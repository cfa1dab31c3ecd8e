"""Resting: standing still, or jittering on the spot."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from wayfare.arrays import Array
from wayfare.errors import require_positive
from wayfare.inference.parameters import Scalar
from wayfare.inference.posterior import Likelihood, Posterior
from wayfare.inference.priors import LogNormal
from wayfare.inference.sampling import Target
from wayfare.models.part import Block, Model, Rules
from wayfare.models.scene import REST, View
from wayfare.models.steps import Steps
from wayfare.models.values import Values
from wayfare.tracks.tracks import Tracks


@dataclass(frozen=True, repr=False)
class Rest(Model):
    """A step no longer than `threshold` is rest, and is N(0, kappa² I).

    Where every such step is exactly zero, rest is a point mass and there is no kappa.
    """

    is_state = True
    threshold: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive("The rest threshold", self.threshold, or_zero=True)

    def steps(self, tracks: Tracks) -> Steps:
        return Steps(tracks, self.threshold)

    def blocks(self, steps: Steps) -> list[Block]:
        lengths = steps.tracks.distance[steps.ending_in(REST)]
        if not lengths.any():
            return []
        jitter = _Jitter(len(lengths), float(lengths @ lengths))
        start = np.sqrt(jitter.squares / (2 * jitter.n))
        kappa = Scalar("kappa", LogNormal(self.threshold / 3, 2), start, steps.unit(1), low=0)
        return [Block(Target("resting", Posterior(jitter, [kappa])), {"resting steps": len(lengths)})]

    def simulator(self, view: View, values: Values) -> Rules:
        kappa = values.number("kappa", 0, default=0)
        return Rules(rest=lambda now, _before, _step, rng: kappa * rng.standard_normal(now.shape))


@dataclass(frozen=True)
class _Jitter(Likelihood):
    n: int
    squares: float

    def __call__(self, x: Array) -> tuple[float, Array]:
        value = -self.n * np.log(2 * np.pi * x[0] ** 2) - self.squares / (2 * x[0] ** 2)
        return value, self.squares / x**3 - 2 * self.n / x

    def information(self, x: Array) -> sparse.sparray:
        return sparse.diags_array(4 * self.n / x**2)
