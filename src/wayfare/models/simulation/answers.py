"""What the compiled loop asks of Python: the terms and steps that only Python knows how to work out."""

import ctypes
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from wayfare.arrays import Index
from wayfare.models.part import Moment, Stepper
from wayfare.models.scene import View
from wayfare.models.simulation.crowd import Crowd
from wayfare.models.simulation.effects import Effects
from wayfare.models.simulation.ticks import Helpline
from wayfare.models.simulation.timetable import Timetable

_Callback = ctypes.CFUNCTYPE(None, ctypes.c_int64, ctypes.c_int64, ctypes.c_int64)


@dataclass
class Answers:
    timetable: Timetable
    crowd: Crowd
    effects: Effects
    steppers: Sequence[Stepper | None]  # by code
    rng: np.random.Generator
    # An exception cannot pass through compiled code, so it waits here. Only an interrupt can elude that.
    failure: BaseException = field(default_factory=KeyboardInterrupt)

    def helpline(self) -> Helpline:
        animals, unanswered = np.zeros(len(self.crowd.xy), np.int64), np.zeros(1, np.int64)

        def answer(first: int, last: int, asked: int) -> None:
            try:
                if asked:
                    self._draw_steps(animals[:asked])
                else:
                    now = self._view(slice(first, last))
                    self.crowd.predictors[now.animal] += self.effects.asked(now).T
                unanswered[0] = 0
            except BaseException as error:
                self.failure = error

        return Helpline(_Callback(answer), bool(self.effects.asked.active), animals, unanswered)

    def _draw_steps(self, animals: Index) -> None:
        crowd, codes = self.crowd, self.crowd.next_code[animals]
        for code in sorted(set(codes.tolist())):
            who, stepper = animals[codes == code], self.steppers[code]
            assert stepper is not None
            now, before, last = (own.take(who, axis=0) for own in (crowd.now, crowd.before, crowd.last_step))
            effects = crowd.predictors[who, self.effects.of_movers[code]].T
            crowd.step[who] = stepper(Moment(self.timetable.scene, who, now, before, last, effects), self.rng)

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
