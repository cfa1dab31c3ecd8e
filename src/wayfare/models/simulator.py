"""Stepping a group of animals forward under a model's rules."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.models.part import Moment, Rules, Stepper
from wayfare.models.scene import MOVE, REST, UNKNOWN, Scene, View

_REDRAWS = 20


class Group:
    """The animals at one moment. It follows the order of the likelihood: leave, else switch, then step."""

    def __init__(
        self,
        scene: Scene,
        start: Array,
        clock: float,
        columns: Callable[[int], Mapping[str, Any]],
        hard_walls: bool,
    ) -> None:
        """`start` is NaN for an animal that starts outside; `columns` gives the covariates at each tick."""
        self.scene, self.columns, self.hard_walls = scene, columns, hard_walls and scene.arena is not None
        self.clock = clock  # the time of the first fixes
        self.tick, self.inside = 0, ~np.isnan(start[:, 0])
        # An animal outside keeps a position, which nothing reads.
        self.xy = self._on_floor(
            np.where(self.inside[:, None], start, scene.floor.representative_point().coords[0])
        )
        self.now = self.before = self.xy
        self.step = np.zeros_like(start)
        self.state: Index = np.full(len(start), UNKNOWN, np.int8)
        self.kind: Index = self.state.copy()
        self.dwell: Index = np.ones(len(start), np.int64)
        self._each = np.arange(len(start))

    def _on_floor(self, xy: Array) -> Array:
        return self.scene.arena.clamp(xy) if self.scene.arena else xy

    def view(self) -> View:
        return View(
            scene=self.scene,
            animal=self._each,
            time=np.full(len(self._each), self.clock + self.tick * self.scene.interval),
            tick=np.zeros_like(self._each),
            state=self.state,
            inside=self.inside,
            dwell=self.dwell,
            spot=self._each,
            spots=self.now,
            columns=self.columns(self.tick),
            kind=self.kind,
        )

    def run(self, rules: Rules, steps: int, rng: np.random.Generator) -> tuple[Array, Index]:
        """Positions at the start and after each step, (animals, steps + 1, 2), NaN while outside.

        Also the state of the step that starts at each: 0 for rest, then the kinds of moving; -1 for none.
        """
        path, states = (
            np.empty((len(self.xy), steps + 1, 2)),
            np.full((len(self.xy), steps + 1), UNKNOWN, np.int8),
        )
        for tick in range(steps + 1):
            if tick:
                self._advance(rules, rng)
                states[:, tick - 1] = np.where(self.state == MOVE, self.kind + 1, self.state)
            path[:, tick] = np.where(self.inside[:, None], self.xy, np.nan)
        return path, states

    def _advance(self, rules: Rules, rng: np.random.Generator) -> None:
        n, door, view = len(self.xy), rules.door, self.view()
        state = self._next_states(rules, view, rng)
        returning = np.zeros(n, bool)
        if door:
            chance = rng.random(n)
            returning = ~self.inside & (chance < door.return_probability)
            self.inside = self.inside & (chance >= door.leave(self.now))
        state[~self.inside] = UNKNOWN

        kind = (rules.choose(view).cumsum(axis=0)[:-1] < rng.random(n)).sum(axis=0) if rules.choose else 0
        kind = np.where(state == MOVE, kind, UNKNOWN).astype(np.int8)

        step = np.zeros((n, 2))
        for code, stepper in enumerate((rules.rest, *(rules.moves or ())), -1):
            if stepper and len(who := np.flatnonzero((kind == code) & self.inside)):
                step[who] = self._steps(stepper, view, who, rng)
        self.xy = self.xy + step
        if door and returning.any():
            self.xy[returning] = door.arrive(int(returning.sum()), rng)
            self.inside |= returning
        moved = step.any(axis=1) | returning
        self.before, self.now = self.now, self.now.copy()
        self.now[moved] = self._on_floor(self.xy[moved])
        self.before[returning] = self.now[returning]
        if self.hard_walls:
            self.xy = self.now.copy()
        self.step = step * (state == MOVE)[:, None]
        self.dwell = np.where(state == self.state, self.dwell + 1, 1)
        self.state, self.kind, self.tick = state, kind, self.tick + 1

    def _next_states(self, rules: Rules, view: View, rng: np.random.Generator) -> Index:
        """At the start, an animal rests or moves with even chances."""
        if rules.switch is None:
            return np.full(len(self.xy), MOVE if rules.moves else REST, np.int8)
        chance = rng.random(len(self.xy))
        rests = rules.door.rest_probability if rules.door and self.tick else 0.5
        switched = self.state ^ (chance < rules.switch(view))
        return np.where(self.state == UNKNOWN, chance >= rests, switched).astype(np.int8)

    def _steps(self, stepper: Stepper, view: View, who: Index, rng: np.random.Generator) -> Array:
        """A step that meets a wall is drawn again, and after many tries is halved until it does not."""

        def draw(some: Index) -> Array:
            return stepper(Moment(view, some, self.now[some], self.before[some], self.step[some]), rng)

        now, step, tries = self.now[who], draw(who), 0
        while (
            self.hard_walls
            and self.scene.arena
            and (blocked := self.scene.arena.blocks(now, now + step)).any()
        ):
            tries += 1
            step[blocked] = draw(who[blocked]) if tries <= _REDRAWS else step[blocked] / 2
        return step
