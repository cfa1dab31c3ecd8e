"""The walled space that animals move in."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import shapely

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.space.outline import Outline, clamp, depth_within
from wayfare.space.paths import OPEN, Corners, Routes
from wayfare.space.polygons import Shapes, edges_of, read_polygons


class Obstacles(NamedTuple):
    """`Routes` without its grids."""

    walls: Array
    corners: Array
    between: Array


@dataclass(frozen=True)
class Arena:
    """One connected polygon. Its outline and its holes are walls."""

    polygon: shapely.Polygon

    @classmethod
    def read(cls, source: "Shapes | Arena") -> "Arena":
        """From anything that `read_shapes` takes. Polygons that share an edge are joined."""
        if isinstance(source, Arena):
            return source
        parts = shapely.get_parts(shapely.union_all(read_polygons(source, "arena").shapes))
        if len(parts) > 1:
            raise InputError(f"The arena is {len(parts)} separate polygons. Join them, or fit each alone.")
        arena = cls(parts[0])
        if not len(arena.floor.edges):
            raise InputError("The arena is too thin to have a floor. Check its corners for a stray number.")
        return arena

    @cached_property
    def extent(self) -> float:
        left, bottom, right, top = self.polygon.bounds
        return float(np.hypot(right - left, top - bottom))

    @cached_property
    def edges(self) -> Array:
        return edges_of([self.polygon])[0]

    @cached_property
    def walls(self) -> Outline:
        return Outline.of(self.edges, self.polygon)

    @cached_property
    def floor(self) -> Outline:
        """The edges a hair inside the walls, where no point is on a wall; the floor is to their left."""
        inset = shapely.orient_polygons(self.polygon.buffer(-1e-6 * self.extent, join_style="mitre"))
        return Outline.of(edges_of([inset])[0], inset)

    def _depths(self, xy: Array) -> Array:
        depth_within(np.ascontiguousarray(xy, float), self.walls, depths := np.empty((3, len(xy))))
        return depths

    def overshoot(self, xy: Array) -> Array:
        """How far each point is outside; zero or less for those inside."""
        return -self._depths(xy)[0]

    def clamp(self, xy: Array) -> Array:
        """The points, with any that are on or beyond a wall moved to the nearest place inside."""
        clamp(xy := np.array(xy, float, order="C"), self.floor)
        return xy

    def nearest_wall(self, xy: Array) -> tuple[Array, Array]:
        """For points inside: the distance to the nearest wall, and the unit vector away from it."""
        depths = self._depths(xy)
        return depths[0], (depths[1:] / depths[0]).T

    @cached_property
    def routes(self) -> Routes:
        """The walls that can stand between two points, and the corners that paths bend round."""
        middles = shapely.points((self.edges[:, :2] + self.edges[:, 2:]) / 2)
        inner = self.edges[shapely.distance(self.polygon.convex_hull.exterior, middles) > 1e-7 * self.extent]
        if not len(inner):
            return OPEN
        edges = self.floor.edges.tolist()
        heading = {(x0, y0): (x1 - x0, y1 - y0) for x0, y0, x1, y1 in edges}
        right_turns = [
            (x1, y1)
            for x0, y0, x1, y1 in edges
            if (x1 - x0) * heading[x1, y1][1] < (y1 - y0) * heading[x1, y1][0]
        ]
        walls = Outline.of(inner, self.polygon)
        return Routes(walls, Corners.among(walls, np.array(right_turns).reshape(-1, 2)))

    @property
    def obstacles(self) -> Obstacles:
        walls, corners = self.routes
        return Obstacles(walls.edges, corners.xy, corners.between)
