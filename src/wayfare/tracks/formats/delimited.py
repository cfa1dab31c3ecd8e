"""Text tables, with any separator, line end or title rows."""

import contextlib
import csv
import mmap
import re
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from wayfare.errors import InputError
from wayfare.tracks import limits
from wayfare.tracks.options import Options
from wayfare.tracks.table import HEAD_ROWS, NoFixes, Rows, Table, find_header, headings, without_empty_rows
from wayfare.tracks.threads import in_parallel

Bytes = bytes | mmap.mmap
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"]
_BLOCK, _TELLING = limits.LINE_BYTES, 65_536


def unpacked(path: Path, gzipped: bool) -> Bytes:
    """The file's bytes. A large file is first measured a block at a time, so a refusal costs no memory."""
    packed, size, lines = path.stat().st_size, 0, 0
    blocks: list[bytes] = []
    if not gzipped and packed <= 250 * _BLOCK:
        return _mapped(path)
    with pa.input_stream(path, compression="gzip" if gzipped else None) as stream:
        while block := stream.read(_BLOCK):
            size += len(block)
            if gzipped:
                limits.check_unpacked(size, packed)
                blocks = [*blocks, block] if size <= 60 * _BLOCK else []
            ends = _line_ends(block)
            lines += ends
            limits.check(lines - HEAD_ROWS, limits.ROWS, "rows")
            if not ends and len(block) == _BLOCK and b"><" not in block:  # XML needs no line ends
                limits.check(_BLOCK + 1, limits.LINE_BYTES, "bytes in a line")
    if not gzipped:
        return _mapped(path)
    if blocks or not size:
        return b"".join(blocks)
    with pa.input_stream(path, compression="gzip") as stream:
        return stream.read(size)


def _mapped(path: Path) -> Bytes:
    with path.open("rb") as file:
        return (
            mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
            if path.stat().st_size > _BLOCK
            else file.read()
        )


def _line_ends(data: bytes | memoryview) -> int:
    codes = np.frombuffer(data, np.uint8)
    return int(np.count_nonzero(codes == 10) or np.count_nonzero(codes == 13))


def read(data: Bytes, options: Options) -> Table:
    """Every cell is text, and the index is the line number."""
    data, notes = _as_utf8(data, options.encoding)
    lines = _first_lines(data)
    limits.check(max(map(len, lines), default=0), limits.LINE_BYTES, "bytes in a line")
    head = [line.decode("utf-8-sig", "replace") for line in lines]
    if not "".join(head).strip():
        raise NoFixes("The file is empty.")
    known, separator, rows, above, skipped = _layout(head, options)
    header = rows[above]
    if known < 3:  # no coordinates, so the rows need not be a table at all
        return Table(pd.DataFrame(columns=headings(header), dtype="str"))
    named = max((i + 1 for i, cell in enumerate(header) if cell.strip()), default=1)
    width = max(len(header), 1)
    start = sum(map(len, lines[:skipped]))
    body = memoryview(data)[start:]
    if separator != " " and re.search(f'(^|{re.escape(separator)}) +"', "".join(head), re.MULTILINE):
        body = memoryview(
            re.sub(rb'(^|%b) +"' % re.escape(separator.encode()), rb'\1"', body, flags=re.MULTILINE)
        )
    quoted = data.find(b'"', start) >= 0
    ends = 0  # lines are counted only if a cell could span them, or a limit could be passed
    if quoted or len(body) > limits.ROWS or len(body) * width > limits.CELLS:
        ends = sum(in_parallel(lambda at: _line_ends(body[at : at + _BLOCK]), range(0, len(body), _BLOCK)))
    try:
        frame = _cells(body, separator, quoted, ends, width)
    except pa.ArrowInvalid as error:
        if "UTF8" in str(error):
            raise InputError(
                "The file is not UTF-8 text throughout. Save it as 'CSV UTF-8', or give --encoding."
            ) from error
        if "straddl" in str(error):
            raise InputError(
                f"A quote is never closed, or a line exceeds the limit of {_BLOCK:,} bytes."
            ) from error
        raise
    frame.index = _line_numbers(
        frame, ends + (bytes(body[-1:]) not in (b"\n", b"\r")), skipped + 1, separator
    )
    frame = without_empty_rows(frame)
    # Cells under no heading are a column if most rows have them, and otherwise show a stray separator.
    spare = frame.iloc[:, named:].apply(lambda cells: cells.notna() & ~cells.str.isspace())
    if spare.size and spare.iloc[:, : width - named].any(axis=1).mean() > 0.5:
        named = width
    overlong = (
        frame.index[spare.iloc[:, named - frame.shape[1] :].any(axis=1)]
        if named < frame.shape[1] and spare.size
        else ()
    )
    return Table(
        frame.iloc[:, :named].set_axis(headings([*header, ""][:named]), axis=1),
        row_word="line",
        preamble=rows[:above],
        decimal=","
        if separator == ";"
        and any(re.search(r'(^|;)[ "]*-?\d+,\d+[ "]*(;|\s*$)', line) for line in head[skipped:])
        else None,
        overlong=overlong,
        notes=notes,
    )


