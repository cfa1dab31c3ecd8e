"""Which column is which."""

import re

import numpy as np
import pandas as pd

from wayfare.errors import InputError, unknown
from wayfare.tracks.cells import filled_cells, mostly, sample
from wayfare.tracks.dates import TIME_FIRST
from wayfare.tracks.names import bare, candidates, matching, pick, plain, rank, words
from wayfare.tracks.numbers import as_ungrouped
from wayfare.tracks.options import Options
from wayfare.tracks.table import NoFixes, Table

_NUMBER = r"[-+]?[\d\s,.']*\d\.?([eE][-+]?\d+)?"
_DATE_IN_DIGITS = r"\d+\.\d\d?\.(\d\d?|\d{4})|[\d.]{8,10},? +\d{5,6}"
_TIME_OF_DAY = r"(18\d\d\S+[ T]|1900-01-0\d[ T])?\d+(:\d.*| ?[AaPp]\.?[Mm]\.?)"  # spreadsheets add day zero
_WRITTEN_DATE = r"\d{1,4}[-/.](\d\d?|[A-Za-z]{3})[-/.]\d{2,4}([ T]\d+:.*)?|" + TIME_FIRST
_CALENDAR = {
    "year": "year|yr",
    "month": "month",
    "day": "day",
    "day of year": "julianday|julian|doy|yday|dayofyear",
    "hour": "hours?|hr",
    "minute": "minutes?|min",
    "second": "seconds?|sec",
}


def find_roles(table: Table, options: Options) -> dict[str, str]:
    """Map roles to columns: id; x, y or lon, lat; and time, date or the parts of a date."""
    frame, known = table.frame, dict(table.roles)
    for role in ("x", "y", "id", "time"):
        if (wanted := getattr(options, role)) is not None and (wanted or role in ("id", "time")):
            if role == "x" and not matching(frame, wanted):
                raise NoFixes(*unknown("column", wanted, frame).args)
            known[role] = pick(frame, wanted) if wanted else None
    rest = frame[[name for name in frame if name not in known.values()]]
    if table.headless and not known.get("x"):
        raise NoFixes(
            f"There is no header to say which of the {frame.shape[1]} columns hold the coordinates. "
            "Name columns by number, as in --id 1 --time 2 --x 3 --y 4, or add a header."
        )
    place = _place(rest, known, table.degrees if options.degrees is None else options.degrees)
    animal = known["id"] if "id" in known else _animal(rest)
    return ({"id": animal} if animal else {}) | _clock(frame, rest, known, table.headless) | place


def filled(frame: pd.DataFrame, role: str) -> list[str]:
    """The columns that could have the role, best first, but for empty ones if there are others."""
    names = candidates(frame, role)
    return [name for name in names if len(names) == 1 or len(sample(frame[name]))] or names[:1]


def _best(frame: pd.DataFrame, names: list[str], role: str) -> str | None:
    for other in names[1:]:
        if bare(other) == bare(names[0]) and not frame[other].equals(frame[names[0]]):
            flag = {"lon": "x", "lat": "y"}.get(role, role)
            raise InputError(
                f"The columns {names[0]!r} and {other!r} could each be {role}. Name one with --{flag}."
            )
    return names[0] if names else None


def _place(frame: pd.DataFrame, known: dict[str, str | None], degrees: bool | None) -> dict[str, str]:
    x, y = known.get("x"), known.get("y")
    if not (x and y):
        pairs = [
            pair for pair in (("lon", "lat"), ("x", "y")) if all(candidates(frame, role) for role in pair)
        ]
        if not pairs:
            raise NoFixes(
                f"Found no coordinates among the columns {list(frame)[:40]}. Name them with --x and --y."
            )
        pair = next((pair for pair in pairs if len(sample(frame[filled(frame, pair[0])[0]]))), pairs[0])
        x, y = (str(_best(frame, filled(frame, role), role)) for role in pair)
    axes = {_axis(x): x, _axis(y): y}
    if set(axes) == {"lon", "lat"} and degrees is not False:
        return {role: axes[role] for role in ("lon", "lat")}
    return {"lon": x, "lat": y} if degrees else {"x": x, "y": y}


def _axis(name: str) -> str:
    """Whether a heading speaks of longitude or of latitude, as 'argos.lat1' does."""
    spoken = [name, *(word.rstrip("0123456789") for word in words(name))]
    return next((role for role in ("lon", "lat") if any(rank(word, role) is not None for word in spoken)), "")


def _animal(frame: pd.DataFrame) -> str | None:
    names = filled(frame, "id")
    if names[1:] and plain(names[0]) == "id" and frame[names[0]].is_unique and not frame[names[1]].is_unique:
        names = names[1:]  # this 'id' only numbers the rows
    if names and (len(sample(frame[names[0]])) or plain(names[0]) != "animalid"):
        return _best(frame, names, "id")
    return None


