"""When each simulated animal is tracked, where it enters, and what its covariates are."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

from wayfare.arrays import Array, Index, run_starts
from wayfare.models.scene import UNKNOWN, Scene, View
from wayfare.models.steps import Steps

GOES_ON, UNTRACKED = -1, -2


class Timetable(NamedTuple):
    """Arrays are (ticks, animals), and columns are those flattened."""

    time: Array
    entry: Index  # the row of `places` at which a burst starts; else GOES_ON or UNTRACKED
    places: Array  # NaN for a start outside
    first_states: Index  # of the step from each; UNKNOWN for even chances
    columns: Mapping[str, Any]

    @classmethod
    def unbroken(cls, start: Array, times: Array, columns: Mapping[str, Any]) -> "Timetable":
        entry = np.full((len(times), len(start)), GOES_ON, np.int32)
        entry[0] = np.arange(len(start))
        return cls(
            np.broadcast_to(times[:, None], entry.shape),
            entry,
            start,
            np.full(len(start), UNKNOWN, np.int8),
            columns,
        )

    @classmethod
    def as_observed(cls, steps: Steps, columns: Iterable[str], together: bool) -> tuple["Timetable", Index]:
        """Each burst from its real start; and each fix's tick. Animals `together` share one clock."""
        tracks, schedule = steps.tracks, steps.schedule
        starts, beat = schedule.elapsed == 0, np.cumsum(np.maximum(schedule.elapsed, 1))
        tick = beat - beat[run_starts(tracks.animal)][tracks.animal]
        if together:  # skip the time between periods, and keep a burst's fixes their intervals apart
            ticks, shared = np.unique(schedule.tick, return_inverse=True)
            shared = np.cumsum(np.minimum(np.diff(ticks, prepend=ticks[0]), schedule.max_missed + 2))[shared]
            delay = np.where(starts, shared - tick, 0) + tracks.animal * (span := shared.max() + len(tick))
            tick = tick + np.maximum.accumulate(delay) - tracks.animal * span
        row = np.full((tick.max() + 1, len(tracks.ids)), -1)
        row[tick, tracks.animal] = np.arange(len(tracks))
        last = np.maximum.accumulate(row, axis=0)  # a missed fix has the covariates of the one before
        entry = np.where((last >= 0) & ~np.roll(starts, -1)[last], GOES_ON, UNTRACKED).astype(np.int32)
        entry[tick, tracks.animal] = np.where(starts, np.cumsum(starts) - 1, GOES_ON)
        chosen = {name: tracks.columns[name][last.ravel()] for name in sorted(columns)}
        return cls(
            tracks.time[last], entry, tracks.xy[starts], np.roll(steps.state, -1)[starts], chosen
        ), tick

    def view(self, scene: Scene) -> View:
        """Every animal at every tick, for terms that read neither place nor state. Dwell counts the ticks."""
        (ticks, animals), nothing = self.entry.shape, np.zeros(self.entry.size, np.int8)
        tick = np.arange(ticks).repeat(animals)
        return View(
            scene=scene,
            animal=np.tile(np.arange(animals), ticks),
            time=self.time.ravel(),
            tick=tick,
            state=nothing,
            inside=nothing == 0,
            dwell=tick + 1,
            spot=nothing,
            spots=np.zeros((1, 2)),
            columns=self.columns,
        )
