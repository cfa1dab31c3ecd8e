"""Which rows of a table are kept, and why the others are not."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from wayfare.arrays import HUGE, Array, Mask
from wayfare.errors import InputError
from wayfare.tracks.cells import as_text
from wayfare.tracks.table import Table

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
        if -HUGE < values.min(initial=0) <= values.max(initial=0) < HUGE:
            return
        failed = ~(np.abs(values) < HUGE)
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

    def drop_each(self, reasons: Iterable[tuple[str, Mask]]) -> None:
        for reason, rows in reasons:
            self.drop(reason, rows)
