"""The plane on which one animal's areas are true, and the ways back from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.tracks.projection import DEGREES, centred_on, known_crs, transformer
from wayfare.tracks.stated_crs import check_unit, on_earth
from wayfare.tracks.tracks import Tracks
from wayfare.tracks.units import UNSTATED_LENGTH, metres_in

if TYPE_CHECKING:
    import pyproj

_REACH = 12.5e6  # metres; the projection ends a little farther out, at the antipode
_EARTH = 510.07e6  # km²


@dataclass(frozen=True)
class Coordinates:
    """What the tracks' x and y mean."""

    crs: str | None  # None: their place on Earth is unknown
    unit: str  # of the animals' planes
    metres: float | None  # in that unit; None for pixels and the like

    @classmethod
    def of(cls, tracks: Tracks, crs: str | int | None) -> "Coordinates":
        if crs is not None:
            system = known_crs(crs, "--crs")
            if tracks.crs and system != known_crs(tracks.crs, "CRS"):
                raise InputError("The fixes' place on Earth is already known. Leave out --crs.")
            check_unit(system, tracks.unit)
            on_earth(tracks.used.xy[tracks.used.inside], system)
            return cls(system.to_wkt(), "m", 1.0)
        if tracks.crs:
            return cls(tracks.crs, "m", 1.0)
        unit = "m" if tracks.unit == UNSTATED_LENGTH else tracks.unit
        return cls(None, unit, metres_in(unit))

    @property
    def area_unit(self) -> str:
        return "km²" if self.metres else f"{self.unit}²"

    @property
    def area_scale(self) -> float:
        """From a plane's squared unit to `area_unit`."""
        return (self.metres / 1000) ** 2 if self.metres else 1.0

    @property
    def largest_area(self) -> float:
        """The models' plane is endless, but the Earth is not. Unplaced fixes may be in any unit."""
        return _EARTH if self.crs else np.inf

    def require_place(self) -> None:
        if self.crs is None:
            raise InputError(
                "GeoJSON is in longitude and latitude, but these fixes are on a grid of unknown place. "
                "Name the grid with --crs, such as --crs EPSG:26915 for UTM zone 15N."
            )


@dataclass(frozen=True)
class Plane:
    """An equal-area projection round one animal, or else the tracks' own grid."""

    crs: str | None = None
    projection: str | None = None

    @classmethod
    def around(cls, xy: Array, crs: str | None) -> tuple["Plane", Array]:
        """The plane for these fixes, and the fixes on it."""
        if crs is None:
            return cls(), xy
        degrees = _apply(transformer(crs, DEGREES), xy)
        plane = cls(crs, centred_on(degrees).replace("+proj=aeqd", "+proj=laea"))
        return plane, _apply(plane._transformers[0], degrees, "INVERSE")

    def __reduce__(self) -> tuple[Any, ...]:
        return Plane, (self.crs, self.projection)

    def to_degrees(self, xy: Array) -> Array:
        return _apply(self._transformers[0], xy)

    def to_tracks(self, xy: Array) -> Array:
        return _apply(self._transformers[1], self.to_degrees(xy), "INVERSE") if self.crs else xy

    def clip(self, shape: shapely.Geometry) -> shapely.Geometry:
        """The part of a shape that is on Earth."""
        beyond = self.crs and np.hypot(*shapely.get_coordinates(shape).T).max(initial=0) > _REACH
        return shape & shapely.Point(0, 0).buffer(_REACH) if beyond else shape

    def locate(self, point: Array) -> dict[str, float]:
        """In the tracks' x and y, and in lon and lat if the plane has a place."""
        values = [*self.to_tracks(point[None])[0], *(self.to_degrees(point[None])[0] if self.crs else ())]
        return dict(zip(("x", "y", "lon", "lat"), map(float, values), strict=False))

    def tangent(self) -> tuple[Array, Array]:
        """`to_tracks` near the animal, as offset + xy @ matrix."""
        offset, *along = self.to_tracks(np.eye(3, 2, -1))
        return offset, np.array(along) - offset

    @cached_property
    def _transformers(self) -> tuple["pyproj.Transformer", ...]:
        return transformer(str(self.projection), DEGREES), transformer(str(self.crs), DEGREES)


def _apply(mapping: "pyproj.Transformer", xy: Array, direction: str = "FORWARD") -> Array:
    return np.column_stack(mapping.transform(xy[:, 0], xy[:, 1], direction=direction))
