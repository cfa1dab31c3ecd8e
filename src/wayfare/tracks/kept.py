"""The fixes of a data set in order, less those that repeat or are too fast."""

from collections import Counter
from dataclasses import dataclass

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index, Mask, distinct_rows, run_starts
from wayfare.errors import InputError
from wayfare.tracks.dates import DAY
from wayfare.tracks.fixes import Fixes
from wayfare.tracks.projection import geodesics
from wayfare.tracks.thinning import within_speed


@dataclass
class Kept:
    """The fixes that are left, by animal and time."""

    order: Index  # each one's row
    animal: Index
    time: Array
    xy: Array
    dropped: Counter[str]

    @classmethod
    def sorted(cls, fixes: Fixes) -> "Kept":
        """Without any row that repeats another, or that has a clock time already used."""
        order = _in_order(fixes.kept, fixes.animal, fixes.time)
        if not len(order):
            reasons = ", ".join(f"{count:,} {reason}" for reason, count in (+fixes.dropped).items())
            raise InputError(f"There are no usable fixes{': ' if reasons else ''}{reasons}.")
        kept = cls(order, fixes.animal, fixes.time, fixes.xy, fixes.dropped)
        if len(order) < len(fixes.time) or (order[1:] < order[:-1]).any():
            kept.animal, kept.time, kept.xy = (
                kept.animal[order],
                kept.time[order],
                kept.xy.take(order, axis=0),
            )
        later, same = _repeats(kept.animal, kept.time, kept.xy, fixes.table.frame, order)
        kept.drop("repeated row", same)
        if fixes.clock != "dates":
            kept.drop("repeated time", later[~same])
        if "id" not in fixes.roles and kept.dropped["repeated time"] > len(kept.order) / 4:
            raise InputError(
                f"Many times are repeated, and none of the columns {list(fixes.table.frame)[:40]} is "
                "known to hold animal IDs. Name it with --id."
            )
        return kept

    def drop(self, reason: str, rows: Mask) -> None:
        if rows.any():
            self.dropped[reason] += int(rows.sum())
            self.order, self.animal, self.time, self.xy = (
                values.compress(~rows, axis=0) for values in (self.order, self.animal, self.time, self.xy)
            )


def too_fast(kept: Kept, fixes: Fixes, limit: float) -> Mask:
    time = kept.time
    if fixes.clock == "dates":  # speeds are per fix, or per day across a gap
        time = np.cumsum(np.maximum(1, np.diff(time, prepend=time[0]) / DAY))

    def length(start: Array, end: Array) -> Array:
        return geodesics(start, end)[0] if fixes.degrees else np.hypot(*(end - start).T)

    fast = ~np.isnan(kept.xy[:, 0])
    if fast.any():
        fast[fast] = ~within_speed(kept.animal[fast], time[fast], kept.xy[fast], limit, length)
    return fast


def _in_order(kept: Mask, animal: Index, time: Array) -> Index:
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


def _repeats(animal: Index, time: Array, xy: Array, others: pd.DataFrame, order: Index) -> tuple[Mask, Mask]:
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
