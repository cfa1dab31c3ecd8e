"""Which of several fits forecasts best, by leave-future-out cross-validation."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from itertools import pairwise

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index, run_starts
from wayfare.errors import InputError, require_count
from wayfare.fitting.fit import blocks_of
from wayfare.fitting.result import Fit
from wayfare.inference.posterior import Quantity
from wayfare.inference.target import approximate
from wayfare.progress import showing
from wayfare.workers import LIGHT_FIXES, Workers, pool

_ORIGINS = (0.5, 0.75, 1.0)  # each stretch between two is forecast from all that came before
_DRAWS = 20


def compare(
    fits: Sequence[Fit] | Mapping[str, Fit],
    *,
    seed: int = 0,
    workers: Workers = None,
    progress: bool = True,
) -> pd.DataFrame:
    """A row per fit, best first, from one-step-ahead forecasts of the later half of the tracks.

    `elpd` is the sum of the log forecast densities, and `difference` that less the best fit's. Their standard
    errors are from the sums over stretches of time.
    """
    named = dict(fits) if isinstance(fits, Mapping) else {f"fit {i + 1}": fit for i, fit in enumerate(fits)}
    require_count("The number of fits to compare", len(named), 2)
    require_count("seed", seed, 0)
    _require_alike(named)
    first = next(iter(named.values()))
    share = _share_of_time(
        first, together=any(fit.model.is_social(fit.steps.scene) for fit in named.values())
    )
    jobs = [(fit, share, ends, seed) for fit in named.values() for ends in pairwise(_ORIGINS)]
    with showing(progress) as bars, pool(workers) as executor:
        found = []
        for stretch in executor.map(lambda job: _forecast(*job), jobs, light=len(share) < LIGHT_FIXES):
            found.append(stretch)
            bars.show("Forecasting", len(found), len(jobs))
    scores = np.nansum(by_stretch := np.reshape(found, (len(named), -1, len(share))), axis=1)
    scored = ~np.isnan(by_stretch).all(axis=1)
    rows = np.flatnonzero(scored.all(axis=0))
    if len(rows) < max(10, scored.sum(axis=1).max() / 2):
        counts = ", ".join(f"{name} {count:,}" for name, count in zip(named, scored.sum(axis=1), strict=True))
        raise InputError(
            f"The fits score too few of the same steps: {len(rows):,}, out of {counts}. A step in the later "
            "half has no score if a covariate is missing, such as nearness to an animal that is not tracked."
        )

    sums = np.add.reduceat(
        scores[:, rows[np.argsort(share[rows], kind="stable")]], _batches(len(rows)), axis=1
    )
    behind = sums - sums[sums.sum(axis=1).argmax()]
    table = pd.DataFrame(index=pd.Index(list(named), name="fit"))
    for total, error, values in (("elpd", "se", sums), ("difference", "difference_se", behind)):
        table[total], table[error] = values.sum(axis=1), values.std(axis=1, ddof=1) * np.sqrt(values.shape[1])
    verdicts = np.where(table["difference"] < -2 * table["difference_se"], "worse", "about as good")
    table = table.assign(steps=len(rows), verdict=np.where(table["difference"] == 0, "best", verdicts))
    return table.sort_values("elpd", ascending=False, kind="stable")


def _require_alike(fits: Mapping[str, Fit]) -> None:
    for (name, one), (other_name, other) in pairwise(fits.items()):
        a, b = one.tracks, other.tracks
        same = a.ids == b.ids and np.isclose(one.steps.scene.interval, other.steps.scene.interval, 1e-3, 0)
        if not (same and np.array_equal(a.time, b.time) and np.array_equal(a.xy, b.xy, equal_nan=True)):
            raise InputError(
                f"{name} and {other_name} do not score the same observations: their fixes, units or "
                "intervals differ. Fit both to the same file, read in the same way."
            )
        measures = [fit.model.measure(fit.steps) for fit in (one, other)]
        if measures[0] != measures[1]:
            raise InputError(
                f"The fits are not on the same measure: {name} gives {measures[0]}, "
                f"and {other_name} {measures[1]}."
            )


def _share_of_time(fit: Fit, together: bool) -> Array:
    """How much of the data comes up to each fix: of its animal's, or of the group's if they interact."""
    tracks = fit.tracks
    if together:
        return np.searchsorted(np.sort(tick := tracks.schedule.tick), tick, side="right") / len(tracks)
    place = np.arange(len(tracks)) - np.flatnonzero(run_starts(tracks.animal))[tracks.animal]
    return (place + 1) / np.bincount(tracks.animal)[tracks.animal]


def _batches(n: int) -> Index:
    """Where each starts. They are long enough to be nearly independent, and many enough for a variance."""
    return np.linspace(0, n, min(int(np.sqrt(n)), 50), endpoint=False).astype(np.int64)


def _forecast(fit: Fit, share: Array, ends: tuple[float, float], seed: int) -> Array:
    """Each step's log density between the `ends`, under a Laplace approximation to the steps before."""
    density, used = fit.model.forecaster(fit.steps), fit.left_out.isna()
    draws: dict[str, Quantity] = {}
    means = {name: float(mean) for name, mean in fit.centre.items() if not mean.ndim}
    for block in blocks_of(fit.model, fit.steps.restricted(share[used] <= ends[0])):
        target = replace(block.target, posterior=block.target.posterior.started_at(means))
        draws |= approximate(target, np.random.SeedSequence(seed), 1, _DRAWS).named
    values = ({name: own.draws[0, i] for name, own in draws.items()} for i in range(_DRAWS))
    total = np.full(len(share), np.nan)
    with np.errstate(invalid="ignore"):
        total[used] = reduce(np.logaddexp, map(density, values))
    return np.where((ends[0] < share) & (share <= ends[1]), total - np.log(_DRAWS), np.nan)
