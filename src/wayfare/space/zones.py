"""Named regions, such as the chambers of a nest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from wayfare.arrays import Array, Index
from wayfare.space.polygons import Shapes, choose_shape, edges_of, read_polygons


@dataclass(frozen=True)
class Zones:
    """Named polygons. Where they overlap, the first one counts."""

    names: tuple[str, ...]
    shapes: tuple[shapely.Geometry, ...]

    @classmethod
    def read(cls, source: "Shapes | Zones") -> "Zones":
        """From GeoJSON features with a `name`, or {name: polygon}. Features of one name are one zone."""
        if isinstance(source, Zones):
            return source
        by_name: dict[str, list[shapely.Geometry]] = {}
        for name, shape in read_polygons(source, "zones"):
            by_name.setdefault(name, []).append(shape)
        return cls(tuple(by_name), tuple(shapely.union_all(shapes) for shapes in by_name.values()))

    @cached_property
    def _edges(self) -> tuple[Array, Index]:
        return edges_of(self.shapes)

    def locate(self, xy: Array, *, nearest: bool = False) -> Index:
        """Each point's zone. A point in none gets -1, or with `nearest` the closest zone."""
        edges, bounds = self._edges
        slack = np.inf if nearest else 1e-6 * float(np.ptp(edges[:, 0]))
        first = np.zeros(len(xy), np.int64)
        return choose_shape(xy, first, first + len(self.names), edges, bounds, slack)
