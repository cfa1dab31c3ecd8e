"""Terms that read other animals. Distances go round walls unless `through_walls` is set."""

from dataclasses import dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
from scipy.spatial import KDTree

from wayfare.arrays import Array, Index
from wayfare.errors import InputError, require_count, require_positive
from wayfare.models.scene import View, reach
from wayfare.models.steps import Steps
from wayfare.models.terms.term import NEAR, NEIGHBOURS, Covariate, Sense, Term, counted, measured
from wayfare.space.paths import path_lengths
from wayfare.tracks.tracks import APART


@dataclass(frozen=True, repr=False)
class Social(Term, abstract=True):
    social: ClassVar[bool] = True
    through_walls: bool = field(default=False, kw_only=True)

    def __post_init__(self) -> None:
        self._require("through_walls", self.through_walls, bool, "true or false")

    def resolve(self, steps: Steps) -> Self:
        tracks = steps.tracks
        if tracks.clock == "dates" and (np.diff(tracks.time) == 0)[tracks.schedule.follows[1:]].any():
            raise InputError(
                "Social terms need to know which fixes are simultaneous, but the dates have no times."
            )
        if APART in tracks.columns and len(set(tracks.columns[APART])) > 1:
            raise InputError(
                "Social terms need animals that were tracked together, but these are from separate "
                "recordings. Fit each recording alone, or leave those terms out."
            )
        return self


@dataclass(frozen=True, repr=False)
class _Within(Social, abstract=True):
    radius: float | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.radius is not None:
            require_positive("radius", self.radius)

    def resolve(self, steps: Steps) -> Self:
        return replace(super().resolve(steps), radius=self.radius or _usual_radius(steps))

    def _radius(self) -> float:
        if self.radius is None:
            raise InputError(f"Simulating {self} needs a radius. Give it with --radius.")
        return float(self.radius)


def _usual_radius(steps: Steps) -> float:
    """Twice the median distance to the nearest other animal, over some 200 moments."""
    nearest = steps.nearest(200)
    return 2 * float(np.median(nearest[nearest > 0])) if nearest.any() else steps.scale


@dataclass(frozen=True, repr=False)
class Neighbours(_Within):
    """How many others in `state` are within `radius`: by default twice the usual gap to the nearest.

    Any beyond `most` are not counted.
    """

    reads = NEIGHBOURS
    state: str
    most: int | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        super().__post_init__()
        require_count("most", 1 if self.most is None else self.most, 1)

    def counted(self, count: Index) -> Covariate:
        return counted(count if self.most is None else np.minimum(count, self.most))

    def sensed(self, timetable: View) -> tuple[Sense, Covariate]:
        hidden, state = timetable.scene.state(self.state)
        sense = Sense(state, self.through_walls, hidden, reach(self._radius()))
        level, values, _ = self.counted(np.arange(len(timetable.scene.ids)))
        return sense, Covariate(level, values[level])

    def labels(self, view: View) -> list[str]:
        return [f"neighbours:{self.state}"]

    def covariate(self, view: View) -> Covariate:
        hidden, state = view.scene.state(self.state)
        if hidden and view.kind is None:  # a sampler of the hidden states fills in the counts
            count = np.full(len(view), -1, np.int32)
            count[view.present] = 0
            return counted(count)
        return self.counted(view.neighbours(self._radius(), self.through_walls, hidden)[state])

    def pairs(self, view: View) -> Index:
        """The rows that are neighbours, whatever their states: shape (2, pairs), each pair once."""
        rows, radius = view.present, reach(self._radius())
        points = np.column_stack([view.xy[rows], 2 * radius * view.ticks[1][rows]])
        one, other = rows[KDTree(points, balanced_tree=False).query_pairs(radius, output_type="ndarray").T]
        paths = path_lengths(view.xy[one], view.xy[other], *view.scene.obstacles(self.through_walls), radius)
        return np.array([one, other])[:, np.isfinite(paths)]


@dataclass(frozen=True, repr=False)
class _Focal(Social, abstract=True):
    focal: str

    def __post_init__(self) -> None:
        super().__post_init__()
        self._require("focal ID", self.focal, str, "text, in quotes")

    def focal_animals(self) -> set[str]:
        return {self.focal}

    def _distances(self, view: View, limit: float) -> Array:
        """Infinite beyond `limit` and while the focal animal is outside; NaN while it is untracked."""
        own = np.flatnonzero(view.animal == view.scene.animal(self.focal))
        ticks, at_tick = view.ticks
        place = np.full((len(ticks), 2), np.nan)
        place[at_tick[own]] = view.xy[view.seen(own)]
        place[at_tick[own[~view.inside[own]]]] = np.inf
        return path_lengths(
            place.take(at_tick, axis=0), view.xy, *view.scene.obstacles(self.through_walls), limit
        )


@dataclass(frozen=True, repr=False)
class Near(_Focal, _Within):
    """One within `radius` of the focal animal, and otherwise zero, as it is for that animal itself."""

    reads = NEAR

    def sensed(self, timetable: View) -> tuple[Sense, Covariate]:
        sense = Sense(timetable.scene.animal(self.focal), self.through_walls, length=reach(self._radius()))
        return sense, counted(np.arange(2))

    def labels(self, view: View) -> list[str]:
        return [f"near:{self.focal}"]

    def covariate(self, view: View) -> Covariate:
        distance = self._distances(view, reach(self._radius()))
        near = np.isfinite(distance) & (view.animal != view.scene.animal(self.focal))
        return counted(near.view(np.int8) - np.isnan(distance).view(np.int8))


@dataclass(frozen=True, repr=False)
class Distance(_Focal):
    """The distance to the focal animal. It is missing while that animal is outside."""

    def labels(self, view: View) -> list[str]:
        return [f"distance:{self.focal}"]

    def unit(self, steps: Steps) -> str:
        return steps.unit(-1)

    def covariate(self, view: View) -> Covariate:
        return measured(self._distances(view, np.inf))
