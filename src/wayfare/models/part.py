"""What every piece of a model has in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np

from wayfare.arrays import Array, Index, Mask
from wayfare.errors import InputError
from wayfare.files import files_among
from wayfare.inference.posterior import Posterior
from wayfare.inference.priors import Prior
from wayfare.inference.target import Target
from wayfare.models.scene import UNKNOWN, Scene, View
from wayfare.models.steps import Steps
from wayfare.tracks.tracks import Tracks

if TYPE_CHECKING:
    from wayfare.models.hidden.model import Hidden
    from wayfare.models.score import ScoreTest
    from wayfare.models.surface import Landscape
    from wayfare.models.terms.regression import Predictor
    from wayfare.models.terms.term import Term
    from wayfare.models.values import Values

_LONG_NUMBER = r"(?<![\w'.])\d+\.\d{7,}(e[-+]\d+)?"


@dataclass(frozen=True, repr=False)
class Part:
    """A frozen description. Its class name in snake case is its `kind` in a model file."""

    kinds: ClassVar[dict[str, type["Part"]]] = {}
    kind: ClassVar[str]
    described: ClassVar[str] = ""  # what it models movement by, for a methods paragraph

    def __init_subclass__(cls, abstract: bool = False) -> None:
        if not abstract:
            cls.kind = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()
            Part.kinds[cls.kind] = cls

    def __repr__(self) -> str:
        """The settings that differ from the defaults, rounded, without the priors."""
        shown = [
            spec.name
            for spec in fields(self)
            if spec.repr and getattr(self, spec.name) not in (spec.default, {})
        ]
        text = ", ".join(f"{name}={getattr(self, name)!r}" for name in shown)
        return f"{type(self).__name__}({re.sub(_LONG_NUMBER, lambda match: f'{float(match[0]):.6g}', text)})"

    def resolve(self, steps: Steps) -> Self:
        """A copy with the settings that were left to the data filled in."""
        return self

    def _children(self) -> Iterator["Part"]:
        return _parts_in(tuple(vars(self).values()))

    def descriptions(self) -> list[str]:
        found = (text for child in self._children() for text in child.descriptions())
        return list(dict.fromkeys(filter(None, [self.described, *found])))

    def focal_animals(self) -> set[str]:
        """Animals that others respond to, and that give no rows to the starting and stopping regressions."""
        return {name for child in self._children() for name in child.focal_animals()}

    def columns_read(self) -> set[str]:
        return {name for child in self._children() for name in child.columns_read()}

    def files_read(self) -> tuple[str, ...]:
        return tuple(name for child in self._children() for name in child.files_read())

    def side_files(self) -> tuple[str, ...]:
        """The files that decide how `files_read` are read, such as a raster's world file."""
        return tuple(name for child in self._children() for name in child.side_files())

    def looked_up(self, steps: Steps) -> dict[str, Array]:
        """Values at each fix that come from other files. A fit keeps them as columns."""
        return {name: column for child in self._children() for name, column in child.looked_up(steps).items()}

    def _require(self, name: str, value: object, kind: Any, wanted: str) -> None:
        if not isinstance(value, kind):
            raise InputError(f"{type(self).__name__}'s {name} must be {wanted}; got {value!r}.")


def _parts_in(value: object) -> Iterator[Part]:
    if isinstance(value, Part):
        yield value
    elif isinstance(value, Mapping | tuple | list):
        for item in value.values() if isinstance(value, Mapping) else value:
            yield from _parts_in(item)


@dataclass(frozen=True)
class Block:
    """An independent piece of a model's posterior."""

    target: Target
    counts: Mapping[str, int]  # what it was fitted to
    tests: Sequence["ScoreTest"] = ()  # one for each set of social terms that read the same tracks
    notes: Sequence[str] = ()
    facts: Mapping[str, float] = field(default_factory=dict)  # such as the highest log likelihood

    def started(self) -> "Block":
        """With its scalars starting near the highest mode, if there may be several."""
        return self

    def revealed(self, steps: Steps, draws: Mapping[str, Array], rng: np.random.Generator) -> Steps:
        """The steps as null bands need them: with any hidden states drawn from the posterior."""
        return steps

    def score_tests(self, steps: Steps) -> list[tuple["ScoreTest", Posterior]]:
        return [(test, self.target.posterior) for test in self.tests]


