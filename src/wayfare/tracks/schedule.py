"""How fixes line up in time: the step interval, bursts, and a clock that all animals share."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wayfare.arrays import Array, Index, Mask, run_starts


@dataclass(frozen=True)
class Schedule:
    """Fixes are sorted by animal and then time. Arrays have one entry per fix."""

    animal: Index
    time: Array
    interval: float
    elapsed: Index  # intervals since the previous fix of the burst; 0 where a burst starts
    max_missed: int

    @classmethod
    def regular(
        cls, animal: Index, time: Array, interval: float | None, tolerance: float, max_missed: int
    ) -> "Schedule":
        gap = np.where(run_starts(animal), 0.0, np.diff(time, prepend=time[0]))
        interval = interval or commonest(gap[gap > 0], tolerance)
        count = np.rint(gap / interval)
        regular = (np.abs(gap / interval - count) <= tolerance) & (count <= max_missed + 1)
        return cls(animal, time, interval, np.where(regular, count, 0).astype(np.int32), max_missed)

    @classmethod
    def daily(cls, animal: Index, day: Array) -> "Schedule":
        """Dates without times: rows on the same or the next day are consecutive."""
        follows = ~run_starts(animal) & (np.diff(day, prepend=day[0]) <= 1)
        return cls(animal, day, 1.0, follows.astype(np.int32), 0)

    def within(self, whole: "Schedule", rows: Index) -> "Schedule":
        """For these rows of `whole`: its bursts run on over the others, as over missed fixes.

        Faults come where the animal is hard to see, so a simulation that restarted there would be biased.
        """
        if not np.isclose(self.interval, whole.interval, 1e-3, 0):
            return self
        beats, bursts = np.cumsum(whole.elapsed)[rows], np.cumsum(whole.elapsed == 0)[rows]
        elapsed = np.where(run_starts(bursts), self.elapsed, np.diff(beats, prepend=0))
        return replace(self, elapsed=elapsed.astype(np.int32))

    @cached_property
    def follows(self) -> Mask:
        """Whether a step ends at this fix."""
        return self.elapsed == 1

    @cached_property
    def tick(self) -> Index:
        """The nearest beat of the shared clock, whose phase is the fixes' average."""
        beats = (self.time - self.time.min()) / self.interval
        off_beat = beats - np.rint(beats)
        phase = np.angle(np.exp(2j * np.pi * off_beat).sum()) / (2 * np.pi) if off_beat.any() else 0.0
        return np.rint(beats - phase).astype(np.int64)

    @cached_property
    def period(self) -> Index:
        """Numbers the stretches of time between gaps in which no animal was tracked."""
        ticks = np.unique(self.tick)
        return np.searchsorted(ticks[1:][np.diff(ticks) > self.max_missed + 1], self.tick, side="right")


def commonest(gaps: Array, tolerance: float) -> float:
    """The interval that most gaps are within `tolerance` of."""
    if not len(gaps):
        return 1.0
    values, counts = np.unique(gaps, return_counts=True)
    below = np.append(0, np.cumsum(counts))
    low = np.searchsorted(values, values * (1 - tolerance))
    high = np.searchsorted(values, values * (1 + tolerance), side="right")
    best = np.argmax(below[high] - below[low])
    values, counts = values[low[best] : high[best]], counts[low[best] : high[best]]
    middle = values[np.searchsorted(np.cumsum(counts), counts.sum() / 2)]
    # A rounded clock alternates between close values, such as 0.033 and 0.034, whose mean is the true one.
    close = np.abs(values / middle - 1) <= 0.04
    exact = counts[values == middle].sum() > 0.9 * counts[close].sum()
    return float(f"{middle if exact else np.average(values[close], weights=counts[close]):.9g}")
