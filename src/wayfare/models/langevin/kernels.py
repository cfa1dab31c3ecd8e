"""Array-only passes over the moving steps.

Steps are sorted into runs that read the same pieces of the surfaces, so that a run's polynomials stay
in registers and its loop vectorises. With slowness w, scaled potential g and persistence phi, the
standardised residual is

    e = d w(now) - phi d_before w(before) + ∇g(before) - push · falloff · away

Each step has its own phi, and a number `added` to log w at both its ends.
"""

from typing import Any

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.compiling import inline, kernel

Nine = tuple[float, float, float, float, float, float, float, float, float]

# The rows of a step table. U and V are local coordinates: of the motility now and a step before,
# and of the potential a step before.
DX, DY, BEFORE_DX, BEFORE_DY, NOW_U, NOW_V, BEFORE_U, BEFORE_V, HILL_U, HILL_V, AWAY_X, AWAY_Y, GAP = range(
    13
)
ADDED, OWN_PHI, INVERSE_DOF = range(3)  # the rows of the values that each step has of its own


@inline
def _load(table: Array, row: int) -> Nine:
    c, r = table, row
    return c[r, 0], c[r, 1], c[r, 2], c[r, 3], c[r, 4], c[r, 5], c[r, 6], c[r, 7], c[r, 8]


@inline
def _store(table: Array, row: int, sums: Nine) -> None:
    for k in range(9):
        table[row, k] += sums[k]


@inline
def _height(c: Nine, u: float, v: float) -> float:
    return (c[0] + v * (c[1] + v * c[2])) + u * (
        (c[3] + v * (c[4] + v * c[5])) + u * (c[6] + v * (c[7] + v * c[8]))
    )


@inline
def _slope(c: Nine, u: float, v: float) -> tuple[float, float]:
    by_u = (c[3] + v * (c[4] + v * c[5])) + 2 * u * (c[6] + v * (c[7] + v * c[8]))
    return by_u, (c[1] + u * (c[4] + u * c[7])) + 2 * v * (c[2] + u * (c[5] + u * c[8]))


@inline
def height_at(polynomials: Array, piece: int, u: float, v: float) -> float:
    return _height(_load(polynomials, piece), u, v)


@inline
def slope_at(polynomials: Array, piece: int, u: float, v: float) -> tuple[float, float]:
    return _slope(_load(polynomials, piece), u, v)


@inline
def persistence(phi: float, odds: Any) -> Any:
    """phi is 1 - beta Δ, and `odds` multiplies those of beta Δ / 2."""
    ratio = odds * (1 - phi)
    return (1 + phi - ratio) / (1 + phi + ratio)


@inline
def _add_height(s: Nine, a: float, u: float, v: float) -> Nine:
    """Add `a` times the derivative of `_height` by each coefficient."""
    b, c = a * u, a * u * u
    s2, s5, s8 = s[2] + a * v * v, s[5] + b * v * v, s[8] + c * v * v
    return s[0] + a, s[1] + a * v, s2, s[3] + b, s[4] + b * v, s5, s[6] + c, s[7] + c * v, s8


@inline
def _add_slope(s: Nine, x: float, y: float, u: float, v: float) -> Nine:
    """Add (x, y) times the derivative of `_slope` by each coefficient."""
    xv, yu = x * v, y * u
    s4, s5, s7, s8 = xv + yu, v * (xv + 2 * yu), u * (2 * xv + yu), 2 * u * v * (xv + yu)
    return (
        s[0],
        s[1] + y,
        s[2] + 2 * y * v,
        s[3] + x,
        s[4] + s4,
        s[5] + s5,
        s[6] + 2 * x * u,
        s[7] + s7,
        s[8] + s8,
    )


@inline
def _exp(x: float) -> float:
    """exp(x / 256) by its series, squared eight times, which vectorises. Good to 1e-12 for |x| < 25."""
    x /= 256
    y = 1 + x * (
        1
        + x
        * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120 + x * (1 / 720 + x * (1 / 5040 + x / 40320))))))
    )
    y *= y
    y *= y
    y *= y
    y *= y
    y *= y
    y *= y
    y *= y
    return y * y


