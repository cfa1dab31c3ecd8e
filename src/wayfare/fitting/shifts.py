"""Tracks shifted in time, so that no animal can be responding to another."""

from dataclasses import dataclass

import numpy as np

from wayfare.arrays import Index, run_bounds, run_starts
from wayfare.models.scene import View
from wayfare.models.steps import Steps

_DAY = 86400
_FEWEST_DAYS = 2.5  # on average: among n days, a share 1 / n of pairs of animals get the same shift


@dataclass(frozen=True)
class Shifts:
    """Rings of rows, which a shift turns. Those with the same `driver` turn by the same share of a turn."""

    view: View
    rows: Index  # ring after ring
    counts: Index  # the rows of each ring
    driver: Index

    @classmethod
    def free(cls, steps: Steps) -> "Shifts":
        """Each track by any amount, and by another in each period."""
        rows = steps.view.present
        counts = np.diff(run_bounds(steps.tracks.animal[rows], steps.schedule.period[rows]))
        return cls(steps.view, rows, counts, np.arange(len(counts)))

    @classmethod
    def daily(cls, steps: Steps) -> "Shifts | None":
        """Each track by whole days, so that a fix keeps its time of day. None without several days."""
        tracks, rows, interval = steps.tracks, steps.view.present, steps.scene.interval
        if not (tracks.timed and tracks.time_unit == "s" and 2 * interval <= _DAY < np.ptp(tracks.time)):
            return None
        beat = np.rint(steps.schedule.tick * interval % _DAY / interval) % round(_DAY / interval)
        rows = rows[np.lexsort((beat[rows], tracks.animal[rows]))]
        starts = np.flatnonzero(run_starts(tracks.animal[rows], beat[rows]))
        if len(rows) < _FEWEST_DAYS * len(starts):
            return None
        return cls(steps.view, rows, np.diff(starts, append=len(rows)), tracks.animal[rows[starts]])

    def draw(self, rng: np.random.Generator) -> View:
        rows, count = self.rows, self.counts
        shift = (rng.random(self.driver[-1] + 1)[self.driver] * count).astype(int)
        lengths, offsets = np.column_stack([count - shift, shift]), np.column_stack([shift, shift - count])
        stand_in = np.arange(len(self.view))
        stand_in[rows] = rows[np.arange(len(rows)) + offsets.ravel().repeat(lengths.ravel())]
        return self.view.shifted(stand_in)
