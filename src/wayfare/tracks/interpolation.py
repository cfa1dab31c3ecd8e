"""Polynomials that stand in for a smooth, slow map of the plane, wherever they are shown to match it."""

from collections.abc import Callable

import numpy as np
from numpy.polynomial import chebyshev

from wayfare.arrays import Array, run_bounds
from wayfare.tracks.threads import in_parallel

Map = Callable[[Array, Array], tuple[Array, Array]]
_BLOCK = 32_768  # points at a time, to stay in the processor's cache
_ORDER, _TILES = 12, 15
_NODES = chebyshev.chebpts1(_ORDER)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_NODES, _ORDER - 1))
_TO_POWERS = np.array(
    [np.pad(chebyshev.cheb2poly(row), (0, _ORDER - 1 - i)) for i, row in enumerate(np.eye(_ORDER))]
).T
_DEGREE = np.add.outer(np.arange(_ORDER), np.arange(_ORDER))


def interpolate(exact: Map, u: Array, v: Array, within: float, out: Array) -> None:
    """Write `exact(u, v)`, true to `within`, into two columns, which may be `u` and `v` themselves.

    A box too wide for one polynomial is cut into tiles.
    """
    box = np.array([[u.min(), v.min()], [u.max(), v.max()]])
    if _over_box(exact, u, v, box, within, out):
        return
    size = np.ptp(box, axis=0).max() / _TILES
    if not 0 < size < np.inf:
        out[:, 0], out[:, 1] = exact(u, v)
        return
    tile = ((u - box[0, 0]) / size).astype(np.uint8) * (_TILES + 1) + ((v - box[0, 1]) / size).astype(
        np.uint8
    )
    order = np.argsort(tile, kind="stable")
    for rows in np.split(order, run_bounds(tile[order])[1:-1]):
        a, b = u[rows], v[rows]
        box, part = np.array([[a.min(), b.min()], [a.max(), b.max()]]), np.empty((len(rows), 2))
        out[rows, 0], out[rows, 1] = part.T if _over_box(exact, a, b, box, within, part) else exact(a, b)


def _over_box(exact: Map, u: Array, v: Array, box: Array, within: float, out: Array) -> bool:
    """Use the Chebyshev series, cut where the rest cannot add up to `within`, if it dies away in time."""
    if len(u) < 4 * _ORDER**2 or not np.isfinite(box).all():
        return False
    middle, half = box.mean(axis=0), np.maximum(np.ptp(box, axis=0), 1e-9) / 2
    truth = np.array(
        exact(*np.meshgrid(middle[0] + half[0] * _NODES, middle[1] + half[1] * _NODES, indexing="ij"))
    )
    if not np.isfinite(truth).all():
        return False
    series = _TO_SERIES @ truth @ _TO_SERIES.T
    degree = next((d for d in range(1, _ORDER - 1) if np.abs(series[:, d < _DEGREE]).sum() < within), None)
    if degree is None:
        return False
    powers = _TO_POWERS @ np.where(degree < _DEGREE, 0, series) @ _TO_POWERS.T

    def fill(start: int) -> None:
        block = slice(start, start + _BLOCK)
        a, b = (u[block] - middle[0]) / half[0], (v[block] - middle[1]) / half[1]
        for axis, weights in enumerate(powers):
            # Horner's rule, elementwise, so that equal points give equal results and no step is made up.
            total, row = np.full(len(a), weights[degree, 0]), np.empty(len(a))
            for i in range(degree - 1, -1, -1):
                np.multiply(b, weights[i, degree - i], out=row)
                for j in range(degree - i - 1, 0, -1):
                    row += weights[i, j]
                    row *= b
                row += weights[i, 0]
                total *= a
                total += row
            out[block, axis] = total

    in_parallel(fill, range(0, len(u), _BLOCK))
    return True
