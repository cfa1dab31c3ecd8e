"""Whether an animal keeps to a range."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from wayfare.analysis.ranges.kalman import simulate
from wayfare.analysis.ranges.model import Fixes
from wayfare.arrays import Array

Verdict = Literal["yes", "no", "unclear"]

_ENOUGH, _SURE = 4, 0.9  # a resident has crossed its range this often, with this probability
_BOUNDED = 3  # with fewer crossings than this, nothing bounds the area
_SOME, _MOST = 1 / 3, 1 / 2  # shares of the spread that a moving centre explains
_FAINT = 0.5  # a range's spread over the error's
_FALSE_ALARM = 0.01
_REPLICATES, _MOST_FIXES = 499, 400


@dataclass(frozen=True)
class Residency:
    verdict: Verdict
    reason: str
    has_range: bool = False
    crossings: float | None = None


def judge(fixes: Fixes, draws: dict[str, Array], rng: np.random.Generator) -> Residency:
    if (np.sqrt(draws["variance"]) < _FAINT * fixes.usual_dop * draws["error"]).mean() > 1 - _SURE:
        return Residency("unclear", "Its movement cannot be told from location error.")
    counts = crossings(fixes.time, draws["tau_position"])
    count = float(counts.mean())
    share, motion = _relocation(fixes, draws, rng)
    moved = f"Its centre {motion}, which explains {share:.0%} of its spread in that direction"
    crossed = f"It crossed its range about {count:,.{0 if count >= 10 else 1}f} times"
    if share >= _MOST:
        return Residency("no", f"{moved}.", False, count)
    if count < _BOUNDED:
        reason = (
            "It keeps reaching new ground: it is nomadic, or was not tracked long enough to show a range."
        )
        return Residency("unclear", reason, False, count)
    if share >= _SOME:
        return Residency("unclear", f"{moved}; the area spans the whole period.", True, count)
    if (counts > _ENOUGH).mean() < _SURE:
        return Residency("unclear", f"{crossed}, too few to rule out wandering.", True, count)
    return Residency("yes", f"{crossed}.", True, count)


def crossings(time: Array, tau_position: Array) -> Array:
    """The duration over the time scale, except that no gap counts as more than one crossing."""
    gaps = np.sort(np.diff(time))
    starts = np.unique(np.rint(10 * np.log(gaps / gaps[0])), return_index=True)[1]
    sizes = np.diff(starts, append=len(gaps))
    with np.errstate(divide="ignore"):
        return np.tanh(np.add.reduceat(gaps, starts) / sizes / tau_position[:, None]) @ sizes


def _relocation(fixes: Fixes, draws: dict[str, Array], rng: np.random.Generator) -> tuple[float, str]:
    """The share of spread that a drift or a shift explains, and which; zero if residents show as much.

    Those residents are simulated from the posterior, on the same schedule, with at least enough crossings.
    """
    kept = np.linspace(0, len(fixes) - 1, min(len(fixes), _MOST_FIXES)).astype(int)
    time = fixes.time[kept]
    shares = explained(time, fixes.xy[None, kept])[0]
    if shares.max() < _SOME:
        return 0.0, ""
    taus = (
        np.minimum(draws[name][:_REPLICATES], fixes.duration / _ENOUGH)
        for name in ("tau_position", "tau_velocity")
    )
    residents = explained(time, simulate(time, next(taus), next(taus), rng)).max(axis=1)
    if (1 + (residents >= shares.max()).sum()) / (1 + _REPLICATES) > _FALSE_ALARM:
        return 0.0, ""
    if not shares.argmax():
        return float(shares[0]), "drifted steadily"
    when = (time[shares.argmax()] - time[0]) / fixes.duration
    return float(shares.max()), f"shifted {when:.0%} of the way through the track"


def explained(time: Array, xy: Array) -> Array:
    """R² of tracks (m, n, 2), each in its best direction: on time, then on a step before each later fix."""
    count = len(time)
    centred, trend = xy - xy.mean(axis=1, keepdims=True), time - time.mean()
    before = np.arange(1, count)[:, None]
    steps = centred.cumsum(axis=1)[:, :-1] / np.sqrt(before * (count - before) / count)
    scores = np.concatenate([(trend / np.linalg.norm(trend) @ centred)[:, None], steps], axis=1)
    return np.einsum("mni,mni->mn", scores @ np.linalg.pinv(centred.mT @ centred, hermitian=True), scores)
