"""Named regions, such as the chambers of a nest."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import shapely

from wayfare.arrays import Array, Index
from wayfare.space.locator import Locator
from wayfare.space.polygons import Shapes, edges_of, read_polygons


@dataclass(frozen=True)
class Zones:
    """Named polygons. Where they overlap, the first one counts."""

    names: tuple[str, ...]
    shapes: tuple[shapely.Geometry, ...]

    @classmethod
    def read(cls, source: "Shapes | Zones") -> "Zones":
        """From features with a `name`, or {name: polygon}. Features of one name are one zone."""
        if isinstance(source, Zones):
            return source
        by_name: dict[str, list[shapely.Geometry]] = {}
        features = read_polygons(source, "zones")
        for name, shape in zip(features.names, features.shapes, strict=True):
            by_name.setdefault(name, []).append(shape)
        return cls(tuple(by_name), tuple(shapely.union_all(shapes) for shapes in by_name.values()))

    @cached_property
    def _edges(self) -> tuple[Array, Index]:
        return edges_of(self.shapes)

    @cached_property
    def extent(self) -> float:
        return float(np.hypot(*np.ptp(self._edges[0][:, :2], axis=0)))

    def locator(self, slack: float) -> Locator:
        """A point in no zone has the nearest within `slack`, a share of the zones' extent."""
        return Locator.among(*self._edges, slack * self.extent)
