"""The one shape that every format is read into, and how its header is found among title rows."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Mask
from wayfare.errors import InputError
from wayfare.tracks.names import plain, roles_among

HEAD_ROWS = 200  # how far down a header may be
_LONGEST_HEADING = 500
GEOMETRY = {"x": "geometry x", "y": "geometry y"}  # the columns that points become
_VALUE = re.compile(r"(?i)\s*([-+]?(\d+[.,]?\d*|\.\d+)(e[-+]?\d+)?|nan|n/?a|-?inf)\s*")
_DBASE_TYPE = re.compile(r"(?i),[CDFLMN](,\d+){0,2}$")  # as in LATITUDE,N,12,7
Rows = Sequence[Sequence[str]]


class NoFixes(InputError):
    """A file or sheet holds something other than positions."""


@dataclass(frozen=True, eq=False)
class Table:
    """Cells, with what their format says about them."""

    frame: pd.DataFrame  # indexed by line or row number
    format: str = "table"
    row_word: str = "row"
    preamble: Rows = ()  # the rows above the header
    headless: bool = False  # whether there is no header, so that the columns only have numbers
    decimal: str | None = None  # the likely mark, where no cell proves one
    semicolons: bool = False  # whether they part the cells, as they do where points group thousands
    roles: Mapping[str, str | None] = field(default_factory=dict)  # None: there is no such column
    parts: Mapping[str, Callable[[], pd.DataFrame]] = field(default_factory=dict)  # a frame per body part
    part_units: Mapping[str, str] = field(default_factory=dict)  # of the parts that are not in `unit`
    animal: str | None = None  # the ID, where no column has it
    recording: str | None = None  # the file or sheet; it names the animal if nothing else does
    local_ids: bool = False  # whether the same ID in another recording is another animal
    video: bool = False  # whether 0,0 is a lost animal
    y_down: bool = False
    degrees: bool | None = None
    crs: str | None = None  # the grid that x and y are on, as WKT or a code; degrees are always WGS 84
    zone: str | None = None  # the UTM zone, where a column gives it but does not settle the grid
    day_first: bool | None = None
    unit: str | None = None
    time_unit: str | None = None
    fps: float | None = None
    # Two columns of a large file that lie side by side in an array, which the fixes may take as their own.
    paired: Mapping[tuple[str, ...], Array] = field(default_factory=dict)
    overlong: Sequence[int] = ()  # the lines that have more cells than the header
    notes: tuple[str, ...] = ()

    def setting(self, *keys: str) -> str | None:
        """The value of a row above the header, such as 'CTN,701520A' or 'Product ID: 100892'."""
        for row in self.preamble:
            cells = (
                [cell.strip() for cell in (*row[0].split(":", 1), *row[1:]) if cell.strip()] if row else []
            )
            if len(cells) > 1 and plain(cells[0]) in keys:
                return cells[1]
        return None


def find_header(head: Rows, named: Sequence[str]) -> tuple[int, int]:
    """The row that names the most kinds of known column, and how many."""
    wanted = {plain(name) for name in named if not name.isdecimal()}
    best, most = next((i for i, row in enumerate(head) if any(row)), 0), 0
    for i, row in enumerate(head):
        names = [_DBASE_TYPE.sub("", cell.strip()) for cell in row if len(cell) <= _LONGEST_HEADING]
        cells = {
            re.sub(r"(?i)^.+\.([xy])$|^([xy])(?:\d+|#.+| \w+)$", r"\1\2", name)
            for name in names
            if not name.lstrip("-")[:1].isdigit()
        }
        roles = roles_among(cells)
        placed = {"lon", "lat"} <= roles or {"x", "y"} <= roles
        known = len(roles) + 2 * placed + 2 * len(wanted & set(map(plain, names))) if len(row) > 1 else 0
        if known > most:
            best, most = i, known
        if most >= 5:
            break
    return best, most


def first_values(head: Rows) -> int | None:
    """Where no heading is known: the first row that has two numbers, if most rows below do too."""
    valued = [i for i, row in enumerate(head) if len(list(islice(filter(_VALUE.fullmatch, row), 2))) == 2]
    if not valued or 2 * len(valued) <= sum(map(any, head[valued[0] :])):
        return None
    return valued[0]


def unknown_header(head: Rows) -> tuple[Sequence[str], int] | None:
    """Where no heading is known: the header, which is blank if there is none, and the first row of values."""
    if (first := first_values(head)) is None:
        return None
    above = head[first - 1] if first else []
    headed, filled = (sum(bool(cell.strip()) for cell in row) for row in (above, head[first]))
    return above if headed >= max(2, filled - 1) else [""] * len(head[first]), first


def headings(cells: Sequence[str]) -> list[str]:
    """Distinct names for the columns. One that is blank or repeated gets its number."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = _DBASE_TYPE.sub("", " ".join(cell.split())) or f"column {number}"
        while name in names:
            name = f"{name} ({number})"
        names[name] = None
    return list(names)


def blank(cells: pd.Series) -> Mask:
    empty = cells.isna()
    return (empty | (cells.str.strip() == "") if cells.dtype.kind == "O" else empty).to_numpy()


def without_empty_rows(frame: pd.DataFrame) -> pd.DataFrame:
    empty = None
    for _, column in sorted(
        frame.items(), key=lambda item: item[1].dtype.kind == "O"
    ):  # numbers are quickest
        empty = np.flatnonzero(blank(column)) if empty is None else empty[blank(column.iloc[empty])]
        if not len(empty):
            return frame
    return frame.drop(frame.index[empty])
