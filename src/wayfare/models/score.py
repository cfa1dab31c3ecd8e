"""The z statistics of social terms, for the animals as observed or as shifted in time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.compiling import kernel
from wayfare.inference.laplace import Laplace, find_mode
from wayfare.inference.posterior import Posterior
from wayfare.models.probit import Probit
from wayfare.models.terms.term import Covariate, Term

_COLLINEAR = 1e-9  # a term that keeps less of its sum of squares than this is explained by the others


@dataclass(frozen=True)
class ScoreTest:
    """Rao's score tests for adding to a regression some social terms that read the same tracks.

    The regression is fitted without them once, whatever the shift, so a shift costs a pass over the rows.
    """

    terms: Mapping[str, Term]  # by their coefficients' names
    probit: Probit
    rows: Index
    merged_row: Index
    drawn: bool = False  # whether the outcomes are hidden states, drawn from their posterior

    def prepare(self, posterior: Posterior) -> Callable[[Mapping[Term, Covariate]], Array]:
        """From covariates that take the terms' places to each term's z: shape (terms, 2).

        The first is with the other terms as observed, and the second with all of them replaced.
        """
        alone = [self._without([name], posterior) for name in self.terms]
        together = self._without(list(self.terms), posterior) if len(alone) > 1 else None

        def statistics(covariates: Mapping[Term, Covariate]) -> Array:
            values, sums = (np.zeros((len(alone), n)) for n in (len(self.rows), len(self.probit.weight)))
            for i, term in enumerate(self.terms.values()):
                level, table, _ = covariates[term]
                _gather(level, np.append(table[:, 0], 0), self.rows, self.merged_row, values[i], sums[i])
            each = [z(values[i : i + 1], sums[i : i + 1])[0] for i, z in enumerate(alone)]
            return np.column_stack([each, together(values, sums) if together else each])

        return statistics

    def _without(self, names: list[str], posterior: Posterior) -> Callable[[Array, Array], Array]:
        """The z of each of these terms given the rest of them, from their values and merged sums."""
        places, design = [posterior.places[name].start for name in names], self.probit.design
        dropped = design.values * ~np.isin(design.columns[0], places)[:, None]
        probit = Probit(design._replace(values=dropped), self.probit.sign > 0, self.probit.weight)
        reduced = Posterior(probit, posterior.scalars, posterior.fields)
        mode = find_mode(reduced)
        z = mode.position(np.zeros(reduced.size))
        slope, curvature = probit.slope_and_curvature(reduced.natural(z, mode.psi))
        factor, stretch = Laplace(reduced, mode.psi, z).given(mode.psi).factor, reduced.stretch(z)
        stretch[places] = 0
        by_row = curvature[self.merged_row]

        def statistic(values: Array, sums: Array) -> Array:
            products = _products(values, by_row)
            shared = np.array([factor.whiten(design.transpose_dot(s * curvature) * stretch) for s in sums])
            size = np.sqrt(products.diagonal())
            size[size == 0] = 1
            heights, axes = np.linalg.eigh((products - shared @ shared.T) / np.outer(size, size))
            covariance = axes / np.maximum(heights, _COLLINEAR) @ axes.T
            found = covariance @ (sums @ slope / size) / np.sqrt(covariance.diagonal())
            return found * (covariance.diagonal() * _COLLINEAR < 0.1)

        return statistic


@kernel
def _gather(level: Index, table: Array, rows: Index, merged_row: Index, values: Array, sums: Array) -> None:
    """Fill in a covariate's value at each row, and add it to its merged row's sum."""
    for k in range(len(rows)):
        values[k] = table[level[np.uint64(rows[k])]]
        sums[np.uint64(merged_row[k])] += values[k]


@kernel
def _products(values: Array, weights: Array) -> Array:
    """values diag(weights) valuesᵀ."""
    products = np.empty((len(values), len(values)))
    for i in range(len(values)):
        for j in range(i + 1):
            total = 0.0
            for k in range(len(weights)):
                total += weights[k] * values[i, k] * values[j, k]
            products[i, j] = products[j, i] = total
    return products
