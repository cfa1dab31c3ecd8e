"""Seasonal ranges: places far apart, each lived in for long, with few journeys between them."""

import math
from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array, Index, Mask

_STAY, _FEWEST_FIXES = 0.08, 4  # a shorter share of the time is an excursion
_LOOKS, _DIRECTIONS = 400, 6
_WIDEST_GAP = 0.01  # of the duration; a fix stands for no more time than this
_CORE, _CORE_WIDTH = 1 / 3, 0.86  # a share of a place's fixes, and the standard deviations that it spans
_LONG, _LONG_STEP = 0.9, 2.33  # a quantile of steps, and its standard deviations between independent fixes
_FEW_JOURNEYS = 12
_APART = 4  # standard deviations, and one more for each journey; at 5, two 95% ranges part


class Divide(NamedTuple):
    """The emptiest strip of land that has a well-used place on each side."""

    separation: float = 0.0  # of those places, in standard deviations of the wider
    crossings: int = 0  # of its own middle, in the place that has fewer
    journeys: int = 0  # between them
    share: float = 0.0  # of the time, on the less used side
    years: float = 0.0  # that the track lasts, if that is known

    @property
    def is_wide(self) -> bool:
        """Residents have patches too, so the more journeys there are, the longer they must be."""
        unseasonal = max(self.journeys - 2 * max(math.ceil(self.years), 1), 0)  # these count double
        return self.separation >= _APART + min(self.journeys + unseasonal, _FEW_JOURNEYS)

    @property
    def strength(self) -> float:
        """A wanderer also lingers here and there, but it does not keep crossing those places."""
        return self.separation * self.crossings**0.5


def even_in_time(time: Array) -> Index:
    """Some fixes, which stand for equal times as far as the gaps allow."""
    clock = np.append(0, np.minimum(np.diff(time), _WIDEST_GAP * np.ptp(time)).cumsum())
    wanted = np.linspace(0, clock[-1], min(len(time), _LOOKS))
    return np.interp(wanted, clock, np.arange(len(time))).round().astype(int)


def divide(white: Array, years: float) -> Divide:
    """The strongest in a whitened track (n, 2) that it crosses seldom, or at most monthly in its `years`."""
    angles = np.pi * np.arange(_DIRECTIONS) / _DIRECTIONS
    found = map(_divide, np.column_stack([np.cos(angles), np.sin(angles)]) @ white.T)
    seldom = [own._replace(years=years) for own in found if own.journeys <= max(_FEW_JOURNEYS, 12 * years)]
    return max(seldom, key=lambda own: (own.is_wide, own.strength), default=Divide())


def _divide(along: Array) -> Divide:
    span = max(round(_STAY * len(along)), _FEWEST_FIXES)
    if len(along) <= 3 * span:
        return Divide()
    ranked = np.sort(along)
    first = span + (ranked[2 * span : -span] - ranked[span : -2 * span]).argmax()
    middle = (ranked[first] + ranked[first + span]) / 2
    sides = along[along < middle], along[along > middle]
    if min(map(len, sides)) < span:
        return Divide()
    (low, high), widths = np.transpose([_core(side) for side in sides])
    # A den is a narrow core, but a place is at least as wide as the steps within it show.
    strides = np.sort(np.abs(np.concatenate([np.diff(side) for side in sides])))
    stride = strides[int(_LONG * (len(strides) - 1))]
    third = (high - low) / 3
    arrived = along[(along < low + third) | (along > high - third)]
    return Divide(
        (high - low) / max(widths.max() / _CORE_WIDTH, stride / _LONG_STEP, 1e-9),
        min(_changes(side > centre) for side, centre in zip(sides, (low, high), strict=True)),
        _changes(arrived > low + third),
        min(map(len, sides)) / len(along),
    )


def _core(along: Array) -> tuple[float, float]:
    """The middle and width of the narrowest strip that holds its share of these fixes."""
    ranked, span = np.sort(along), max(round(_CORE * len(along)), _FEWEST_FIXES - 1)
    widths = ranked[span:] - ranked[:-span]
    return ranked[widths.argmin()] + widths.min() / 2, widths.min()


def _changes(side: Mask) -> int:
    return int(np.count_nonzero(side[1:] != side[:-1]))
