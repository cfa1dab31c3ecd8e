"""Terms that read the animal itself: who it is, where it is, and how long it has been in its state."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse

from wayfare.arrays import Array
from wayfare.inference.parameters import Exchangeable, Field, Scalar
from wayfare.inference.priors import HalfNormal
from wayfare.models.scene import Scene, View
from wayfare.models.steps import Steps
from wayfare.models.surface import Landscape, Surface
from wayfare.models.terms.term import ANIMAL, PLACE, ZONE, Covariate, Sense, Term, contrasted
from wayfare.models.values import Values


@dataclass(frozen=True, repr=False)
class Intercept(Term, abstract=True):
    """Every regression has one."""

    reads = ANIMAL

    def sensed(self, timetable: View) -> tuple[Sense, Covariate]:
        return Sense(), Covariate(timetable.animal, np.ones((len(timetable.scene.ids), 1)))

    def labels(self, view: View) -> list[str]:
        return ["intercept"]

    def covariate(self, view: View) -> Covariate:
        return Covariate(np.zeros(len(view), np.int8), np.ones((1, 1)))

    def coefficients(self, view: View, regression: str, values: Values) -> Array:
        return np.array([values.number(f"{regression}[intercept]")])

    def axis(self, view: View) -> None:
        return None


@dataclass(frozen=True, repr=False)
class Zone(Term):
    """Each zone against the first, or against elsewhere if animals go where no zone is."""

    reads = ZONE

    def sensed(self, timetable: View) -> tuple[Sense, Covariate]:
        return Sense(locator=timetable.scene.zone_locator), self.on(timetable)

    def labels(self, view: View) -> list[str]:
        return [f"zone:{name}" for name in view.scene.zone_names[1:]]

    def covariate(self, view: View) -> Covariate:
        zones = len(view.scene.zone_names)
        return contrasted(view.scene.zone(view.spots)[view.spot], zones)

    def axis(self, view: View) -> tuple[str, pd.Categorical]:
        return "zone", pd.Categorical.from_codes(self.covariate(view).level, view.scene.zone_names)


@dataclass(frozen=True, repr=False)
class Animal(Term):
    """An intercept per animal, from a normal whose spread is estimated."""

    reads = ANIMAL

    def sensed(self, timetable: View) -> tuple[Sense, Covariate]:
        return Sense(), self.covariate(timetable)

    def labels(self, view: View) -> list[str]:
        return []

    def random_field(self, scene: Scene, regression: str) -> Field:
        spread = Scalar(f"{regression}[animal_sd]", HalfNormal(1), 0.3, low=0)
        members = tuple(f"{regression}[animal:{name}]" for name in scene.ids)
        return Exchangeable(f"{regression}[animal]", (spread,), members=members)

    def covariate(self, view: View) -> Covariate:
        animals = len(view.scene.ids)
        return Covariate(view.animal, np.ones((animals, 1)), np.arange(animals)[:, None])

    def axis(self, view: View) -> tuple[str, pd.Categorical]:
        return "animal", pd.Categorical.from_codes(view.animal, view.scene.ids)


@dataclass(frozen=True, repr=False)
class Place(Term):
    """A smooth function of where the animal is."""

    reads = PLACE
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

    def sensed(self, timetable: View) -> tuple[Sense, Covariate]:
        basis = self.surface.basis(timetable.scene)
        values, columns = np.tile(basis.shapes.T, (len(basis.columns), 1)), basis.columns.repeat(9, axis=0)
        return Sense(locator=basis.locator), Covariate(timetable.spot, values, columns)

    def axis(self, view: View) -> None:
        return None

    def watched(self, scene: Scene, regression: str, visited: Array) -> dict[str, sparse.sparray]:
        return {f"{regression}[place]": self.surface.watch(scene, visited)}

    def landscapes(self, scene: Scene, regression: str) -> dict[str, Landscape]:
        def heights(draws: Mapping[str, Any], basis: sparse.csr_array) -> Array:
            return draws[f"{regression}[place]"] @ basis.T

        return {f"{regression}[place]": Landscape(heights, self.surface.basis(scene), relative=True)}

    def coefficients(self, view: View, regression: str, values: Values) -> Array:
        return self.surface.coefficients(view.scene, values, f"{regression}[place]")