@inline
def _residual(
    table: Array, i: int, now: Nine, before: Nine, hill: Nine, added: float, phi: float, push: float
) -> tuple[float, float, float, float, float]:
    """e, then log w now, w now and w before. `push` includes its falloff."""
    level = added + _height(now, table[NOW_U, i], table[NOW_V, i])
    w, w_before = _exp(level), _exp(added + _height(before, table[BEFORE_U, i], table[BEFORE_V, i]))
    gx, gy = _slope(hill, table[HILL_U, i], table[HILL_V, i])
    ex = table[DX, i] * w - phi * w_before * table[BEFORE_DX, i] + gx - push * table[AWAY_X, i]
    ey = table[DY, i] * w - phi * w_before * table[BEFORE_DY, i] + gy - push * table[AWAY_Y, i]
    return ex, ey, level, w, w_before


@inline
def _load_run(pieces: Index, run: int, log_slowness: Array, potential: Array) -> tuple[Nine, Nine, Nine]:
    return (
        _load(log_slowness, pieces[run, 0]),
        _load(log_slowness, pieces[run, 1]),
        _load(potential, pieces[run, 2]),
    )


@kernel
def step_terms(
    table: Array,
    pieces: Index,
    bounds: Index,
    log_slowness: Array,
    potential: Array,
    falloff: Array,
    own: Array,
    push: float,
) -> tuple[Array, Array]:
    """Each step's log w and q = |e|².

    pieces: (runs, 3), of the motility now and before, and of the potential. log_slowness, potential:
    polynomials by piece.
    """
    log_w, squares = np.empty(table.shape[1]), np.empty(table.shape[1])
    for run in range(len(pieces)):
        now, before, hill = _load_run(pieces, run, log_slowness, potential)
        for i in range(np.uint64(bounds[run]), np.uint64(bounds[run + 1])):
            ex, ey, level, _, _ = _residual(
                table, i, now, before, hill, own[ADDED, i], own[OWN_PHI, i], push * falloff[i]
            )
            log_w[i], squares[i] = level, ex * ex + ey * ey
    return log_w, squares


@kernel
def step_sums(
    table: Array,
    pieces: Index,
    bounds: Index,
    log_slowness: Array,
    potential: Array,
    falloff: Array,
    own: Array,
    push: float,
    counts: Array,
) -> tuple[Array, Array, Array, Array]:
    """Everything that the log likelihood and its gradient need, in one pass. Step i counts counts[i] times.

    With weight = (1 + 2 / dof) / (1 + q / dof), returns the gradients by both polynomials; each step's
    1 + q / dof, gradients by what is added and by phi, and weight q; and Σ log w, and the gradients by push
    and by the decay of the falloff.
    """
    by_slowness, by_potential = np.zeros(log_slowness.shape), np.zeros(potential.shape)
    log_w, by_push, by_decay = 0.0, 0.0, 0.0
    each = np.empty((4, table.shape[1]))
    for run in range(len(pieces)):
        now, before, hill = _load_run(pieces, run, log_slowness, potential)
        by_now = by_before = by_hill = (0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0)
        for i in range(np.uint64(bounds[run]), np.uint64(bounds[run + 1])):
            ex, ey, level, w, w_before = _residual(
                table, i, now, before, hill, own[ADDED, i], own[OWN_PHI, i], push * falloff[i]
            )
            q = ex * ex + ey * ey
            spread = 1 + own[INVERSE_DOF, i] * q
            weight = counts[i] * (1 + 2 * own[INVERSE_DOF, i]) / spread
            ex, ey = weight * ex, weight * ey
            along_before = w_before * (ex * table[BEFORE_DX, i] + ey * table[BEFORE_DY, i])
            off_wall = (ex * table[AWAY_X, i] + ey * table[AWAY_Y, i]) * falloff[i]
            each[0, i], each[3, i] = spread, weight * q
            log_w += counts[i] * level
            by_push += off_wall
            by_decay -= push * off_wall * table[GAP, i]
            by_level = 2 * counts[i] - w * (ex * table[DX, i] + ey * table[DY, i])
            each[1, i], each[2, i] = by_level + own[OWN_PHI, i] * along_before, along_before
            by_now = _add_height(by_now, by_level, table[NOW_U, i], table[NOW_V, i])
            by_before = _add_height(
                by_before, own[OWN_PHI, i] * along_before, table[BEFORE_U, i], table[BEFORE_V, i]
            )
            by_hill = _add_slope(by_hill, -ex, -ey, table[HILL_U, i], table[HILL_V, i])
        _store(by_slowness, pieces[run, 0], by_now)
        _store(by_slowness, pieces[run, 1], by_before)
        _store(by_potential, pieces[run, 2], by_hill)
    return by_slowness, by_potential, each, np.array([log_w, by_push, by_decay])
