"""Whether the ID column is the animal. Under the right one, no animal is in two places or teleports."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index, Mask, distinct_rows, run_bounds
from wayfare.errors import InputError
from wayfare.tracks.argos import location_classes
from wayfare.tracks.cells import as_text, distinct, sample
from wayfare.tracks.fixes import Fixes
from wayfare.tracks.names import candidates, plain, roles_among, words
from wayfare.tracks.projection import in_space
from wayfare.tracks.tracks import APART

_ROWS, _COLUMNS = 5000, 50  # how many fixes, and columns under unknown headings, are looked at
_NOT_ANIMALS = (
    "study|sensor|group|burst|event|fix|sat|zone|site|habitat|type|status|trial|arena|video|state|session"
    "|recording|behav|class|quality|source|season|year|month|week|day|hour|date|time|period|phase|trip|segment|bout|part|node|keypoint|station|receiver|sex|species|cover|dop|schedule|mode|comment|placemark|batt|volt|altitude|elevation|height|depth|temp|pressure|count"
)
_CODE = r"(?i)[a-z]+[-_ #]?\d[\w-]*|\d+[-_]?[a-z][\w-]*|\d{4,}"  # Pike11, 12F or a serial number


@dataclass(frozen=True)
class Stretch:
    """Some kept fixes, in the order of their times."""

    rows: Index
    time: Array
    xy: Array
    timed: bool  # whether an animal has one place at each time

    @classmethod
    def of(cls, fixes: Fixes, size: int = _ROWS) -> "Stretch":
        """About `size` fixes that are close in time."""
        kept, time = fixes.kept, fixes.time
        if len(time) > 2 * size:
            stride = len(time) // size
            some = np.sort(time[::stride][kept[::stride]])
            low, high = some[len(some) // 2 :][: size // stride + 2][[0, -1]] if len(some) else (0, 0)
            kept = kept & (time >= low) & (time <= high)
        rows = np.flatnonzero(kept)
        rows = rows[np.isfinite(fixes.xy[rows, 0])]
        rows = rows[np.argsort(time[rows], kind="stable")]
        xy = in_space(fixes.xy[rows]) if fixes.degrees else fixes.xy[rows]
        return cls(rows, time[rows], xy, fixes.clock in ("timestamps", "numbers"))

    def labels(self, *columns: pd.Series) -> Index:
        """A number for each combination of the columns' cells."""
        return distinct_rows((distinct(column.iloc[self.rows])[0] for column in columns), len(self.rows))[0]

    def clashes(self, *labels: Index) -> int:
        """How many fixes put an animal in a second place at one time."""
        if not self.timed:
            return 0
        moments = [*labels, self._moment]
        return len(distinct_rows([*moments, self._place], len(self.rows))[1]) - len(
            distinct_rows(moments, len(self.rows))[1]
        )

    def previous(self, animal: Index) -> Index:
        """Each fix's predecessor in its animal's track, or -1."""
        order = np.argsort(animal, kind="stable")
        before = np.full(len(order), -1)
        before[order[1:]] = np.where(animal[order[1:]] == animal[order[:-1]], order[:-1], -1)
        return before

    def lengths(self, before: Index, which: Mask) -> Array:
        """Of the steps that end at those fixes."""
        which = which & (before >= 0)
        return np.linalg.norm(self.xy[which] - self.xy[before[which]], axis=1)

    @cached_property
    def _moment(self) -> Index:
        return pd.factorize(self.time)[0]

    @cached_property
    def _place(self) -> Index:
        return distinct_rows((pd.factorize(axis)[0] for axis in self.xy.T), len(self.rows))[0]


def numbers_rows(fixes: Fixes) -> bool:
    """Whether each fix has an ID and a time of its own, as the features of a GIS layer do."""
    count = len(fixes.time)
    return "id" in fixes.roles and 8 <= count == len(fixes.ids) and len(np.unique(fixes.time)) > 1


def better_id(fixes: Fixes) -> str | None:
    """The column under which the tracks are continuous, if it is not the one in use."""
    frame, unnamed = fixes.table.frame, "id" not in fixes.roles and not fixes.table.animal
    known = [name for name in candidates(frame, "id") if len(sample(frame[name], 100))]
    unknown = [name for name in frame.columns[:_COLUMNS] if name not in known and _may_name(frame[[name]])]
    stretch = Stretch.of(fixes)
    animal = fixes.animal[stretch.rows]
    recording = [frame[APART]] if APART in frame else []
    merit = {
        name: _teleports(stretch, animal, stretch.labels(frame[name], *recording)) for name in known + unknown
    }
    likely = [name for name in merit if merit[name] > (3 if name in known or unnamed else 10)]
    if likely:
        # Of columns that serve alike, such as a tag and its animal, a known heading wins.
        best = next(name for name in likely if merit[name] >= 0.9 * max(merit.values()))
        if best in known or _coded(frame[best]) or (unnamed and _restarts(fixes, stretch, frame[best])):
            return best
        if unnamed or stretch.clashes(animal) > len(animal) / 4:
            raise _doubt(best, unnamed)
    if not fixes.ids:
        return next(filter(None, (_in_turn(fixes, frame[name]) for name in unknown)), None)
    if "id" in fixes.roles and _shuffled(stretch, animal):
        raise InputError(
            f"The IDs in column {fixes.roles['id']!r} keep passing from one animal to another, so they may "
            "only number each frame's detections. Name the animals' column with --id, even if it is this one."
        )
    return None


