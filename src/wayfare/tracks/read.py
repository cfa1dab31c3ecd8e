"""From a file or a DataFrame to `Tracks`."""

import unicodedata
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index, Mask, run_starts
from wayfare.errors import InputError
from wayfare.files import PathLike
from wayfare.space.arena import Arena
from wayfare.space.polygons import Shapes
from wayfare.space.zones import Zones
from wayfare.tracks.columns import find_roles, plain
from wayfare.tracks.projection import centred_on, check_degrees, project, project_shape
from wayfare.tracks.table import as_numbers, as_text, read_table
from wayfare.tracks.times import read_times
from wayfare.tracks.tracks import FORMULA_STARTS, UNSTATED_LENGTH, UNSTATED_TIME, Clock, Tracks

_WALL_SLACK = 0.02  # of the arena's diagonal: how far tracking error may carry a fix through a wall


def read(
    source: PathLike | pd.DataFrame,
    *,
    id: str | None = None,
    time: str | None = None,
    x: str | None = None,
    y: str | None = None,
    arena: Shapes | Arena | None = None,
    zones: Shapes | Zones | None = None,
    outside: tuple[float, float] | None = None,
    unit: str | None = None,
    time_unit: str | None = None,
    day_first: bool | None = None,
    interval: float | None = None,
    tolerance: float = 0.1,
    max_missed: int = 3,
) -> Tracks:
    """Read fixes from a CSV file, which may be gzipped, or from a DataFrame.

    `id`, `time`, `x` and `y` name columns that are not found by their names. `arena` and `zones` are
    polygons in the fixes' coordinates, and `outside` is the position that marks an absent animal.
    `unit` and `time_unit` label planar coordinates and a numeric clock. A burst is a run of fixes
    `interval` apart (by default the commonest), within `tolerance` of it, with at most `max_missed`
    missed in a row.
    """
    named = {"id": id, "time": time, "x": x, "y": y}
    if isinstance(source, pd.DataFrame):
        table = _flattened(source)
        roles = find_roles(list(table.columns), named)
    else:
        table, roles = read_table(source, named)
    rows = _Rows(table, "row" if isinstance(source, pd.DataFrame) else "line")
    degrees = "lon" in roles
    axes = [roles[role] for role in (("lon", "lat") if degrees else ("x", "y"))]

    ids, animal = (
        _read_ids(table[roles["id"]]) if "id" in roles else (np.array(["1"]), np.zeros(len(table), int))
    )
    rows.drop("blank ID", animal < 0)
    clock: Clock
    if "time" in roles or "date" in roles:
        when, clock, in_seconds = read_times(
            table.get(roles.get("time")), table.get(roles.get("date")), day_first
        )
        rows.drop_unread("time", roles.get("time") or roles["date"], when)
    else:
        when, clock, in_seconds = table.groupby(animal).cumcount().to_numpy(float), "rows", False
    xy = np.column_stack([as_numbers(table[name]) for name in axes])
    for name, values in zip(axes, xy.T, strict=True):
        rows.drop_unread("coordinates", name, values)
    absent = _marked(xy, outside)
    rows.drop_flagged()
    if degrees:
        rows.drop("no fix (0, 0)", ~xy.any(axis=1) & ~absent)
    order = rows.in_order(animal, when, repeats_allowed=clock == "dates")
    if "id" not in roles and rows.dropped["repeated time"] > len(order) / 4:
        raise InputError(
            f"Many times are repeated, and none of the columns {list(table)} is known to hold animal IDs. "
            "Name it with --id."
        )
    xy[absent] = np.nan
    xy, present = xy[order], ~absent[order]
    if not present.any():
        raise InputError("Every fix is the outside marker.")

    arena, zones = None if arena is None else Arena.read(arena), None if zones is None else Zones.read(zones)
    projection = None
    if degrees:
        check_degrees(xy[present], f"columns {axes[0]!r} and {axes[1]!r}")
        projection = centred_on(xy[present])
        xy[present] = project(xy[present], projection)
        arena = arena and Arena(project_shape(arena.polygon, projection))
        zones = zones and Zones(
            zones.names, tuple(project_shape(shape, projection) for shape in zones.shapes)
        )
    used = animal[order][run_starts(animal[order])]
    metres = degrees or "easting" in plain(axes[0])
    others = [name for name in table if name not in roles.values() and table[name].notna().any()]
    tracks = Tracks(
        ids=tuple(map(str, ids[used])),
        animal=np.searchsorted(used, animal[order]),
        time=when[order],
        xy=xy,
        columns={name: _covariate(table[name].iloc[order]) for name in others},
        clock=clock,
        arena=arena,
        zones=zones,
        outside=None if outside is None else (float(outside[0]), float(outside[1])),
        unit="m" if degrees else unit or ("m" if metres else UNSTATED_LENGTH),
        time_unit="fix" if clock in ("dates", "rows") else "s" if in_seconds else time_unit or UNSTATED_TIME,
        projection=projection,
        interval=interval,
        tolerance=tolerance,
        max_missed=max_missed,
        source_columns=roles,
        dropped=dict(+rows.dropped),
        notes=tuple(rows.notes),
    )
    _check_within_arena(tracks)
    return tracks


