"""Edges filed in a grid, so that a look-up reads only those nearby."""

from typing import NamedTuple

import numpy as np
import shapely

from wayfare.arrays import Array, Index, Mask
from wayfare.compiling import lean, lean_call, lean_kernel

_HALF_DIAGONAL = 0.7072  # of a cell, rounded up


class Outline(NamedTuple):
    """A cell lists every edge that may be the nearest to a point in it. One last cell is all the rest."""

    edges: Array  # (edges, 4): x0, y0, x1, y1
    cells: Array  # (cells, 3): the centre, and its distance to the edges, negative outside
    bounds: Index  # where each cell's `members` start and end
    members: Index
    left: float = 0.0
    bottom: float = 0.0
    width: float = 1.0  # of a cell
    nx: int = 0
    ny: int = 0

    @classmethod
    def of(cls, edges: Array, region: shapely.Geometry) -> "Outline":
        """The grid covers `region`, which says what is inside."""
        if not len(edges):
            return NO_WALLS
        low, high = np.reshape(region.bounds, (2, 2))
        count = np.clip(8 * len(edges), 1024, 16384)
        width = max(np.sqrt((high - low).prod() / count), (high - low).max() / count)
        low = low - width * np.array([0.1234567, 0.2718281])  # so that no centre is on an edge
        nx, ny = ((high - low) // width + 1).astype(int).tolist()
        centres = low + width * (np.column_stack(np.divmod(np.arange(nx * ny), ny)) + 0.5)
        tree, points = shapely.STRtree(shapely.linestrings(edges.reshape(-1, 2, 2))), shapely.points(centres)
        gap = tree.query_nearest(points, return_distance=True, all_matches=False)[1]
        cell, edge = tree.query(points, "dwithin", gap + 2 * _HALF_DIAGONAL * width)
        depth = np.where(shapely.contains_xy(region, centres), gap, -gap)
        return cls(
            np.ascontiguousarray(edges),
            np.vstack([np.column_stack([centres, depth]), [*low, -0.0]]),
            np.append(np.searchsorted(cell, np.arange(nx * ny + 1)), len(edge) + len(edges)).astype(
                np.uint32
            ),
            np.append(edge, np.arange(len(edges))).astype(np.uint32),
            float(low[0]),
            float(low[1]),
            float(width),
            nx,
            ny,
        )


NO_WALLS = Outline(
    np.empty((0, 4)), np.array([[0, 0, np.inf]]), np.zeros(2, np.uint32), np.zeros(0, np.uint32)
)


@lean
def cell_at(walls: Outline, x: float, y: float) -> int:
    u, v = (x - walls.left) / walls.width, (y - walls.bottom) / walls.width
    if (u >= 0) & (u < walls.nx) & (v >= 0) & (v < walls.ny):
        return int(u) * walls.ny + int(v)
    return walls.nx * walls.ny


@lean
def clearance(walls: Outline, x: float, y: float) -> float:
    """The point is at least this far from every edge."""
    return abs(walls.cells[cell_at(walls, x, y), 2]) - _HALF_DIAGONAL * walls.width


@lean
def offset_from(edges: Array, e: int, x: float, y: float) -> tuple[float, float]:
    """From the nearest point of an edge."""
    px, py = x - edges[e, 0], y - edges[e, 1]
    ex, ey = edges[e, 2] - edges[e, 0], edges[e, 3] - edges[e, 1]
    along = (px * ex + py * ey) / (ex * ex + ey * ey)
    along = 0.0 if along < 0 else 1.0 if along > 1 else along
    return px - along * ex, py - along * ey


@lean
def _cuts(edges: Array, e: int, x: float, y: float, dx: float, dy: float) -> bool:
    ax, ay, bx, by = edges[e, 0] - x, edges[e, 1] - y, edges[e, 2] - x, edges[e, 3] - y
    side_a, side_b, side = dx * ay - dy * ax, dx * by - dy * bx, ax * by - ay * bx
    return ((side_a > 0) != (side_b > 0)) & ((side > 0) != (side > side_b - side_a))


@lean_call
def depth_at(walls: Outline, x: float, y: float) -> tuple[float, float, float]:
    """The distance to the outline, negative outside, and the offset from its nearest point."""
    cell = cell_at(walls, x, y)
    best, best_x, best_y, inside = np.inf, 0.0, 0.0, walls.cells[cell, 2] > 0
    for k in range(walls.bounds[cell], walls.bounds[cell + 1]):
        dx, dy = offset_from(walls.edges, walls.members[k], x, y)
        if dx * dx + dy * dy < best:
            best, best_x, best_y = dx * dx + dy * dy, dx, dy
        inside ^= _cuts(
            walls.edges, walls.members[k], x, y, walls.cells[cell, 0] - x, walls.cells[cell, 1] - y
        )
    return (np.sqrt(best) if inside else -np.sqrt(best)), best_x, best_y


@lean
def clamped(walls: Outline, x: float, y: float) -> tuple[float, float]:
    """The point, or if it is outside, the nearest place on the outline."""
    if walls.cells[cell_at(walls, x, y), 2] > _HALF_DIAGONAL * walls.width:
        return x, y
    depth, dx, dy = depth_at(walls, x, y)
    return (x - dx, y - dy) if depth < 0 else (x, y)


@lean
def blocked(walls: Outline, x: float, y: float, dx: float, dy: float, half: float) -> bool:
    """Whether an edge cuts a step; and also, with `half`, those to a square of that half-width round its end.

    A cell's edges include all within some reach of any point in it, so the search strides by that reach.
    """
    done, length = 0.0, np.sqrt(dx * dx + dy * dy)
    if length == np.inf:
        return True
    while done < 1:
        cell = cell_at(walls, x + done * dx, y + done * dy)
        if abs(walls.cells[cell, 2]) - _HALF_DIAGONAL * walls.width > (1 - done) * length:
            break
        for k in range(walls.bounds[cell], walls.bounds[cell + 1]):
            e = walls.members[k]
            if _cuts(walls.edges, e, x, y, dx, dy):
                hidden = True
                for corner in range(4 if half else 0):
                    across, up = half if corner & 1 else -half, half if corner & 2 else -half
                    hidden &= _cuts(walls.edges, e, x, y, dx + across, dy + up)
                if hidden:
                    return True
        if cell == walls.nx * walls.ny:
            break
        done += (abs(walls.cells[cell, 2]) + 0.7 * walls.width) / length
    return False


@lean_kernel
def depth_within(xy: Array, walls: Outline, out: Array) -> None:
    """`depth_at` each point, into the three rows of `out`."""
    for i in range(len(xy)):
        out[0, i], out[1, i], out[2, i] = depth_at(walls, xy[i, 0], xy[i, 1])


@lean_kernel
def clamp(xy: Array, walls: Outline) -> None:
    """In place."""
    for i in range(len(xy)):
        xy[i, 0], xy[i, 1] = clamped(walls, xy[i, 0], xy[i, 1])


def crosses(start: Array, end: Array, walls: Outline, half: float = 0.0) -> Mask:
    """Whether each straight line from start to end is `blocked`."""
    out = np.empty(len(start), bool)
    _crosses(np.ascontiguousarray(start), np.ascontiguousarray(end), walls, half, out)
    return out


@lean_kernel
def _crosses(start: Array, end: Array, walls: Outline, half: float, out: Mask) -> None:
    for i in range(len(start)):
        x, y = start[i, 0], start[i, 1]
        out[i] = blocked(walls, x, y, end[i, 0] - x, end[i, 1] - y, half)
