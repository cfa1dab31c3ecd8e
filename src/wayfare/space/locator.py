"""Finding the piece of the plane that holds a point, in a form that kernels can use."""

from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.compiling import kernel
from wayfare.space.polygons import choose_shape


class Locator(NamedTuple):
    """Polygons that cut up the cells of a square grid, in its units; or without cells, polygons alone."""

    edges: Array
    bounds: Index  # where each piece's edges start and end
    first_piece: Index  # of each cell, and then the end
    corner: Index = np.empty((0, 2), np.int64)  # of each piece's cell
    cells: tuple[int, int] = (0, 0)
    origin: tuple[float, float] = (0.0, 0.0)
    spacing: float = 1.0
    slack: float = np.inf  # if it is finite, piece 0 is what lies farther than this from every polygon

    @classmethod
    def among(cls, edges: Array, bounds: Index, slack: float = np.inf) -> "Locator":
        return cls(edges, bounds, np.array([0, len(bounds) - 1]), slack=float(slack))


EVERYWHERE = Locator.among(np.empty((0, 4)), np.zeros(2, np.int64))


@kernel
def locate(locator: Locator, xy: Array) -> tuple[Index, Array, Array]:
    """Each point's piece, and its coordinates in that one's cell. Beyond the grid, those of its edge."""
    n, (nx, ny), first_piece = len(xy), locator.cells, locator.first_piece
    at, first, last = xy.copy(), np.zeros(n, np.int64), np.full(n, first_piece[-1])
    for i in range(n if nx else 0):
        x = at[i, 0] = min(max((xy[i, 0] - locator.origin[0]) / locator.spacing, 0.0), nx)
        y = at[i, 1] = min(max((xy[i, 1] - locator.origin[1]) / locator.spacing, 0.0), ny)
        cell = min(int(x), nx - 1) * ny + min(int(y), ny - 1)
        if (
            first_piece[cell] < first_piece[cell + 1]
        ):  # else it is off the floor, and any piece may be nearest
            first[i], last[i] = first_piece[cell], first_piece[cell + 1]
    piece, u, v = (
        choose_shape(at, first, last, locator.edges, locator.bounds, locator.slack),
        np.zeros(n),
        np.zeros(n),
    )
    for i in range(n):
        if nx:
            u[i] = min(max(at[i, 0] - locator.corner[piece[i], 0], 0.0), 1.0)
            v[i] = min(max(at[i, 1] - locator.corner[piece[i], 1], 0.0), 1.0)
        piece[i] += locator.slack < np.inf
    return piece, u, v
