"""From a table's time columns to one number per row."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index
from wayfare.errors import InputError
from wayfare.tracks.cells import as_text, extract, mostly, sample
from wayfare.tracks.columns import kind_of
from wayfare.tracks.dates import DAY, read_clocks, read_days, read_moments, seconds_of, split
from wayfare.tracks.names import candidates, plain, rank, unit_in
from wayfare.tracks.numbers import as_numbers, as_ungrouped, decimal_mark
from wayfare.tracks.options import Options
from wayfare.tracks.table import Table
from wayfare.tracks.timezones import to_utc, zone_in, zone_named
from wayfare.tracks.tracks import Clock

_DAY_ZERO = 25569  # a spreadsheet's number for 1 January 1970


@dataclass(frozen=True)
class Times:
    values: Array  # NaN where unreadable
    clock: Clock
    unit: str | None = "s"
    zoned: np.ndarray | bool = False  # whether the values are known to be UTC
    unplaced: np.ndarray | bool = False  # whether a change of the clocks leaves them without one UTC time
    typed: bool = False  # whether they came as objects, among which a date looks like a midnight


def read_times(
    table: Table, roles: Mapping[str, str], animal: Index, mark: str | None, options: Options
) -> Times:
    """Dated times are seconds since 1970 UTC. `mark` is the table's decimal mark."""
    day_first = table.day_first if options.day_first is None else options.day_first
    cells = {role: table.frame[name] for role, name in roles.items()}
    time, date = cells.get("time"), cells.get("date")
    heading = " ".join(roles[role] for role in ("date", "time") if role in roles)
    if day_first is None and (order := re.search("(?i)(dd)\\W?mm\\W?yy|mm\\W?dd\\W?yy", heading)):
        day_first = bool(order[1])
    if "year" in cells or "hour" in cells:
        times = _from_parts(cells, day_first)
    elif time is not None and date is not None:
        times = _from_pair(date, time, animal, day_first, mark)
    elif (column := date if time is None else time) is not None:
        stated = options.time_unit or options.fps or table.time_unit
        times = _from_one(column, day_first, mark, "lon" in roles, dated=not stated)
    else:
        times = Times(row_numbers(animal), "rows", None)
    if times.clock == "numbers" and time is not None and kind_of(time) == "clock":
        _check_one_day(times.values, animal, time)
    if times.clock in ("numbers", "rows"):
        return _with_frame_rate(replace(times, unit=times.unit or table.time_unit), table, options)
    if options.fps:
        raise InputError(
            "The fixes have dates, so --fps does not apply. Leave it out, or name the frames with --time."
        )
    named = zone_named(options.timezone) if options.timezone else None
    zone = zone_in(heading) or named
    if zone is None or times.clock == "dates" or np.all(times.zoned):
        return times
    utc = np.where(times.zoned, times.values, to_utc(times.values, zone, animal))
    return replace(times, values=utc, zoned=True, unplaced=np.isnan(utc) & ~np.isnan(times.values))


def row_numbers(animal: Index) -> Array:
    """The clock where there is none: each animal's rows count from 0."""
    return pd.Series(animal).groupby(animal).cumcount().to_numpy(float)


def _check_one_day(seconds: Array, animal: Index, column: pd.Series) -> None:
    if np.nanmax(seconds, initial=0) < DAY and (pd.Series(seconds).groupby(animal).diff() < -DAY / 2).any():
        raise InputError(
            f"The times of day in column {column.name!r} pass midnight, but no column is known to hold "
            "dates. Head one 'date'."
        )


def _with_frame_rate(times: Times, table: Table, options: Options) -> Times:
    fps = options.fps or (None if options.time else table.fps)
    if not fps:
        return replace(times, unit=options.time_unit or times.unit)
    if times.unit != "frame" and not options.time and (frames := candidates(table.frame, "frame")):
        return Times(as_ungrouped(table.frame[frames[0]]) / fps, "numbers")
    if times.unit not in (None, "frame"):
        raise InputError(
            f"The clock is in {times.unit} and no column numbers the frames, so --fps does not apply."
        )
    return Times(times.values / fps, "numbers")