def kind_of(column: pd.Series) -> str:
    """Whether a time column holds a 'number', a 'clock' (a time of day), a 'date' or a whole 'moment'."""
    if pd.api.types.is_numeric_dtype(column):
        return "number"
    some = sample(column, 100 if column.dtype.kind == "M" else 1000)  # times are slow to write
    if mostly(some, TIME_FIRST):
        return "moment"
    if pd.api.types.is_timedelta64_dtype(column) or mostly(some, _TIME_OF_DAY):
        return "clock"
    if mostly(some, _NUMBER) and not mostly(some, _DATE_IN_DIGITS):
        return "number"
    return "moment" if some.str.contains(r"\d:\d|\dT\d").any() else "date"


def _zone(name: str) -> int:
    """0 for UTC, 2 for local time, and 1 if the heading does not say."""
    return 2 if re.search("local|lmt", plain(name)) else 0 if re.search("utc|gmt", plain(name)) else 1


def _clock(
    frame: pd.DataFrame, rest: pd.DataFrame, known: dict[str, str | None], headless: bool
) -> dict[str, str]:
    stated = known.get("time")
    if "time" in known and not stated:
        return {}
    kinds = {name: kind_of(frame[name]) for name in [*filled(rest, "time"), *([stated] if stated else [])]}
    kinds |= {name: "date" for name in rest if plain(name) == "day" and _dated(rest[[name]])}
    dates = [name for name in kinds if "date" in bare(name) and "time" not in bare(name)]
    dates += [name for name in kinds if kinds[name] == "date" and name not in dates]

    def merit(name: str) -> tuple[int, ...]:
        """Whole moments come first; then UTC, and then the time of the fix itself."""
        whole = kinds[name] == "moment" or (kinds[name] == "clock" and bool(dates))
        lesser = 0 if whole else 2 if name in dates else 3 if plain(name) == "fixtime" else 1
        own = 0 if re.search("fix|gps", plain(name)) else 1 if "acq" in plain(name) else 2
        return lesser, _zone(name), own, name in dates, rank(name, "time") or 0, "stamp" not in plain(name)

    order = sorted(kinds, key=merit)
    best = stated or _best(frame, [name for name in order if merit(name) == merit(order[0])], "time")
    if not stated and (best is None or merit(best)[0]):
        parts = {
            role: name
            for role, pattern in _CALENDAR.items()
            for name in rest
            if re.fullmatch(pattern, bare(name))
        }
        if "year" in parts and parts.keys() & {"day", "day of year"} and ("hour" in parts or best is None):
            return parts
        if dates and "hour" in parts and (best in dates or plain(str(best)) == "fixtime"):
            return {"date": min(dates, key=merit)} | {
                r: parts[r] for r in ("hour", "minute", "second") if r in parts
            }
    if best is None:
        return _no_clock(rest, headless)
    if best in dates:  # even if it was named, its time of day is in the column of the same name
        twin = [name for name in frame if plain(name) == plain(best).replace("date", "time") != plain(best)]
        return {"date": best} | ({"time": twin[0]} if twin and kind_of(frame[twin[0]]) == "clock" else {})
    if kinds[best] != "moment":
        dates = [
            name for name in frame if plain(name) == plain(best).replace("time", "date") != plain(best)
        ] or [name for name in sorted(dates, key=merit) if {_zone(name), _zone(best)} != {0, 2}]
        if not dates and not stated and kinds[best] == "clock" and (dated := _dated(rest)):
            raise InputError(
                f"The column {dated[0]!r} may hold the dates that go with {best!r}. "
                f"Head it 'date', or give --time {best!r} to do without."
            )
        return ({"date": dates[0]} if dates else {}) | {"time": best}
    return {"time": best}


def _no_clock(frame: pd.DataFrame, headless: bool) -> dict[str, str]:
    if frames := candidates(frame, "frame"):
        return {"time": frames[0]}
    likely = [name for name in frame if re.search("time|date", plain(name))] or _dated(frame)
    if headless and len(likely) == 1 and kind_of(frame[likely[0]]) == "moment":
        return {"time": likely[0]}
    if headless:
        likely += [name for name, column in frame.items() if name not in likely and rises(column)]
    if likely:
        raise InputError(
            f"Cannot tell whether one of the columns {likely} is the time of the fix. "
            "Name it with --time, or give --time '' if rows are consecutive steps."
        )
    return {}


def _dated(frame: pd.DataFrame) -> list[str]:
    return [
        name
        for name, column in frame.items()
        if column.dtype.kind not in "biuf" and _mostly_dates(filled_cells(column, 100))
    ]


def _mostly_dates(cells: list[str]) -> bool:
    return sum(bool(re.fullmatch(_WRITTEN_DATE, cell)) for cell in cells) > len(cells) / 2


def rises(column: pd.Series) -> bool:
    """Whether the first numbers nearly always go up when they change, as a clock's do."""
    changes = np.diff(as_ungrouped(column.head(1000)))
    return bool((changes > 0).sum() > 4 * (changes < 0).sum())
