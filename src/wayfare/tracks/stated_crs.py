"""Fixes in a coordinate reference system that the user names."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.tracks.fixes import Fixes
from wayfare.tracks.projection import DEGREES, known_crs, transformer
from wayfare.tracks.units import UNSTATED_LENGTH, metres_in

if TYPE_CHECKING:
    import pyproj

_TRUE_TO = 0.002


def in_crs(fixes: Fixes, crs: str | int, unit: str | None) -> Fixes:
    """A grid of true metres keeps its numbers. Any other system, such as Web Mercator, becomes degrees."""
    system = known_crs(crs, "--crs")
    if fixes.degrees != system.is_geographic or (
        fixes.table.crs and known_crs(fixes.table.crs, "CRS") != system
    ):
        raise InputError(
            f"The fixes' place on Earth is already known, and is not on {system.name}. Leave out --crs."
        )
    rows, table = fixes.kept & ~np.isnan(fixes.xy[:, 0]), replace(fixes.table, crs=system.to_string())
    if system.is_projected:
        check_unit(system, unit or fixes.unit or UNSTATED_LENGTH)
        if is_true_grid(system, on_earth(fixes.xy[rows][:: len(rows) // 1000 + 1], system)):
            return replace(fixes, table=table, unit="m")
    xy = fixes.xy.copy()
    xy[rows] = on_earth(xy[rows], system)
    return replace(fixes, table=table, xy=xy, degrees=True, unit="m")


def check_unit(system: "pyproj.CRS", unit: str) -> None:
    """Refuse a stated unit that is not the grid's."""
    axis = system.axis_info[0]
    if unit != UNSTATED_LENGTH and abs((metres_in(unit) or 0) / axis.unit_conversion_factor - 1) > 1e-4:
        raise InputError(
            f"The unit of {system.name} is the {axis.unit_name}, but the fixes are in {unit}. "
            "Correct --crs or --unit."
        )


def on_earth(xy: Array, system: "pyproj.CRS") -> Array:
    """Longitude and latitude on WGS 84. Every point must have them."""
    degrees = np.column_stack(transformer(system.to_wkt(), DEGREES).transform(*xy.T))
    if (wrong := ~(np.abs(degrees) <= [360, 90]).all(axis=1)).any():
        x, y = xy[wrong][0]
        raise InputError(f"The fix at {x:.10g}, {y:.10g} is nowhere on Earth in {system.name}. Check --crs.")
    return degrees


def is_true_grid(system: "pyproj.CRS", degrees: Array) -> bool:
    """Whether its unit is a metre on the ground at these places, but for a few strays."""
    import pyproj

    if not (len(degrees) and system.is_projected and system.axis_info[0].unit_name == "metre"):
        return False
    factors = pyproj.Proj(system).get_factors(*degrees.T)
    errors = np.abs(np.subtract([factors.meridional_scale, factors.parallel_scale], 1)).max(axis=0)
    return bool((errors <= _TRUE_TO).mean() > 0.75)
