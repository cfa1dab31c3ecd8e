"""The one shape that every format is read into, and how its header is found among title rows."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Mask
from wayfare.errors import InputError
from wayfare.tracks.names import plain, roles_among

HEAD_ROWS = 200  # how far down a header may be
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
    decimal: str | None = None  # the likely mark, where no cell proves one
    semicolons: bool = False  # whether they part the cells, as they do where points group thousands
    roles: Mapping[str, str | None] = field(default_factory=dict)  # None: there is no such column
    parts: Mapping[str, Callable[[], pd.DataFrame]] = field(default_factory=dict)  # a frame per body part
    animal: str | None = None  # the ID, where no column has it
    recording: str | None = None  # the file or sheet; it names the animal if nothing else does
    local_ids: bool = False  # whether the same ID in another recording is another animal
    video: bool = False  # whether 0,0 is a lost animal
    y_down: bool = False
    degrees: bool | None = None
    crs: str | None = None  # the grid that x and y are on, as WKT or a code; degrees are always WGS 84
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
    wanted = set(map(plain, named))
    best, most = next((i for i, row in enumerate(head) if any(row)), 0), 0
    for i, row in enumerate(head):
        cells = {
            re.sub(r"(?i).+\.([xy])$|^([xy])(?:\d+|#.+| \w+)$", r"\1\2", cell.strip())
            for cell in row
            if not cell[:1].isdigit()
        }
        roles = roles_among(cells)
        placed = {"lon", "lat"} <= roles or {"x", "y"} <= roles
        known = len(roles) + 2 * placed + 2 * len(wanted & set(map(plain, row))) if len(row) > 1 else 0
        if known > most:
            best, most = i, known
        if most >= 5:
            break
    return best, most


def headings(cells: Sequence[str]) -> list[str]:
    """Distinct names for the columns. One that is blank or repeated gets its number."""
    names: dict[str, None] = {}
    for number, cell in enumerate(cells, 1):
        name = " ".join(cell.split()) or f"column {number}"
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