@dataclass(frozen=True, repr=False)
class Model(Part, ABC, abstract=True):
    """A part that can be fitted and simulated alone. `priors` replaces defaults, by parameter name."""

    priors: Mapping[str, Prior] = field(default_factory=dict, kw_only=True, repr=False)
    # No setting: its model file and those that its parts read or once read, which no output may replace.
    inputs: tuple[str, ...] = field(default=(), kw_only=True, repr=False, compare=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "inputs", files_among(*self.inputs, *self.files_read()))
        self._require("priors", self.priors, Mapping, "a mapping from names to priors")
        object.__setattr__(self, "priors", {name: Prior.parse(prior) for name, prior in self.priors.items()})

    @property
    def state_names(self) -> tuple[str, str]:
        return "rest", "move"

    @property
    def hidden_names(self) -> tuple[str, ...]:
        return tuple(self.hidden_part.states) if self.hidden_part else ()

    def steps(self, tracks: Tracks) -> Steps:
        return Steps(tracks)

    def uses(self, steps: Steps) -> Mask:
        """The fixes that end a step which the model is fitted to."""
        return steps.state != UNKNOWN

    def chosen_priors(self) -> dict[str, Prior]:
        return dict(self.priors)

    @abstractmethod
    def blocks(self, steps: Steps) -> list[Block]:
        """The posterior, under the default priors."""

    def landscapes(self, scene: Scene) -> dict[str, "Landscape"]:
        """The surfaces that the model estimates, by name."""
        return {}

    def switches(self, scene: Scene) -> list["Switch"]:
        return []

    def is_social(self, scene: Scene) -> bool:
        return any(term.social for switch in self.switches(scene) for term in switch.terms)

    def measure(self, steps: Steps) -> str:
        """What `forecaster` gives. Models can be compared only if this is the same."""
        raise InputError(f"{self} gives steps no density, so it cannot be compared.")

    def forecaster(self, steps: Steps) -> "Forecaster":
        """Each step's log density given the past: 0 if it is another part's, and NaN if it has none."""
        return lambda _: np.zeros(len(steps.state))

    @property
    def hidden_part(self) -> "Hidden | None":
        return None

    @abstractmethod
    def simulator(self, view: View, values: "Values") -> "Rules":
        """The rules that this model sets, with these values, for animals that start as in `view`."""


Forecaster = Callable[[Mapping[str, Any]], Array]  # of values by name


class Switch(NamedTuple):
    """Some states, and the regressions by which animals change between them."""

    states: Sequence[str]
    changes: Sequence[str]
    terms: Sequence["Term"]
    chances: Callable[[Array], Array]  # from predictors, (changes, n), to probabilities, (from, to, n)


class Moment(NamedTuple):
    """Some simulated animals, about to take a step."""

    scene: Scene
    who: Index
    now: Array
    before: Array  # where they were a step ago
    last_step: Array  # zero after a rest
    effects: Array  # (regressions, animals): the values of the mover's predictors


class Stepper(Protocol):
    def __call__(self, moment: Moment, rng: np.random.Generator, /) -> Array:
        """A step for each animal."""


class Mover(NamedTuple):
    """How animals in one state move, and the predictors that act on that."""

    step: Stepper
    predictors: tuple["Predictor", ...] = ()


@dataclass(frozen=True)
class Rules:
    """How simulated animals behave. A model gives the rules it knows; `|` joins them."""

    rest: Mover | None = None  # none for standing still
    moves: tuple[Mover, ...] | None = None  # one for each kind of moving
    switch: "Predictor | None" = None  # of the probits for starting and stopping
    choose: "Predictor | None" = None  # of the logits for each change of kind
    initial: Array | None = None  # the chance of each kind at the start of a bout
    door: "Door | None" = None
    start: Array | None = None  # where animals begin, unless they were observed

    def __or__(self, other: "Rules") -> "Rules":
        rules: Any = {name: rule for name, rule in vars(self).items() if rule is not None}
        return replace(other, **rules | {"moves": self.moves or other.moves})


class Door(NamedTuple):
    """The parameters of `Outside`."""

    place: Array
    intercept: float
    slope: float
    return_probability: float
    mean: Array
    sd: Array
    rest_probability: float


NO_DOOR = Door(np.zeros(2), -np.inf, 0.0, 0.0, np.zeros(2), np.zeros(2), 0.0)
