"""Polygons: reading them from GeoJSON, and listing their edges."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import shapely
import shapely.geometry

from wayfare.arrays import Array, Index
from wayfare.errors import InputError

Shapes: TypeAlias = str | PathLike[str] | Mapping[str, Any] | shapely.Geometry
_FARTHEST = 1e20  # beyond this, a number stands for "no value"
_MALFORMED = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    RecursionError,
    shapely.errors.ShapelyError,
)


def read_shapes(source: Shapes, what: str, kind: str = "shape") -> list[tuple[str, shapely.Geometry]]:
    """The named shapes in a GeoJSON file or mapping, a shapely geometry or {name: geometry}."""
    what = _called(source, what)
    try:
        with np.errstate(invalid="ignore"):
            found = _features(source)
    except OSError as error:
        raise InputError(f"Cannot read the {what}: {error.strerror}.") from error
    except _MALFORMED as error:
        raise InputError(f"The {what} is not a valid GeoJSON {kind}: {error}.") from error
    if all(shape.is_empty for _, shape in found):
        raise InputError(f"The {what} holds no {kind}.")
    corners = shapely.get_coordinates([shape for _, shape in found])
    if len(wrong := corners[~(np.abs(corners) < _FARTHEST)]):
        raise InputError(f"The {what} has the coordinate {wrong[0]:g}, which is no place. Mend it.")
    return [(name, shapely.force_2d(shape)) for name, shape in found]


def _called(source: Shapes, what: str) -> str:
    return f"{what} file {source}" if isinstance(source, str | PathLike) else what


def read_polygons(source: Shapes, what: str) -> list[tuple[str, shapely.Geometry]]:
    found, what = read_shapes(source, what, "polygon"), _called(source, what)
    for _, shape in found:
        if shape.geom_type not in ("Polygon", "MultiPolygon") or shape.is_empty:
            kind = "an empty shape" if shape.is_empty else f"a {shape.geom_type}"
            raise InputError(f"The {what} holds {kind}, where a polygon is needed.")
        if not shape.is_valid:
            raise InputError(
                f"The {what} holds an invalid polygon: {shapely.is_valid_reason(shape)}. "
                "List the corners in order, so that the outline never crosses itself."
            )
    return found


def _features(source: Any) -> list[tuple[str, shapely.Geometry]]:
    if isinstance(source, str | PathLike):
        source = json.loads(Path(source).read_bytes())
    if isinstance(source, shapely.Geometry):
        return [("1", source)]
    if "type" not in source:
        return [(str(name), shapely.geometry.shape(shape)) for name, shape in source.items()]
    found = []
    for number, feature in enumerate(source.get("features", source.get("geometries", [source])), 1):
        properties = {key.casefold(): value for key, value in (feature.get("properties") or {}).items()}
        name = properties.get("name")
        name = unicodedata.normalize("NFC", str(number if name is None else name).strip())
        found.append((name, shapely.geometry.shape(feature)))
    return found


def edges_of(shapes: Sequence[shapely.Geometry]) -> tuple[Array, Index]:
    """Every edge as (x0, y0, x1, y1), and where each shape's edges start and end."""
    polygons, shape = shapely.get_parts(shapes, return_index=True)
    rings, polygon = shapely.get_rings(polygons, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    real = (ring[1:] == ring[:-1]) & (points[1:] != points[:-1]).any(axis=1)
    owner = shape[polygon[ring[1:][real]]]
    return np.hstack([points[:-1], points[1:]])[real], np.searchsorted(owner, np.arange(len(shapes) + 1))
