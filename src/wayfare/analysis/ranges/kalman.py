"""The OUF process, of which OU and independent fixes are limits: its Kalman filter and its simulator.

The process has unit variance on one axis. Its state is position, and velocity times `tau_velocity`, which
is at most `tau_position`. A `tau_velocity` of zero gives OU; with `tau_position` zero too, independence.
"""

import math

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index
from wayfare.compiling import inline, kernel

_LANES = 16  # parameter sets that are filtered together, in vector registers
_SLOTS = 1024  # gaps whose transitions are remembered


class Filter:
    """One animal's fixes, to be filtered under many sets of parameters."""

    def __init__(self, time: Array, xy: Array, error_weight: Array) -> None:
        """time: (n,) increasing. xy: (n, 2). error_weight: (n,) multiplies each fix's error variance."""
        self._gap_of, self._gaps = pd.factorize(np.diff(time, prepend=-np.inf))
        self._fixes = np.ascontiguousarray(np.column_stack([xy, error_weight]))

    def __call__(self, tau_position: Array, tau_velocity: Array, noise: Array) -> tuple[Array, Array]:
        """For each of m sets: log det K, and the (3, 3) matrix B' K⁻¹ B, where B has columns x, y and 1.

        K is the correlation matrix of the fixes, plus `noise` times the error weights on its diagonal.
        """
        sets = np.array([tau_position, tau_velocity, noise], float)
        count = sets.shape[1]
        padded = np.pad(sets, [(0, 0), (0, -count % _LANES)], mode="edge")
        sums = _filter(self._gaps, self._gap_of, self._fixes, padded)[:count]
        return sums[:, 0], sums[:, [[1, 2, 3], [2, 4, 5], [3, 5, 6]]]


def correlation(lag: Array, tau_position: Array | float, tau_velocity: Array | float) -> Array:
    """Between positions a positive `lag` apart. The arguments broadcast."""
    shaped = np.broadcast_arrays(lag, tau_position, tau_velocity)
    return _correlation(np.array(shaped, float).reshape(3, -1)).reshape(shaped[0].shape)


def simulate(time: Array, tau_position: Array, tau_velocity: Array, rng: np.random.Generator) -> Array:
    """Stationary tracks (m, n, 2), one for each of m pairs of time scales."""
    taus = np.array([tau_position, tau_velocity], float)
    shocks = rng.standard_normal((taus.shape[1], len(time), 2, 2))
    return _simulate(np.diff(time, prepend=-np.inf), taus, shocks)


@inline
def _transition(gap: float, tau_position: float, tau_velocity: float) -> tuple[float, ...]:
    """The state's transition matrix by rows, then the upper triangle of the covariance that it adds."""
    ratio = tau_velocity / tau_position if tau_velocity > 0 else 0.0
    if gap > 700 * tau_position:
        return 0.0, 0.0, 0.0, 0.0, 1.0, 0.0, ratio
    a = gap / tau_position
    lost = -math.expm1(-a)
    if tau_velocity == 0:
        return 1 - lost, 0.0, 0.0, 0.0, lost * (2 - lost), 0.0, 0.0
    b = gap / tau_velocity
    # (exp(-a) - exp(-b)) / (b - a), in a form that holds as the time scales meet
    mixed = (1 - lost) * (-math.expm1(a - b) / (b - a) if b > a else 1.0)
    position_lost, velocity_lost = lost - a * mixed, lost + b * mixed
    p, q = a + b, a * b
    if p < 0.004:  # the closed form cancels to nothing for fixes close in time
        added = 2 * p * q * (1 / 3 - p / 4 + (7 * p * p - 4 * q) / 60 - p * (p * p / 24 - q / 18))
    else:
        added = position_lost * (2 - position_lost) - q * mixed**2
    velocity_added = ratio * velocity_lost * (2 - velocity_lost) - (a * mixed) ** 2
    return (
        1 - position_lost,
        b * mixed,
        -a * mixed,
        1 - velocity_lost,
        added,
        a * p * mixed**2,
        velocity_added,
    )


@inline
def _advance(state: Array, row: int, lane: int, seen: float, step: tuple[float, ...]) -> float:
    """Move one column's state, which starts at `row`, to the next fix. Returns the innovation."""
    f00, f01, f10, f11, position_gain, velocity_gain = step
    position, velocity = state[row, lane], state[row + 1, lane]
    expected = f00 * position + f01 * velocity
    innovation = seen - expected
    state[row, lane] = expected + position_gain * innovation
    state[row + 1, lane] = f10 * position + f11 * velocity + velocity_gain * innovation
    return innovation


