"""One-step-ahead residuals, which are independent and standard normal if the model is right.

Each is the normal score of an observation's rank among draws from its forecast, so any model that can be
simulated has them. Forecasts are at the posterior mean.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import ndtr, ndtri

from wayfare.arrays import Array, Index, spread_stretches
from wayfare.fitting.result import Fit
from wayfare.fitting.simulate import rules_at
from wayfare.models.hidden.paths import forecast_states
from wayfare.models.part import Moment, Rules
from wayfare.models.scene import MOVE, REST, UNKNOWN
from wayfare.models.steps import Steps
from wayfare.space.outline import crosses

_STEPS, _DRAWS, _LAGS = 6000, 199, 20
_TOGETHER = 200  # steps whose draws fit in the cache
_SMALL_GAP, _SMALL_CORRELATION = 0.02, 0.05  # too small to matter, however certain


@dataclass(frozen=True, repr=False)
class Residuals:
    scores: Array
    rows: Index  # the fixes at which their steps end

    def __repr__(self) -> str:
        return f"<{len(self.scores):,} residuals: {self.verdict}>"

    def quantiles(self, count: int = 99) -> tuple[Array, Array]:
        """Those of the standard normal, and theirs."""
        levels = np.arange(1, count + 1) / (count + 1)
        return ndtri(levels), np.quantile(self.scores, levels)

    def autocorrelation(self) -> tuple[Array, Array]:
        """At lags 1 to 20, and how far from zero 95% of independent scores would leave it."""
        return self._autocorrelation

    @cached_property
    def _autocorrelation(self) -> tuple[Array, Array]:
        places = np.cumsum(np.minimum(np.diff(self.rows, prepend=self.rows[0]), _LAGS + 1))
        series, known = np.zeros((2, places[-1] + 1))
        series[places], known[places] = (self.scores - self.scores.mean()) / (self.scores.std() or 1), 1
        products, pairs = ([own[lag:] @ own[:-lag] for lag in range(1, _LAGS + 1)] for own in (series, known))
        return products / np.maximum(pairs, 1), 1.96 / np.sqrt(np.maximum(pairs, 1))

    @cached_property
    def gap(self) -> float:
        """The most that their distribution function differs from the normal one."""
        levels = (np.arange(len(self.scores)) + 0.5) / len(self.scores)
        return float(np.abs(ndtr(np.sort(self.scores)) - levels).max())

    @property
    def faults(self) -> list[str]:
        """By tests at the 1% level."""
        faults, (lagged, *_), (band, *_) = [], *self.autocorrelation()
        if self.gap > max(1.63 / np.sqrt(len(self.scores)), _SMALL_GAP):
            faults.append(f"their distribution is off, by up to {self.gap:.0%} of steps")
        if abs(lagged) > max(1.31 * band, _SMALL_CORRELATION):
            faults.append(f"each is correlated with the last ({lagged:+.2f}), so the model lacks some memory")
        return faults

    @property
    def verdict(self) -> str:
        return "; ".join(self.faults) or "as the model expects"

    def to_dict(self) -> dict[str, Any]:
        expected, observed = self.quantiles()
        return {
            "count": len(self.scores),
            "ok": not self.faults,
            "verdict": self.verdict,
            "gap": self.gap,
            "quantiles": {"expected": expected.tolist(), "observed": observed.tolist()},
            "autocorrelation": self.autocorrelation()[0].tolist(),
        }


def residuals(fit: Fit, steps: Steps, rng: np.random.Generator) -> dict[str, Residuals]:
    """For `step` lengths and `turn`s while moving, and for `switching` between rest and moving."""
    values = (
        dict.fromkeys((f"{stem}{animal}]" for stem in fit.effects for animal in steps.scene.ids), 0.0)
        | fit.centre
    )
    rules = rules_at(fit.model, steps, values, rng)
    found: dict[str, Residuals] = {}
    after_a_step = np.roll(steps.state != UNKNOWN, 1)
    if rules.moves:
        chances = np.ones((1, len(steps.state)))
        if fit.model.hidden_part:
            markov = fit.model.hidden_part.markov(steps)
            chances = forecast_states(markov, markov.pack(values), rng)
        rows = np.flatnonzero((steps.state == MOVE) & after_a_step)
        found |= _moving(steps, rules, chances, rows[spread_stretches(len(rows), _STEPS)], rng)
    if rules.switch:
        rows = np.flatnonzero((steps.state != UNKNOWN) & after_a_step)
        starts, stops = rules.switch(steps.view, rows - 1)
        rests, share = ndtr(np.where(steps.state[rows - 1] == REST, -starts, stops)), rng.random(len(rows))
        found["switching"] = _scored(
            np.where(steps.state[rows] == REST, share * rests, 1 - share * (1 - rests)), rows
        )
    return {name: own for name, own in found.items() if len(own.rows) > 1}


def _moving(
    steps: Steps, rules: Rules, chances: Array, rows: Index, rng: np.random.Generator
) -> dict[str, Residuals]:
    starts, step, before, movers = rows - 1, steps.step(rows), steps.step_before(rows), rules.moves or ()
    effects = [
        np.vstack([np.empty((0, len(rows))), *(by(steps.view, starts) for by in own.predictors)])
        for own in movers
    ]
    places = steps.position(starts), steps.position(rows - 2), steps.scene.to_plane(before)
    ranks = np.empty((2, len(rows)))
    for some in np.array_split(np.arange(len(rows)), len(rows) // _TOGETHER + 1):
        each, drawn = some.repeat(_DRAWS), np.empty((len(some), _DRAWS), complex)
        kinds = (chances[:-1, rows[some], None].cumsum(axis=0) < rng.random(drawn.shape)).sum(axis=0).ravel()
        for kind, mover in enumerate(movers):
            own = each[kinds == kind]
            now, earlier, last = (place.take(own, axis=0) for place in places)
            animals = steps.tracks.animal[rows[own]]
            taken = mover.step(
                Moment(steps.scene, animals, now, earlier, last, effects[kind].take(own, axis=1)), rng
            )
            if steps.scene.arena:  # as in a simulation, no step crosses a wall
                taken[crosses(now, now + taken, steps.scene.arena.walls)] = np.nan
            drawn.ravel()[kinds == kind] = steps.scene.to_complex(taken)
        turns = np.where(drawn == 0, np.nan, np.angle(drawn * before[some, None].conj()))
        ranks[0, some] = _ranks(np.abs(drawn), np.abs(step[some]), rng)
        ranks[1, some] = _ranks(turns, np.angle(step[some] * before[some].conj()), rng)
    turned = (step != 0) & (before != 0)
    return {"step": _scored(ranks[0], rows), "turn": _scored(ranks[1, turned], rows[turned])}


def _ranks(drawn: Array, observed: Array, rng: np.random.Generator) -> Array:
    """Uniform from 0 to 1 if the observation is one more draw, even with ties."""
    below, equal = (drawn < observed[:, None]).sum(axis=1), (drawn == observed[:, None]).sum(axis=1)
    return (below + rng.random(len(observed)) * (equal + 1)) / (np.isfinite(drawn).sum(axis=1) + 1)


def _scored(ranks: Array, rows: Index) -> Residuals:
    return Residuals(ndtri(np.clip(ranks, 1e-12, 1 - 1e-12)), rows)
