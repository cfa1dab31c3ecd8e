"""Maps that give a number at each place: distances to features, and rasters."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
import shapely

from wayfare.arrays import Array
from wayfare.errors import InputError


@lru_cache(maxsize=8)
def distance_to(wkt: str) -> Callable[[Array], Array]:
    """The distance from points (n, 2) to a geometry. Lines are indexed by segment, for speed."""
    parts = shapely.get_parts(shapely.get_parts(shapely.from_wkt(wkt)))
    spots, lines, areas = (parts[shapely.get_dimensions(parts) == dimension] for dimension in range(3))
    corners, line = shapely.get_coordinates([*lines, *shapely.get_rings(areas)], return_index=True)
    segments = shapely.linestrings(np.stack([corners[:-1], corners[1:]], axis=1)[line[1:] == line[:-1]])
    edges, within = shapely.STRtree([*spots, *segments]), shapely.union_all(shapely.make_valid(areas))
    shapely.prepare(within)

    def distances(xy: Array) -> Array:
        nearest = edges.query_nearest(shapely.points(xy), return_distance=True, all_matches=False)[1]
        return np.where(shapely.contains_xy(within, xy), 0.0, nearest)

    return distances


def sample_raster(path: str, xy: Array, projection: str | None) -> Array:
    """The first band at each point; NaN off the map and in empty cells.

    Without a `projection`, the points are in the raster's own coordinates.
    """
    try:
        import rasterio
        from rasterio import warp
    except ImportError:
        raise InputError("Reading a raster needs rasterio. Install wayfare with its raster extra.") from None
    if not Path(path).is_file():
        raise InputError(f"Cannot read the raster {path}: there is no such file.")
    try:
        with rasterio.open(Path(path)) as raster:
            x, y = xy.T
            if projection:
                x, y = np.array(warp.transform(projection, raster.crs or "EPSG:4326", x, y))
                if not raster.crs or raster.crs.is_geographic:
                    x = raster.bounds.left + (x - raster.bounds.left) % 360
            column, row = np.floor(~raster.transform @ (x, y))
            on_map = (column >= 0) & (column < raster.width) & (row >= 0) & (row < raster.height)
            values, row, column = (
                np.full(len(xy), np.nan),
                row[on_map].astype(int),
                column[on_map].astype(int),
            )
            if on_map.any():
                window = (row.min(), row.max() + 1), (column.min(), column.max() + 1)
                cells = raster.read(1, window=window, masked=True)[row - row.min(), column - column.min()]
                values[on_map] = cells.astype(float).filled(np.nan) * raster.scales[0] + raster.offsets[0]
    except rasterio.errors.RasterioError as error:
        raise InputError(f"Cannot read the raster {path}: {error}") from error
    return values
