"""From the rows of a text table to its cells."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.tracks import limits
from wayfare.tracks.cells import MISSING
from wayfare.tracks.formats.unpacking import BLOCK, count_lines
from wayfare.tracks.threads import in_parallel

_SLAB, _LINE_END = BLOCK // 4, re.compile(rb"\r\n?|\n|\Z")


def parse(
    body: memoryview,
    separator: str,
    quoted: bool,
    first: int,
    width: int,
    kinds: Mapping[int, pa.DataType],
    mark: str,
) -> pd.DataFrame:
    """As many columns as the longest row has, indexed by line number from `first`.

    Cells are text, but for columns that have `kinds`, if every cell of those fits its kind.
    """
    # Lines are counted only if a cell could span them, or a limit could be passed.
    lines = count_lines(body) if quoted or len(body) > min(limits.ROWS, limits.CELLS / width) else 0
    widths, table = [width], None  # of the header, and of each longer row that is met
    # Small blocks and typed columns are quicker, but a line may not fit the one or a cell the other.
    attempts = [(kinds, BLOCK // 8), ({}, BLOCK)]
    while table is None:
        limits.check_shape(lines, width)
        try:
            table = _table(body, separator, quoted, width, attempts[0][0], mark, attempts[0][1], widths)
        except pa.ArrowInvalid as error:
            if max(widths) > width:
                width, lines = max(*widths, 2 * width - widths[0]), lines or count_lines(body)
            elif not (attempts := attempts[1:]):
                raise InputError(
                    f"A quote is never closed, or a line exceeds the limit of {BLOCK:,} bytes."
                ) from error
    frame = table.to_pandas(use_threads=False, split_blocks=True, self_destruct=True)
    del table
    pa.default_memory_pool().release_unused()  # for NumPy, which is next to want it
    frame.index = pd.RangeIndex(first, first + len(frame))
    return _renumbered(frame, separator) if len(frame) < lines and quoted else frame


def parse_plain(
    body: memoryview,
    separator: str,
    first: int,
    width: int,
    kinds: Mapping[int, pa.DataType],
    mark: str,
    axes: Sequence[int],
) -> tuple[pd.DataFrame, Array] | None:
    """Like `parse`, for a large table without quotes; None unless every row fits `width` and `kinds`.

    Fresh memory costs more than parsing does. So slabs of rows pass through a little of Arrow's, and their
    numbers go straight to where they stay: for the columns `axes`, the one array that is also returned.
    """
    ends = (_LINE_END.search(body, at) for at in range(_SLAB, len(body) + _SLAB, _SLAB))
    slabs = [body[a:b] for a, b in pairwise(sorted({0, *(end.end() for end in ends if end)}))]
    starts = np.cumsum([0, *in_parallel(count_lines, slabs)])
    limits.check_shape(rows := int(starts[-1]), width)
    xy = np.empty((rows, len(axes)))
    columns = {
        i: xy[:, axes.index(i)] if i in axes else np.empty(rows, float if kind == pa.float64() else "M8[us]")
        for i, kind in kinds.items()
        if not pa.types.is_dictionary(kind)
    }

    def fill(k: int) -> pa.Table:
        table = _table(slabs[k], separator, False, width, kinds, mark, 2 * _SLAB, [])
        if len(table) != starts[k + 1] - starts[k]:
            raise pa.ArrowInvalid("Line ends are mixed.")
        for i, column in columns.items():
            column[starts[k] : starts[k + 1]] = table[i].to_numpy()
        return table.drop_columns([str(i) for i in columns])

    try:
        others = pa.concat_tables(in_parallel(fill, range(len(slabs)))).to_pandas(use_threads=False)
    except pa.ArrowInvalid:
        return None
    cells = {i: columns[i] if i in columns else others[str(i)].array for i in range(width)}
    for i in (i for i in columns if getattr(kinds[i], "tz", None)):
        cells[i] = pd.Series(columns[i].view(np.int64), dtype="datetime64[us, UTC]", copy=False).array
    return pd.DataFrame(cells, pd.RangeIndex(first, first + rows), copy=False), xy


def _table(
    body: memoryview,
    separator: str,
    quoted: bool,
    width: int,
    kinds: Mapping[int, pa.DataType],
    mark: str,
    block: int,
    widths: list[int],
) -> pa.Table:
    """A row of more than `width` cells fails, and its width is added to `widths`."""

    def overlong(row: pyarrow.csv.InvalidRow) -> str:
        widths.append(row.actual_columns)
        return "error"

    types = {str(i): kinds.get(i, pa.large_string()) for i in range(width)}
    table = pyarrow.csv.read_csv(
        pa.BufferReader(pa.py_buffer(body if len(body) else b"\n")),
        pyarrow.csv.ReadOptions(column_names=list(types), block_size=block, use_threads=len(body) > BLOCK),
        pyarrow.csv.ParseOptions(
            delimiter=separator,
            newlines_in_values=quoted,
            ignore_empty_lines=False,
            pad_short_rows=True,
            invalid_row_handler=overlong,
        ),
        pyarrow.csv.ConvertOptions(
            column_types=types,
            null_values=MISSING if kinds else [""],
            strings_can_be_null=not kinds,
            decimal_point=mark,
        ),
    )
    for i in range(width) if kinds else ():  # text such as NA may be a name, so only an empty cell is missing
        if i not in kinds and pc.any(empty := pc.equal(table[i], "")).as_py():
            table = table.set_column(i, str(i), pc.if_else(empty, None, table[i]))
    return table


def _renumbered(frame: pd.DataFrame, separator: str) -> pd.DataFrame:
    """A quoted cell may run over several lines, but not over what look like rows."""
    texts = [cells for _, cells in frame.items() if cells.dtype.kind == "O"]
    extra = np.zeros(len(frame), int)
    for cells in texts:
        extra += cells.str.count("\r\n|\r|\n").fillna(0).to_numpy(int)
    lines = frame.index + (np.cumsum(extra) - extra)
    row = rf"[\r\n](?:[^\r\n{separator}]*[{separator}]){{{min(max(frame.shape[1] - 1, 1), 100)}}}"
    for cells in texts:
        if (rowlike := cells[extra > 0].astype("str").str.contains(row).to_numpy()).any():
            line = lines[extra > 0][rowlike.argmax()]
            raise InputError(
                f"A quote that opens in line {line} is not closed there, and hides the rows below. Mend it."
            )
    return frame.set_axis(lines)
