"""Stretches that were filled in along a straight line."""

import numpy as np

from wayfare.arrays import Array, Index, Mask, run_bounds, run_starts
from wayfare.tracks.screen.path import norm, upper

_CHANCE, _LEAST = 1e-8, 1e-5  # a run is filled in if less likely than the first; no fix is, than the second
_EXCESS = 20  # and so is a lone fix, if there are this many times more of them than chance gives
_FEWEST_BENDS = 10


def filled(animal: Index, time: Array, places: Array, rounding: float, bend: float) -> Mask:
    """Fixes that lie evenly between their neighbours, to within rounding, more exactly than chance allows.

    `bend`, times a step's squared length, is how far a line that is straight on another map may be off here.
    """
    found = np.zeros(len(time), bool)
    steps = np.diff(places, axis=0)
    lengths = np.where(run_starts(animal)[1:], 0, norm(steps))
    usual = upper(lengths, 0.5)
    rounding = max(rounding, usual / 1000)  # scaling or projecting hides the decimals that were written
    moves, gaps = lengths > max(3 * rounding, usual / 100), np.diff(time)
    inner = (
        np.flatnonzero(moves[:-1] & moves[1:] & (gaps[:-1] < 3 * gaps[1:]) & (gaps[1:] < 3 * gaps[:-1])) + 1
    )
    slack = 1.5 * rounding + np.minimum(bend * lengths[inner], 0.01) * lengths[inner]
    miss = _off_line(time, places, inner - 1, inner, inner + 1) / slack
    if (straight := miss <= 1).all() or not straight.any():
        return found

    # The longer the steps, the less likely is a fix on the line, so each class of length is judged apart.
    length_class = np.searchsorted(np.quantile(lengths[inner], [0.5, 0.75]), lengths[inner])
    recurs = norm(steps[inner] - steps[inner - 2]) <= 3 * rounding
    bounds = run_bounds(inner[straight] - np.arange(straight.sum()))
    starts, counts = bounds[:-1], np.diff(bounds)
    surprise = np.zeros(len(inner))
    for own in (length_class == k for k in range(3)):
        chance = _chance(miss[own & ~straight], recurs[own & ~straight])
        lone = (own[straight] & (counts == 1).repeat(counts)).sum()
        surprise[own] = (
            np.inf if lone > max(_EXCESS * chance * own.sum(), 2) else -np.log(max(chance, _LEAST))
        )
    unlikely = np.add.reduceat(surprise[straight], starts) > -np.log(_CHANCE)

    fixes = inner[straight]
    before, after = (fixes[starts] - 1).repeat(counts), (fixes[bounds[1:] - 1] + 1).repeat(counts)
    allowed = slack[straight] + bend * norm(places[after] - places[before]) ** 2
    on_chord = np.logical_and.reduceat(_off_line(time, places, before, fixes, after) <= allowed, starts)
    found[fixes] = (unlikely & on_chord).repeat(counts)
    return found


def _chance(misses: Array, recurs: Mask) -> float:
    """That a true fix lies on the line: from near misses or, on a lattice, from how often steps recur."""
    if len(misses) < _FEWEST_BENDS:
        return 1.0
    return min(max(0.1 / np.quantile(misses, 0.1) ** 2, recurs.mean()), 0.5)


def _off_line(time: Array, places: Array, before: Index, fix: Index, after: Index) -> Array:
    """How far each fix is from where two others would put it, by time or by row, whichever is nearer."""
    start = places[before]
    offset, chord = places[fix] - start, places[after] - start
    shares = (time[fix] - time[before]) / (time[after] - time[before]), (fix - before) / (after - before)
    return np.minimum(*(norm(offset - share[:, None] * chord) for share in shares))


def rounding_of(values: Array) -> float:
    """The last decimal place that most of these coordinates were written with, up to 1; 0 if none shows."""
    for places in range(8):
        scaled = values * 10.0**places
        if (np.abs(scaled - np.rint(scaled)) < max(1e-8 * 10.0**places, 1e-4)).mean() > 0.5:
            return 10.0**-places
    single = np.array_equal(values, values.astype(np.float32))
    return 1e-7 * float(np.abs(values).max()) if single else 0.0
