"""Tracks as steps, each one resting or moving."""

from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd
import shapely
from scipy.spatial import KDTree

from wayfare.arrays import Array, Complex, Index, Mask, run_starts
from wayfare.errors import InputError
from wayfare.models.scene import MOVE, REST, UNKNOWN, Scene, View
from wayfare.space.locator import locate
from wayfare.tracks.tracks import Tracks
from wayfare.tracks.units import written

NO_REST = -1.0  # a threshold by which every step moves, even one of zero
_CROWD = 100  # animals, beyond which fewer moments measure their spacing as well


class Steps:
    """Arrays have one entry per fix, and describe the step that ends there."""

    def __init__(
        self,
        tracks: Tracks,
        threshold: float = 0.0,
        states: tuple[str, str] = ("rest", "move"),
        kinds: tuple[str, ...] = (),
    ) -> None:
        self.tracks, self.schedule, self.threshold = tracks, tracks.schedule, threshold
        known = self.schedule.follows & ~np.isnan(tracks.distance)
        if not known.any():
            apart = written(self.schedule.interval, tracks.time_unit)
            raise InputError(
                f"There are no steps: no animal has two fixes in a row, one interval ({apart}) apart. "
                "To thin frequent fixes to a longer interval, give --resample."
            )
        self.seen = tracks.inside  # the fixes that a model may use
        self.has_zeros = threshold == NO_REST and not tracks.distance[known].all()  # among the moving steps
        if threshold == NO_REST and not tracks.distance[known].any():
            raise InputError("No animal ever moves. Check the x and y columns.")
        self.state: Index = np.where(known, (tracks.distance > threshold).view(np.int8), np.int8(UNKNOWN))

        new_spot = tracks.inside & (tracks.distance != 0)
        self.spot: Index = np.cumsum(new_spot) - new_spot.any()
        self.spot[: new_spot.argmax()] = 0
        spots = tracks.xy if new_spot.all() else tracks.xy.take(np.flatnonzero(new_spot), axis=0)
        self.spots: Array = tracks.arena.clamp(spots) if tracks.arena else spots
        self.scene = Scene(
            ids=tracks.ids,
            interval=self.schedule.interval,
            floor=tracks.arena.polygon if tracks.arena else _box_round(self.spots),
            arena=tracks.arena,
            zones=tracks.zones,
            unzoned=self._leaves_zones(),
            states=states,
            kinds=kinds,
            y_down=tracks.y_down,
            projection=tracks.projection,
            grid=tracks.grid,
        )

    def _leaves_zones(self) -> bool:
        if self.tracks.zones is None:
            return False
        nowhere = (
            locate(self.tracks.zones.locator(0.01), self.spots)[0] == 0
        )  # tracking error makes no new zone
        if nowhere.all():
            raise InputError("No fix is in any zone. Check that the zones have the fixes' unit and origin.")
        return bool(nowhere.any())

    def position(self, rows: Index) -> Array:
        """Within the arena."""
        return self.spots.take(self.spot[rows], axis=0)

    def step(self, rows: Index) -> Complex:
        return self.scene.to_complex(self.tracks.displacement.take(rows, axis=0))

    def step_before(self, rows: Index) -> Complex:
        """Zero unless it moved. It makes the true turn with `step`, even where the map bends."""
        before = np.where(self.state[rows - 1] == MOVE, self.step(rows - 1), 0)
        if self.tracks.projection is None:
            return before
        turn = self.turn[rows]
        return np.where(np.isnan(turn), before, abs(before) * np.exp(1j * (np.angle(self.step(rows)) - turn)))

    @cached_property
    def turn(self) -> Array:
        """From the step before; NaN unless both move."""
        return np.where((self.state == MOVE) & np.roll(self.state == MOVE, 1), self.tracks.turn, np.nan)

    def note_on_turns(self, rows: Index) -> list[str]:
        """For a model of turns, if few of these steps have one."""
        if (turns := int(np.isfinite(self.turn[rows]).sum())) >= len(rows) / 4:
            return []
        few = f"only {turns:,}" if turns else "no"
        return [
            f"The {len(rows):,} moving steps have {few} turns between them, since a turn needs two such "
            "steps in a row. So the data say little of turning."
        ]

    def ending_in(self, state: int) -> Index:
        """The rows whose step is in this state; there must be some."""
        rows = np.flatnonzero(self.state == state)
        if not len(rows) and state == MOVE:
            raise InputError(
                f"There are no moving steps: none is longer than the rest threshold, {self.threshold:g}. "
                "Lower --rest-threshold, or check the x and y columns."
            )
        if not len(rows):
            raise InputError(
                f"There are no resting steps: all are longer than the rest threshold, {self.threshold:g}. "
                "Give the longest step that counts as rest with --rest-threshold."
            )
        return rows

    @cached_property
    def scale(self) -> float:
        """The standard length of default priors: the root mean square of moving steps, per axis."""
        moving = self.tracks.distance[self.state == MOVE]
        return float(np.sqrt(np.mean(moving**2) / 2)) if len(moving) else self.threshold or 1.0

    def unit(self, length: float = 0, time: float = 0) -> str:
        """The label of length^length · time^time, such as mm/s^1.5."""
        powers = [(self.tracks.unit, length), (self.tracks.time_unit, time)]
        above, below = (
            [name + f"^{abs(power):g}" * (abs(power) != 1) for name, power in powers if power * side > 0]
            for side in (1, -1)
        )
        return "/".join([" ".join(above) or "1" * bool(below), *below])

    @cached_property
    def view(self) -> View:
        tracks = self.tracks
        return View(
            scene=self.scene,
            animal=tracks.animal,
            time=tracks.time,
            tick=self.schedule.tick,
            state=self.state,
            inside=tracks.inside,
            dwell=self._dwell(),
            spot=self.spot,
            spots=self.spots,
            columns=tracks.columns,
            length=np.where(self.state == MOVE, tracks.distance, 0),
        )

    def nearest(self, moments: int) -> Array:
        """Each animal's straight distance to the nearest other, at about this many moments, or fewer."""
        if len(self.scene.ids) < 2:
            return np.empty(0)
        tick = self.schedule.tick
        rows = np.flatnonzero((self.state != UNKNOWN) & run_starts(self.tracks.animal, tick))
        moment = tick[rows] if tick.max() < len(tick) else pd.factorize(tick[rows], sort=True)[0]
        crowds = np.bincount(moment)
        shared, chosen = np.flatnonzero(crowds > 1), np.zeros(len(crowds), bool)
        chosen[shared[:: max(1, len(shared) // moments, crowds[shared].sum() // (_CROWD * moments))]] = True
        xy, moment = self.position(rows[chosen[moment]]), moment[chosen[moment]]
        points = np.column_stack([xy, self.scene.floor.length * moment])  # too far apart to be nearest
        return KDTree(points, balanced_tree=False).query(points, [2])[0][:, 0]

    def like(self, tracks: Tracks) -> "Steps":
        """Other tracks' steps, classed in the same way and in the same space."""
        other = Steps(tracks, self.threshold, self.scene.states, self.scene.kinds)
        other.scene = replace(self.scene, ids=tracks.ids)
        return other

    def restricted(self, fixes: Mask) -> "Steps":
        """With only the steps that end at these fixes known."""
        other = copy(self)
        other.state, other.seen = np.where(fixes, self.state, np.int8(UNKNOWN)), self.seen & fixes
        other.view = replace(self.view, state=other.state)
        return other

    def with_kinds(self, kind: Index) -> "Steps":
        """The same steps, as if their hidden states were known to be these."""
        other = copy(self)
        other.view = replace(self.view, kind=kind)
        return other

    def _dwell(self) -> Index:
        """A bout outlasts missed fixes if the state is the same after them, and a rester has not moved."""
        elapsed = self.schedule.elapsed
        rows = np.flatnonzero(self.state != UNKNOWN)
        state = self.state[rows]
        breaks = np.cumsum((elapsed == 0) | ~self.tracks.inside)[rows]
        strays = np.cumsum(self.tracks.distance > self.threshold)[rows] * (state == REST)
        starts = run_starts(state, breaks, strays)
        clock = np.cumsum(elapsed)[rows]
        dwell = np.ones(len(elapsed), np.int64)
        dwell[rows] = clock - clock[starts][np.cumsum(starts) - 1] + 1
        return dwell


def _box_round(xy: Array) -> shapely.Polygon:
    low, high = np.transpose([(axis.min(), axis.max()) for axis in xy.T])  # far quicker than min(axis=0)
    margin = 0.01 * (high - low).max() or 1.0
    return shapely.box(*(low - margin), *(high + margin))
