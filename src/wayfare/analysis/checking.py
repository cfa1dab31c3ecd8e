"""Whether a fitted model describes the animals."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wayfare.analysis.residuals import Residuals, residuals
from wayfare.analysis.statistics import statistics
from wayfare.errors import InputError, chosen_seed, require_count
from wayfare.fitting.result import Fit
from wayfare.fitting.simulate import Replicas
from wayfare.models.steps import Steps
from wayfare.progress import showing
from wayfare.tracks.projection import transformer
from wayfare.tracks.tracks import Tracks
from wayfare.workers import LIGHT_FIXES, Workers, pool

MOST_REPLICATES = 100_000


@dataclass(frozen=True, repr=False)
class Check:
    """Observed statistics against the central 95% of simulated ones, and residuals."""

    statistics: pd.DataFrame  # observed, low, median, high, unit, meaning, ok, verdict
    simulated: pd.DataFrame  # a row per simulation
    residuals: Mapping[str, Residuals]
    example: Tracks  # the first simulation
    seed: int

    def __repr__(self) -> str:
        return f"<Check: {self.verdict}>"

    @property
    def verdict(self) -> str:
        passed = sum(not own.faults for own in self.residuals.values())
        return (
            f"{self.statistics['ok'].sum()} of {len(self.statistics)} statistics lie within their bands, "
            f"and {passed} of {len(self.residuals)} kinds of residual look right."
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict,
            "statistics": self.statistics.to_dict("index"),
            "residuals": {name: own.to_dict() for name, own in self.residuals.items()},
            "replicates": len(self.simulated),
            "seed": self.seed,
        }


def check(
    fit: Fit,
    tracks: Tracks | None = None,
    *,
    replicates: int = 39,
    seed: int | None = None,
    workers: Workers = None,
    progress: bool = True,
) -> Check:
    """Compare a fit's own tracks, or other `tracks` from the same place, with simulations of them.

    Each simulation has its own posterior draw, and starts every burst from its real start.
    """
    require_count("replicates", replicates, 3, MOST_REPLICATES)
    seed = chosen_seed(seed)
    steps = fit.steps if tracks is None else _in_the_fits_scene(fit, tracks)
    replicas, (first, *seeds) = Replicas(fit, steps), np.random.SeedSequence(seed).spawn(replicates + 1)
    light, results = len(steps.tracks) < LIGHT_FIXES, []
    with showing(progress) as bars, pool(workers) as executor:
        forecasts = executor.map(partial(residuals, fit, steps), [np.random.default_rng(first)], light=light)
        for result in executor.map(partial(_simulate, replicas, steps), enumerate(seeds), light=light):
            results.append(result)
            bars.show("Simulating", len(results), replicates)
        observed, found = pd.DataFrame.from_dict(statistics(steps), orient="index"), next(forecasts)
    simulated = (
        pd.DataFrame([values for values, _ in results])
        .reindex(columns=observed.index)
        .dropna(axis=1, how="all")
    )
    bands = simulated.apply(lambda own: np.quantile(own.dropna(), [0.025, 0.5, 0.975], method="weibull"))
    table = bands.set_axis(["low", "median", "high"]).T.join(observed.rename(columns={"value": "observed"}))
    table = table[["observed", "low", "median", "high", "unit", "meaning"]].rename_axis("statistic")
    slack = 1e-3 * table["observed"].abs()  # a miss too small to matter
    table["ok"] = table["observed"].between(table["low"] - slack, table["high"] + slack)
    table["verdict"] = [_verdict(row) for row in table.itertuples()]
    assert results[0][1] is not None
    return Check(table, simulated, found, results[0][1], seed)


def _simulate(
    replicas: Replicas, steps: Steps, job: tuple[int, np.random.SeedSequence]
) -> tuple[dict[str, float], Tracks | None]:
    """One simulation's statistics, and the first one's tracks."""
    made = steps.like(replicas(np.random.default_rng(job[1])))
    return {name: found.value for name, found in statistics(made).items()}, None if job[0] else made.tracks


def _verdict(row: Any) -> str:
    if row.ok:
        return "matches"
    side = "high" if row.median > row.observed else "low"
    if row.observed <= 0 or row.median <= 0 or row.Index.startswith("turn"):
        return f"simulations are too {side}"
    ratio = row.median / row.observed
    return (
        f"simulations are {ratio:.1f} times too high"
        if ratio > 2
        else f"simulations are {100 * abs(ratio - 1):.2g}% too {side}"
    )


def _in_the_fits_scene(fit: Fit, tracks: Tracks) -> Steps:
    known, kept = fit.used, tracks.left_out.isna()
    if tracks.crs and known.crs and tracks.crs != known.crs:
        xy = np.column_stack(transformer(tracks.crs, known.crs).transform(*tracks.xy.T))
        xy[~tracks.inside] = np.nan
        tracks = replace(tracks, xy=xy, projection=known.projection, grid=known.grid, unit=known.unit)
    if tracks.unit != known.unit or (tracks.projection is None) != (known.projection is None):
        raise InputError(f"The tracks must have the fit's kind of coordinates, and its unit, {known.unit}.")
    tracks = replace(tracks, arena=known.arena, zones=known.zones, interval=fit.steps.scene.interval)
    steps = fit.steps.like(tracks.subset(kept))
    if looked_up := fit.model.looked_up(steps):
        return steps.like(steps.tracks.with_columns(looked_up))
    return steps
