"""Transitions between hidden states: a multinomial logit from each, with staying as the base."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from scipy import sparse

from wayfare.arrays import Array
from wayfare.compiling import kernel
from wayfare.inference.design import Design
from wayfare.inference.likelihood import Likelihood


def pairs(states: int) -> list[tuple[int, int]]:
    """Each change of state has a regression, in this order."""
    return list(permutations(range(states), 2))


def changes(names: Sequence[str]) -> list[str]:
    """The regressions' names."""
    return [f"{names[start]}->{names[end]}" for start, end in pairs(len(names))]


def _exponentials(predictors: Array) -> Array:
    """None is zero, so any path can be."""
    found = np.clip(predictors, -100, 100)
    return np.exp(found, out=found)


def odds(predictors: Array, states: int) -> Array:
    """From (pairs, n) to the odds against staying, (from, to, n)."""
    found = np.ones((states, states, predictors.shape[1]))
    found[~np.eye(states, dtype=bool)] = _exponentials(predictors)
    return found


def chances(predictors: Array, states: int) -> Array:
    """From (..., pairs, n) to (..., from, to, n)."""
    *lead, _, n = predictors.shape
    by_start = _exponentials(predictors).reshape(math.prod(lead) * states, states - 1, n)
    return _normalised(by_start).reshape(*lead, states, states, n)


def slopes(design: Design, counts: Array, found: Array) -> Array:
    """The gradient of the log likelihood of these counts, where the chances are `found`."""
    return design.transpose_dot(_surplus(counts, found)).ravel()


def predictors(design: Design, x: Array) -> Array:
    """The last axis of x is each regression's coefficients in turn."""
    return design.dot(x.reshape(*x.shape[:-1], x.shape[-1] // design.size, design.size))


@dataclass(frozen=True)
class Logit(Likelihood):
    design: Design
    counts: Array  # (from, to, rows of the design)

    def __call__(self, x: Array) -> tuple[float, Array]:
        found = chances(predictors(self.design, x), len(self.counts))
        return float(np.vdot(self.counts, np.log(found))), slopes(self.design, self.counts, found)

    def information(self, x: Array) -> sparse.sparray:
        found, totals = chances(predictors(self.design, x), len(self.counts)), self.counts.sum(axis=1)
        each, size = pairs(len(found)), self.design.size
        entries = [(np.empty(0), np.empty(0, int), np.empty(0, int))]
        for i, (start, end) in enumerate(each):
            for j, other in ((j, pair[1]) for j, pair in enumerate(each) if pair[0] == start):
                weights = totals[start] * found[start, end] * ((end == other) - found[start, other])
                values, rows, columns = self.design.gram_entries(weights)
                entries.append((values, rows + i * size, columns + j * size))
        values, *where = map(np.concatenate, zip(*entries, strict=True))
        return sparse.csr_array((values, where), shape=(len(x), len(x)))


@dataclass(frozen=True)
class Shares(Likelihood):
    """Counts of categories whose chances are in proportion to x."""

    counts: Array

    def __call__(self, x: Array) -> tuple[float, Array]:
        return float(self.counts @ np.log(x / x.sum())), self.counts / x - self.counts.sum() / x.sum()

    def information(self, x: Array) -> sparse.sparray:
        return sparse.csr_array(self.counts.sum() / x.sum() * (np.diag(1 / x) - 1 / x.sum()))


@kernel
def _normalised(leaving: Array) -> Array:
    """Row i is from state i % states, and has the odds of each other state."""
    rows, states, n = len(leaving), leaving.shape[1] + 1, leaving.shape[2]
    found, staying = np.empty((rows, states, n)), np.empty(n)
    for i in range(rows):
        for t in range(n):
            staying[t] = 1.0
        for k in range(states - 1):
            for t in range(n):
                staying[t] += leaving[i, k, t]
        start = i % states
        for t in range(n):
            staying[t] = found[i, start, t] = 1 / staying[t]
        for k in range(states - 1):
            end = k + (k >= start)
            for t in range(n):
                found[i, end, t] = leaving[i, k, t] * staying[t]
    return found


@kernel
def _surplus(counts: Array, found: Array) -> Array:
    """The changes beyond those that are expected, (pairs, n)."""
    states, _, n = counts.shape
    surplus = np.empty((states * (states - 1), n))
    for start in range(states):
        total = np.zeros(n)
        for end in range(states):
            for t in range(n):
                total[t] += counts[start, end, t]
        for k in range(states - 1):
            end, pair = k + (k >= start), start * (states - 1) + k
            for t in range(n):
                surplus[pair, t] = counts[start, end, t] - found[start, end, t] * total[t]
    return surplus
