"""Which rows of a table are kept, and why the others are not."""

import re
from collections import Counter
from collections.abc import Mapping

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index, Mask, distinct_rows, run_starts
from wayfare.errors import InputError
from wayfare.tracks.cells import as_text, says
from wayfare.tracks.names import plain
from wayfare.tracks.table import Table

_HUGE = 1e20  # beyond this is a stand-in for "no value", such as the largest float
_SUMMARY = r"(?i)\s*(grand )?(totals?|sum|mean|average):?\s*"


def without_trimmings(table: Table, roles: Mapping[str, str]) -> pd.DataFrame:
    """The frame without units or rules under its header, a total at its foot, or the header said again."""
    frame, x = table.frame, roles.get("x") or roles["lon"]
    top = 0
    for _, row in frame.head(3)[list(dict.fromkeys(roles.values()))].iterrows():
        text = as_text(row).dropna()
        failed_fix = x not in text and (roles.get("id") in text or len(roles) == 2)
        if failed_fix or text.str.contains(r"\d").any():
            break
        top += 1
    total = len(frame) > 1 and any(
        re.fullmatch(_SUMMARY, str(cells.iloc[-1])) and (cells == cells.iloc[-1]).sum() == 1
        for _, cells in frame.iloc[:, :3].items()
    )
    frame = frame.iloc[top : len(frame) - total]
    if not pd.api.types.is_string_dtype(frame[x]):
        return frame
    again = (frame[x] == x).to_numpy(bool, na_value=False)
    return frame[~again] if again.any() else frame


class Rows:
    def __init__(self, table: Table) -> None:
        self.frame, self.row_word = table.frame, table.row_word
        self.kept = np.ones(len(self.frame), bool)
        self.dropped: Counter[str] = Counter()
        self.notes: list[str] = []
        if len(table.overlong):
            self._fail(
                "more cells than the header",
                self.frame.index.isin(table.overlong),
                f"Line {table.overlong[0]} has more cells than the header ({len(table.overlong):,} in all).",
                "Put quotes round text or numbers that hold the separator.",
            )

    def drop(self, reason: str, rows: Mask) -> None:
        if rows.any():
            self.dropped[reason] += int((rows & self.kept).sum())
            self.kept &= ~rows

    def _fail(self, reason: str, rows: Mask, message: str, cure: str) -> None:
        """A fault costs its row; many of them refuse the table."""
        if rows.sum() > max(3, 0.05 * len(rows)) or rows.sum() >= len(rows) / 2:
            raise InputError(f"{message} {cure}")
        self.notes.append(message)
        self.drop(reason, rows)

    def drop_unread(self, what: str, columns: list[str], values: Array) -> None:
        if -_HUGE < values.min(initial=0) <= values.max(initial=0) < _HUGE:
            return
        failed = ~(np.abs(values) < _HUGE)
        unreadable = np.isnan(values) & self.kept
        cells = self.frame[columns][unreadable].apply(as_text)
        unreadable[unreadable] = whole = cells.notna().all(axis=1).to_numpy()
        if unreadable.any():
            where = ", ".join(
                f"{' '.join(row)[:60]!r} in {self.row_word} {at}"
                for at, row in cells[whole].head(5).iterrows()
            )
            self._fail(
                f"unreadable {what}",
                unreadable,
                f"Cannot read the {what} in {whole.sum():,} of the cells of column "
                f"{' and '.join(map(repr, columns))}: {where}.",
                "Mend them, or name another column.",
            )
        self.drop(f"empty {what}", failed)

    def drop_flagged(self) -> None:
        """Movebank's marks, in which 'manually-marked-valid' overrides the filters."""
        valid = np.zeros(len(self.frame), bool)
        for name, column in self.frame.items():
            if plain(name) == "visible":
                self.drop("marked invisible", says(column, False))
            elif plain(name) == "manuallymarkedvalid":
                valid = says(column, True)
        for name, column in self.frame.items():
            if re.fullmatch(r"(\w*marked|is|flagged)?outlier(flag)?", plain(name)):
                self.drop("marked as an outlier", says(column, True) & ~valid)


def in_order(kept: Mask, animal: Index, time: Array) -> Index:
    """The kept rows by animal and time, stably."""
    order: Index = np.arange(len(kept), dtype=np.int32) if kept.all() else np.flatnonzero(kept)
    if len(order) < len(kept):
        animal, time = animal[order], time[order]
    if (animal[1:] < animal[:-1]).any():
        by_animal = np.argsort(animal.astype(np.min_scalar_type(animal.max())), kind="stable")
        order, animal, time = order[by_animal], animal[by_animal], time[by_animal]
    if ((time[1:] < time[:-1]) & (animal[1:] == animal[:-1])).any():
        order = order[np.lexsort((time, animal))]
    return order


def repeats(animal: Index, time: Array, xy: Array, others: pd.DataFrame, order: Index) -> tuple[Mask, Mask]:
    """Whether each sorted fix has the time of an earlier one, and whether it equals one in every column.

    `order` gives each fix's row of `others`.
    """
    later = ~run_starts(animal, time)
    same = np.zeros(len(later), bool)
    if later.any():
        tied = np.flatnonzero(later | np.roll(later, -1))
        columns = [
            animal[tied],
            time[tied],
            *xy[tied].T,
            *(column.iloc[order[tied]] for _, column in others.items()),
        ]
        codes = (pd.factorize(_hashable(column))[0] + 1 for column in columns)
        same[tied] = pd.Series(distinct_rows(codes, len(tied))[0]).duplicated().to_numpy()
    return later, same


def _hashable(column: pd.Series | np.ndarray) -> pd.Series | np.ndarray:
    return (
        column.astype("str").str.strip()
        if column.dtype.kind == "O" and isinstance(column, pd.Series)
        else column
    )
