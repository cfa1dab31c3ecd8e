"""Chains whose switching depends on their neighbours' hidden states.

One animal's path at a time is drawn from its exact conditional, which includes its effect on the others'
transitions (individual forward-filtering backward-sampling: Touloupou, Finkenstädt and Spencer 2020).
"""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from wayfare.arrays import Array, Index, Mask, run_bounds
from wayfare.compiling import inline, kernel
from wayfare.errors import InputError
from wayfare.inference.design import Design
from wayfare.inference.likelihood import Likelihood
from wayfare.models.hidden import logit
from wayfare.models.hidden.markov import Markov
from wayfare.models.hidden.trellis import States, Trellis, tally
from wayfare.models.terms.social import Neighbours
from wayfare.models.terms.term import counted

Chooser = Callable[[Trellis, slice], Index]  # picks one animal's path, for these slots


class Links(NamedTuple):
    """Slot t is a neighbour when slots targets[bounds[t]:bounds[t + 1]] are entered."""

    bounds: Index
    targets: Index
    felt: Mask  # (links, terms): which terms reach that far
    watched: States  # per term: the state that it counts


class Herd:
    """Who can influence whom. It depends on positions alone, so it is found once."""

    def __init__(self, markov: Markov) -> None:
        self.markov = markov
        steps, slots = markov.evidence.steps, markov.slots
        self.terms = coupled_terms(markov)
        if any(term.most for term in self.terms.values()):
            raise InputError("Neighbours in a hidden state are all counted, so they cannot have a most.")
        self.animals = [slice(*ends) for ends in pairwise(run_bounds(steps.tracks.animal[slots.fix]))]
        n, fixes, entered = len(slots.fix), len(steps.state), markov.regressors.rows
        # A fix shows the state of the step that ended there, and is felt by the slots that start from it.
        shown = np.flatnonzero(np.roll(steps.state, -1)[slots.fix] > 0)
        shows = sparse.csr_array(
            (np.ones(len(shown), np.int64), (shown, slots.fix[shown] + 1)), shape=(n, fixes)
        )
        feels = sparse.csr_array(
            (np.ones(len(entered), np.int64), (slots.fix[entered], entered)), shape=(fixes, n)
        )
        near = sparse.csr_array((fixes, fixes), dtype=np.int64)
        for bit, term in enumerate(self.terms.values()):
            pairs = term.pairs(steps.view)
            near += sparse.csr_array((np.full(pairs.shape[1], 1 << bit), pairs), shape=near.shape)
        links = shows @ (near + near.T) @ feels
        felt = links.data[:, None] >> np.arange(len(self.terms)) & 1 > 0
        watched = tuple(markov.names.index(term.state) for term in self.terms.values())
        self.links = Links(links.indptr.astype(np.int64), links.indices.astype(np.int32), felt, watched)
        self.crowd = int(np.bincount(links.indices).max(initial=0))  # the most neighbours at once

    def on(self, path: Index) -> "Paths":
        """With the neighbours that each term counts as each slot is entered."""
        counts = np.zeros((len(path), len(self.terms)), np.int32)
        _count(*self.links, path, counts, 0, len(path), 1)
        return Paths(self, path, counts)

    def start(self, x: Array, rng: np.random.Generator) -> "Paths":
        """From a draw that ignores the neighbours."""
        return self.on(self.markov.trellis(x).draw(rng))


def coupled_terms(markov: Markov) -> dict[int, Neighbours]:
    """The terms that count hidden states, by their places among the terms."""
    kinds = markov.evidence.steps.scene.kinds
    return {
        i: t for i, t in enumerate(markov.evidence.terms) if isinstance(t, Neighbours) and t.state in kinds
    }


