"""Bases for functions of place: quadratic tensor B-splines that stop at walls, and step functions.

Both cut the plane into pieces. On a piece, a function is a polynomial in local coordinates (u, v),
with terms u^i v^j (i, j ≤ 2) in the order 3i + j.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import shapely
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from wayfare.arrays import Array, Index
from wayfare.errors import InputError
from wayfare.space.locator import EVERYWHERE, Locator, locate
from wayfare.space.polygons import edges_of

MAX_CELLS = 25_000
_BSPLINES = np.array([[0.5, -1.0, 0.5], [0.5, 1.0, -1.0], [0.0, 0.0, 0.5]])  # by 1, u, u²
_D = np.diag([1.0, 2.0], -1)
_BY_U, _BY_V = np.kron(_D, np.eye(3)), np.kron(np.eye(3), _D)


class Located(NamedTuple):
    piece: Index
    u: Array
    v: Array

    def terms(self) -> Array:
        """The nine polynomial terms at each point: shape (9, points)."""
        one = np.ones_like(self.u)
        across, up = np.array([one, self.u, self.u**2]), np.array([one, self.v, self.v**2])
        return (across[:, None] * up).reshape(9, -1)


class Basis:
    """Functions that sum to one everywhere, of which k are non-zero on any piece."""

    size: int
    locator: Locator
    columns: Index  # (pieces, k): which functions
    shapes: Array  # (k, 9): their polynomials
    spacing = 1.0  # the length of a unit of u or v

    def locate(self, xy: Array) -> Located:
        """Beyond the floor, a surface keeps the value at its edge."""
        return Located(*locate(self.locator, xy))

    def values(self, at: Located) -> Array:
        """The non-zero functions at each point: shape (k, points)."""
        return self.shapes @ at.terms()

    def slopes(self, at: Located) -> Array:
        """Their derivatives by x and by y: shape (2, k, points)."""
        return (np.array([self.shapes @ _BY_U, self.shapes @ _BY_V]) / self.spacing) @ at.terms()

    def combine(self, coefficients: Array, at: Located, values: Array) -> Array:
        """Sum `values` or `slopes` into the surface with these coefficients."""
        return np.einsum("...kn,nk->...n", values, coefficients[self.columns[at.piece]])

    def matrix(self, xy: Array) -> sparse.csr_array:
        """Every function at each point: shape (points, size)."""
        at, k = self.locate(xy), len(self.shapes)
        entries = self.values(at).T.ravel(), self.columns[at.piece].ravel(), np.arange(len(xy) + 1) * k
        return sparse.csr_array(entries, shape=(len(xy), self.size))

    def polynomials(self, coefficients: Array) -> Array:
        """The surface on each piece: shape (pieces, 9)."""
        return coefficients[self.columns] @ self.shapes

    def pull_back(self, gradient: Array) -> Array:
        """Turn a gradient by `polynomials` into one by the coefficients."""
        return np.bincount(self.columns.ravel(), (gradient @ self.shapes.T).ravel(), self.size).astype(float)


class Indicators(Basis):
    """One constant per region. By default the whole plane is one region."""

    def __init__(self, size: int = 1, locator: Locator = EVERYWHERE) -> None:
        self.size, self.locator = size, locator
        self.columns, self.shapes = np.arange(size)[:, None], np.eye(1, 9)


class Splines(Basis):
    """Tensor B-splines on a square grid over `floor`.

    A piece is a connected part of a grid cell. A B-spline whose support a wall cuts in two becomes
    two functions, so that nothing is shared through the wall.
    """

    def __init__(self, floor: shapely.Polygon, spacing: float) -> None:
        _check_size(floor, spacing)
        low, high = np.reshape(floor.bounds, (2, 2))
        self.spacing, self.shapes = spacing, np.kron(_BSPLINES, _BSPLINES)
        self._cells = np.maximum(np.ceil((high - low) / spacing - 1e-6), 1).astype(np.int64)
        self._origin = (low + high - self._cells * spacing) / 2
        # Rounding makes the cut the same in any unit and from any origin.
        pieces, cell = _cut(shapely.transform(floor, lambda xy: self._to_grid(xy).round(6)), *self._cells)
        self._corner = np.column_stack(np.divmod(cell, self._cells[1]))
        self.locator = Locator.on_grid(*edges_of(pieces), cell, self._cells, self._origin, spacing)
        self.columns = _share_functions(pieces, self._corner)
        self.size = int(self.columns.max()) + 1

    def _to_grid(self, xy: Array) -> Array:
        return (xy - self._origin) / self.spacing

    def adjacency(self) -> sparse.csr_array:
        """Functions are adjacent if they are side by side in the grid and share a piece."""
        local = self.columns.reshape(-1, 3, 3)
        one = np.concatenate([local[:, 1:].ravel(), local[:, :, 1:].ravel()])
        other = np.concatenate([local[:, :-1].ravel(), local[:, :, :-1].ravel()])
        links = sparse.csr_array((np.ones(len(one)), (one, other)), shape=(self.size, self.size))
        return ((links + links.T) > 0).astype(float)

    def approximate(self, function: Callable[[Array, Array], Array]) -> Array:
        """Coefficients that follow a smooth function of (x, y); exact for quadratics."""
        u, v = (axis.ravel() for axis in np.meshgrid([0.0, 0.5, 1.0], [0.0, 0.5, 1.0]))
        x, y = (self._origin[i] + self.spacing * (self._corner[:, i, None] + w) for i, w in enumerate((u, v)))
        heights = np.broadcast_to(function(x, y), x.shape)
        local = heights @ np.linalg.inv(self.values(Located(np.arange(9), u, v)))
        return np.bincount(self.columns.ravel(), local.ravel()) / np.bincount(self.columns.ravel())


def curve(x: Array, low: float, high: float, pieces: int) -> tuple[Array, Index]:
    """B-splines of one number, level beyond its range: the three that are non-zero at each x, and which."""
    grid = np.clip((x - low) / (high - low), 0, 1) * pieces
    piece = np.minimum(grid.astype(np.int64), pieces - 1)
    return np.vander(grid - piece, 3, True) @ _BSPLINES.T, piece[:, None] + np.arange(3)


def _check_size(floor: shapely.Polygon, spacing: float) -> None:
    finest = np.sqrt(max(floor.area, floor.envelope.area / 20) / MAX_CELLS)
    if spacing < finest:
        raise InputError(
            f"The surface is too fine to fit in memory: a knot spacing of {spacing:g} makes more than "
            f"{MAX_CELLS:,} cells. Use a spacing of {1.01 * finest:.3g} or more."
        )
    if spacing > 1000 * (width := np.sqrt(floor.area)):
        raise InputError(
            f"A knot spacing of {spacing:g} dwarfs the floor, which is about {width:.3g} across. "
            "Give it in the fixes' unit."
        )


def _cut(floor: shapely.Polygon, nx: int, ny: int) -> tuple[list[shapely.Polygon], Index]:
    """The connected parts of each unit cell, in an order that saved coefficients rely on."""
    i, j = np.divmod(np.arange(nx * ny), ny)
    parts = shapely.intersection(shapely.box(i, j, i + 1, j + 1), shapely.make_valid(floor))
    pieces, cell = shapely.get_parts(parts, return_index=True)
    real = shapely.area(pieces) > 0
    pieces, cell = pieces[real], cell[real]
    x, y = shapely.get_coordinates(shapely.centroid(pieces)).round(6).T
    order = np.lexsort((y, x, cell))
    return list(pieces[order]), cell[order]


def _share_functions(pieces: list[shapely.Polygon], corner: Index) -> Index:
    """Number each piece's nine B-splines, so that pieces with a common edge share theirs."""
    tree = shapely.STRtree(pieces)
    slot = np.arange(9 * len(pieces)).reshape(-1, 3, 3)
    one, other = tree.query(pieces)
    links = []
    for axis, move in enumerate([(1, 0), (0, 1)]):
        beside = (corner[other] - corner[one] == move).all(axis=1)
        a, b = one[beside], other[beside]
        joined = shapely.length(shapely.intersection(tree.geometries[a], tree.geometries[b])) > 0
        links.append(
            [slot[a[joined]].take([1, 2], axis + 1).ravel(), slot[b[joined]].take([0, 1], axis + 1).ravel()]
        )
    rows, columns = np.hstack(links)
    graph = sparse.coo_array((np.ones(len(rows)), (rows, columns)), shape=(slot.size, slot.size))
    label = connected_components(graph, directed=False)[1]
    first_slot = np.unique(label, return_index=True)[1]
    return np.argsort(np.argsort(first_slot))[label].reshape(-1, 9)
