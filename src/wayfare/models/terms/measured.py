"""Terms that read one number at each fix: a column, the time, or the time spent in a state."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from wayfare.arrays import Array
from wayfare.errors import InputError, require_count, require_positive, unknown
from wayfare.models.scene import View
from wayfare.models.steps import NO_REST, Steps
from wayfare.models.terms.curved import Measured
from wayfare.models.terms.term import (
    DWELL,
    MOST_CATEGORIES,
    SCHEDULE,
    Covariate,
    Sense,
    Term,
    contrasted,
    measured,
)


@dataclass(frozen=True, repr=False)
class Column(Measured):
    """A column of the file: numbers, or else each category against the first."""

    reads = SCHEDULE
    name: str

    @property
    def label(self) -> str:
        return f"column:{self.name}"

    def columns_read(self) -> set[str]:
        return {self.name}

    def measure(self, view: View) -> Any:
        if self.name not in view.columns:
            raise unknown("covariate column", self.name, view.columns)
        if isinstance(column := view.columns[self.name], pd.Categorical) and (self.spline or self.degree > 1):
            raise InputError(f"Column {self.name!r} holds text, and a polynomial or spline needs numbers.")
        return column

    def _categories(self, view: View) -> pd.Index | None:
        return column.categories if isinstance(column := self.measure(view), pd.Categorical) else None

    def centred(self, steps: Steps) -> Self:
        return super().centred(steps) if self._categories(steps.view) is None else self

    def labels(self, view: View) -> list[str]:
        if (categories := self._categories(view)) is None:
            return super().labels(view)
        if len(categories) > MOST_CATEGORIES:
            raise InputError(
                f"Column {self.name!r} holds {len(categories):,} different texts, such as "
                f"{categories[0]!r}. A covariate needs numbers, or at most {MOST_CATEGORIES} categories."
            )
        return [f"{self.label}={category}" for category in categories[1:]]

    def unit(self, steps: Steps) -> str:
        return f"1/{self.name}" if self._categories(steps.view) is None else ""

    def covariate(self, view: View) -> Covariate:
        if self._categories(view) is None:
            return super().covariate(view)
        return contrasted(self.measure(view).codes, len(self.labels(view)) + 1)


@dataclass(frozen=True, repr=False)
class Dwell(Measured):
    """The logarithm of the number of steps already spent resting or moving."""

    label = "dwell"
    reads = DWELL

    def sensed(self, timetable: View) -> tuple[Sense, Covariate]:
        return Sense(), self.on(timetable)

    def resolve(self, steps: Steps) -> Self:
        if steps.threshold == NO_REST:
            raise InputError(
                "Dwell time needs an observed Rest. It cannot be a term where all states are hidden."
            )
        return super().resolve(steps)

    def measure(self, view: View) -> Array:
        return np.log(view.dwell)

    def axis(self, view: View) -> tuple[str, Array]:
        return self.label, view.dwell.astype(float)

    def covariate(self, view: View) -> Covariate:
        if len(view) < view.dwell.max():
            return super().covariate(view)
        return self._expanded(view.dwell - 1, np.log(np.arange(1.0, view.dwell.max() + 1)))


@dataclass(frozen=True, repr=False)
class Time(Measured):
    """The clock, as a trend. It is measured from the mean time unless `centre` is set."""

    label = "time"
    reads = SCHEDULE

    def measure(self, view: View) -> Array:
        return view.time

    def resolve(self, steps: Steps) -> Self:
        return super().resolve(steps).centred(steps)

    def unit(self, steps: Steps) -> str:
        return "1/s" if steps.tracks.clock == "dates" else steps.unit(time=-1)


@dataclass(frozen=True, repr=False)
class TimeOfDay(Term):
    """Cosines and sines of the time of day in UTC, or of the phase in another `period` of the clock."""

    reads = SCHEDULE
    harmonics: int = 1
    period: float | None = None

    def __post_init__(self) -> None:
        require_count("harmonics", self.harmonics, 1, 100)
        require_positive("period", 1 if self.period is None else self.period)

    def resolve(self, steps: Steps) -> Self:
        if self.period is None and steps.tracks.time_unit != "s":
            raise InputError(
                "The time of day needs timestamps, or a clock in seconds (--time-unit s). "
                "For another clock, give TimeOfDay the length of a day as its period."
            )
        return self

    def labels(self, view: View) -> list[str]:
        return [f"time_of_day:{wave}{n + 1}" for wave in ("cos", "sin") for n in range(self.harmonics)]

    def axis(self, view: View) -> tuple[str, Array]:
        return "time_of_day", view.time % self.period if self.period else view.time % 86400 / 3600

    def covariate(self, view: View) -> Covariate:
        level, phase, _ = measured(self.axis(view)[1] / (self.period or 24))
        angles = 2 * np.pi * phase * np.arange(1, self.harmonics + 1)
        return Covariate(level, np.hstack([np.cos(angles), np.sin(angles)]))
