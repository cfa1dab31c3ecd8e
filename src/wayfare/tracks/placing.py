"""Bringing arenas, zones and features to the coordinates of the fixes."""

from dataclasses import replace

import numpy as np
import shapely

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.space.polygons import Features
from wayfare.tracks.projection import DEGREES, check_degrees, known_crs, out_of_range, transformer

# A long edge is cut into pieces, since it bends.
_EDGE_DEGREES, _EDGE_METRES, _MOST_EDGES = 0.005, 500, 20_000
_STRAIGHT_ENOUGH = 0.05  # metres
_FAR = 10  # times the extent of the fixes


def placed(features: Features, crs: str | None, grid: str | None, around: shapely.Geometry) -> Features:
    """The features in `crs`, that of the fixes, which lie in the box `around`.

    The fixes came on `grid`, or as degrees. Features that state no CRS are in those coordinates too, unless
    they lie nearer as degrees, which GeoJSON should be in.
    """
    corners = shapely.get_coordinates(features.shapes)
    may_be_degrees = not out_of_range(corners).any()
    if crs is None:
        unlike = features.crs or (may_be_degrees and out_of_range(shapely.get_coordinates(around)).any())
        if unlike and shapely.distance(features.shapes, around).min() > _FAR * around.length / 2:
            raise InputError(
                f"The {features.called} lies far from the fixes and seems to be in another CRS, but theirs "
                "is not known. Name it with --crs, such as --crs EPSG:26915 for UTM zone 15N."
            )
        return features
    if not (features.crs or grid):
        check_degrees(corners, f"the {features.called}, which states no CRS and goes with fixes in degrees")

    def gap(source: str) -> float:
        there = np.transpose(transformer(source, crs).transform(*corners.T))
        return float(shapely.multipoints(np.clip(there, -1e20, 1e20)).envelope.distance(around))

    likely = min(grid, DEGREES, key=gap) if grid and may_be_degrees and not features.crs else grid or DEGREES
    return _transformed(features, features.crs or likely, crs)


def _transformed(features: Features, source: str, target: str) -> Features:
    system = known_crs(source, f"CRS of the {features.called}")
    if system == known_crs(target, "CRS"):
        return replace(features, crs=None)
    to_target = transformer(source, target)

    def moved(xy: Array) -> Array:
        there = np.column_stack(to_target.transform(xy[:, 0], xy[:, 1]))
        if not np.isfinite(there).all():
            x, y = xy[~np.isfinite(there).all(axis=1)][0]
            raise InputError(
                f"The {features.called} has a point at {x:.10g}, {y:.10g} in {system.name}, which has no "
                "place on the fixes' map. Check its CRS, or cut it to the study area."
            )
        return there

    def bent(shape: shapely.Geometry) -> shapely.Geometry:
        if system.is_geographic:  # an edge across the dateline goes the short way
            shape = shapely.transform(
                shape, lambda xy: np.column_stack([np.unwrap(xy[:, 0], period=360), xy[:, 1]])
            )
        piece = max(_EDGE_DEGREES if system.is_geographic else _EDGE_METRES, shape.length / _MOST_EDGES)
        dense = shapely.transform(shapely.segmentize(shape, piece), moved)
        grew = shapely.get_num_coordinates(dense) > shapely.get_num_coordinates(shape)
        return shapely.simplify(dense, _STRAIGHT_ENOUGH) if grew else dense

    return replace(features, shapes=tuple(map(bent, features.shapes)), crs=None)
