"""The trajectories of idtracker.ai, and of idTracker before it."""

import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wayfare.errors import InputError
from wayfare.tracks import limits
from wayfare.tracks.formats import delimited, hdf5
from wayfare.tracks.formats.poses import from_arrays, video
from wayfare.tracks.formats.unpacking import unpacked
from wayfare.tracks.names import candidates, plain
from wayfare.tracks.numbers import as_ungrouped
from wayfare.tracks.options import Options
from wayfare.tracks.table import Table

_NAME = "idtracker.ai"


def from_hdf5(file: Any) -> Table | None:
    if "trajectories" not in file or not hasattr(file["trajectories"], "shape"):
        return None
    position = hdf5.array(file["trajectories"])[:, :, None]
    scores = (
        hdf5.array(file["id_probabilities"]).reshape(position.shape[:3])
        if "id_probabilities" in file
        else None
    )
    labels, fps = _about(file.attrs, position.shape[1])
    return replace(from_arrays(_NAME, position, scores, labels, ["centroid"]), fps=fps)


def _about(attributes: Any, animals: int) -> tuple[list[str], float | None]:
    labels, fps = attributes.get("identities_labels"), attributes.get("frames_per_second")
    if not isinstance(labels, list | np.ndarray) or len(set(map(hdf5.text, labels))) != animals:
        labels = range(1, animals + 1)
    known = isinstance(fps, int | float | np.number) and 0 < fps < np.inf
    return list(map(hdf5.text, labels)), float(fps) if known else None


def from_table(table: Table, path: Path | None) -> Table | None:
    """The tidy table, or the wide one with x1, y1, x2 and so on, beside which the side files lie."""
    frame = table.frame
    column = {plain(name): name for name in frame}
    if column.keys() == {"frame", "time", "individual", "x", "y", "probability"}:
        return _from_tidy(table, column, path)
    numbers = sorted(
        int(name[1:]) for name in column if re.fullmatch(r"x(0|[1-9]\d*)", name) and f"y{name[1:]}" in column
    )
    if (
        not numbers
        or numbers[0] > 1
        or candidates(frame, "id")
        or candidates(frame, "x")
        or candidates(frame, "lon")
    ):
        return None
    clock = next(iter(candidates(frame, "time") + candidates(frame, "frame")), None)
    old = all(f"probid{number}" in column for number in numbers)
    if not (clock or old) and any(not re.fullmatch(r"(x|y|column)\d+", name) for name in column):
        return None
    labels, fps = _about(_attributes(path), len(numbers))
    scores = _scores(path, (len(frame), len(numbers)))
    if old:
        scores = [as_ungrouped(frame[column[f"probid{number}"]]) for number in numbers]
    frames: np.ndarray = np.arange(len(frame))
    if clock and fps:  # rows may have been cut, and the seconds are rounded
        frames = as_ungrouped(frame[clock]) * fps
        fps = fps if not (np.abs(frames - np.rint(frames)) > 0.001 * fps).any() else None

    def stacked() -> pd.DataFrame:
        """Each animal's rows in turn."""
        rows = np.tile(np.arange(len(frame)), len(numbers))
        cells = {"frame": np.rint(frames)[rows], "id": np.repeat(labels, len(frame))}
        cells |= {axis: pd.concat([frame[column[f"{axis}{i}"]] for i in numbers]).array for axis in "xy"}
        cells |= {clock: frame[clock].array[rows]} if clock else {}
        cells |= {} if scores is None else {"confidence": np.concatenate(scores)}
        return pd.DataFrame(cells, frame.index[rows])

    roles = {"id": "id", "time": clock or "frame", "x": "x", "y": "y"}
    parts = {"centroid": stacked}
    return video(
        table,
        "idTracker" if old else _NAME,
        parts,
        roles=roles,
        fps=fps,
        time_unit="s" if clock in ("time", "seconds") else None,
    )


def _from_tidy(table: Table, column: dict[str, str], path: Path | None) -> Table:
    """Individuals count from 0 into the labels. Where the frame rate was not known, the time is the frame."""
    frame = table.frame
    if attributes := _attributes(path):
        individual = as_ungrouped(frame[column["individual"]])
        count = int(np.nanmax(individual, initial=0)) + 1
        limits.check(count, limits.ANIMALS, "animals")
        labels, _ = _about(attributes, max(count, len(attributes.get("identities_labels") or ())))
        named = pd.Series(individual, frame.index).map(dict(enumerate(labels)))
        frame = frame.assign(**{column["individual"]: named})
    time, number = (as_ungrouped(frame[column[name]].tail(100)) for name in ("time", "frame"))
    timed = not np.array_equal(time, number)
    roles = {"id": column["individual"], "time": column["time" if timed else "frame"]}
    roles |= {axis: column[axis] for axis in "xy"}
    return video(table, _NAME, {"centroid": lambda: frame}, roles=roles, time_unit="s" if timed else None)


def side_files(path: Path) -> list[Path]:
    if not path.name.startswith("trajectories") or path.suffix.lower() not in (".csv", ".gz"):
        return []
    names = ["attributes_tidy.json"] if "_tidy" in path.name else ["attributes.json", "id_probabilities.csv"]
    return [side for side in map(path.with_name, names) if side.is_file()]


def _beside(path: Path | None, start: str) -> Path | None:
    return next((side for side in side_files(path) if side.name.startswith(start)), None) if path else None


def _attributes(path: Path | None) -> dict[str, Any]:
    if not (side := _beside(path, "attributes")):
        return {}
    try:
        return dict(json.loads(side.read_bytes()))
    except (OSError, ValueError, TypeError, RecursionError) as error:
        raise InputError(f"Cannot read {side}: {error}. Mend it, or move it away.") from error


def _scores(path: Path | None, shape: tuple[int, int]) -> list[np.ndarray] | None:
    if not (side := _beside(path, "id_probabilities")):
        return None
    table = delimited.read(unpacked(side, gzipped=False), Options())
    scores = table.frame.filter(regex="^id_probabilities")
    return [as_ungrouped(cells) for _, cells in scores.items()] if scores.shape == shape else None
