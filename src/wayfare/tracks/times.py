"""From time columns to one number per row."""

import numpy as np
import pandas as pd

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.tracks.columns import plain
from wayfare.tracks.table import as_numbers, as_text
from wayfare.tracks.tracks import Clock

_DAY = 86400
_DAY_AND_MONTH = r"^(\d{1,2})[/.-](\d{1,2})[/.-](\d{4}|\d{2})\b(.*)"
_WHOLE_DATE = r"\d{4}[-/.]\d+[-/.]\d|\d+\W*[A-Za-z]{3,}\W*\d{2}|[A-Za-z]{3,}\W+\d+\W+\d{4}"
_TIME_OF_DAY = r"\d+:\d\d(:\d\d([.,]\d+)?)?\s*([AaPp]\.?[Mm]\.?|Z|UTC|[-+]\d\d:?\d\d)?"
_NUMBER = r"[-+]?[\d\s,]*\.?[\d,]+([eE][-+]?\d+)?"


def read_times(
    time: pd.Series | None, date: pd.Series | None, day_first: bool | None
) -> tuple[Array, Clock, bool]:
    """The times (NaN where unreadable), their kind, and whether they are known to be in seconds."""
    column = date if time is None else time
    assert column is not None
    if date is not None and _mostly(column, _TIME_OF_DAY):
        column = (as_text(date) + " " + as_text(column)).rename(date.name)
    if pd.api.types.is_timedelta64_dtype(column) or _mostly(column, r"\d+:\d\d:\d\d([.,]\d+)?"):
        elapsed = pd.to_timedelta(as_text(column).str.replace(",", "."), errors="coerce")
        return elapsed.dt.total_seconds().to_numpy(), "numbers", True
    if pd.api.types.is_datetime64_any_dtype(column):
        seconds = _seconds(pd.to_datetime(column, utc=True))
    elif pd.api.types.is_numeric_dtype(column) or _mostly(column, _NUMBER):
        numbers = as_numbers(column)
        if (dated := _dates_in_numbers(numbers, column)) is None:
            return numbers, "numbers", False
        seconds = dated
    else:
        seconds = _read_dates(column, day_first)
    return seconds, "timestamps" if np.nansum(seconds % _DAY) else "dates", True


def _mostly(column: pd.Series, pattern: str) -> bool:
    return bool(as_text(column.head(1000)).dropna().str.fullmatch(pattern).mean() > 0.5)


def _dates_in_numbers(numbers: Array, column: pd.Series) -> Array | None:
    """Under a heading that says date: 20230514, or a spreadsheet's day numbers."""
    name, known = plain(str(column.name)), numbers[np.isfinite(numbers)]
    if name not in ("date", "datetime", "timestamp") or not len(known):
        return None
    if name == "date" and 19_000_000 < known.min() <= known.max() < 22_000_000:
        return _read_dates(pd.Series(numbers, name=column.name).map("{:.0f}".format), None)
    if 20_000 < known.min() <= known.max() < 80_000 and (
        name != "timestamp" or (known.round(3) != known).any()
    ):
        return np.rint((numbers - 25569) * _DAY)
    return None


def _seconds(instants: pd.Series) -> Array:
    return (instants - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()


def _read_dates(column: pd.Series, day_first: bool | None) -> Array:
    """Each distinct text is read once. A time without an offset is UTC."""
    code, distinct = pd.factorize(column, use_na_sentinel=False)
    text = as_text(pd.Series(distinct))
    seconds = _seconds(pd.to_datetime(text, format="ISO8601", utc=True, errors="coerce")).copy()
    seconds[~(text.str.len() >= 8)] = np.nan  # a bare year or month is no fix time
    if (rest := text[np.isnan(seconds)].dropna()).size:
        rest = _year_first(rest, day_first, str(column.name))
        rest = rest[rest.str.contains(_WHOLE_DATE)]
        seconds[rest.index] = _seconds(pd.to_datetime(rest, format="mixed", utc=True, errors="coerce"))
    return seconds[code]


def _year_first(text: pd.Series, day_first: bool | None, name: str) -> pd.Series:
    """Rewrite dates such as 13/04/2022, in the order that is stated or that some date proves."""
    parts = text.str.extract(_DAY_AND_MONTH).dropna()
    if parts.empty:
        return text
    if day_first is None:
        day_first, month_first = ((parts[i].astype(int) > 12).any() for i in (0, 1))
        if day_first == month_first and (parts[0].astype(int) != parts[1].astype(int)).any():
            raise InputError(
                f"Column {name!r} has an ambiguous day/month order, as in {text[parts.index[0]]!r}. "
                "State it with --day-first or --month-first."
            )
    year = parts[2].astype(int)
    year = year.mask(year < 100, year + np.where(year < 69, 2000, 1900)).astype("str")
    day, month = (parts[0], parts[1]) if day_first else (parts[1], parts[0])
    rewritten = (year + "-" + month + "-" + day + parts[3]).where(month.astype(int) <= 12, "")
    return rewritten.reindex(text.index).fillna(text)
