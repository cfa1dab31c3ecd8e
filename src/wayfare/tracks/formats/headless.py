"""Tables without a header, in the few layouts that speak for themselves."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from wayfare.tracks.columns import rises
from wayfare.tracks.numbers import as_ungrouped
from wayfare.tracks.table import Table


def headed(table: Table, path: Path | None) -> Table:
    """Two columns are x and y. idTracker has X, Y and perhaps a probability for each animal in turn."""
    frame, width = table.frame, table.frame.shape[1]
    if width == 2 and not rises(frame.iloc[:, 0]):
        return replace(table, roles=dict(zip("xy", frame, strict=True)))
    cells = np.array([as_ungrouped(column) for _, column in frame.head(1000).items()])
    large, seen = (np.abs(cells) > 2).any(axis=1), np.isfinite(cells).any(axis=1)
    if width % 3 == 0 and (large.reshape(-1, 3) == [True, True, False]).all() and _scores(cells[2::3]):
        fields = ["X", "Y", "ProbId"]
    elif width % 2 == 0 and seen.all() and path and path.name.startswith("trajectories"):
        fields = ["X", "Y"]
    else:
        return table
    if any(rises(frame.iloc[:, i]) for i in (0, 1)) or _counts(cells[0]):
        return table
    names = [f"{field}{animal + 1}" for animal in range(width // len(fields)) for field in fields]
    return replace(table, frame=frame.set_axis(names, axis=1))


def _scores(cells: np.ndarray) -> bool:
    """Probabilities, or idTracker's -1 and -2 for positions that it estimated."""
    known = cells[np.isfinite(cells)]
    return bool((((known >= 0) & (known <= 1)) | np.isin(known, [-1, -2])).all())


def _counts(cells: np.ndarray) -> bool:
    """Whether these are a few whole numbers, as IDs are."""
    return bool((cells == np.rint(cells)).all()) and len(set(cells)) < len(cells) / 5
