"""TRex's export, which has one file for each animal."""

import re
import zipfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from wayfare.errors import InputError
from wayfare.tracks import limits
from wayfare.tracks.formats.poses import video
from wayfare.tracks.names import bare
from wayfare.tracks.numbers import as_ungrouped
from wayfare.tracks.table import NoFixes, Table

# Each body part's x column, best first. TRex's plain X is the head.
_PARTS = [
    ("centroid", "xwcentroid"),
    ("centroid", "xcentroid"),
    ("pcentroid", "xpcentroid"),
    ("head", "x"),
    ("head", "xhead"),
]


def is_archive(archive: zipfile.ZipFile) -> bool:
    return all(name.endswith(".npy") for name in archive.namelist())


def from_archive(archive: zipfile.ZipFile, path: Path) -> Table:
    members = archive.infolist()
    limits.check(len(members), limits.COLUMNS, "columns")
    arrays = {}
    for member in members:
        if re.fullmatch(
            r"([XY](#\w+)?|pose[XY]\d+|.+_[XY]|frame|time|missing|detection_p|id|frame_rate|cm_per_pixel)\.npy",
            member.filename,
        ):
            arrays[member.filename[:-4]] = _array(archive, member)
    if "frame" not in arrays and "time" not in arrays:
        raise NoFixes("This .npz file is not TRex's export of one animal's positions.")
    about = {name: arrays.pop(name)[0] for name in ("id", "frame_rate", "cm_per_pixel") if name in arrays}
    frame = pd.DataFrame(arrays)
    fps = float(about.get("frame_rate", 0))
    # The times are stored in single precision, which a long video outgrows.
    even = (
        fps > 0
        and {"frame", "time"} <= set(frame)
        and np.allclose(frame["frame"], frame["time"] * fps, 1e-5, 0.01)
    )
    animal = f"{about['id']:.0f}" if "id" in about else None
    return _described(
        Table(frame, fps=fps if even else None, animal=animal), path, float(about.get("cm_per_pixel", 0))
    )


def _array(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> np.ndarray:
    with archive.open(member) as file:
        version = np.lib.format.read_magic(file)
        header = (
            np.lib.format.read_array_header_1_0 if version == (1, 0) else np.lib.format.read_array_header_2_0
        )
        shape, _, dtype = header(file)
        if dtype.kind not in "fiub":
            raise InputError(
                f"{member.filename} holds no plain numbers. A pickle could run code, so none is loaded."
            )
        limits.check(max(shape, default=1), limits.ROWS, "rows")
        return np.frombuffer(file.read(member.file_size), dtype).astype(float)


def from_table(table: Table, path: Path | None) -> Table | None:
    names = {bare(name) for name in table.frame}
    own = any(re.match(r"(?i)[XY][#.][wp]?centroid", name) for name in table.frame) or (
        {"missing", "x"} <= names and names & {"speed", "midlinelength", "numpixels"}
    )
    return _described(table, path, 0) if own and names & {"frame", "time"} else None


def _described(table: Table, path: Path | None, cm_per_pixel: float) -> Table:
    frame = table.frame
    column = {re.sub("cm$", "", bare(name)): name for name in reversed(frame.columns)}
    pairs = {
        part: (column[x], column[f"y{x[1:]}"])
        for part, x in reversed(_PARTS)
        if x in column and f"y{x[1:]}" in column
    }
    points = _key_points(frame)
    if not cm_per_pixel and "centroid" in pairs and points:
        cm_per_pixel = _uncalibrated(frame[pairs["centroid"][0]], frame[next(iter(points.values()))[0]])

    def part(x: str, y: str) -> pd.DataFrame:
        cells = {"time": "time", "frame": "frame", "confidence": "detectionp"}
        found = pd.DataFrame({role: frame[column[name]] for role, name in cells.items() if name in column})
        found["x"], found["y"] = frame[x], frame[y]
        if cm_per_pixel and (x, y) in points.values():  # key points are in pixels
            found["x"], found["y"] = (as_ungrouped(frame[name]) * cm_per_pixel for name in (x, y))
        if "missing" in column:  # such a position may be interpolated
            found["x"] = found["x"].mask(as_ungrouped(frame[column["missing"]]) == 1)
        return found

    numbered = re.search(r"_(?:id|fish)(\d+)\.", path.name) if path else None
    return video(
        table,
        "TRex",
        {name: partial(part, *pair) for name, pair in (dict(reversed(pairs.items())) | points).items()},
        roles={"id": None, "time": "time" if "time" in column else "frame", "x": "x", "y": "y"},
        animal=table.animal or (numbered[1] if numbered else None),
        unit="px" if cm_per_pixel == 1 else "cm",
        part_units={} if cm_per_pixel else dict.fromkeys(points, "px"),
        time_unit="s",
    )


def _key_points(frame: pd.DataFrame) -> dict[str, tuple[str, str]]:
    """The x and y columns of each: nose_X and nose_Y if it has a name, and otherwise poseX0 and poseY0."""
    points = {}
    for name in sorted(frame, key=lambda name: (len(name), name)):
        if found := re.fullmatch(r"(pose)X(\d+)|(.+)_X", name):
            y = f"poseY{found[2]}" if found[1] else f"{found[3]}_Y"
            if y in frame:
                points[found[3] or f"pose{found[2]}"] = name, y
    return points


def _uncalibrated(centroid: pd.Series, point: pd.Series) -> float:
    """1 if the centroid has about a key point's numbers, and so is in pixels too; else 0, for unknown."""
    both = np.column_stack([as_ungrouped(centroid), as_ungrouped(point)])
    both = both[np.isfinite(both).all(axis=1) & (both > 0).all(axis=1)]
    return 1 if len(both) and 0.8 < np.median(both[:, 0] / both[:, 1]) < 1.25 else 0