def _first_lines(data: Bytes) -> list[bytes]:
    lines = re.finditer(rb"[^\r\n]*(?:\r\n?|\n|\Z)", memoryview(data)[: 4 * _BLOCK])
    return [line[0] for line in islice(lines, HEAD_ROWS) if line[0]]


def _as_utf8(data: Bytes, stated: str | None) -> tuple[Bytes, tuple[str, ...]]:
    import chardet

    blocks = (data[at : at + _TELLING] for at in range(0, len(data), _TELLING))
    telling = next((block for block in blocks if not block.isascii()), data[:_TELLING])
    encoding = stated or chardet.detect(telling, include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise NoFixes("The file is not text, or any other kind that wayfare reads. Save it as 'CSV UTF-8'.")
    if encoding.lower().startswith(("utf-8", "ascii")):
        return data, ()
    try:
        data = str(data, encoding).encode()
    except (UnicodeError, LookupError) as error:
        raise InputError(
            f"The file is not {encoding} text. Save it as 'CSV UTF-8', or give --encoding."
        ) from error
    guessed = not stated and "1252" in encoding
    return data, (
        "The text is not UTF-8, and was read as Windows-1252. If names look wrong, give --encoding.",
    ) * guessed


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


def _cells(body: memoryview, separator: str, quoted: bool, rows: int, width: int) -> pd.DataFrame:
    """As many columns as the longest row has. Short rows are padded."""
    longest = [width]

    def too_long(row: Any) -> str:
        longest.append(row.actual_columns)
        return "error"

    while True:
        limits.check_shape(rows, width)
        names = list(map(str, range(width)))
        try:
            return pyarrow.csv.read_csv(
                pa.BufferReader(pa.py_buffer(body if len(body) else b"\n")),
                pyarrow.csv.ReadOptions(
                    column_names=names, block_size=_BLOCK, use_threads=len(body) > _BLOCK
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator,
                    newlines_in_values=quoted,
                    ignore_empty_lines=False,
                    pad_short_rows=True,
                    invalid_row_handler=too_long,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.large_string()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            ).to_pandas(use_threads=False)
        except pa.ArrowInvalid:
            if max(longest) <= width:
                raise
            width = max(*longest, width + 2 ** (len(longest) - 2))
            rows = rows or _line_ends(body)


def _line_numbers(frame: pd.DataFrame, count: int, first: int, separator: str) -> pd.Index:
    """A quoted cell may run over several lines, but not over what look like rows."""
    lines = pd.RangeIndex(first, first + len(frame))
    extra = np.zeros(len(frame), int)
    for _, cells in frame.items() if len(frame) < count else ():
        extra += cells.str.count("\r\n|\r|\n").fillna(0).to_numpy(int)
    for _, cells in frame[extra > 0].items() if extra.any() else ():
        rowlike = cells.str.contains(
            rf"[\r\n](?:[^\r\n{separator}]*[{separator}]){{{min(max(frame.shape[1] - 1, 1), 100)}}}"
        )
        if rowlike.any():
            line = first + rowlike.idxmax() + extra[: rowlike.idxmax()].sum()
            raise InputError(
                f"A quote that opens in line {line} is not closed there, and hides the rows below. Mend it."
            )
    return lines + (np.cumsum(extra) - extra) if extra.any() else lines
