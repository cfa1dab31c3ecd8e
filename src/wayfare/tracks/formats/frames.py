"""Data in memory: pandas, GeoPandas, polars and Arrow tables, and xarray datasets such as movement's."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import shapely

from wayfare.arrays import Mask
from wayfare.errors import InputError
from wayfare.tracks.formats import deeplabcut
from wayfare.tracks.formats.poses import from_arrays
from wayfare.tracks.grids import is_true_grid, to_degrees
from wayfare.tracks.names import roles_among, unit_in
from wayfare.tracks.table import GEOMETRY, Table
from wayfare.tracks.units import UNSTATED_LENGTH, UNSTATED_TIME


def from_memory(source: Any) -> Table:
    if hasattr(source, "dims") and hasattr(source, "coords"):
        return _from_xarray(source)
    if not isinstance(source, pd.DataFrame) and hasattr(source, "collect"):
        source = source.collect()
    if not isinstance(source, pd.DataFrame) and hasattr(source, "to_pandas"):
        source = source.to_pandas()
    if not isinstance(source, pd.DataFrame):
        raise InputError(
            f"Cannot read a {type(source).__name__}. Give a path, a data frame or an xarray dataset."
        )
    if source.columns.nlevels >= 3:
        return deeplabcut.from_columns(list(source.columns), source.index.to_series(), source)
    frame = _flattened(source)
    if geometry := getattr(source, "active_geometry_name", None):
        return from_points(frame.drop(columns=geometry), source.geometry.to_numpy(), source.crs)
    return Table(frame)


def _flattened(frame: pd.DataFrame) -> pd.DataFrame:
    """With text for column names, and an index that has a name or holds times as columns."""
    table = pd.DataFrame(frame).rename(columns=str)
    if table.columns.has_duplicates:
        raise InputError(
            f"Two columns are called {table.columns[table.columns.duplicated()][0]!r}. Rename one."
        )
    if (
        isinstance(table.index, pd.DatetimeIndex)
        and not table.index.name
        and "time" not in roles_among(table)
    ):
        table = table.rename_axis("time")
    levels = [name for name in table.index.names if name and name not in table]
    return table.reset_index(levels).reset_index(drop=True)


def from_points(frame: pd.DataFrame, points: np.ndarray, crs: Any) -> Table:
    """A grid of true metres keeps its numbers. Any other, such as Web Mercator, goes through degrees."""
    import pyproj

    there = ~(shapely.is_missing(points) | shapely.is_empty(points))
    if not is_point(points[there]).all():
        raise InputError("The geometry must be points, one for each fix.")
    xy = np.full((len(points), 2), np.nan)
    xy[there] = shapely.get_coordinates(points[there])
    x, y = xy.T
    degrees = None
    crs = None if crs is None else pyproj.CRS.from_user_input(crs)
    if crs is not None and (crs.is_projected or crs.is_geographic) and there.any():
        degrees = not is_true_grid(crs, xy[there])
        x, y = to_degrees(xy, crs).T if degrees else (x, y)
    return Table(
        frame.assign(**{GEOMETRY["x"]: x, GEOMETRY["y"]: y}),
        roles=GEOMETRY,
        degrees=degrees,
        unit="m" if degrees is False else None,
        crs=crs.to_string() if degrees is False else None,
    )


def is_point(shapes: np.ndarray) -> Mask:
    """A multipoint of one point counts."""
    return shapely.get_num_coordinates(shapes) == 1


def _from_xarray(data: Any) -> Table:
    data = data.to_dataset(name="position") if not hasattr(data, "data_vars") else data
    unit, time_unit = data.attrs.get("unit"), data.attrs.get("time_unit")
    if "position" not in data or not {"time", "space"} <= set(data["position"].dims):
        frame = data.to_dataframe()
        return Table(
            _flattened(frame.reset_index(drop=True) if frame.index.name == "fix" else frame),
            unit=None if unit == UNSTATED_LENGTH else unit,
            time_unit=None if time_unit in (UNSTATED_TIME, "fix") else time_unit,
            crs=data.attrs.get("crs"),
        )
    space_unit = data["position"].attrs.get("space_unit") or data.attrs.get("space_unit")
    data = data.rename(
        {old: old[:-1] for old in ("individuals", "keypoints") if old in data.dims or old in data.coords}
    )
    data = data[[name for name in ("position", "confidence") if name in data]]
    for dim, only in (("individual", "1"), ("keypoint", "centroid")):
        if dim not in data.dims:
            data = data.expand_dims(dim if dim in data.coords else {dim: [only]})
    order = ("time", "individual", "keypoint")
    if set(data["position"].dims) != {*order, "space"} or data.sizes["space"] < 2:
        raise InputError(
            f"Positions need the dimensions time, space, keypoints, individuals; got {data['position'].dims}."
        )
    position = data["position"].sel(space=["x", "y"]) if "space" in data.coords else data["position"]
    confidence = (
        data["confidence"].broadcast_like(position.isel(space=0)).transpose(*order).values
        if "confidence" in data
        else None
    )
    animals, parts = ([str(name) for name in data[dim].values] for dim in order[1:])
    table = from_arrays(
        "movement",
        position.transpose(*order, "space").values,
        confidence,
        animals,
        parts,
        frames=data["time"].values,
    )
    if space_unit:
        table = replace(table, unit=unit_in(str(space_unit)) or str(space_unit))
    if time_unit == "frames":
        return table
    timed = {
        name: lambda part=part: part().rename(columns={"frame": "time"}) for name, part in table.parts.items()
    }
    return replace(
        table,
        parts=timed,
        roles=dict(table.roles) | {"time": "time"},
        time_unit="s" if time_unit == "seconds" else None,
    )
