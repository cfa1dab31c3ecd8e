"""Which column is which."""

import re
from collections.abc import Iterable, Mapping

from wayfare.errors import InputError, unknown

# The names of each role, best first, without case, punctuation or a unit in brackets.
_NAMES = {
    "id": "individuallocalidentifier animalid animal individualid individual id "
    "trackid track collarid collar tagid tag",
    "time": "timestamp datetime time t timeutc utctime gmt seconds",
    "date": "date dateutc utcdate",
    "frame": "frame",
    "lon": "locationlong longitude lon long lng",
    "lat": "locationlat latitude lat",
    "x": "x easting utmeasting",
    "y": "y northing utmnorthing",
}


def plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())


def _matches(header: Iterable[str], wanted: str) -> list[str]:
    """The columns called `wanted`: exactly, else but for case and punctuation, else but for a unit too."""
    header = list(header)
    return (
        [name for name in header if name == wanted]
        or [name for name in header if plain(name) == plain(wanted)]
        or [name for name in header if plain(re.sub(r"[(\[].*?[)\]]", "", name)) == plain(wanted)]
    )


def _only(header: list[str], candidates: Iterable[str], role: str) -> str | None:
    for candidate in candidates:
        matches = _matches(header, candidate)
        if len(matches) > 1:
            raise InputError(
                f"The columns {' and '.join(map(repr, matches))} could each be {role}. Rename one."
            )
        if matches:
            return matches[0]
    return None


def role_of(name: str) -> str | None:
    return next((role for role, names in _NAMES.items() if _only([name], names.split(), role)), None)


def find_roles(header: list[str], named: Mapping[str, str | None]) -> dict[str, str]:
    """Map roles (id, time, date, and x, y or lon, lat) to columns. Those in `named` win."""
    roles = {}
    for role, wanted in named.items():
        if wanted:
            if not (column := _only(header, [wanted], role)):
                raise unknown("column", wanted, header)
            roles[role] = column
    if ("x" in roles) != ("y" in roles):
        raise InputError("Name both the x and the y column, or neither.")
    rest = [name for name in header if name not in roles.values()]
    found = {role: _only(rest, names.split(), role) for role, names in _NAMES.items()}

    if "x" in roles:
        degrees = {role_of(roles[axis]): roles[axis] for axis in "xy"}
        if set(degrees) == {"lon", "lat"}:
            del roles["x"], roles["y"]
            roles |= {str(role): column for role, column in degrees.items()}
    else:
        pair = next((pair for pair in (("lon", "lat"), ("x", "y")) if all(found[r] for r in pair)), None)
        if pair is None:
            raise InputError(f"Found no coordinates among the columns {header}. Name them with --x and --y.")
        roles |= {role: str(found[role]) for role in pair}
    found["time"] = found["time"] or (None if found["date"] else found["frame"])
    declined = {role for role, wanted in named.items() if wanted == ""}
    if "time" in declined:
        declined.add("date")
    chosen = (role for role in ("id", "time", "date") if found[role] and role not in declined)
    roles = {role: str(found[role]) for role in chosen} | roles
    likely = [name for name in rest if re.search("time|date", plain(name))]
    if likely and named.get("time") is None and not {"time", "date"} & roles.keys():
        raise InputError(
            f"Cannot tell whether one of the columns {likely} is the time of the fix. "
            "Name it with --time, or give --time '' if rows are consecutive steps."
        )
    return roles
