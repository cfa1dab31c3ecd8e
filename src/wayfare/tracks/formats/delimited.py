"""Text tables, with any separator, line end or title rows."""

import contextlib
import csv
import re
from collections.abc import Sequence
from itertools import islice, zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa

from wayfare.arrays import Mask
from wayfare.errors import InputError
from wayfare.tracks import limits
from wayfare.tracks.cells import MISSING
from wayfare.tracks.formats.parsing import parse
from wayfare.tracks.formats.unpacking import BLOCK, Bytes, as_utf8
from wayfare.tracks.names import candidates, matching
from wayfare.tracks.options import Options
from wayfare.tracks.table import (
    HEAD_ROWS,
    NoFixes,
    Rows,
    Table,
    blank,
    find_header,
    headings,
    without_empty_rows,
)

_ISO = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"


def read(data: Bytes, options: Options) -> Table:
    """The frame's index is the line number."""
    data, notes = as_utf8(data, options.encoding)
    lines = _first_lines(data)
    limits.check(max(map(len, lines), default=0), limits.LINE_BYTES, "bytes in a line")
    head = [line.decode("utf-8-sig", "replace") for line in lines]
    if not "".join(head).strip():
        raise NoFixes("The file is empty.")
    known, separator, rows, above, skipped = _layout(head, options)
    header = rows[above]
    if known < 3:  # no coordinates, so the rows need not be a table at all
        return Table(pd.DataFrame(columns=headings(header), dtype="str"))

    start = sum(map(len, lines[:skipped]))
    body = memoryview(data)[start:]
    edge = f"(^|[\r\n{separator}])"
    if separator != " " and re.search(f'{edge} +"', "".join(head)):  # Arrow knows a quote only after no space
        body = memoryview(re.sub(f'{edge} *("[^"]*(?:""[^"]*)*")'.encode(), rb"\1\2", bytes(body)))
    commas = separator == ";" and any(
        re.fullmatch(r"-?\d+,\d+ *", cell) for row in rows[above + 1 :] for cell in row
    )
    mark = "," if commas else "."
    plain = len(body) > BLOCK and (commas or separator in ",\t") and options.decimal in (None, mark)
    kinds = _kinds(headings(header), rows[above + 1 :], mark, options) if plain else {}
    frame = without_empty_rows(
        parse(body, separator, data.find(b'"', start) >= 0, skipped + 1, len(header), kinds, mark)
    )
    width, overlong = _width(frame, header)
    return Table(
        frame.iloc[:, :width].set_axis(headings(header[:width]), axis=1),
        row_word="line",
        preamble=rows[:above],
        decimal="," if commas else None,
        semicolons=separator == ";",
        overlong=overlong,
        notes=notes,
    )


def _first_lines(data: Bytes) -> list[bytes]:
    lines = re.finditer(rb"[^\r\n]*(?:\r\n?|\n|\Z)", memoryview(data)[: 4 * BLOCK])
    return [line[0] for line in islice(lines, HEAD_ROWS) if line[0]]


def _layout(head: list[str], options: Options) -> tuple[int, str, Rows, int, int]:
    """How good the best header is, its separator, the first rows, its row, and its last line."""
    layouts = []
    for separator in ",;\t| ":
        reader = csv.reader(head, delimiter=separator, skipinitialspace=True)
        rows, ends = [], []
        with contextlib.suppress(csv.Error):
            for row in islice(reader, HEAD_ROWS):
                limits.check(len(row), limits.COLUMNS, "columns")
                rows.append(row)
                ends.append(reader.line_num)
        if rows:
            above, known = find_header(rows, options.named)
            layouts.append(
                (known, len(rows[above]) * (separator != " "), (separator, rows, above, ends[above]))
            )
        if layouts and max(layouts)[0] >= (4 if separator == "|" else 5):
            break
    if not layouts:
        raise InputError(
            f"A cell in the first line exceeds the limit of {csv.field_size_limit():,} characters."
        )
    return max(layouts)[0], *max(layouts)[2]


def _kinds(names: list[str], rows: Rows, mark: str, options: Options) -> dict[int, pa.DataType]:
    """The columns whose first cells are in a standard form. A large file is read faster if they skip text."""
    ids, clocks = (
        matching(names, name) if name else candidates(names, role)
        for role, name in (("id", options.id), ("time", options.time))
    )
    forms = {rf"-?(0|[1-9]\d*)([{mark}]\d+)?([eE][-+]?\d+)?": pa.float64()}
    moments = {_ISO: pa.timestamp("us"), _ISO + r"(Z|[-+]\d\d:?\d\d)": pa.timestamp("us", "UTC")}
    kinds = {}
    for i, (name, cells) in enumerate(zip(names, zip_longest(*rows, fillvalue=""), strict=False)):
        filled = {cell for cell in cells if cell not in MISSING}
        if ids == [name]:
            kinds[i] = pa.dictionary(pa.int32(), pa.string())
        elif filled and name not in ids and (name not in clocks or clocks == [name]):
            timed = name in clocks and not all("00:00" in cell[11:16] for cell in filled)
            for form, kind in (forms | moments if timed else forms).items():
                if all(re.fullmatch(form, cell) for cell in filled):
                    kinds[i] = kind
    return kinds


def _width(frame: pd.DataFrame, header: Sequence[str]) -> tuple[int, Sequence[int]]:
    """How many columns there are, and the lines that have more cells.

    Cells under blank headings at the end are columns if most rows have them, and otherwise a stray separator.
    """

    def filled(start: int, end: int | None = None) -> Mask:
        return np.any(
            [np.zeros(len(frame), bool), *(~blank(cells) for _, cells in frame.iloc[:, start:end].items())],
            axis=0,
        )

    width = max((i + 1 for i, cell in enumerate(header) if cell.strip()), default=1)
    if width < len(header) and filled(width, len(header)).sum() > len(frame) / 2:
        width = len(header)
    return width, frame.index[filled(width)] if width < frame.shape[1] else ()
