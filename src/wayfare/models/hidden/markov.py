"""The likelihood of a hidden Markov model, with the states summed out."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from wayfare.arrays import Array, Index
from wayfare.errors import InputError
from wayfare.inference.design import Design
from wayfare.inference.likelihood import Binomial, Likelihood, Sum
from wayfare.inference.parameters import Field, Scalar
from wayfare.inference.posterior import Quantity, layout, pack
from wayfare.inference.priors import LogNormal
from wayfare.models.hidden import logit
from wayfare.models.hidden.slots import Slots
from wayfare.models.hidden.trellis import Expected, Trellis, Trellises
from wayfare.models.scene import MOVE
from wayfare.models.state import State, zero_mass
from wayfare.models.steps import Steps
from wayfare.models.terms.regression import Regressors, complete
from wayfare.models.terms.term import Covariate, Term

_CACHED = 100_000  # densities that fit in the cache together
_PRIOR_SD = 4.0  # on the logit scale, as wide as 2.5 is on the probit's


class Evidence(NamedTuple):
    """What is known of each fix."""

    steps: Steps
    terms: Sequence[Term]
    covariates: Sequence[Covariate]
    labels: Index  # the state of the step that starts there, among the scene's kinds; -1 if unknown


class Markov(Likelihood):
    """All states share one measure: a density on the plane, and a mass at zero if some step is that."""

    rough = True

    def __init__(self, states: Mapping[str, State], evidence: Evidence, slots: Slots) -> None:
        self.states, self.evidence, self.slots = states, evidence, slots
        self.names, steps = list(states), evidence.steps
        self.changes = logit.changes(self.names)
        ours = np.array(
            [self.names.index(name) if name in states else -1 for name in (*steps.scene.kinds, "")]
        )
        self.known = np.where(slots.missed, -1, ours[evidence.labels[slots.fix]]).astype(np.int8)
        self._place_steps(steps)

        covariates = [
            covariate._replace(level=covariate.level[slots.fix]) for covariate in evidence.covariates
        ]
        follows, self.notes = complete("Hidden switching", evidence.terms, covariates, slots.follows)
        if not follows.any():
            raise InputError(
                f"There are no two steps in a row to estimate switching from. {' '.join(self.notes)}"
            )
        self.regressors = Regressors(steps, evidence.terms, covariates, np.flatnonzero(follows))
        self.design, self.level = self.merged(self.regressors)
        self._lay_out(steps)
        self.bulk = 3.5 + 10_000 / (len(self.column) + 200)  # a short track's gradient is mostly Python

    def _place_steps(self, steps: Steps) -> None:
        """Each slot's column of log densities: its own if it moved, the last if it did not, or none."""
        usable = np.logical_and.reduce(
            [steps.state == MOVE, *(state.usable(steps) for state in self.states.values())]
        )
        zero = usable & (steps.tracks.distance == 0)
        ends = (self.slots.fix + 1) % len(usable)
        self.moved, self.still = np.flatnonzero((usable & ~zero)[ends]), np.flatnonzero(zero[ends])
        if not len(self.moved):
            raise InputError("There are no moving steps that every state can describe.")
        self.rows, self.has_zeros = ends[self.moved], steps.has_zeros
        self.column = np.full(len(ends), -1, np.int32)
        self.column[self.moved], self.column[self.still] = np.arange(len(self.moved)), len(self.moved)

    def _lay_out(self, steps: Steps) -> None:
        self.emissions = [state.emission(steps, self.rows, f"{name}.") for name, state in self.states.items()]
        share = len(self.still) / (len(self.still) + len(self.moved))
        zeros = [zero_mass(f"{name}.", share) for name in self.names if self.has_zeros]
        regressions = [self.regressors.parameters(name, _PRIOR_SD, -2.0) for name in self.changes]
        # Weights, to be divided by their sum. For two states, the share is then close to uniform.
        initial = [
            Scalar(f"initial[{name}]", LogNormal(1, 1.3), 1.0, low=0) for name in self.names if self.changes
        ]
        groups = [(own.scalars, own.fields) for own in self.emissions] + [
            (zeros, []),
            *regressions,
            (initial, []),
        ]
        self.scalars: list[Scalar] = list({s.name: s for scalars, _ in groups for s in scalars}.values())
        self.fields: list[Field] = list({f.name: f for _, fields in groups for f in fields}.values())
        places = layout(self.scalars, self.fields)
        self.size = sum(map(len, places.values()))

        def of(parts: Iterable[Scalar | Field]) -> Index:
            return np.array([i for part in parts for i in places[part.name]], np.int64)

        self._of_states = [of([*own.scalars, *own.fields]) for own in self.emissions]
        self._of_zeros, self._of_initial = of(zeros), of(initial)
        self.of_changes = of(chain.from_iterable(chain.from_iterable(regressions)))
        for own, where in zip(self.emissions, self._of_states, strict=True):
            if len(where) != len(own.scalars) + sum(field.size for field in own.fields):
                raise InputError("States that share a surface must give it the same spacing.")

    def pack(self, values: Mapping[str, Any]) -> Array:
        return pack(self.scalars, self.fields, values)

    def merged(self, regressors: Regressors) -> tuple[Design, Index]:
        """The distinct rows of covariates, and the one that leads into each slot."""
        design, number, _ = regressors.merged()
        level = np.full(len(self.column), -1, np.int32)
        level[regressors.rows] = number
        return design, level

    def log_densities(self, xs: Array) -> Array:
        """Shape (points, states, columns)."""
        found = np.zeros((len(xs), len(self.names), len(self.moved) + 1))
        for k, (own, places) in enumerate(zip(self.emissions, self._of_states, strict=True)):
            found[:, k, :-1] = own.log_densities(xs.take(places, axis=1))
        if self.has_zeros:
            zeros = xs.take(self._of_zeros, axis=1)
            found += np.log1p(-zeros)[..., None]
            found[..., -1] = np.log(zeros)
        return found

    def trellises(self, xs: Array, merged: tuple[Design, Index] | None = None) -> Trellises:
        """Without `merged` covariates that say otherwise, no animal has a neighbour in a hidden state."""
        design, level = merged or (self.design, self.level)
        matrices = logit.chances(logit.predictors(design, xs.take(self.of_changes, axis=1)), len(self.names))
        initial = xs.take(self._of_initial, axis=1) if self.changes else np.ones((len(xs), 1))
        initial /= initial.sum(axis=1, keepdims=True)
        return Trellises.of(self.log_densities(xs), self.column, self.known, matrices, level, initial)

    def trellis(self, x: Array, merged: tuple[Design, Index] | None = None) -> Trellis:
        return self.trellises(x[None], merged).first

    def given(self, expected: Expected, design: Design) -> Likelihood:
        """The likelihood if the states were known. At their expectation, its gradient is this one's."""
        changes = [(logit.Logit(design, expected.transitions), self.of_changes)] * bool(self.changes)
        return Sum([*self._within_states(expected), *changes])

    def _within_states(self, expected: Expected) -> list[tuple[Likelihood, Index]]:
        weights = expected.states.take(self.moved, axis=1)
        parts = [
            (own.weighted(w), at) for own, w, at in zip(self.emissions, weights, self._of_states, strict=True)
        ]
        if self.has_zeros:
            zeros = expected.states.take(self.still, axis=1).sum(axis=1)
            parts.append((Binomial(zeros, weights.sum(axis=1)), self._of_zeros))
        if self.changes:
            parts.append((logit.Shares(expected.starts), self._of_initial))
        return parts

    def value(self, x: Array) -> float:
        return self.values(x[None])[0]

    def values(self, xs: Array) -> Array:
        each = max(_CACHED // (len(self.column) * len(self.names)), 1)
        return np.concatenate(
            [self.trellises(xs[i : i + each]).log_likelihoods() for i in range(0, len(xs), each)]
        )

    def __call__(self, x: Array) -> tuple[float, Array]:
        value, expected = (trellis := self.trellis(x)).smooth()
        gradient = Sum(self._within_states(expected))(x)[1]
        gradient[self.of_changes] = logit.slopes(self.design, expected.transitions, trellis.matrices)
        return value, gradient

    def information(self, x: Array) -> sparse.sparray:
        return self.given(self.trellis(x).smooth()[1], self.design).information(x)

    @property
    def watched(self) -> dict[str, sparse.sparray]:
        each = [own.watched for own in self.emissions] + [
            self.regressors.watched(name) for name in self.changes
        ]
        return {name: matrix for own in each for name, matrix in own.items()}

    def derive(self, named: Mapping[str, Quantity]) -> dict[str, Quantity]:
        weights = {
            key: named[key].draws for key in (f"initial[{name}]" for name in self.names if self.changes)
        }
        found = {key: Quantity(weight / sum(weights.values())) for key, weight in weights.items()}
        return found | {name: value for own in self.emissions for name, value in own.derive(named).items()}

    @property
    def polar_offset(self) -> float:
        """What turns the log likelihood into that of lengths and turns, if every state models those."""
        if not all(state.polar for state in self.states.values()):
            return 0.0
        steps = self.evidence.steps
        return np.log(steps.tracks.distance[self.rows]).sum() + np.isnan(
            steps.turn[self.rows]
        ).sum() * np.log(2 * np.pi)
