"""What ranges need from the tracks besides positions: a continuous clock, fix quality and groups."""

import re

import numpy as np
import pandas as pd

from wayfare.arrays import Array, run_bounds
from wayfare.errors import InputError, unknown
from wayfare.tracks.tracks import Tracks
from wayfare.tracks.units import UNSTATED_TIME

_DOP_NAMES = r"hdop|horizontal.?dilution", r"(\b|_|gps)p?dop(\b|_)"  # patterns, best first


def continuous_time(tracks: Tracks, notes: list[str]) -> tuple[Array, str]:
    """Each fix's time, and its unit."""
    if tracks.clock == "rows":
        notes.append(
            "There is no time column, so rows are taken as equal steps and time scales are in fixes."
        )
    if tracks.time_unit == UNSTATED_TIME:
        notes.append(f"{UNSTATED_TIME} is the file's own unit of time. Name it with --time-unit.")
    if tracks.clock != "dates":
        return tracks.time, tracks.time_unit
    counts = np.diff(run_bounds(tracks.animal, tracks.time))
    notes.append(
        "The dates have no times, so each day's fixes are spread evenly over the day, in file order."
        + f" The number of fixes a day varies, from {counts.min()} to {counts.max()}." * bool(np.ptp(counts))
    )
    return tracks.continuous_time, "s"


def dilution(tracks: Tracks, column: str | None, notes: list[str]) -> Array:
    """What each fix's error is multiplied by. An empty `column` declines the file's own."""
    if column is None:
        found = (name for like in _DOP_NAMES for name in tracks.columns if re.search(like, name, re.I))
        column = next(found, "")
    if not column:
        notes.append("Location error is the same for every fix: no HDOP column is used.")
        return np.ones(len(tracks))
    column = _named(tracks, column)
    values = tracks.columns[column]
    usable = np.zeros(1, bool) if isinstance(values, pd.Categorical) else np.isfinite(values) & (values > 0)
    if not usable.any():
        raise InputError(
            f"Column {column!r} has no positive numbers to scale location error by. "
            "Name another with --dop, or give --dop '' for none."
        )
    usual, lacking = float(np.median(values[usable])), (~usable & tracks.inside).sum()
    notes.append(
        f"Location error is scaled by {column!r}."
        + f" Its median, {usual:g}, stands in for {lacking:,} missing values." * bool(lacking)
    )
    return np.where(usable, values, usual)


def groups(tracks: Tracks, column: str, notes: list[str]) -> dict[str, str]:
    """Each animal's one value in a column. Blank cells are passed over."""
    column = _named(tracks, column)
    table = (
        pd.DataFrame({"animal": tracks.animal, "value": tracks.columns[column]}).dropna().drop_duplicates()
    )
    found: dict[str, str] = {}
    for animal, value in zip(table["animal"], table["value"], strict=True):
        name, label = tracks.ids[animal], f"{value:.15g}" if isinstance(value, float) else str(value)
        if found.setdefault(name, label) != label:
            raise InputError(
                f"--by needs one value for each animal, but column {column!r} varies within {name!r}: "
                f"it has {found[name]!r} and {label!r}. Choose a column such as sex, or give each period "
                "of an animal its own ID."
            )
    if lacking := [name for name in tracks.ids if name not in found]:
        notes.append(f"In no group, for lack of a value in {column!r}: {', '.join(lacking)}.")
    return found


def _named(tracks: Tracks, wanted: str) -> str:
    alike = [name for name in tracks.columns if name.casefold() == wanted.casefold()]
    if wanted not in alike and len(alike) != 1:
        raise unknown("column", wanted, tracks.columns)
    return wanted if wanted in alike else alike[0]
