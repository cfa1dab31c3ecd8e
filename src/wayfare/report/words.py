"""Numbers and lists as people write them. The command line starts with this, so it imports nothing heavy."""

import math
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

_DURATIONS = {"d": 86400, "h": 3600, "min": 60}


class Table(NamedTuple):
    title: str
    header: list[str]
    rows: list[list[str]]
    left: set[int]  # the columns of words


def figure(value: float, digits: int = 3) -> str:
    if not math.isfinite(value):
        return "-"
    places = digits - 1 - math.floor(math.log10(abs(value))) if value else 0
    return f"{value:,.{max(places, 0)}f}" if -7 < places < 5 + digits else f"{value:.{digits - 1}e}"


def interval(estimate: float, low: float, high: float) -> str:
    """To three digits, or as many as tell its ends apart."""
    digits = next((n for n in range(3, 9) if figure(low, n) != figure(high, n)), 3)
    middle, start, end = (figure(value, digits) for value in (estimate, low, high))
    return "-" if math.isnan(estimate) else f"{middle} ({start} to {end})"


def estimate(row: Any) -> str:
    """A row of a summary, as its median and interval with their unit."""
    return f"{interval(row['q50'], row['q2.5'], row['q97.5'])} {row.get('unit', '')}".rstrip()


def time_scale(length: float, unit: str) -> tuple[str, int]:
    """The unit that suits a length of time, and its size in `unit`."""
    return next((pair for pair in _DURATIONS.items() if unit == "s" and length >= pair[1]), (unit, 1))


def duration(length: float, unit: str) -> str:
    name, size = time_scale(length, unit)
    return f"{length / size:,.6g} {name}" if length % size == 0 else f"{figure(length / size)} {name}"


def percent(share: float) -> str:
    """Never rounded to all or none."""
    if 0 < share < 0.005:
        return "under 1%"
    return "over 99%" if 0.995 <= share < 1 - 1e-9 else f"{share:.0%}"


def counted(count: int, thing: str, things: str = "") -> str:
    return f"{count:,} {thing if count == 1 else things or thing + 's'}"


def listed(items: Iterable[str], most: int = 6) -> str:
    names = list(items)
    if len(names) > most:
        names = [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def tallied(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())


def printable(text: object) -> str:
    """With control codes spelt out."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in str(text))
