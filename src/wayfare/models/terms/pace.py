"""How much an animal has moved of late."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.compiling import inline, kernel
from wayfare.errors import InputError, require_positive
from wayfare.models.scene import UNKNOWN, View
from wayfare.models.steps import Steps
from wayfare.models.terms.curved import Measured
from wayfare.models.terms.term import PACE, Covariate, Sense

_LOWEST, _HIGHEST, _PER_UNIT = -5, 3, 3  # of the logarithm


@dataclass(frozen=True, repr=False)
class Pace(Measured):
    """The log of the mean of its recent steps' lengths over `scale`, by default that of a usual moving step.

    A step's weight falls by a share 1 / `memory` with each later one. The log is cut to lie from -5 to 3,
    and rounded to thirds so that equal rows merge.
    """

    reads = PACE
    memory: float = 1
    scale: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_positive("scale", self.scale or 1)
        require_positive("memory", self.memory)
        if self.memory < 1:
            raise InputError(f"Pace's memory is in steps, and must be 1 or more; got {self.memory!r}.")

    @property
    def label(self) -> str:
        return f"pace:{self.memory:g}"

    @property
    def varies_at_rest(self) -> bool:
        return self.memory > 1

    def resolve(self, steps: Steps) -> Self:
        return Measured.resolve(replace(self, scale=self.scale or steps.scale), steps)

    def _levels(self, view: View) -> Index:
        assert view.length is not None
        return _levels(view.state, view.length / (self.scale or 1), 1 - 1 / self.memory)

    def measure(self, view: View) -> Array:
        return self._levels(view) / _PER_UNIT + _LOWEST

    def covariate(self, view: View) -> Covariate:
        return self._table(self._levels(view))

    def _table(self, level: Index) -> Covariate:
        return self._expanded(level, np.arange(_LOWEST * _PER_UNIT, _HIGHEST * _PER_UNIT + 1) / _PER_UNIT)

    def sensed(self, timetable: View) -> tuple[Sense, Covariate]:
        return Sense(length=self.scale or 1, kept=1 - 1 / self.memory), self._table(np.zeros(1, int))


@inline
def remembered(total: float, weight: float, state: int, length: float, kept: float) -> tuple[float, float]:
    """The weighted sum of lengths and the sum of weights, after one more step. An unknown one clears them."""
    return (0.0, 0.0) if state == UNKNOWN else (kept * total + length, kept * weight + 1)


@inline
def pace_level(total: float, weight: float) -> int:
    """With no step to go by, that of the scale."""
    pace = 0.0 if not weight else np.log(total / weight) if total > 1e-3 * weight else _LOWEST
    return int((min(max(pace, _LOWEST), _HIGHEST) - _LOWEST) * _PER_UNIT + 0.5)


@kernel
def _levels(state: Index, length: Array, kept: float) -> Index:
    levels, total, weight = np.empty(len(state), np.int8), 0.0, 0.0
    for i in range(len(state)):
        total, weight = remembered(total, weight, state[i], length[i], kept)
        levels[i] = pace_level(total, weight)
    return levels
