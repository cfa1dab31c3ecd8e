"""Steps whose random part can be drawn before the animal gets there."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.models.part import Moment, Stepper


class Strides(NamedTuple):
    """step = noise + carry · the last step + pull · the position + ahead · the heading.

    All are complex, in the plane of `Scene.to_complex`. The heading is the last step's direction, or a
    uniform one if that step was zero.
    """

    noise: Any = 0.0
    carry: Any = 0.0
    pull: Any = 0.0
    ahead: Any = 0.0


class Strider(NamedTuple):
    """A `Stepper` that a simulation can run in compiled code."""

    # From the animals and the values of the mover's predictors, which depend on no step.
    strides: Callable[[Index, Array, np.random.Generator], Strides]

    def __call__(self, moment: Moment, rng: np.random.Generator) -> Array:
        return taken(self.strides(moment.who, moment.effects, rng), moment, rng)


class WithZeros(NamedTuple):
    """A `Stepper` whose step is exactly zero with some chance."""

    step: Stepper
    chance: float

    def __call__(self, moment: Moment, rng: np.random.Generator) -> Array:
        return self.step(moment, rng) * (rng.random((len(moment.who), 1)) >= self.chance)


def taken(strides: Strides, moment: Moment, rng: np.random.Generator) -> Array:
    scene, (noise, carry, pull, ahead) = moment.scene, strides
    last = scene.to_complex(moment.last_step)
    step = noise + carry * last + pull * scene.to_complex(moment.now)
    if np.any(ahead):
        heading = np.where(last == 0, normal_pairs(len(last), rng), last)
        step += ahead * heading / abs(heading)
    return scene.to_plane(step)


def normal_pairs(n: int, rng: np.random.Generator) -> Any:
    """Complex numbers with standard normal parts."""
    return rng.standard_normal(2 * n).view(complex)
