"""What a model needs to know of the world, and what its terms see of the animals."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import shapely

from wayfare.arrays import Array, Complex, Index, Mask, run_bounds, run_starts
from wayfare.errors import InputError, unknown
from wayfare.space.arena import Arena
from wayfare.space.basis import Splines
from wayfare.space.locator import EVERYWHERE, Locator, locate
from wayfare.space.neighbours import count_neighbours
from wayfare.space.paths import OPEN, Routes
from wayfare.space.polygons import Features
from wayfare.space.zones import Zones
from wayfare.tracks.placing import placed

UNKNOWN, REST, MOVE = -1, 0, 1
ELSEWHERE = "elsewhere"
_Kept = TypeVar("_Kept")


@dataclass(frozen=True, kw_only=True, eq=False)
class Scene:
    """What stays the same through a data set or a simulation."""

    ids: tuple[str, ...]
    interval: float
    floor: shapely.Polygon  # what surfaces cover: the arena, or else a box round the fixes
    arena: Arena | None = None
    zones: Zones | None = None
    unzoned: bool = False  # whether animals go where no zone is
    states: tuple[str, str] = ("rest", "move")  # the classes that are read off the steps
    kinds: tuple[str, ...] = ()  # the hidden states, which are kinds of moving
    y_down: bool = False
    projection: str | None = None
    grid: str | None = None
    _splines: dict[float, Splines] = field(default_factory=dict, repr=False)

    @property
    def crs(self) -> str | None:
        return self.projection or self.grid

    def placed(self, features: Features) -> Features:
        """In these coordinates."""
        return placed(features, self.crs, self.grid, self.floor.envelope)

    def splines(self, spacing: float) -> Splines:
        if spacing not in self._splines:
            self._splines[spacing] = Splines(self.floor, spacing)
        return self._splines[spacing]

    def obstacles(self, through_walls: bool = False) -> Routes:
        return OPEN if self.arena is None or through_walls else self.arena.routes

    def animal(self, name: str) -> int:
        if name not in self.ids:
            raise unknown("focal animal", name, self.ids)
        return self.ids.index(name)

    def state(self, name: str) -> tuple[bool, int]:
        """Whether a state is hidden, and its place among `kinds` if so and else among `states`."""
        if name in self.kinds:
            return True, self.kinds.index(name)
        if name not in self.states:
            raise unknown("state", name, self.states + self.kinds)
        return False, self.states.index(name)

    @property
    def up(self) -> complex:
        """A unit of y as a complex number, in the plane in which left turns are positive."""
        return -1j if self.y_down else 1j

    def to_complex(self, xy: Array) -> Complex:
        """It may share the points' memory."""
        z = np.ascontiguousarray(xy, float).view(complex)[:, 0]
        return z.conj() if self.y_down else z

    def to_plane(self, z: Complex) -> Array:
        return np.column_stack([z.real, z.imag * self.up.imag])

    @property
    def zone_names(self) -> tuple[str, ...]:
        """The first is the base that the others are compared with."""
        if self.zones is None:
            raise InputError("The model uses zones, but there are none. Give them with --zones.")
        return (ELSEWHERE,) * self.unzoned + self.zones.names

    def zone(self, xy: Array) -> Index:
        """Each point's place in `zone_names`."""
        return locate(self.zone_locator, xy)[0]

    @property
    def zone_locator(self) -> Locator:
        return self.zones.locator(1e-6 if self.unzoned else np.inf) if self.zones else EVERYWHERE


@dataclass(frozen=True, kw_only=True, eq=False)
class View:
    """Animals as covariates see them: every fix of a data set, or one moment of a simulation."""

    scene: Scene
    animal: Index
    time: Array
    tick: Index
    state: Index  # of the step that ended here; UNKNOWN if there is none
    inside: Mask
    dwell: Index  # steps so far in that state
    spot: Index  # into `spots`: an animal at rest keeps one, so that work on places is not repeated
    spots: Array  # positions, within the arena
    columns: Mapping[str, Any]
    length: Array | None = None  # of that step if it moved, and else 0; a simulation has none
    kind: Index | None = None  # the hidden state of that step, if it is drawn; UNKNOWN if it has none
    stand_in: Index | None = None  # in a time-shifted view: the row that takes each row's tick
    _kept: dict[Hashable, Any] = field(default_factory=dict, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.animal)

    def kept(self, key: Hashable, make: Callable[[], _Kept]) -> _Kept:
        """Something that is worked out once for this view."""
        if key not in self._kept:
            self._kept[key] = make()
        return self._kept[key]

    def shifted(self, stand_in: Index) -> "View":
        view = replace(self, stand_in=stand_in)
        vars(view).update(dict(vars(self)) | vars(view))  # what is cached does not depend on the shift
        return view

    def seen(self, rows: Index) -> Index:
        return rows if self.stand_in is None else self.stand_in[rows]

    @cached_property
    def xy(self) -> Array:
        return self.spots.take(self.spot, axis=0)

    @cached_property
    def ticks(self) -> tuple[Index, Index]:
        """The distinct ticks, and each row's place among them."""
        at_tick, ticks = pd.factorize(self.tick)
        return ticks, at_tick

    @cached_property
    def present(self) -> Index:
        """The rows with a known state, one per animal and tick."""
        return np.flatnonzero((self.state != UNKNOWN) & run_starts(self.animal, self.tick))

    @cached_property
    def moments(self) -> tuple[Index, Index]:
        """The rows present, by tick; and where each tick starts."""
        rows = self.present[np.argsort(self.tick[self.present], kind="stable")]
        return rows, run_bounds(self.tick[rows])

    def neighbours(self, radius: float, through_walls: bool, hidden: bool) -> Index:
        """How many others in each state, or each hidden one, are within `radius`: shape (states, rows)."""

        def count() -> Index:
            (rows, bounds), state, states = self.moments, self.state, 2
            if hidden and self.kind is not None:
                states = len(self.scene.kinds) + 1
                state = self.kind % states
            obstacles = self.scene.obstacles(through_walls)
            return count_neighbours(
                self.xy, state, self.seen(rows), bounds, states, reach(radius), *obstacles
            )

        return self.kept((radius, through_walls, hidden), count)


def reach(radius: float) -> float:
    """A radius with room for rounding, so that a pair exactly that far apart counts in any unit."""
    return radius * (1 + 1e-9)
