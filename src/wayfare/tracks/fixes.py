"""From one table to its fixes: read and checked, but still in the file's order and coordinates."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index, Mask
from wayfare.errors import InputError
from wayfare.tracks import argos, flags, limits
from wayfare.tracks.cells import as_ids
from wayfare.tracks.columns import filled, find_roles
from wayfare.tracks.dates import DAY
from wayfare.tracks.grids import Grid, find_grid
from wayfare.tracks.names import candidates, on_grid, plain, unit_in
from wayfare.tracks.numbers import (
    ambiguous,
    as_degrees,
    as_numbers,
    as_ungrouped,
    decimal_mark,
    doubtful_cell,
)
from wayfare.tracks.options import Options
from wayfare.tracks.projection import check_degrees, out_of_range
from wayfare.tracks.rows import Rows, without_trimmings
from wayfare.tracks.table import Table
from wayfare.tracks.times import Times, read_times
from wayfare.tracks.tracks import Clock


@dataclass(frozen=True, kw_only=True, eq=False)
class Fixes:
    """Arrays have one entry per row, kept or not."""

    table: Table  # its frame has only the columns that are left over
    ids: list[str]  # empty if nothing names the animal
    animal: Index
    time: Array
    xy: Array  # NaN at the outside marker
    kept: Mask
    clock: Clock
    degrees: bool
    unit: str | None
    time_unit: str | None
    roles: dict[str, str]
    dropped: Counter[str]
    notes: list[str]

    def without(self, reason: str, rows: Mask) -> "Fixes":
        """With these rows dropped too, and counted."""
        dropped = self.dropped.copy()
        dropped[reason] += int((rows & self.kept).sum())
        return replace(self, kept=self.kept & ~rows, dropped=dropped)


def read_fixes(table: Table, options: Options) -> Fixes:
    limits.check_shape(*table.frame.shape)
    roles = find_roles(table, options)
    if options.part and not table.parts:
        raise InputError("There are no body parts, so --part does not apply. Name columns with --x and --y.")
    table = replace(table, frame=without_trimmings(table, roles), day_first=_stated_order(table, roles))
    frame, rows, degrees = table.frame, Rows(table), "lon" in roles
    axes = [roles[role] for role in (("lon", "lat") if degrees else ("x", "y"))]
    marks = [options.decimal or decimal_mark(frame[name]) for name in axes]
    proved = next(filter(None, marks), None) or ("time" in roles and decimal_mark(frame[roles["time"]]))
    mark = proved or table.decimal
    if not (degrees or proved):
        rows.notes += _check_not_thousands(table, axes, roles.get("id"))

    ids, animal = _animals(table, roles)
    rows.drop("blank ID", animal < 0)
    rows.drop_each(flags.marked(table))
    xy = table.paired.get(tuple(axes))
    if xy is None or len(xy) != len(frame):
        xy = np.empty((len(frame), 2))
    for i, name in enumerate(axes):
        xy[:, i] = values = as_degrees(frame[name]) if degrees else as_numbers(frame[name], marks[i] or mark)
        rows.drop_unread("coordinates", [name], values)
    times = read_times(table, roles, animal, mark, options)
    rows.drop("local time that clocks skip or repeat", np.broadcast_to(times.unplaced, len(frame)))
    rows.drop_unread(
        "time", [name for role, name in roles.items() if role != "id" and name not in axes], times.values
    )

    absent = _marked(xy, options.outside)
    rows.drop_each(flags.stand_ins(xy, rows.kept & ~absent, degrees, table.video))
    rows.drop_each(flags.failed(table))
    if absent.any():
        xy = xy.copy()  # the table may hold it
        xy[absent] = np.nan
    if degrees:
        _drop_out_of_range(rows, xy, axes)
    if not table.video:
        frame = frame.assign(**_argos_classes(rows, table, roles))
    _drop_doubtful(rows, table, options)
    grid = Grid() if degrees or table.crs or table.video else find_grid(frame, axes[0], xy, rows.kept, animal)
    if grid.crs or grid.zone or grid.degrees is not None:
        rows.drop("no fix (0, 0)", (xy[:, 0] == 0) & (xy[:, 1] == 0))
    if grid.degrees is not None:
        xy, degrees = grid.degrees, True
        rows.drop("empty zone", np.isnan(xy[:, 0]) & ~absent)
        rows.notes.append("The fixes are on several grids, so they are brought to longitude and latitude.")
    unit = table.unit or unit_in(axes[0])
    if degrees or (not unit and (on_grid(axes[0]) or grid.crs or grid.zone)):
        unit = "m"
    if (
        times.clock == "timestamps"
        and not np.all(times.zoned)
        and re.search("local|lmt", plain(roles.get("time", "")))
    ):
        rows.notes.append(
            f"The times in {roles['time']!r} are local, but are taken as UTC. Give their --timezone."
        )
    ours = degrees and list(frame)[:6] == ["id", "time", "x", "y", "lon", "lat"]
    used = [*roles.values(), *["x", "y"] * ours]  # in tracks that we wrote, x and y are no covariates
    return Fixes(
        table=replace(
            table,
            frame=frame.drop(columns=used),
            decimal=mark,
            crs=None if degrees else table.crs or grid.crs,
            zone=grid.zone,
            parts={},
            paired={},
        ),
        ids=ids,
        animal=animal,
        time=times.values,
        xy=xy,
        kept=rows.kept,
        clock=_clock(times, animal, xy, rows.kept, "time" not in roles and "hour" not in roles),
        degrees=degrees,
        unit=unit,
        time_unit=times.unit,
        roles=roles,
        dropped=rows.dropped,
        notes=[*table.notes, *rows.notes],
    )


def _stated_order(table: Table, roles: dict[str, str]) -> bool | None:
    """A row of units may say dd/mm/yyyy."""
    name = roles.get("date") or roles.get("time")
    unit = plain(str(table.frame[name].iloc[0])) if name and len(table.frame) else ""
    return True if unit.startswith("ddmmyy") else False if unit.startswith("mmddyy") else None


def _check_not_thousands(table: Table, axes: list[str], ids: str | None) -> list[str]:
    """318.000 is refused in grid metres and between semicolons, where it is as likely thousands as not."""
    frame = table.frame
    cells = {name: cell for name in axes if (cell := doubtful_cell(frame[name]))}
    for name in cells:
        if on_grid(name):
            raise ambiguous(frame[name], cells[name])
    if table.decimal or not cells or any(decimal_mark(frame[name]) == "." for name in frame if name != ids):
        return []
    name, cell = next(iter(cells.items()))
    if table.semicolons:
        raise ambiguous(frame[name], cell)
    return [f"The point in {cell} is taken to part decimals. If it groups thousands, give --decimal ,"]


def _animals(table: Table, roles: dict[str, str]) -> tuple[list[str], Index]:
    if "id" not in roles:
        return [table.animal] if table.animal else [], np.zeros(len(table.frame), int)
    column = table.frame[roles["id"]]
    if plain(roles["id"]) == "animalid" and (tags := filled(table.frame, "id")[1:]):
        # Vectronic writes N/A for a collar whose animal was never entered.
        unnamed = (column == "N/A").to_numpy(bool, na_value=False)
        column = (
            column.astype("str").mask(unnamed, table.frame[tags[0]].astype("str"))
            if unnamed.any()
            else column
        )
    return as_ids(column)


def _marked(xy: Array, outside: tuple[float, float] | None) -> Mask:
    if outside is None:
        return np.zeros(len(xy), bool)
    if np.shape(outside) != (2,) or not np.isfinite(outside).all():
        raise InputError(f"The outside marker must be two numbers, x and y; got {outside!r}.")
    x, y = (np.abs(xy[:, i] - outside[i]) <= 1e-12 * abs(outside[i]) for i in (0, 1))
    return x & y


def _drop_out_of_range(rows: Rows, degrees: Array, axes: list[str]) -> None:
    """A stray value costs its row. More than that are no degrees."""
    wrong = out_of_range(degrees) & rows.kept
    if not wrong.any():
        return
    if wrong.sum() > max(1, 0.05 * rows.kept.sum()) or rows.kept.sum() <= 2:
        check_degrees(degrees[wrong], f"columns {axes[0]!r} and {axes[1]!r}")
    rows.drop_unread("coordinates", axes, np.where(wrong, np.nan, 0))


def _argos_classes(rows: Rows, table: Table, roles: dict[str, str]) -> dict[str, pd.Categorical]:
    """Fixes of class Z are invalid. SMRU's diag table is read whole, and the screen leaves them out."""
    classes = argos.location_classes(table.frame)
    for column in classes.values() if table.format != "SMRU" else ():
        rows.drop("Argos class Z", np.asarray(column == argos.INVALID))
    return {name: column for name, column in classes.items() if name not in roles.values()}


