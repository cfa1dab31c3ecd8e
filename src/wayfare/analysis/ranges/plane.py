"""The plane on which one animal's areas are true, and the ways back from it."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import shapely

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.tracks.projection import centred_on
from wayfare.tracks.tracks import UNSTATED_LENGTH, Tracks

if TYPE_CHECKING:
    import pyproj

_REACH = 12.5e6  # metres; the projection ends a little farther out, at the antipode
_EARTH = 510.07e6  # km²
_METRES = {
    "m metre meter": 1.0,
    "km kilometre kilometer": 1e3,
    "dm decimetre decimeter": 0.1,
    "cm centimetre centimeter": 1e-2,
    "mm millimetre millimeter": 1e-3,
    "um μm micrometre micrometer micron": 1e-6,
    "in inch inche": 0.0254,
    "ft foot feet": 0.3048,
    "yd yard": 0.9144,
    "mi mile": 1609.344,
    "nmi": 1852.0,
}


@dataclass(frozen=True)
class Coordinates:
    """What the tracks' x and y mean."""

    crs: str | None  # None: their place on Earth is unknown
    unit: str  # of the animals' planes
    metres: float | None  # in that unit; None for pixels and the like

    @classmethod
    def of(cls, tracks: Tracks, crs: str | int | None) -> "Coordinates":
        if crs is not None and tracks.projection:
            raise InputError("The fixes' place on Earth is already known. Leave out --crs.")
        if crs is not None or tracks.projection:
            return cls(tracks.projection or _checked(str(crs), tracks), "m", 1.0)
        unit = "m" if tracks.unit == UNSTATED_LENGTH else tracks.unit
        return cls(None, unit, _metres(unit))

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
        degrees = _apply(_to_degrees(crs), xy)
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
        return _to_degrees(str(self.projection)), _to_degrees(str(self.crs))


def _to_degrees(crs: str) -> "pyproj.Transformer":
    import pyproj

    if crs.startswith("+proj=") and "+datum=WGS84" in crs:  # no datum to look up, which is slow
        return pyproj.Transformer.from_pipeline(f"+proj=pipeline +step +inv {crs}")
    return pyproj.Transformer.from_crs(crs, "EPSG:4326", always_xy=True)


def _apply(transformer: "pyproj.Transformer", xy: Array, direction: str = "FORWARD") -> Array:
    return np.column_stack(transformer.transform(xy[:, 0], xy[:, 1], direction=direction))


def _metres(unit: str) -> float | None:
    name = unit.strip().casefold().removesuffix("s")
    return next((length for names, length in _METRES.items() if name in names.split()), None)


def _checked(crs: str, tracks: Tracks) -> str:
    """The grid's definition, if the fixes can be on it."""
    import pyproj

    try:
        system = pyproj.CRS.from_user_input(crs)
        if not (system.is_projected or system.is_geographic):
            raise InputError(
                f"--crs {crs} ({system.name}) is not a map grid. Give a code such as EPSG:26915."
            )
        transformer = _to_degrees(system.to_wkt())
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"Unknown --crs {crs!r}. Give a code such as EPSG:26915, or a PROJ string."
        ) from None
    axis = system.axis_info[0]
    if (
        tracks.unit != UNSTATED_LENGTH
        and abs((_metres(tracks.unit) or 0) / axis.unit_conversion_factor - 1) > 1e-4
    ):
        raise InputError(
            f"The unit of {system.name} is the {axis.unit_name}, but the fixes are in {tracks.unit}. "
            "Correct --crs or --unit."
        )
    xy = tracks.xy[tracks.inside]
    degrees = _apply(transformer, xy)
    wrong = ~(np.abs(degrees) <= [360, 90]).all(axis=1)
    if wrong.any():
        x, y = xy[wrong][0]
        raise InputError(f"The fix at {x:.10g}, {y:.10g} is nowhere on Earth in {system.name}. Check --crs.")
    return system.to_wkt()
