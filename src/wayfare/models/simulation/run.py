"""From rules and a timetable to tracks. The compiled loop calls back for the rules that only Python knows."""

import ctypes
from itertools import pairwise

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.models.dice import Dice
from wayfare.models.langevin.drift import NO_DRIFT, Drift
from wayfare.models.part import NO_DOOR, Moment, Rules, Stepper
from wayfare.models.scene import REST, UNKNOWN, View
from wayfare.models.simulation.crowd import Crowd, World
from wayfare.models.simulation.effects import Effects
from wayfare.models.simulation.senses import Senses
from wayfare.models.simulation.strides import Strider, WithZeros
from wayfare.models.simulation.ticks import ASKS, DRIFTS, STILL, STRIDES, Movers, Stretch, run_ticks
from wayfare.models.simulation.timetable import Timetable
from wayfare.space.neighbours import Room
from wayfare.space.outline import NO_WALLS

_STRETCH = 2**15  # rows that are prepared together
_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


def run(
    timetable: Timetable, rules: Rules, hard_walls: bool, rng: np.random.Generator
) -> tuple[Array, Index]:
    """For each row: the position, NaN while outside; and the code of the step that led to it.

    A code is 0 for rest, then the kinds of moving, or UNKNOWN.
    """
    return _Run(timetable, rules, rng)(hard_walls)


class _Run:
    def __init__(self, timetable: Timetable, rules: Rules, rng: np.random.Generator) -> None:
        self.timetable, self.rules, self.rng = timetable, rules, rng
        self.effects = Effects(rules, timetable.view)
        self.crowd = Crowd.of(len(timetable.scene.ids), self.effects.regressions)
        self.crowd.now[:] = timetable.first_view.spots
        steppers = [mover and mover.step for mover in (rules.rest, *(rules.moves or ()))]
        self.steppers = [own.step if isinstance(own, WithZeros) else own for own in steppers]
        self.movers = Movers(
            np.array([self._how(code, own) for code, own in enumerate(self.steppers)]),
            np.array([columns.start for columns in self.effects.of_movers]),
            np.array([own.chance if isinstance(own, WithZeros) else 0.0 for own in steppers]),
            Drift.joined([own if isinstance(own, Drift) else NO_DRIFT for own in self.steppers]),
            np.zeros((2, len(self.crowd.xy)), np.int64),
        )
        self.unanswered, self.failure = np.zeros(1, np.int64), BaseException()

    def _how(self, code: int, stepper: Stepper | None) -> int:
        if isinstance(stepper, Strider) and self.effects.are_foreseen(self.effects.of_movers[code]):
            return STRIDES
        return STILL if stepper is None else DRIFTS if isinstance(stepper, Drift) else ASKS

    def _world(self, hard_walls: bool) -> World:
        rules, scene = self.rules, self.timetable.scene
        arena, measures = scene.arena, rules.door or any(term.social for term, _ in self.effects.sensed)
        return World(
            arena.floor if arena else NO_WALLS,
            arena.walls if arena else NO_WALLS,
            bool(arena and hard_walls),
            *scene.obstacles(through_walls=not measures),
            rules.door or NO_DOOR,
            rules.switch is not None,
            np.ones(len(rules.moves or ())) if rules.initial is None else rules.initial,
        )

    def __call__(self, hard_walls: bool) -> tuple[Array, Index]:
        timetable, effects, world = self.timetable, self.effects, self._world(hard_walls)
        senses = Senses.of(effects.sensed, timetable.view, effects.regressions)
        room = Room.of(np.diff(timetable.bounds).max(), len(senses.counts), world.corners)
        places, first, arena = timetable.places, timetable.first_states, timetable.scene.arena
        starts = np.empty((len(places), 3))
        starts[:, :2], starts[:, 2] = (
            arena.clamp(places) if arena else places,
            np.where(first == UNKNOWN, 0.5, first == REST),
        )
        rows, ask = (
            len(timetable.animal),
            (_Callback(self._answer), bool(effects.asked.active), self.unanswered),
        )
        path, codes, self.failure = np.empty((rows, 2)), np.empty(rows, np.int8), KeyboardInterrupt()
        cuts = np.unique(np.searchsorted(timetable.bounds, [*range(0, rows, _STRETCH), rows]))
        for start, stop in pairwise(cuts):
            own = slice(*timetable.bounds[[start, stop]])
            scheduled = effects.scheduled(own)
            known = timetable.animal, timetable.entry, starts, effects.own, scheduled
            stretch = Stretch(timetable.bounds[start : stop + 1], *known, self._strides(own, scheduled))
            run_ticks(
                self.crowd,
                world,
                NO_WALLS,
                senses,
                self.movers,
                stretch,
                room,
                *ask,
                path,
                codes,
                Dice.of(self.rng),
            )
            if self.unanswered[0]:
                raise self.failure
        return path, codes

    def _strides(self, rows: slice, scheduled: Array) -> Array:
        """For each row, in every state that it might be in."""
        who = self.timetable.animal[rows]
        strides = np.empty((len(self.steppers), 4, len(who) * (STRIDES in self.movers.how)), complex)
        for code, (stepper, columns) in enumerate(zip(self.steppers, self.effects.of_movers, strict=True)):
            if isinstance(stepper, Strider) and self.movers.how[code] == STRIDES:
                effects = self.effects.own[:, columns][who] + (scheduled[:, columns] if len(scheduled) else 0)
                for part, values in enumerate(stepper.strides(who, effects.T, self.rng)):
                    strides[code, part] = np.conj(values) if self.timetable.scene.y_down else values
        return strides[..., None].view(float)

    def _answer(self, first: int, last: int, asked: int) -> None:
        """An exception cannot pass through compiled code, so it is kept for when that has returned."""
        try:
            if asked:
                self._step(self.movers.queue[1, :asked])
            else:
                self.crowd.predictors[self.timetable.animal[first:last]] += self.effects.asked(
                    self._view(slice(first, last))
                ).T
            self.unanswered[0] = 0
        except BaseException as error:
            self.failure = error

    def _step(self, animals: Index) -> None:
        crowd, scene, codes = self.crowd, self.timetable.scene, self.crowd.next_code[animals]
        for code in sorted(set(codes.tolist())):
            who, stepper = animals[codes == code], self.steppers[code]
            assert stepper is not None
            places = (own.take(who, axis=0) for own in (crowd.now, crowd.before, crowd.last_step))
            effects = crowd.predictors[who, self.effects.of_movers[code]].T
            crowd.step[who] = stepper(Moment._make([scene, who, *places, effects]), self.rng)

    def _view(self, rows: slice) -> View:
        timetable, crowd, who = self.timetable, self.crowd, self.timetable.animal[rows]
        return View(
            scene=timetable.scene,
            animal=who,
            time=timetable.time[rows],
            tick=np.zeros(len(who), np.int64),
            state=crowd.state[who],
            inside=crowd.inside[who],
            dwell=crowd.dwell[who],
            spot=np.arange(len(who)),
            spots=crowd.now.take(who, axis=0),
            columns={name: column[rows] for name, column in timetable.columns.items()},
            kind=crowd.kind[who],
        )