def _from_one(
    column: pd.Series, day_first: bool | None, mark: str | None, outdoors: bool, dated: bool = True
) -> Times:
    name = str(column.name)
    if pd.api.types.is_datetime64_any_dtype(column):
        zoned = column.dt.tz is not None
        seconds = seconds_of((column.dt.tz_convert(None) if zoned else column).to_numpy())
        return Times(seconds, "timestamps", zoned=zoned, typed=True)
    if pd.api.types.is_timedelta64_dtype(column):
        return Times(column.dt.total_seconds().to_numpy(), "numbers")
    kind = kind_of(column)
    if kind == "clock":
        return Times(_elapsed(column), "numbers")
    if kind == "number":
        numbers = as_numbers(column, decimal_mark(column) or mark)
        unit = "frame" if rank(name, "frame") is not None else unit_in(name)
        return (dated and _dates_in_numbers(numbers, name, outdoors)) or Times(numbers, "numbers", unit)
    seconds, offsets, timed = read_moments(column, day_first)
    return Times(seconds, "timestamps" if timed else "dates", zoned=offsets)


def _elapsed(column: pd.Series) -> Array:
    parts = extract(as_text(column), r"(?P<hours>\d+):(?P<minutes>[0-5]\d):(?P<seconds>[0-5]\d(?:[.,]\d+)?)")
    hours, minutes, seconds = (as_numbers(part.str.replace(",", ".")) for _, part in parts.items())
    elapsed = hours * 3600 + minutes * 60 + seconds
    return elapsed if np.isfinite(elapsed).any() else read_clocks(column)[0]


