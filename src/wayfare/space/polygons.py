"""Polygons: reading them from GeoJSON, and placing points among them."""

import json
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import shapely
import shapely.geometry

from wayfare.arrays import Array, Index
from wayfare.compiling import inline, kernel
from wayfare.errors import InputError

Shapes: TypeAlias = str | PathLike[str] | Mapping[str, Any] | shapely.Geometry


def read_shapes(source: Shapes, what: str, kind: str = "shape") -> list[tuple[str, shapely.Geometry]]:
    """The named shapes in a GeoJSON file or mapping, a shapely geometry or {name: geometry}."""
    what = _called(source, what)
    try:
        found = _features(source)
    except OSError as error:
        raise InputError(f"Cannot read the {what}: {error.strerror}.") from error
    except (ValueError, TypeError, LookupError, AttributeError, shapely.errors.ShapelyError) as error:
        raise InputError(f"The {what} is not a valid GeoJSON {kind}: {error}.") from error
    if all(shape.is_empty for _, shape in found):
        raise InputError(f"The {what} holds no {kind}.")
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
        found.append((str(number if name is None else name).strip(), shapely.geometry.shape(feature)))
    return found


def edges_of(shapes: Sequence[shapely.Geometry]) -> tuple[Array, Index]:
    """Every edge as (x0, y0, x1, y1), and where each shape's edges start and end."""
    polygons, shape = shapely.get_parts(shapes, return_index=True)
    rings, polygon = shapely.get_rings(polygons, return_index=True)
    points, ring = shapely.get_coordinates(rings, return_index=True)
    real = (ring[1:] == ring[:-1]) & (points[1:] != points[:-1]).any(axis=1)
    owner = shape[polygon[ring[1:][real]]]
    return np.hstack([points[:-1], points[1:]])[real], np.searchsorted(owner, np.arange(len(shapes) + 1))


@inline
def _depth(x: float, y: float, edges: Array, first: int, last: int) -> tuple[float, float, float]:
    """Distance to the outline, negative outside, and the offset from its nearest point."""
    best, best_x, best_y, inside = np.inf, 0.0, 0.0, False
    for e in range(first, last):
        px, py = x - edges[e, 0], y - edges[e, 1]
        ex, ey = edges[e, 2] - edges[e, 0], edges[e, 3] - edges[e, 1]
        along = min(max((px * ex + py * ey) / (ex * ex + ey * ey), 0.0), 1.0)
        dx, dy = px - along * ex, py - along * ey
        if dx * dx + dy * dy < best:
            best, best_x, best_y = dx * dx + dy * dy, dx, dy
        inside ^= ((edges[e, 1] > y) != (edges[e, 3] > y)) & ((px * ey < py * ex) == (ey > 0))
    return (np.sqrt(best) if inside else -np.sqrt(best)), best_x, best_y


@kernel
def depth_within(xy: Array, edges: Array) -> Array:
    """Per point: its distance to the outline (negative outside), then its offset from the outline."""
    out = np.empty((len(xy), 3))
    for i in range(len(xy)):
        out[i, 0], out[i, 1], out[i, 2] = _depth(xy[i, 0], xy[i, 1], edges, 0, len(edges))
    return out


@kernel
def clamp(xy: Array, edges: Array) -> Array:
    """The points, with those outside moved to the nearest place on the outline, if there is one."""
    out = xy.copy()
    for i in range(len(xy) if len(edges) else 0):
        depth, dx, dy = _depth(xy[i, 0], xy[i, 1], edges, 0, len(edges))
        if depth < 0:
            out[i, 0], out[i, 1] = xy[i, 0] - dx, xy[i, 1] - dy
    return out


@kernel
def choose_shape(xy: Array, first: Index, last: Index, edges: Array, bounds: Index, slack: float) -> Index:
    """For point i, the first of shapes first[i]:last[i] that holds it, else the nearest within `slack`.

    Gives -1 where there is none.
    """
    chosen = np.empty(len(xy), np.int64)
    for i in range(len(xy)):
        chosen[i], best = -1, -slack
        if last[i] - first[i] == 1 and slack == np.inf:
            chosen[i] = first[i]
            continue
        for shape in range(first[i], last[i]):
            depth = _depth(xy[i, 0], xy[i, 1], edges, bounds[shape], bounds[shape + 1])[0]
            if depth > best:
                chosen[i], best = shape, depth
            if depth >= 0:
                break
    return chosen
