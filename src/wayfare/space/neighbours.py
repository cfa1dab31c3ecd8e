"""Counting the points within a path of some radius, at a cost in proportion to their pairs."""

from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.compiling import lean, lean_kernel, whole
from wayfare.space.outline import Outline, clearance
from wayfare.space.paths import Corners, path_length

_X, _Y, _CLEAR = range(3)
_ROW, _KIND, _CELL, _UNSORTED = range(4)
_BATCH = 2048


class Room(NamedTuple):
    """Working space for one moment."""

    numbers: Array
    indices: Index
    pairs: Index
    ends: Index  # of each cell's points
    tally: Index
    legs: Array

    @classmethod
    def of(cls, crowd: int, kinds: int, corners: Corners) -> "Room":
        return cls(
            np.empty((3, crowd)),
            np.empty((4, crowd), np.uint32),
            np.empty((_BATCH + crowd, 2), np.uint32),
            np.empty((int(2 * np.sqrt(crowd)) + 4) ** 2, np.uint32),
            np.empty((crowd, kinds), np.int32),
            np.empty(len(corners.xy)),
        )


@lean
def _bin(offset: float, width: float) -> int:
    """Zero for a position that has overflowed."""
    return int(offset / width) if offset / width > 0 else 0


@lean
def _sort(xy: Array, kind: Index, rows: Index, first: int, n: int, radius: float, room: Room) -> int:
    """Into square cells no narrower than the radius, with a row and a column to spare. Gives their rows."""
    numbers, indices, ends = room.numbers, room.indices, room.ends
    left, bottom, right, top = np.inf, np.inf, -np.inf, -np.inf
    for k in range(first, first + n):
        x, y = xy[rows[k], 0], xy[rows[k], 1]
        left, right = x if x < left else left, x if x > right else right
        bottom, top = y if y < bottom else bottom, y if y > top else top
    width = (right - left if right - left > top - bottom else top - bottom) / (int(2 * np.sqrt(n)) + 1)
    width = (width if width > radius else radius) * (1 + 1e-9)
    nx, ny = _bin(right - left, width) + 2, _bin(top - bottom, width) + 2
    for c in range(nx * ny + 2):
        ends[c] = 0
    for k in range(n):
        i = rows[first + k]
        indices[_UNSORTED, k] = _bin(xy[i, 0] - left, width) * ny + _bin(xy[i, 1] - bottom, width)
        ends[indices[_UNSORTED, k] + 2] += 1
    for c in range(nx * ny):
        ends[c + 2] += ends[c + 1]
    for k in range(n):
        i, c = rows[first + k], indices[_UNSORTED, k]
        slot = ends[c + 1]
        ends[c + 1] += 1
        numbers[_X, slot], numbers[_Y, slot] = xy[i, 0], xy[i, 1]
        indices[_ROW, slot], indices[_KIND, slot], indices[_CELL, slot] = i, kind[i], c
    return ny


@lean
def count_moment(
    xy: Array,
    kind: Index,
    rows: Index,
    first: int,
    n: int,
    radius: float,
    walls: Outline,
    corners: Corners,
    room: Room,
    counts: Index,
) -> None:
    """For each of n rows from `first`, count the others of each kind into its column of `counts`."""
    numbers, indices, pairs, ends, tally, legs = room
    ny = _sort(xy, kind, rows, first, n, radius, room) if n else 0
    for slot in range(n):
        numbers[_CLEAR, slot] = clearance(walls, numbers[_X, slot], numbers[_Y, slot])
        for j in range(len(counts)):
            tally[slot, j] = 0
    slot = whole(0)
    while slot < n:  # in batches of pairs, by loops without branches
        found = doubts = np.uint64(0)
        while slot < n and found < _BATCH:  # each pair is met once, from the point that comes first
            x, y, c = numbers[_X, slot], numbers[_Y, slot], indices[_CELL, slot]
            for side in range(2):
                start = ends[c + ny - 1] if side else np.uint32(slot + 1)
                for other in range(start, ends[c + ny + 2] if side else ends[c + 2]):
                    pairs[found, 0], pairs[found, 1] = slot, other
                    found += np.uint64(
                        (numbers[_X, other] - x) ** 2 + (numbers[_Y, other] - y) ** 2 <= radius**2
                    )
            slot += 1
        for k in range(found):
            a, b = pairs[doubts, 0], pairs[doubts, 1] = pairs[k, 0], pairs[k, 1]
            tally[a, indices[_KIND, b]] += 1
            tally[b, indices[_KIND, a]] += 1
            clear = numbers[_CLEAR, a] + numbers[_CLEAR, b]
            apart = (numbers[_X, a] - numbers[_X, b]) ** 2 + (numbers[_Y, a] - numbers[_Y, b]) ** 2
            doubts += np.uint64(apart > clear * abs(clear))  # a wall may stand between them
        for k in range(doubts):
            a, b = pairs[k, 0], pairs[k, 1]
            x, y = numbers[_X, a], numbers[_Y, a]
            if path_length(x, y, numbers[_X, b], numbers[_Y, b], walls, corners, radius, legs) > radius:
                tally[a, indices[_KIND, b]] -= 1
                tally[b, indices[_KIND, a]] -= 1
    for slot in range(n):
        for j in range(len(counts)):
            counts[j, indices[_ROW, slot]] = tally[slot, j]


def count_neighbours(
    xy: Array,
    kind: Index,
    rows: Index,
    bounds: Index,
    kinds: int,
    radius: float,
    walls: Outline,
    corners: Corners,
) -> Index:
    """For each point, count the others of each kind within a path of `radius`: shape (kinds, points).

    rows[bounds[m]:bounds[m + 1]] are the points present at moment m. Other points get -1.
    """
    counts, room = (
        np.full((kinds, len(xy)), -1, np.int32),
        Room.of(np.diff(bounds).max(initial=0), kinds, corners),
    )
    _count(xy, kind.astype(np.int8, copy=False), rows, bounds, radius, walls, corners, room, counts)
    return counts


@lean_kernel
def _count(
    xy: Array,
    kind: Index,
    rows: Index,
    bounds: Index,
    radius: float,
    walls: Outline,
    corners: Corners,
    room: Room,
    counts: Index,
) -> None:
    for m in range(len(bounds) - 1):
        count_moment(
            xy, kind, rows, bounds[m], bounds[m + 1] - bounds[m], radius, walls, corners, room, counts
        )
