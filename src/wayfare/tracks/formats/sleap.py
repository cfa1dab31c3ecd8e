"""SLEAP's analysis files, and sleap-io's."""

import json
import re
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wayfare.tracks.cells import sample
from wayfare.tracks.formats import hdf5
from wayfare.tracks.formats.poses import from_arrays, video
from wayfare.tracks.names import matching
from wayfare.tracks.table import Table

_AXES = ["frame", "track", "node", "xy"]


def from_hdf5(file: Any) -> Table | None:
    if "tracks" not in file or "node_names" not in file:
        return None
    position = _ordered(file["tracks"], ["track", "xy", "node", "frame"], file)
    scores = (
        _ordered(file["point_scores"], ["track", "node", "frame"], file) if "point_scores" in file else None
    )
    animals = hdf5.names(file["track_names"]) if "track_names" in file else []
    animals = animals or [f"track_{i}" for i in range(position.shape[1])]
    return from_arrays("SLEAP", position, scores, animals, hdf5.names(file["node_names"]))


def _ordered(dataset: Any, usual: list[str], file: Any) -> np.ndarray:
    """Newer files name their axes. Older ones have the usual order, or its reverse if not transposed."""
    axes = usual if file.attrs.get("transpose", True) else usual[::-1]
    if (named := dataset.attrs.get("dims")) is not None:
        axes = json.loads(named) if isinstance(named, str | bytes) else list(map(hdf5.text, named))
    return hdf5.array(dataset).transpose([axes.index(axis) for axis in _AXES if axis in axes])


def from_table(table: Table, _: Path | None) -> Table | None:
    """A row for each instance, for each point, or for each frame."""
    frame = table.frame
    column = {name.lower(): name for name in frame}
    index = matching(frame, "frame_idx")
    if not index:
        return None

    videos = [name for wanted in ("video_path", "video", "video_idx") for name in matching(frame, wanted)]
    tracked = any(len(sample(frame[name])) for name in frame if re.fullmatch(r"(?i)(inst\d+\.)?track", name))
    roles = {"id": "id" if tracked else None, "time": "frame", "x": "x", "y": "y"}
    sleap = partial(video, table, "SLEAP", roles=roles, animal="track_0")

    def rows(x: str, y: str, score: str, track: str) -> pd.DataFrame:
        cells = {"id": track, "frame": index[0].lower(), "x": x, "y": y, "confidence": score}
        cells["video"] = videos[0].lower() if videos else ""
        found = pd.DataFrame({role: frame[column[name]] for role, name in cells.items() if name in column})
        return found if tracked else found.drop(columns="id", errors="ignore")

    def points(node: str) -> pd.DataFrame:
        return rows("x", "y", "score", "track")[frame[column["node"]] == node]

    def slot(node: str, prefix: str) -> pd.DataFrame:
        found = rows(f"{node}.x", f"{node}.y", f"{node}.score", f"{prefix}track")
        return found.dropna(subset=["x"]) if prefix else found

    def instances(node: str, prefixes: list[str]) -> pd.DataFrame:
        return pd.concat(slot(f"{prefix}{node}".lower(), prefix) for prefix in prefixes)

    if {"node", "x", "y"} <= column.keys():
        return sleap({node: partial(points, node) for node in frame[column["node"]].dropna().unique()})
    nodes: dict[str, list[str]] = {}
    for name in frame:
        if (found := re.fullmatch(r"(?i)(inst\d+\.|)(.+)\.x", name)) and f"{name[:-1]}y".lower() in column:
            nodes.setdefault(found[2], []).append(found[1].lower())
    parts = {node: partial(instances, node, prefixes) for node, prefixes in nodes.items()}
    return sleap(parts) if parts else None
