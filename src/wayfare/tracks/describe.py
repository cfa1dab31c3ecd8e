"""What was read, in numbers and in words."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index, distinct_rows, run_bounds, run_starts
from wayfare.tracks.cells import MISSING
from wayfare.tracks.dates import DAY
from wayfare.tracks.names import plain
from wayfare.tracks.projection import unproject
from wayfare.tracks.tracks import Tracks

_JUMP = 10  # times the 98th percentile of the animal's steps
_FASTEST = 100  # m/s


def inspect(tracks: Tracks) -> dict[str, Any]:
    """What was kept, what was dropped and why, and how the fixes are spaced. Values are plain JSON types."""
    schedule, gap = tracks.schedule, np.diff(tracks.time, prepend=np.nan)
    if tracks.clock == "dates":  # in fixes, or in days across a gap
        gap = np.maximum(1, gap / DAY)
    gap[run_starts(tracks.animal)] = np.nan
    speed = tracks.distance / gap
    jumps = _jumps(tracks, speed)
    return {
        "animals": list(tracks.ids),
        "fixes": len(tracks),
        "outside": int((~tracks.inside).sum()),
        "dropped": dict(tracks.dropped),
        "first_time": _moment(tracks, tracks.time.min()),
        "last_time": _moment(tracks, tracks.time.max()),
        "interval": schedule.interval,
        "time_unit": tracks.time_unit,
        "bursts": int((schedule.elapsed == 0).sum()),
        "steps": int((schedule.follows & ~np.isnan(tracks.distance)).sum()),
        "max_step": float(np.nanmax(tracks.distance, initial=0)),
        "unit": tracks.unit,
        "y_down": tracks.y_down,
        "format": tracks.source_format,
        "columns": dict(tracks.source_columns),
        "covariates": list(tracks.columns),
        "per_animal": _per_animal(tracks, gap),
        "jumps": len(jumps),
        "worst_jumps": [
            {
                "animal": tracks.ids[tracks.animal[i]],
                "time": _moment(tracks, tracks.time[i]),
                "distance": float(tracks.distance[i]),
                "speed": float(speed[i]),
            }
            for i in jumps[:10]
        ],
        "notes": remarks(tracks),
    }


def _per_animal(tracks: Tracks, gap: Array) -> dict[str, dict[str, Any]]:
    """An animal's interval is its median one, and a gap is over half as long again."""
    bounds = run_bounds(tracks.animal)
    starts, animal = bounds[:-1], tracks.animal
    interval = pd.Series(gap).groupby(animal).transform("median").to_numpy()
    seen = np.flatnonzero(tracks.inside)
    seen = seen[run_starts(animal[seen])]
    places = unproject(tracks.xy[seen], tracks.projection).round(9) if tracks.projection else tracks.xy[seen]
    first = dict(zip(animal[seen].tolist(), places.tolist(), strict=True))

    def known(values: Array) -> list[float | None]:
        return [None if np.isnan(value) else float(f"{value:.9g}") for value in values]

    columns = {
        "fixes": np.diff(bounds).tolist(),
        "first_time": [_moment(tracks, time) for time in tracks.time[starts]],
        "last_time": [_moment(tracks, time) for time in tracks.time[bounds[1:] - 1]],
        "first_position": [first.get(i) for i in animal[starts].tolist()],
        "interval": known(interval[starts]),
        "gaps": np.add.reduceat(gap > 1.5 * interval, starts).tolist(),
        "longest_interval": known(np.fmax.reduceat(gap, starts)),
        "bursts": np.add.reduceat(tracks.schedule.elapsed == 0, starts).tolist(),
        "max_step": known(np.fmax.reduceat(tracks.distance, starts)),
    }
    return {
        tracks.ids[i]: dict(zip(columns, row, strict=True))
        for i, *row in zip(animal[starts], *columns.values(), strict=True)
    }


def _jumps(tracks: Tracks, speed: Array) -> Index:
    """The fixes that end an implausible step, fastest first.

    Such a step is many times as fast and as long as the animal's brisk ones, or faster than any bird.
    """
    found = []
    for rows in np.split(np.arange(len(tracks)), run_bounds(tracks.animal)[1:-1]):
        rows = rows[speed[rows] > 0]
        if len(rows) >= 5:
            brisk = min(int(0.98 * len(rows)), len(rows) - 3)  # a spike is two steps
            fast, long = (
                v > _JUMP * np.partition(v, brisk)[brisk] for v in (speed[rows], tracks.distance[rows])
            )
            found.append(rows[fast & long])
    if tracks.projection and tracks.time_unit == "s":
        found.append(np.flatnonzero((speed > _FASTEST) & (tracks.distance > 10 * _FASTEST)))
    rows = np.unique(np.concatenate([np.zeros(0, int), *found]))
    return rows[np.argsort(-speed[rows], kind="stable")]


def _moment(tracks: Tracks, time: float) -> str | float:
    if tracks.clock in ("numbers", "rows"):
        return float(time)
    return pd.Timestamp(round(time * 1e6), unit="us").isoformat() + "Z"


def remarks(tracks: Tracks) -> list[str]:
    """What a user should know before trusting a discrete-time model of these tracks."""
    notes, schedule = list(tracks.notes), tracks.schedule
    if tracks.clock == "rows":
        notes.append(
            "There is no time column, so each animal's rows are consecutive steps, starting together."
        )
    if tracks.clock == "dates":
        notes.append("Dates have no times, so rows keep their order and results are per fix.")
        daily = np.diff(run_bounds(tracks.animal, tracks.time))
        if daily.min() < daily.max():
            notes.append(
                f"Fixes per day vary from {daily.min()} to {daily.max()}, so steps differ in duration."
            )
    steps, pairs = int(schedule.follows.sum()), len(tracks) - len(tracks.ids)
    if steps < pairs / 2:
        notes.append(
            f"Only {steps:,} of {pairs:,} pairs of fixes are {schedule.interval:g} {tracks.time_unit} apart. "
            "A continuous-time model fits such data better."
        )
    alike = Counter(plain(name) for name in tracks.ids if any(map(str.isalpha, name)))
    if twins := [name for name in tracks.ids if alike[plain(name)] > 1]:
        notes.append(
            f"The IDs {twins[:6]} differ only in case or punctuation, and are taken as different animals."
        )
    if missing := [name for name in tracks.ids if name in MISSING]:
        notes.append(f"The IDs {missing} are taken as animals. If they mark unknown ones, empty those cells.")
    if tracks.outside and tracks.inside.all():
        notes.append("No fix is at the outside marker, {:.10g},{:.10g}.".format(*tracks.outside))
    if tracks.outside is None and len(tracks.ids) > 1:
        notes += _suspected_marker(tracks)
    return notes


def _suspected_marker(tracks: Tracks) -> list[str]:
    """Animals do not stand on one exact spot together, so such a spot probably marks absence."""
    rows = np.flatnonzero(tracks.inside)[:: max(1, len(tracks) // 100_000)]
    spot, example = distinct_rows([pd.factorize(axis)[0] for axis in tracks.xy[rows].T], len(rows))
    counts = np.bincount(spot)
    x, y = tracks.xy[rows[example[counts.argmax()]]]
    there = (tracks.xy[:, 0] == x) & (tracks.xy[:, 1] == y)
    if counts.max() < 0.005 * len(rows) or there.sum() - len(np.unique(tracks.time[there])) < 2 * len(
        tracks.ids
    ):
        return []
    return [
        f"{there.sum():,} fixes are at exactly {x:.10g},{y:.10g}, often of several animals at once. "
        f"If that marks an absent animal, give --outside {x:.10g},{y:.10g}."
    ]