def _doubt(name: str, unnamed: bool = True) -> InputError:
    otherwise = "give --id '' if there is one animal" if unnamed else "name the column that does"
    return InputError(
        f"Cannot tell whether the column {name!r} holds animal IDs. Name it with --id, or {otherwise}."
    )


def _may_name(frame: pd.DataFrame) -> bool:
    """Whether the one column has labels that recur, under a heading that says nothing else."""
    ((name, column),) = frame.items()
    if re.search(_NOT_ANIMALS, plain(name)) or roles_among([name]) or location_classes(frame):
        return False
    some = sample(column)
    return some.nunique() <= 0.7 * len(some) > 0 and not some.str.fullmatch(r"-?\d*[.,]\d*[1-9]\d*").any()


def _coded(column: pd.Series) -> bool:
    """Whether the heading or the labels look like those of IDs."""
    return _headed_id(column) or bool(sample(column, 100).str.fullmatch(_CODE).all())


def _headed_id(column: pd.Series) -> bool:
    return words(str(column.name))[-1:] == ["id"]


def _teleports(stretch: Stretch, animal: Index, other: Index) -> float:
    """How many times as long the steps are that only `animal` makes as those that only `other` makes.

    An animal's true steps are shorter than those that skip fixes or pass between animals. 0 if few differ.
    """
    count, clashes = len(animal), stretch.clashes(other)
    if clashes > stretch.clashes(animal) + 0.01 * count:
        return 0
    now, then = stretch.previous(animal), stretch.previous(other)
    lost, gained = (stretch.lengths(before, now != then) for before in (now, then))
    if (then >= 0).sum() < count / 2 or not len(gained):
        return 0
    if stretch.clashes(animal) > count / 4 and clashes <= 0.01 * count:
        return np.inf
    if min(len(lost), len(gained)) < max(6, 0.05 * count) or not np.median(lost):
        return 0
    return float(np.median(lost) / max(np.median(gained), 1e-6 * np.median(lost)))


def _restarts(fixes: Fixes, stretch: Stretch, column: pd.Series) -> bool:
    """Whether labels share their times, or each has its own block of rows, as states of one animal do not."""
    if stretch.clashes(fixes.animal[stretch.rows]) > len(stretch.rows) / 4:
        return True
    code, values = distinct(column)
    return len(run_bounds(code)) - 1 == len(values)


def _in_turn(fixes: Fixes, column: pd.Series) -> str | None:
    """The column's name if it marks animals whose rows follow one another, with a jump between each two."""
    some = sample(column)
    if not _headed_id(column) and len(run_bounds(pd.factorize(some)[0])) - 1 > some.nunique() + 2:
        return None  # the sample shows that labels come back
    code, values = distinct(column[fixes.kept])
    if as_text(values).count() < 2 or len(values) > len(code) / 2:
        return None
    name, coded, changes = str(column.name), _coded(column), code[1:] != code[:-1]
    if changes.sum() >= len(values):  # labels come back
        if _headed_id(column):
            raise _doubt(name)
        return None
    time, steps = fixes.time[fixes.kept], np.hypot(*np.diff(fixes.xy[fixes.kept], axis=0).T)
    steps = np.nan_to_num(steps)
    jumps = np.median(steps[changes]) > 5 * np.quantile(steps[~changes], 0.95) > 0
    gaps = np.diff(time)
    restarts = np.median(gaps[changes] * np.sign(np.median(gaps[~changes]))) < 0
    if coded and (jumps or restarts):
        return name
    if jumps or restarts or _headed_id(column) or (coded and not some.str.isdigit().all()):
        raise _doubt(name)
    return None


def _shuffled(stretch: Stretch, animal: Index) -> bool:
    """Whether each frame's positions follow closely on the last frame's, but often under other IDs."""
    bounds = run_bounds(stretch.time)[:101] if stretch.timed and len(animal) else ()
    followed = swapped = count = 0
    for start, middle, end in zip(bounds, bounds[1:], bounds[2:], strict=False):
        if not (2 <= middle - start <= 200 and 2 <= end - middle <= 200):
            continue
        apart = np.linalg.norm(stretch.xy[middle:end, None] - stretch.xy[start:middle], axis=2)
        nearest, second = np.partition(apart, 1, axis=1)[:, :2].T
        close = (nearest < 0.25 * second) & (nearest > 0)
        other = animal[start:middle][apart.argmin(axis=1)] != animal[middle:end]
        followed, swapped, count = followed + close.sum(), swapped + (close & other).sum(), count + len(close)
    return count >= 40 and followed > 0.7 * count and swapped > 0.15 * count
