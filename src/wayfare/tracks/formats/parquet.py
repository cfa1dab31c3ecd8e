"""Parquet files, and GeoParquet's points."""

import json
from pathlib import Path

import pandas as pd
import pyarrow as pa
import shapely

from wayfare.tracks import limits
from wayfare.tracks.formats.frames import from_points
from wayfare.tracks.table import Table, headings


def read(path: Path) -> Table:
    import pyarrow.parquet

    with path.open("rb") as file:
        about = pyarrow.parquet.read_metadata(file)
        limits.check_shape(about.num_rows, about.num_columns)
        groups = [about.row_group(i) for i in range(about.num_row_groups)]
        chunks = [group.column(i) for group in groups for i in range(about.num_columns)]
        limits.check_unpacked(
            sum(max(chunk.total_uncompressed_size, 8 * chunk.num_values) for chunk in chunks)
        )
        schema = about.schema.to_arrow_schema()
        texts = [field.name for field in schema if field.type in (pa.string(), pa.large_string())]
        # Text stays a list of distinct values until it is known to fit.
        table = pyarrow.parquet.ParquetFile(file, read_dictionary=texts).read(use_threads=False)
    frame = table.to_pandas(ignore_metadata=True, use_threads=False).set_axis(
        headings(table.column_names), axis=1
    )
    texts = [name for name, old in zip(frame, table.column_names, strict=True) if old in texts]
    limits.check_unpacked(sum(_length(frame[name]) for name in texts))
    frame = frame.astype(dict.fromkeys(texts, "str")).filter(regex=r"^(?!__index_level_\d+__$)")
    frame.index += 1
    if geo := json.loads((schema.metadata or {}).get(b"geo", "null")):
        name = geo["primary_column"]
        points = shapely.from_wkb(frame.pop(name).to_numpy(), on_invalid="ignore")
        return from_points(frame, points, geo["columns"][name].get("crs", "OGC:CRS84"))
    return Table(frame)


def _length(column: pd.Series) -> int:
    counts = column.value_counts()
    return int((counts * counts.index.astype("str").str.len()).sum())
