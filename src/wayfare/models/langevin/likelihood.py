"""The likelihood of the moving steps, step by step."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np

from wayfare.arrays import Array, Index, run_bounds
from wayfare.models.langevin import kernels
from wayfare.models.langevin.kernels import (
    BEFORE_U,
    GAP,
    HILL_U,
    INVERSE_DOF,
    NOW_U,
    OWN_PHI,
)
from wayfare.models.langevin.modulation import Modulation
from wayfare.models.terms.regression import Regressors
from wayfare.space.arena import Arena
from wayfare.space.basis import Basis, Located

# Both likelihoods take one vector: these four numbers, then the coefficients of log slowness, of the
# potential, and of the terms.
PHI, PUSH, DECAY, DOF, FIRST_COEFFICIENT = range(5)
_CHUNK = 8192  # steps whose features fit in the cache together


class Chunk(NamedTuple):
    table: Array
    steps: slice
    now: Located
    before: Located
    hill: Located


class PerStep:
    """One fused pass over the steps, for Gaussian or Student-t noise."""

    def __init__(
        self,
        step: Array,
        step_before: Array,
        now: Array,
        before: Array,
        motility: Basis,
        potential: Basis,
        arena: Arena | None,
        heavy_tails: bool,
        regressions: Sequence[Regressors],
    ) -> None:
        """Each step, the step before it (zero after a rest), and where the two began."""
        self.motility, self.potential, self.heavy_tails = motility, potential, heavy_tails
        self.n, self.slow = len(step), slice(FIRST_COEFFICIENT, FIRST_COEFFICIENT + motility.size)
        self.hill = slice(self.slow.stop, self.slow.stop + potential.size)
        places = motility.locate(now), motility.locate(before), potential.locate(before)
        gap, away = arena.nearest_wall(before) if arena else (np.zeros(self.n), np.zeros((self.n, 2)))
        self._order = order = np.lexsort([at.piece for at in places])
        self._rank, self.counts = np.argsort(order), np.ones(self.n)
        self.modulation = Modulation(regressions, order)
        self.size = self.hill.stop + self.modulation.size
        self.effects = slice(self.hill.stop, self.size)
        local = [axis for at in places for axis in (at.u, at.v)]
        self.table = np.array([row[order] for row in (*step.T, *step_before.T, *local, *away.T, gap)])
        self._piece = np.array([at.piece[order] for at in places])
        self.bounds = run_bounds(*self._piece)
        self._run_pieces = self._piece[:, self.bounds[:-1]].T.copy()

    def weighted(self, weights: Array) -> "PerStep":
        other = copy(self)
        other.counts = weights.take(self._order)
        return other

    def by_level(self, y: Array) -> Array:
        return self.modulation(y[PHI], 1 / y[DOF] if self.heavy_tails else 0.0, y[self.effects])

    def _arguments(
        self, y: Array, own: Array
    ) -> tuple[Array, Index, Index, Array, Array, Array, Array, float]:
        falloff = np.multiply(self.table[GAP], -y[DECAY])
        return (
            self.table,
            self._run_pieces,
            self.bounds,
            self.motility.polynomials(y[self.slow]),
            self.potential.polynomials(y[self.hill] / self.potential.spacing),
            np.exp(falloff, out=falloff),
            own,
            y[PUSH],
        )

    def log_density(self, y: Array) -> Array:
        own = self.modulation.per_step(self.by_level(y))
        log_w, misfit = kernels.step_terms(*self._arguments(y, own))
        if self.heavy_tails:
            misfit = (1 / own[INVERSE_DOF] + 2) * np.log1p(misfit * own[INVERSE_DOF])
        return np.take(self.log_likelihood(log_w, misfit, 1), self._rank)

    def __call__(self, y: Array) -> tuple[float, Array]:
        own = self.by_level(y)
        by_slowness, by_hill, each, (log_w, *by_walls) = kernels.step_sums(
            *self._arguments(y, self.modulation.per_step(own)), self.counts
        )
        if self.heavy_tails:
            np.multiply(np.log(each[0], out=each[0]), self.counts, out=each[0])
        log_spread, by_added, by_phi, squares = self.modulation.per_level(each)
        misfit, by_log_dof, by_friction = squares.sum(), 0 * squares, by_phi * (own[OWN_PHI] ** 2 - 1) / 2
        if self.heavy_tails:
            dof = 1 / own[INVERSE_DOF]
            misfit, by_log_dof = (dof + 2) @ log_spread, 0.5 * (squares - dof * log_spread)
        gradient = (
            [2 * by_friction.sum() / (y[PHI] ** 2 - 1), *by_walls, by_log_dof.sum() / y[DOF]],
            self.motility.pull_back(by_slowness),
            self.potential.pull_back(by_hill) / self.potential.spacing,
            self.modulation.pull_back([-by_added, by_friction, by_log_dof]),
        )
        return self.log_likelihood(log_w, misfit, self.counts.sum()), np.concatenate(gradient)

    @staticmethod
    def log_likelihood(log_w: Any, misfit: Any, count: float) -> Any:
        return 2 * log_w - 0.5 * misfit - count * np.log(2 * np.pi)

    def chunks(self) -> Iterator[Chunk]:
        for start in range(0, self.n, _CHUNK):
            table, pieces = self.table[:, start : start + _CHUNK], self._piece[:, start : start + _CHUNK]
            rows = zip(pieces, (NOW_U, BEFORE_U, HILL_U), strict=True)
            yield Chunk(
                table,
                slice(start, start + _CHUNK),
                *(Located(piece, table[u], table[u + 1]) for piece, u in rows),
            )
