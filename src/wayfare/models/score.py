"""The z statistic of a social term, for the animals as observed or as shifted in time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.compiling import kernel
from wayfare.inference.laplace import Laplace, find_mode
from wayfare.inference.posterior import Posterior
from wayfare.models.probit import Probit
from wayfare.models.terms.term import Covariate, Term


@dataclass(frozen=True)
class ScoreTest:
    """Rao's score test for adding one term to a regression that has all the others.

    That regression is fitted once, whatever the shift, so a shift costs one pass over the rows.
    """

    term: Term
    name: str
    probit: Probit
    rows: Index
    merged_row: Index
    drawn: bool = False  # whether the outcomes are hidden states, drawn from their posterior

    def prepare(self, posterior: Posterior) -> Callable[[Covariate], float]:
        """The statistic, as a function of the covariate that takes the term's place."""
        place, design = posterior.places[self.name].start, self.probit.design
        dropped = design.values * (design.columns[0] != place)[:, None]
        probit = Probit(design._replace(values=dropped), self.probit.sign > 0, self.probit.weight)
        reduced = Posterior(probit, posterior.scalars, posterior.fields)
        mode = find_mode(reduced)
        z = mode.position(np.zeros(reduced.size))
        slope, curvature = probit.slope_and_curvature(reduced.natural(z, mode.psi))
        factor, stretch = Laplace(reduced, mode.psi, z).given(mode.psi).factor, reduced.stretch(z)
        stretch[place] = 0

        def statistic(covariate: Covariate) -> float:
            values = np.append(covariate.values[:, 0], 0)
            sums, squares = _sums(
                covariate.level.astype(np.int32, copy=False), values, self.rows, self.merged_row, curvature
            )
            shared = factor.whiten(design.transpose_dot(sums * curvature) * stretch)
            variance = squares - shared @ shared
            return float(sums @ slope / np.sqrt(variance)) if variance > 1e-9 * squares else 0.0

        return statistic


@kernel
def _sums(
    level: Index, values: Array, rows: Index, merged_row: Index, curvature: Array
) -> tuple[Array, float]:
    """The covariate's sum within each merged row, and the sum of its squares weighted by curvature."""
    sums, squares = np.zeros(len(curvature)), 0.0
    for k in range(len(rows)):
        value = values[level[rows[k]]]
        sums[merged_row[k]] += value
        squares += curvature[merged_row[k]] * value * value
    return sums, squares
