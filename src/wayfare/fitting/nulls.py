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
from wayfare.workers import LIGHT_FIXES, Pool

FEWEST_SHIFTS = 39  # with fewer, no band can hold 95%


@dataclass(frozen=True)
class Null:
    """A term's z statistic as observed, and with the tracks that it reads shifted in time."""

    observed: float
    shifted: Array

    @classmethod
    def beyond(cls, observed: float, nulls: Array) -> "Null":
        """One whose band holds those of several, (nulls, shifts): at each rank, the most extreme z."""
        ordered, half = np.sort(nulls), nulls.shape[1] // 2
        return cls(observed, np.append(ordered.min(axis=0)[:half], ordered.max(axis=0)[half:]))

    def band(self, mean: float, sd: float) -> tuple[float, float]:
        """The central 95% of the shifted statistics, on the scale of the coefficient.

        The scale is the one that takes the observed statistic to the estimate, so that comparing the estimate
        with the band is comparing z with z. Near zero that ratio is noise, and the posterior sd stands in.
        """
        ordered = np.sort(self.shifted) * self._scale(mean, sd)
        rank = (len(ordered) + 1) // (FEWEST_SHIFTS + 1)
        return float(ordered[rank - 1]), float(ordered[-rank])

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
        above = estimate["mean"] > high and estimate["q2.5"] > 0
        below = estimate["mean"] < low and estimate["q97.5"] < 0
        return low, high, bool(above or below)


def time_shift_nulls(
    blocks: Sequence[Block],
    steps: Steps,
    draws: Mapping[str, Array],
    seeds: Sequence[np.random.SeedSequence],
    executor: Pool,
    progress: Progress,
) -> dict[str, Null]:
    """One shift per seed. A term's band holds two nulls: shifted alone, and with those that read its tracks.

    Over several days it also holds both when moved to the mean of whole-day shifts, which keep a daily
    rhythm. Their own spread would not do: a few animals on a few days can be shifted in only a few ways.
    """
    tests = [pair for block in blocks for pair in block.score_tests(steps)] if seeds else []
    if not tests:
        return {}
    free, daily = Shifts.free(steps), Shifts.daily(steps)
    jobs = [(False, seed) for seed in seeds] + [(True, seed) for seed in seeds[::2] if daily]
    label, total = "Shifting tracks for null bands", len(jobs) + 1
    progress.show(label, 0, total)
    light = len(steps.tracks) < LIGHT_FIXES
    statistics = list(executor.map(lambda pair: pair[0].prepare(pair[1]), tests, light=light))
    terms = {term for test, _ in tests for term in test.terms.values()}

    def score(view: View) -> Array:
        covariates = {term: term.covariate(view) for term in terms}
        return np.vstack([statistic(covariates) for statistic in statistics])

    def score_shift(job: tuple[bool, np.random.SeedSequence]) -> Array:
        return score((daily if daily and job[0] else free).draw(np.random.default_rng(job[1])))

    scores = [score(steps.view)]
    for shifted in executor.map(score_shift, jobs, light=light):
        scores.append(shifted)
        progress.show(label, len(scores), total)
    observed, z, by_days = np.split(np.stack(scores, axis=2), [1, len(seeds) + 1], axis=2)
    if daily:
        z = np.hstack([z, z + (by_days.mean(axis=2) - z.mean(axis=2))[..., None]])
    drawn = {name: test.drawn for test, _ in tests for name in test.terms}
    nulls = zip(drawn, map(Null.beyond, observed[:, 0, 0].tolist(), z), strict=True)
    return {name: null.widened(draws[name]) if drawn[name] else null for name, null in nulls}
