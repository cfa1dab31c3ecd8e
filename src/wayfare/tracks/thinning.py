"""Dropping fixes that are too fast, or too frequent. Neither moves a fix or makes one up."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index, Mask, run_bounds, run_starts
from wayfare.errors import InputError


def within_speed(
    animal: Index, time: Array, xy: Array, limit: float, length: Callable[[Array, Array], Array]
) -> Mask:
    """Which sorted fixes to keep. At each step that is too fast, the fewest fixes go, from one side of it."""
    kept = np.ones(len(time), bool)
    bounds = run_bounds(animal)

    def speed(a: Index, b: Index) -> Array:
        a, b = np.broadcast_arrays(a, b)
        return length(xy[a], xy[b]) / np.abs(time[b] - time[a])

    def cost(anchor: int, side: Index, whole: bool) -> tuple[float, float]:
        """How many fixes of a side must go before one is in reach of the anchor, and the speed then."""
        speeds = speed(np.array([anchor]), side)
        if (fits := speeds <= limit).any():
            return int(fits.argmax()), speeds[fits.argmax()]
        return len(side) if whole else np.inf, limit

    ends = np.flatnonzero(~run_starts(animal))
    for end in ends[speed(ends - 1, ends) > limit]:
        if not (kept[end] and kept[end - 1]):
            continue
        first, beyond = bounds[np.searchsorted(bounds, end, side="right") - 1 :][:2]
        reach = 8
        while True:
            low, high = max(first, end - reach), min(beyond, end + reach)
            before, after = (low + np.flatnonzero(kept[low:end]))[::-1], np.arange(end, high)
            back, on = cost(end, before, low == first), cost(end - 1, after, high == beyond)
            if min(back, on)[0] < np.inf:
                break
            reach *= 4
        kept[before[: int(back[0])] if back < on else after[: int(on[0])]] = False
    return kept


def on_beat(animal: Index, time: Array, step: float, tolerance: float) -> Mask:
    """Which sorted fixes are the nearest to each beat of a clock that all animals share."""
    gap = pd.Series(np.where(run_starts(animal), np.nan, np.diff(time, prepend=time[0])))
    own = gap.groupby(animal).transform("median").fillna(step).to_numpy()
    usual = np.median(own)
    if step < usual * (1 - tolerance):
        raise InputError(
            f"Fixes are {usual:g} apart, so resampling to {step:g} would make some up. Give a longer step."
        )
    multiple = round(step / usual) * usual
    if abs(multiple - step) > tolerance * step and (np.abs(gap / usual - 1) <= tolerance).mean() > 0.5:
        raise InputError(
            f"Fixes are {usual:g} apart, so none are {step:g} apart. Resample to a multiple of {usual:g}."
        )

    # Each unbroken stretch shifts the beats, by half an interval at most, onto its own fixes.
    own, elapsed = np.minimum(own, step), time - time.min()
    stretch = np.cumsum(~(gap <= step * (1 + tolerance)).to_numpy()) - 1
    off = elapsed - np.rint(elapsed / step) * step
    angle, near = 2 * np.pi * off / own, np.abs(off) <= own
    turn = np.arctan2(np.bincount(stretch, near * np.sin(angle)), np.bincount(stretch, near * np.cos(angle)))
    elapsed = elapsed - turn[stretch] * own / (2 * np.pi)
    beat = np.rint(elapsed / step)
    miss = np.abs(elapsed - beat * step)
    nearest = pd.Series(miss).groupby([animal, beat]).idxmin().to_numpy()
    kept = np.zeros(len(time), bool)
    kept[nearest] = miss[nearest] <= np.maximum(tolerance * step, own[nearest] / 2)
    return kept
