"""Starting and stopping: two probit regressions on the same terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from wayfare.arrays import Array, Mask
from wayfare.errors import InputError, require_positive
from wayfare.inference.parameters import Scalar
from wayfare.inference.posterior import Posterior, layout
from wayfare.inference.priors import Normal
from wayfare.inference.sampling import Target
from wayfare.models.part import Block, Model, Rules
from wayfare.models.probit import Covariate, Probit
from wayfare.models.scene import MOVE, REST, UNKNOWN, Scene, View
from wayfare.models.score import ScoreTest
from wayfare.models.steps import Steps
from wayfare.models.surface import Landscape
from wayfare.models.terms import Intercept, Term
from wayfare.models.values import Values
from wayfare.tracks.tracks import Tracks

_PRIOR_SD = 2.5


@dataclass(frozen=True, repr=False)
class Transitions(Model):
    """P(move | was resting) and P(rest | was moving), on an intercept and `terms` taken a step before.

    `threshold` is the longest step that counts as rest.
    """

    terms: Sequence[Term] = ()
    threshold: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("terms", self.terms, list | tuple, "a list of terms")
        object.__setattr__(self, "terms", tuple(self.terms))
        for term in self.terms:
            self._require("terms", term, Term, "terms such as Neighbours or Dwell")
        require_positive("The rest threshold", self.threshold, or_zero=True)

    def steps(self, tracks: Tracks) -> Steps:
        return Steps(tracks, self.threshold)

    def resolve(self, steps: Steps) -> Self:
        return replace(self, terms=[term.resolve(steps) for term in self.terms])

    def focal_animals(self) -> set[str]:
        return {name for term in self.terms for name in term.focal_animals()}

    def blocks(self, steps: Steps) -> list[Block]:
        steps.ending_in(MOVE), steps.ending_in(REST)
        view, terms = steps.view, [Intercept(), *self.terms]
        labels = [label for term in terms for label in term.labels(view) or [repr(type(term).__name__)]]
        if len(set(labels)) < len(labels):
            raise InputError(f"The model has the term {max(labels, key=labels.count)} twice.")
        eligible = np.append(steps.state[1:] != UNKNOWN, False)
        for name in self.focal_animals():
            eligible &= view.animal != steps.scene.animal(name)
        covariates = [term.covariate(view) for term in terms]
        return [
            _regression(steps, state, eligible & (steps.state == state), terms, covariates)
            for state in (REST, MOVE)
        ]

    def landscapes(self, scene: Scene) -> dict[str, Landscape]:
        found: dict[str, Landscape] = {}
        for state in (REST, MOVE):
            for term in self.terms:
                found |= term.landscapes(scene, _name(scene, state))
        return found

    def simulator(self, view: View, values: Values) -> Rules:
        terms = [Intercept(), *self.terms]
        effects = [
            [term.coefficients(view, _name(view.scene, state), values) for state in (REST, MOVE)]
            for term in terms
        ]
        active = [(term, np.array(pair)) for term, pair in zip(terms, effects, strict=True) if np.any(pair)]

        def switch(now: View) -> Array:
            predictor = sum(
                (term.covariate(now).effect(pair, now.state) for term, pair in active), np.zeros(len(now))
            )
            return ndtr(predictor)

        return Rules(switch=switch)


def _name(scene: Scene, state: int) -> str:
    return f"{scene.states[state]}->{scene.states[1 - state]}"


def _regression(
    steps: Steps, state: int, eligible: Mask, terms: list[Term], covariates: list[Covariate]
) -> Block:
    scene, view, name = steps.scene, steps.view, _name(steps.scene, state)
    notes = []
    for term, covariate in zip(terms, covariates, strict=True):
        if missing := int((eligible & (covariate.level < 0)).sum()):
            notes.append(f"{name} leaves out {missing:,} steps at which {term} is missing.")
            eligible = eligible & (covariate.level >= 0)
    rows = np.flatnonzero(eligible)
    if not len(rows):
        raise InputError(f"There are no steps to estimate {name} from. {' '.join(notes)}".strip())
    event = steps.state[rows + 1] != state

    scalars, reach = [], 1.0
    for term, covariate in zip(terms[1:], covariates[1:], strict=True):
        if labels := term.labels(view):
            share = np.bincount(covariate.level[rows], minlength=len(covariate.values)) / len(rows)
            for label, values in zip(labels, covariate.values.T, strict=True):
                varies = np.ptp(values[share > 0]) > 0
                if not varies:
                    notes.append(f"{name}[{label}] never varies, so the data say nothing about it.")
                spread = (
                    np.sqrt(share @ (values - share @ values) ** 2) if varies and term.unit(steps) else 1.0
                )
                # A covariate far from zero needs an intercept that can make up for it.
                reach += (share @ values / spread) ** 2 * bool(term.unit(steps))
                scalars.append(
                    Scalar(f"{name}[{label}]", Normal(0, _PRIOR_SD / spread), 0.0, term.unit(steps))
                )
    start = ndtri((event.sum() + 0.5) / (len(rows) + 1))
    scalars.insert(0, Scalar(f"{name}[intercept]", Normal(0, _PRIOR_SD * np.sqrt(reach)), start))

    by_term = [term.random_field(scene, name) for term in terms]
    fields = [field for field in by_term if field]
    places = layout(scalars, fields)
    names = [
        [field.name] if field else [f"{name}[{label}]" for label in term.labels(view)]
        for term, field in zip(terms, by_term, strict=True)
    ]
    placed = [
        (c, np.array([i for n in own for i in places[n]], int))
        for c, own in zip(covariates, names, strict=True)
    ]
    probit, merged_row = Probit.merged(placed, rows, event, sum(map(len, places.values())))
    watched = {
        key: matrix for term in terms for key, matrix in term.watched(scene, name, steps.spots).items()
    }
    tests = [
        ScoreTest(term, own[0], probit, rows, merged_row)
        for term, own in zip(terms, names, strict=True)
        if term.social
    ]
    counts = {f"{name} steps": len(rows), f"{name} events": int(event.sum())}
    return Block(Target(name, Posterior(probit, scalars, fields), watched), counts, tests, notes)
