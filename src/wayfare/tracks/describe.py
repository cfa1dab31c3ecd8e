"""What was read, in numbers and in words."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from wayfare.arrays import distinct_rows, run_bounds
from wayfare.tracks.columns import plain
from wayfare.tracks.tracks import Tracks


def inspect(tracks: Tracks) -> dict[str, Any]:
    """What was kept, what was dropped and why, and how the fixes are spaced. Values are plain JSON types."""
    schedule = tracks.schedule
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
        "columns": dict(tracks.source_columns),
        "covariates": list(tracks.columns),
        "notes": remarks(tracks),
    }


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
