"""The hidden paths behind a fit, whether or not the chains are coupled."""

from collections.abc import Iterator, Sequence

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.models.hidden.coupled import Herd, Paths, coupled_terms
from wayfare.models.hidden.markov import Markov
from wayfare.models.hidden.trellis import Trellis
from wayfare.models.scene import MOVE, UNKNOWN
from wayfare.models.steps import Steps

SETTLING = 25  # sweeps after which coupled paths have forgotten a start that ignored the neighbours


def draw_paths(
    markov: Markov, xs: Sequence[Array], rng: np.random.Generator
) -> Iterator[tuple[Index, Array]]:
    """For each x: a path from its posterior, and the chance of each state in each slot."""
    if not coupled_terms(markov):
        for trellis in map(markov.trellis, xs):
            yield trellis.draw_and_smooth(rng)
        return
    paths, chances = _settled(markov, xs[0], rng), np.empty((len(markov.names), len(markov.column)))

    def draw_and_smooth(trellis: Trellis, own: slice) -> Index:
        path, chances[:, own] = trellis.draw_and_smooth(rng)
        return path

    for i, x in enumerate(xs):
        for _ in range(3 if i else 0):
            paths = paths.redrawn(x, rng)
        paths = paths.sweep(x, draw_and_smooth)
        yield paths.path, chances.copy()


def _settled(markov: Markov, x: Array, rng: np.random.Generator) -> Paths:
    paths = Herd(markov).start(x, rng)
    for _ in range(SETTLING):
        paths = paths.redrawn(x, rng)
    return paths


def best_path(markov: Markov, x: Array) -> Index:
    """The most likely path. In a coupled group, each animal's is the most likely given the others'."""
    path = markov.trellis(x).best()
    if coupled_terms(markov):
        paths = Herd(markov).on(path)
        for _ in range(100):
            before, paths = path, paths.sweep(x, lambda trellis, _: trellis.best())
            path = paths.path
            if np.array_equal(before, path):
                break
    return path


def forecast_states(markov: Markov, x: Array, rng: np.random.Generator) -> Array:
    """The chance of each state for the step that ends at each fix, given the past and neighbours' states."""
    merged = _settled(markov, x, rng).merged if coupled_terms(markov) else None
    chances, own = np.zeros((len(markov.names), len(markov.evidence.steps.state))), ~markov.slots.missed
    chances[:, markov.slots.fix[own]] = markov.trellis(x, merged).forecast()[:, own]
    return np.roll(chances, 1, axis=1)


def revealed(markov: Markov, path: Index) -> Steps:
    """The steps, as if this path were observed."""
    steps, fix = markov.evidence.steps, markov.slots.fix
    shown = np.flatnonzero(np.roll(steps.state, -1)[fix] == MOVE)
    kind = np.full(len(steps.state), UNKNOWN, np.int8)
    kind[fix[shown] + 1] = path[shown]
    return steps.with_kinds(kind)
