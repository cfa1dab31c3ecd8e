"""The points in shapefiles, GeoPackages, GeoJSON and KML."""

import zipfile
from dataclasses import replace
from pathlib import Path

import pandas as pd
import shapely

from wayfare.errors import InputError
from wayfare.space.layers import Layer, gis_members, read_layers
from wayfare.tracks.formats.frames import from_points, is_point
from wayfare.tracks.names import candidates, pick, roles_among
from wayfare.tracks.options import Options
from wayfare.tracks.table import NoFixes, Table

# The fields that GDAL gives every KML placemark, and that say nothing of the fix.
_KML_STYLE = ["id", "altitudeMode", "tessellate", "extrude", "visibility", "drawOrder", "icon"]


def is_archive(archive: zipfile.ZipFile) -> bool:
    return "xl/workbook.xml" not in archive.namelist() and bool(gis_members(archive))


def read(path: Path, options: Options) -> list[Table]:
    """The layer that is named, or else every layer of points; if some have times, only those."""
    layers = read_layers(path)
    if options.sheet:
        name = pick([layer.name for layer in layers], options.sheet, "layer")
        layers = [layer for layer in layers if layer.name == name]
    _check_no_tracks(layers)
    layers = [layer for layer in map(_points, layers) if is_point(layer.shapes).any()]
    layers = [layer for layer in layers if _timed(layer, options.time)] or layers
    if not layers:
        raise NoFixes("The file has no points. Export the fixes as points, each with its time.")
    return [_table(layer, alone=len(layers) == 1) for layer in layers]


def has_fixes(path: Path) -> bool:
    """Whether a file in a folder holds points with times, and not an arena, roads or nests."""
    try:
        return any(
            is_point(layer.shapes).any() and _timed(layer) for layer in map(_points, read_layers(path))
        )
    except InputError:  # reading it will name the fault
        return path.suffix.lower() != ".zip"


def _is_kml(layer: Layer) -> bool:
    return {"Name", "timestamp", "begin", "tessellate"} <= set(layer.fields)


def _timed(layer: Layer, named: str | None = None) -> bool:
    filled = [name for name, column in layer.fields.items() if column.notna().any()]
    return named in filled or bool(roles_among(filled) & {"time", "frame"})


def _points(layer: Layer) -> Layer:
    """Without the lines and polygons that are drawn among the fixes, or a KML's undated landmarks."""
    fields, rows = layer.fields, shapely.get_num_coordinates(layer.shapes) <= 1
    if _is_kml(layer):
        fields = fields.assign(timestamp=fields["timestamp"].astype("str").fillna(fields["begin"]))
        if (dated := fields["timestamp"].notna().to_numpy() & rows).any():
            rows = dated
    return layer._replace(fields=fields[rows], shapes=layer.shapes[rows])


def _check_no_tracks(layers: list[Layer]) -> None:
    """GDAL gives a gx:Track as a line with its first and last time. It must not hide fixes."""
    vertices = points = 0
    for layer in filter(_is_kml, layers):
        counts = shapely.get_num_coordinates(layer.shapes)
        dated = layer.fields[["timestamp", "begin"]].notna().to_numpy()
        vertices += counts[dated[:, 1] & (shapely.get_dimensions(layer.shapes) == 1)].sum()
        points += (dated.any(axis=1) & (counts == 1)).sum()
    if vertices > 2 * points:
        raise InputError(
            "The KML holds tracks (gx:Track), whose times are not read. Export them as GPX, or as points."
        )


def _table(layer: Layer, alone: bool) -> Table:
    fields, animal = layer.fields.set_axis(layer.fields.index + 1), None
    if _is_kml(layer):
        fields = _placemarks(fields, alone)
        animal = None if alone else layer.name
    table = from_points(fields, layer.shapes, layer.crs)
    return replace(table, format="GIS", row_word="feature", recording=layer.name, animal=animal)


def _placemarks(fields: pd.DataFrame, alone: bool) -> pd.DataFrame:
    """A placemark's name is its animal's if it recurs, unless that leaves folders alike."""
    fields = fields.drop(columns=[*_KML_STYLE, "begin", "end"], errors="ignore").dropna(axis=1, how="all")
    names = fields["Name"].nunique() if "Name" in fields else 0
    if names <= len(fields) / 2 and (alone or names > 1) and len(candidates(fields, "id")) == 1:
        return fields
    return fields.rename(columns={"Name": "placemark"})
