"""Validated fixes, with the space they were taken in."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index, Mask, run_starts
from wayfare.errors import require_count, require_positive
from wayfare.files import PathLike, replacing
from wayfare.space.arena import Arena
from wayfare.space.zones import Zones
from wayfare.tracks.schedule import Schedule

Clock = Literal["timestamps", "dates", "numbers", "rows"]
UNSTATED_LENGTH, UNSTATED_TIME = "L", "T"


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
    y_down: bool = False  # whether y grows downwards, as in a video
    interval: float | None = None  # None: the commonest
    tolerance: float = 0.1  # as a share of the interval
    max_missed: int = 3
    source_columns: Mapping[str, str] = field(default_factory=dict)
    dropped: Mapping[str, int] = field(default_factory=dict)
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.interval is not None:
            require_positive("interval", self.interval)
        require_positive("tolerance", self.tolerance)
        require_count("max_missed", self.max_missed, 0)

    def __len__(self) -> int:
        return len(self.time)

    def __repr__(self) -> str:
        return f"<Tracks: {len(self.ids):,} animals, {len(self):,} fixes>"

    @cached_property
    def inside(self) -> Mask:
        return ~np.isnan(self.xy[:, 0])

    @cached_property
    def schedule(self) -> Schedule:
        if self.clock == "dates":
            return Schedule.daily(self.animal, self.time / 86400)
        return Schedule.regular(self.animal, self.time, self.interval, self.tolerance, self.max_missed)

    @cached_property
    def displacement(self) -> Array:
        """From the animal's previous fix, however long ago; NaN if either is outside or there is none."""
        moves = np.empty_like(self.xy)
        np.subtract(self.xy[1:], self.xy[:-1], out=moves[1:])
        moves[run_starts(self.animal)] = np.nan
        return moves

    @cached_property
    def distance(self) -> Array:
        """The length of `displacement`."""
        return np.sqrt(np.einsum("ij,ij->i", self.displacement, self.displacement))

    @cached_property
    def turn(self) -> Array:
        """The angle from the previous `displacement` to this one, left positive; NaN if either is zero."""
        moves = self.displacement @ [1, -1j if self.y_down else 1j]
        product = moves * np.roll(moves, 1).conj()
        return np.where(product != 0, np.angle(product), np.nan)

    def to_frame(self) -> pd.DataFrame:
        """Columns id, time, x, y and the file's others. An animal outside has its marker, or else NaN."""
        time = self.time
        if self.clock in ("timestamps", "dates"):
            time = pd.to_datetime(np.rint(time * 1e6).astype(np.int64), unit="us", utc=True)
        x, y = np.where(self.inside[:, None], self.xy, self.outside or np.nan).T
        fixes = {"id": pd.Categorical.from_codes(self.animal, self.ids), "time": time, "x": x, "y": y}
        return pd.DataFrame(
            fixes | {name: column for name, column in self.columns.items() if name not in fixes}
        )

    def to_csv(self, path: PathLike) -> None:
        """Text that a spreadsheet would run as a formula gets an apostrophe, which `read` takes off."""
        frame = self.to_frame().rename(columns=_inert)
        for name in frame.select_dtypes("category"):
            frame[name] = frame[name].map(_inert)
        with replacing(path) as draft:
            frame.to_csv(draft, index=False)


FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def _inert(text: Any) -> Any:
    return f"'{text}" if isinstance(text, str) and text.lstrip("'").startswith(FORMULA_STARTS) else text
