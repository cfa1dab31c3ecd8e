"""Probit regression."""

from functools import cache

import numpy as np
from scipy import sparse
from scipy.special import log_ndtr

from wayfare.arrays import Array, Mask
from wayfare.compiling import kernel
from wayfare.inference.design import Design
from wayfare.inference.likelihood import Likelihood

_LOW, _HIGH, _CELLS_PER_UNIT = -20, 10, 64  # of the table of log Φ


class Probit(Likelihood):
    """P(event) = Φ(design · x). A row counts `weight` times."""

    def __init__(self, design: Design, event: Mask, weight: Array) -> None:
        self.design, self.sign, self.weight = design, np.where(event, 1.0, -1.0), weight

    def __call__(self, x: Array) -> tuple[float, Array]:
        value, slopes = _sum_and_slopes(self.design.dot(x), self.sign, self.weight, _log_cdf_table())
        return value, self.design.transpose_dot(slopes)

    def value(self, x: Array) -> float:
        return _sum_and_slopes(self.design.dot(x), self.sign, self.weight, _log_cdf_table())[0]

    def slope_and_curvature(self, x: Array) -> tuple[Array, Array]:
        """The first derivative, and minus the second, of one row's log likelihood by its predictor."""
        predictor = self.design.dot(x)
        slope = _sum_and_slopes(predictor, self.sign, np.ones(len(predictor)), _log_cdf_table())[1]
        return slope, np.clip(slope * (slope + predictor), 0, 1)

    def information(self, x: Array) -> sparse.sparray:
        return self.design.gram(self.weight * self.slope_and_curvature(x)[1])


@cache
def _log_cdf_table() -> Array:
    """Cubic Hermite pieces of log Φ, good to 1e-10."""
    t = np.linspace(_LOW, _HIGH, (_HIGH - _LOW) * _CELLS_PER_UNIT + 1)
    value = log_ndtr(t)
    slope = np.exp(-0.5 * t**2 - value) / np.sqrt(2 * np.pi) / _CELLS_PER_UNIT
    rise, start, end = np.diff(value), slope[:-1], slope[1:]
    return np.column_stack([value[:-1], start, 3 * rise - 2 * start - end, start + end - 2 * rise])


@kernel
def _sum_and_slopes(predictor: Array, sign: Array, weight: Array, table: Array) -> tuple[float, Array]:
    """The log likelihood, and its derivative by each predictor.

    Below the table, log Φ goes on as a parabola: rows that are less likely than 1e-88 are approximate.
    """
    total, slopes = 0.0, np.empty(len(predictor))
    for i in range(len(predictor)):
        t = sign[i] * predictor[i]
        at = ((t if t < _HIGH - 1 else _HIGH - 1.0) - _LOW) * _CELLS_PER_UNIT
        at, beyond = (at, 0.0) if at > 0 else (0.0, t - _LOW)
        cell = np.int64(at)
        f, row = at - cell, np.uint64(cell)
        b, c, d = table[row, 1], table[row, 2], table[row, 3]
        slope = (b + f * (2 * c + 3 * f * d)) * _CELLS_PER_UNIT
        total += weight[i] * (table[row, 0] + f * (b + f * (c + f * d)) + beyond * (slope - 0.5 * beyond))
        slopes[i] = weight[i] * sign[i] * (slope - beyond)
    return total, slopes
