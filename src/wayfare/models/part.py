"""What every piece of a model has in common."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.inference.priors import Prior
from wayfare.inference.sampling import Target
from wayfare.models.scene import Scene, View
from wayfare.models.steps import Steps
from wayfare.tracks.tracks import Tracks

if TYPE_CHECKING:
    from wayfare.models.score import ScoreTest
    from wayfare.models.surface import Landscape
    from wayfare.models.values import Values

_LONG_NUMBER = r"(?<![\w'.])\d+\.\d{7,}(e[-+]\d+)?"


@dataclass(frozen=True, repr=False)
class Part:
    """A frozen description. Its class name in snake case is its `kind` in a model file."""

    kinds: ClassVar[dict[str, type["Part"]]] = {}
    kind: ClassVar[str]

    def __init_subclass__(cls, abstract: bool = False) -> None:
        if not abstract:
            cls.kind = re.sub(r"(?<!^)(?=[A-Z])", "_", cls.__name__).lower()
            Part.kinds[cls.kind] = cls

    def __repr__(self) -> str:
        """The settings that differ from the defaults, rounded, without the priors."""
        shown = [spec.name for spec in fields(self) if spec.repr and getattr(self, spec.name) != spec.default]
        text = ", ".join(f"{name}={getattr(self, name)!r}" for name in shown)
        return f"{type(self).__name__}({re.sub(_LONG_NUMBER, lambda match: f'{float(match[0]):.6g}', text)})"

    def resolve(self, steps: Steps) -> Self:
        """A copy with the settings that were left to the data filled in."""
        return self

    def _children(self) -> Iterator["Part"]:
        for value in vars(self).values():
            if isinstance(value, Mapping):
                value = tuple(value.values())
            items = value if isinstance(value, tuple) else (value,)
            yield from (item for item in items if isinstance(item, Part))

    def focal_animals(self) -> set[str]:
        """Animals that others respond to, and that give no rows to the starting and stopping regressions."""
        return {name for child in self._children() for name in child.focal_animals()}

    def columns_read(self) -> set[str]:
        return {name for child in self._children() for name in child.columns_read()}

    def _require(self, name: str, value: object, kind: Any, wanted: str) -> None:
        if not isinstance(value, kind):
            raise InputError(f"{type(self).__name__}'s {name} must be {wanted}; got {value!r}.")


@dataclass(frozen=True)
class Block:
    """An independent piece of a model's posterior."""

    target: Target
    counts: Mapping[str, int]  # what it was fitted to
    tests: Sequence["ScoreTest"] = ()  # one for each social term
    notes: Sequence[str] = ()


@dataclass(frozen=True, repr=False)
class Model(Part, ABC, abstract=True):
    """A part that can be fitted and simulated alone. `priors` replaces defaults, by parameter name."""

    is_state: ClassVar[bool] = False  # whether it can be a state of a switching model
    priors: Mapping[str, Prior] = field(default_factory=dict, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        self._require("priors", self.priors, Mapping, "a mapping from names to priors")
        object.__setattr__(self, "priors", {name: Prior.parse(prior) for name, prior in self.priors.items()})

    @property
    def state_names(self) -> tuple[str, str]:
        return "rest", "move"

    def steps(self, tracks: Tracks) -> Steps:
        return Steps(tracks)

    def chosen_priors(self) -> dict[str, Prior]:
        return dict(self.priors)

    @abstractmethod
    def blocks(self, steps: Steps) -> list[Block]:
        """The posterior, under the default priors."""

    def landscapes(self, scene: Scene) -> dict[str, "Landscape"]:
        """The surfaces that the model estimates, by name."""
        return {}

    @abstractmethod
    def simulator(self, view: View, values: "Values") -> "Rules":
        """The rules that this model sets, with these values, for animals that start as in `view`."""


# The step of each animal, from its position now and a step ago, and that last step (zero after a rest).
Stepper = Callable[[Array, Array, Array, np.random.Generator], Array]


@dataclass(frozen=True)
class Rules:
    """How simulated animals behave. A model gives the rules it knows; `|` joins them."""

    rest: Stepper | None = None
    move: Stepper | None = None
    switch: Callable[[View], Array] | None = None  # each animal's chance of changing state
    door: "Door | None" = None

    def __or__(self, other: "Rules") -> "Rules":
        return Rules(*(getattr(self, spec.name) or getattr(other, spec.name) for spec in fields(self)))


@dataclass(frozen=True)
class Door:
    leave: Callable[[Array], Array]  # the chance, from each position
    return_probability: float
    arrive: Callable[[int, np.random.Generator], Array]  # positions of those returning
    rest_probability: float  # for the first step after a return