def _flattened(frame: pd.DataFrame) -> pd.DataFrame:
    """With text for column names, and any named index as columns."""
    table = frame.rename(columns=str)
    if table.columns.has_duplicates:
        raise InputError(
            f"Two columns are called {table.columns[table.columns.duplicated()][0]!r}. Rename one."
        )
    return table.reset_index([name for name in table.index.names if name and name not in table]).reset_index(
        drop=True
    )


class _Rows:
    """Which rows of a table are kept, and why the others are not."""

    def __init__(self, table: pd.DataFrame, row_word: str) -> None:
        self.table, self.row_word = table, row_word
        self.kept = np.ones(len(table), bool)
        self.dropped: Counter[str] = Counter()
        self.notes: list[str] = []

    def drop(self, reason: str, rows: Mask) -> None:
        self.dropped[reason] += int((rows & self.kept).sum())
        self.kept &= ~rows

    def drop_unread(self, what: str, column: str, values: Array) -> None:
        """An unreadable cell costs its row; many of them refuse the table."""
        failed = ~np.isfinite(values)
        if not failed.any():
            return
        unreadable = failed & np.isnan(values) & as_text(self.table[column]).notna().to_numpy()
        if unreadable.any():
            cells = self.table[column][unreadable]
            where = ", ".join(
                f"{cell!r} in {self.row_word} {at}" for at, cell in cells.head(5).astype("str").items()
            )
            message = f"Cannot read the {what} in {len(cells):,} of the cells of column {column!r}: {where}."
            if len(cells) > max(3, 0.05 * len(failed)) or unreadable.all():
                raise InputError(f"{message} Mend them, or name another column.")
            self.notes.append(message)
        self.drop(f"unreadable {what}", unreadable)
        self.drop(f"empty {what}", failed)

    def drop_flagged(self) -> None:
        for name in self.table:
            if plain(name) == "visible":
                self.drop("marked invisible", as_text(self.table[name]).str.lower().eq("false").to_numpy())

    def in_order(self, animal: Index, time: Array, repeats_allowed: bool) -> Index:
        """The kept rows by animal and time, stably, without any later row at a time already used."""
        order = np.flatnonzero(self.kept)
        if not len(order):
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in (+self.dropped).items())
            raise InputError(f"There are no usable fixes{': ' if reasons else ''}{reasons}.")
        order = order[np.argsort(animal[order], kind="stable")]
        if (np.diff(time[order]) < 0)[~run_starts(animal[order])[1:]].any():
            order = order[np.lexsort((time[order], animal[order]))]
        if repeats_allowed:
            return order
        first = run_starts(animal[order], time[order])
        self.dropped["repeated time"] += int((~first).sum())
        return order[first]


def _read_ids(column: pd.Series) -> tuple[np.ndarray, Index]:
    """The sorted IDs, and each row's place among them: -1 for a blank."""
    code, distinct = pd.factorize(column)
    texts = [
        f"{value:.0f}" if isinstance(value, float) and value.is_integer() else str(value)
        for value in distinct
    ]
    texts = [_unescaped(unicodedata.normalize("NFC", text.strip())) for text in texts]
    ids = np.array(sorted(set(texts) - {""}), object)
    return ids, np.append(pd.Index(ids).get_indexer(texts), -1)[code]


def _unescaped(text: str) -> str:
    return text[1:] if text.startswith("'") and text.lstrip("'").startswith(FORMULA_STARTS) else text


def _marked(xy: Array, outside: tuple[float, float] | None) -> Mask:
    if outside is None:
        return np.zeros(len(xy), bool)
    if np.shape(outside) != (2,) or not np.isfinite(outside).all():
        raise InputError(f"The outside marker must be two numbers, x and y; got {outside!r}.")
    x, y = (np.abs(xy[:, i] - outside[i]) <= 1e-12 * abs(outside[i]) for i in (0, 1))
    return x & y


def _covariate(column: pd.Series) -> Any:
    """Numbers if most filled cells are numbers, and otherwise categories. A DataFrame's own stay so."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.remove_unused_categories().rename_categories(str)
    if pd.api.types.is_numeric_dtype(column):
        return as_numbers(column)
    code, distinct = pd.factorize(column, use_na_sentinel=False)
    text = as_text(pd.Series(distinct))
    try:
        numbers = as_numbers(text)[code]
    except InputError:  # ambiguous numbers in a column that may never be used
        numbers = np.full(len(code), np.nan)
    if np.isfinite(numbers).sum() > 0.5 * text.notna().to_numpy()[code].sum():
        return numbers
    return pd.Categorical(text.map(_unescaped, na_action="ignore"))[code]


def _check_within_arena(tracks: Tracks) -> None:
    if tracks.arena is None:
        return
    moved = np.flatnonzero(tracks.inside & (tracks.distance != 0))
    overshoot = tracks.arena.overshoot(tracks.xy[moved])
    far = moved[overshoot > _WALL_SLACK * tracks.arena.extent]
    if len(far):
        worst = moved[overshoot.argmax()]
        x, y = tracks.xy[worst]
        raise InputError(
            f"{len(far):,} positions are far outside the arena. The farthest is of animal "
            f"{tracks.ids[tracks.animal[worst]]!r} at {x:.8g}, {y:.8g}, which is {overshoot.max():.3g} "
            "beyond the wall. Check that the arena has the fixes' unit and origin, or give --outside if "
            "that position marks an absent animal."
        )
