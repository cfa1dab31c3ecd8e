"""Polygons in longitude and latitude, as RFC 7946 wants them."""

from typing import Any

import numpy as np
import shapely

from wayfare.analysis.ranges.plane import Plane

_PLACES = 1e-8  # degrees: about a millimetre


def geometry(shape: shapely.Geometry, plane: Plane) -> dict[str, Any]:
    """A MultiPolygon that is cut at the antimeridian, with shells anticlockwise and holes clockwise."""
    pieces = []
    # An edge is straight in degrees, so a long one needs points along it.
    for polygon in shapely.get_parts(shapely.segmentize(shape, min(shape.length / 200, 5000))):
        shell, *holes = (_enclosed(ring, plane) for ring in shapely.get_rings(polygon))
        pieces.append(shell.difference(shapely.union_all(holes)))
    whole = shapely.set_precision(shapely.union_all(pieces), _PLACES)
    parts = [part for part in shapely.get_parts(whole) if isinstance(part, shapely.Polygon)]
    return shapely.orient_polygons(shapely.MultiPolygon(parts)).__geo_interface__


def _enclosed(ring: shapely.LinearRing, plane: Plane) -> shapely.Geometry:
    lon, lat = plane.to_degrees(shapely.get_coordinates(ring)).T
    points = np.column_stack([np.unwrap(lon, period=360), lat])
    if abs(points[-1, 0] - points[0, 0]) > 180:  # it goes round a pole
        pole = np.copysign(90, lat.mean())
        points = np.vstack([points, [points[-1, 0], pole], [points[0, 0], pole]])
    region = shapely.make_valid(shapely.Polygon(points), method="structure", keep_collapsed=False)
    world = shapely.box(-180, -90, 180, 90)
    copies = (world & _east(region, turn) for turn in (-360, 0, 360))
    return shapely.union_all([copy for copy in copies if copy.area])


def _east(region: shapely.Geometry, degrees: float) -> shapely.Geometry:
    return shapely.transform(region, lambda points: points + np.array([degrees, 0]))
