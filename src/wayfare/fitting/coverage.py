"""Which fixes a model can use, and how much of each animal's time they cover."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from wayfare.arrays import Mask, run_bounds, run_starts
from wayfare.errors import InputError
from wayfare.models.part import Model
from wayfare.models.steps import Steps
from wayfare.tracks.describe import doubts, named_few, remarks, suspects
from wayfare.tracks.schedule import commonest
from wayfare.tracks.tracks import Tracks
from wayfare.tracks.units import written

NO_STEP = "no usable step"
_MOST_MEASURED = 200  # animals whose own intervals a refusal looks at


class Usable(NamedTuple):
    """Tracks as one model can use them."""

    tracks: Tracks  # all fixes, with the values that the model looks up in other files
    left_out: pd.Categorical  # per fix: why it is not used, or NaN
    steps: Steps  # of the others
    model: Model  # with its defaults filled in from those

    @classmethod
    def of(cls, model: Model, tracks: Tracks) -> "Usable":
        """Suspect fixes go; and so does an animal that has no usable step, unless others respond to it."""
        left_out = tracks.left_out.add_categories(NO_STEP)
        sound = np.flatnonzero(left_out.isna())
        try:
            steps = model.steps(tracks.used)
        except InputError as error:
            raise InputError(" ".join([str(error), *suspects(tracks, left_out)])) from error
        if looked_up := model.looked_up(steps):
            whole = pd.DataFrame(looked_up, sound).reindex(range(len(tracks)))
            tracks = tracks.with_columns({name: own.to_numpy() for name, own in whole.items()})
            steps = model.steps(tracks.used)
        resolved, used = model.resolve(steps), steps.tracks
        usable = resolved.uses(steps)
        _require_one_interval(used, int(usable.sum()))
        wanted = (np.bincount(used.animal, usable) > 0) | np.isin(used.ids, list(model.focal_animals()))
        if wanted.all() or not usable.any():  # with nothing to fit, the model says what it lacks
            return cls(tracks, left_out, steps, resolved)
        left_out[sound[~wanted[used.animal]]] = NO_STEP
        steps = model.steps(tracks.subset(left_out.isna()))
        return cls(tracks, left_out, steps, model.resolve(steps))

    @property
    def notes(self) -> list[str]:
        """What a user should know of the data, and of what was left out."""
        tracks = self.tracks
        notes = [*remarks(tracks.used), *suspects(tracks, self.left_out), *doubts(tracks)]
        if stepless := [tracks.ids[i] for i in np.unique(tracks.animal[self.left_out == NO_STEP])]:
            notes.append(
                "These animals have no usable step of "
                f"{written(self.steps.scene.interval, tracks.time_unit)}, and so no estimate or budget: "
                f"{', '.join(stepless)}. --resample can bring schedules to one interval."
            )
        return notes


def _require_one_interval(tracks: Tracks, usable: int) -> None:
    """Refuse to choose an interval that leaves out most pairs of fixes, of which the model uses `usable`."""
    schedule, pairs = tracks.schedule, len(tracks) - len(tracks.ids)
    steps = int(schedule.follows.sum())
    if tracks.interval is not None or not tracks.timed or max(steps, usable) >= pairs / 2:
        return
    times = np.split(tracks.time, run_bounds(tracks.animal)[1:-1])[:_MOST_MEASURED]
    own = {
        name: commonest(np.diff(time), tracks.tolerance)
        for name, time in zip(tracks.ids, times, strict=False)
        if len(time) > 1
    }
    interval = written(schedule.interval, tracks.time_unit)
    others = [
        f"{name} ({written(usual, tracks.time_unit)})"
        for name, usual in own.items()
        if abs(usual / schedule.interval - 1) > tracks.tolerance
    ]
    schedules = f" Other intervals are commoner for {named_few(others)}." if others else ""
    raise InputError(
        f"The model needs one interval between fixes, and the commonest, {interval}, leaves out most of the "
        f"data: it joins only {steps:,} of {pairs:,} pairs of fixes.{schedules} Thin the fixes to a longer "
        "interval that all can give with --resample STEP, or give --interval "
        f"{interval.replace(' ', '').rstrip('T')} to use those steps alone. Home ranges take any schedule."
    )


def coverage(tracks: Tracks, left_out: pd.Categorical, usable: Mask) -> pd.DataFrame:
    """A row per animal. `usable` marks the steps that were fitted, among the fixes that were not left out.

    The share of time is of that from the animal's first fix to its last, suspect ones apart.
    """
    count, used = len(tracks.ids), left_out.isna()
    sound = used | (left_out == NO_STEP)
    animal, fitted = tracks.animal[sound], np.zeros(len(tracks), bool)
    fitted[used] = usable
    fitted = fitted[sound] & ~run_starts(animal)
    gaps = np.where(run_starts(animal), 0, np.diff(tracks.continuous_time[sound], prepend=0))
    table = pd.DataFrame(
        {
            "fixes": np.bincount(tracks.animal, minlength=count),
            "suspect": np.bincount(tracks.animal[~sound], minlength=count),
            "steps": np.bincount(animal[fitted], minlength=count),
            "time_tracked": np.bincount(animal, gaps, count),
            "time_used": np.bincount(animal, gaps * fitted, count),
        },
        pd.Index(tracks.ids, name="id"),
    )
    return table.assign(share_of_time=(table["time_used"] / table["time_tracked"]).fillna(0.0))
