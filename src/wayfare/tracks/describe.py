"""What was read, in numbers and in words."""

from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index, distinct_rows, run_bounds, run_starts
from wayfare.tracks.cells import MISSING
from wayfare.tracks.dates import DAY
from wayfare.tracks.names import plain
from wayfare.tracks.projection import DEGREES, unproject
from wayfare.tracks.screen import MISPLACED, REASONS
from wayfare.tracks.tracks import Tracks
from wayfare.tracks.units import written

_MOST_NAMED = 10


def inspect(tracks: Tracks) -> dict[str, Any]:
    """What was kept, what was dropped and why, and how the fixes are spaced. Values are plain JSON types."""
    schedule, gap = tracks.schedule, np.diff(tracks.time, prepend=np.nan)
    if tracks.clock == "dates":  # in fixes, or in days across a gap
        gap = np.maximum(1, gap / DAY)
    gap[run_starts(tracks.animal)] = np.nan
    speed = tracks.distance / gap
    jumps, doubtful = _jumps(tracks, speed), set(tracks.screen.jumps)
    return {
        "animals": list(tracks.ids),
        "fixes": len(tracks),
        "outside": int((~tracks.inside).sum()),
        "dropped": dict(tracks.dropped),
        "suspect": {
            reason: int(count) for reason, count in tracks.screen.suspect.value_counts().items() if count
        },
        "first_time": _moment(tracks, tracks.time.min()),
        "last_time": _moment(tracks, tracks.time.max()),
        "interval": schedule.interval,
        "time_unit": tracks.time_unit,
        "bursts": int((schedule.elapsed == 0).sum()),
        "steps": int((schedule.follows & ~np.isnan(tracks.distance)).sum()),
        "max_step": float(np.nanmax(tracks.distance, initial=0)),
        "unit": tracks.unit,
        "crs": tracks.grid or (DEGREES if tracks.projection else None),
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
                "suspect": i not in doubtful,
            }
            for i in jumps[:10]
        ],
        "notes": [*remarks(tracks), *suspects(tracks, tracks.left_out), *doubts(tracks)],
    }


def _per_animal(tracks: Tracks, gap: Array) -> dict[str, dict[str, Any]]:
    """An animal's interval is its median one, and a gap is over half as long again."""
    bounds = run_bounds(tracks.animal)
    starts, animal = bounds[:-1], tracks.animal
    interval = pd.Series(gap).groupby(animal).transform("median").to_numpy()
    seen = np.flatnonzero(tracks.inside)
    seen = seen[run_starts(animal[seen])]
    places = unproject(tracks.xy[seen], tracks.projection).round(9) if tracks.projection else tracks.xy[seen]
    suspect = by_animal(tracks, tracks.screen.suspect)
    first = dict(zip(animal[seen].tolist(), places.tolist(), strict=True))

    def known(values: Array) -> list[float | None]:
        return [None if np.isnan(value) else float(f"{value:.9g}") for value in values]

    columns = {
        "fixes": np.diff(bounds).tolist(),
        "suspect": [suspect.get(name, {}) for name in tracks.ids],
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
    """The fixes that end a jump, fastest first: to or from a misplaced fix, or kept in doubt."""
    misplaced = tracks.screen.suspect.isin(MISPLACED)
    ends = misplaced != np.roll(misplaced, 1)
    ends[tracks.screen.jumps] = True
    rows = np.flatnonzero(ends & (speed > 0))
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
            f"Only {steps:,} of {pairs:,} pairs of fixes are {written(schedule.interval, tracks.time_unit)} "
            "apart. Models of steps use only those."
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


def by_animal(tracks: Tracks, reasons: pd.Categorical) -> dict[str, dict[str, int]]:
    """How many fixes have each of the screen's reasons, for the animals that have any."""
    rows = np.flatnonzero(reasons.isin(REASONS))
    found: dict[str, dict[str, int]] = {}
    for (animal, reason), count in Counter(zip(tracks.animal[rows], reasons[rows], strict=True)).items():
        found.setdefault(tracks.ids[animal], {})[reason] = count
    return found


def suspects(tracks: Tracks, left_out: pd.Categorical) -> list[str]:
    """A note on the suspect fixes that are left out, if there are any."""
    counts = by_animal(tracks, left_out)
    parts = [
        f"{reason}: {named_few(some)}"
        for reason in REASONS
        if (some := [f"{own[reason]:,} of {name}" for name, own in counts.items() if reason in own])
    ]
    total = sum(count for own in counts.values() for count in own.values())
    head = "1 suspect fix is" if total == 1 else f"{total:,} suspect fixes are"
    return [f"{head} left out ({'; '.join(parts)}). To use every fix, give --keep-suspect."] if total else []


def doubts(tracks: Tracks) -> list[str]:
    """Notes on the fixes that the screen kept because the data cannot tell."""
    if tracks.keep_suspect:
        return []

    def whose(rows: Index) -> str:
        return named_few(
            [f"{count:,} of {tracks.ids[i]}" for i, count in Counter(tracks.animal[rows]).items()]
        )

    notes = []
    if len(jumps := tracks.screen.jumps):
        notes.append(
            f"Some steps are far longer than the animal's others ({whose(jumps)}). It did not come straight "
            "back, so they may be real, and are kept. If they are errors, drop them with --max-speed."
        )
    if len(still := tracks.screen.still):
        notes.append(
            f"Some fixes lie at one spot where a track starts or ends ({whose(still)}). The data cannot "
            "tell a den or a long rest from a tag off its animal, so they are kept. To cut them, give "
            "--deployments."
        )
    return notes


def named_few(items: list[str]) -> str:
    """The first few, and a count of the rest."""
    more = f" and {len(items) - _MOST_NAMED:,} more" if len(items) > _MOST_NAMED else ""
    return ", ".join(items[:_MOST_NAMED]) + more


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
