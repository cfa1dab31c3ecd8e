"""Fixes at which the animal cannot have been: it jumps far out and straight back."""

import numpy as np

from wayfare.arrays import Array, Index, Mask
from wayfare.tracks.screen.path import Path, longest, norm, upper

FAR = 5  # times as long as the animal's longest steps, for a lone fix; √n times that for a run of n
_FAR_BEYOND = 2  # likewise, for fixes over FAR times as far out as its range reaches
SHORT_RUN = 10  # fixes
# So many trips within so many metres and m/s are a habit.
_HABIT, _STROLL_LENGTH, _STROLL_SPEED = 4, 10_000, 2
_PASSES = 4


def wild(path: Path) -> Mask:
    """Wild fixes can hide each other, so the search is repeated without those that it has found."""
    found = np.zeros(len(path), bool)
    for _ in range(_PASSES):
        left = np.flatnonzero(~found)
        if not (more := _wild_runs(path[~found] if found.any() else path)).any():
            break
        found[left[more]] = True
    return found


def _wild_runs(path: Path) -> Mask:
    found = np.zeros(len(path), bool)
    out, back, away = _round_trips(path)
    if not len(out):
        return found
    ordinary = _other_steps(path, out, back, away)
    # Fixes far apart in time make steps as long as the range is wide, so less will do far beyond it.
    far = np.where(away > FAR * path.radius(0.95), _FAR_BEYOND, FAR)
    limit = far * np.sqrt(np.minimum(back - out, SHORT_RUN))
    # After a gap, one side of a wild fix may be slow enough.
    too_fast = np.maximum(path.strides[out], path.strides[back]) > limit * longest(path.strides[ordinary])
    too_far = away > limit * longest(path.steps[ordinary])
    impossible = (path.impossible[out] | path.impossible[back]) & (away > FAR * upper(path.steps, 0.8))
    for i in np.flatnonzero((too_far & too_fast) | impossible):
        if not (found[out[i]] or found[back[i] + 1]):  # else these are true fixes between wild ones
            found[out[i] + 1 : back[i] + 1] = True
    return found


def _round_trips(path: Path) -> tuple[Index, Index, Array]:
    """The long steps out and back, shortest trips first, and how far away the fixes between them stay.

    A trip has a short run of fixes, or up to a tenth of the track if both its steps are impossible.
    """
    long = path.steps > 3 * upper(path.steps, 0.8)
    starts, impossible = np.flatnonzero(long), np.flatnonzero(long & path.impossible)
    trips: list[tuple[Index, int]] = []
    for count in range(1, SHORT_RUN + 1) if len(starts) > 1 else ():
        some = starts[starts + count < len(long)]
        trips.append((some[long[some + count]], count))
    for first, count in zip(impossible, np.diff(impossible), strict=False):
        if SHORT_RUN < count <= len(path) / 10:
            trips.append((np.array([first]), count))

    found: list[tuple[Index, Index, Array]] = [(starts[:0], starts[:0], np.empty(0))]
    for out, count in (trip for trip in trips if len(trip[0])):
        before, after = path.places[out], path.places[out + count + 1]
        between = path.places[out + np.arange(1, count + 1)[:, None]]
        away = np.minimum(norm(between - before), norm(between - after)).min(axis=0)
        returns = norm(after - before) < away / 3
        found.append((out[returns], out[returns] + count, away[returns]))
    outs, backs, aways = map(np.concatenate, zip(*found, strict=True))
    return outs, backs, aways


def _other_steps(path: Path, out: Index, back: Index, away: Array) -> Mask:
    """The steps that show what the animal can do: all but trips, unless slow, short ones are its habit."""
    if path.metres and path.seconds:
        reach = _STROLL_SPEED * np.minimum(path.gaps[out], path.gaps[back]) * path.seconds
        strolls = away * path.metres < np.minimum(reach, _STROLL_LENGTH)
        if strolls.sum() >= _HABIT:
            out, back = out[~strolls], back[~strolls]
    edges = np.bincount(out, minlength=len(path)) - np.bincount(back + 1, minlength=len(path))
    return np.cumsum(edges)[:-1] == 0


def placeholders(path: Path) -> Mask:
    """Fixes at 0,0, or at -1,-1, 9999,9999 or the like, if the animal gets there only by jumps."""
    x, y = path.places.T
    found = np.zeros(len(path), bool)
    if not (equal := x == y).any():
        return found
    values = np.unique(x[equal])
    for value in values[(values == -1) | (np.log10(np.abs(values) + 1) % 1 == 0)]:
        there = equal & (x == value)
        jumps, others = path.steps[there[1:] != there[:-1]], path.steps[~(there[1:] | there[:-1])]
        if len(jumps) and np.median(jumps) > 2 * upper(others, 0.98):
            found |= there
    return found


def jumps(path: Path) -> Mask:
    """The steps that are far longer and faster than the animal's others."""
    if not (long := path.steps > 2 * FAR * longest(path.steps)).any():
        return long
    return long & (path.strides > 2 * FAR * longest(path.strides))
