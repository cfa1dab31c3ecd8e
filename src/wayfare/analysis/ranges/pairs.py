"""Pairs of fixes, for sums over all pairs that would otherwise take quadratic time."""

from dataclasses import dataclass

import numpy as np

from wayfare.arrays import Array, Index

_ALL_UP_TO = 600  # fixes
_SEPARATIONS, _PER_SEPARATION = 160, 1500
_GOLDEN = (5**0.5 - 1) / 2  # strides by this share fall in with no duty cycle


@dataclass(frozen=True)
class Pairs:
    """Every pair of a short track, and an evenly spread sample of a long one's."""

    first: Index
    second: Index
    lag: Array
    weight: Array  # how many pairs each stands for

    @classmethod
    def of(cls, time: Array) -> "Pairs":
        count = len(time)
        if count <= _ALL_UP_TO:
            first, second = np.triu_indices(count, 1)
            return cls(first, second, time[second] - time[first], np.ones(len(first)))
        # Strata of how many rows apart two fixes are, widening geometrically.
        edges = np.unique(np.geomspace(1, count, _SEPARATIONS).round().astype(int))
        low, width = edges[:-1, None], np.diff(edges)[:, None]
        order = np.arange(_PER_SEPARATION)
        apart = low + (width * (order * _GOLDEN % 1)).astype(int)
        first = ((count - apart) * (order + 0.5) / _PER_SEPARATION).astype(int).ravel()
        second, weight = first + apart.ravel(), (width * (count - apart) / _PER_SEPARATION).ravel()
        return cls(first, second, time[second] - time[first], weight)

    def classes(self, per_decade: int) -> Index:
        """Numbers the pairs by lag, in classes of equal width on a log scale."""
        return np.rint(per_decade * np.log10(self.lag / self.lag.min())).astype(int)


def class_means(classes: Index, weight: Array, *values: Array) -> tuple[Array, ...]:
    """For each class that has pairs: its total weight, then the weighted mean of each of `values`."""
    total = np.bincount(classes, weight).astype(float)
    used = total > 0
    return total[used], *(np.bincount(classes, weight * value)[used] / total[used] for value in values)