@kernel
def _filter(gaps: Array, gap_of: Index, fixes: Array, sets: Array) -> Array:
    """Per set: log det K and the upper triangle of B' K⁻¹ B. The first gap is infinite."""
    sums = np.zeros((sets.shape[1], 7))
    known = np.empty((min(_SLOTS, len(gaps)), 7, _LANES))
    for first in range(0, sets.shape[1], _LANES):
        held = np.full(_SLOTS, -1)
        # Rows: the covariance (0-2), the states of x, y and 1 (3-8), a product of variances (9),
        # the sums (10-15) and the noise (16). One array lets the compiler see that none overlap.
        state = np.zeros((17, _LANES))
        for lane in range(_LANES):
            state[9, lane], state[16, lane] = 1.0, sets[2, first + lane]
        for i in range(len(fixes)):
            slot = gap_of[i] % _SLOTS
            if held[slot] != gap_of[i]:
                held[slot] = gap_of[i]
                for lane in range(_LANES):
                    entries = _transition(gaps[gap_of[i]], sets[0, first + lane], sets[1, first + lane])
                    for k in range(7):
                        known[slot, k, lane] = entries[k]
            x, y, weight = fixes[i, 0], fixes[i, 1], fixes[i, 2]
            for lane in range(_LANES):
                f00, f01 = known[slot, 0, lane], known[slot, 1, lane]
                f10, f11 = known[slot, 2, lane], known[slot, 3, lane]
                p00, p01, p11 = state[0, lane], state[1, lane], state[2, lane]
                upper, lower = f00 * p00 + f01 * p01, f00 * p01 + f01 * p11
                c00 = upper * f00 + lower * f01 + known[slot, 4, lane]
                c01 = upper * f10 + lower * f11 + known[slot, 5, lane]
                c11 = f10 * (f10 * p00 + 2 * f11 * p01) + f11 * f11 * p11 + known[slot, 6, lane]
                noise = state[16, lane] * weight
                precision = 1 / (c00 + noise)
                state[0, lane] = c00 * precision * noise
                state[1, lane] = c01 * precision * noise
                state[2, lane] = c11 - c01 * c01 * precision
                step = f00, f01, f10, f11, c00 * precision, c01 * precision
                dx = _advance(state, 3, lane, x, step)
                dy = _advance(state, 5, lane, y, step)
                d1 = _advance(state, 7, lane, 1.0, step)
                state[9, lane] *= c00 + noise
                state[10, lane] += dx * dx * precision
                state[11, lane] += dx * dy * precision
                state[12, lane] += dx * d1 * precision
                state[13, lane] += dy * dy * precision
                state[14, lane] += dy * d1 * precision
                state[15, lane] += d1 * d1 * precision
            if i % 8 == 7 or i == len(fixes) - 1:  # one logarithm serves eight fixes
                for lane in range(_LANES):
                    sums[first + lane, 0] += math.log(state[9, lane])
                    state[9, lane] = 1.0
        for lane in range(_LANES):
            for k in range(6):
                sums[first + lane, 1 + k] = state[10 + k, lane]
    return sums


@kernel
def _correlation(cases: Array) -> Array:
    result = np.empty(cases.shape[1])
    for i in range(len(result)):
        result[i] = _transition(cases[0, i], cases[1, i], cases[2, i])[0]
    return result


@kernel
def _simulate(gaps: Array, taus: Array, shocks: Array) -> Array:
    xy = np.empty((len(shocks), len(gaps), 2))
    for track in range(len(shocks)):
        state = np.zeros((2, 2))
        for i in range(len(gaps)):
            f00, f01, f10, f11, q00, q01, q11 = _transition(gaps[i], taus[0, track], taus[1, track])
            sd = math.sqrt(q00)
            rest = math.sqrt(max(q11 - q01 * q01 / q00, 0.0))
            for axis in range(2):
                position, velocity = state[axis, 0], state[axis, 1]
                first, second = shocks[track, i, axis, 0], shocks[track, i, axis, 1]
                state[axis, 0] = xy[track, i, axis] = f00 * position + f01 * velocity + sd * first
                state[axis, 1] = f10 * position + f11 * velocity + q01 / sd * first + rest * second
    return xy