@dataclass(frozen=True)
class Paths(Likelihood):
    """The likelihood given every animal's path."""

    herd: Herd
    path: Index
    counts: Index  # (slots, terms)
    latent = True

    def sweep(self, x: Array, choose: Chooser) -> "Paths":
        """Give each animal in turn the path that `choose` picks from its conditional trellis."""
        herd, markov = self.herd, self.herd.markov
        alone, path, counts = markov.trellis(x), self.path.copy(), self.counts.copy()
        states, coefficients = (0,) * len(markov.names), x[markov.of_changes].reshape(len(markov.changes), -1)
        slopes = coefficients[:, [markov.regressors.places[i][0] for i in herd.terms]]
        # Indexed by (count, term, from, to): how many times the odds grow.
        growth = logit.odds(np.hstack([n * slopes for n in range(herd.crowd + 2)]), len(states))
        growth = np.ascontiguousarray(growth.transpose(2, 0, 1)).reshape(
            -1, len(herd.terms), *growth.shape[:2]
        )
        for own in herd.animals:
            _count(*herd.links, path, counts, own.start, own.stop, -1)
            emitted, matrices, level = _conditional(
                states, *herd.links, path, counts, own.start, own.stop, *alone[:3], growth
            )
            path[own] = choose(Trellis(emitted, matrices, level, alone.initial), own)
            _count(*herd.links, path, counts, own.start, own.stop, 1)
        return Paths(herd, path, counts)

    def redrawn(self, x: Array, rng: np.random.Generator) -> "Paths":
        return self.sweep(x, lambda trellis, _: trellis.draw(rng))

    @property
    def drawn(self) -> Index:
        return self.path

    def given_drawn(self, drawn: Index) -> "Paths":
        return self.herd.on(drawn)

    @cached_property
    def merged(self) -> tuple[Design, Index]:
        """The covariates of the transitions, with these paths' neighbours."""
        markov = self.herd.markov
        regressors = copy(markov.regressors)
        found = dict(zip(self.herd.terms, map(counted, self.counts.T), strict=True))
        regressors.covariates = [found.get(i, fixed) for i, fixed in enumerate(regressors.covariates)]
        return markov.merged(regressors)

    @cached_property
    def _complete(self) -> Likelihood:
        markov, (design, level) = self.herd.markov, self.merged
        return markov.given(tally(self.path, level, len(markov.names), design.values.shape[2]), design)

    def __call__(self, x: Array) -> tuple[float, Array]:
        return self._complete(x)

    def information(self, x: Array) -> sparse.sparray:
        return self._complete.information(x)


@kernel
def _count(
    bounds: Index,
    targets: Index,
    felt: Mask,
    watched: States,
    path: Index,
    counts: Index,
    first: int,
    last: int,
    by: int,
) -> None:
    """Add these slots' states to their neighbours' counts, `by` times."""
    for t in range(first, last):
        for link in range(np.uint64(bounds[t]), np.uint64(bounds[t + 1])):
            for term in range(len(watched)):
                counts[np.uint64(targets[link]), term] += by * (felt[link, term] & (watched[term] == path[t]))


@inline
def _weight(
    watched: States, alone: float, growth: Array, counts: Index, slot: Any, start: Any, end: int
) -> float:
    """In proportion to the chance of a transition into a slot, given its neighbours."""
    for term in range(len(watched)):
        alone *= growth[np.uint64(counts[slot, term]), term, start, end]
    return alone


@kernel
def _conditional(
    states: States,
    bounds: Index,
    targets: Index,
    felt: Mask,
    watched: States,
    path: Index,
    counts: Index,
    first: int,
    last: int,
    emitted: Array,
    matrices: Array,
    level: Index,
    growth: Array,
) -> tuple[Array, Array, Index]:
    """One animal's trellis given all the others. `counts` leave it out; `matrices` are for no neighbours."""
    n = last - first
    own_emitted, own_matrices = np.empty((len(states), n)), np.empty((len(states), len(states), n))
    own_level, weights = np.empty(n, np.int32), np.empty(len(states))
    for i in range(n):
        t = first + i
        own_level[i] = i if level[t] >= 0 else -1
        for start in range(len(states)):
            total = 0.0
            for end in range(len(states)):
                weights[end] = _weight(watched, matrices[start, end, level[t]], growth, counts, t, start, end)
                total += weights[end]
            for end in range(len(states)):
                own_matrices[start, end, i] = weights[end] / total
            own_emitted[start, i] = emitted[start, t]

        # For each state that it might be in: the chance of what each neighbour did next.
        for link in range(np.uint64(bounds[t]), np.uint64(bounds[t + 1])):
            target = np.uint64(targets[link])
            was, highest = np.uint64(path[targets[link] - 1]), 0.0
            for end in range(len(states)):
                weights[end] = _weight(
                    watched, matrices[was, end, level[target]], growth, counts, target, was, end
                )
            for state in range(len(states)):
                total, taken = 0.0, 0.0
                for end in range(len(states)):
                    weight = weights[end]
                    for term in range(len(watched)):
                        weight *= growth[
                            np.uint64(felt[link, term] & (watched[term] == state)), term, was, end
                        ]
                    total += weight
                    taken += weight * (end == path[target])
                own_emitted[state, i] *= taken / total
                highest = max(highest, own_emitted[state, i])
            for state in range(len(states) if highest < 1e-20 else 0):
                own_emitted[state, i] /= highest
    return own_emitted, own_matrices, own_level
