"""The column names that collars, trackers and people use, in any case or punctuation."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from wayfare.errors import InputError, unknown

_CREATURES = "bird|fish|deer|elk|wolf|bear|seal|turtle|whale|shark|cow|sheep|goat|bat|mouse|rat|fly|bee"
_DEGREES = "(?:location|gps|decimal|fix|position)?(?:{})(?:deg|degs|degrees|dd|decimal|decdeg|wgs84)*"
_PLACE = "(?:utm|gps|pos|position|location|coord|coordinate|centroid|center|centre)?"
_PLANAR = _PLACE + "(?:{})" + _PLACE + "(?:m|km|cm|mm|px|pixels?)?"
_TIME_WORDS = "date|time|stamps?|and|of|fix|gps|acq|acquisition|location|position|study|utc|gmt|local|lmt"

# Patterns for each role, best first.
_NAMES = {
    "id": [
        "individuallocalidentifier",
        "animalid|idanimal",
        "animal|animalname",
        "individualid",
        "individuals?|individualname",
        f"(?:{_CREATURES}|subject|indiv|ind)(?:id|name)",
        "id",
        "trackid",
        "track",
        "subject|(?:band|ring)(?:id|no|number)?",
        "devicename",
        "collarid|idcollar",
        "collar",
        "taglocalidentifier",
        "tagid",
        "tag",
        "(?:collar|tag|device)(?:serial)?(?:id|no|number|name)?|ptt(?:id)?|deployid|ctn",
        f"{_CREATURES}|name",
    ],
    "time": [
        f"(?=.*(?:date|time|utc|gmt))(?:{_TIME_WORDS}|unix|epoch)+(?:s|ms|sec|seconds|min)?",
        "t|ts",
        "seconds",
    ],
    "frame": ["frames?(?:idx|index|id|no|number)?"],
    "lon": ["locationlong", *(_DEGREES.format(name) for name in ("longitude", "lon", "long", "lng"))],
    "lat": ["locationlat", *(_DEGREES.format(name) for name in ("latitude", "lat"))],
    "x": ["x", "easting", _PLANAR.format("(?:utm)?easting|utme(?:ast)?"), _PLANAR.format("x")],
    "y": ["y", "northing", _PLANAR.format("(?:utm)?northing|utmn(?:orth)?"), _PLANAR.format("y")],
    "confidence": ["confidence|likelihood|probability|score"],
}
_UNITS = {"pixel": "px", "pixels": "px", "sec": "s", "seconds": "s", "metres": "m", "meters": "m"} | {
    unit: unit for unit in ("km", "m", "cm", "mm", "px", "s", "ms", "min", "h")
}


@lru_cache(4096)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def bare(name: str) -> str:
    """Without a remark in brackets or an offset from UTC either."""
    return plain(re.sub(r"[(\[].*?[)\]]|(?i:(?<=utc|gmt)) ?[-+][\d:]+", "", name))


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def unit_in(name: str) -> str | None:
    """The unit that ends a heading such as 'X [mm]'."""
    return _UNITS.get(["", *words(name)][-1])


@lru_cache(4096)
def rank(name: str, role: str) -> int | None:
    """How well the name fits the role, from 0 for the best; None if it does not."""
    name = bare(name)
    if len(name) > 60:
        return None
    return next((i for i, pattern in enumerate(_NAMES[role]) if re.fullmatch(pattern, name)), None)


def roles_among(cells: Iterable[str]) -> set[str]:
    return {role for cell in set(cells) for role in _NAMES if rank(cell, role) is not None}


def candidates(header: Iterable[str], role: str) -> list[str]:
    """The columns that could have the role, best first."""
    ranks = {name: place for name in header if (place := rank(name, role)) is not None}
    return sorted(ranks, key=ranks.__getitem__)


def matching(names: Iterable[str], wanted: str) -> list[str]:
    """The names that are `wanted`: exactly, else but for case and punctuation, else but for brackets too."""
    names = list(names)
    return (
        [name for name in names if name == wanted]
        or [name for name in names if plain(name) == plain(wanted)]
        or [name for name in names if bare(name) == plain(wanted)]
    )


def pick(names: Iterable[str], wanted: str, what: str = "column") -> str:
    """The one name that the user means."""
    names = list(names)
    matches = matching(names, wanted)
    if not matches:
        raise unknown(what, wanted, names)
    if len(matches) > 1:
        raise InputError(
            f"{' and '.join(map(repr, matches))} could each be the {what} {wanted!r}. Spell it out."
        )
    return matches[0]


def rivals_export(name: str) -> bool:
    """Whether a covariate of this name could be taken for the id, time or place of tracks that we wrote."""
    animal, ours = rank(name, "id"), _NAMES["id"].index("id")
    clock = rank(name, "time") == 0 and not re.search("local|lmt", plain(name))
    return (
        clock
        or (animal is not None and animal <= ours)
        or bare(name) in ("x", "y")
        or bool(roles_among([name]) & {"lon", "lat"})
    )
