"""The walled space that animals move in."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely
from scipy.sparse.csgraph import shortest_path

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.space.paths import Obstacles, crosses
from wayfare.space.polygons import Shapes, clamp, depth_within, edges_of, read_polygons


@dataclass(frozen=True)
class Arena:
    """One connected polygon. Its outline and its holes are walls."""

    polygon: shapely.Polygon

    @classmethod
    def read(cls, source: "Shapes | Arena") -> "Arena":
        """From GeoJSON or shapely. Polygons that share an edge are joined."""
        if isinstance(source, Arena):
            return source
        parts = shapely.get_parts(shapely.union_all([shape for _, shape in read_polygons(source, "arena")]))
        if len(parts) > 1:
            raise InputError(f"The arena is {len(parts)} separate polygons. Join them, or fit each alone.")
        return cls(parts[0])

    @cached_property
    def extent(self) -> float:
        left, bottom, right, top = self.polygon.bounds
        return float(np.hypot(right - left, top - bottom))

    @cached_property
    def edges(self) -> Array:
        return edges_of([self.polygon])[0]

    @cached_property
    def floor_edges(self) -> Array:
        """The edges a hair inside the walls, where no point is on a wall; the floor is to their left."""
        inset = self.polygon.buffer(-1e-6 * self.extent, join_style="mitre")
        return edges_of([shapely.orient_polygons(inset)])[0]

    def overshoot(self, xy: Array) -> Array:
        """How far each point is outside; zero or less for those inside."""
        return -depth_within(xy, self.edges)[:, 0]

    def clamp(self, xy: Array) -> Array:
        """The points, with any that are on or beyond a wall moved to the nearest place inside."""
        return clamp(xy, self.floor_edges)

    def nearest_wall(self, xy: Array) -> tuple[Array, Array]:
        """For points inside: the distance to the nearest wall, and the unit vector away from it."""
        depth = depth_within(xy, self.edges)
        return depth[:, 0], depth[:, 1:] / depth[:, :1]

    @cached_property
    def obstacles(self) -> Obstacles:
        """The walls that can stand between two points, and the corners that paths bend round."""
        middles = (self.edges[:, :2] + self.edges[:, 2:]) / 2
        within_hull = depth_within(middles, edges_of([self.polygon.convex_hull])[0])[:, 0]
        walls = self.edges[within_hull > 1e-7 * self.extent]

        heading = {(x0, y0): (x1 - x0, y1 - y0) for x0, y0, x1, y1 in self.floor_edges}
        right_turns = [
            (x1, y1)
            for x0, y0, x1, y1 in self.floor_edges
            if (x1 - x0) * heading[x1, y1][1] < (y1 - y0) * heading[x1, y1][0]
        ]
        corners = np.array(right_turns).reshape(-1, 2)
        n = len(corners)
        start, end = corners.repeat(n, axis=0), np.tile(corners, (n, 1))
        straight = np.where(crosses(start, end, walls), 0.0, np.hypot(*(end - start).T))
        # Lengths are scaled because SciPy takes a tiny entry for a missing link.
        between = shortest_path(straight.reshape(n, n) * (1e6 / self.extent)) * (self.extent / 1e6)
        return Obstacles(walls, corners, np.ascontiguousarray(between))
