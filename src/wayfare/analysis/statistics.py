"""Summaries of tracks, by which simulations are compared with what was observed."""

from typing import NamedTuple

import numpy as np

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


def _activity(steps: Steps, state: np.ndarray) -> dict[str, Statistic]:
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


def _shape(steps: Steps, state: np.ndarray) -> dict[str, Statistic]:
    tracks, unit, found = steps.tracks, steps.unit(1), {}
    if len(lengths := tracks.distance[state == MOVE]):
        for level, length in zip((10, 50, 90, 99), np.quantile(lengths, [0.1, 0.5, 0.9, 0.99]), strict=True):
            found[f"step_q{level}"] = Statistic(length, f"{level}% quantile of moving steps", unit)
    turns = steps.turn[np.isfinite(steps.turn)]
    found["turn_cos"] = Statistic(np.cos(turns).sum() / len(turns), "mean cosine of turns")
    found["turn_sin"] = Statistic(np.sin(turns).sum() / len(turns), "mean sine of turns, left positive")
    breaks = np.cumsum(state == UNKNOWN)
    for lag in (lag for lag in _LAGS if lag < len(state)):
        offsets = (tracks.xy[lag:] - tracks.xy[:-lag])[breaks[lag:] == breaks[:-lag]]
        distance = np.sqrt(np.vdot(offsets, offsets) / len(offsets))
        found[f"displacement[{lag}]"] = Statistic(
            distance, f"root mean square displacement over {lag} steps", unit
        )
    return found


def _zones(steps: Steps) -> dict[str, Statistic]:
    if steps.scene.zones is None:
        return {}
    names, zone = steps.scene.zone_names, steps.scene.zone(steps.spots)[steps.spot]
    changes = ((zone != np.roll(zone, 1)) & (steps.state != UNKNOWN)).sum()
    shares = np.bincount(zone[steps.tracks.inside], minlength=len(names)) / steps.tracks.inside.sum()
    return {"zone_changes": Statistic(changes, "number of changes of zone")} | {
        f"occupancy[{name}]": Statistic(share, f"share of time in {name}")
        for name, share in zip(names, shares, strict=True)
    }


def _spacing(steps: Steps) -> dict[str, Statistic]:
    if not steps.tracks.timed:
        return {}
    nearest = steps.view.nearest(_MOMENTS)
    if not len(nearest):
        return {}
    return {
        "nearest_neighbour": Statistic(
            np.median(nearest), "median distance to the nearest animal", steps.unit(1)
        )
    }
