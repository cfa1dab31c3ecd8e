"""Several videos or trials in one table, each of which has its own clock and its own animals."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from wayfare.arrays import distinct_rows
from wayfare.errors import InputError
from wayfare.tracks.cells import as_ids
from wayfare.tracks.fixes import Fixes
from wayfare.tracks.identity import Stretch
from wayfare.tracks.names import plain
from wayfare.tracks.times import row_numbers
from wayfare.tracks.tracks import APART

_SUFFIX = "(id|idx|index|name|no|number|path|file|filename)?"
_VIDEO = f"(source)?(video|movie|clip){_SUFFIX}"
_TRIAL = f"(trial|recording|session|experiment|replicate){_SUFFIX}"
_OTHER = f"(exp|rep|run|file|arena|tank|nest|colony|group){_SUFFIX}"  # which may also be plain covariates
SHARED_IDS = "Separate recordings use the same IDs, so each ID starts with its recording's name."


def separated(fixes: Fixes) -> Fixes:
    """Where recordings share an ID and a clock, each ID starts with its recording's name."""
    names = _columns(fixes)
    if not names:
        return fixes
    frame = fixes.table.frame
    labels = frame[names[0]].astype("str")
    for name in names[1:]:
        labels = labels + "/" + frame[name].astype("str")
    recordings, recording = as_ids(frame[names[0]] if len(names) == 1 else labels)
    named = (recording >= 0) & (fixes.animal >= 0)
    pair, example = distinct_rows([recording + 1, fixes.animal + 1], len(recording))
    own = [
        f"{recordings[recording[row]]}/{fixes.ids[fixes.animal[row]]}"
        if fixes.ids
        else recordings[recording[row]]
        for row in example
    ]
    ids, place = as_ids(pd.Series(own).where(named[example]))
    if len(ids) <= max(1, len(fixes.ids)):
        return fixes
    animal = place[pair]
    if fixes.clock in ("numbers", "rows"):
        frame = frame.assign(**{APART: pd.Categorical.from_codes(recording, recordings)})
    return replace(
        fixes.without("blank ID", ~named),
        table=replace(fixes.table, frame=frame),
        ids=ids,
        animal=animal,
        time=row_numbers(animal) if fixes.clock == "rows" else fixes.time,
        notes=[*fixes.notes, SHARED_IDS],
    )


def _columns(fixes: Fixes) -> list[str]:
    """Those that tell the recordings apart. A trial's heading counts only if its times are another's too."""
    frame = fixes.table.frame

    def headed(*patterns: str) -> list[str]:
        return [name for name in frame if re.fullmatch("|".join(patterns), plain(name))]

    if fixes.clock == "rows":
        return headed(_VIDEO, _TRIAL)
    if fixes.time_unit == "frame" and (videos := headed(_VIDEO)):
        return videos[:1]
    if not (names := headed(_VIDEO, _TRIAL, _OTHER)):
        return []
    stretch = Stretch.of(fixes)
    labels, needed = [fixes.animal[stretch.rows]], []
    few = 0.05 * len(stretch.rows)
    while names and (clashes := stretch.clashes(*labels)) > few:
        left = {name: stretch.clashes(*labels, stretch.labels(frame[name])) for name in names}
        best = min(left, key=left.__getitem__)
        if left[best] >= clashes:
            break
        labels.append(stretch.labels(frame[best]))
        needed.append(best)
    return sorted(needed, key=names.index)


def check_one_place(fixes: Fixes) -> None:
    """Refuse animals that are often in several places at once, if another column tells those apart."""
    stretch = Stretch.of(fixes)
    animal = fixes.animal[stretch.rows]
    if stretch.clashes(animal) <= max(3, len(animal) / 4):
        return
    for name, column in fixes.table.frame.iloc[:, :50].items():
        labels = stretch.labels(column)
        if np.ptp(labels) < len(labels) / 3 and stretch.clashes(animal, labels) <= 0.01 * len(labels):
            raise InputError(
                f"An animal is often in several places at once, which the column {name!r} tells apart. "
                "If it holds the animals, name it with --id. If it holds recordings, head it 'recording'. "
                "Otherwise keep the rows of one of its values."
            )
