"""From written dates and times of day to seconds."""

import calendar
import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from wayfare.arrays import Array, Mask
from wayfare.errors import InputError
from wayfare.tracks.cells import arrow, as_text, distinct, extract, sample
from wayfare.tracks.numbers import cast

DAY = 86400
_SPACES = "[\xa0\u202f\u2009]"
_ENGLISH = "january february march april may june july august september october november december"
_MONTHS = {name[:n]: i + 1 for i, name in enumerate(_ENGLISH.split()) for n in (3, 4, 9)}
_ZONES = {"": 0, "Z": 0, "UTC": 0, "GMT": 0, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "SAST": 2}
_ZONES |= {
    "EST": -5,
    "EDT": -4,
    "CDT": -5,
    "MST": -7,
    "MDT": -6,
    "PST": -8,
    "PDT": -7,
    "AEST": 10,
    "AEDT": 11,
}
_CLOCK = (
    r"(?P<hour>\d{1,2})(?::(?P<minute>\d\d?)(?::(?P<second>\d\d?(?:[.,]\d+)?))?)?"
    r" *(?:(?P<half>[AP])\.? ?M\.?)?"
    r" *(?P<zone>[A-Z]*) *(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
)
# 00:44:01 12-Sep-2021, as Wildlife Computers writes; and Sun Sep 12 00:44:01 2021.
TIME_FIRST = r"(\d\d?:[\d:.]+(?: ?[AaPp][Mm])?(?: UTC| GMT|Z)?),? +(\w+[-/. ]\w+[-/. ,]+\d{2,4})"
_YEAR_LAST = r"([A-Za-z]{3} +[A-Za-z]{3} +\d\d?) (\d\d:[\d:.]+(?: [A-Z]+)?) (\d{4})"
_MOMENT = (
    r"(?P<date>.*?\d)(?:(?:T|_|,? +)(?P<clock>\d\d?(?::\d| *[AP]\.?M).*)"
    r"|(?:T|,? +)(?P<packed>\d{5,6}(?:[-+.Z].*)?))?"
)


def read_moments(column: pd.Series, day_first: bool | None) -> tuple[Array, Mask, bool]:
    """Seconds since 1970 or NaN, whether each has an offset from UTC, and whether any has a time of day."""
    for zone in (None, "UTC"):
        if (instants := cast(column, pa.timestamp("us", zone))) is not None:
            timed = any((as_text(cells).str.len() > 10).any() for cells in (column.head(100), column))
            return seconds_of(instants), np.full(len(column), bool(zone)), timed
    if (found := _read_padded(column, day_first)) is not None:
        return found, np.zeros(len(column), bool), True
    date, clock = split(column)
    seconds, zoned = read_clocks(clock.fillna("0:00"))
    return read_days(date, day_first) + seconds, zoned, bool(clock.notna().any())


def _read_padded(column: pd.Series, day_first: bool | None) -> Array | None:
    """Like 14.05.2023 18:30, as large files have them: Arrow reads the clocks, and each date is read once."""
    some = sample(column, 100)
    if not (len(some) and some.str.fullmatch(r"[\d./-]{10} \d\d:[\d:.]+").all()):
        return None
    clocks = cast(column, pa.timestamp("us"), lambda text: pc.utf8_replace_slice(text, 0, 10, "1970-01-01"))
    if clocks is None:
        return None
    dates = (pc.utf8_slice_codeunits(chunk, 0, 10).dictionary_encode() for chunk in arrow(column).chunks)
    return read_days(pa.chunked_array(dates).to_pandas().rename(column.name), day_first) + seconds_of(clocks)


def seconds_of(instants: np.ndarray) -> Array:
    per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[np.datetime_data(instants.dtype)[0]]
    seconds = instants.view(np.int64) / per_second
    seconds[np.isnat(instants)] = np.nan
    return seconds


