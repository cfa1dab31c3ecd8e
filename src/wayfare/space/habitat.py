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
_MOST_CLASSES, _FEWEST_AMOUNTS = 64, 10  # distinct values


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


def sample_raster(path: str, xy: Array, crs: str | None, *, degrees: bool = False) -> Array:
    """The first band at each point in `crs`; NaN off the map and in empty cells.

    Without a `crs`, the points are in the raster's own coordinates. A raster that states none is in the
    points', or in degrees if the fixes came as `degrees`.
    """
    return _raster(path, crs, degrees, _version(path))(xy)


def raster_files(path: str) -> tuple[str, ...]:
    """The file with those that it depends on, such as a world file, an .aux.xml or a mosaic's tiles."""
    return _files(path, _stamp(path), _stamp(Path(path).parent))


def _stamp(path: str | Path) -> tuple[int, ...]:
    try:
        found = Path(path).stat()
    except OSError as error:
        raise InputError(f"Cannot read the raster {path}: there is no such file.") from error
    return found.st_ino, found.st_mtime_ns, found.st_size


def _version(path: str) -> tuple[object, ...]:
    return tuple((file, _stamp(file)) for file in raster_files(path))


@lru_cache(maxsize=8)
def _files(path: str, *stamps: object) -> tuple[str, ...]:
    with _opened(path) as raster:
        return tuple(file for file in raster.files if Path(file).is_file())


def holds_classes(path: str) -> bool:
    """Whether the cells are codes, such as those of land cover, and not amounts. 0 and 1 serve as either.

    Codes are a few whole numbers. So may amounts be, but then they leave few out, and change little
    from cell to cell.
    """
    with _opened(path) as raster:
        if raster.scales[0] != 1:
            return False
        height, width = raster.shape
        tops, lefts = (np.unique(np.linspace(0, max(n - _TILE, 0), 4).astype(int)) for n in (height, width))
        windows = (
            ((top, min(top + _TILE, height)), (left, min(left + _TILE, width)))
            for top in tops
            for left in lefts
        )
        tiles = [
            raster.read(1, window=window, masked=True).astype(float).filled(np.nan) for window in windows
        ]
    cells = np.concatenate([tile[np.isfinite(tile)] for tile in tiles])
    values = np.unique(cells)
    if len(values) > _MOST_CLASSES or (values % 1).any() or set(values) <= {0, 1}:
        return False
    if len(values) < _FEWEST_AMOUNTS or len(values) < 0.7 * (np.ptp(values) + 1):
        return True
    changes = np.abs(np.concatenate([np.diff(tile, axis=axis).ravel() for tile in tiles for axis in (0, 1)]))
    changes = changes[changes > 0]
    return bool(len(changes) and changes.mean() > max(0.6 * cells.std(), 1.5))


@lru_cache(maxsize=8)
def _raster(path: str, crs: str | None, degrees: bool, version: object) -> Callable[[Array], Array]:
    """It reads tiles as they are needed and keeps the latest, since a simulation asks at every tick."""
    with _opened(path) as raster:
        to_cells, left, size = np.reshape((~raster.transform)[:6], (2, 3)), raster.bounds.left, raster.shape
        own = raster.crs.to_wkt() if raster.crs else "EPSG:4326" if degrees else None
    to_map = None
    if crs and own:
        import pyproj

        try:
            to_map, wraps = (
                pyproj.Transformer.from_crs(crs, own, always_xy=True),
                pyproj.CRS(own).is_geographic,
            )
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
            if to_map:
                x, y = np.array(to_map.transform(x.tolist(), y.tolist()))
                x = left + (x - left) % 360 if wraps else x
            column, row = np.floor(to_cells[:, :2] @ [x, y] + to_cells[:, 2:])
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
    if not Path(path).is_file():
        raise InputError(f"Cannot read the raster {path}: there is no such file.")
    try:
        import rasterio
    except ImportError:
        raise InputError("Reading a raster needs rasterio. Install wayfare with its raster extra.") from None
    try:
        with rasterio.open(Path(path)) as raster:
            yield raster
    except rasterio.errors.RasterioError as error:
        raise InputError(f"Cannot read the raster {path}: {error}") from error
