"""Stretches that were filled in along a straight line."""

import numpy as np

from wayfare.arrays import Array, Index, Mask, run_bounds, run_starts
from wayfare.tracks.screen.path import norm, upper

_CHANCE = 1e-8  # a run is filled in if it is less likely than this
_EXCESS = 20  # and so is a lone fix, if there are this many times more of them than chance gives
_FEWEST_BENDS = 10


def filled(animal: Index, time: Array, places: Array, rounding: float, bend: float) -> Mask:
    """Fixes that lie evenly between their neighbours, to within rounding, more exactly than chance allows.

    `bend`, times a step's squared length, is how far a line that is straight on another map may be off here.
    """
    found = np.zeros(len(time), bool)
    steps = np.diff(places, axis=0)
    lengths = np.where(run_starts(animal)[1:], 0, norm(steps))
    moves, gaps = lengths > max(3 * rounding, upper(lengths, 0.5) / 100), np.diff(time)
    inner = (
        np.flatnonzero(moves[:-1] & moves[1:] & (gaps[:-1] < 3 * gaps[1:]) & (gaps[1:] < 3 * gaps[:-1])) + 1
    )
    slack = 1.5 * rounding + np.minimum(bend * lengths[inner], 0.01) * lengths[inner]
    miss = _off_line(time, places, inner - 1, inner, inner + 1) / slack
    if (bent := miss > 1).sum() < _FEWEST_BENDS or bent.all():
        return found

    # Chance is judged from near misses and, for positions on a lattice, from steps that recur after another.
    others = inner[bent & (inner > 1)]
    recur = norm(steps[others] - steps[others - 2]) <= 3 * rounding
    chance = min(max(0.1 / np.quantile(miss[bent], 0.1) ** 2, recur.mean()), 0.5)
    straight, slack = inner[~bent], slack[~bent]
    bounds = run_bounds(straight - np.arange(len(straight)))
    starts, counts = bounds[:-1], np.diff(bounds)
    lone_fixes_abound = (counts == 1).sum() > max(_EXCESS * chance * len(inner), 4)
    fewest = 1 if lone_fixes_abound else np.log(_CHANCE) / np.log(chance)
    before, after = (straight[starts] - 1).repeat(counts), (straight[bounds[1:] - 1] + 1).repeat(counts)
    allowed = slack + bend * norm(places[after] - places[before]) ** 2
    on_chord = np.logical_and.reduceat(_off_line(time, places, before, straight, after) <= allowed, starts)
    found[straight] = (on_chord & (counts >= fewest)).repeat(counts)
    return found


def _off_line(time: Array, places: Array, before: Index, fix: Index, after: Index) -> Array:
    """How far each fix is from where two others would put it, by time or by row, whichever is nearer."""
    start = places[before]
    offset, chord = places[fix] - start, places[after] - start
    shares = (time[fix] - time[before]) / (time[after] - time[before]), (fix - before) / (after - before)
    return np.minimum(*(norm(offset - share[:, None] * chord) for share in shares))


def rounding_of(values: Array) -> float:
    """The last decimal place that most of these coordinates were written with; at most 1."""
    for places in range(8):
        scaled = values * 10.0**places
        if (np.abs(scaled - np.rint(scaled)) < max(1e-8 * 10.0**places, 1e-4)).mean() > 0.5:
            return 10.0**-places
    single = np.array_equal(values, values.astype(np.float32))
    return float(max(np.abs(values).max() * (1e-7 if single else 1e-13), 1e-8))
