"""From longitude and latitude to metres, and back."""

import re
from typing import TYPE_CHECKING, Any

import numpy as np

from wayfare.arrays import Array, Mask
from wayfare.errors import InputError
from wayfare.tracks.interpolation import interpolate

if TYPE_CHECKING:
    import pyproj

DEGREES = "EPSG:4326"
EARTH_RADIUS = 6371e3  # metres
FLAT_WITHIN = 100e3  # metres from the centre, inside which the map stretches no step by more than 0.005%
_MANY, _EXACT_TO = 20_000, 1e-4  # so many fixes are projected through a polynomial, true to so many metres


def centred_on(degrees: Array) -> str:
    """An azimuthal equidistant projection round the fixes' mean direction, so the dateline is no edge."""
    x, y, z = in_space(degrees[:: len(degrees) // _MANY + 1]).mean(axis=0)
    centre = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    return f"+proj=aeqd +lon_0={centre[0]:.6f} +lat_0={centre[1]:.6f} +datum=WGS84 +units=m"


def out_of_range(degrees: Array) -> Mask:
    lon, lat = degrees.T
    return (lon < -180) | (lon > 360) | (lat < -90) | (lat > 90)


def check_degrees(degrees: Array, what: str) -> None:
    if (wrong := out_of_range(degrees)).any():
        lon, lat = degrees[wrong][0]
        raise InputError(
            f"Found longitude/latitude out of range in {what}: {lon:.10g}, {lat:.10g}. "
            "If these are planar coordinates, give --planar, or their grid with --crs. "
            "If the two are swapped, swap their headings."
        )


def project(degrees: Array, projection: str, *, in_place: bool = False) -> Array:
    """With `in_place`, the result may take the memory of `degrees`."""
    import pyproj

    proj = pyproj.Proj(projection)
    lon, lat = degrees.T
    if len(degrees) < _MANY:
        return np.column_stack(proj(lon, lat))
    if np.ptp(lon[:: len(lon) // 1000]) > 180:  # across the dateline, or across 0 in 0 to 360
        lon = lon - 360 * np.rint((lon - lon[0]) / 360)
    xy = degrees if in_place else np.empty(degrees.shape)
    interpolate(proj, lon, lat, _EXACT_TO, xy)
    return xy


def unproject(xy: Array, projection: str) -> Array:
    """Longitude and latitude; NaN stays NaN."""
    import pyproj

    degrees = np.column_stack(pyproj.Proj(projection)(xy[:, 0], xy[:, 1], inverse=True))
    return np.where(np.isfinite(degrees), degrees, np.nan)


def in_space(degrees: Array) -> Array:
    """Points (n, 3) on a sphere of the Earth's size, between which no map distorts distances."""
    lon, lat = np.radians(degrees).T
    return EARTH_RADIUS * np.column_stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)])


def geodesics(start: Array, end: Array) -> tuple[Array, Array, Array]:
    """Between degrees: metres, and the compass headings in radians on leaving and on arriving."""
    import pyproj

    earth = pyproj.Geod(ellps="WGS84")
    leaving, arriving, length = earth.inv(
        start[:, 0], start[:, 1], end[:, 0], end[:, 1], return_back_azimuth=False
    )
    return length, np.radians(leaving), np.radians(arriving)


def known_crs(crs: str | int, what: str) -> "pyproj.CRS":
    """A system of degrees or a map grid, from a code, WKT or a PROJ string."""
    import pyproj

    try:
        system = pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.ProjError:
        raise InputError(
            f"Unknown {what} {crs!r}. Give a code such as EPSG:26915, or a PROJ string."
        ) from None
    if not (system.is_projected or system.is_geographic):
        raise InputError(f"The {what} ({system.name}) is not a map grid. Give a code such as EPSG:26915.")
    return system


def transformer(source: Any, target: str) -> "pyproj.Transformer":
    """Between two CRSs, with x or longitude first."""
    import pyproj

    if target == DEGREES and re.fullmatch(r"\+proj=(aeqd|laea) .*\+datum=WGS84 \+units=m", str(source)):
        # One of ours needs no datum looked up, which is slow.
        return pyproj.Transformer.from_pipeline(f"+proj=pipeline +step +inv {source}")
    try:
        return pyproj.Transformer.from_crs(source, target, always_xy=True)
    except pyproj.exceptions.ProjError as error:
        raise InputError(f"No transformation joins the two coordinate systems: {error}") from error
