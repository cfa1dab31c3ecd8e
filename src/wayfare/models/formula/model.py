"""What a formula gives, and how its parameters may vary by animal or covariate."""

from abc import abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from scipy.special import expit, logit

from wayfare.arrays import Array, Index
from wayfare.errors import unknown
from wayfare.inference.parameters import Funnel, Scalar
from wayfare.inference.posterior import Quantity
from wayfare.models.formula.emission import Evaluated
from wayfare.models.part import Moment, Mover, Stepper
from wayfare.models.scene import Scene, View
from wayfare.models.simulation.strides import Strider, Strides, taken
from wayfare.models.state import Emission, State
from wayfare.models.steps import Steps
from wayfare.models.terms.own import Animal
from wayfare.models.terms.regression import Predictor
from wayfare.models.terms.term import Term
from wayfare.models.values import Values

Parameters = Mapping[str, Any]  # arrays that broadcast together, by name
Pooling = Literal["complete", "none", "partial"]
POOLINGS = ("complete", "none", "partial")


class Link(NamedTuple):
    """The range of a parameter, and the scale on which effects add to it."""

    low: float
    high: float
    apply: Callable[[Any], Any]
    invert: Callable[[Any], Any]
    spread: Callable[[Any], Any]  # the slope of `invert`, from its value


POSITIVE = Link(0, np.inf, np.log, np.exp, lambda x: x)
FRACTION = Link(0, 1, logit, expit, lambda x: x * (1 - x))
REAL = Link(-np.inf, np.inf, lambda x: x, lambda x: x, lambda x: 1.0)


class Density(NamedTuple):
    """The log density of some steps: Σ weights(p, animal)[f] · features[f], plus `curved`(p).

    The linear part is summed over steps once, so the more of a density it holds, the quicker the fit.
    """

    features: Sequence[Array] = ()
    weights: Callable[[Parameters, Index], Sequence[Any]] = lambda p, animal: ()
    curved: Callable[[Parameters], Array] | None = None


@dataclass(frozen=True, repr=False)
class Formula(State, abstract=True):
    """`pooling` says how animals share the parameters."""

    always_own: ClassVar[tuple[str, ...]] = ()  # parameters that are never pooled
    pooling: Pooling | None = field(default=None, kw_only=True)

    @property
    @abstractmethod
    def links(self) -> Mapping[str, Link]:
        """The parameters' names, with their ranges."""

    @abstractmethod
    def parameters(self, steps: Steps, rows: Index) -> list[Scalar]:
        """Their default priors and units, with starts guessed from these rows."""

    @abstractmethod
    def density(self, steps: Steps, rows: Index) -> Density: ...

    @abstractmethod
    def draw(self, p: Parameters, moment: Moment, rng: np.random.Generator) -> Array:
        """A step for each animal."""

    def derived(self, p: Mapping[str, Quantity]) -> dict[str, Quantity]:
        """Further quantities, from the parameters that one animal has of its own, or that all share."""
        return {}

    def funnel(self, steps: Steps, rows: Index, scalars: Mapping[str, Scalar]) -> Funnel | None:
        """Among its `scalars`, by name."""
        return None

    def defaults(self, view: View) -> Parameters:
        """Values that a simulation need not be given."""
        return {}

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pooling is not None and self.pooling not in POOLINGS:
            raise unknown("pooling", self.pooling, POOLINGS)

    @property
    def adjustable(self) -> tuple[str, ...]:
        return tuple(self.links)

    def is_own(self, name: str) -> bool:
        """Whether each animal has this parameter to itself."""
        return self.pooling == "none" or name in self.always_own

    def terms_of(self, name: str) -> list[Term]:
        partial = self.pooling == "partial" and not self.is_own(name)
        return list(dict.fromkeys([*self.terms.get(name, ()), *[Animal()] * partial]))

    def emission(self, steps: Steps, rows: Index, prefix: str) -> Emission:
        return Evaluated(self, steps, rows, prefix)

    def mover(self, view: View, values: Values, prefix: str) -> Mover:
        defaults, bases, predictors = self.defaults(view), {}, {}
        for name, link in self.links.items():
            ids = view.scene.ids if self.is_own(name) else [None] * len(view)
            bases[name] = values.each(prefix + name, ids, link.low, link.high, defaults.get(name))
            if terms := self.terms_of(name):
                predictors[name] = Predictor.of(terms, [prefix + name], view, values)

        def parameters(who: Index, effects: Array) -> Parameters:
            p = {name: base[who] for name, base in bases.items()}
            for name, effect in zip(predictors, effects, strict=True):
                with np.errstate(divide="ignore"):
                    p[name] = self.links[name].invert(self.links[name].apply(p[name]) + effect)
            return p

        return Mover(self._stepper(view.scene, parameters), tuple(predictors.values()))

    def _stepper(self, scene: Scene, parameters: Callable[[Index, Array], Parameters]) -> Stepper:
        return lambda moment, rng: self.draw(parameters(moment.who, moment.effects), moment, rng)


@dataclass(frozen=True, repr=False)
class Striding(Formula, abstract=True):
    """A formula that gives `strides` in place of `draw`, and so is simulated in compiled code."""

    @abstractmethod
    def strides(self, p: Parameters, scene: Scene, rng: np.random.Generator) -> Strides:
        """One for each element of the parameters."""

    def draw(self, p: Parameters, moment: Moment, rng: np.random.Generator) -> Array:
        return taken(self.strides(p, moment.scene, rng), moment, rng)

    def _stepper(self, scene: Scene, parameters: Callable[[Index, Array], Parameters]) -> Stepper:
        return Strider(lambda who, effects, rng: self.strides(parameters(who, effects), scene, rng))
