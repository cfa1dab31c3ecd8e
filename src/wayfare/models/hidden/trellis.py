"""The forward algorithm, and what is built on it: smoothing, sampling and Viterbi.

Kernels take `states`, a tuple whose length is the number of states, so that their loops unroll.
"""

from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.compiling import inline, kernel

States = tuple[int, ...]
_SMALL = 1e-30  # probabilities are rescaled only when they fall below this


class Expected(NamedTuple):
    """A path's states and transitions, or their expectations."""

    states: Array  # (states, slots)
    transitions: Array  # (from, to, levels)
    starts: Array  # (states,)


class Trellis(NamedTuple):
    """Markov chains in a row of slots, with what was observed in each."""

    emitted: Array  # (states, slots): each observation's density, up to a factor per slot
    matrices: Array  # (from, to, levels)
    level: Index  # per slot: the matrix that leads into it, or -1 where a chain starts
    initial: Array
    log_scale: float = 0.0  # the sum of the logs of those factors

    @property
    def _arrays(self) -> tuple[States, Array, Array, Index, Array]:
        return (0,) * len(self.initial), self.emitted, self.matrices, self.level, self.initial

    def _filter(self) -> tuple[float, Array]:
        filtered = np.empty((len(self.level), len(self.initial)))
        return _forward(*self._arrays, filtered) + self.log_scale, filtered

    def smooth(self) -> tuple[float, Expected]:
        value, filtered = self._filter()
        return value, Expected(*_backward(*self._arrays[:4], filtered))

    def forecast(self) -> Array:
        """The chance of each state in each slot, given what was observed before it."""
        before = np.roll(self._filter()[1], 1, axis=0)
        ahead = np.einsum("tj,jkt->kt", before, self.matrices[..., self.level])
        return np.where(self.level < 0, self.initial[:, None], ahead / ahead.sum(axis=0))

    def draw(self, rng: np.random.Generator) -> Index:
        return self._draw(self._filter()[1], rng)

    def draw_and_smooth(self, rng: np.random.Generator) -> tuple[Index, Array]:
        """A path, and the chance of each state in each slot."""
        filtered = self._filter()[1]
        return self._draw(filtered, rng), _backward(*self._arrays[:4], filtered)[0]

    def _draw(self, filtered: Array, rng: np.random.Generator) -> Index:
        return _sample(self._arrays[0], self.matrices, self.level, filtered, rng.random(len(self.level)))

    def best(self) -> Index:
        return _viterbi(*self._arrays)


class Trellises(NamedTuple):
    """A trellis for each of several points, along the first axis of all but `level`."""

    emitted: Array
    matrices: Array
    level: Index
    initial: Array
    log_scale: Array

    @classmethod
    def of(
        cls, log_density: Array, column: Index, known: Index, matrices: Array, level: Index, initial: Array
    ) -> "Trellises":
        """Per slot: its `column` of `log_density`, and its `known` state; each -1 if it has none."""
        relative, log_scale = _relative((0,) * initial.shape[1], log_density, column, known)
        return cls(np.exp(relative, out=relative), matrices, level, initial, log_scale)

    @property
    def first(self) -> Trellis:
        return Trellis(self.emitted[0], self.matrices[0], self.level, self.initial[0], self.log_scale[0])

    def log_likelihoods(self) -> Array:
        return _forward_each((0,) * self.initial.shape[1], *self[:4]) + self.log_scale


def tally(path: Index, level: Index, states: int, levels: int) -> Expected:
    follows = np.flatnonzero(level >= 0)
    cells = (path[follows - 1].astype(np.int64) * states + path[follows]) * levels + level[follows]
    return Expected(
        (path == np.arange(states)[:, None]).astype(float),
        np.bincount(cells, minlength=states**2 * levels).reshape(states, states, levels).astype(float),
        np.bincount(path[level < 0], minlength=states).astype(float),
    )


@kernel
def _relative(states: States, log_density: Array, column: Index, known: Index) -> tuple[Array, Array]:
    """Log densities less each slot's highest. They stop at -300, where arithmetic would turn slow."""
    out, totals = np.empty((len(log_density), len(states), len(column))), np.zeros(len(log_density))
    for i in range(len(log_density)):
        total = 0.0
        for t in range(len(column)):
            highest = -np.inf
            for k in range(len(states)):
                value = log_density[i, k, np.uint64(column[t])] if column[t] >= 0 else 0.0
                out[i, k, t] = -np.inf if known[t] >= 0 and known[t] != k else value
                highest = max(highest, out[i, k, t])
            for k in range(len(states)):
                value = out[i, k, t]
                out[i, k, t] = -300.0 if -np.inf < value < highest - 300 else value - highest
            total += highest
        totals[i] = total
    return out, totals


