"""The screen for fixes that are not where a living, tagged animal was. docs/screening.md gives the rules."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index, Mask, run_bounds
from wayfare.tracks import argos
from wayfare.tracks.projection import EARTH_RADIUS, in_space, unproject
from wayfare.tracks.screen.ends import elsewhere, stillness
from wayfare.tracks.screen.filled import filled, rounding_of
from wayfare.tracks.screen.path import Path
from wayfare.tracks.screen.wild import jumps, placeholders, wild
from wayfare.tracks.units import UNSTATED_LENGTH, metres_in, seconds_in

if TYPE_CHECKING:
    from wayfare.tracks.tracks import Tracks

REASONS = (
    "placeholder",
    "wild fix",
    "before release",
    "after recovery",
    "stopped tag",
    "filled in",
    "Argos class Z",
)
_PLACEHOLDER, _WILD, _BEFORE, _AFTER, _STOPPED, _FILLED, _INVALID = range(len(REASONS))
MISPLACED = REASONS[:_STOPPED]  # those that the track jumps to
_JUMP, _STILL = -2, -3  # doubtful, and kept
_FEWEST_FIXES = 6


@dataclass(frozen=True, eq=False)
class Screen:
    """What the screen found."""

    suspect: pd.Categorical  # per fix: one of REASONS, or NaN
    # Where the data cannot tell, and the fixes are kept:
    jumps: Index  # the fixes that end a step far beyond the animal's others
    still: Index  # those of a long stay at one spot, at the start or the end of a track


def screen(tracks: "Tracks") -> Screen:
    """Judge each animal's fixes by its own movement."""
    code = np.full(len(tracks), -1, np.int8)
    code[_invalid(tracks)] = _INVALID
    whole = _whole(tracks, tracks.inside & (code < 0))
    bounds = run_bounds(tracks.animal[whole.rows])
    for start, end in pairwise(bounds):
        for reason, rows in _judge(whole[start:end], on_grid=not tracks.projection):
            code[rows] = reason
    kept = code[whole.rows] < 0
    if len(rest := whole if kept.all() else whole[kept]) > _FEWEST_FIXES:
        bend = 2 / EARTH_RADIUS if tracks.projection else 0
        found = filled(tracks.animal[rest.rows], rest.time, rest.places, _rounding(tracks, rest), bend)
        code[rest.rows[found]] = _FILLED
    suspect = pd.Categorical.from_codes(np.maximum(code, -1), REASONS, validate=False)
    return Screen(suspect, np.flatnonzero(code == _JUMP), np.flatnonzero(code == _STILL))


def _invalid(tracks: "Tracks") -> Mask:
    lettered = {
        name: column
        for name, column in tracks.columns.items()
        if isinstance(column, pd.Categorical) and argos.INVALID in column.categories
    }
    classes = argos.location_classes(pd.DataFrame(lettered)).values()
    return np.any([np.zeros(len(tracks), bool), *(own == argos.INVALID for own in classes)], axis=0)


def _whole(tracks: "Tracks", kept: Mask) -> Path:
    """Dated fixes on a grid that names no unit are taken to be in metres."""
    dated = tracks.clock in ("timestamps", "dates")
    metres = 1.0 if dated and tracks.unit == UNSTATED_LENGTH else metres_in(tracks.unit)
    places: Array = in_space(tracks.degrees) if tracks.is_wide and tracks.degrees is not None else tracks.xy
    seconds = 1.0 if dated else seconds_in(tracks.time_unit)
    whole = Path(
        np.arange(len(tracks)), tracks.continuous_time, places, np.cumsum(~tracks.inside), metres, seconds
    )
    return whole if kept.all() else whole[kept]


def _judge(path: Path, on_grid: bool) -> Iterator[tuple[int, Index]]:
    """Each rule sees the fixes that the earlier ones have left."""
    if len(path) < _FEWEST_FIXES:
        return
    for reason, rule in [(_PLACEHOLDER, placeholders), (_WILD, wild)][0 if on_grid else 1 :]:
        if (found := rule(path)).any():
            yield reason, path.rows[found]
            path = path[~found]
    for reason in (_BEFORE, _AFTER):  # the second looks at the track backwards, and turns it round again
        count, sure = elsewhere(path)
        yield (_STILL if not sure else reason if count > 1 else _WILD), path.rows[:count]
        path = (path[count:] if sure else path)[::-1]
    yield _STILL, path.rows[: stillness(path[::-1])[0]]  # it may have been tagged in its den
    count, stopped = stillness(path)
    yield (_STOPPED if stopped else _STILL), path.rows[len(path) - count :]
    if stopped:
        path = path[:-count]
    jumped = jumps(path)
    yield _JUMP, path.rows[1:][jumped]
    yield _WILD, path.rows[1:][jumped & path.impossible]  # without that fix, no step spans the jump


def _rounding(tracks: "Tracks", path: Path) -> float:
    """How finely the file gave positions, in the tracks' unit."""
    some = tracks.xy[path.rows[:: len(path) // 1000 + 1]]
    if tracks.projection:
        return np.radians(rounding_of(unproject(some, tracks.projection))) * EARTH_RADIUS
    return rounding_of(some)
