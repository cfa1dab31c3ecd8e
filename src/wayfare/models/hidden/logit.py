"""Transitions between hidden states: a multinomial logit from each, with staying as the base."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import permutations

import numpy as np
from scipy import sparse

from wayfare.arrays import Array
from wayfare.inference.design import Design
from wayfare.inference.likelihood import Likelihood


def pairs(states: int) -> list[tuple[int, int]]:
    """Each change of state has a regression, in this order."""
    return list(permutations(range(states), 2))


def changes(names: Sequence[str]) -> list[str]:
    """The regressions' names."""
    return [f"{names[start]}->{names[end]}" for start, end in pairs(len(names))]


def _changes(matrices: Array) -> Array:
    """A view of (..., from, to, n) without the diagonal, in the order of `pairs`."""
    *lead, states, _, n = matrices.shape
    flat = matrices.reshape(*lead, states**2, n)[..., 1:, :]
    return flat.reshape(*lead, states - 1, states + 1, n)[..., :-1, :]


def odds(predictors: Array, states: int) -> Array:
    """From (..., pairs, n) to odds against staying, (..., from, to, n). None is zero, so any path can be."""
    found = np.ones((*predictors.shape[:-2], states, states, predictors.shape[-1]))
    changes = _changes(found)
    np.exp(np.minimum(np.maximum(predictors, -100), 100).reshape(changes.shape), out=changes)
    return found


def chances(predictors: Array, states: int) -> Array:
    found = odds(predictors, states)
    found *= 1 / found.sum(axis=-2, keepdims=True)
    return found


def predictors(design: Design, x: Array) -> Array:
    """The last axis of x is each regression's coefficients in turn."""
    return design.dot(x.reshape(*x.shape[:-1], x.shape[-1] // design.size, design.size))


@dataclass(frozen=True)
class Logit(Likelihood):
    design: Design
    counts: Array  # (from, to, rows of the design)

    def __call__(self, x: Array) -> tuple[float, Array]:
        found = chances(predictors(self.design, x), len(self.counts))
        surplus = self.counts - found * self.counts.sum(axis=1, keepdims=True)
        gradient = self.design.transpose_dot(np.ascontiguousarray(_changes(surplus)))
        return float(np.vdot(self.counts, np.log(found))), gradient.ravel()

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
