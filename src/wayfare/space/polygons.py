"""Shapes: reading them from files and objects, and listing their edges."""

import json
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import shapely
import shapely.geometry

from wayfare.arrays import HUGE, Array, Index
from wayfare.errors import InputError
from wayfare.space import layers

_BINARY = tuple(suffix for suffix in (*layers.SUFFIXES, ".zip") if suffix != ".geojson")
_MALFORMED = (
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
    RecursionError,
    shapely.errors.ShapelyError,
)


@dataclass(frozen=True)
class Features:
    """Named shapes, as their source gives them."""

    names: tuple[str, ...]
    shapes: tuple[shapely.Geometry, ...]
    crs: str | None = None  # if the source states one
    called: str = "shape"  # in messages


# Also a GeoDataFrame or GeoSeries.
Shapes: TypeAlias = str | PathLike[str] | Mapping[str, Any] | shapely.Geometry | Features


def read_shapes(source: Shapes, what: str, kind: str = "shape") -> Features:
    """From a GIS file, a GeoJSON mapping, a GeoDataFrame, a shapely geometry or {name: geometry}.

    Features without a geometry are passed over.
    """
    if isinstance(source, Features):
        return source
    what = f"{what} file {source}" if isinstance(source, str | PathLike) else what
    try:
        with np.errstate(invalid="ignore"):
            named, crs = _named_shapes(source)
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"Cannot read the {what}: {error.strerror}.") from error
    except _MALFORMED as error:
        raise InputError(f"The {what} is not a valid GeoJSON {kind}: {error}.") from error
    found = [
        (_name(name, number), shapely.force_2d(shape))
        for number, (name, shape) in enumerate(named, 1)
        if shape is not None and not shape.is_empty
    ]
    if not found:
        raise InputError(f"The {what} holds no {kind}.")
    names, shapes = zip(*found, strict=True)
    corners = shapely.get_coordinates(shapes)
    if len(wrong := corners[~(np.abs(corners) < HUGE)]):
        raise InputError(f"The {what} has the coordinate {wrong[0]:g}, which is no place. Mend it.")
    return Features(names, shapes, crs, what)


def read_polygons(source: Shapes, what: str) -> Features:
    found = read_shapes(source, what, "polygon")
    for shape in found.shapes:
        if shape.geom_type not in ("Polygon", "MultiPolygon"):
            raise InputError(f"The {found.called} holds a {shape.geom_type}, where a polygon is needed.")
        if not shape.is_valid:
            raise InputError(
                f"The {found.called} holds an invalid polygon: {shapely.is_valid_reason(shape)}. "
                "List the corners in order, so that the outline never crosses itself."
            )
    return found


def with_side_files(source: object) -> list[Path]:
    """The files that shapes are read from: none, one, or those of a shapefile."""
    return [Path(source), *layers.side_files(source)] if isinstance(source, str | PathLike) else []


def _name(name: Any, number: int) -> str:
    return unicodedata.normalize("NFC", str(number if name is None or name != name else name).strip())


def _named_shapes(source: Any) -> tuple[list[tuple[Any, Any]], str | None]:
    """Each feature's name and shape, either of which may be None; and the CRS that the source states."""
    if isinstance(source, str | PathLike) and str(source).lower().endswith(_BINARY):
        found = layers.read_layers(source)
        if len({layer.crs for layer in found}) > 1:
            raise InputError(f"The layers of {source} are in different CRSs. Export the one that is meant.")
        named = [pair for layer in found for pair in zip(_names_in(layer.fields), layer.shapes, strict=True)]
        return named, found[0].crs if found else None
    if isinstance(source, pd.DataFrame | pd.Series):
        names = _names_in(pd.DataFrame(source))
        return list(zip(names, source.geometry, strict=True)), source.crs and source.crs.to_wkt()
    if isinstance(source, shapely.Geometry):
        return [(None, source)], None
    # GDAL would call any GeoJSON degrees, though an arena's may be in pixels.
    return _from_geojson(
        json.loads(Path(source).read_bytes()) if isinstance(source, str | PathLike) else source
    )


def _names_in(fields: pd.DataFrame) -> list[Any]:
    """The column `name`, or else an index of text."""
    columns = [column for column in fields if str(column).casefold() == "name"]
    if columns:
        return [name if isinstance(name, int) else name or None for name in fields[columns[0]]]
    return [name if isinstance(name, str) else None for name in fields.index]


def _from_geojson(source: Mapping[str, Any]) -> tuple[list[tuple[Any, Any]], str | None]:
    if "type" not in source:
        return [(name, shapely.geometry.shape(shape)) for name, shape in source.items()], None
    found = []
    for feature in source.get("features", source.get("geometries", [source])):
        properties = {key.casefold(): value for key, value in (feature.get("properties") or {}).items()}
        geometry = feature.get("geometry", feature)
        found.append((properties.get("name"), shapely.geometry.shape(geometry) if geometry else None))
    crs = (source.get("crs") or {}).get("properties", {}).get("name")
    return found, None if crs is None else str(crs)


def edges_of(shapes: Sequence[shapely.Geometry]) -> tuple[Array, Index]:
    """Every edge as (x0, y0, x1, y1), and where each shape's edges start and end."""
    polygons, shape = shapely.get_parts(shapes, return_index=True)
    rings, polygon = shapely.get_rings(polygons, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    real = (ring[1:] == ring[:-1]) & (points[1:] != points[:-1]).any(axis=1)
    owner = shape[polygon[ring[1:][real]]]
    return np.hstack([points[:-1], points[1:]])[real], np.searchsorted(owner, np.arange(len(shapes) + 1))
