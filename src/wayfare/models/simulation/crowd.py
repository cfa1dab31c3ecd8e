"""The simulated animals, and how each enters, chooses its next state, and moves."""

from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array, Index, Mask
from wayfare.compiling import lean
from wayfare.models.dice import Dice, happens, noise, uniform
from wayfare.models.part import Door
from wayfare.models.scene import MOVE, REST, UNKNOWN
from wayfare.space.outline import Outline, clamped
from wayfare.space.paths import Corners, path_length

_NEVER = -9.0  # a probit whose chance is 1e-19
_ARRIVALS = 1000  # tries at a place of return within the arena, before the last is moved there


class Crowd(NamedTuple):
    """The animals at one moment. One that is outside keeps a position, which nothing reads."""

    xy: Array
    now: Array  # `xy`, within the arena
    before: Array
    last_step: Array  # zero after a rest
    step: Array  # the next
    inside: Mask
    moved: Mask  # since the last tick
    state: Index  # of the last step
    kind: Index
    next_code: Index  # 0 for rest, then the kinds of moving; UNKNOWN if it leaves or is outside
    dwell: Index
    row: Index  # of the timetable, when it was last tracked
    queue: Index  # the animals that have yet to step
    rests: Array  # the chance that it rests next, if its last step is unknown
    to_door: Array
    predictors: Array  # for starting, stopping, each change of kind, and then each mover's own

    @classmethod
    def at(cls, xy: Array, regressions: int) -> "Crowd":
        n = len(xy)
        return cls._make(
            [
                *np.array([xy, xy, xy, 0 * xy, 0 * xy], order="C"),
                *np.zeros((2, n), bool),
                *np.full((3, n), UNKNOWN, np.int8),
                *np.full((3, n), -1),
                *np.zeros((2, n)),
                np.zeros((n, regressions)),
            ]
        )


class World(NamedTuple):
    floor: Outline  # the arena's, a hair inside
    walls: Outline
    hard: bool  # whether they stop a step
    obstacles: Outline  # those that paths go round
    corners: Corners
    door: Door
    switches: bool  # whether animals start and stop; if not, they always move
    initial: Array  # the chance of each kind at the start of a bout


@lean
def place(crowd: Crowd, i: int, x: float, y: float, rests: float) -> None:
    """Start a burst, or return. With a position of NaN, start outside."""
    crowd.inside[i], crowd.state[i], crowd.kind[i], crowd.dwell[i] = x == x, UNKNOWN, UNKNOWN, 1
    crowd.last_step[i, 0] = crowd.last_step[i, 1] = 0.0
    if x == x:
        crowd.xy[i, 0] = crowd.now[i, 0] = crowd.before[i, 0] = x
        crowd.xy[i, 1] = crowd.now[i, 1] = crowd.before[i, 1] = y
        crowd.moved[i], crowd.rests[i] = True, rests


@lean
def _next_kind(last: int, predictors: Array, i: int, initial: Array, dice: Dice) -> int:
    """From a multinomial logit, in one pass: each kind takes over with its share of the odds so far."""
    chosen, total, kinds, share = 0, 0.0, len(initial), uniform(dice)
    for kind in range(kinds):
        odds = initial[kind] if last == UNKNOWN else 1.0
        if last != UNKNOWN and kind != last:
            logit = predictors[i, 2 + last * (kinds - 1) + kind - (kind > last)]
            odds = np.exp(logit if logit < 700 else 700.0)
        total += odds
        if share * total < odds:  # what is left of the draw is uniform again
            chosen, share = kind, share * total / odds
        elif total > odds:
            share = (share * total - odds) / (total - odds)
    return chosen


@lean
def decide(crowd: Crowd, world: World, i: int, legs: Array, dice: Dice) -> int:
    """The code of an animal's next step, in the order of the likelihood: it leaves, or else may switch."""
    door, state, kinds = world.door, crowd.state[i], len(world.initial)
    if not crowd.inside[i]:
        return UNKNOWN
    if door.slope and crowd.moved[i]:
        x, y, reach = crowd.now[i, 0], crowd.now[i, 1], (_NEVER - door.intercept) / door.slope
        crowd.to_door[i] = path_length(
            door.place[0], door.place[1], x, y, world.obstacles, world.corners, reach, legs
        )
    leaving = door.intercept + door.slope * crowd.to_door[i]
    if leaving > _NEVER and happens(leaving, dice):
        return UNKNOWN
    if not world.switches:
        moves = kinds > 0
    elif state == UNKNOWN:
        moves = uniform(dice) >= crowd.rests[i]
    else:
        moves = (state == MOVE) != happens(crowd.predictors[i, state], dice)
    if moves and kinds > 1:
        return 1 + _next_kind(crowd.kind[i], crowd.predictors, i, world.initial, dice)
    return MOVE if moves else REST


@lean
def move(crowd: Crowd, world: World, i: int, dice: Dice) -> None:
    """Take the step, or perhaps return, at a normal position that is cut to the arena."""
    code, dx, dy, door = crowd.next_code[i], crowd.step[i, 0], crowd.step[i, 1], world.door
    state, returns = (
        MOVE if code > REST else code,
        not crowd.inside[i] and uniform(dice) < door.return_probability,
    )
    crowd.dwell[i] = crowd.dwell[i] + 1 if state == crowd.state[i] != UNKNOWN else 1
    crowd.inside[i], crowd.state[i], crowd.kind[i] = (
        code != UNKNOWN,
        state,
        code - 1 if code > REST else UNKNOWN,
    )
    crowd.before[i, 0], crowd.before[i, 1], crowd.moved[i] = (
        crowd.now[i, 0],
        crowd.now[i, 1],
        dx != 0 or dy != 0,
    )
    crowd.last_step[i, 0], crowd.last_step[i, 1] = (dx, dy) if code > REST else (0.0, 0.0)
    if not (returns or crowd.moved[i]):
        return
    x, y = within = crowd.xy[i, 0] + dx, crowd.xy[i, 1] + dy
    for _ in range(_ARRIVALS):
        if returns:
            x, y = noise(0.0, dice)
            x, y = door.mean[0] + door.sd[0] * x, door.mean[1] + door.sd[1] * y
        within = clamped(world.floor, x, y)
        if not returns or (within[0] == x and within[1] == y):
            break
    crowd.now[i, 0], crowd.now[i, 1] = within
    crowd.xy[i, 0], crowd.xy[i, 1] = within if world.hard else (x, y)
    if returns:
        place(crowd, i, within[0], within[1], door.rest_probability)