def _dates_in_numbers(numbers: Array, heading: str, outdoors: bool) -> Times | None:
    """20230514, Unix time or a spreadsheet's day numbers, where the heading or the place suggests dates."""
    name = plain(heading)
    says_date = bool(re.search("date|utc|gmt|lmt|local|acq|fix", name))
    if not (says_date or re.search("stamp|unix|epoch", name) or (outdoors and "time" in name)):
        return None
    known = numbers[np.isfinite(numbers)]
    if not len(known):
        return None
    low, high = np.quantile(known[:: len(known) // 1000 + 1], [0.05, 0.95], method="nearest")
    if says_date and 19_000_000 < low <= high < 21_000_000:
        return Times(read_days(pd.Series(numbers, name=heading).map("{:.0f}".format), None), "dates")
    for shift in (10_000, 1_000_000):  # 202305141830, and with seconds
        if 19_000_000 < low / shift <= high / shift < 21_000_000:
            date, clock = np.divmod(np.where(np.isfinite(numbers), numbers, np.nan), shift)
            days = _days(pd.Series(date, name="date"), None)
            return Times(days + _unpacked(clock * (1_000_000 // shift)), "timestamps")
    for per_second in (1, 1000):
        if 6e8 < low / per_second <= high / per_second < 2.5e9:
            return Times(numbers / per_second, "timestamps", zoned=True)
    if not (20_000 < low <= high < 80_000 and (says_date or (known.round(3) != known).any())):
        return None
    exact = (np.where((numbers > 10_000) & (numbers < 100_000), numbers, np.nan) - _DAY_ZERO) * DAY
    gaps = np.abs(np.diff(exact))
    quick = ((gaps > 0.002) & (gaps < 0.9)).sum() > (
        gaps > 0.002
    ).sum() / 2  # else fractions of a second are only rounding
    return Times(exact.round(3 if quick else 0), "timestamps" if (known % 1).any() else "dates")


def _days(date: pd.Series, day_first: bool | None, mark: str | None = ".") -> Array:
    """The start of each row's day."""
    if pd.api.types.is_datetime64_any_dtype(date):
        return seconds_of(date.dt.tz_localize(None).dt.normalize().to_numpy())
    kind = kind_of(date)
    if kind != "number":
        return read_days(split(date)[0] if kind == "moment" else date, day_first)
    days = _from_one(date, day_first, mark, True)
    return np.full(len(date), np.nan) if days.clock == "numbers" else days.values // DAY * DAY


def _from_pair(
    date: pd.Series, time: pd.Series, animal: Index, day_first: bool | None, mark: str | None
) -> Times:
    if pd.api.types.is_timedelta64_dtype(time):
        return Times(_days(date, day_first, mark) + time.dt.total_seconds().to_numpy(), "timestamps")
    some = sample(time)
    if kind_of(time) != "number":
        seconds, zoned = read_clocks(split(time)[1] if mostly(some, r"\d{4}-.*:.*") else time)
        return Times(_days(date, day_first, mark) + seconds, "timestamps", zoned=zoned)
    alone = _from_one(time, day_first, mark, False)
    if alone.clock != "numbers":
        return alone
    unlabelled = not alone.unit and plain(str(time.name)) != "t"
    if unlabelled and not ((alone.values < 0) | (alone.values >= 1)).any():
        return Times(_days(date, day_first, mark) + np.rint(alone.values * DAY), "timestamps")
    if (unlabelled or some.str.match(r"0\d").any()) and (packed := _packed(alone.values, some)) is not None:
        return Times(_days(date, day_first, mark) + packed, "timestamps")
    spans = pd.Series(alone.values).groupby([animal, pd.factorize(date)[0]]).agg(["min", "max"])
    spans = spans.sort_values("min", kind="stable")
    if (spans["min"] <= spans["max"].groupby(level=0).shift()).any():
        raise InputError(
            f"The numbers in column {time.name!r} start again on each {date.name!r}. "
            f"Write times of day like 13:30, or give --time {date.name!r} to use the dates alone."
        )
    return alone


def _packed(numbers: Array, some: pd.Series) -> Array | None:
    """Seconds after midnight, if the numbers are HHMM or HHMMSS, which may have lost their leading zeros."""
    digits = some.str.extract(r"^(\d*)")[0].str.len().max()
    if not 3 <= digits <= 6:
        return None
    if digits <= 4 and np.nanmax(numbers) <= 2400:
        numbers = np.where(numbers % 1 == 0, numbers * 100, np.nan)
    elif digits <= 4:  # no hour is seen, so these may as well be seconds
        return None
    seconds = _unpacked(numbers)
    return seconds if np.isfinite(seconds).sum() >= max(1, 0.95 * np.isfinite(numbers).sum()) else None


def _unpacked(hhmmss: Array) -> Array:
    hours, rest = np.divmod(np.where((hhmmss >= 0) & (hhmmss <= 240_000), hhmmss, np.nan), 10_000)
    minutes, seconds = np.divmod(rest, 100)
    return np.where((minutes < 60) & (seconds < 60), hours * 3600 + minutes * 60 + seconds, np.nan)


def _from_parts(cells: Mapping[str, pd.Series], day_first: bool | None) -> Times:
    """A date or a time that is spread over columns, as ATS collars write them."""

    def number(role: str, low: int, beyond: int) -> Array:
        values = as_numbers(cells[role])
        return np.where((values >= low) & (values < beyond), values, np.nan)

    if "date" in cells:
        days = _days(cells["date"], day_first)
    else:
        year = number("year", 0, 3000)
        year = year + np.where(year < 69, 2000, np.where(year < 100, 1900, 0))
        monthly = "month" in cells and "day" in cells
        month = number("month", 1, 13) if monthly else 1
        day = number(
            "day" if monthly else "day of year" if "day of year" in cells else "day",
            1,
            32 if monthly else 367,
        )
        written = pd.Series(year * 10_000 + month * 100 + (day if monthly else 1))
        days = _days(written.rename("date"), None) + (0 if monthly else (day - 1) * DAY)
    if "hour" not in cells:
        return Times(days, "dates")
    for role, beyond, seconds in (("hour", 25, 3600), ("minute", 60, 60), ("second", 61, 1)):
        if role in cells:
            days = days + number(role, 0, beyond) * seconds
    return Times(days, "timestamps")
