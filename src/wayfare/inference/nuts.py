"""The No-U-Turn sampler (Hoffman and Gelman 2014), for a density that is close to standard normal.

The integrator follows the standard normal exactly, as a rotation, and kicks only by what is left
(split HMC: Shahbaba et al. 2014). Its step then shrinks with the misfit, not with the dimension.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array
from wayfare.compiling import kernel

Density = Callable[[Array], tuple[float, Array]]
_LONGEST_STEP = 1.1  # three such steps make the half turn at which a standard normal's path stops
_MAX_DEPTH = 9


class Point(NamedTuple):
    u: Array
    value: float
    gradient: Array


class Info(NamedTuple):
    acceptance: float
    diverged: bool


class _Tree(NamedTuple):
    """A stretch of path, from its first momentum to its last."""

    first: Array
    last: Array
    end: Point
    momentum_sum: Array
    chosen: Point
    log_weight: float


def transition(density: Density, point: Point, step: float, rng: np.random.Generator) -> tuple[Point, Info]:
    momentum = rng.standard_normal(len(point.u))
    path = _Path(density, point.value - 0.5 * float(momentum @ momentum), rng)
    tree, other_end = _Tree(momentum, momentum, point, momentum, point, 0.0), point
    # In many dimensions a path turns back only after π, and the doubling that would find that out is wasted.
    longest = 2.0 if len(momentum) > 50 else math.inf
    for depth in range(_MAX_DEPTH):
        if rng.random() < 0.5:
            tree, other_end, step = (
                tree._replace(first=tree.last, last=tree.first, end=other_end),
                tree.end,
                -step,
            )
        more = path.grow(tree.end, tree.last, step, depth)
        if more is None:
            break
        turned, tree = _turns(tree, more), _join(tree, more, tree.log_weight, rng)
        if turned or path.gradients * abs(step) > longest:
            break
    return tree.chosen, Info(path.acceptance / path.gradients, path.diverged)


def adapted(step: float, info: Info, iteration: int) -> float:
    """The next step of a warm-up, by stochastic approximation to an acceptance of 0.85."""
    return min(step * math.exp(2 * (info.acceptance - 0.85) / (2 + iteration) ** 0.7), _LONGEST_STEP)


class _Path:
    def __init__(self, density: Density, start: float, rng: np.random.Generator) -> None:
        self.density, self.start, self.rng = density, start, rng
        self.acceptance, self.gradients, self.diverged = 0.0, 0, False

    def grow(self, point: Point, momentum: Array, step: float, depth: int) -> _Tree | None:
        """The next 2^depth steps, or None if they turn back or diverge."""
        if depth == 0:
            return self._step(point, momentum, step)
        near = self.grow(point, momentum, step, depth - 1)
        far = near and self.grow(near.end, near.last, step, depth - 1)
        if near is None or far is None or _turns(near, far):
            return None
        return _join(near, far, None, self.rng)

    def _step(self, point: Point, momentum: Array, step: float) -> _Tree | None:
        u, momentum = _kick_and_rotate(point.u, momentum, point.gradient, step)
        point = Point(u, *self.density(u))
        log_weight = point.value - _kick(u, momentum, point.gradient, step) - self.start
        self.gradients += 1
        if not -1000 < log_weight < math.inf:
            self.diverged = True
            return None
        self.acceptance += math.exp(min(log_weight, 0))
        return _Tree(momentum, momentum, point, momentum, point, log_weight)


def _join(near: _Tree, far: _Tree, against: float | None, rng: np.random.Generator) -> _Tree:
    """Choose far's point with odds of its weight to `against`, by default the weight of both."""
    both = max(near.log_weight, far.log_weight) + math.log1p(math.exp(-abs(near.log_weight - far.log_weight)))
    take_far = -rng.standard_exponential() < far.log_weight - (both if against is None else against)
    chosen = far.chosen if take_far else near.chosen
    return _Tree(near.first, far.last, far.end, near.momentum_sum + far.momentum_sum, chosen, both)


def _turns(near: _Tree, far: _Tree) -> bool:
    """Whether the joined path turns back, or either half does with one step of the other."""
    return (
        _opposed(near.momentum_sum, far.momentum_sum, near.first, far.last)
        or _opposed(near.momentum_sum, far.first, near.first, far.first)
        or _opposed(near.last, far.momentum_sum, near.last, far.last)
    )


@kernel
def _opposed(one: Array, other: Array, first: Array, last: Array) -> bool:
    along_first, along_last = 0.0, 0.0
    for i in range(len(one)):
        along_first += (one[i] + other[i]) * first[i]
        along_last += (one[i] + other[i]) * last[i]
    return along_first <= 0 or along_last <= 0


@kernel
def _kick_and_rotate(u: Array, momentum: Array, gradient: Array, step: float) -> tuple[Array, Array]:
    new_u, new_momentum, cos, sin = np.empty(len(u)), np.empty(len(u)), np.cos(step), np.sin(step)
    for i in range(len(u)):
        kicked = momentum[i] + 0.5 * step * (gradient[i] + u[i])
        new_u[i], new_momentum[i] = cos * u[i] + sin * kicked, cos * kicked - sin * u[i]
    return new_u, new_momentum


@kernel
def _kick(u: Array, momentum: Array, gradient: Array, step: float) -> float:
    """Finish a step in place, and return the kinetic energy."""
    energy = 0.0
    for i in range(len(u)):
        momentum[i] += 0.5 * step * (gradient[i] + u[i])
        energy += 0.5 * momentum[i] ** 2
    return energy
