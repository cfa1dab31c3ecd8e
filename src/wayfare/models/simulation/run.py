"""The loop over time. It is compiled whole if every rule is, and otherwise runs in Python between kernels."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.compiling import bound, kernel
from wayfare.models.langevin.drift import Drift, drift_steps
from wayfare.models.part import NO_DOOR, Moment, Mover, Rules
from wayfare.models.scene import MOVE, REST, UNKNOWN, Scene, View
from wayfare.models.simulation.crowd import Crowd, World, decide, enter, move, record
from wayfare.models.simulation.senses import Senses, predict
from wayfare.models.simulation.timetable import Timetable
from wayfare.models.terms.regression import Predictor
from wayfare.models.terms.term import Term
from wayfare.space.paths import crosses

_REDRAWS = 20  # of a step that meets a wall, before it is halved until it does not


def first_view(scene: Scene, timetable: Timetable) -> View:
    """The animals where they first enter, or else in the middle of the floor."""
    crowd = Crowd.of(len(scene.ids))
    places = timetable.places[
        timetable.entry[(timetable.entry >= 0).argmax(axis=0), np.arange(len(scene.ids))]
    ]
    crowd.now[:] = np.where(np.isnan(places), scene.floor.representative_point().coords[0], places)
    return _view(scene, timetable, crowd, 0)


def _view(scene: Scene, timetable: Timetable, crowd: Crowd, tick: int) -> View:
    n = len(crowd.xy)
    return View(
        scene=scene,
        animal=(each := np.arange(n)),
        time=timetable.time[tick],
        tick=np.zeros(n, np.int64),
        state=crowd.state,
        inside=crowd.inside,
        dwell=crowd.dwell,
        spot=each,
        spots=crowd.now,
        columns={name: column[tick * n : (tick + 1) * n] for name, column in timetable.columns.items()},
        kind=crowd.kind,
    )


def run(
    scene: Scene, timetable: Timetable, rules: Rules, hard_walls: bool, rng: np.random.Generator
) -> tuple[Array, Index]:
    """Positions, (animals, ticks, 2), NaN while outside or untracked; and the state of the step from each.

    A state is 0 for rest, then the kinds of moving, or UNKNOWN.
    """
    (ticks, n), moves, nowhere = timetable.entry.shape, rules.moves or (), np.empty((0, 4))
    world = World(
        floor=scene.arena.floor_edges if scene.arena else nowhere,
        walls=scene.arena.edges if scene.arena and hard_walls else nowhere,
        obstacles=scene.obstacles(),
        door=rules.door or NO_DOOR,
        switches=rules.switch is not None,
        initial=np.ones(len(moves)) if rules.initial is None else rules.initial,
    )
    movers, whole = (rules.rest, *moves), timetable.view(scene)
    predictors = [rules.switch, rules.choose, *(own for mover in movers if mover for own in mover.predictors)]
    ends = np.cumsum([0, 2, len(moves) * (len(moves) - 1), *[1] * (len(predictors) - 2)])
    terms: dict[Term, Array] = {}
    for predictor, start, end in zip(predictors, ends, ends[1:], strict=False):
        for term, own in predictor.active if predictor else ():
            terms.setdefault(term, np.zeros((ends[-1], own.shape[1])))[start:end] = own
    regressions, bounds = (
        int(ends[-1]),
        ends[2] + np.cumsum([0, *(len(m.predictors) if m else 0 for m in movers)]),
    )
    others = Predictor([(term, own) for term, own in terms.items() if not term.has_sense], regressions)
    senses = Senses.of([(term, own) for term, own in terms.items() if term.has_sense], whole, regressions)

    crowd, path, states = Crowd.of(n), np.empty((ticks, n, 2)), np.full((ticks, n), UNKNOWN, np.int8)
    crowd.now[:] = first_view(scene, timetable).spots
    entries = timetable.entry, np.ascontiguousarray(timetable.places), timetable.first_states
    if moves and all(isinstance(mover.step, Drift) for mover in moves) and not (rules.rest or others.active):
        padded = moves + moves[:1] * (-len(moves) % 4)  # each length of tuple is compiled anew
        drifts = tuple(mover.step for mover in padded)
        _compiled_loop(crowd, world, senses, drifts, bounds, *entries, path, states, rng)
    else:
        view = partial(_view, scene, timetable, crowd)
        _python_loop(crowd, world, senses, movers, bounds, scene, others, view, entries, path, states, rng)
    return path.swapaxes(0, 1), states.T


@kernel
def _compiled_loop(
    crowd: Crowd,
    world: World,
    senses: Senses,
    drifts: Any,
    bounds: Index,
    entry: Index,
    places: Array,
    first_states: Index,
    path: Array,
    states: Index,
    rng: np.random.Generator,
) -> None:
    for tick in range(len(entry)):
        enter(crowd, world, entry[tick], places, first_states)
        record(crowd, tick, path, states)
        predictors = predict(crowd, world, senses, tick)
        decide(crowd, world, predictors, rng)
        step = np.zeros((len(crowd.xy), 2))
        for kind in range(len(world.initial)):
            who: Index = np.flatnonzero(crowd.next_kind == kind)
            tries = 0
            while len(who):
                drawn = drift_steps(
                    drifts[kind],
                    who,
                    crowd.now,
                    crowd.before,
                    crowd.last_step,
                    predictors[:, bounds[kind + 1] :],
                    rng,
                )
                who, tries = _keep_clear(crowd.now, world.walls, who, drawn, step, tries), tries + 1
        move(crowd, world, step, rng)


def _python_loop(
    crowd: Crowd,
    world: World,
    senses: Senses,
    movers: tuple[Mover | None, ...],
    bounds: Index,
    scene: Scene,
    others: Predictor,
    view_at: Callable[[int], View],
    entries: tuple[Index, Array, Index],
    path: Array,
    states: Index,
    rng: np.random.Generator,
) -> None:
    entering, recording, predicting, deciding, moving = map(bound, (enter, record, predict, decide, move))
    for tick, entry in enumerate(entries[0]):
        entering(crowd, world, entry, *entries[1:])
        recording(crowd, tick, path, states)
        predictors = predicting(crowd, world, senses, tick)
        if others.active:
            predictors += others(view_at(tick)).T
        deciding(crowd, world, predictors, rng)
        step, code = (
            np.zeros((len(entry), 2)),
            np.where(crowd.next_state == MOVE, crowd.next_kind + 1, crowd.next_state),
        )
        for state, mover in enumerate(movers, REST):
            who: Index = (code == state).nonzero()[0]
            tries = 0
            while mover and len(who):
                effects = predictors[who, bounds[state] : bounds[state + 1]].T
                drawn = mover.step(
                    Moment(scene, who, crowd.now[who], crowd.before[who], crowd.last_step[who], effects), rng
                )
                who, tries = (
                    _keep_clear(crowd.now, world.walls, who, np.ascontiguousarray(drawn), step, tries),
                    tries + 1,
                )
        moving(crowd, world, step, rng)


@kernel
def _keep_clear(now: Array, walls: Array, who: Index, drawn: Array, step: Array, tries: int) -> Index:
    """Put the drawn steps in `step`, and return the animals that met a wall and must draw again."""
    start = now[who]
    blocked = crosses(start, start + drawn, walls)
    while tries >= _REDRAWS and blocked.any():
        for k in range(len(who)):
            for axis in range(2):
                drawn[k, axis] /= 1 + blocked[k]
        blocked = crosses(start, start + drawn, walls)
    for k in range(len(who)):
        step[who[k], 0], step[who[k], 1] = drawn[k, 0], drawn[k, 1]
    return who[blocked]
