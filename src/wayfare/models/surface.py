"""Smooth functions of place, with their CAR prior."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from wayfare.arrays import Array
from wayfare.errors import InputError, require_positive
from wayfare.inference.parameters import Autoregressive
from wayfare.models.part import Part
from wayfare.models.scene import MOVE, Scene
from wayfare.models.steps import Steps
from wayfare.models.values import Values
from wayfare.space.basis import Splines


class Landscape(NamedTuple):
    """How to read a surface off the posterior."""

    # From draws by name, each (draws, ...), and the basis at some points: heights, (draws, points).
    heights: Callable[[Mapping[str, Any], sparse.csr_array], Array]
    basis: Splines
    relative: bool  # whether it is defined only up to a constant


@dataclass(frozen=True, repr=False)
class Surface(Part):
    """A B-spline surface with knots `spacing` apart. By default √(moving steps) cells cover the floor.

    Hidden states that each have a `shared` surface in one role have the same surface.
    """

    spacing: float | None = None
    shared: bool = False

    def __post_init__(self) -> None:
        self._require("shared", self.shared, bool, "true or false")
        if self.spacing is not None:
            require_positive("spacing", self.spacing)

    def resolve(self, steps: Steps) -> Self:
        cells = np.clip(np.sqrt((steps.state == MOVE).sum()), 16, 1024)
        return replace(self, spacing=self.spacing or float(np.sqrt(steps.scene.floor.area / cells)))

    def basis(self, scene: Scene) -> Splines:
        """Unless set or fitted, as in a simulation from scratch, 100 cells cover the floor."""
        return scene.splines(self.spacing or float(np.sqrt(scene.floor.area / 100)))

    def field(self, scene: Scene, name: str, variance: float = 0.01, unit: str = "") -> Autoregressive:
        return Autoregressive.on(name, self.basis(scene).adjacency(), variance, unit)

    def watch(self, scene: Scene, visited: Array) -> sparse.csr_array:
        """The basis at one visited point of each piece, where the surface must converge."""
        basis = self.basis(scene)
        visited = visited[np.unique(basis.locate(visited).piece, return_index=True)[1]]
        return basis.matrix(visited)

    def coefficients(
        self,
        scene: Scene,
        values: Values,
        name: str,
        scaled: Callable[[Array], Array] = lambda heights: heights,
    ) -> Array:
        """For a simulation. A function of (x, y) is put on the field's scale by `scaled`."""
        field = self.field(scene, name)
        if name not in values or not callable(function := values[name]):
            return values.coefficients(field)
        with np.errstate(all="ignore"):
            coefficients = self.basis(scene).approximate(lambda x, y: scaled(function(x, y)))
        if not np.isfinite(coefficients).all():
            raise InputError(
                f"The function for {name} must be finite, and motility positive, near the floor."
            )
        return coefficients
