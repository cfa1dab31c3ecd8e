"""The column names that collars, trackers and people use, in any case or punctuation."""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from wayfare.errors import InputError, unknown

_CREATURES = "bird|fish|deer|elk|wolf|bear|seal|turtle|whale|shark|cow|sheep|goat|bat|mouse|rat|fly|bee"
_DEGREES = (
    "(?:location|gps|decimal|fix|position|mostlikely)?(?:{})(?:deg|degs|degrees|dd|decimal|decdeg|wgs84)*"
)
_PLACE = "(?:utm|gps|pos|position|location|coord|coordinate|centroid|center|centre)?"
_PLANAR = _PLACE + "(?:{})" + _PLACE + "(?:m|km|cm|mm|px|pixels?)?"
_TIME_WORDS = (
    "date|time|stamps?|and|of|fix|gps|acq|acquisition|location|loc|pass|position|study|utc|gmt|local|lmt"
)

# Patterns for each role, best first.
_NAMES = {
    "id": [
        "individuallocalidentifier|indident|individu1",  # a shapefile's headings have ten letters
        "animalid|idanimal",
        "animal|animalname",
        "individualid",
        "individuals?|individualname",
        f"(?:{_CREATURES}|subject|indiv|ind)(?:id|name)",
        "trackfixed",  # trackR's tracks after correction
        "id",
        "trackid",
        "track",
        "subject|(?:band|ring)(?:id|no|number)?",
        "devicename|deployid",
        "collarid|idcollar",
        "collar",
        "taglocalidentifier|tagident",
        "tagid",
        "tag",
        "(?:collar|tag|device|transmitter|logger|ptt)(?:serial)?(?:id|code|name)?(?:no|number)?",
        "ctn|platformid(?:no)?",
        f"{_CREATURES}|name",
    ],
    "time": [
        f"(?=.*(?:date|time|utc|gmt))(?:{_TIME_WORDS}|unix|epoch)+(?:s|ms|sec|seconds|min)?",
        "t|ts|ddate",
        "seconds",
    ],
    "frame": ["frames?(?:idx|index|id|no|number)?"],
    "lon": ["locationlong", *(_DEGREES.format(name) for name in ("longitude", "lon", "long", "lng"))],
    "lat": ["locationlat", *(_DEGREES.format(name) for name in ("latitude", "lat"))],
    "x": ["x", "easting", _PLANAR.format("(?:utm)?easting|utme(?:ast)?"), _PLANAR.format("x")],
    "y": ["y", "northing", _PLANAR.format("(?:utm)?northing|utmn(?:orth)?"), _PLANAR.format("y")],
    "confidence": ["confidence|likelihood|probability|score"],
}
_RANKS = {
    role: re.compile("|".join(f"(?P<_{i}>{pattern})" for i, pattern in enumerate(patterns)))
    for role, patterns in _NAMES.items()
}
_UNITS = (
    {
        "pixel": "px",
        "pixels": "px",
        "sec": "s",
        "seconds": "s",
    }
    | {
        f"{prefix}{metre}": unit
        for prefix, unit in (("kilo", "km"), ("", "m"), ("centi", "cm"), ("milli", "mm"))
        for metre in ("metre", "metres", "meter", "meters")
    }
    | {unit: unit for unit in ("km", "m", "cm", "mm", "px", "s", "ms", "min", "h")}
)


@lru_cache(65_536)
def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


@lru_cache(65_536)
def bare(name: str) -> str:
    """Without a remark in brackets or an offset from UTC either."""
    return plain(re.sub(r"[(\[].*?[)\]]|(?i:(?<=utc|gmt)) ?[-+][\d:]+", "", name))


def words(name: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def on_grid(name: str) -> bool:
    """Whether a heading speaks of a map's grid, as 'Easting' and 'UTM X' do."""
    return bool(re.search("easting|northing|utm", plain(name)))


def unit_in(name: str) -> str | None:
    """The unit that ends a heading such as 'X [mm]'."""
    return _UNITS.get(["", *words(name)][-1])


def rank(name: str, role: str) -> int | None:
    """How well the name fits the role, from 0 for the best; None if it does not."""
    name = bare(name)
    found = _RANKS[role].fullmatch(name) if len(name) <= 60 else None
    return int(str(found.lastgroup)[1:]) if found else None


def roles_among(cells: Iterable[str]) -> set[str]:
    return {role for cell in set(cells) for role in _NAMES if rank(cell, role) is not None}


def candidates(header: Iterable[str], role: str) -> list[str]:
    """The columns that could have the role, best first."""
    ranks = {name: place for name in header if (place := rank(name, role)) is not None}
    return sorted(ranks, key=ranks.__getitem__)


def matching(names: Iterable[str], wanted: str) -> list[str]:
    """The names that are `wanted`: exactly, else but for case and punctuation, else but for brackets too.

    Failing those, a number counts the names from 1.
    """
    names = list(names)
    return (
        [name for name in names if name == wanted]
        or [name for name in names if plain(name) == plain(wanted)]
        or [name for name in names if bare(name) == plain(wanted)]
        or [name for number, name in enumerate(names, 1) if str(number) == wanted]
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
