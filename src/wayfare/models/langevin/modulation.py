"""The effects of terms on each step's motility and friction."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from wayfare.arrays import Array, Index, distinct_rows
from wayfare.compiling import kernel
from wayfare.inference.design import multiplier
from wayfare.models.terms.regression import Regressors

Columns = tuple[Array, Index | None, Index]  # of a design: values, pieces, and the columns of each piece


@kernel
def persistence(phi: float, effect: Array) -> Array:
    """phi is 1 - beta Δ, and the effect adds to the logit of beta Δ / 2."""
    ratio = np.exp(effect) * (1 - phi)
    return (1 + phi - ratio) / (1 + phi + ratio)


class Modulation:
    """Two regressions, on log motility and on friction, whose coefficients follow each other."""

    def __init__(self, regressions: Sequence[Regressors], order: Index) -> None:
        """Steps are taken in this `order`, and those with equal covariates share a level."""
        self._regressions, self._rows = regressions, regressions[0].rows[order]
        keys = [covariate.level[self._rows] for own in regressions for covariate in own.covariates]
        self._level, example = distinct_rows(keys, len(order))
        design = sparse.block_diag([own.matrix(self._rows[example]) for own in regressions], format="csr")
        self._forward, self._backward, self.size = (
            multiplier(design),
            multiplier(design.T.tocsr()),
            design.shape[1],
        )

    def _by_level(self, phi: float, coefficients: Array) -> tuple[Array, Array]:
        on_motility, on_friction = self._forward(coefficients).reshape(2, -1)
        return -on_motility, persistence(phi, on_friction)

    def __call__(self, phi: float, coefficients: Array) -> tuple[Array, Array]:
        """What each step adds to its log slowness, and its phi."""
        added, own = self._by_level(phi, coefficients)
        return added.take(self._level), own.take(self._level)

    def pull_back(
        self, phi: float, coefficients: Array, by_added: Array, by_own: Array
    ) -> tuple[float, Array]:
        """Turn gradients by those into the gradients by phi and by the coefficients."""
        if not self.size:
            return by_own.sum(), coefficients
        by_friction = np.bincount(self._level, by_own) * (self._by_level(phi, coefficients)[1] ** 2 - 1) / 2
        by_effects = np.concatenate([-np.bincount(self._level, by_added), by_friction])
        return 2 * by_friction.sum() / (phi**2 - 1), self._backward(by_effects)

    def columns(self, which: int, steps: slice, factor: Array, first: int) -> list[Columns]:
        """One regression's design on these steps, times a factor (axes, steps), if all start at `first`."""
        own, found = self._regressions[which], []
        first += which * self._regressions[0].size
        for covariate, places in zip(own.covariates, own.places, strict=True):
            level = covariate.level[self._rows[steps]]
            values = factor[:, None] * covariate.values[level].T
            by_level = covariate.columns is not None
            found.append(
                (
                    values,
                    level if by_level else None,
                    first + (places[covariate.columns] if by_level else places),
                )
            )
        return found
