"""Time-shift null bands: what each social term would show if the animals did not interact."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from wayfare.arrays import Array
from wayfare.fitting.shifts import Shifts
from wayfare.models.part import Block
from wayfare.models.scene import View
from wayfare.models.steps import Steps
from wayfare.progress import Progress
from wayfare.workers import Pool

FEWEST_SHIFTS = 39  # with fewer, no band can hold 95%


@dataclass(frozen=True)
class Null:
    """A term's z statistic as observed, and with the tracks that it reads shifted in time."""

    observed: float
    shifted: Array

    def band(self, mean: float, sd: float) -> tuple[float, float]:
        """The central 95% of the shifted statistics, on the scale of the coefficient.

        The scale is the one that takes the observed statistic to the estimate, so that comparing the estimate
        with the band is comparing z with z. Near zero that ratio is noise, and the posterior sd stands in.
        """
        ordered, rank = np.sort(self.shifted), (len(self.shifted) + 1) // 40
        return float(ordered[rank - 1] * self._scale(mean, sd)), float(ordered[-rank] * self._scale(mean, sd))

    def _scale(self, mean: float, sd: float) -> float:
        return mean / self.observed if abs(self.observed) > 1 and mean * self.observed > 0 else sd

    def widened(self, draws: Array) -> "Null":
        """A drawn path passes for more data than there are. This gives the band the posterior's spread."""
        middle, factor = self.shifted.mean(), max(draws.std() / self._scale(draws.mean(), draws.std()), 1)
        return Null(self.observed, middle + factor * (self.shifted - middle))

    def verdict(self, estimate: Mapping[str, float]) -> tuple[float, float, bool]:
        """The band, and whether the estimate lies beyond it in its own direction.

        Its interval must exclude zero too, or an estimate of nothing would beat a band that lies to one side.
        """
        low, high = self.band(estimate["mean"], estimate["sd"])
        above, below = (
            estimate["mean"] > high and estimate["q2.5"] > 0,
            estimate["mean"] < low and estimate["q97.5"] < 0,
        )
        return low, high, bool(above or below)


def time_shift_nulls(
    blocks: Sequence[Block],
    steps: Steps,
    draws: Mapping[str, Array],
    seeds: Sequence[np.random.SeedSequence],
    executor: Pool,
    progress: Progress,
) -> dict[str, Null]:
    """One shift per seed. Only the term under test sees it; the others stay as observed."""
    tests = [pair for block in blocks for pair in block.score_tests(steps)] if seeds else []
    if not tests:
        return {}
    label, total = "Shifting tracks for null bands", len(seeds) + 1
    progress.show(label, 0, total)
    statistics = list(executor.map(lambda pair: pair[0].prepare(pair[1]), tests))

    def score(view: View) -> list[float]:
        covariates = {term: term.covariate(view) for term in {test.term for test, _ in tests}}
        return [
            statistic(covariates[test.term]) for (test, _), statistic in zip(tests, statistics, strict=True)
        ]

    scores, shifts = [score(steps.view)], Shifts(steps)
    for shifted in executor.map(lambda seed: score(shifts.draw(np.random.default_rng(seed))), seeds):
        scores.append(shifted)
        progress.show(label, len(scores), total)
    nulls = [(test, Null(z[0], z[1:])) for (test, _), z in zip(tests, np.transpose(scores), strict=True)]
    return {test.name: null.widened(draws[test.name]) if test.drawn else null for test, null in nulls}
