"""Drawing steps from the Langevin model."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.compiling import lean, lean_kernel, whole
from wayfare.models.dice import Dice, noise
from wayfare.models.langevin.kernels import height_at, persistence, slope_at
from wayfare.models.part import Moment
from wayfare.space.locator import EVERYWHERE, Locator, piece_at
from wayfare.space.outline import NO_WALLS, Outline, depth_at

_PHI, _PUSH, _DECAY, _DOF, _LEFT, _BOTTOM, _RIGHT, _TOP = range(8)


class Drift(NamedTuple):
    """One or more states at one set of values, in the terms of the likelihood's kernels."""

    numbers: Array  # (states, 8). Gaussian noise has a dof of 0; the potential is level beyond the box
    locator: Locator  # two maps for each state: of log slowness, and of the potential
    first: Index  # each map's first row of `polynomials`
    polynomials: Array

    @classmethod
    def of(cls, numbers: Sequence[float], *surfaces: tuple[Locator, Array]) -> "Drift":
        """One state, with each of its two surfaces as a map and its polynomials."""
        locators, polynomials = zip(*surfaces, strict=True)
        first = np.array([0, len(polynomials[0])])
        return cls(np.array([numbers], float), Locator.joined(locators), first, np.vstack(polynomials))

    @classmethod
    def joined(cls, drifts: Sequence["Drift"]) -> "Drift":
        numbers, locators, firsts, polynomials = zip(*drifts, strict=True)
        starts = np.cumsum([0, *map(len, polynomials)])
        first = np.concatenate([own + start for own, start in zip(firsts, starts, strict=False)])
        return cls(np.vstack(numbers), Locator.joined(locators), first, np.vstack(polynomials))

    def __call__(self, moment: Moment, rng: np.random.Generator) -> Array:
        steps, arena = np.empty((len(moment.who), 2)), moment.scene.arena
        now, before, last_step, effects = map(np.ascontiguousarray, (*moment[2:5], moment.effects.T))
        walls = arena.walls if arena else NO_WALLS
        _drift_steps(self, walls, now, before, last_step, effects, steps, Dice.of(rng))
        return steps


NO_DRIFT = Drift.of([0] * 8, *[(EVERYWHERE, np.zeros((1, 9)))] * 2)


@lean
def drift_step(
    drift: Drift,
    state: int,
    walls: Outline,
    i: int,
    now: Array,
    before: Array,
    last_step: Array,
    effects: Array,
    column: int,
    dice: Dice,
) -> tuple[float, float]:
    """For row i. From `column` on, `effects` are on motility, friction and dof."""
    own, level, level_before, pull_x, pull_y = drift.numbers, 0.0, 0.0, 0.0, 0.0
    x, y = before[i, 0], before[i, 1]
    for look in range(3):  # one loop, so that the search is compiled once
        which = 2 * state + look // 2
        piece, u, v = piece_at(drift.locator, which, x if look else now[i, 0], y if look else now[i, 1])
        if look < 2:
            level, level_before = level_before, height_at(drift.polynomials, drift.first[which] + piece, u, v)
        else:
            pull_x, pull_y = slope_at(drift.polynomials, drift.first[which] + piece, u, v)
    pull_x *= -1.0 if own[state, _LEFT] <= x <= own[state, _RIGHT] else 0.0
    pull_y *= -1.0 if own[state, _BOTTOM] <= y <= own[state, _TOP] else 0.0
    if own[state, _PUSH]:
        depth, away_x, away_y = depth_at(walls, x, y)
        push = own[state, _PUSH] * np.exp(-own[state, _DECAY] * depth) / depth
        pull_x, pull_y = pull_x + push * away_x, pull_y + push * away_y
    carried = persistence(own[state, _PHI], np.exp(effects[i, column + 1])) * np.exp(level_before - level)
    motility, dof = np.exp(effects[i, column] - level), own[state, _DOF] * np.exp(effects[i, column + 2])
    a, b = noise(dof, dice)
    return (
        carried * last_step[i, 0] + motility * (pull_x + a),
        carried * last_step[i, 1] + motility * (pull_y + b),
    )


@lean_kernel
def _drift_steps(
    drift: Drift,
    walls: Outline,
    now: Array,
    before: Array,
    last_step: Array,
    effects: Array,
    steps: Array,
    dice: Dice,
) -> None:
    zero = whole(0)
    for i in range(len(steps)):
        steps[i, 0], steps[i, 1] = drift_step(
            drift, zero, walls, i, now, before, last_step, effects, zero, dice
        )
