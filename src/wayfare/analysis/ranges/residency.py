"""Whether an animal keeps to a range."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from wayfare.analysis.ranges.kalman import simulate
from wayfare.analysis.ranges.model import Fixes
from wayfare.analysis.ranges.seasons import Divide, divide, even_in_time
from wayfare.arrays import Array, Index, Mask

Verdict = Literal["yes", "no", "unclear"]

_ENOUGH, _SURE = 4, 0.9  # a resident has crossed its range this often, with this probability
_CONVINCING_FIXES = 20  # with fewer, a random walk too often looks like independent fixes
_BOUNDED = 3  # with fewer crossings than this, nothing bounds the area
_SOME, _MOST = 1 / 3, 0.7  # shares of the spread that a moving centre explains
_FAINT = 0.5  # a range's spread over the error's
_FALSE_ALARM = 0.012  # for each test of drift, of shift and of seasons
_YEAR = 365.25 * 86400  # seconds
_RADIUS = 2.448  # of a 95% range, in standard deviations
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


def judge(fixes: Fixes, draws: dict[str, Array], time_unit: str, rng: np.random.Generator) -> Residency:
    if (np.sqrt(draws["variance"]) < _FAINT * fixes.usual_dop * draws["error"]).mean() > 1 - _SURE:
        return Residency("unclear", "Its movement cannot be told from location error.")
    counts = crossings(fixes.time, draws["tau_position"])
    count = float(counts.mean())
    share, motion = _relocation(fixes, draws, rng)
    moved = f"Its centre {motion}, which explains {share:.0%} of its spread in that direction"
    crossed = f"It crossed its range about {count:,.{0 if count >= 10 else 1}f} times"
    if share >= _MOST:
        return Residency("no", f"{moved}.", False, count)
    if seasonal := _seasonal(fixes, draws, fixes.duration / _YEAR if time_unit == "s" else 0, rng):
        return Residency("no", _of_seasons(seasonal), False, count)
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


def _of_seasons(found: Divide) -> str:
    often = "once" if found.journeys == 1 else f"{found.journeys} times"
    return (
        "It lives in separate places, as with seasonal ranges, and so has no single range: it spent "
        f"{found.share:.0%} of its time about {found.separation / _RADIUS:,.0f} range radii away, and made "
        f"the journey {often}. For one season's range, give --from and --to."
    )


def crossings(time: Array, tau_position: Array) -> Array:
    """The duration over the time scale, except that no gap counts as more than one crossing."""
    gaps = np.sort(np.diff(time))
    starts = np.unique(np.rint(10 * np.log(gaps / gaps[0])), return_index=True)[1]
    sizes = np.diff(starts, append=len(gaps))
    with np.errstate(divide="ignore"):
        return np.tanh(np.add.reduceat(gaps, starts) / sizes / tau_position[:, None]) @ sizes


def _residents(time: Array, draws: dict[str, Array], rng: np.random.Generator) -> Array:
    """Tracks simulated from the posterior, on the same schedule, with at least enough crossings."""
    taus = np.minimum([draws["tau_position"], draws["tau_velocity"]], np.ptp(time) / _ENOUGH)
    return simulate(time, taus[0, :_REPLICATES], taus[1, :_REPLICATES], rng)


def _is_rare(score: Array | float, among: Array) -> Mask:
    return (1 + (among >= score).sum(axis=0)) / (1 + len(among)) <= _FALSE_ALARM


def _whitened(xy: Array) -> Array:
    """Tracks (m, n, 2) along their principal axes, each with a sum of squares of 1."""
    centred = xy - xy.mean(axis=1, keepdims=True)
    squares, directions = np.linalg.eigh(centred.mT @ centred)
    return centred @ (directions / np.sqrt(np.maximum(squares, 1e-12 * squares[:, 1:] + 1e-300))[:, None])


def _seasonal(fixes: Fixes, draws: dict[str, Array], years: float, rng: np.random.Generator) -> Divide | None:
    """What divides its seasonal ranges, unless residents show as much."""
    kept = even_in_time(fixes.time)
    found = divide(_whitened(fixes.xy[None, kept])[0], years)
    if not found.is_wide:
        return None
    distinct, repeated = np.unique(kept, return_inverse=True)
    residents = _whitened(_residents(fixes.time[distinct], draws, rng)[:, repeated])
    strengths = np.array([divide(track, years).strength for track in residents])
    return found if _is_rare(found.strength, strengths) else None


def _relocation(fixes: Fixes, draws: dict[str, Array], rng: np.random.Generator) -> tuple[float, str]:
    """The share of spread that a drift or a shift explains, and which; zero if residents show as much."""
    kept = np.linspace(0, len(fixes) - 1, min(len(fixes), _MOST_FIXES)).astype(int)
    time = fixes.time[kept]
    shares, scores, (step,) = _moving_centre(time, fixes.xy[None, kept])
    if shares.max() < _SOME:
        return 0.0, ""
    rare = _is_rare(scores, _moving_centre(time, _residents(time, draws, rng))[1]).any(axis=1)
    if not rare.any():
        return 0.0, ""
    when = (time[step] - time[0]) / fixes.duration
    motions = "drifted steadily", f"shifted {when:.0%} of the way through the track"
    return float(shares[0, rare].max()), motions[(shares[0] * rare).argmax()]


def _moving_centre(time: Array, xy: Array) -> tuple[Array, Array, Index]:
    """Regress tracks (m, n, 2), each in its best direction, on time and on the best single step.

    Returns R², (m, 2), two test statistics for each, (m, 2, 2), and the fix that follows each track's step.
    """
    count, white = len(time), _whitened(xy)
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
