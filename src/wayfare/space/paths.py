"""Shortest paths round walls."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from wayfare.arrays import Array, Index
from wayfare.compiling import lean, lean_call, lean_kernel
from wayfare.space.outline import NO_WALLS, Outline, blocked, cell_at, crosses


class Corners(NamedTuple):
    """Where shortest paths bend. Each cell of the walls' grid lists those that may be in sight of it."""

    xy: Array  # each just clear of its walls
    between: Array  # (corners, corners) path lengths
    bounds: Index  # where each cell's `members` start and end
    members: Index

    @classmethod
    def among(cls, walls: Outline, xy: Array) -> "Corners":
        n, cells = len(xy), walls.nx * walls.ny
        home: Index = ((xy - [walls.left, walls.bottom]) // walls.width).astype(np.int64) @ np.array(
            [walls.ny, 1]
        )
        sight = _in_sight(walls, xy, home)
        one, other = sight[home].nonzero()
        clear = (one < other) & ~crosses(xy[one], xy[other], walls)
        one, other = one[clear], other[clear]
        links = sparse.csr_array((np.hypot(*(xy[one] - xy[other]).T), (one, other)), shape=(n, n))
        bounds, members = (
            np.append(sight.indptr[: cells + 1], sight.nnz + n),
            np.append(sight.indices, range(n)),
        )
        between = np.ascontiguousarray(dijkstra(links, directed=False))
        return cls(xy, between, bounds.astype(np.uint32), members.astype(np.uint32))


def _in_sight(walls: Outline, xy: Array, home: Index) -> sparse.csr_array:
    """By cell and corner, whether no one wall hides it. Sight spreads from a corner's own cell."""
    n, nx, ny = len(xy), walls.nx, walls.ny
    tried, found = np.zeros(nx * ny * n, bool), [front := home * n + np.arange(n)]
    tried[front] = True
    while len(front):
        (i, j), reached = np.divmod(front // n, ny), []
        for possible, move in ((i > 0, -ny), (i < nx - 1, ny), (j > 0, -1), (j < ny - 1, 1)):
            beside = front[possible] + move * n
            reached.append(beside[~tried[beside]])
            tried[beside] = True
        cell, corner = np.divmod(front := np.concatenate(reached), n)
        found.append(front := front[~crosses(xy[corner], walls.cells[cell, :2], walls, 0.501 * walls.width)])
    pairs = np.divmod(np.concatenate(found), n)
    return sparse.csr_array((np.ones(len(pairs[0]), bool), pairs), shape=(nx * ny, n))


class Routes(NamedTuple):
    """What a path must go round."""

    walls: Outline
    corners: Corners


OPEN = Routes(NO_WALLS, Corners(np.empty((0, 2)), np.empty((0, 0)), NO_WALLS.bounds, NO_WALLS.members))


@lean
def _apart(x: float, y: float, points: Array, i: int) -> float:
    return np.sqrt((points[i, 0] - x) ** 2 + (points[i, 1] - y) ** 2)


@lean_call
def _detour(
    px: float, py: float, qx: float, qy: float, walls: Outline, corners: Corners, limit: float, legs: Array
) -> float:
    """The shortest path by way of corners."""
    xy, start, end = corners.xy, cell_at(walls, px, py), cell_at(walls, qx, qy)
    first, last, best, any_leg = corners.bounds[start], corners.bounds[start + 1], np.inf, False
    for k in range(first, last):
        a = corners.members[k]
        legs[a] = _apart(px, py, xy, a)
        if legs[a] + _apart(qx, qy, xy, a) > limit or blocked(
            walls, px, py, xy[a, 0] - px, xy[a, 1] - py, 0.0
        ):
            legs[a] = np.inf
        else:
            any_leg = True
    for m in range(corners.bounds[end], corners.bounds[end + any_leg]):
        b, length = corners.members[m], np.inf
        for k in range(first, last):
            via = legs[corners.members[k]] + corners.between[b, corners.members[k]]
            length = via if via < length else length
        length += _apart(qx, qy, xy, b)
        if (
            length < best
            and length <= limit
            and not blocked(walls, qx, qy, xy[b, 0] - qx, xy[b, 1] - qy, 0.0)
        ):
            best = length
    return best


@lean
def path_length(
    px: float, py: float, qx: float, qy: float, walls: Outline, corners: Corners, limit: float, legs: Array
) -> float:
    """From p to q, or infinity if it exceeds `limit`. `legs` is room for a number per corner."""
    straight = np.sqrt((qx - px) ** 2 + (qy - py) ** 2)
    if straight > limit:
        return np.inf
    if not (straight < np.inf and blocked(walls, px, py, qx - px, qy - py, 0.0)):
        return straight
    return _detour(px, py, qx, qy, walls, corners, limit, legs)


def path_lengths(start: Array, end: Array, walls: Outline, corners: Corners, limit: float) -> Array:
    """The shortest path from each start to its end, or infinity if that exceeds `limit`."""
    start, end, out = np.ascontiguousarray(start), np.ascontiguousarray(end), np.empty(len(start))
    _path_lengths(start, end, walls, corners, float(limit), np.empty(len(corners.xy)), out)
    return out


@lean_kernel
def _path_lengths(
    start: Array, end: Array, walls: Outline, corners: Corners, limit: float, legs: Array, out: Array
) -> None:
    for i in range(len(start)):
        out[i] = path_length(start[i, 0], start[i, 1], end[i, 0], end[i, 1], walls, corners, limit, legs)
