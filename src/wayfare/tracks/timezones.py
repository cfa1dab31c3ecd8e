"""From the times on a local clock to UTC."""

import re
import zoneinfo
from datetime import UTC, timedelta, timezone, tzinfo

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index, run_bounds
from wayfare.errors import unknown
from wayfare.tracks.dates import DAY, seconds_of

_OFFSET = r"\s*([-+])\s*(1[0-4]|0?\d)(?::?([0-5]\d))?(?!\d)"


def _fixed(offset: re.Match[str]) -> tzinfo:
    sign, hours, minutes = offset.groups("0")
    return timezone(int(f"{sign}1") * timedelta(hours=int(hours), minutes=int(minutes)))


def zone_named(name: str) -> tzinfo:
    """A zone such as Europe/Oslo, or an offset such as +02:00 or UTC-7."""
    if offset := re.fullmatch(f"(?i)(?:UTC|GMT)?{_OFFSET}", name):
        return _fixed(offset)
    try:
        return zoneinfo.ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise unknown("time zone", name, sorted(zoneinfo.available_timezones())) from None


def zone_in(heading: str) -> tzinfo | None:
    """The zone that a heading such as 'GMT Time' or 'Time (UTC+2)' states."""
    if offset := re.search(f"(?i)(?:UTC|GMT){_OFFSET}", heading):
        return _fixed(offset)
    return UTC if re.search("(?i)UTC|GMT", heading) else None


def to_utc(local: Array, zone: tzinfo, animal: Index) -> Array:
    """NaN in the hour that clocks skip, and in the hour that they repeat unless row order settles it."""
    if (offset := zone.utcoffset(None)) is not None:
        return local - offset.total_seconds()
    wall = pd.to_datetime(np.floor(local), unit="s", errors="coerce")
    early, late = (
        seconds_of(wall.tz_localize(zone, np.full(len(wall), summer), "NaT").tz_convert(None).to_numpy())
        + local % 1
        for summer in (True, False)
    )
    early, late = np.minimum(early, late), np.maximum(early, late)
    twice = np.flatnonzero(early < late)
    if not len(twice):
        return early
    twice = twice[np.lexsort((local[twice] // DAY, animal[twice]))]
    newest_first = pd.Series(local).groupby(animal).diff().groupby(animal).median() < 0
    bounds = run_bounds(animal[twice], local[twice] // DAY)
    for rows in np.split(twice, bounds[1:-1]):
        rows = rows[::-1] if newest_first[animal[rows[0]]] else rows
        back = np.flatnonzero(np.diff(local[rows]) <= 0) + 1
        if len(back) == 1:
            early[rows[back[0] :]] = late[rows[back[0] :]]
        else:
            early[rows] = np.nan
    return early
