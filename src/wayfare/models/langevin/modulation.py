"""The effects of terms on each step's motility, friction and degrees of freedom."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from wayfare.arrays import Array, Index, distinct_rows
from wayfare.compiling import kernel
from wayfare.inference.design import multiplier
from wayfare.models.langevin.gram import Columns
from wayfare.models.langevin.kernels import persistence
from wayfare.models.terms.regression import Regressors

_persistence = getattr(persistence, "py_func", persistence)  # for arrays, NumPy is quicker


class Modulation:
    """Regressions on log motility, on friction and on log dof, whose coefficients follow each other."""

    def __init__(self, regressions: Sequence[Regressors], order: Index) -> None:
        """Steps are taken in this `order`, and those with equal covariates share a level."""
        self._regressions, self._rows = regressions, regressions[0].rows[order]
        keys = [covariate.level[self._rows] for own in regressions for covariate in own.covariates]
        level, example = distinct_rows(keys, len(order))
        design = sparse.block_diag([own.matrix(self._rows[example]) for own in regressions], format="csr")
        self._forward, self._backward = multiplier(design), multiplier(design.T.tocsr())
        self._level, self._levels, self.size = level.astype(np.uint32), len(example), design.shape[1]

    def __call__(self, phi: float, inverse_dof: float, coefficients: Array) -> Array:
        """For each level: what is added to log slowness, phi, and 1 / dof."""
        motility, friction, dof = self._forward(coefficients).reshape(3, -1)
        return np.array([-motility, _persistence(phi, np.exp(friction)), inverse_dof * np.exp(-dof)])

    def per_step(self, by_level: Array) -> Array:
        return _spread(by_level, self._level)

    def per_level(self, by_step: Array) -> Array:
        """The sums of four rows."""
        return (
            _sums(by_step, self._level, self._levels).T if self._levels > 1 else by_step.sum(axis=1)[:, None]
        )

    def pull_back(self, by_effects: Sequence[Array]) -> Array:
        return self._backward(np.concatenate(by_effects))

    def columns(self, which: int, steps: slice, factor: Array, first: int) -> list[Columns]:
        """One regression's design on these steps, times a factor (axes, steps), if all start at `first`."""
        own, found = self._regressions[which], []
        first += sum(earlier.size for earlier in self._regressions[:which])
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


@kernel
def _spread(by_level: Array, level: Index) -> Array:
    by_step = np.empty((3, len(level)))
    for row in range(3):
        for i in range(len(level)):
            by_step[row, i] = by_level[row, level[i]]
    return by_step


@kernel
def _sums(by_step: Array, level: Index, levels: int) -> Array:
    sums = np.zeros((levels, 4))
    for i in range(len(level)):
        for row in range(4):
            sums[level[i], row] += by_step[row, i]
    return sums