def split(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    """The date and the time of day, if there is one."""
    if sample(column).str.fullmatch(r"[\d./-]{6,10} \d\d?:.*").all():
        halves = pc.list_slice(
            pc.split_pattern(arrow(column), " ", max_splits=1), 0, 2, return_fixed_size_list=True
        )
        date, clock = (pc.list_element(halves, i).to_pandas().set_axis(column.index) for i in (0, 1))
        if distinct(date)[1].str.fullmatch(r"[\d./-]{6,10}|NA", na=True).all():
            return date.rename(column.name), clock
    text = as_text(column).str.replace(_SPACES, " ", regex=True)
    for form, usual in ((TIME_FIRST, r"\2 \1"), (_YEAR_LAST, r"\1 \3 \2")):
        if sample(text).str.fullmatch(form).any():
            text = text.str.replace(f"^{form}$", usual, regex=True)
    parts = extract(text, _MOMENT).replace("", None)
    packed = parts["packed"].str.replace(r"^(\d\d?)(\d\d)(\d\d)", r"\1:\2:\3", regex=True)
    return parts["date"].rename(column.name), parts["clock"].fillna(packed)


def read_clocks(column: pd.Series) -> tuple[Array, Mask]:
    """Seconds after midnight, less any offset from UTC, and whether there was one."""
    code, values = distinct(column)
    instants = cast("1970-01-01 " + values.astype("str"), pa.timestamp("us"))
    if instants is not None and values.astype("str").str.contains(":", na=True).all():
        return seconds_of(instants)[code], np.zeros(len(code), bool)
    parts = extract(as_text(values).str.replace(_SPACES, " ", regex=True), _CLOCK)
    hour, minute, second, hours, minutes = (
        cast(parts[name].replace("", "0").str.replace(",", "."), pa.float64())
        for name in ("hour", "minute", "second", "hours", "minutes")
    )
    half, zone = parts["half"].str.upper(), parts["zone"].str.upper()
    twelve, signed = half.isin(["A", "P"]).to_numpy(), parts["sign"].isin(["+", "-"]).to_numpy()
    seconds = np.where(twelve, hour % 12 + 12 * (half == "P"), hour) * 3600 + minute * 60 + second
    valid = (seconds <= DAY) & (minute < 60) & (second < 61) & (hours <= 14)
    valid &= np.where(twelve, hour <= 12, parts["minute"] != "")
    offset = np.where(parts["sign"] == "-", -1, 1) * (hours * 3600 + minutes * 60)
    offset = np.where(signed, offset, zone.map(_ZONES).to_numpy(float) * 3600)
    return np.where(valid, seconds - offset, np.nan)[code], (signed | (zone.str.len() > 0).to_numpy())[code]


def read_days(column: pd.Series, day_first: bool | None) -> Array:
    """The second at which each date starts. 03/04/2022 is read in the order that is stated or proved."""
    code, values = distinct(column)
    texts = as_text(values).fillna("").tolist()
    fields = [_fields(text) for text in texts]
    days = np.array([_settled(*field) if field else np.nan for field in fields])
    unsettled = [(i, *map(int, field)) for i, field in enumerate(fields) if field and _unsettled(*field)]
    if unsettled:
        days[[i for i, *_ in unsettled]] = _in_order(unsettled, texts, day_first, str(column.name))
    return days[code]


def _fields(text: str) -> tuple[str, str, str] | None:
    if re.fullmatch(r"(19|20)\d{6}", text, re.ASCII):
        return text[:4], text[4:6], text[6:]
    text = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*|(?<=\d)(st|nd|rd|th)\b", "", text.lower())
    fields = re.findall(r"[0-9]+|[^\W\d_]+", text)
    known = len(fields) == 3 and all(f in _MONTHS or re.fullmatch(r"\d\d?|\d{4}", f) for f in fields)
    return (fields[0], fields[1], fields[2]) if known else None


def _unsettled(a: str, b: str, c: str) -> bool:
    return (a + b + c).isdigit() and len(a) <= 2 and len(b) <= 2 and len(c) > 1


def _settled(a: str, b: str, c: str) -> float:
    """A date that has its year first, or names its month."""
    year, month, day = (a, b, c) if len(a) == 4 and a.isdigit() else (c, a, b) if a in _MONTHS else (c, b, a)
    if _unsettled(a, b, c) or not (year + day).isdigit() or len(year) < 2:
        return np.nan
    return _start(int(year), _MONTHS.get(month) or int(month), int(day))


def _start(year: int, month: int, day: int) -> float:
    year += 0 if year >= 100 else 2000 if year < 69 else 1900
    if not (year >= 1000 and 1 <= month <= 12 and 1 <= day <= calendar.monthrange(year, month)[1]):
        return np.nan
    return calendar.timegm((year, month, day, 0, 0, 0))


def _in_order(dates: list[tuple[int, ...]], texts: list[str], day_first: bool | None, name: str) -> Array:
    readings = {
        True: np.array([_start(c, b, a) for _, a, b, c in dates]),
        False: np.array([_start(c, a, b) for _, a, b, c in dates]),
    }
    proofs = {
        order: texts[dates[only.argmax()][0]]
        for order in readings
        if (only := np.isfinite(readings[order]) & np.isnan(readings[not order])).any()
    }
    if len(proofs) == 2 and day_first is None:
        raise InputError(
            f"Column {name!r} has an ambiguous day/month order: {proofs[True]!r} has the day first, and "
            f"{proofs[False]!r} the month. Mend the wrong ones, or give --day-first or --month-first."
        )
    if day_first is not None:
        if list(proofs) == [not day_first]:
            flag = "--day-first" if day_first else "--month-first"
            raise InputError(f"The date {proofs[not day_first]!r} in column {name!r} contradicts {flag}.")
        return readings[day_first]
    example = texts[dates[0][0]]
    if not proofs and not np.array_equal(readings[True], readings[False], equal_nan=True):
        raise InputError(
            f"Column {name!r} has an ambiguous day/month order, as in {example!r}. "
            "State it with --day-first or --month-first."
        )
    days = readings[False not in proofs]
    year_first = np.array([_start(a, b, c) for _, a, b, c in dates])
    if np.ptp(year_first) < np.ptp(days):  # 23/05/14, 23/05/15 are more likely days than years apart
        raise InputError(
            f"Column {name!r} may have the year first, as in {example!r}. "
            "Save it with four-digit years, or give --day-first or --month-first."
        )
    return days
