"""The convergence rule."""

from dataclasses import dataclass

import numpy as np

from wayfare.arrays import Array

MIN_ESS, MAX_R_HAT, MAX_SURFACE_R_HAT = 400, 1.01, 1.05


@dataclass(frozen=True)
class Diagnostics:
    """Rank-normalised split R-hat and effective sample sizes (Vehtari et al. 2021), per quantity."""

    r_hat: Array
    ess_bulk: Array
    ess_tail: Array

    @classmethod
    def of(cls, draws: Array) -> "Diagnostics":
        """draws: (chains, draws, quantities)."""
        from arviz_stats.base import array_stats

        with np.errstate(all="ignore"):
            bulk = array_stats.ess(draws, 0, 1, method="bulk")
            tail = array_stats.ess(draws, 0, 1, method="tail", prob=(0.05, 0.95))
        return cls(r_hat(draws), bulk, tail)

    def passed(self) -> np.ndarray:
        return (self.r_hat <= MAX_R_HAT) & (self.ess_bulk >= MIN_ESS) & (self.ess_tail >= MIN_ESS)


def r_hat(draws: Array, method: str = "rank") -> Array:
    """A lone chain is judged by its two halves."""
    from arviz_stats.base import array_stats

    if len(draws) == 1:
        half = draws.shape[1] // 2
        draws = draws[:, : 2 * half].reshape(2, half, -1)
    with np.errstate(all="ignore"):
        return array_stats.rhat(draws, 0, 1, method=method)
