"""From longitude and latitude to metres."""

import numpy as np
import shapely

from wayfare.arrays import Array
from wayfare.errors import InputError


def centred_on(degrees: Array) -> str:
    """An azimuthal equidistant projection round the fixes' mean direction, so the dateline is no edge."""
    lon, lat = np.radians(degrees).T
    x, y, z = (np.cos(lat) * np.cos(lon)).mean(), (np.cos(lat) * np.sin(lon)).mean(), np.sin(lat).mean()
    centre = np.degrees([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))])
    return f"+proj=aeqd +lon_0={centre[0]:.6f} +lat_0={centre[1]:.6f} +datum=WGS84 +units=m"


def check_degrees(degrees: Array, what: str) -> None:
    wrong = (np.abs(degrees[:, 0] - 90) > 270) | (np.abs(degrees[:, 1]) > 90)
    if wrong.any():
        lon, lat = degrees[wrong][0]
        raise InputError(
            f"Found longitude/latitude out of range in {what}: {lon:.10g}, {lat:.10g}. "
            "If these are planar coordinates, call the columns x and y."
        )


def project(degrees: Array, projection: str) -> Array:
    import pyproj

    return np.column_stack(pyproj.Proj(projection)(degrees[:, 0], degrees[:, 1]))


def project_shape(shape: shapely.Geometry, projection: str) -> shapely.Geometry:
    check_degrees(shapely.get_coordinates(shape), "a polygon that goes with fixes in degrees")
    return shapely.transform(shape, lambda degrees: project(degrees, projection))
