"""Finding the piece of the plane that holds a point, in a form that kernels can use."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.compiling import lean, lean_call, lean_kernel
from wayfare.space.outline import offset_from

_NX, _NY, _LEFT, _BOTTOM, _SPACING, _SLACK, _FIRST_CELL = range(7)


class Locator(NamedTuple):
    """Maps, each of polygons that cut up the cells of a square grid, in its units, or that stand alone.

    If a map's slack is finite, its piece 0 is what lies farther than that from every polygon.
    """

    maps: Array  # (maps, 7): see above
    edges: Array
    pieces: Index  # (pieces, 4): where its edges start and end, and the corner of its cell
    cells: Index  # (cells, 2): where its pieces start and end. A map without a grid has one

    @classmethod
    def among(cls, edges: Array, bounds: Index, slack: float = np.inf) -> "Locator":
        pieces = np.column_stack([bounds[:-1], bounds[1:], np.zeros((len(bounds) - 1, 2), np.int64)])
        return cls(np.array([[0, 0, 0, 0, 1, slack, 0]], float), edges, pieces, np.array([[0, len(pieces)]]))

    @classmethod
    def on_grid(
        cls, edges: Array, bounds: Index, cell: Index, shape: Index, origin: Array, spacing: float
    ) -> "Locator":
        """`cell` is each piece's, in order, in a grid of this `shape`."""
        first = np.searchsorted(cell, np.arange(shape.prod() + 1))
        pieces = np.column_stack([bounds[:-1], bounds[1:], *np.divmod(cell, shape[1])])
        maps = np.array([[*shape, *origin, spacing, np.inf, 0]])
        return cls(maps, edges, pieces, np.column_stack([first[:-1], first[1:]]))

    @classmethod
    def joined(cls, locators: Sequence["Locator"]) -> "Locator":
        """All their maps, in order."""
        parts, (edges, pieces, cells) = [], (0, 0, 0)
        for own in locators:
            maps = own.maps + cells * np.eye(7)[_FIRST_CELL]
            parts.append((maps, own.edges, own.pieces + np.array([edges, edges, 0, 0]), own.cells + pieces))
            edges, pieces, cells = edges + len(own.edges), pieces + len(own.pieces), cells + len(own.cells)
        return cls(*map(np.concatenate, zip(*parts, strict=True)))


EVERYWHERE = Locator.among(np.empty((0, 4)), np.zeros(2, np.int64))


@lean
def _within(x: float, high: float) -> float:
    return high if x > high else x if x > 0 else 0.0


@lean_call
def _choose(locator: Locator, first: int, last: int, x: float, y: float, slack: float) -> int:
    """The first of these pieces that holds the point, else the nearest within `slack`, else first - 1."""
    edges, chosen, best = locator.edges, first - 1, slack**2
    for piece in range(first, last):
        inside, gap = False, np.inf
        for e in range(locator.pieces[piece, 0], locator.pieces[piece, 1]):
            dx, dy = offset_from(edges, e, x, y)
            gap = dx * dx + dy * dy if dx * dx + dy * dy < gap else gap
            ex, ey = edges[e, 2] - edges[e, 0], edges[e, 3] - edges[e, 1]
            to_left = ((x - edges[e, 0]) * ey < (y - edges[e, 1]) * ex) == (ey > 0)
            inside ^= ((edges[e, 1] > y) != (edges[e, 3] > y)) & to_left
        if inside or gap == 0:
            return piece
        if gap < best:
            chosen, best = piece, gap
    return chosen


@lean
def piece_at(locator: Locator, which: int, x: float, y: float) -> tuple[int, float, float]:
    """The piece of one map, and the coordinates in that one's cell. Beyond the grid, those of its edge."""
    maps, cells = locator.maps, locator.cells
    nx, ny, slack, cell = (
        int(maps[which, _NX]),
        int(maps[which, _NY]),
        maps[which, _SLACK],
        int(maps[which, _FIRST_CELL]),
    )
    start = first = cells[cell, 0]
    last = cells[cell + nx * ny - (nx > 0), 1]
    if nx:
        x = _within((x - maps[which, _LEFT]) / maps[which, _SPACING], float(nx))
        y = _within((y - maps[which, _BOTTOM]) / maps[which, _SPACING], float(ny))
        cell += (int(x) - (x == nx)) * ny + int(y) - (y == ny)
        if cells[cell, 0] < cells[cell, 1]:  # else it is off the floor, and any piece may be nearest
            first, last = cells[cell, 0], cells[cell, 1]
    piece = first if last - first == 1 and slack == np.inf else _choose(locator, first, last, x, y, slack)
    if not nx:
        return piece - start + (slack < np.inf), 0.0, 0.0
    return (
        piece - start,
        _within(x - locator.pieces[piece, 2], 1.0),
        _within(y - locator.pieces[piece, 3], 1.0),
    )


def locate(locator: Locator, xy: Array) -> tuple[Index, Array, Array]:
    """`piece_at` each point, on the first map."""
    found = np.empty(len(xy), np.int64), np.empty(len(xy)), np.empty(len(xy))
    _locate(locator, 0, np.ascontiguousarray(xy, float), *found)
    return found


@lean_kernel
def _locate(locator: Locator, which: int, xy: Array, piece: Index, u: Array, v: Array) -> None:
    for i in range(len(xy)):
        piece[i], u[i], v[i] = piece_at(locator, which, xy[i, 0], xy[i, 1])
