"""A number with its 95% interval."""

from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array


class Estimate(NamedTuple):
    low: float
    estimate: float
    high: float

    @classmethod
    def of(cls, draws: Array, estimate: float | None = None) -> "Estimate":
        """The estimate is the median unless it is given."""
        low, median, high = np.quantile(draws, [0.025, 0.5, 0.975]).tolist()
        return cls(low, median if estimate is None else estimate, high)
