"""GPX 1.0 and 1.1. Each track is an animal."""

from xml.parsers import expat

import pandas as pd

from wayfare.errors import InputError
from wayfare.tracks import limits
from wayfare.tracks.table import NoFixes, Table

_POINTS = ("trkpt", "rtept", "wpt")  # the first kind that a file has is read


def is_gpx(data: bytes) -> bool:
    start = data[:4000].replace(b"\0", b"").lstrip(b"\xef\xbb\xbf\xff\xfe \t\r\n")
    return start.startswith((b"<?xml", b"<gpx", b"<!"))


def read(data: bytes) -> Table:
    points: dict[str, list[dict[str, str]]] = {kind: [] for kind in _POINTS}
    tracks: list[str] = []
    path: list[str] = []
    text: list[str] = []
    lines: dict[str, list[int]] = {kind: [] for kind in _POINTS}
    parser = expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        path.append(tag := tag.rpartition(":")[2])
        limits.check(len(path), 100, "levels of XML")
        text.clear()
        if tag in ("trk", "rte"):
            tracks.append("")
        elif tag in _POINTS:
            place = {name: attributes.get(name, "") for name in ("lon", "lat")}
            points[tag].append(place | {"track": str(len(tracks) - 1)})
            lines[tag].append(parser.CurrentLineNumber)

    def end(_: str) -> None:
        tag, value = path.pop(), "".join(text).strip()
        text.clear()
        if tag == "name" and path[-1:] in (["trk"], ["rte"]):
            tracks[-1] = value
        elif value and (kind := next((kind for kind in _POINTS if kind in path), None)):
            points[kind][-1].setdefault(tag, value)

    def refuse(*_: object) -> None:
        raise InputError(
            "The XML declares a document type, whose entities could swell without limit. Remove it."
        )

    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler, parser.StartDoctypeDeclHandler = text.append, refuse
    try:
        parser.Parse(data.lstrip(), True)
    except expat.ExpatError as error:
        raise InputError(f"The GPX is damaged: {error}.") from error
    kind = next((kind for kind in _POINTS if points[kind]), None)
    if kind is None:
        raise NoFixes("The XML has no GPX track points. Export the track as GPX or CSV.")
    limits.check_shape(len(points[kind]), len({name for point in points[kind] for name in point}))
    frame = pd.DataFrame(points[kind], lines[kind], dtype="str")
    track = frame.pop("track")
    named = kind != "wpt" and (any(tracks) or track.nunique() > 1)
    if named:
        frame["track"] = track.map({str(i): name or str(i + 1) for i, name in enumerate(tracks)})
    roles = {
        "id": "track" if named else None,
        "time": "time" if "time" in frame else None,
        "x": "lon",
        "y": "lat",
    }
    return Table(frame, "GPX", "line", roles=roles, local_ids=True)
