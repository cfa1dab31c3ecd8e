"""When each simulated animal is tracked, where it enters, and what its covariates are."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from wayfare.arrays import Array, Index, run_bounds, run_starts
from wayfare.models.scene import UNKNOWN, Scene, View
from wayfare.models.steps import Steps

GOES_ON = -1


@dataclass(frozen=True, eq=False)
class Timetable:
    """A row for each tick at which an animal is tracked, in order of tick and then of animal."""

    scene: Scene
    bounds: Index  # where each tick's rows start and end
    animal: Index
    time: Array
    columns: Mapping[str, Any]
    entry: Index  # where a burst starts, its row of `places`; else GOES_ON
    places: Array  # NaN for a start outside
    first_states: Index  # of the step from each; UNKNOWN for even chances

    @classmethod
    def unbroken(cls, scene: Scene, start: Array, times: Array, columns: Mapping[str, Any]) -> Self:
        animal = np.tile(np.arange(n := len(start), dtype=np.int32), len(times))
        entry = np.append(animal[:n], np.full(len(animal) - n, GOES_ON, np.int32))
        bounds, first_states = n * np.arange(len(times) + 1), np.full(n, UNKNOWN, np.int8)
        return cls(scene, bounds, animal, times.repeat(n), columns, entry, start, first_states)

    @classmethod
    def as_observed(cls, steps: Steps, columns: Iterable[str], together: bool) -> tuple[Self, Index]:
        """Each burst from its real start; and each fix's row. Animals `together` share one clock."""
        tracks, schedule = steps.tracks, steps.schedule
        starts, beat = schedule.elapsed == 0, np.cumsum(np.maximum(schedule.elapsed, 1)) - 1
        tick = beat - beat[run_starts(tracks.animal)][tracks.animal]
        if together:  # keep a burst's fixes their intervals apart, wherever the shared clock puts them
            delay = np.where(starts, schedule.tick - schedule.tick.min() - tick, 0)
            apart = tracks.animal * (int(np.ptp(schedule.tick)) + int(beat[-1]) + 1)
            tick = tick + np.maximum.accumulate(np.maximum(delay, 0) + apart) - apart
        fix = np.arange(len(beat)).repeat(
            np.diff(beat, append=beat[-1] + 1)
        )  # if it is missed, the one before
        tick = tick[fix] + np.arange(len(fix)) - beat[fix]
        order, row = np.argsort(tick, kind="stable"), np.empty(len(fix), np.int64)
        row[order], fix = np.arange(len(fix)), fix[order]
        entry = np.full(len(fix), GOES_ON, np.int32)
        entry[row[beat[starts]]] = np.arange(starts.sum())
        return cls(
            steps.scene,
            run_bounds(tick[order]),
            tracks.animal[fix].astype(np.int32),
            tracks.time[fix],
            {name: tracks.columns[name][fix] for name in sorted(columns)},
            entry,
            tracks.xy[starts],
            np.roll(steps.state, -1)[starts],
        ), row[beat]

    @cached_property
    def view(self) -> View:
        """Every row, for terms that read neither place nor state. Dwell counts the ticks."""
        tick = np.arange(len(self.bounds) - 1).repeat(np.diff(self.bounds))
        return self._view(self.animal, self.time, tick, np.zeros(len(tick), np.int8), np.zeros((1, 2)))

    @cached_property
    def first_view(self) -> View:
        """The animals where they first enter, or else in the middle of the floor."""
        rows, each = np.flatnonzero(self.entry != GOES_ON), np.arange(len(self.scene.ids))
        animals, first = np.unique(self.animal[rows], return_index=True)
        places = np.full((len(each), 2), np.nan)
        places[animals] = self.places[self.entry[rows[first]]]
        places = np.where(np.isnan(places), self.scene.floor.representative_point().coords[0], places)
        return self._view(each, self.time[:1].repeat(len(each)), 0 * each, each, places)

    def _view(self, animal: Index, time: Array, tick: Index, spot: Index, spots: Array) -> View:
        return View(
            scene=self.scene,
            animal=animal,
            time=time,
            tick=tick,
            state=np.full(len(animal), UNKNOWN, np.int8),
            inside=np.ones(len(animal), bool),
            dwell=tick + 1,
            spot=spot,
            spots=spots,
            columns={name: column[: len(animal)] for name, column in self.columns.items()},
        )
