"""Starting and stopping: two probit regressions on the same terms."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from wayfare.arrays import Array, Index, Mask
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
        active = [
            _Effect(term, np.array(pair)) for term, pair in zip(terms, effects, strict=True) if np.any(pair)
        ]
        return Rules(switch=lambda now: ndtr(sum((effect(now) for effect in active), np.zeros(len(now)))))


class _Effect:
    """A term's share of each simulated animal's predictor. Where it is missing, its mean so far stands in."""

    def __init__(self, term: Term, coefficients: Array) -> None:
        self.term, self.coefficients = term, coefficients
        self.total, self.count = np.zeros(2), 0

    def __call__(self, now: View) -> Array:
        covariate = self.term.covariate(now)
        known = covariate.level >= 0
        effects = np.empty((2, len(now)))
        effects[:, known] = found = covariate.effects(self.coefficients)[:, covariate.level[known]]
        self.total, self.count = self.total + found.sum(axis=1), self.count + found.shape[1]
        effects[:, ~known] = self.total[:, None] / self.count if self.count else -np.inf
        return np.where(now.state == REST, effects[REST], effects[MOVE])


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

    scalars = _scalars(steps, name, rows, event.mean(), terms, covariates, notes)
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


def _scalars(
    steps: Steps,
    name: str,
    rows: Index,
    rate: float,
    terms: list[Term],
    covariates: list[Covariate],
    notes: list[str],
) -> list[Scalar]:
    """The intercept and the slopes, with their default priors. Adds a note for each constant covariate."""
    slopes, reach = [], 1.0
    for term, covariate in zip(terms[1:], covariates[1:], strict=True):
        share, unit = (
            np.bincount(covariate.level[rows], minlength=len(covariate.values)) / len(rows),
            term.unit(steps),
        )
        for label, values in zip(term.labels(steps.view), covariate.values.T, strict=False):
            mean, spread = share @ values, 1.0
            if np.ptp(values[share > 0]) == 0:
                notes.append(f"{name}[{label}] never varies, so the data say nothing about it.")
            elif unit:
                spread = np.sqrt(share @ (values - mean) ** 2)
            if unit:  # a covariate far from zero needs an intercept that can make up for it
                reach += (mean / spread) ** 2
            slopes.append(Scalar(f"{name}[{label}]", Normal(0, _PRIOR_SD / spread), 0.0, unit))
    start = ndtri(np.clip(rate, 1e-3, 1 - 1e-3))
    return [Scalar(f"{name}[intercept]", Normal(0, _PRIOR_SD * np.sqrt(reach)), start), *slopes]
