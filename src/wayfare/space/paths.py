"""Shortest paths round walls, and the neighbours that they define."""

from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array, Index, Mask
from wayfare.compiling import inline, kernel


class Obstacles(NamedTuple):
    """What a path must go round. A shortest path bends only at corners."""

    walls: Array  # (walls, 4): x0, y0, x1, y1
    corners: Array  # (corners, 2), each just clear of its walls
    between: Array  # (corners, corners) path lengths


OPEN = Obstacles(np.empty((0, 4)), np.empty((0, 2)), np.empty((0, 0)))


@inline
def _blocked(px: float, py: float, qx: float, qy: float, walls: Array, count: int) -> bool:
    dx, dy = qx - px, qy - py
    for w in range(count):
        ax, ay, bx, by = walls[w, 0] - px, walls[w, 1] - py, walls[w, 2] - px, walls[w, 3] - py
        ends_apart = (dx * ay - dy * ax > 0) != (dx * by - dy * bx > 0)
        points_apart = (ax * by - ay * bx > 0) != ((ax - dx) * (by - dy) - (ay - dy) * (bx - dx) > 0)
        if ends_apart & points_apart:
            return True
    return False


@inline
def _apart(x: float, y: float, points: Array, i: int) -> float:
    return np.sqrt((points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2)


@inline
def _to_corners(
    x: float, y: float, walls: Array, corners: Array, between: Array, limit: float, out: Array
) -> None:
    """Path lengths from a point to the corners; right wherever they are within `limit`."""
    for c in range(len(corners)):
        out[c] = np.inf
    for c in range(len(corners)):
        straight = _apart(x, y, corners, c)
        if straight <= limit and not _blocked(x, y, corners[c, 0], corners[c, 1], walls, len(walls)):
            for d in range(len(corners)):
                out[d] = min(out[d], straight + between[c, d])


@inline
def _detour(x: float, y: float, walls: Array, corners: Array, to_corners: Array, limit: float) -> float:
    """The shortest path whose last bend is a corner in sight of (x, y); infinite past `limit`."""
    best = np.inf
    for c in range(len(corners)):
        if to_corners[c] < min(best, limit):
            length = to_corners[c] + _apart(x, y, corners, c)
            if length <= min(best, limit) and not _blocked(
                x, y, corners[c, 0], corners[c, 1], walls, len(walls)
            ):
                best = length
    return best


@kernel
def crosses(start: Array, end: Array, walls: Array) -> Mask:
    """Whether each straight line from start to end crosses a wall."""
    out = np.empty(len(start), np.bool_)
    for i in range(len(start)):
        out[i] = _blocked(start[i, 0], start[i, 1], end[i, 0], end[i, 1], walls, len(walls))
    return out


@kernel
def path_lengths(
    start: Array, end: Array, walls: Array, corners: Array, between: Array, limit: float
) -> Array:
    """The shortest path from each start to its end, or infinity if that exceeds `limit`.

    Quickest when equal starts follow each other.
    """
    out, to_corners = np.empty(len(start)), np.empty(len(corners))
    known_x, known_y = np.nan, np.nan
    for i in range(len(start)):
        x, y = start[i, 0], start[i, 1]
        out[i] = _apart(x, y, end, i)
        if out[i] > limit:
            out[i] = np.inf
        elif out[i] < np.inf and _blocked(x, y, end[i, 0], end[i, 1], walls, len(walls)):
            if x != known_x or y != known_y:
                _to_corners(x, y, walls, corners, between, limit, to_corners)
                known_x, known_y = x, y
            out[i] = _detour(end[i, 0], end[i, 1], walls, corners, to_corners, limit)
    return out


@kernel
def count_neighbours(
    xy: Array,
    kind: Index,
    rows: Index,
    bounds: Index,
    kinds: int,
    radius: float,
    walls: Array,
    corners: Array,
    between: Array,
) -> Index:
    """For each point, count the others of each kind within a path of `radius`: shape (kinds, points).

    rows[bounds[m]:bounds[m + 1]] are the points present at moment m. Other points get -1.
    """
    counts = np.full((kinds, len(xy)), -1, np.int32)
    crowd = 0
    for m in range(len(bounds) - 1):
        crowd = max(crowd, bounds[m + 1] - bounds[m])
    side = int(2 * np.sqrt(crowd)) + 1
    here, here_kind, tally = (
        np.empty((crowd, 2)),
        np.empty(crowd, np.int64),
        np.empty((crowd, kinds), np.int32),
    )
    cell, order, close = np.empty(crowd, np.int64), np.empty(crowd, np.int64), np.empty(crowd + 1, np.int64)
    ends = np.empty((side + 1) * (side + 2) + 2, np.int64)
    close_walls, to_corners = np.empty((len(walls) + 1, 4)), np.empty(len(corners))
    for m in range(len(bounds) - 1):
        first, n = bounds[m], bounds[m + 1] - bounds[m]

        # Sort the points into square cells no narrower than the radius, with a row and a column to spare.
        left, bottom, right, top = np.inf, np.inf, -np.inf, -np.inf
        for k in range(first, first + n):
            x, y = xy[rows[k], 0], xy[rows[k], 1]
            left, bottom, right, top = min(left, x), min(bottom, y), max(right, x), max(top, y)
        width = max(radius, max(right - left, top - bottom) / side) * (1 + 1e-9)
        nx, ny = int((right - left) / width) + 2, int((top - bottom) / width) + 2
        for c in range(nx * ny + 2):
            ends[c] = 0
        for k in range(n):
            i = rows[first + k]
            cell[k] = int((xy[i, 0] - left) / width) * ny + int((xy[i, 1] - bottom) / width)
            ends[cell[k] + 2] += 1
        for c in range(nx * ny):
            ends[c + 2] += ends[c + 1]
        for k in range(n):
            i, slot = rows[first + k], ends[cell[k] + 1]
            here[slot, 0], here[slot, 1], here_kind[slot], order[slot] = xy[i, 0], xy[i, 1], kind[i], k
            ends[cell[k] + 1] += 1
            for j in range(kinds):
                tally[k, j] = 0

        # Each pair is met once, from the point that comes first.
        for slot in range(n):
            x, y, c, found = here[slot, 0], here[slot, 1], cell[order[slot]], 0
            for start, stop in ((slot + 1, ends[c + 2]), (ends[c + ny - 1], ends[c + ny + 2])):
                for other in range(start, stop):
                    close[found] = other
                    found += (here[other, 0] - x) ** 2 + (here[other, 1] - y) ** 2 <= radius * radius
            near, routed = 0, False
            for w in range(len(walls) if found else 0):
                ax, ay, bx, by = walls[w, 0], walls[w, 1], walls[w, 2], walls[w, 3]
                if max(min(ax, bx) - x, x - max(ax, bx), min(ay, by) - y, y - max(ay, by)) <= radius:
                    close_walls[near, 0], close_walls[near, 1] = ax, ay
                    close_walls[near, 2], close_walls[near, 3] = bx, by
                    near += 1
            for f in range(found):
                other = close[f]
                if _blocked(x, y, here[other, 0], here[other, 1], close_walls, near):
                    if not routed:
                        _to_corners(x, y, walls, corners, between, radius, to_corners)
                        routed = True
                    if _detour(here[other, 0], here[other, 1], walls, corners, to_corners, radius) > radius:
                        continue
                tally[slot, here_kind[other]] += 1
                tally[other, here_kind[slot]] += 1
            for j in range(kinds):
                counts[j, rows[first + order[slot]]] = tally[slot, j]
    return counts
