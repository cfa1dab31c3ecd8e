"""Terms for starting and stopping that read the animal itself: its place, its past, its row."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from scipy import sparse

from wayfare.arrays import Array, Index
from wayfare.errors import InputError, unknown
from wayfare.inference.parameters import Exchangeable, Field, Scalar
from wayfare.inference.priors import HalfNormal
from wayfare.models.part import Part
from wayfare.models.probit import Covariate
from wayfare.models.scene import Scene, View
from wayfare.models.steps import Steps
from wayfare.models.surface import Landscape, Surface
from wayfare.models.values import Values


@dataclass(frozen=True, repr=False)
class Term(Part, ABC, abstract=True):
    """A covariate. `regression` is a name such as rest->move."""

    social: ClassVar[bool] = False  # whether it reads other animals, and so must beat its null

    @abstractmethod
    def covariate(self, view: View) -> Covariate: ...

    @abstractmethod
    def labels(self, view: View) -> list[str]:
        """One for each coefficient, unless they form a field."""

    def unit(self, steps: Steps) -> str:
        """Of its coefficient. If it has one, the default prior scales with the covariate's spread."""
        return ""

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


def counted(count: Index) -> Covariate:
    return Covariate(count, np.arange(count.max(initial=0) + 1.0)[:, None])


def measured(values: Array) -> Covariate:
    level, distinct = pd.factorize(np.where(np.isfinite(values), values, np.nan))
    return Covariate(level, distinct[:, None])


def contrasted(level: Index, levels: int) -> Covariate:
    """An indicator for each level but the first."""
    return Covariate(level, np.eye(levels)[:, 1:])


@dataclass(frozen=True, repr=False)
class Intercept(Term, abstract=True):
    """Every regression has one."""

    def labels(self, view: View) -> list[str]:
        return ["intercept"]

    def covariate(self, view: View) -> Covariate:
        return Covariate(np.zeros(len(view), np.int8), np.ones((1, 1)))

    def coefficients(self, view: View, regression: str, values: Values) -> Array:
        return np.array([values.number(f"{regression}[intercept]")])


@dataclass(frozen=True, repr=False)
class Dwell(Term):
    """The logarithm of the number of steps already spent in the state."""

    def labels(self, view: View) -> list[str]:
        return ["dwell"]

    def covariate(self, view: View) -> Covariate:
        return Covariate(view.dwell - 1, np.log(np.arange(1.0, view.dwell.max() + 1))[:, None])


@dataclass(frozen=True, repr=False)
class Zone(Term):
    """Each zone against the first, or against elsewhere if animals go where no zone is."""

    def labels(self, view: View) -> list[str]:
        return [f"zone:{name}" for name in view.scene.zone_names[1:]]

    def covariate(self, view: View) -> Covariate:
        zones = len(view.scene.zone_names)
        return contrasted(view.scene.zone(view.spots)[view.spot], zones)


@dataclass(frozen=True, repr=False)
class Column(Term):
    """A column of the file: a slope if it holds numbers, and otherwise each category against the first."""

    name: str

    def columns_read(self) -> set[str]:
        return {self.name}

    def _column(self, view: View) -> Any:
        if self.name not in view.columns:
            raise unknown("covariate column", self.name, view.columns)
        return view.columns[self.name]

    def labels(self, view: View) -> list[str]:
        if not isinstance(column := self._column(view), pd.Categorical):
            return [f"column:{self.name}"]
        if len(column.categories) > 100:
            raise InputError(
                f"Column {self.name!r} holds {len(column.categories):,} different texts, such as "
                f"{column.categories[0]!r}. A covariate needs numbers, or at most 100 categories."
            )
        return [f"column:{self.name}={category}" for category in column.categories[1:]]

    def unit(self, steps: Steps) -> str:
        return "" if isinstance(self._column(steps.view), pd.Categorical) else f"1/{self.name}"

    def covariate(self, view: View) -> Covariate:
        if isinstance(column := self._column(view), pd.Categorical):
            return contrasted(column.codes, len(self.labels(view)) + 1)
        return measured(column)


@dataclass(frozen=True, repr=False)
class Animal(Term):
    """An intercept per animal, from a normal whose spread is estimated."""

    def labels(self, view: View) -> list[str]:
        return []

    def random_field(self, scene: Scene, regression: str) -> Field:
        spread = Scalar(f"{regression}[animal_sd]", HalfNormal(1), 0.3, low=0)
        members = tuple(f"{regression}[animal:{name}]" for name in scene.ids)
        return Exchangeable(f"{regression}[animal]", (spread,), members=members)

    def covariate(self, view: View) -> Covariate:
        animals = len(view.scene.ids)
        return Covariate(view.animal, np.ones((animals, 1)), np.arange(animals)[:, None])


@dataclass(frozen=True, repr=False)
class Place(Term):
    """A smooth function of where the animal is."""

    surface: Surface = field(default=Surface())

    def __post_init__(self) -> None:
        self._require("surface", self.surface, Surface, "a Surface")

    def resolve(self, steps: Steps) -> Self:
        return replace(self, surface=self.surface.resolve(steps))

    def labels(self, view: View) -> list[str]:
        return []

    def random_field(self, scene: Scene, regression: str) -> Field:
        return self.surface.field(scene, f"{regression}[place]")

    def covariate(self, view: View) -> Covariate:
        basis = self.surface.basis(view.scene)
        at = basis.locate(view.spots)
        return Covariate(view.spot, basis.values(at).T, basis.columns[at.piece])

    def watched(self, scene: Scene, regression: str, visited: Array) -> dict[str, sparse.sparray]:
        return {f"{regression}[place]": self.surface.watch(scene, visited)}

    def landscapes(self, scene: Scene, regression: str) -> dict[str, Landscape]:
        def heights(draws: Mapping[str, Any], basis: sparse.csr_array) -> Array:
            return draws[f"{regression}[place]"] @ basis.T

        return {f"{regression}[place]": Landscape(heights, self.surface.basis(scene), relative=True)}

    def coefficients(self, view: View, regression: str, values: Values) -> Array:
        return self.surface.coefficients(view.scene, values, f"{regression}[place]")
