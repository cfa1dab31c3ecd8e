"""The likelihood of the moving steps, through sufficient statistics."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial.chebyshev import chebpts1, chebvander

from wayfare.arrays import Array
from wayfare.inference.design import multiplier
from wayfare.models.langevin.gram import Columns, gram, total
from wayfare.models.langevin.kernels import (
    AWAY_X,
    BEFORE_DX,
    DX,
    GAP,
)
from wayfare.models.langevin.likelihood import DECAY, FIRST_COEFFICIENT, PHI, PUSH, PerStep
from wayfare.space.basis import Indicators

_WALL_NODES = 32


class Compressed:
    """Gaussian noise and motility by zone, at a cost that does not depend on the number of steps.

    The residual is linear in (w, phi w, g, push · falloff at some nodes), so its sum of squares is one
    sparse quadratic form. The falloff is interpolated between nodes, in the log of the distance to the wall.
    """

    def __init__(self, steps: PerStep) -> None:
        self.steps = steps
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
        self._form = multiplier(total(parts))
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
