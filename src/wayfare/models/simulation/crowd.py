"""One tick of a simulation, in the order of the likelihood: leave, else switch, then step."""

from typing import Any, NamedTuple

import numpy as np

from wayfare.arrays import Array, Index, Mask
from wayfare.compiling import inline, kernel
from wayfare.models.part import Door
from wayfare.models.scene import MOVE, REST, UNKNOWN
from wayfare.models.simulation.timetable import GOES_ON, UNTRACKED
from wayfare.space.paths import Obstacles, path_lengths
from wayfare.space.polygons import clamp, depth_within

_NEVER = -9.0  # a probit whose chance is 1e-19


class Crowd(NamedTuple):
    """The animals at one moment. One that is outside keeps a position, which nothing reads."""

    xy: Array
    now: Array  # `xy`, within the arena
    before: Array
    last_step: Array  # zero after a rest
    tracked: Mask
    inside: Mask
    moved: Mask  # since the last tick
    state: Index  # of the last step
    kind: Index
    dwell: Index
    rests: Array  # the chance that it rests next, if its last step is unknown
    to_door: Array
    next_state: Index
    next_kind: Index

    @classmethod
    def of(cls, n: int) -> "Crowd":
        places, flags = (np.zeros((n, 2)) for _ in range(4)), (np.zeros(n, bool) for _ in range(3))
        state, kind, *ahead = (np.full(n, UNKNOWN, np.int8) for _ in range(4))
        return cls(*places, *flags, state, kind, np.ones(n, np.int64), np.zeros(n), np.zeros(n), *ahead)  # type: ignore[arg-type,call-arg]


class World(NamedTuple):
    floor: Array  # the arena's edges, a hair inside; none without one
    walls: Array  # the edges that stop a step; none if walls are soft
    obstacles: Obstacles
    door: Door
    switches: bool  # whether animals start and stop; if not, they always move
    initial: Array  # the chance of each kind at the start of a bout


@inline
def _place(crowd: Crowd, i: Any, xy: Array, floor: Array, rests: float) -> None:
    now = clamp(xy, floor)
    for axis in range(2):
        crowd.xy[i, axis] = crowd.now[i, axis] = crowd.before[i, axis] = now[0, axis]
        crowd.last_step[i, axis] = 0.0
    crowd.inside[i], crowd.moved[i], crowd.rests[i] = True, True, rests
    crowd.state[i], crowd.kind[i], crowd.dwell[i] = UNKNOWN, UNKNOWN, 1


@kernel
def enter(crowd: Crowd, world: World, entry: Index, places: Array, first_states: Index) -> None:
    """Start and end bursts."""
    crowd.tracked[:] = entry != UNTRACKED
    for i in np.flatnonzero(entry != GOES_ON):
        if entry[i] >= 0 and np.isfinite(places[entry[i], 0]):
            first = first_states[entry[i]]
            _place(
                crowd,
                i,
                places[entry[i] : entry[i] + 1],
                world.floor,
                0.5 if first == UNKNOWN else 1.0 * (first == REST),
            )
        else:
            crowd.inside[i], crowd.state[i], crowd.kind[i] = False, UNKNOWN, UNKNOWN


@inline
def _next_kind(last: int, predictors: Array, i: int, initial: Array, rng: np.random.Generator) -> int:
    """The highest of the log odds plus Gumbel noise is a draw from a multinomial logit."""
    best, highest, kinds = 0, -np.inf, len(initial)
    for kind in range(kinds):
        odds = np.log(initial[kind]) if last == UNKNOWN else 0.0
        if last != UNKNOWN and kind != last:
            odds = predictors[i, 2 + last * (kinds - 1) + kind - (kind > last)]
        odds -= np.log(rng.standard_exponential())
        if odds > highest:
            best, highest = kind, odds
    return best


