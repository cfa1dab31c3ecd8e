"""The true times of frames whose clock was rounded, as 0.008, 0.017, 0.025 are at 120 a second."""

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Mask
from wayfare.tracks.numbers import as_ungrouped

_HEAD, _FEWEST = 2000, 20  # rows that tell whether the clock may be rounded, and frames that prove it
_HARMLESS = 0.04  # rounding of up to this share of a frame breaks no burst


def unrounded(time: Array, kept: Mask, frames: pd.Series | None) -> Array:
    """The times on an even beat, if one beat gives every time when it is rounded; else as they are."""
    head = np.unique(time[:_HEAD][kept[:_HEAD]])
    if len(head) < 2 or not (tick := _resolution(head)):
        return time
    gaps = np.rint(np.diff(head) / tick)
    if np.median(gaps) > 1 / _HARMLESS:
        return time
    if frames is not None and _uneven(time[:_HEAD], as_ungrouped(frames.head(_HEAD)), kept[:_HEAD], tick):
        count = as_ungrouped(frames)
        if (even := _on_beat(time[kept], count[kept], tick)) is not None:
            return _placed(time, kept, even)
    short, long = np.floor(gaps[gaps <= np.median(gaps) + 1].mean()) + np.array([0, 1])
    # Whole times 1 and 2 apart are more likely missed fixes.
    if not (gaps == short).any() or not (gaps == long).any() or (short == 1 and tick == 1):
        return time
    times, place = np.unique(time[kept], return_inverse=True)
    gaps = np.rint(np.diff(times) / tick)
    if min((gaps == short).sum(), (gaps == long).sum()) < (5 if short == 1 else 2):
        return time
    single = (gaps == short) | (gaps == long)
    count = np.append(0, np.where(single, 1, np.rint(gaps / gaps[single].mean())).cumsum())
    even = _on_beat(times, count, tick)
    return time if even is None else _placed(time, kept, even[place])


def _resolution(times: Array) -> float | None:
    for tick in (1, 0.1, 0.01, 0.001, 0.0001):
        ticks = (times - np.floor(times[0])) / tick
        if np.abs(ticks - np.rint(ticks)).max() < 0.005:
            return tick
    return None


def _uneven(time: Array, count: Array, kept: Mask, tick: float) -> bool:
    even = _on_beat(time[kept], count[kept], tick)
    return even is not None and np.abs(even - time[kept]).max() > 0.01 * tick


def _on_beat(time: Array, count: Array, tick: float) -> Array | None:
    """Times that are linear in `count`, if they are within rounding of `time`. Usual rates come first."""
    if len(count) < _FEWEST or not np.isfinite(count).all() or np.ptp(count) < _FEWEST or not np.ptp(time):
        return None
    start = np.floor(time.min())
    time, centred = time - start, count - count.mean()
    rate = (centred @ centred) / (centred @ time) if centred @ time > 0 else 0
    for usual in (np.rint(rate), np.rint(rate * 1.001) / 1.001, rate):
        if usual > 0 and np.ptp(lag := time - count / usual) <= 1.05 * tick:
            middle = (lag.min() + lag.max()) / 2
            whole = np.rint((middle + start) * usual) / usual - start  # the clock may start at a frame
            return start + count / usual + (whole if np.abs(lag - whole).max() <= 1.001 * tick else middle)
    return None


def _placed(time: Array, kept: Mask, even: Array) -> Array:
    time = time.copy()
    time[kept] = even
    return time
