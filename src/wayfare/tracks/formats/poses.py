"""What video trackers share: animals in frames, each with body parts, of which one is the track."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from wayfare.errors import InputError
from wayfare.tracks import limits
from wayfare.tracks.names import pick, plain
from wayfare.tracks.numbers import as_ungrouped
from wayfare.tracks.options import Options
from wayfare.tracks.table import NoFixes, Table

Parts = Mapping[str, Callable[[], pd.DataFrame]]
_MIDDLES = [
    "centroid",
    "(body|mouse)?cent(er|re)(point)?",
    "thorax|torso|trunk|(mid)?body",
    "spine.*|back|abdomen",
]


def video(table: Table, format: str, parts: Parts, **known: Any) -> Table:
    """Unless `known` says otherwise, parts have id, frame, x and y, in pixels from the top left."""
    roles = {"id": "id", "time": "frame", "x": "x", "y": "y"}
    table = replace(table, format=format, parts=parts, roles=roles)
    return replace(replace(table, unit="px", y_down=True, video=True, local_ids=True), **known)


def from_arrays(
    format: str,
    position: np.ndarray,
    confidence: np.ndarray | None,
    animals: Sequence[str],
    parts: Sequence[str],
    frames: np.ndarray | None = None,
) -> Table:
    """`position` is (frame, animal, part, xy), and `confidence` is (frame, animal, part)."""
    count = len(position)
    if position.ndim != 4 or position.shape[1:3] != (len(animals), len(parts)) or position.shape[3] < 2:
        raise InputError(
            f"Positions of shape {position.shape} do not fit {len(animals)} animals and {len(parts)} parts."
        )
    limits.check(len(animals), limits.ANIMALS, "animals")
    limits.check(count * len(animals), limits.ROWS, "rows")

    def part(i: int) -> pd.DataFrame:
        code, names = pd.factorize(np.array(animals, object))
        columns = {
            "id": pd.Categorical.from_codes(code.repeat(count), names),
            "frame": np.tile(np.arange(count) if frames is None else frames, len(animals)),
            "x": position[:, :, i, 0].T.ravel(),
            "y": position[:, :, i, 1].T.ravel(),
        }
        return pd.DataFrame(
            columns | ({} if confidence is None else {"confidence": confidence[:, :, i].T.ravel()})
        )

    return video(Table(pd.DataFrame()), format, {name: partial(part, i) for i, name in enumerate(parts)})


def with_part(table: Table, options: Options, before: str | None) -> tuple[Table, str | None]:
    """The table of one body part, and its name. By default it is the part `before`, as in the last file."""
    if table.video and options.x and options.x in table.frame:
        roles = {role: name for role, name in table.roles.items() if name is None or name in table.frame}
        return replace(table, roles=roles), None
    if not table.parts:
        if table.video:
            raise NoFixes(f"This {table.format} file has no positions.")
        return table, before
    usual = options.part or (before if before in table.parts else None)
    name = pick(table.parts, usual, "body part") if usual else _middle(table)
    others = ", ".join(other for other in table.parts if other != name)
    note = f"Positions are of the body part {name}. Choose another with --part: {others}."
    notes = (*table.notes, note) if others else table.notes
    return replace(
        table, frame=table.parts[name](), unit=table.part_units.get(name, table.unit), notes=notes
    ), name


def _middle(table: Table) -> str:
    """The part nearest the middle of the body, among those seen nearly as often as any."""

    def nearness(name: str) -> int:
        return next(
            (i for i, known in enumerate(_MIDDLES) if re.fullmatch(known, plain(name))), len(_MIDDLES)
        )

    seen: dict[str, int] = {}
    for name in sorted(sorted(table.parts), key=nearness):
        x = as_ungrouped(table.parts[name]()[table.roles["x"]])
        seen[name] = int((np.isfinite(x) & (x != 0) & (x != -1)).sum())
        if nearness(name) < len(_MIDDLES) and seen[name] >= 0.9 * len(x):
            return name
    good = [name for name in seen if seen[name] >= 0.75 * max(seen.values())]
    return min(good, key=lambda name: (nearness(name), -seen[name]))
