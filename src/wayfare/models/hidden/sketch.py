"""A plain step-and-turn model of the same slots, which Baum-Welch climbs from many starts at once.

A climb costs a small part of one on the whole model, so the search can afford hundreds.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array, Mask
from wayfare.inference.priors import constrain_each, shape_table
from wayfare.models.formula.model import FRACTION, POSITIVE
from wayfare.models.hidden import logit
from wayfare.models.hidden.estimators import Estimates, Estimator
from wayfare.models.hidden.markov import Markov
from wayfare.models.hidden.trellis import Trellis, Trellises
from wayfare.models.state import zero_mass
from wayfare.models.step_turn import StepTurn

_CHANGES, _OTHERS = 0.3, 1.0  # pseudo-counts that act as the priors do, on transitions and on other chances
_MOST_ITERATIONS, _SETTLED = 150, 0.01
_PATIENCE = 20  # a climb is given up if this many more gains like its last would leave it out of reach
_ALIKE = 0.1  # in the logs of mean steps and of occupancies, and in mean turns


class Counts(NamedTuple):
    """What is expected of the path, along a first axis of climbs."""

    states: Array  # (climbs, states, slots)
    transitions: Array  # (climbs, from, to)
    starts: Array  # (climbs, states)


@dataclass(frozen=True)
class Peak:
    """A local maximum of the sketch."""

    height: float  # the log posterior density
    weights: Array  # (states, slots)
    values: dict[str, float]  # under the whole model's names
    marks: Array  # which tell it from other peaks


class Sketch:
    """It has no covariates, and the distributions of the first step-and-turn state, if there is one."""

    def __init__(self, markov: Markov) -> None:
        self.markov, steps, states = markov, markov.evidence.steps, markov.states.values()
        plain = (StepTurn(own.step, own.turn) for own in states if isinstance(own, StepTurn))
        state = next(plain, StepTurn())
        self.is_whole = all(own == state for own in states) and len(markov.evidence.terms) == 1
        self.links = {**state.links, "zero_mass": FRACTION, "transitions": POSITIVE}
        self.level = np.minimum(markov.level, 0)
        self.estimator = Estimator(state, steps.tracks.distance[markov.rows], steps.turn[markov.rows])
        self.density = state.density(steps, markov.rows)
        self.features = np.pad(self.density.features, [(0, 0), (0, 1)])  # the last column is for zero steps
        own = [s for s in state.parameters(steps, markov.rows) if s.name in state.links and not s.circular]
        if markov.has_zeros:
            own.append(zero_mass("", 0.5))
        self.shapes = {scalar.name: scalar.shape() for scalar in own}
        self.table = shape_table(list(self.shapes.values()))
        intercepts = (s.shape().square for s in markov.scalars if s.name.endswith("[intercept]"))
        self.curvature = next(intercepts, 0.0)  # of the log prior on the odds of a change

    @np.errstate(all="ignore")
    def climb(self, counts: Counts, known: Sequence[Peak], reach: float) -> tuple[list[Peak], int]:
        """The peaks above these starts, and how many climbs were given up as out of `reach` of the best.

        A climb ends when it nears a higher one. Nesterov's momentum speeds it along ridges.
        """
        peaks, lost = list(known), 0
        point = plain = self._maximised(counts, None)
        last, gain, run = np.outer([-np.inf, np.inf, 0], np.ones(len(counts.states)))
        for iteration in range(_MOST_ITERATIONS):
            values, counts = self._expected(point, counts.starts)
            values += self._log_prior(point)
            recent, gain = np.maximum(gain, abs(values - last)), abs(values - last)
            marks = _marks(point, counts)
            rivals = np.append(values, [peak.height for peak in peaks])
            leading = ~_follows(values, marks, rivals, np.vstack([marks, *(peak.marks for peak in peaks)]))
            hopeful = values + _PATIENCE * recent > np.fmax.reduce(rivals) - reach
            settled = recent < (_SETTLED if iteration < _MOST_ITERATIONS - 1 else np.inf)
            for i in np.flatnonzero(leading & hopeful & settled).tolist():
                peaks.append(Peak(values[i], counts.states[i].copy(), self._named(point, i), marks[i]))
            lost += int((leading & ~hopeful).sum())
            going, run = leading & hopeful & ~settled, np.where(values > last, run + 1, 0)
            if not going.any():
                break
            if not going.all():
                counts = Counts(*(own[going] for own in counts))
                point, plain = ({name: own[going] for name, own in each.items()} for each in (point, plain))
            last, gain, run = values[going], gain[going], run[going]
            before, plain = plain, self._maximised(counts, point)
            point = self._beyond(before, plain, np.maximum((run - 2) / (run + 1), 0)[:, None, None])
        return peaks, lost

    def _log_prior(self, estimates: Estimates) -> Array:
        """Without it, states of a few steps would crowd out the modes that the whole model prefers."""
        matrices = estimates["transitions"]
        odds = np.log(matrices / matrices.diagonal(axis1=1, axis2=2)[..., None])
        linked = [self.links[name].apply(estimates[name]) for name in self.shapes]
        each = constrain_each(np.concatenate(linked, axis=2).reshape(-1, len(linked)), self.table)[0]
        return each.reshape(len(odds), -1).sum(axis=1) + self.curvature * (odds**2).sum(axis=(1, 2))

    def _beyond(self, before: Estimates, after: Estimates, momentum: Array) -> Estimates:
        found = {}
        for name in after:
            link = self.links[name]
            move = link.apply(after[name]) - link.apply(before[name])
            found[name] = link.invert(link.apply(after[name]) + momentum * np.where(abs(move) < 0.5, move, 0))
        return found | {"transitions": _shares(found["transitions"])}

    def _maximised(self, counts: Counts, before: Estimates | None) -> Estimates:
        markov, whole = self.markov, len(self.markov.moved) == len(self.level)
        moved = counts.states if whole else counts.states.take(markov.moved, axis=2)
        estimates = self.estimator(moved, before)
        if markov.has_zeros:
            zeros = counts.states.take(markov.still, axis=2).sum(axis=2, keepdims=True) + _OTHERS
            estimates["zero_mass"] = zeros / (zeros + moved.sum(axis=2, keepdims=True))
        return estimates | {"transitions": _shares(counts.transitions + _CHANGES)}

    def _expected(self, estimates: Estimates, starts: Array) -> tuple[Array, Counts]:
        markov = self.markov
        logs = np.concatenate(self.density.weights(estimates, markov.rows[:0]), axis=2) @ self.features
        if self.density.curved:
            logs[..., :-1] += self.density.curved(estimates)
        if markov.has_zeros:
            logs += np.log1p(-estimates["zero_mass"])
            logs[..., -1:] = np.log(estimates["zero_mass"])
        initial, matrices = (
            _shares(starts + _OTHERS),
            np.ascontiguousarray(estimates["transitions"][..., None]),
        )
        each = Trellises.of(logs, markov.column, markov.known, matrices, self.level, initial)
        values, states, transitions = each.log_scale, each.emitted, np.empty(matrices.shape)
        for i in range(len(values)):  # each result takes the place of its input
            trellis = Trellis(states[i], matrices[i], self.level, initial[i], values[i])
            values[i], (states[i], transitions[i], initial[i]) = trellis.smooth()
        return np.where(np.isfinite(values), values, np.nan), Counts(states, transitions[..., 0], initial)

    def _named(self, estimates: Estimates, i: int) -> dict[str, float]:
        own, names = {name: values[i] for name, values in estimates.items()}, self.markov.names
        matrix = own.pop("transitions")
        own["turn_mean"] = np.angle(np.exp(1j * own["turn_mean"]))
        values = {f"{state}.{name}": own[name][k, 0] for name in own for k, state in enumerate(names)}
        for change, (start, end) in zip(self.markov.changes, logit.pairs(len(names)), strict=True):
            values[f"{change}[intercept]"] = np.log(matrix[start, end] / matrix[start, start])
        return values


def _shares(counts: Array) -> Array:
    return counts / counts.sum(axis=-1, keepdims=True)


def _marks(estimates: Estimates, counts: Counts) -> Array:
    """For each climb, numbers that do not depend on the order of its states."""
    turn = np.tanh(estimates["turn_concentration"]) * np.exp(1j * estimates["turn_mean"])
    occupancy = counts.transitions.sum(axis=2, keepdims=True)
    marks = np.concatenate([np.log(estimates["step_mean"]), np.log(occupancy), turn.real, turn.imag], axis=2)
    return np.sort(marks, axis=1).reshape(len(marks), -1)


def _follows(values: Array, marks: Array, others: Array, their_marks: Array) -> Mask:
    """Whether each climb is near one of the others that is higher."""
    alike = np.abs(marks[:, None] - their_marks).max(axis=2) < _ALIKE
    return (alike & (others > values[:, None])).any(axis=1)
