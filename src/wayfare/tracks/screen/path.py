"""One animal's fixes, as the screen measures them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from wayfare.arrays import Array, Index, Mask

GPS_SCATTER = 50  # metres: half the fixes of a tag that lies still are nearer its place than this
_FASTEST, _FARTHEST_ERROR = 100, 1000  # m/s, which no animal reaches; and metres, for fixes close in time


@dataclass(frozen=True, eq=False)
class Path:
    """Fixes in order of time. Step i leads from fix i to fix i + 1."""

    rows: Index  # of the tracks
    time: Array
    places: Array  # on a plane, or in space if the tracks are too wide for one
    visit: Index  # it goes up whenever the animal has been outside
    metres: float | None  # in a unit of length, if that is known
    seconds: float | None  # in a unit of time

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, fixes: Mask | slice) -> "Path":
        each = {name: getattr(self, name)[fixes] for name in ("rows", "time", "places", "visit")}
        return replace(self, **each)

    @property
    def outdoors(self) -> bool:
        """Whether lengths are in metres or more, as a tag gives them and a video seldom does."""
        return self.metres is not None and self.metres >= 1

    @cached_property
    def steps(self) -> Array:
        return norm(self.places[1:] - self.places[:-1])

    @cached_property
    def gaps(self) -> Array:
        return np.abs(np.diff(self.time))

    @cached_property
    def strides(self) -> Array:
        """Each step's length; or if it took longer than usual, the part of it that the usual time covers.

        An animal may come back from outside anywhere, so that is no stride.
        """
        return self.steps * (np.diff(self.visit) == 0) / np.maximum(self.gaps / np.median(self.gaps), 1)

    @cached_property
    def impossible(self) -> Mask:
        """Which steps are too fast for any animal."""
        if not (self.metres and self.seconds):
            return np.zeros(len(self.steps), bool)
        return self.steps * self.metres > np.maximum(_FASTEST * self.gaps * self.seconds, _FARTHEST_ERROR)

    @cached_property
    def centre(self) -> Array:
        return np.median(self.places, axis=0)

    def radius(self, share: float) -> float:
        """Of the circle round the centre that holds this share of the fixes."""
        return float(np.quantile(norm(self.places - self.centre), share))


def norm(vectors: Array) -> Array:
    """The length along the last axis."""
    return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))


def longest(lengths: Array) -> float:
    """What stands for the longest of an animal's steps. It allows for a small sample falling short."""
    return upper(lengths, 0.995) * (1 + 40 / max(int((lengths > 0).sum()), 1))


def upper(lengths: Array, share: float) -> float:
    """A quantile of those that are not zero, never one of the top two; infinite if there are too few."""
    moving = lengths[lengths > 0]
    if len(moving) < 5:
        return np.inf
    rank = min(int(share * len(moving)), len(moving) - 3)
    return float(np.partition(moving, rank)[rank])
