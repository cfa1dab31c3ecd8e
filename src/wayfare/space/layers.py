"""Vector GIS files: shapefile, GeoPackage, GeoJSON, KML and FlatGeobuf, zipped or not.

GDAL is handed bytes and never a name, so that it has no URL to follow and no neighbouring file to open.
"""

import io
import re
import warnings
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePath
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from wayfare.errors import InputError
from wayfare.files import PathLike

SUFFIXES = (".gpkg", ".shp", ".fgb", ".geojson", ".kml", ".kmz")
HEAD_BYTES = 4000  # enough to tell a file's kind
_SHAPEFILE, _ZIP = b"\0\0\x27\x0a", b"PK\3\4"
_UNNAMED = "pyogrio_"  # how the name starts that a layer without one is given
_SIDES = (".shx", ".dbf", ".prj", ".cpg")
_TEXT = re.compile(rb"(\xef\xbb\xbf)?\s*(\x1e?\{\s*\"|(<[?!][^>]*>\s*)*<(\w+:)?kml\b)")
# What would make GDAL open another file or address, or swell an entity.
_INDIRECTION = re.compile(rb"<OGR\w+DataSource|WFS_Capabilities|gdal_streamed_alg|<!ENTITY")
_LINKED_CRS = re.compile(rb'(?i)"crs"\s*:\s*\{[^}]*"(href|url)"')
_UNPACKED_BYTES = 4_000_000_000


class Layer(NamedTuple):
    name: str
    fields: pd.DataFrame  # dates and times are ISO text, with any offset
    shapes: np.ndarray  # shapely geometries; None where a feature has none
    crs: str | None  # a code or WKT. GeoJSON that states none is EPSG:4326, whatever its numbers


def is_gis(head: bytes) -> bool:
    """Whether a file that starts so is of a kind that `read_layers` reads. A zip archive may also be."""
    return head.startswith((_SHAPEFILE, b"SQLite format 3\0", b"fgb\3")) or bool(_TEXT.match(head))


def gis_members(archive: zipfile.ZipFile) -> list[str]:
    return [
        name
        for name in archive.namelist()
        if name.lower().endswith(SUFFIXES[:-1]) and not PurePath(name).name.startswith(".")
    ]


def side_files(path: PathLike) -> list[Path]:
    """The index, attributes, CRS and encoding that lie beside a shapefile."""
    path = Path(path)
    if path.suffix.lower() != ".shp":
        return []
    spellings = ([path.with_suffix(side), path.with_suffix(side.upper())] for side in _SIDES)
    return [side for both in spellings for side in [file for file in both if file.is_file()][:1]]


def read_layers(path: PathLike) -> list[Layer]:
    """Every layer that has geometry, in the file's order."""
    from pyogrio.errors import DataLayerError, DataSourceError

    path = Path(path)
    if path.exists() and not path.is_file():
        raise InputError(f"Cannot read {path}: it is not an ordinary file. Name the GIS file itself.")
    try:
        return [layer for name, data in _datasets(path) for layer in _layers(name, data)]
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error
    except DataSourceError as error:
        raise InputError(
            f"Cannot read {path}: it is damaged, or is no valid GIS file. Export it again."
        ) from error
    except (
        DataLayerError,
        RuntimeError,
        ValueError,
        EOFError,
        zipfile.BadZipFile,
        zlib.error,
        shapely.errors.ShapelyError,
    ) as error:
        raise InputError(f"Cannot read {path}: it is damaged ({error}). Export it again.") from error


def _datasets(path: Path) -> Iterator[tuple[str, bytes]]:
    """The name and bytes of the file, or of each GIS file in a zip archive."""
    _check_size(path.stat().st_size)
    data = path.read_bytes()
    if not data.startswith(_ZIP):
        sides = {side.suffix.lower(): side.read_bytes() for side in side_files(path)}
        yield path.stem, _dataset(data, sides)
        return
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
        if not (members := gis_members(archive)):
            raise InputError("the archive holds no shapefile, GeoPackage, GeoJSON or KML.")
        spelled = {name.lower(): name for name in archive.namelist()}
        for name in members:
            stem = name.lower().removesuffix(".shp")
            sides = {side: archive.read(spelled[stem + side]) for side in _SIDES if stem + side in spelled}
            yield PurePath(name).stem, _dataset(archive.read(name), sides)


def _check_size(size: int) -> None:
    if size > _UNPACKED_BYTES:
        raise InputError(f"it exceeds the limit of {_UNPACKED_BYTES:,} bytes of unpacked size.")


def _dataset(data: bytes, sides: Mapping[str, bytes]) -> bytes:
    """What GDAL opens: the bytes themselves, or an archive of a shapefile and its side files."""
    if not is_gis(data[:HEAD_BYTES]):
        raise InputError("it is not a shapefile, GeoPackage, GeoJSON or KML. Export it as one of them.")
    if _INDIRECTION.search(data[:HEAD_BYTES]) or _LINKED_CRS.search(data):
        raise InputError("it refers to other files or addresses, which are not followed. Export it as one.")
    if not data.startswith(_SHAPEFILE):
        return data
    if ".shx" not in sides:
        raise InputError("its .shx file is missing. Keep a shapefile's files together, under one name.")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for suffix, content in {".shp": data, **sides}.items():
            archive.writestr(f"{_UNNAMED}{suffix}", content)
    return packed.getvalue()


def _layers(stem: str, data: bytes) -> list[Layer]:
    import pyogrio.raw

    layers = []
    # GDAL remarks on bytes that have no suffix, and on M values.
    with warnings.catch_warnings(action="ignore"):
        for number, (name, geometry) in enumerate(pyogrio.list_layers(data)):
            if geometry:
                about, _, wkb, cells = pyogrio.raw.read(data, number, force_2d=True, datetime_as_string=True)
                fields = pd.DataFrame(dict(zip(about["fields"], cells, strict=True)), range(len(wkb)))
                shapes = shapely.from_wkb(wkb, on_invalid="fix")
                layers.append(
                    Layer(stem if name.startswith(_UNNAMED) else name, fields, shapes, about["crs"])
                )
    return layers
