"""DeepLabCut, whose columns are headed by scorer, animal if there are several, body part and coordinate."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from wayfare.errors import InputError
from wayfare.tracks import limits
from wayfare.tracks.formats import hdf5
from wayfare.tracks.formats.plaindata import plain_lists
from wayfare.tracks.formats.poses import video
from wayfare.tracks.names import plain
from wayfare.tracks.table import Table

_COORDINATES = {"x": "x", "y": "y", "likelihood": "confidence"}


def from_columns(labels: Sequence[Sequence[str]], frames: pd.Series, values: pd.DataFrame) -> Table:
    """`labels` heads each column of `values`, and ends with its body part and coordinate."""
    places: dict[str, dict[str, dict[str, int]]] = {}
    several = any(len(label) > 3 for label in labels)
    for i, label in enumerate(labels):
        if not all(isinstance(name, str | int) for name in label):
            raise InputError("The column names are not DeepLabCut's.")
        if coordinate := _COORDINATES.get(plain(str(label[-1]))):
            animal = str(label[-3]).strip() if several else ""
            own = places.setdefault(str(label[-2]).strip(), {}).setdefault(animal, {})
            if own.setdefault(coordinate, i) != i:
                raise InputError(
                    f"Two columns hold {label[-1]} of {label[-2]!r}. If they are of two animals, "
                    "name those in a row that starts with 'individuals'."
                )
    # The "individual" called single holds landmarks, such as an arena's corners.
    places = {name: animals for name, animals in places.items() if set(animals) != {"single"}} or places

    def part(name: str) -> pd.DataFrame:
        return pd.concat(
            values.iloc[:, list(columns.values())]
            .set_axis(list(columns), axis=1)
            .assign(id=animal, frame=frames.array)
            for animal, columns in places[name].items()
        ).drop(columns=[] if several else "id")

    parts = {
        name: partial(part, name)
        for name, animals in places.items()
        if all({"x", "y"} <= set(c) for c in animals.values())
    }
    roles = {"id": "id" if several else None, "time": "frame", "x": "x", "y": "y"}
    return video(Table(pd.DataFrame()), "DeepLabCut", parts, roles=roles)


def from_table(table: Table, _: Path | None) -> Table | None:
    header = [name.split(" (")[0] for name in table.frame]
    rows = {
        plain(cell): row
        for row in table.preamble
        for cell in row
        if plain(cell) in ("individuals", "bodyparts")
    }
    at = next((i for i, name in enumerate(header) if plain(name) == "coords"), None)
    if at is None or "bodyparts" not in rows:
        return None
    levels = [
        pd.Series([*rows[key], *[""] * len(header)][: len(header)])
        .replace("", None)
        .ffill()
        .fillna("")  # merged cells
        for key in ("individuals", "bodyparts")
        if key in rows
    ]
    found = from_columns(
        [("", *label) for label in zip(*levels, header, strict=True)], table.frame.iloc[:, at], table.frame
    )
    kept = {name: getattr(table, name) for name in ("row_word", "overlong", "notes", "recording", "decimal")}
    return replace(found, **kept)


def from_hdf5(file: Any) -> Table | None:
    """Either of pandas' two layouts."""
    group = next((group for group in file.values() if "pandas_type" in group.attrs), None)
    if group is None:
        return None
    labels: list[Any] = []
    if "table" in group:
        rows, about = hdf5.array(group["table"]), group["table"].attrs
        fields = [name for name in rows.dtype.names or () if name.startswith("values_block")]
        frames, blocks = rows["index"], [rows[name] for name in fields]
        for name in fields:
            labels += plain_lists(bytes(about[f"{name}_kind"]))
    else:
        frames, blocks = hdf5.array(group["axis1"]), []
        for i in range(group.attrs["nblocks"]):
            block = f"block{i}_items"
            levels = [
                np.array(hdf5.names(group[f"{block}_level{k}"]), object)[
                    hdf5.array(group[f"{block}_label{k}"])
                ]
                for k in range(group.attrs.get(f"{block}_nlevels", 0))
            ]
            labels += zip(*levels, strict=True)
            blocks.append(hdf5.array(group[f"block{i}_values"]))
    if not labels or any(isinstance(label, str) or len(label) < 3 for label in labels):
        return None
    if any(block.dtype.kind not in "fiu" for block in blocks):
        raise InputError("The positions are stored as a pickle, which could run code. Use the CSV file.")
    limits.check_shape(len(frames), len(labels))
    return from_columns(labels, pd.Series(frames), pd.DataFrame(np.column_stack(blocks)))
