"""The loop over time."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.compiling import lean, lean_kernel, whole
from wayfare.models.dice import Dice, noise, uniform
from wayfare.models.langevin.drift import Drift, drift_step
from wayfare.models.scene import MOVE
from wayfare.models.simulation.crowd import Crowd, World, decide, move, place
from wayfare.models.simulation.senses import Senses, predict
from wayfare.space.neighbours import Room
from wayfare.space.outline import Outline, blocked

STILL, DRIFTS, STRIDES, ASKS = range(4)  # how a mover's steps are drawn
_REDRAWS = 20  # of a step that meets a wall, before it is halved until it does not
_HALVINGS = 2200  # enough to take any number to zero


class Movers(NamedTuple):
    """By the code of a step."""

    how: Index
    column: Index  # of its first predictor
    zero_chance: Array
    drift: Drift


class Helpline(NamedTuple):
    """`ask`(a tick's first row, its last, n) has Python step n of `animals`, or with none add its terms."""

    ask: Callable[[int, int, int], None]
    has_terms: bool
    animals: Index
    unanswered: Index  # one flag, which Python clears unless it fails


class Stretch(NamedTuple):
    """Some ticks of a timetable, and what can be worked out for them beforehand."""

    bounds: Index
    animal: Index  # this and `entry` have all the timetable's rows
    entry: Index
    starts: Array  # (bursts, 3): the position, and the chance that the first step rests
    own: Array  # (animals, regressions): the effects that never change
    scheduled: Array  # (rows, regressions) from the stretch's first: the others that no step changes, if any
    strides: Array  # (codes, 4, rows, 2), likewise: complex numbers in the plane of x + iy


@lean
def _stride(strides: Array, code: int, row: int, crowd: Crowd, i: int, dice: Dice) -> tuple[float, float]:
    """`Strides` has the formula."""
    x, y = crowd.last_step[i, 0], crowd.last_step[i, 1]
    dx, dy = strides[code, 0, row, 0], strides[code, 0, row, 1]
    for part in range(1, 4):
        real, imaginary, u, v = strides[code, part, row, 0], strides[code, part, row, 1], x, y
        if part == 2:
            u, v = crowd.now[i, 0], crowd.now[i, 1]
        elif part == 3 and (real or imaginary):
            u, v = (x, y) if x * x + y * y else noise(0.0, dice)
            length = np.sqrt(u * u + v * v)
            u, v = u / length, v / length
        dx, dy = dx + real * u - imaginary * v, dy + real * v + imaginary * u
    return dx, dy


@lean
def _draw(
    crowd: Crowd,
    world: World,
    movers: Movers,
    stretch: Stretch,
    helpline: Helpline,
    waiting: int,
    first_try: bool,
    dice: Dice,
) -> int:
    """Steps for the animals that are waiting. Gives how many of them are left for Python to draw."""
    asked = 0
    for k in range(waiting):
        i = crowd.queue[k]
        code = whole(crowd.next_code[i])
        if movers.zero_chance[code] and uniform(dice) < movers.zero_chance[code]:
            crowd.step[i, 0] = crowd.step[i, 1] = 0.0
        elif movers.how[code] == DRIFTS:
            crowd.step[i, 0], crowd.step[i, 1] = drift_step(
                movers.drift,
                code,
                world.walls,
                i,
                crowd.now,
                crowd.before,
                crowd.last_step,
                crowd.predictors,
                movers.column[code],
                dice,
            )
        elif movers.how[code] == STRIDES and first_try:
            step = _stride(stretch.strides, code, crowd.row[i] - stretch.bounds[0], crowd, i, dice)
            crowd.step[i, 0], crowd.step[i, 1] = step
        else:
            helpline.animals[asked] = i
            asked += 1
    return asked


@lean
def _keep_clear(crowd: Crowd, walls: Outline, waiting: int, halve: bool) -> int:
    """Leave in the queue only the animals whose steps meet a wall, and count them."""
    kept, now, step, queue = 0, crowd.now, crowd.step, crowd.queue
    for k in range(waiting):
        i = queue[k]
        for _ in range(_HALVINGS):
            if not blocked(walls, now[i, 0], now[i, 1], step[i, 0], step[i, 1], 0.0):
                break
            if not halve:
                queue[kept] = i
                kept += 1
                break
            finite = abs(step[i, 0]) + abs(step[i, 1]) < np.inf
            step[i, 0], step[i, 1] = (step[i, 0] / 2, step[i, 1] / 2) if finite else (0.0, 0.0)
    return kept


@lean
def _enter(crowd: Crowd, stretch: Stretch, row: int, path: Array, codes: Index) -> None:
    """Start any burst, record the position and the step that led to it, and start the predictors."""
    i, burst = whole(stretch.animal[row]), stretch.entry[row]
    if burst >= 0:
        place(crowd, i, stretch.starts[burst, 0], stretch.starts[burst, 1], stretch.starts[burst, 2])
    path[row, 0], path[row, 1] = (crowd.xy[i, 0], crowd.xy[i, 1]) if crowd.inside[i] else (np.nan, np.nan)
    crowd.row[i], codes[row] = row, crowd.kind[i] + 1 if crowd.state[i] == MOVE else crowd.state[i]
    for regression in range(stretch.own.shape[1]):
        scheduled = stretch.scheduled[row - stretch.bounds[0], regression] if len(stretch.scheduled) else 0.0
        crowd.predictors[i, regression] = stretch.own[i, regression] + scheduled


@lean
def _fails(helpline: Helpline, first: int, last: int, asked: int) -> bool:
    helpline.unanswered[0] = 1
    helpline.ask(first, last, asked)
    return helpline.unanswered[0] == 1


@lean_kernel
def run_ticks(
    crowd: Crowd,
    world: World,
    senses: Senses,
    movers: Movers,
    stretch: Stretch,
    room: Room,
    helpline: Helpline,
    dice: Dice,
    path: Array,
    codes: Index,
) -> None:
    """It stops early if Python fails to answer."""
    for tick in range(len(stretch.bounds) - 1):
        first, last = stretch.bounds[tick], stretch.bounds[tick + 1]
        for row in range(first, last):
            _enter(crowd, stretch, row, path, codes)
        predict(crowd, world, senses, stretch.animal, first, last, room)
        if helpline.has_terms and _fails(helpline, first, last, whole(0)):
            return
        waiting = whole(0)
        for row in range(first, last):
            i = whole(stretch.animal[row])
            code = crowd.next_code[i] = decide(crowd, world, i, room.legs, dice)
            crowd.step[i, 0], crowd.step[i, 1], crowd.queue[waiting] = 0.0, 0.0, i
            if code >= 0 and movers.how[code] != STILL:
                waiting += 1
        for tries in range(_REDRAWS + 1):
            asked = _draw(crowd, world, movers, stretch, helpline, waiting, tries == 0, dice)
            if asked and _fails(helpline, first, last, asked):
                return
            waiting = _keep_clear(crowd, world.walls, waiting * world.hard, tries == _REDRAWS)
            if not waiting:
                break
        for row in range(first, last):
            move(crowd, world, whole(stretch.animal[row]), dice)
