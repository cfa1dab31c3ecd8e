"""Animals that switch between states, observed or hidden, and may leave."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import add, or_
from typing import Self

import numpy as np

from wayfare.arrays import Mask
from wayfare.errors import InputError
from wayfare.inference.priors import Prior
from wayfare.models.hidden.model import Hidden
from wayfare.models.outside import Outside
from wayfare.models.part import Block, Forecaster, Model, Rules, Switch
from wayfare.models.rest import Rest
from wayfare.models.scene import REST, UNKNOWN, Scene, View
from wayfare.models.state import PLANE, WITH_ZERO, State
from wayfare.models.steps import NO_REST, Steps
from wayfare.models.surface import Landscape
from wayfare.models.terms.term import Term, checked
from wayfare.models.transitions import Transitions
from wayfare.models.values import Values
from wayfare.tracks.tracks import Tracks

MOST_STATES = 20


@dataclass(frozen=True, kw_only=True, repr=False)
class Switching(Model):
    """Behavioural states, the terms on which animals switch, and how they leave and return.

    A `Rest` is read off the steps, and then starting and stopping have their own regressions. The other
    states are hidden, unless there is just one beside it. They switch on `transitions` too, or on `between`
    if that is given, and the column `labels` may name the state of some fixes. `outside` is fitted only if
    some fix is outside.
    """

    states: Mapping[str, State]
    transitions: Sequence[Term] = ()
    between: Sequence[Term] | None = None
    labels: str | None = None
    outside: Outside = field(default_factory=Outside)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("states", self.states, Mapping, "a mapping from names to models")
        self._require("labels", self.labels, str | None, "the name of a column")
        self._require("outside", self.outside, Outside, "an Outside")
        for name, state in self.states.items():
            self._require("state names", name, str, "text")
            self._require("states", state, State, "movement models, such as Rest, Walk, StepTurn or Langevin")
        if len(self._resting) > 1 or not 0 < len(self._moving) <= MOST_STATES:
            raise InputError(
                f"Switching needs from 1 to {MOST_STATES} moving states, and at most one observed Rest; "
                f"got {list(self.states)}."
            )
        object.__setattr__(self, "states", self._resting | self._moving)
        object.__setattr__(self, "transitions", checked(self.transitions, "The transitions"))
        if self.between is not None:
            object.__setattr__(self, "between", checked(self.between, "between"))
        if (self.between or self.labels) and not self.hidden_part:
            raise InputError("between and labels are for hidden states, and this model has none.")
        if self.between is not None and not self._resting:
            raise InputError("Without an observed Rest there is one list of terms. Give it as transitions.")

    @property
    def _resting(self) -> dict[str, Rest]:
        return {
            name: state for name, state in self.states.items() if isinstance(state, Rest) and not state.hidden
        }

    @property
    def _moving(self) -> dict[str, State]:
        return {name: state for name, state in self.states.items() if name not in self._resting}

    @property
    def hidden_part(self) -> Hidden | None:
        if self._resting and len(self._moving) == 1:
            return None
        return Hidden(self._moving, self.transitions if self.between is None else self.between, self.labels)

    @property
    def _parts(self) -> list[Model]:
        starting = [Transitions(self.transitions)] * len(self._resting)
        return [
            *self._resting.values(),
            self.hidden_part or next(iter(self._moving.values())),
            *starting,
            self.outside,
        ]

    @property
    def state_names(self) -> tuple[str, str]:
        return next(iter(self._resting), "rest"), "move" if self.hidden_part else next(iter(self._moving))

    def steps(self, tracks: Tracks) -> Steps:
        threshold = next((rest.threshold for rest in self._resting.values()), NO_REST)
        return Steps(tracks, threshold, self.state_names, self.hidden_names)

    def resolve(self, steps: Steps) -> Self:
        return replace(
            self,
            states={name: state.resolve(steps) for name, state in self.states.items()},
            transitions=[term.resolve(steps) for term in self.transitions],
            between=None if self.between is None else [term.resolve(steps) for term in self.between],
            outside=self.outside.resolve(steps),
        )

    def chosen_priors(self) -> dict[str, Prior]:
        prefixes = {name: f"{name}." for name in self.hidden_names}
        of_states = {
            prefixes.get(name, "") + key: prior
            for name, state in self.states.items()
            for key, prior in state.priors.items()
        }
        return of_states | dict(self.outside.priors) | dict(self.priors)

    def uses(self, steps: Steps) -> Mask:
        outside = steps.schedule.follows & (steps.state == UNKNOWN)
        if self._resting:
            return outside | super().uses(steps)
        return outside | np.logical_and.reduce([state.usable(steps) for state in self.states.values()])

    def blocks(self, steps: Steps) -> list[Block]:
        return [block for part in self._parts for block in part.blocks(steps)]

    def measure(self, steps: Steps) -> str:
        if steps.tracks.distance[steps.state == REST].any():
            return f"{PLANE}, with steps up to {steps.threshold:g} known to be rest"
        return PLANE + WITH_ZERO * bool(self._resting or steps.has_zeros)

    def forecaster(self, steps: Steps) -> Forecaster:
        parts = [part.forecaster(steps) for part in self._parts]
        return lambda values: reduce(add, (part(values) for part in parts))

    def switches(self, scene: Scene) -> list[Switch]:
        return [switch for part in self._parts for switch in part.switches(scene)]

    def landscapes(self, scene: Scene) -> dict[str, Landscape]:
        return reduce(or_, (part.landscapes(scene) for part in self._parts))

    def simulator(self, view: View, values: Values) -> Rules:
        return reduce(or_, (part.simulator(view, values) for part in self._parts))
