"""Terms that read a map where the animal is: the distance to some features, or a raster."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
import shapely

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.models.scene import Scene, View
from wayfare.models.steps import Steps
from wayfare.models.terms.curved import Measured
from wayfare.models.terms.term import MOST_CATEGORIES, Covariate, contrasted
from wayfare.space.habitat import distance_to, holds_classes, raster_files, sample_raster
from wayfare.space.polygons import read_shapes, with_side_files


@dataclass(frozen=True, repr=False)
class DistanceTo(Measured):
    """The straight distance to the nearest of some points, lines or polygons; zero within a polygon.

    `source` is a GIS file, a GeoDataFrame or a shapely geometry. It is brought to the fixes' CRS and kept in
    `shape`, as WKT, so that a fit does not depend on the file.
    """

    name: str
    source: Any = None
    shape: str | None = field(default=None, kw_only=True, repr=False)

    def __post_init__(self) -> None:
        super().__post_init__()
        if (self.source is None) == (self.shape is None):
            raise InputError(f"DistanceTo({self.name!r}) needs a source: a GIS file or a geometry.")
        if self.shape is not None and not shapely.from_wkt(self.shape, on_invalid="ignore"):
            raise InputError(f"DistanceTo's shape must be WKT; got {self.shape!r}. Give a file as source.")
        if isinstance(self.source, Path):
            object.__setattr__(self, "source", str(self.source))
        elif not isinstance(self.source, str | shapely.Geometry | None):  # a term must be hashable
            object.__setattr__(self, "source", read_shapes(self.source, "feature"))

    @property
    def label(self) -> str:
        return f"distance_to:{self.name}"

    def files_read(self) -> tuple[str, ...]:
        return (self.source,) if isinstance(self.source, str) else ()

    def side_files(self) -> tuple[str, ...]:
        return tuple(map(str, with_side_files(self.source)))

    def _wkt(self, scene: Scene) -> str:
        if self.shape:
            return self.shape
        return shapely.to_wkt(
            shapely.GeometryCollection(scene.placed(read_shapes(self.source, "feature")).shapes), -1
        )

    def resolve(self, steps: Steps) -> Self:
        return Measured.resolve(replace(self, source=None, shape=self._wkt(steps.scene)), steps)

    def measure(self, view: View) -> Array:
        return distance_to(self._wkt(view.scene))(view.spots)[view.spot]

    def unit(self, steps: Steps) -> str:
        return steps.unit(-1)


@dataclass(frozen=True, repr=False)
class Raster(Measured):
    """The value of the cell that the animal is in, from the first band of a file such as a GeoTIFF.

    A raster of class codes gives each class against the first of `classes`, by default the commonest at the
    fixes. `categorical` says whether it is one; by default its cells show that. A fit keeps the values at its
    fixes, so only a simulation needs the file again.
    """

    name: str
    path: str
    categorical: bool | None = field(default=None, kw_only=True)
    classes: tuple[float, ...] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("path", self.path, str | Path, "a file name")
        self._require("categorical", self.categorical, bool | None, "true or false")
        object.__setattr__(self, "path", str(self.path))
        if self.classes is not None:
            self._require("classes", self.classes, list | tuple, "a list of codes")
            object.__setattr__(self, "classes", tuple(dict.fromkeys(map(float, self.classes))))
        if (self.classes or self.categorical) and (self.spline or self.degree > 1):
            raise InputError(
                f"The raster {self.path} holds class codes, and a polynomial or spline needs amounts. "
                "If they are amounts, give categorical=False."
            )

    @property
    def label(self) -> str:
        return f"raster:{self.name}"

    def files_read(self) -> tuple[str, ...]:
        return (self.path,)

    def side_files(self) -> tuple[str, ...]:
        return raster_files(self.path)

    def _sample(self, view: View) -> Array:
        scene = view.scene
        return sample_raster(self.path, view.spots, scene.crs, degrees=bool(scene.projection))[view.spot]

    def measure(self, view: View) -> Array:
        return view.columns[self.label] if self.label in view.columns else self._sample(view)

    def looked_up(self, steps: Steps) -> dict[str, Array]:
        values = self._sample(steps.view)
        if np.isnan(values).all():
            cure = (
                "Check its CRS and extent" if steps.scene.crs else "If their CRS is not its own, give --crs"
            )
            raise InputError(f"{self} is missing at every fix: the map misses them all. {cure}.")
        return {self.label: values}

    def resolve(self, steps: Steps) -> Self:
        if self.classes or not (holds_classes(self.path) if self.categorical is None else self.categorical):
            return super().resolve(steps)
        codes, counts = np.unique(self._known(steps), return_counts=True)
        if len(codes) > MOST_CATEGORIES:
            raise InputError(
                f"{self} has {len(codes):,} values at the fixes; at most {MOST_CATEGORIES} can be classes."
            )
        return replace(self, classes=(codes[counts.argmax()], *codes))

    def centred(self, steps: Steps) -> Self:
        return self if self.classes else super().centred(steps)

    def _class_names(self) -> list[str]:
        return [f"{code:.15g}" for code in self.classes or ()]

    def labels(self, view: View) -> list[str]:
        return (
            [f"{self.label}={name}" for name in self._class_names()[1:]]
            if self.classes
            else super().labels(view)
        )

    def covariate(self, view: View) -> Covariate:
        """A class that the fit never saw is missing."""
        if not self.classes:
            return super().covariate(view)
        return contrasted(pd.Index(self.classes).get_indexer(self.measure(view)), len(self.classes))

    def axis(self, view: View) -> tuple[str, Array | pd.Categorical]:
        if not self.classes:
            return super().axis(view)
        return self.label, pd.Categorical.from_codes(self.on(view).level, self._class_names())

    def unit(self, steps: Steps) -> str:
        return "" if self.classes else f"1/{self.name}"
