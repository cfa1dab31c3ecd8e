"""Maps that give a number at each place: distances to features, and rasters."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import shapely

from wayfare.arrays import Array, run_bounds
from wayfare.errors import InputError

_TILE = 256  # cells along a side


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
    if not Path(path).is_file():
        raise InputError(f"Cannot read the raster {path}: there is no such file.")
    found = Path(path).stat()
    return _raster(path, projection, found.st_ino, found.st_mtime_ns, found.st_size)(xy)


@lru_cache(maxsize=8)
def _raster(path: str, projection: str | None, *version: int) -> Callable[[Array], Array]:
    """It reads tiles as they are needed and keeps the latest, since a simulation asks at every tick."""
    with _opened(path) as raster:
        to_cells, crs, left, size = ~raster.transform, raster.crs, raster.bounds.left, raster.shape
    if projection:
        import pyproj

        try:
            to_map = pyproj.Transformer.from_crs(projection, crs.to_wkt() if crs else 4326, always_xy=True)
        except pyproj.exceptions.ProjError as error:
            raise InputError(f"Cannot place the fixes on the raster {path}: {error}") from error

    @lru_cache(maxsize=64)
    def tile(top: int, first: int) -> Array:
        with _opened(path) as raster:
            window = (top, min(top + _TILE, size[0])), (first, min(first + _TILE, size[1]))
            cells = raster.read(1, window=window, masked=True)
            return cells.astype(float).filled(np.nan) * raster.scales[0] + raster.offsets[0]

    def sample(xy: Array) -> Array:
        x, y = xy.T
        with np.errstate(invalid="ignore"):  # a point that the map's projection lacks is infinite
            if projection:
                x, y = np.array(to_map.transform(x.tolist(), y.tolist()))
                x = left + (x - left) % 360 if not crs or crs.is_geographic else x
            column, row = np.floor(to_cells @ (x, y))
        values = np.full(len(xy), np.nan)
        on_map = np.flatnonzero((column >= 0) & (column < size[1]) & (row >= 0) & (row < size[0]))
        row, column = row[on_map].astype(int), column[on_map].astype(int)
        order = np.argsort(tiles := row // _TILE * size[1] + column // _TILE, kind="stable")
        for start, stop in pairwise(run_bounds(tiles[order])):
            own = order[start:stop]
            cells = tile(*(int(axis[own[0]]) // _TILE * _TILE for axis in (row, column)))
            values[on_map[own]] = cells[row[own] % _TILE, column[own] % _TILE]
        return values

    return sample


@contextmanager
def _opened(path: str) -> Iterator[Any]:
    try:
        import rasterio
    except ImportError:
        raise InputError("Reading a raster needs rasterio. Install wayfare with its raster extra.") from None
    try:
        with rasterio.open(Path(path)) as raster:
            yield raster
    except rasterio.errors.RasterioError as error:
        raise InputError(f"Cannot read the raster {path}: {error}") from error
