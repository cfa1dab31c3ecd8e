"""Drawing steps from the Langevin model."""

from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.compiling import kernel
from wayfare.models.langevin.kernels import height_at, slope_at
from wayfare.models.langevin.modulation import persistence
from wayfare.models.part import Moment
from wayfare.space.locator import Locator, locate
from wayfare.space.polygons import depth_within


class Drift(NamedTuple):
    """The model at one set of values, in the terms of its likelihood's kernels."""

    motility: Locator
    log_slowness: Array  # polynomials by piece
    potential: Locator
    hill: Array
    bounds: tuple[float, float, float, float]  # beyond which the potential is level
    walls: Array
    phi: float
    push: float
    decay: float
    dof: float  # 0 for Gaussian noise

    def __call__(self, moment: Moment, rng: np.random.Generator) -> Array:
        return drift_steps(
            self,
            np.arange(len(moment.who)),
            moment.now,
            moment.before,
            moment.last_step,
            np.ascontiguousarray(moment.effects.T),
            rng,
        )


@kernel
def drift_steps(
    drift: Drift,
    who: Index,
    now: Array,
    before: Array,
    last_step: Array,
    effects: Array,
    rng: np.random.Generator,
) -> Array:
    """`effects` are (animals, 3), on motility, friction and dof."""
    phi = persistence(drift.phi, effects[who, 1])
    steps, earlier = np.empty((len(who), 2)), before[who]
    here, there, hill = (
        locate(drift.motility, now[who]),
        locate(drift.motility, earlier),
        locate(drift.potential, earlier),
    )
    depth = depth_within(earlier, drift.walls)
    for k in range(len(who)):
        w = np.exp(height_at(drift.log_slowness, here[0][k], here[1][k], here[2][k]) - effects[who[k], 0])
        w_before = np.exp(
            height_at(drift.log_slowness, there[0][k], there[1][k], there[2][k]) - effects[who[k], 0]
        )
        slope = slope_at(drift.hill, hill[0][k], hill[1][k], hill[2][k])
        push = drift.push * np.exp(-drift.decay * depth[k, 0]) / depth[k, 0] if drift.push else 0.0
        dof = drift.dof * np.exp(effects[who[k], 2])
        spread = np.sqrt(dof / rng.chisquare(dof)) if dof else 1.0
        for axis in range(2):
            downhill = -slope[axis] * (drift.bounds[axis] <= earlier[k, axis] <= drift.bounds[2 + axis])
            mean = phi[k] * last_step[who[k], axis] * w_before + downhill + push * depth[k, 1 + axis]
            steps[k, axis] = (mean + spread * rng.standard_normal()) / w
    return steps
