"""Fixes in a coordinate reference system that the user names."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.tracks.fixes import Fixes
from wayfare.tracks.grids import is_true_grid, to_degrees
from wayfare.tracks.projection import geodesics, known_crs
from wayfare.tracks.units import UNSTATED_LENGTH, metres_in

if TYPE_CHECKING:
    import pyproj

_SAME_PLACE = 1000  # metres: datums differ by less, and grids by more


def in_crs(fixes: Fixes, crs: str | int, unit: str | None) -> Fixes:
    """A grid of true metres keeps its numbers. Any other system, such as Web Mercator, becomes degrees."""
    system, rows = known_crs(crs, "--crs"), fixes.kept & ~np.isnan(fixes.xy[:, 0])
    some, table = fixes.xy[rows][:: len(rows) // 1000 + 1], replace(fixes.table, crs=system.to_string())
    if fixes.degrees != system.is_geographic or not _agree(some, fixes.table.crs, system):
        raise InputError(
            f"The fixes' place on Earth is already known, and is not on {system.name}. Leave out --crs."
        )
    if system.is_projected:
        check_unit(system, unit or fixes.unit or UNSTATED_LENGTH)
    if is_true_grid(system, some):
        return replace(fixes, table=table, unit="m")
    # The screen could not know the grid's 0, 0 in degrees.
    fixes = fixes.without("no fix (0, 0)", (fixes.xy == 0).all(axis=1))
    xy, rows = fixes.xy.copy(), rows & fixes.kept
    xy[rows] = on_earth(xy[rows], system)
    return replace(fixes, table=table, xy=xy, degrees=True, unit="m")


def _agree(xy: Array, stated: str | None, system: "pyproj.CRS") -> bool:
    """Whether the CRS that the file states, if any, puts the fixes where this one does."""
    return stated is None or bool(
        (geodesics(to_degrees(xy, stated), to_degrees(xy, system))[0] < _SAME_PLACE).all()
    )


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
    degrees = to_degrees(xy, system)
    if (wrong := ~(np.abs(degrees) <= [360, 90]).all(axis=1)).any():
        x, y = xy[wrong][0]
        raise InputError(f"The fix at {x:.10g}, {y:.10g} is nowhere on Earth in {system.name}. Check --crs.")
    return degrees
