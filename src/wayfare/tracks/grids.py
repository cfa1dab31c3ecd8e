"""Which grid planar coordinates are on, where a column gives each row's UTM zone or EPSG code."""

import re
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index, Mask
from wayfare.errors import InputError
from wayfare.tracks.cells import as_text, distinct
from wayfare.tracks.names import on_grid, plain
from wayfare.tracks.projection import DEGREES, geodesics, transformer

if TYPE_CHECKING:
    import pyproj

_ZONE = r"(?i)^(?:UTM)? ?(?:zone)? ?(?P<sign>-?)(?P<number>\d\d?)(?:\.0)? ?(?P<letter>[C-X]?|north|south)$"
_ZONE_HEADING = "utmzone(no|number)?$|^(grid)?zone(no|number)?$"
_SIDE_HEADING = "(utm)?(hemisphere|hemi|zoneletter|zoneband)|(utm|lat|latitude)band"
_TRUE_TO = 0.002  # of a length
_NORTH, _SOUTH = 32600, 32700  # plus the zone, the EPSG code on WGS 84
_BAND_S = 3_530_000, 4_440_000  # the northings from 32°N to 40°N, where an S need not mean south


class Grid(NamedTuple):
    crs: str | None = None
    zone: str | None = None  # where the hemisphere is not known
    degrees: Array | None = None  # the fixes, where they are on several grids


def to_degrees(xy: Array, crs: Any) -> Array:
    """Longitude and latitude on WGS 84."""
    return np.column_stack(transformer(crs, DEGREES).transform(*xy.T))


