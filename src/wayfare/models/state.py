"""Movement models: those that give each step a density, alone or as a state of a switching model."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse

from wayfare.arrays import Array, Index, Mask
from wayfare.errors import InputError, unknown
from wayfare.inference.likelihood import Binomial, Likelihood
from wayfare.inference.parameters import Field, Funnel, Scalar
from wayfare.inference.posterior import Posterior, Quantity, pack
from wayfare.inference.priors import Beta
from wayfare.inference.target import Target
from wayfare.models.part import Block, Forecaster, Model, Mover, Rules
from wayfare.models.scene import MOVE, REST, UNKNOWN, Scene, View
from wayfare.models.simulation.strides import WithZeros
from wayfare.models.steps import NO_REST, Steps
from wayfare.models.surface import Landscape
from wayfare.models.terms.term import Term, checked
from wayfare.models.values import Values
from wayfare.tracks.tracks import Tracks

EFFECT_SD = 1.5  # of the prior on a term's effect on a parameter, on the scale of its link
PLANE, WITH_ZERO = "a density on the plane", ", with a mass at zero"


class Emission(ABC):
    """A state's density on the plane at some steps. Its x is its scalars, then its fields' coefficients."""

    scalars: list[Scalar]  # their starts are guessed from those steps
    fields: list[Field]
    watched: dict[str, sparse.sparray]
    funnel: Funnel | None = None

    @abstractmethod
    def log_density(self, x: Array) -> Array:
        """Of each step."""

    def log_densities(self, xs: Array) -> Array:
        """At many points, one to a row."""
        return np.array([self.log_density(x) for x in xs])

    @abstractmethod
    def weighted(self, weights: Array | None) -> Likelihood:
        """The sum of the log densities, each times its weight if there are any."""

    def derive(self, named: Mapping[str, Quantity]) -> dict[str, Quantity]:
        return {}


@dataclass(frozen=True, repr=False)
class State(Model, abstract=True):
    """A movement model. As one of several hidden states, its parameters' names have a `prefix`.

    `terms` gives covariates by the name of the parameter that they act on.
    """

    polar: ClassVar[bool] = False  # whether it models lengths and turns, and so has no density at zero
    terms: Mapping[str, Sequence[Term]] = field(default_factory=dict, kw_only=True)

    @property
    @abstractmethod
    def adjustable(self) -> tuple[str, ...]:
        """The parameters that can have terms."""

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("terms", self.terms, Mapping, "a mapping from parameters to lists of terms")
        terms = {name: checked(own, f"The terms of {name}") for name, own in self.terms.items()}
        object.__setattr__(self, "terms", terms)
        for name, own in terms.items():
            if name not in self.adjustable:
                raise unknown("parameter for terms", name, self.adjustable)
            if any(term.social for term in own):
                raise InputError(f"Social terms act on switching between states, and cannot act on {name}.")

    def steps(self, tracks: Tracks) -> Steps:
        return Steps(tracks, NO_REST)

    def resolve(self, steps: Steps) -> Self:
        terms = {
            name: [term.resolve(steps).centred(steps) for term in own] for name, own in self.terms.items()
        }
        return replace(self, terms=terms)

    def usable(self, steps: Steps) -> Mask:
        """The fixes whose steps it can give a density."""
        return (steps.state == MOVE) & self._has_covariates(steps)

    def uses(self, steps: Steps) -> Mask:
        return self.usable(steps)

    def _has_covariates(self, steps: Steps) -> Mask:
        """Covariates are taken where a step starts."""
        usable = np.ones(len(steps.state), bool)
        for term in (term for own in self.terms.values() for term in own):
            usable &= np.roll(term.on(steps.view).level >= 0, 1) & (steps.state >= 0)
        return usable

    @abstractmethod
    def emission(self, steps: Steps, rows: Index, prefix: str) -> Emission: ...

    @abstractmethod
    def mover(self, view: View, values: Values, prefix: str) -> Mover: ...

    def landscapes(self, scene: Scene, prefix: str = "") -> dict[str, Landscape]:
        return {}

    def blocks(self, steps: Steps) -> list[Block]:
        steps.ending_in(MOVE)
        usable = self.usable(steps)
        still = usable & (steps.tracks.distance == 0) & self.polar
        blocks = [self._block(steps, np.flatnonzero(usable & ~still), "moving")]
        if self.polar and steps.has_zeros:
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
        lengths, bends = steps.tracks.distance[rows], np.cos(steps.turn[rows])
        regular = self.polar or not (np.abs(bends - np.nanmax(bends, initial=-1)) > 1e-9).any()
        if regular and len(rows) > 2 and np.ptp(lengths) < 1e-6 * lengths.max():
            raise InputError(
                f"Every {label} step has the same length, so there is no noise to estimate. "
                "If the positions are interpolated, give the fixes that were observed."
            )
        emission = self.emission(steps, rows, "")
        posterior = Posterior(emission.weighted(None), emission.scalars, emission.fields, emission.funnel)
        target = Target(label, posterior, emission.watched, emission.derive)
        return Block(
            target, {f"{label} steps": len(rows)}, notes=steps.note_on_turns(rows) if self.polar else ()
        )

    def simulator(self, view: View, values: Values) -> Rules:
        mover = self.mover(view, values, "")
        return Rules(moves=(with_zeros(mover, values, "") if self.polar else mover,))

    def measure(self, steps: Steps) -> str:
        if (steps.state == REST).any():
            return f"a density for steps longer than {steps.threshold:g} alone"
        return PLANE + WITH_ZERO * (self.polar and steps.has_zeros)

    def forecaster(self, steps: Steps) -> Forecaster:
        usable = self.usable(steps)
        still = usable & (steps.tracks.distance == 0) & self.polar
        density = self._forecaster(steps, np.flatnonzero(usable & ~still), steps.state == MOVE)
        if not still.any():
            return density
        return lambda values: np.where(
            still, np.log(values["zero_mass"]), density(values) + np.log1p(-values["zero_mass"])
        )

    def _forecaster(self, steps: Steps, rows: Index, ours: Mask) -> Forecaster:
        emission = self.emission(steps, rows, "")

        def density(values: Mapping[str, Any]) -> Array:
            found = np.where(ours | (steps.state == UNKNOWN), np.nan, 0)
            found[rows] = emission.log_density(pack(emission.scalars, emission.fields, values))
            return found

        return density


def zero_mass(prefix: str, start: float) -> Scalar:
    """The chance that a step is exactly zero."""
    return Scalar(f"{prefix}zero_mass", Beta(1, 1), float(np.clip(start, 1e-4, 0.99)), low=0, high=1)


def with_zeros(mover: Mover, values: Values, prefix: str) -> Mover:
    chance = values.number(f"{prefix}zero_mass", 0, 1, default=0)
    return mover._replace(step=WithZeros(mover.step, chance)) if chance else mover
