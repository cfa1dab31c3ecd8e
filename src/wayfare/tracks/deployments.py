"""Cutting tracks by date: for all animals, or by a table of deployments."""

import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Mask
from wayfare.errors import InputError
from wayfare.tracks.cells import as_ids, as_text
from wayfare.tracks.dates import DAY, read_moments
from wayfare.tracks.describe import named_few
from wayfare.tracks.fixes import Fixes
from wayfare.tracks.formats import open_file
from wayfare.tracks.names import bare, candidates
from wayfare.tracks.numbers import as_ungrouped
from wayfare.tracks.options import Options
from wayfare.tracks.timezones import to_utc, zone_in, zone_named

_WHEN = "(?:date|time|datetime|timestamp|utc|gmt|of)*"
_HEADINGS = {
    role: f"{_WHEN}(?:deploy(?:ment)?)?(?:{words}){_WHEN}"
    for role, words in (
        ("start", "start|begin|from|on|deploy(?:ed|ment)?|released?|captured?"),
        ("end", "end|stop|to|until|off|recovered|recovery|retrieved|retrieval"),
    )
}


def read_deployments(source: Any, encoding: str | None) -> pd.DataFrame:
    """From a data frame, a text table or a workbook's first sheet."""
    if isinstance(source, pd.DataFrame):
        return source.rename(columns=str)
    try:
        tables = open_file(Path(source), Options(encoding=encoding, placed=False))
    except InputError as error:
        raise InputError(f"The deployments in {source}: {error}") from error
    if not tables or tables[0].frame.empty or len(tables[0].overlong):
        raise InputError(f"{source} lists no deployment, or has a line with more cells than its header.")
    return tables[0].frame


def between(fixes: Fixes, start: Any, end: Any, options: Options) -> Fixes:
    """Without the fixes before `start` or after `end`, either of which may be None."""
    first, last = (
        _instants(pd.Series([value], name=flag, dtype=object), fixes, options, ends=flag == "--to")[0]
        for flag, value in (("--from", start), ("--to", end))
    )
    if first > last:
        raise InputError(f"--from {start} is after --to {end}.")
    return fixes.without("outside the dates", (fixes.time < first) | (fixes.time > last))


def deployed(fixes: Fixes, table: pd.DataFrame, options: Options) -> Fixes:
    """Without the fixes outside each listed ID's deployments. For tags, the table may name the animals."""
    ids = fixes.ids or ["1"]
    columns = {name: as_ids(table[name]) for name in candidates(table, "id")}
    if not columns:
        raise InputError(f"None of the deployments' columns {list(table)[:40]} holds IDs. Head one 'id'.")
    key = max(columns, key=lambda name: len(set(columns[name][0]) & set(ids)))
    listed, wearers = (
        [[*names, ""][i] for i in code] for names, code in (columns[key], next(iter(columns.values())))
    )
    if not set(listed) & set(ids):
        raise InputError(
            f"The deployments are of {named_few(columns[key][0])}, but the fixes of {named_few(ids)}. "
            "Give the same IDs in both."
        )
    starts, ends = _bounds(table, fixes, options)

    names = sorted({*ids, *filter(None, wearers)})
    place = {name: i for i, name in enumerate(names)}
    rows = pd.Series(fixes.animal).groupby(fixes.animal).indices
    own_rows = {name: rows.get(i, np.zeros(0, int)) for i, name in enumerate(ids)}
    animal = np.array([*(place[name] for name in ids), -1])[fixes.animal]
    off = np.append(np.isin(ids, listed), False)[fixes.animal]
    for name, wearer, start, end in zip(listed, wearers, starts, ends, strict=True):
        if start > end:
            raise InputError(f"A deployment of {name} ends before it starts. Mend its dates.")
        if (own := own_rows.get(name)) is not None:
            worn = own[(fixes.time[own] >= start) & (fixes.time[own] <= end)]
            if (others := animal[worn][~off[worn]]).size and (others != place[wearer or name]).any():
                other = names[others[others != place[wearer or name]][0]]
                raise InputError(
                    f"At some fixes, {name} is worn by both {other} and {wearer}. Mend their dates."
                )
            off[worn], animal[worn] = False, place[wearer or name]
    notes = []
    if unlisted := sorted(set(ids) - set(listed)):
        notes.append(f"No deployment is listed for {named_few(unlisted)}, so all their fixes are kept.")
    if strangers := sorted(set(listed) - {*ids, ""}):
        notes.append(f"Deployments are listed for {named_few(strangers)}, which have no fixes.")
    return replace(fixes, ids=names, animal=animal, notes=[*fixes.notes, *notes]).without("not deployed", off)


def _bounds(table: pd.DataFrame, fixes: Fixes, options: Options) -> tuple[Array, Array]:
    """Each deployment's start and end. A time of day may be in a column of its own."""
    found = {
        role: [name for name in table if re.fullmatch(like, bare(name))] for role, like in _HEADINGS.items()
    }
    if not any(found.values()):
        raise InputError(
            f"None of the deployments' columns {list(table)[:40]} is known. Head them 'start' and 'end'."
        )
    bounds = []
    for role, names in found.items():
        cells = table[names[0]] if names else pd.Series(None, table.index, object, name=role)
        if len(names) > 1:
            dates, clocks = ([name for name in names if word in bare(name)] for word in ("date", "time"))
            if len(names) > 2 or len(dates) != 1 or len(clocks) != 1 or dates == clocks:
                raise InputError(f"The deployments' columns {names} could each be the {role}. Keep one.")
            cells = (as_text(table[dates[0]]) + " " + as_text(table[clocks[0]]).fillna("")).rename(dates[0])
        bounds.append(cells)
    # Read together, so that a date in either column can prove the order of day and month.
    both = _instants(
        pd.concat(bounds, ignore_index=True).rename(bounds[0].name),
        fixes,
        options,
        np.repeat([False, True], len(table)),
    )
    return both[: len(table)], both[len(table) :]


def _instants(cells: pd.Series, fixes: Fixes, options: Options, ends: Mask | bool) -> Array:
    """On the fixes' clock. A blank is no bound, and a bare date that `ends` a period is all within it."""
    text = as_text(cells)
    given, dated = text.notna().to_numpy(), fixes.clock in ("timestamps", "dates")
    values = np.where(np.broadcast_to(ends, len(text)), np.inf, -np.inf)
    if not given.any():
        return values
    if dated:
        read, zoned, _ = read_moments(text, options.day_first)
        whole_day = ~text.str.contains(r"\d:\d|\dT\d|\d *[AaPp]\.?[Mm]", na=False).to_numpy()
        read = read + np.where(ends & whole_day, DAY - 1e-3, 0)
        zone = zone_in(str(cells.name)) or (zone_named(options.timezone) if options.timezone else None)
        if fixes.clock == "dates":
            read = read // DAY * DAY
        elif zone:
            read = np.where(zoned, read, to_utc(read, zone, np.arange(len(read))))
    else:
        read = as_ungrouped(text)
    if (unread := given & np.isnan(read)).any():
        wanted = "a date such as 2021-05-14 or 2021-05-14 18:30" if dated else "a number on the fixes' clock"
        raise InputError(f"Cannot read {text[unread].iloc[0]!r} in {cells.name} as a time. Give {wanted}.")
    return np.where(given, read, values)