def is_true_grid(system: "pyproj.CRS", xy: Array) -> bool:
    """Whether its unit is a metre on the ground at these points, but for a few strays."""
    import pyproj

    if not (len(xy) and system.is_projected and system.axis_info[0].unit_name == "metre"):
        return False
    factors = pyproj.Proj(system).get_factors(*to_degrees(xy[:: len(xy) // 1000 + 1], system).T)
    errors = np.abs(np.subtract([factors.meridional_scale, factors.parallel_scale], 1)).max(axis=0)
    return bool((errors <= _TRUE_TO).mean() >= 0.5)


def find_grid(frame: pd.DataFrame, x: str, xy: Array, kept: Mask, animal: Index) -> Grid:
    """`x` heads the eastings."""
    columns = {plain(name): name for name in frame}
    coded = next((columns[key] for key in ("epsg", "epsgcode", "srid") if key in columns), None)
    zoned = next((name for key, name in columns.items() if re.search(_ZONE_HEADING, key)), None)
    if not (coded or zoned) or not len(rows := np.flatnonzero(kept & xy.any(axis=1) & np.isfinite(xy[:, 0]))):
        return Grid()
    if coded:
        cells = as_text(frame[coded].iloc[rows]).str.extract(r"(\d{4,5})")[0].astype(float).to_numpy()
        return _on_grids([cells], rows, xy, animal) if _are_grids(cells) else Grid()
    assert zoned
    side = next((name for key, name in columns.items() if re.fullmatch(_SIDE_HEADING, key)), None)
    number, letter = _zones(frame[zoned].iloc[rows], frame[side].iloc[rows] if side else None)
    zones = np.unique(number[np.isfinite(number)])
    if not len(zones) or (
        "utm" not in plain(zoned) and not any(letter) and (zones[0] <= 2 or np.ptp(zones) > 3)
    ):
        return Grid()  # the zones of a study area
    east, north = xy[rows].T
    if not (1e5 < np.median(east) < 9e5 and 0 <= np.median(north) <= 1e7):
        if len(zones) > 1 and on_grid(x) and "utm" in plain(zoned):
            raise several_zones([f"{zone:g}" for zone in zones])
        return Grid()
    south = _south(letter, north)
    readings = [number + np.where(np.nan_to_num(south, nan=guess), _SOUTH, _NORTH) for guess in (0, 1)]
    if not np.isnan(south[np.isfinite(number)]).any():
        return _on_grids(readings[:1], rows, xy, animal)
    if len(zones) == 1 and not np.isfinite(south).any():
        return Grid(zone=f"{zones[0]:g}")
    return _on_grids(readings, rows, xy, animal)


def several_zones(zones: list[str]) -> InputError:
    return InputError(
        f"The fixes are in the UTM zones {', '.join(zones)}, whose metres do not join up. Use longitude "
        "and latitude, or write each zone with its hemisphere, as in '33 north' or '33 south'."
    )


def _are_grids(codes: Array) -> bool:
    import pyproj

    try:
        grids = [pyproj.CRS(int(code)) for code in np.unique(codes[np.isfinite(codes)])]
    except pyproj.exceptions.CRSError:
        return False
    return bool(grids) and all(grid.is_projected and grid.axis_info[0].unit_name == "metre" for grid in grids)


def _zones(zone: pd.Series, side: pd.Series | None) -> tuple[Array, np.ndarray]:
    """Each row's zone number or NaN, and its letter or hemisphere in capitals."""
    code, values = distinct(zone)
    parts = as_text(values).str.extract(_ZONE)
    number = parts["number"].astype(float).to_numpy()
    letter = parts["letter"].fillna("").str.upper().mask(parts["sign"] == "-", "SOUTH").to_numpy(str)[code]
    if side is not None:
        own = as_text(side).fillna("").str.upper().str.removesuffix("ERN")
        letter = (own.replace("S", "SOUTH") if "hemi" in plain(str(side.name)) else own).to_numpy(str)
    return np.where((number >= 1) & (number <= 60), number, np.nan)[code], letter


def _south(letter: np.ndarray, northing: Array) -> Array:
    """1, 0, or NaN if the letter does not say. It is a hemisphere, or a latitude band from C to X."""
    south = np.select([letter == "SOUTH", letter == "", letter < "N"], [1, np.nan, 1], 0)
    doubtful = letter == "S"
    if doubtful.any() and not np.isin(letter, ["R", "T"]).any():
        in_band = (northing[doubtful] > _BAND_S[0]) & (northing[doubtful] < _BAND_S[1])
        south[doubtful] = np.nan if in_band.mean() > 0.95 else 1
    return south


def _on_grids(readings: list[Array], rows: Index, xy: Array, animal: Index) -> Grid:
    """Each reading gives the EPSG code of each of the `rows`. Of two, one must keep fixes in their zones."""
    codes = np.unique(readings[0][np.isfinite(readings[0])])
    if len(codes) == 1 == len(readings):
        return Grid(crs=f"EPSG:{codes[0]:.0f}")
    places = []
    for reading in readings:
        degrees = np.full((len(rows), 2), np.nan)
        for code in np.unique(reading[np.isfinite(reading)]):
            degrees[reading == code] = to_degrees(xy[rows[reading == code]], int(code))
        places.append(degrees)
    # Some files are on one grid throughout, and only remark on the zone that each fix falls in.
    order = np.argsort(animal[rows], kind="stable")
    crossing = (np.abs(np.diff(readings[0][order])) > 0) & (np.diff(animal[rows][order]) == 0)
    if crossing.any():
        start, end = order[:-1][crossing], order[1:][crossing]
        apart = [np.median(geodesics(degrees[start], degrees[end])[0]) for degrees in places]
        if np.median(np.hypot(*(xy[rows[end]] - xy[rows[start]]).T)) < min(apart):
            return Grid()
    if len(places) > 1:
        meridian = readings[0] % 100 * 6 - 183
        off = [np.abs((degrees[:, 0] - meridian + 180) % 360 - 180) for degrees in places]
        places = [
            degrees for degrees, own in zip(places, off, strict=True) if np.nanquantile(own, 0.95) < 3.1
        ]
    if len(places) != 1:
        raise several_zones([f"{code % 100:g}" for code in codes])
    everywhere = np.full(xy.shape, np.nan)
    everywhere[rows] = places[0]
    return Grid(degrees=everywhere)