@inline
def _total(states: States, values: Array) -> float:
    total = 0.0
    for k in range(len(states)):
        total += values[k]
    return total


@kernel
def _forward(
    states: States, emitted: Array, matrices: Array, level: Index, initial: Array, filtered: Array
) -> float:
    """The log likelihood. Fills `filtered`, unless it is empty, up to a factor per slot."""
    now, ahead = initial.copy(), np.empty(len(states))
    total, log_scale = 1.0, 0.0
    for t in range(len(level)):
        for k in range(len(states)):
            if level[t] < 0:
                ahead[k] = total * initial[k]
            else:
                into = 0.0
                for j in range(len(states)):
                    into += now[j] * matrices[j, k, np.uint64(level[t])]
                ahead[k] = into
        for k in range(len(states)):
            now[k] = ahead[k] * emitted[k, t]
        total = _total(states, now)
        if total < _SMALL:
            for k in range(len(states)):
                now[k] /= total
            total, log_scale = 1.0, log_scale + np.log(total)
        for k in range(len(states) if len(filtered) else 0):
            filtered[t, k] = now[k]
    return log_scale + np.log(total)


@kernel
def _forward_each(states: States, emitted: Array, matrices: Array, level: Index, initial: Array) -> Array:
    found, unwanted = np.empty(len(emitted)), np.empty((0, len(states)))
    for i in range(len(found)):
        found[i] = _forward(states, emitted[i], matrices[i], level, initial[i], unwanted)
    return found


@kernel
def _backward(
    states: States, emitted: Array, matrices: Array, level: Index, filtered: Array
) -> tuple[Array, Array, Array]:
    smoothed, transitions, starts = np.empty(emitted.shape), np.zeros(matrices.shape), np.zeros(len(states))
    future, ahead = np.ones(len(states)), np.empty(len(states))
    for t in range(len(level) - 1, -1, -1):
        total = 0.0
        for k in range(len(states)):
            total += filtered[t, k] * future[k]
        for k in range(len(states)):
            smoothed[k, t] = filtered[t, k] * future[k] / total
            ahead[k] = future[k] * emitted[k, t]
        if level[t] < 0:
            for k in range(len(states)):
                starts[k] += smoothed[k, t]
                future[k] = 1.0
            continue
        at, total = np.uint64(level[t]), 0.0
        for j in range(len(states)):
            onward = 0.0
            for k in range(len(states)):
                onward += matrices[j, k, at] * ahead[k]
            future[j] = onward
            total += filtered[t - 1, j] * onward
        for j in range(len(states)):
            for k in range(len(states)):
                transitions[j, k, at] += filtered[t - 1, j] / total * matrices[j, k, at] * ahead[k]
        total = _total(states, future)
        if total < _SMALL:
            for k in range(len(states)):
                future[k] /= total
    return smoothed, transitions, starts


@kernel
def _sample(states: States, matrices: Array, level: Index, filtered: Array, chance: Array) -> Index:
    path, weights = np.empty(len(level), np.int8), np.empty(len(states))
    for t in range(len(level) - 1, -1, -1):
        for k in range(len(states)):
            weights[k] = filtered[t, k]
            if t + 1 < len(level) and level[t + 1] >= 0:
                weights[k] *= matrices[k, path[t + 1], level[t + 1]]
        left, state = chance[t] * _total(states, weights), 0
        for k in range(len(states) - 1):
            left -= weights[k]
            state += left >= 0
        path[t] = state
    return path


@kernel
def _viterbi(states: States, emitted: Array, matrices: Array, level: Index, initial: Array) -> Index:
    came_from, path = np.zeros((len(level), len(states)), np.int8), np.empty(len(level), np.int8)
    now, ahead = np.ones(len(states)), np.empty(len(states))
    for t in range(len(level)):
        highest = 0.0
        for k in range(len(states)):
            best = -1.0
            for j in range(len(states)):
                into = now[j] * (initial[k] if level[t] < 0 else matrices[j, k, level[t]])
                if into > best:
                    best, came_from[t, k] = into, j
            ahead[k] = best * emitted[k, t]
            highest = max(highest, ahead[k])
        for k in range(len(states)):
            now[k] = ahead[k] / highest
    state = 0
    for k in range(len(states)):
        state = k if now[k] > now[state] else state
    for t in range(len(level) - 1, -1, -1):
        path[t] = state
        state = came_from[t, state]
    return path
