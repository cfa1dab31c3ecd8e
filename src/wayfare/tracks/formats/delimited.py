"""Text tables, with any separator, line end or title rows."""

import contextlib
import csv
import re
from collections.abc import Sequence
from itertools import islice, takewhile, zip_longest

import numpy as np
import pandas as pd
import pyarrow as pa

from wayfare.arrays import Mask
from wayfare.errors import InputError
from wayfare.tracks import limits
from wayfare.tracks.cells import MISSING
from wayfare.tracks.formats.parsing import parse, parse_plain
from wayfare.tracks.formats.unpacking import BLOCK, as_utf8
from wayfare.tracks.names import candidates, matching
from wayfare.tracks.options import Options
from wayfare.tracks.table import (
    HEAD_ROWS,
    NoFixes,
    Rows,
    Table,
    blank,
    find_header,
    first_values,
    headings,
    unknown_header,
    without_empty_rows,
)

_ISO = r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?"


def read(data: bytes, options: Options) -> Table:
    """The frame's index is the line number."""
    data, notes = as_utf8(data, options.encoding)
    lines = _first_lines(data)
    limits.check(max(map(len, lines), default=0), limits.LINE_BYTES, "bytes in a line")
    head = [line.decode("utf-8-sig") for line in lines]
    if not "".join(head).strip():
        raise NoFixes("The file is empty.")
    known, separator, rows, above, skipped = _layout(head, options)
    header, below = rows[above], rows[above + 1 :]
    if known < 3 and options.placed:
        unknown = unknown_header(rows)
        if not unknown or (any(unknown[0]) and not options.numbered):  # the rows need not be a table at all
            return Table(pd.DataFrame(columns=headings(header), dtype="str"))
        header, skipped = unknown
        above, below = skipped, rows[skipped:]

    start = sum(map(len, lines[:skipped]))
    body = memoryview(data)[start:]
    if separator == " " and _aligned(head[skipped:], header):
        body = memoryview(re.sub(rb"(?<![^\r\n ]) +| +(?=[\r\n]|\Z)", b"", body))
    edge = f"(^|[\r\n{separator}])"
    if separator != " " and re.search(f'{edge} +"', "".join(head)):  # Arrow knows a quote only after no space
        body = memoryview(re.sub(f'{edge} *("[^"]*(?:""[^"]*)*")'.encode(), rb"\1\2", bytes(body)))
    commas = separator == ";" and any(re.fullmatch(r"-?\d+,\d+ *", cell) for row in below for cell in row)
    mark = "," if commas else "."
    plain = len(body) > BLOCK and (commas or separator in ",\t") and options.decimal in (None, mark)
    names, quoted = headings(header), data.find(b'"', start) >= 0
    kinds = _kinds(names, below, mark, options) if plain else {}
    axes = _likely_axes(names, kinds, options)
    if (
        kinds
        and not quoted
        and (found := parse_plain(body, separator, skipped + 1, len(names), kinds, mark, axes))
    ):
        frame, paired = found[0], {tuple(names[i] for i in axes): found[1]}
    else:
        frame, paired = parse(body, separator, quoted, skipped + 1, len(names), kinds, mark), {}
    frame = without_empty_rows(frame)
    width, overlong = _width(frame, header)
    return Table(
        frame.iloc[:, :width].set_axis(headings(header[:width]), axis=1),
        row_word="line",
        preamble=rows[:above],
        decimal="," if commas else None,
        headless=not any(header),
        semicolons=separator == ";",
        paired=paired,
        overlong=overlong,
        notes=notes,
    )


def _first_lines(data: bytes) -> list[bytes]:
    lines = islice(re.finditer(rb"[^\r\n]*(?:\r\n?|\n|\Z)", data), HEAD_ROWS)
    return [line[0] for line in takewhile(lambda line: line.start() < 4 * BLOCK, lines) if line[0]]


def _layout(head: list[str], options: Options) -> tuple[int, str, Rows, int, int]:
    """How good the best header is, its separator, the first rows, its row, and its last line."""
    layouts = []
    likeliest = sorted(",;\t|", key=lambda mark: -sum(mark in line for line in head))
    for separator in [*likeliest, " "]:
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
                (
                    known if known >= 3 or not options.placed else 0,
                    _fit(rows, above, known, separator),
                    (separator, rows, above, ends[above]),
                )
            )
        if layouts and max(layouts)[0] >= (4 if separator == likeliest[-1] else 5):
            break
    if not layouts:
        raise InputError(
            f"A cell in the first line exceeds the limit of {csv.field_size_limit():,} characters."
        )
    return max(layouts)[0], *max(layouts)[2]


def _fit(rows: Rows, above: int, known: int, separator: str) -> tuple[bool, int]:
    """Decides between separators whose headers are as good. Numbers tell, where no heading is known."""
    if known < 3 and first_values(rows) is not None:  # 1,5;2,5 parts at the semicolon, and dates hold spaces
        return True, " ,|;\t".index(separator)
    return False, 0 if separator == " " else len(rows[above])


def _aligned(lines: list[str], header: Sequence[str]) -> bool:
    """Whether spaces pad the cells, and do not stand for empty ones."""
    widths = {len(line.split()) for line in lines if line.strip()}
    padded = any(line.rstrip("\r\n") != " ".join(line.split()) for line in lines)
    return padded and len(widths) == 1 and min(widths) >= sum(map(bool, header))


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


def _likely_axes(names: list[str], kinds: dict[int, pa.DataType], options: Options) -> list[int]:
    """The two columns of numbers that the coordinates will probably be taken from, or none."""
    named = [matching(names, name) for name in (options.x, options.y) if name]
    for pair in [named, *([candidates(names, role) for role in roles] for roles in (("lon", "lat"), "xy"))]:
        axes = list(dict.fromkeys(names.index(own[0]) for own in pair if own))
        if [kinds.get(i) for i in axes] == [pa.float64()] * 2:
            return axes
    return []


def _width(frame: pd.DataFrame, header: Sequence[str]) -> tuple[int, Sequence[int]]:
    """How many columns there are, and the lines that have more cells.

    Cells under blank headings at the end are columns if most rows have them, and otherwise a stray separator.
    """

    def filled(start: int, end: int | None = None) -> Mask:
        return np.any(
            [np.zeros(len(frame), bool), *(~blank(cells) for _, cells in frame.iloc[:, start:end].items())],
            axis=0,
        )

    width = max((i + 1 for i, cell in enumerate(header) if cell.strip()), default=0)
    if not width:  # there is no header
        width = next((i for i in range(len(header), 1, -1) if filled(i - 1, i).any()), 1)
    elif width < len(header) and filled(width, len(header)).sum() > len(frame) / 2:
        width = len(header)
    return width, frame.index[filled(width)] if width < frame.shape[1] else ()
