"""Movement models: those that give each step a density, alone or as a state of a switching model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
from scipy import sparse

from wayfare.arrays import Array, Index, Mask
from wayfare.errors import InputError
from wayfare.inference.likelihood import Binomial, Likelihood
from wayfare.inference.parameters import Field, Funnel, Scalar
from wayfare.inference.posterior import Posterior, Quantity
from wayfare.inference.priors import Beta
from wayfare.inference.sampling import Target
from wayfare.models.part import Block, Model, Moment, Rules, Stepper
from wayfare.models.scene import MOVE, Scene, View
from wayfare.models.steps import NO_REST, Steps
from wayfare.models.surface import Landscape
from wayfare.models.values import Values
from wayfare.tracks.tracks import Tracks


class Emission(ABC):
    """A state's density on the plane at some steps. Its x is its scalars, then its fields' coefficients."""

    scalars: list[Scalar]  # their starts are guessed from those steps
    fields: list[Field]
    watched: dict[str, sparse.sparray]
    funnel: Funnel | None = None

    @abstractmethod
    def log_density(self, x: Array) -> Array:
        """Of each step."""

    @abstractmethod
    def weighted(self, weights: Array | None) -> Likelihood:
        """The sum of the log densities, each times its weight if there are any."""

    def derive(self, named: Mapping[str, Quantity]) -> dict[str, Quantity]:
        return {}


@dataclass(frozen=True, repr=False)
class State(Model, abstract=True):
    """A movement model. As one of several hidden states, its parameters' names have a `prefix`."""

    polar: ClassVar[bool] = False  # whether it models lengths and turns, and so has no density at zero

    def steps(self, tracks: Tracks) -> Steps:
        return Steps(tracks, NO_REST)

    def usable(self, steps: Steps) -> Mask:
        """The fixes whose steps it can give a density."""
        return steps.state == MOVE

    @abstractmethod
    def emission(self, steps: Steps, rows: Index, prefix: str) -> Emission: ...

    @abstractmethod
    def stepper(self, view: View, values: Values, prefix: str) -> Stepper: ...

    def landscapes(self, scene: Scene, prefix: str = "") -> dict[str, Landscape]:
        return {}

    def blocks(self, steps: Steps) -> list[Block]:
        steps.ending_in(MOVE)
        usable = self.usable(steps)
        still = usable & (steps.tracks.distance == 0) & self.polar
        blocks = [self._block(steps, np.flatnonzero(usable & ~still), "moving")]
        if still.any():
            counts = Binomial(still.sum(keepdims=True), (usable & ~still).sum(keepdims=True))
            target = Target("zero steps", Posterior(counts, [zero_mass("", still[usable].mean())]))
            blocks.append(Block(target, {"zero steps": int(still.sum())}))
        return blocks

    def _block(self, steps: Steps, rows: Index, label: str) -> Block:
        if not len(rows):
            raise InputError(
                f"There are no {label} steps to fit: {self} needs each one's covariates, and it may need "
                "the two fixes before it, one interval apart."
            )
        emission = self.emission(steps, rows, "")
        posterior = Posterior(emission.weighted(None), emission.scalars, emission.fields, emission.funnel)
        return Block(
            Target(label, posterior, emission.watched, emission.derive), {f"{label} steps": len(rows)}
        )

    def simulator(self, view: View, values: Values) -> Rules:
        stepper = self.stepper(view, values, "")
        return Rules(moves=(with_zeros(stepper, values, "") if self.polar else stepper,))


def zero_mass(prefix: str, start: float) -> Scalar:
    """The chance that a step is exactly zero."""
    return Scalar(f"{prefix}zero_mass", Beta(1, 1), float(np.clip(start, 1e-4, 0.99)), low=0, high=1)


def with_zeros(stepper: Stepper, values: Values, prefix: str) -> Stepper:
    chance = values.number(f"{prefix}zero_mass", 0, 1, default=0)

    def step(moment: Moment, rng: np.random.Generator) -> Array:
        return stepper(moment, rng) * (rng.random((len(moment.who), 1)) >= chance)

    return step if chance else stepper
