"""Animals that switch between resting and moving, and may leave."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from operator import or_
from typing import Self

from wayfare.errors import InputError
from wayfare.inference.priors import Prior
from wayfare.models.outside import Outside
from wayfare.models.part import Block, Model, Rules
from wayfare.models.rest import Rest
from wayfare.models.scene import Scene, View
from wayfare.models.steps import Steps
from wayfare.models.surface import Landscape
from wayfare.models.terms import Term
from wayfare.models.transitions import Transitions
from wayfare.models.values import Values
from wayfare.tracks.tracks import Tracks


@dataclass(frozen=True, kw_only=True, repr=False)
class Switching(Model):
    """A resting and a moving state, the terms on which animals switch, and how they leave and return.

    States are read off the steps, so the parts have independent posteriors. `outside` is fitted only
    if some fix is outside.
    """

    states: Mapping[str, Model]
    transitions: Sequence[Term] = ()
    outside: Outside = field(default_factory=Outside)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("states", self.states, Mapping, "a mapping from names to models")
        self._require("outside", self.outside, Outside, "an Outside")
        resting = [isinstance(state, Rest) for state in self.states.values()]
        if sorted(resting) != [False, True] or not all(
            getattr(s, "is_state", False) for s in self.states.values()
        ):
            raise InputError(
                f"Switching needs two states, a Rest and a moving model; got {dict(self.states)}."
            )
        rest_first = sorted(self.states.items(), key=lambda item: not isinstance(item[1], Rest))
        object.__setattr__(self, "states", dict(rest_first))
        object.__setattr__(self, "transitions", Transitions(self.transitions).terms)

    @property
    def _parts(self) -> list[Model]:
        return [*self.states.values(), Transitions(self.transitions), self.outside]

    @property
    def state_names(self) -> tuple[str, str]:
        rest, move = self.states
        return rest, move

    def steps(self, tracks: Tracks) -> Steps:
        rest = next(state for state in self.states.values() if isinstance(state, Rest))
        return Steps(tracks, rest.threshold, self.state_names)

    def resolve(self, steps: Steps) -> Self:
        return replace(
            self,
            states={name: state.resolve(steps) for name, state in self.states.items()},
            transitions=[term.resolve(steps) for term in self.transitions],
            outside=self.outside.resolve(steps),
        )

    def chosen_priors(self) -> dict[str, Prior]:
        return reduce(or_, (part.chosen_priors() for part in self._parts)) | dict(self.priors)

    def blocks(self, steps: Steps) -> list[Block]:
        return [block for part in self._parts for block in part.blocks(steps)]

    def landscapes(self, scene: Scene) -> dict[str, Landscape]:
        return reduce(or_, (part.landscapes(scene) for part in self._parts))

    def simulator(self, view: View, values: Values) -> Rules:
        return reduce(or_, (part.simulator(view, values) for part in self._parts))