@kernel
def decide(crowd: Crowd, world: World, predictors: Array, rng: np.random.Generator) -> None:
    """Each animal's next state and kind. Predictors are for starting, stopping, and each change of kind."""
    door, (walls, corners, between) = world.door, world.obstacles
    if door.slope:
        who = np.flatnonzero(crowd.moved)
        doors, reach = np.empty((len(who), 2)), (_NEVER - door.intercept) / door.slope
        doors[:, 0], doors[:, 1] = door.place[0], door.place[1]
        crowd.to_door[who] = path_lengths(doors, crowd.now[who], walls, corners, between, reach)
    inside, last_state, last_kind, rests, to_door = (
        crowd.inside,
        crowd.state,
        crowd.kind,
        crowd.rests,
        crowd.to_door,
    )
    next_state, next_kind, initial, switches = (
        crowd.next_state,
        crowd.next_kind,
        world.initial,
        world.switches,
    )
    intercept, slope = door.intercept, door.slope
    for i in range(len(inside)):
        state, leaving = last_state[i], intercept + slope * to_door[i]
        if not inside[i] or (leaving > _NEVER and rng.standard_normal() < leaving):
            state = UNKNOWN
        elif not switches:
            state = MOVE if len(initial) else REST
        elif state == UNKNOWN:
            state = REST if rng.random() < rests[i] else MOVE
        elif rng.standard_normal() < predictors[i, state]:
            state = 1 - state
        next_state[i], next_kind[i] = state, 0 if state == MOVE else UNKNOWN
    for i in range(len(inside) if len(initial) > 1 else 0):
        if next_state[i] == MOVE:
            next_kind[i] = _next_kind(last_kind[i], predictors, i, initial, rng)


@inline
def _arrival(door: Door, floor: Array, rng: np.random.Generator) -> Array:
    """A normal position, cut to the arena."""
    xy = np.empty((1, 2))
    for _ in range(1000):
        for axis in range(2):
            xy[0, axis] = door.mean[axis] + door.sd[axis] * rng.standard_normal()
        if not len(floor) or depth_within(xy, floor)[0, 0] >= 0:
            break
    return xy


@kernel
def move(crowd: Crowd, world: World, step: Array, rng: np.random.Generator) -> None:
    """Take the steps, and let animals return."""
    xy, now, before, last_step, tracked, inside, moved, state, kind, dwell, _, _, next_state, next_kind = (
        crowd
    )
    outside = np.flatnonzero(tracked & ~inside)
    for i in range(len(xy)):
        moved[i] = step[i, 0] != 0 or step[i, 1] != 0
        for axis in range(2):
            before[i, axis], last_step[i, axis] = now[i, axis], step[i, axis] * (next_state[i] == MOVE)
            xy[i, axis] += step[i, axis]
        dwell[i] = dwell[i] + 1 if next_state[i] == state[i] != UNKNOWN else 1
        inside[i], state[i], kind[i] = next_state[i] != UNKNOWN, next_state[i], next_kind[i]
    for animal in outside:
        if rng.random() < world.door.return_probability:
            _place(
                crowd,
                animal,
                _arrival(world.door, world.floor, rng),
                world.floor,
                world.door.rest_probability,
            )
    who, hard = np.flatnonzero(moved), len(world.walls) > 0
    within = clamp(xy[who], world.floor)
    for k in range(len(who)):
        for axis in range(2):
            now[who[k], axis] = within[k, axis]
            if hard:
                xy[who[k], axis] = within[k, axis]


@kernel
def record(crowd: Crowd, tick: int, path: Array, states: Index) -> None:
    """The positions at this tick, and the states of the steps that led to them."""
    xy, inside, state, kind = crowd.xy, crowd.inside, crowd.state, crowd.kind
    for i in range(len(xy)):
        for axis in range(2):
            path[tick, i, axis] = xy[i, axis] if inside[i] else np.nan
        states[tick - 1, i] = kind[i] + 1 if state[i] == MOVE else state[i]
