"""When animals were tracked, and for how long each pair was tracked together."""

from itertools import pairwise

import numpy as np

from wayfare.arrays import Array, run_bounds
from wayfare.tracks.tracks import APART, Tracks

_OUTAGE_SHARE, _OUTAGE_GAPS = 0.05, 10  # an outage is longer than this share of a track, and of usual gaps


class Periods:
    """Each animal's runs from its first fix to its last, less any outage."""

    def __init__(self, tracks: Tracks) -> None:
        self._spans: dict[str, Array] = {}
        self._clocks: dict[str, object] = {}
        time, bounds = tracks.continuous_time, run_bounds(tracks.animal)
        if tracks.clock == "rows" or _restarts(tracks, time[bounds[:-1]]):
            return
        for first, end in pairwise(bounds):
            name = tracks.ids[tracks.animal[first]]
            self._spans[name] = _spans(time[first:end])
            self._clocks[name] = tracks.columns[APART][first] if APART in tracks.columns else None

    def shared(self, first: str, second: str) -> float:
        """NaN if the two have no clock in common."""
        if not self._spans or self._clocks[first] != self._clocks[second]:
            return np.nan
        (start, end), (other_start, other_end) = self._spans[first][..., None], self._spans[second]
        return float((np.minimum(end, other_end) - np.maximum(start, other_start)).clip(0).sum())


def _restarts(tracks: Tracks, starts: Array) -> bool:
    """Whether the clock may count from each animal's own start. A video's runs for all that are in it."""
    video = tracks.y_down or tracks.time_unit == "frame"
    return tracks.clock == "numbers" and not video and bool(np.isin(starts, [0, 1]).mean() > 0.5)


def _spans(time: Array) -> Array:
    """Their starts, and their ends."""
    gaps = np.diff(time)
    usual = np.median(gaps) if len(gaps) else 0
    outage = gaps > max(_OUTAGE_SHARE * gaps.sum(), _OUTAGE_GAPS * usual)
    return np.array([time[np.append(True, outage)], time[np.append(outage, True)]])
