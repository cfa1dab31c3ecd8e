"""What every covariate has in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd
from scipy import sparse

from wayfare.arrays import Array, Index
from wayfare.errors import InputError
from wayfare.inference.parameters import Field
from wayfare.models.part import Part
from wayfare.models.scene import Scene, View
from wayfare.models.steps import Steps
from wayfare.models.surface import Landscape
from wayfare.models.values import Values
from wayfare.space.locator import EVERYWHERE, Locator

MOST_CATEGORIES = 100


class Covariate(NamedTuple):
    """Rows of a design matrix, as levels that many rows share."""

    level: Index  # per row; -1 where it is missing
    values: Array  # (levels, k)
    columns: Index | None = None  # (levels, k): the coefficients that they multiply; by default the first k

    def column_table(self) -> Index:
        return np.broadcast_to(
            np.arange(self.values.shape[1]) if self.columns is None else self.columns, self.values.shape
        )

    def matrix(self, levels: Index, size: int, places: Index | None = None) -> sparse.csr_array:
        """A row for each of these levels, with the coefficients at `places` among `size`."""
        columns = self.column_table()[levels].ravel()
        bounds = np.arange(len(levels) + 1) * self.values.shape[1]
        entries = self.values[levels].ravel(), columns if places is None else places[columns], bounds
        return sparse.csr_array(entries, shape=(len(levels), size))

    def effects(self, coefficients: Array, levels: Index | slice = slice(None)) -> Array:
        """These levels' effects under each row of coefficients."""
        if not isinstance(levels, slice) and len(levels) > len(self.values):
            return self.effects(coefficients).take(levels, axis=1)
        if self.columns is None:
            return coefficients @ self.values[levels].T
        return np.einsum("lk,rlk->rl", self.values[levels], coefficients[:, self.columns[levels]])


# What a term reads. A simulation works out the first two beforehand, and asks for the last at every tick.
ANIMAL, SCHEDULE, DWELL, ZONE, PLACE, NEIGHBOURS, NEAR, PACE, ANYTHING = range(9)


class Sense(NamedTuple):
    """What the compiled simulation needs to know, beside what a term reads, to find its covariate's level."""

    which: int = 0  # the neighbours' state, or the focal animal
    through_walls: bool = False
    hidden: bool = False  # whether that state is
    length: float = 0.0  # a radius, or the scale of a pace
    kept: float = 0.0  # the share of its weight that a past step keeps
    locator: Locator = EVERYWHERE  # whose pieces are the levels. A place has nine for each: its polynomial


def counted(count: Index) -> Covariate:
    return Covariate(count, np.arange(count.max(initial=0) + 1.0)[:, None])


def measured(values: Array) -> Covariate:
    level, distinct = pd.factorize(np.where(np.isfinite(values), values, np.nan))
    return Covariate(level, distinct[:, None])


def contrasted(level: Index, levels: int) -> Covariate:
    """An indicator for each level but the first."""
    return Covariate(level, np.eye(levels)[:, 1:])


@dataclass(frozen=True, repr=False)
class Term(Part, ABC, abstract=True):
    """A covariate. `regression` is a name such as rest->move."""

    social: ClassVar[bool] = False  # whether it reads other animals, and so must beat its null
    reads: ClassVar[int] = ANYTHING

    @abstractmethod
    def covariate(self, view: View) -> Covariate: ...

    @abstractmethod
    def labels(self, view: View) -> list[str]:
        """One for each coefficient, unless they form a field."""

    def on(self, view: View) -> Covariate:
        """Its covariate, which the view keeps."""
        return view.kept(self, lambda: self.covariate(view))

    def sensed(self, timetable: View) -> tuple[Sense, Covariate]:
        """How a simulation finds its level, and its values at each. Not for SCHEDULE or ANYTHING."""
        raise NotImplementedError

    def unit(self, steps: Steps) -> str:
        """Of its first coefficient. If it has one, its columns are the powers of one measurement."""
        return ""

    @property
    def varies_at_rest(self) -> bool:
        """If not, it has no part in starting."""
        return True

    def axis(self, view: View) -> tuple[str, Array | pd.Categorical] | None:
        """The name and values of the one quantity that it depends on, for curves against it."""
        level, values, _ = self.on(view)
        return self.labels(view)[0], np.append(values[:, 0], np.nan)[level]

    def centred(self, steps: Steps) -> Self:
        """A copy that has no effect at a usual value, if zero is not one."""
        return self

    def random_field(self, scene: Scene, regression: str) -> Field | None:
        return None

    def watched(self, scene: Scene, regression: str, visited: Array) -> dict[str, sparse.sparray]:
        return {}

    def landscapes(self, scene: Scene, regression: str) -> dict[str, Landscape]:
        return {}

    def coefficients(self, view: View, regression: str, values: Values) -> Array:
        """For a simulation. An effect that is not given is zero."""
        if effects := self.random_field(view.scene, regression):
            return values.coefficients(effects)
        return np.array([values.number(f"{regression}[{label}]", default=0) for label in self.labels(view)])


def checked(terms: object, owner: str) -> tuple[Term, ...]:
    if not isinstance(terms, list | tuple) or not all(isinstance(term, Term) for term in terms):
        raise InputError(f"{owner} must be a list of terms, such as Column or Neighbours; got {terms!r}.")
    return tuple(terms)
