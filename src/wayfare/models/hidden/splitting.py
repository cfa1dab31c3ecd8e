"""The sketch's highest peaks, by splitting states at random and by dissolving one to split another."""

import math
from collections.abc import Iterable, Sequence

import numpy as np
from scipy.ndimage import uniform_filter1d

from wayfare.arrays import Array, Index
from wayfare.models.hidden.sketch import Counts, Peak, Sketch

DISTINCT, REACH = 0.2, 6  # in height; the whole model may prefer a mode that is within reach
_KEPT, _MOST_ROUNDS = 5, 15
_WORK = 20_000  # starts times slots, per state and round: short tracks are cheap, and have the most modes
_FEWEST, _MOST = 8, 60  # starts per state and round
_BATCH = 1_000_000  # weights that are held at once


def explore(sketch: Sketch, reach: float, rng: np.random.Generator) -> list[Peak]:
    """The highest few, within `reach` of the first. Rounds go on until some in a row find none higher."""
    splitter, states, slots = _Splitter(sketch, rng), len(sketch.markov.names), len(sketch.level)
    count = min(states, 4) * int(np.clip(_WORK / slots, _FEWEST, _MOST))
    peaks: list[Peak] = []
    best, fruitless, lost = -np.inf, 0, 0
    for _ in range(_MOST_ROUNDS):
        before, parents = best, peaks
        for batch in np.array_split(range(count), min(math.ceil(count * states * slots / _BATCH), count)):
            starts = splitter.counts([splitter.start(parents) for _ in batch])
            found, given_up = sketch.climb(starts, peaks, reach)
            peaks, lost = _highest(found, reach), lost + given_up
            best = peaks[0].height if peaks else best
        if len(peaks) == 1 and not lost:  # every climb led to it
            break
        fruitless = 0 if best > before + DISTINCT else fruitless + 1
        rugged = len(peaks) > 1 and peaks[1].height > best - REACH
        if fruitless >= (2 * min(states - 1, 3) if rugged else 1 + (states > 3)):
            break
    return peaks


def _highest(peaks: Iterable[Peak], reach: float) -> list[Peak]:
    kept: list[Peak] = []
    for peak in sorted(peaks, key=lambda peak: -peak.height):
        if not kept or kept[0].height - reach < peak.height < kept[-1].height - DISTINCT:
            kept.append(peak)
    return kept[:_KEPT]


class _Splitter:
    """Starts are each state's weight in each slot."""

    def __init__(self, sketch: Sketch, rng: np.random.Generator) -> None:
        markov, steps = sketch.markov, sketch.markov.evidence.steps
        self.rng, self.states, self.follows = rng, len(markov.names), sketch.level == 0
        logged, turn = np.log(steps.tracks.distance[markov.rows]), steps.turn[markov.rows]
        self.traits = np.zeros((3, len(sketch.level)))  # log length, and the cosine and sine of the turn
        self.traits[:, markov.moved] = np.nan_to_num([logged - logged.mean(), np.cos(turn), np.sin(turn)])
        self.traits[0, markov.still] = self.traits[0].min()

    def start(self, parents: Sequence[Peak]) -> Array:
        """Mostly from one of these, the higher the likelier."""
        if not parents or self.rng.random() < 1 / 3:
            return self._fresh()
        return self._rearranged(parents[min(self.rng.geometric(0.6), len(parents)) - 1].weights)

    def _fresh(self) -> Array:
        weights = np.zeros((self.states, len(self.follows)))
        weights[0] = 1
        for new in range(1, self.states):
            self._split(weights, int(self.rng.integers(new)), new)
        return self.rng.permutation(weights)

    def _rearranged(self, weights: Array) -> Array:
        """One state's slots go to the others, and it takes some of one of theirs."""
        freed, divided = self.rng.choice(self.states, 2, replace=False)
        weights = weights + 1e-12
        weights[freed] = 0
        weights /= weights.sum(axis=0)
        self._split(weights, divided, freed)
        return weights

    def _split(self, weights: Array, old: int, new: int) -> None:
        """From half of the state's slots to a few, by some score of them and their neighbours."""
        rng, total = self.rng, weights[old].cumsum()
        members = np.searchsorted(total, rng.random(200) * total[-1])
        score = uniform_filter1d(self._score(members), rng.choice([1, 1, 3, 9]))
        fewest = np.clip(5 / total[-1], 0.005, 0.5)
        share = rng.uniform(0.2, 0.5) if rng.random() < 0.5 else fewest * (0.5 / fewest) ** rng.random()
        taken = score >= np.sort(score[members])[int(len(members) * (1 - share))]
        weights[new] = weights[old] * np.where(taken, 0.99, 0.01 * share)
        weights[old] -= weights[new]

    def _score(self, members: Index) -> Array:
        """Length or straightness, or some blend of the traits, or likeness to one step."""
        rng, kind = self.rng, self.rng.random()
        if kind < 0.5:
            return rng.choice([-1, 1]) * self.traits[int(kind < 0.15)]
        scaled = self.traits / (self.traits[:, members].std(axis=1, keepdims=True) + 1e-9)
        if kind < 0.7:
            return rng.standard_normal(3) @ scaled
        return -(rng.exponential(size=2)[[0, 1, 1]] ** 2) @ (scaled - scaled[:, members[:1]]) ** 2

    def counts(self, starts: list[Array]) -> Counts:
        """Most are made to stay in their states for longer than their weights do."""
        weights = np.array(starts)
        transitions = weights[..., :-1] @ (weights[..., 1:] * self.follows[1:]).mT
        staying = self.rng.choice([0, 1, 5], (len(starts), 1)) * weights.sum(axis=2)
        return Counts(
            weights, transitions + staying[..., None] * np.eye(self.states), np.ones(weights.shape[:2])
        )
