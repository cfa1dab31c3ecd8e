"""Validated fixes, with the space they were taken in."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index, Mask, run_bounds, run_starts
from wayfare.errors import require_count, require_positive
from wayfare.files import PathLike, check_output
from wayfare.notebook import titled
from wayfare.space.arena import Arena
from wayfare.space.zones import Zones
from wayfare.tracks.names import rivals_export
from wayfare.tracks.projection import FLAT_WITHIN, geodesics, unproject
from wayfare.tracks.schedule import Schedule
from wayfare.tracks.screen import REASONS, Screen, screen
from wayfare.tracks.units import UNSTATED_LENGTH, UNSTATED_TIME
from wayfare.tracks.writing import write_csv

if TYPE_CHECKING:
    import xarray

Clock = Literal["timestamps", "dates", "numbers", "rows"]
APART = "separate recording"  # the column that names it, where each has a clock of its own


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Tracks:
    """Fixes sorted by animal and then time. `wayfare.read` and `wayfare.simulate` make them."""

    ids: tuple[str, ...]
    animal: Index  # per fix, into `ids`
    time: Array  # seconds since 1970 UTC for timestamps and dates
    xy: Array  # planar; NaN while the animal is outside
    columns: Mapping[str, Any] = field(default_factory=dict)  # float arrays or pandas Categoricals
    clock: Clock = "numbers"
    arena: Arena | None = None
    zones: Zones | None = None
    outside: tuple[float, float] | None = None  # how the file marks an absent animal
    unit: str = UNSTATED_LENGTH
    time_unit: str = UNSTATED_TIME
    projection: str | None = None  # the PROJ string that turned degrees into xy
    grid: str | None = None  # the CRS that the fixes came in, if it was stated
    y_down: bool = False  # whether y grows downwards, as in a video
    interval: float | None = None  # None: the commonest
    tolerance: float = 0.1  # as a share of the interval
    max_missed: int = 3
    keep_suspect: bool = False  # whether analyses use the fixes that the screen suspects
    source_format: str | None = None
    source_columns: Mapping[str, str] = field(default_factory=dict)
    dropped: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    inputs: tuple[str, ...] = ()  # the files that they came from, which no output may replace

    def __post_init__(self) -> None:
        if self.interval is not None:
            require_positive("interval", self.interval)
        require_positive("tolerance", self.tolerance)
        require_count("max_missed", self.max_missed, 0)

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return f"<Tracks: {len(self.ids):,} animals, {len(self):,} fixes>"

    def _repr_html_(self) -> str:
        table = self.to_frame().to_html(max_rows=10, max_cols=12, index=False)
        return titled(self, table)

    @property
    def timed(self) -> bool:
        """Whether each fix has a time of its own, and not only a date or a place in a row."""
        return self.clock in ("timestamps", "numbers")

    @property
    def crs(self) -> str | None:
        """The coordinate reference system of `xy`, as pyproj reads it; None if their place is unknown."""
        return self.projection or self.grid

    @cached_property
    def inside(self) -> Mask:
        return ~np.isnan(self.xy[:, 0])

    @cached_property
    def screen(self) -> Screen:
        """Which fixes are suspect and why, and which are doubtful but kept."""
        return screen(self)

    @property
    def left_out(self) -> pd.Categorical:
        """For each fix, why analyses leave it out; NaN if they use it."""
        if self.keep_suspect:
            return pd.Categorical.from_codes(np.full(len(self), -1, np.int8), REASONS)
        return self.screen.suspect

    @cached_property
    def used(self) -> "Tracks":
        """The fixes that analyses use."""
        return self.subset(self.left_out.isna())

    def subset(self, kept: Mask) -> "Tracks":
        """These fixes, without the animals that have none. They are not screened again."""
        if kept.all():
            return self
        rows = np.flatnonzero(kept)
        present, animal = np.unique(self.animal[rows], return_inverse=True)
        columns = {name: column[rows] for name, column in self.columns.items()}
        some = replace(
            self,
            ids=tuple(self.ids[i] for i in present),
            animal=animal,
            time=self.time[rows],
            xy=self.xy.take(rows, axis=0),
            columns={
                name: own.remove_unused_categories() if isinstance(own, pd.Categorical) else own
                for name, own in columns.items()
            },
            keep_suspect=True,
        )
        if len(rows):
            vars(some)["schedule"] = some.schedule.within(self.schedule, rows)
        return some

    def with_columns(self, columns: Mapping[str, Any]) -> "Tracks":
        """With these covariates too."""
        more = replace(self, columns={**self.columns, **columns})
        vars(more).update({name: own for name, own in vars(self).items() if name not in ("columns", "used")})
        return more

    @cached_property
    def continuous_time(self) -> Array:
        """The times; for dates without any, with each day's fixes spread evenly over the day."""
        if self.clock != "dates":
            return self.time
        bounds = run_bounds(self.animal, self.time)
        counts = np.diff(bounds)
        return self.time + 86400 * (np.arange(len(self)) - bounds[:-1].repeat(counts) + 0.5) / counts.repeat(
            counts
        )

    @cached_property
    def schedule(self) -> Schedule:
        if self.clock == "dates":
            return Schedule.daily(self.animal, self.time / 86400)
        return Schedule.regular(self.animal, self.time, self.interval, self.tolerance, self.max_missed)

    @cached_property
    def displacement(self) -> Array:
        """From the animal's previous fix, however long ago; NaN if either is outside or there is none.

        On wide tracks it has the direction that the step has on the map, and the length that it has on Earth.
        """
        moves = np.empty_like(self.xy)
        np.subtract(self.xy[1:], self.xy[:-1], out=moves[1:])
        moves[run_starts(self.animal)] = np.nan
        if self._geodesics:
            mapped = np.hypot(*moves.T)
            moves *= np.divide(self._geodesics[0], mapped, out=np.ones(len(self)), where=mapped > 0)[:, None]
        return moves

    @cached_property
    def distance(self) -> Array:
        """The length of `displacement`."""
        return np.sqrt(np.einsum("ij,ij->i", self.displacement, self.displacement))

    @cached_property
    def turn(self) -> Array:
        """The angle from the previous step to this one, left positive; NaN if either has no length."""
        leaving = arriving = self.displacement @ [1, -1j if self.y_down else 1j]
        if self._geodesics:
            leaving, arriving = (self.distance * np.exp(-1j * heading) for heading in self._geodesics[1:])
        product = leaving * np.roll(arriving, 1).conj()
        return np.where(product != 0, np.angle(product), np.nan)

    @cached_property
    def degrees(self) -> Array | None:
        """Longitude (from -180 to 180) and latitude, if the tracks are projected."""
        return unproject(self.xy, self.projection) if self.projection else None

    @cached_property
    def is_wide(self) -> bool:
        """Whether the fixes were in degrees, and reach too far for a flat map."""
        return bool(self.projection and (np.abs(self.xy) > FLAT_WITHIN).any())

    @cached_property
    def _geodesics(self) -> tuple[Array, Array, Array] | None:
        """Each step's true length and headings, if the tracks are wide."""
        if not self.is_wide or self.degrees is None:
            return None
        return geodesics(np.roll(self.degrees, 1, axis=0), self.degrees)

    def to_frame(self) -> pd.DataFrame:
        """Columns id, time, x, y, then lon and lat if projected, `y_down` if so, and the file's others.

        An animal outside has its marker, or else NaN.
        """
        time = self.time
        if self.clock in ("timestamps", "dates"):
            time = pd.to_datetime(np.rint(time * 1e6).astype(np.int64), unit="us", utc=True)
        fixes: dict[str, Any] = {"id": pd.Categorical.from_codes(self.animal, self.ids), "time": time}
        for names, values in ((("x", "y"), self.xy), (("lon", "lat"), self.degrees)):
            if values is not None:
                marked = np.where(self.inside[:, None], values, self.outside or np.nan)
                fixes |= zip(names, marked.T, strict=True)
        if self.y_down:
            fixes["y_down"] = True
        for name, column in self.columns.items():
            fixes[f"source {name}" if name in fixes or rivals_export(name) else name] = column
        return pd.DataFrame(fixes)

    def to_xarray(self) -> "xarray.Dataset":
        """The columns of `to_frame` along the dimension `fix`, with UTC times and the units as attributes."""
        import xarray

        frame = self.to_frame()
        if self.clock in ("timestamps", "dates"):
            frame["time"] = frame["time"].dt.tz_convert(None)
        about = {
            "unit": self.unit,
            "time_unit": self.time_unit,
            "projection": self.projection,
            "crs": self.crs,
        }
        data = xarray.Dataset(
            {name: ("fix", column.to_numpy()) for name, column in frame.items()},
            attrs={key: value for key, value in about.items() if value},
        )
        return data.set_coords(["id", "time"])

    def to_csv(self, path: PathLike) -> None:
        """Write `to_frame` as a file that `read` turns back into these tracks."""
        check_output(path, self.inputs)
        frame = self.to_frame()
        if self.clock == "dates":
            frame["time"] = frame["time"].dt.date
        write_csv(frame, path)
