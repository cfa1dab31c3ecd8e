"""One module per format. Each gives a `Table`, and knows nothing of the rules for fixes."""

import csv
import zipfile
import zlib
from pathlib import Path

import pyarrow as pa

from wayfare.errors import InputError
from wayfare.space import layers
from wayfare.tracks import limits
from wayfare.tracks.formats import (
    deeplabcut,
    delimited,
    ethovision,
    gis,
    gpx,
    hdf5,
    headless,
    idtracker,
    npy,
    parquet,
    sleap,
    tables,
    trex,
    workbook,
)
from wayfare.tracks.formats.unpacking import unpacked
from wayfare.tracks.options import Options
from wayfare.tracks.table import NoFixes, Table

_DAMAGE = (
    OSError,
    EOFError,
    ValueError,
    LookupError,
    TypeError,
    RuntimeError,
    SystemError,
    OverflowError,
    AttributeError,
    zlib.error,
    csv.Error,
    zipfile.BadZipFile,
    pa.ArrowException,
)
_DIALECTS = (
    deeplabcut.from_table,
    sleap.from_table,
    idtracker.from_table,
    trex.from_table,
    ethovision.from_table,
    tables.from_table,
)


def open_file(path: Path, options: Options) -> list[Table]:
    """The file's tables. Its first bytes tell its kind, whatever its name."""
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot read {path}: it is not an ordinary file. Save it as one.")
        with path.open("rb") as file:
            start = file.read(layers.HEAD_BYTES)
        if start.startswith(b"PK\3\4"):
            with zipfile.ZipFile(path) as archive:
                limits.check_unpacked(sum(item.file_size for item in archive.infolist()), path.stat().st_size)
                if trex.is_archive(archive):
                    return [trex.from_archive(archive, path)]
                return (
                    gis.read(path, options)
                    if gis.is_archive(archive)
                    else workbook.read(archive, path, options)
                )
        if layers.is_gis(start):
            return gis.read(path, options)
        if start.startswith(b"\x89HDF"):
            return [_from_hdf5(path)]
        if start.startswith(b"PAR1"):
            return [parquet.read(path)]
        if start.startswith(b"\x93NUMPY"):
            return [npy.read(path)]
        if start.startswith(b"\x80"):
            raise InputError(f"{path} is a pickle, which can run code. Use the tracker's .h5 or .csv.")
        if start.startswith(b"\xd0\xcf\x11\xe0"):
            raise InputError(
                f"{path} is an old .xls workbook, or has a password. Save it as .xlsx without one."
            )
        data = unpacked(path, gzipped=start.startswith(b"\x1f\x8b"))
        return [gpx.read(data) if gpx.is_gpx(data) else delimited.read(data, options)]
    except (InputError, MemoryError):
        raise
    except _DAMAGE as error:
        cause = (
            getattr(error, "strerror", None)
            or f"it is damaged, or of an unknown kind ({str(error).strip()[:200]})"
        )
        raise InputError(f"Cannot read {path}: {cause}.") from error


def _from_hdf5(path: Path) -> Table:
    import h5py

    with h5py.File(path, "r", locking=False) as file:
        hdf5.check_self_contained(file)
        for read in (sleap.from_hdf5, idtracker.from_hdf5, deeplabcut.from_hdf5):
            if table := read(file):
                return table
    raise NoFixes(
        "This HDF5 file is not a SLEAP analysis file, or the output of DeepLabCut or idtracker.ai. "
        "From a SLEAP project, export the analysis file."
    )


def recognised(table: Table, path: Path | None, options: Options) -> Table:
    """The table with what is known of the tool that wrote it, if its columns show which."""
    if table.headless and not options.x:
        table = headless.headed(table, path)
    if table.format != "table":
        return table
    return next(filter(None, (dialect(table, path) for dialect in _DIALECTS)), table)
