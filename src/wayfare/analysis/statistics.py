"""Summaries of tracks, by which simulations are compared with what was observed."""

from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.compiling import kernel
from wayfare.models.scene import MOVE, REST, UNKNOWN
from wayfare.models.steps import Steps

_LAGS = (5, 25, 125)
_MOMENTS = 300  # at which nearest neighbours are measured


class Statistic(NamedTuple):
    value: float
    meaning: str
    unit: str = ""


def statistics(steps: Steps) -> dict[str, Statistic]:
    """Those that these tracks define. A step of zero is rest, even for a model that has none."""
    state = np.where((steps.state == MOVE) & (steps.tracks.distance == 0), REST, steps.state)
    with np.errstate(all="ignore"):
        found = _activity(steps, state) | _shape(steps, state) | _zones(steps) | _spacing(steps)
    return {
        name: own._replace(value=float(own.value)) for name, own in found.items() if np.isfinite(own.value)
    }


def _activity(steps: Steps, state: Index) -> dict[str, Statistic]:
    """A bout's mean length is the time in its state over the number of bouts."""
    found = {
        "share_moving": Statistic(
            (state == MOVE).sum() / (state != UNKNOWN).sum(), "share of steps that move"
        )
    }
    starts = state != np.roll(state, 1)
    for code, name, doing in (
        ((REST, "rest", "resting"), (MOVE, "move", "moving")) if (state == REST).any() else ()
    ):
        length = steps.scene.interval * (state == code).sum() / (starts & (state == code)).sum()
        found[f"{name}_bout_mean"] = Statistic(length, f"mean length of a {doing} bout", steps.unit(time=1))
    return found


def _shape(steps: Steps, state: Index) -> dict[str, Statistic]:
    tracks, unit, found = steps.tracks, steps.unit(1), {}
    if len(lengths := tracks.distance[state == MOVE]):
        for level, length in zip((10, 50, 90, 99), np.quantile(lengths, [0.1, 0.5, 0.9, 0.99]), strict=True):
            found[f"step_q{level}"] = Statistic(length, f"{level}% quantile of moving steps", unit)
    rows = np.flatnonzero((state == MOVE) & np.roll(state == MOVE, 1))
    turns = steps.step(rows) * steps.step_before(rows).conj()
    turn = (turns / (tracks.distance[rows] * tracks.distance[rows - 1])).sum() / np.float64(len(rows))
    found["turn_cos"] = Statistic(turn.real, "mean cosine of turns")
    found["turn_sin"] = Statistic(turn.imag, "mean sine of turns, left positive")
    elapsed = _elapsed_inside(steps)
    for lag in _LAGS:
        distance = np.sqrt(_mean_square(np.ascontiguousarray(tracks.xy), elapsed, lag))
        found[f"displacement[{lag}]"] = Statistic(
            distance, f"root mean square displacement over {lag} steps", unit
        )
    return found


def _elapsed_inside(steps: Steps) -> Index:
    """Intervals since the fix before, if both are inside and in one burst; else 0.

    Fixes go missing in particular places, such as tunnels, so travel is measured across them too.
    """
    return steps.schedule.elapsed * ~np.isnan(steps.tracks.distance)


@kernel
def _mean_square(xy: Array, elapsed: Index, lag: int) -> float:
    """Of the displacement between fixes that are `lag` intervals apart."""
    total, count, first, apart = 0.0, 0.0, 0, 0
    for i in range(len(elapsed)):
        first, apart = (first, apart + elapsed[i]) if elapsed[i] else (i, 0)
        while apart > lag:
            first += 1
            apart -= elapsed[first]
        if apart == lag:
            total += (xy[i, 0] - xy[first, 0]) ** 2 + (xy[i, 1] - xy[first, 1]) ** 2
            count += 1
    return total / count


def _zones(steps: Steps) -> dict[str, Statistic]:
    if steps.scene.zones is None:
        return {}
    names, zone = steps.scene.zone_names, steps.scene.zone(steps.spots)[steps.spot]
    changes = ((zone != np.roll(zone, 1)) & (_elapsed_inside(steps) > 0)).sum()
    shares = np.bincount(zone[steps.tracks.inside], minlength=len(names)) / steps.tracks.inside.sum()
    return {"zone_changes": Statistic(changes, "number of changes of zone")} | {
        f"occupancy[{name}]": Statistic(share, f"share of time in {name}")
        for name, share in zip(names, shares, strict=True)
    }


def _spacing(steps: Steps) -> dict[str, Statistic]:
    if not steps.tracks.timed:
        return {}
    if not len(nearest := steps.nearest(_MOMENTS)):
        return {}
    return {
        "nearest_neighbour": Statistic(
            np.median(nearest), "median distance to the nearest animal", steps.unit(1)
        )
    }
