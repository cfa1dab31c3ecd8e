"""Whether an animal keeps to a range."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from wayfare.analysis.ranges.kalman import simulate
from wayfare.analysis.ranges.model import Fixes
from wayfare.arrays import Array, Index

Verdict = Literal["yes", "no", "unclear"]

_ENOUGH, _SURE = 4, 0.9  # a resident has crossed its range this often, with this probability
_CONVINCING_FIXES = 20  # with fewer, a random walk too often looks like independent fixes
_BOUNDED = 3  # with fewer crossings than this, nothing bounds the area
_SOME, _MOST = 1 / 3, 0.7  # shares of the spread that a moving centre explains
_FAINT = 0.5  # a range's spread over the error's
_FALSE_ALARM = 0.012  # for each test of drift and of shift
_REPLICATES, _MOST_FIXES = 499, 400


@dataclass(frozen=True)
class Residency:
    verdict: Verdict
    reason: str
    has_range: bool = False
    crossings: float | None = None

    @property
    def moves(self) -> bool:
        return self.crossings is not None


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
    if len(fixes) < _CONVINCING_FIXES:
        return Residency("unclear", f"Its {len(fixes)} fixes are too few to rule out wandering.", True, count)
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
    shares, scores, (step,) = _moving_centre(time, fixes.xy[None, kept])
    if shares.max() < _SOME:
        return 0.0, ""
    taus = np.minimum([draws["tau_position"], draws["tau_velocity"]], fixes.duration / _ENOUGH)
    residents = _moving_centre(time, simulate(time, taus[0, :_REPLICATES], taus[1, :_REPLICATES], rng))[1]
    rare = ((1 + (residents >= scores).sum(axis=0)) / (1 + _REPLICATES) <= _FALSE_ALARM).any(axis=1)
    if not rare.any():
        return 0.0, ""
    when = (time[step] - time[0]) / fixes.duration
    motions = "drifted steadily", f"shifted {when:.0%} of the way through the track"
    return float(shares[0, rare].max()), motions[(shares[0] * rare).argmax()]


def _moving_centre(time: Array, xy: Array) -> tuple[Array, Array, Index]:
    """Regress tracks (m, n, 2), each in its best direction, on time and on the best single step.

    Returns R², (m, 2), two test statistics for each, (m, 2, 2), and the fix that follows each track's step.
    """
    count = len(time)
    centred = xy - xy.mean(axis=1, keepdims=True)
    squares, directions = np.linalg.eigh(centred.mT @ centred)
    white = centred @ (directions / np.sqrt(np.maximum(squares, 1e-12 * squares[:, 1:] + 1e-300))[:, None])
    trend, before = time - time.mean(), np.arange(1, count)[:, None]
    steps = white.cumsum(axis=1)[:, :-1] / np.sqrt(before * (count - before) / count)
    best = np.einsum("mni,mni->mn", steps, steps).argmax(axis=1)
    slopes = np.stack([trend / np.linalg.norm(trend) @ white, steps[np.arange(len(xy)), best]], axis=2)
    shares = (slopes**2).sum(axis=1)
    moves = np.diff(white, axis=1)
    along = ((moves @ slopes) ** 2).sum(axis=1) / np.maximum(shares, 1e-300)
    across = np.maximum((moves**2).sum(axis=(1, 2))[:, None] - along, 1e-12 * along)
    left = np.maximum(1 - shares, 1e-12)
    # The rougher a track is for its residual spread, the more independent looks lie behind its R².
    looks = along * shares / left**2
    # That finds a wanderer's drift. A small move of a true range shows better in the log likelihood of an OU
    # process, which grows with its crossings: the harmonic mean, over both axes, of roughness over spread.
    gains = across * along * (1 / (left * across + along) - 1 / (across + along))
    return shares, np.stack([looks, gains], axis=2), best + 1
