"""From rules and a timetable to tracks, a stretch of ticks at a time."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.models.dice import Dice
from wayfare.models.langevin.drift import NO_DRIFT, Drift
from wayfare.models.part import NO_DOOR, Rules, Stepper
from wayfare.models.scene import REST, UNKNOWN, Scene
from wayfare.models.simulation.answers import Answers
from wayfare.models.simulation.crowd import Crowd, World
from wayfare.models.simulation.effects import Effects
from wayfare.models.simulation.senses import Senses
from wayfare.models.simulation.strides import Strider, WithZeros
from wayfare.models.simulation.ticks import ASKS, DRIFTS, STILL, STRIDES, Movers, Stretch, run_ticks
from wayfare.models.simulation.timetable import Timetable
from wayfare.space.neighbours import Room
from wayfare.space.outline import NO_WALLS

_STRETCH = 2**15  # rows that are prepared together


def run(
    timetable: Timetable, rules: Rules, hard_walls: bool, rng: np.random.Generator
) -> tuple[Array, Index]:
    """For each row: the position, NaN while outside; and the code of the step that led to it.

    A code is 0 for rest, then the kinds of moving, or UNKNOWN.
    """
    effects, rows = Effects(rules, timetable.view), len(timetable.animal)
    crowd = Crowd.at(timetable.first_view.spots, effects.regressions)
    world = _world(timetable.scene, rules, effects, hard_walls)
    senses = Senses.of(effects.sensed, timetable.view, effects.regressions)
    room = Room.of(np.diff(timetable.bounds).max(), len(senses.counts), world.corners)
    movers, steppers = _movers(rules, effects)
    answers = Answers(timetable, crowd, effects, steppers, rng)
    helpline, path, codes = answers.helpline(), np.empty((rows, 2)), np.empty(rows, np.int8)
    for stretch in _stretches(timetable, effects, steppers, movers.how, rng):
        run_ticks(crowd, world, senses, movers, stretch, room, helpline, Dice.of(rng), path, codes)
        if helpline.unanswered[0]:
            raise answers.failure
    return path, codes


def _world(scene: Scene, rules: Rules, effects: Effects, hard_walls: bool) -> World:
    arena, needs_paths = scene.arena, rules.door or any(term.social for term, _ in effects.sensed)
    return World(
        arena.floor if arena else NO_WALLS,
        arena.walls if arena else NO_WALLS,
        bool(arena and hard_walls),
        *scene.obstacles(through_walls=not needs_paths),
        rules.door or NO_DOOR,
        rules.switch is not None,
        np.ones(len(rules.moves or ())) if rules.initial is None else rules.initial,
    )


def _movers(rules: Rules, effects: Effects) -> tuple[Movers, list[Stepper | None]]:
    """And their steppers, less any chance of a zero step, which the loop applies."""

    def how(stepper: Stepper | None, regressions: slice) -> int:
        if isinstance(stepper, Strider) and effects.are_foreseen(regressions):
            return STRIDES
        return STILL if stepper is None else DRIFTS if isinstance(stepper, Drift) else ASKS

    whole = [mover and mover.step for mover in (rules.rest, *(rules.moves or ()))]
    steppers = [own.step if isinstance(own, WithZeros) else own for own in whole]
    return Movers(
        np.array(list(map(how, steppers, effects.of_movers))),
        np.array([regressions.start for regressions in effects.of_movers]),
        np.array([own.chance if isinstance(own, WithZeros) else 0.0 for own in whole]),
        Drift.joined([own if isinstance(own, Drift) else NO_DRIFT for own in steppers]),
    ), steppers


def _stretches(
    timetable: Timetable,
    effects: Effects,
    steppers: Sequence[Stepper | None],
    how: Index,
    rng: np.random.Generator,
) -> Iterator[Stretch]:
    """A row gets a stride for every state that it might be in."""
    scene, bounds, first = timetable.scene, timetable.bounds, timetable.first_states
    starts = np.empty((len(first), 3))
    starts[:, :2] = scene.arena.clamp(timetable.places) if scene.arena else timetable.places
    starts[:, 2] = np.where(first == UNKNOWN, 0.5, first == REST)
    for start, stop in pairwise(
        np.unique(np.searchsorted(bounds, [*range(0, bounds[-1], _STRETCH), bounds[-1]]))
    ):
        rows = slice(bounds[start], bounds[stop])
        who, scheduled = timetable.animal[rows], effects.scheduled(rows)
        strides = np.empty((len(how), 4, len(who) * (STRIDES in how), 2))
        for code, (stepper, own) in enumerate(zip(steppers, effects.of_movers, strict=True)):
            if isinstance(stepper, Strider) and how[code] == STRIDES:
                foreseen = effects.own[:, own][who] + (scheduled[:, own] if len(scheduled) else 0)
                for part, values in enumerate(stepper.strides(who, foreseen.T, rng)):
                    strides[code, part].view(complex)[:, 0] = np.conj(values) if scene.y_down else values
        yield Stretch(
            bounds[start : stop + 1],
            timetable.animal,
            timetable.entry,
            starts,
            effects.own,
            scheduled,
            strides,
        )