def _drop_doubtful(rows: Rows, table: Table, options: Options) -> None:
    """A position that has no score, such as one placed by a person, stays."""
    names = candidates(table.frame, "confidence")
    if options.min_confidence is not None:
        if not names:
            raise InputError("There are no confidence scores, so --min-confidence does not apply.")
        rows.drop("low confidence", as_ungrouped(table.frame[names[0]]) < options.min_confidence)
    elif names and table.video and (low := (rows.kept & (as_ungrouped(table.frame[names[0]]) < 0.5)).sum()):
        rows.notes.append(
            f"Confidence is below 0.5 at {low:,} of the positions. To drop them, give --min-confidence 0.5."
        )


def _clock(times: Times, animal: Index, xy: Array, kept: Mask, headed_date: bool) -> Clock:
    """Times that are all midnight are only dates if animals are in several places at each."""
    if times.clock != "timestamps" or any((times.values[:n][kept[:n]] % DAY > 0).any() for n in (100, None)):
        return times.clock
    places = pd.DataFrame({"animal": animal, "time": times.values, "x": xy[:, 0], "y": xy[:, 1]})[
        kept
    ].drop_duplicates()
    again = places.duplicated(["animal", "time"])
    dates = (headed_date or again.any()) if times.typed else again.mean() > 0.25
    return "dates" if dates else "timestamps"
