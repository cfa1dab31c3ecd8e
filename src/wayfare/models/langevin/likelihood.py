"""The likelihood of the moving steps: step by step, or through sufficient statistics."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander
from scipy import sparse

from wayfare.arrays import Array, Index, run_bounds
from wayfare.inference.design import Design, multiplier
from wayfare.models.langevin import kernels
from wayfare.models.langevin.kernels import (
    AWAY_X,
    BEFORE_DX,
    BEFORE_U,
    DX,
    GAP,
    HILL_U,
    INVERSE_DOF,
    NOW_U,
    OWN_PHI,
)
from wayfare.models.langevin.modulation import Columns, Modulation
from wayfare.models.terms.regression import Regressors
from wayfare.space.arena import Arena
from wayfare.space.basis import Basis, Indicators, Located

# Both likelihoods take one vector: these four numbers, then the coefficients of log slowness, of the
# potential, and of the terms.
PHI, PUSH, DECAY, DOF, FIRST_COEFFICIENT = range(5)
_CHUNK = 8192  # steps whose features fit in the cache together
_WALL_NODES = 32
_LINKED = 6  # the longest step, in knot spacings, whose two ends the information matrix links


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

    def _by_level(self, y: Array) -> Array:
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
        own = self.modulation.per_step(self._by_level(y))
        log_w, misfit = kernels.step_terms(*self._arguments(y, own))
        if self.heavy_tails:
            misfit = (1 / own[INVERSE_DOF] + 2) * np.log1p(misfit * own[INVERSE_DOF])
        return np.take(self.log_likelihood(log_w, misfit, 1), self._rank)

    def __call__(self, y: Array) -> tuple[float, Array]:
        own = self._by_level(y)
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

    def information(self, y: Array) -> sparse.csr_array:
        """Fisher's information, with each step's location part weighted by its observed curvature.

        To keep it banded, motility is treated as the same at both ends of a very long step.
        """
        parts, slow_columns, first = [], self.slow.start + self.motility.columns, self.effects.start
        own = self.modulation.per_step(self._by_level(y))
        for table, steps, now, before, hill in self.chunks():
            counts, (added, phi, inverse_dof) = self.counts[steps], own[:, steps]
            values, values_before = self.motility.values(now), self.motility.values(before)
            w = np.exp(added + self.motility.combine(y[self.slow], now, values))
            w_before = np.exp(added + self.motility.combine(y[self.slow], before, values_before))
            slopes = self.potential.slopes(hill)
            carried = table[BEFORE_DX : BEFORE_DX + 2] * w_before
            off_wall = table[AWAY_X : AWAY_X + 2] * np.exp(-y[DECAY] * table[GAP])
            drift = y[PUSH] * off_wall - self.potential.combine(y[self.hill], hill, slopes)
            mean = phi * carried + drift
            squared = ((table[DX : DX + 2] * w - mean) ** 2).sum(axis=0)
            far = np.hypot(*table[BEFORE_DX : BEFORE_DX + 2]) > _LINKED * self.motility.spacing
            values_now = np.where(far, values_before, values)
            location = [
                (
                    np.stack(
                        [
                            -carried * (1 - phi**2) / (1 - y[PHI] ** 2),
                            -off_wall,
                            y[PUSH] * table[GAP] * off_wall,
                        ],
                        axis=1,
                    ),
                    None,
                    np.arange(3),
                ),
                (mean[:, None] * values_now, np.where(far, before.piece, now.piece), slow_columns),
                ((-phi * carried)[:, None] * values_before, before.piece, slow_columns),
                (slopes, hill.piece, self.hill.start + self.potential.columns),
                *self.modulation.columns(0, steps, -drift, first),
                *self.modulation.columns(1, steps, carried * (1 - phi**2) / 2, first),
            ]
            # Of the noise's log scale; of that with log dof; and what is left of log dof's own.
            scale, shared = (
                4 / (1 + 4 * inverse_dof),
                4 * inverse_dof / ((1 + 2 * inverse_dof) * (1 + 4 * inverse_dof)),
            )
            left = np.maximum(2 * inverse_dof * shared - shared**2 / scale, 0)

            def by_log_dof(factor: Array, steps: slice = steps) -> list[Columns]:
                return [
                    (factor[None, None] / y[DOF], None, np.array([DOF])),
                    *self.modulation.columns(2, steps, factor[None], first),
                ]

            spread = [
                (values[None], now.piece, slow_columns),
                *self.modulation.columns(0, steps, -np.ones((1, len(w))), first),
                *by_log_dof(shared / scale),
            ]
            parts += [
                gram(location, self.size, counts * (1 + 2 * inverse_dof) / (1 + inverse_dof * squared) ** 2),
                gram(spread, self.size, counts * scale),
                gram(by_log_dof(np.ones(len(w))), self.size, counts * left),
            ]
        return sum(parts[1:], parts[0])


def gram(blocks: list[Columns], size: int, weights: Array | None = None) -> sparse.csr_array:
    """Σ xᵀx over steps and axes. A block of x is (values (axes, k, steps), pieces, columns by piece)."""
    bounds = run_bounds(
        np.zeros(blocks[0][0].shape[2], bool), *(piece for _, piece, _ in blocks if piece is not None)
    )
    first = bounds[:-1]
    columns = np.hstack(
        [np.tile(by, (len(first), 1)) if piece is None else by[piece[first]] for _, piece, by in blocks]
    )
    return Design(np.concatenate([values for values, _, _ in blocks], axis=1), columns, bounds, size).gram(
        weights
    )


class Compressed:
    """Gaussian noise and motility by zone, at a cost that does not depend on the number of steps.

    The residual is linear in (w, phi w, g, push · falloff at some nodes), so its sum of squares is one
    sparse quadratic form. The falloff is interpolated between nodes, in the log of the distance to the wall.
    """

    def __init__(self, steps: PerStep) -> None:
        self.steps, self.information = steps, steps.information
        motility, potential = steps.motility, steps.potential
        farthest = steps.table[GAP].max()
        self._nodes: Array
        self._nodes, interpolate = _wall_nodes(farthest) if farthest else (np.empty(0), None)
        self._starts = np.cumsum([0, motility.size, motility.size, potential.size, len(self._nodes)])
        parts = []
        for table, _, now, before, hill in steps.chunks():
            blocks: list[Columns] = [
                (table[DX : DX + 2, None] * motility.values(now), now.piece, motility.columns),
                (
                    -table[BEFORE_DX : BEFORE_DX + 2, None] * motility.values(before),
                    before.piece,
                    self._starts[1] + motility.columns,
                ),
                (potential.slopes(hill), hill.piece, self._starts[2] + potential.columns),
            ]
            if interpolate:
                blocks.append(
                    (
                        -table[AWAY_X : AWAY_X + 2, None] * interpolate(table[GAP]),
                        None,
                        np.arange(*self._starts[3:]),
                    )
                )
            parts.append(gram(blocks, self._starts[-1]))
        self._form = multiplier(sum(parts[1:], parts[0]))
        self._counts = sum(np.bincount(chunk.now.piece, minlength=motility.size) for chunk in steps.chunks())

    @staticmethod
    def pays(steps: PerStep) -> bool:
        """Whether the form exists, and is smaller than the steps."""
        return (
            not (steps.heavy_tails or steps.modulation.size)
            and isinstance(steps.motility, Indicators)
            and steps.n > 10 * len(steps.bounds)
        )

    def __call__(self, y: Array) -> tuple[float, Array]:
        steps, (_, lagged, hill, wall, _) = self.steps, self._starts
        slowness, falloff = np.exp(y[steps.slow]), np.exp(-y[DECAY] * self._nodes)
        linear = np.concatenate([slowness, y[PHI] * slowness, y[steps.hill], y[PUSH] * falloff])
        pull = self._form(linear)
        off_wall = pull[wall:] * falloff
        gradient = np.empty(len(y))
        gradient[:FIRST_COEFFICIENT] = (
            -(pull[lagged:hill] @ slowness),
            -off_wall.sum(),
            y[PUSH] * (off_wall @ self._nodes),
            0,
        )
        gradient[steps.slow] = 2 * self._counts - (pull[:lagged] + y[PHI] * pull[lagged:hill]) * slowness
        gradient[steps.hill] = -pull[hill:wall]
        return steps.log_likelihood(self._counts @ y[steps.slow], pull @ linear, steps.n), gradient


def _wall_nodes(farthest: float) -> tuple[Array, Callable[[Array], Array]]:
    """Distances to the wall, and a function that gives their Chebyshev weights (nodes, n) at n others."""
    knee, span = farthest / 300, np.log1p(300)
    points = chebpts1(_WALL_NODES)
    to_nodes = np.linalg.inv(chebvander(points, _WALL_NODES - 1)).T

    def weights(gap: Array) -> Array:
        return to_nodes @ chebvander(2 * np.log1p(gap / knee) / span - 1, _WALL_NODES - 1).T

    return knee * np.expm1((points + 1) * span / 2), weights
