"""The Langevin likelihood in the model's own parameters."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy import sparse

from wayfare.arrays import Array
from wayfare.inference.likelihood import Likelihood
from wayfare.inference.parameters import Field, Funnel, Scalar
from wayfare.models.langevin.compressed import Compressed
from wayfare.models.langevin.information import information
from wayfare.models.langevin.likelihood import DECAY, DOF, PHI, PUSH, PerStep
from wayfare.models.state import Emission


class CoreMap:
    """From the model's own parameters to the core's, which are linear in them and in log motility."""

    def __init__(
        self, steps: PerStep, places: dict[str, range], levels: list[str], effects: list[str], interval: float
    ) -> None:
        self._levels = slice(places[levels[0]].start, places[levels[-1]].stop)
        slow, hill = range(steps.size)[steps.slow], range(steps.size)[steps.hill]
        links: list[tuple[Any, Any, float]] = [
            ([PHI], places["beta"], -interval),
            (slow, np.arange(self._levels.start, self._levels.stop), -1),
        ]
        optional = {
            "wall_push": [PUSH],
            "wall_decay": [DECAY],
            "dof": [DOF],
            "motility_surface": slow,
            "potential": hill,
        }
        links += [
            (to, places[name], -1 if to is slow else 1) for name, to in optional.items() if name in places
        ]
        links.append((range(steps.size)[steps.effects], [i for name in effects for i in places[name]], 1))
        to, source, weight = np.hstack([np.broadcast_arrays(*link) for link in links])
        self._to, self._source, self._weight = to.astype(int), source.astype(int), weight
        self._offset = np.zeros(steps.size)
        self._offset[PHI], self._offset[steps.slow] = 1, -1.5 * np.log(interval)
        self._offset[DOF] = "dof" not in places

    def __call__(self, x: Array) -> Array:
        x = x.copy()
        x[self._levels] = np.log(x[self._levels])
        return self._offset + np.bincount(self._to, self._weight * x[self._source], len(self._offset))

    def pull_back(self, x: Array, by_core: Array) -> Array:
        gradient = np.bincount(self._source, self._weight * by_core[self._to], len(x)).astype(
            float, copy=False
        )
        gradient[self._levels] /= x[self._levels]
        return gradient

    def jacobian(self, x: Array) -> sparse.csr_array:
        stretch = np.ones(len(x))
        stretch[self._levels] /= x[self._levels]
        entries = self._weight * stretch[self._source], (self._to, self._source)
        return sparse.csr_array(entries, shape=(len(self._offset), len(x)))


@dataclass(frozen=True)
class _Mapped(Likelihood):
    core: PerStep | Compressed
    to_core: CoreMap

    def __call__(self, x: Array) -> tuple[float, Array]:
        value, by_core = self.core(self.to_core(x))
        return value, self.to_core.pull_back(x, by_core)

    def information(self, x: Array) -> sparse.sparray:
        jacobian = self.to_core.jacobian(x)
        steps = self.core.steps if isinstance(self.core, Compressed) else self.core
        return jacobian.T @ information(steps, self.to_core(x)) @ jacobian


@dataclass
class Moving(Emission):
    scalars: list[Scalar]
    fields: list[Field]
    watched: dict[str, sparse.sparray]
    funnel: Funnel | None = field()
    steps: PerStep
    to_core: CoreMap

    def log_density(self, x: Array) -> Array:
        return self.steps.log_density(self.to_core(x))

    def weighted(self, weights: Array | None) -> Likelihood:
        if weights is not None:
            return _Mapped(self.steps.weighted(weights), self.to_core)
        return _Mapped(Compressed(self.steps) if Compressed.pays(self.steps) else self.steps, self.to_core)
