"""A polynomial that stands in for a smooth, slow map of the plane, once it is shown to match."""

from collections.abc import Callable

import numpy as np

from wayfare.arrays import Array

_BLOCK = 16_384  # points at a time, to stay in the processor's cache


def interpolated(
    exact: Callable[[Array, Array], tuple[Array, Array]], u: Array, v: Array, within: float
) -> Array | None:
    """`exact(u, v)` as two columns, or None if no polynomial is `within` reach of it over the points' box."""
    low, high = np.array([[u.min(), v.min()], [u.max(), v.max()]])
    if not np.isfinite([low, high]).all():
        return None
    middle, half = (high + low) / 2, np.maximum(high - low, 1e-9) / 2
    nodes = np.cos(
        np.linspace(0, np.pi, 40)
    )  # many more than the degree, so the fit's misses measure its error
    a, b = (grid.ravel() for grid in np.meshgrid(nodes, nodes))
    truth = np.column_stack(exact(middle[0] + half[0] * a, middle[1] + half[1] * b))
    if not np.isfinite(truth).all():
        return None
    for degree in (3, 5, 8, 12, 17):
        i, j = np.nonzero(np.add.outer(*[np.arange(degree + 1)] * 2) <= degree)
        design = a[:, None] ** i * b[:, None] ** j
        weights = np.linalg.lstsq(design, truth)[0]
        if np.abs(design @ weights - truth).max() < within / 2:
            break
    else:
        return None
    result = np.empty((len(u), 2))
    for start in range(0, len(u), _BLOCK):
        block = slice(start, start + _BLOCK)
        a, b = (u[block] - middle[0]) / half[0], (v[block] - middle[1]) / half[1]
        for axis in (0, 1):
            rows = [weights[i == power, axis] for power in range(degree + 1)]
            result[block, axis] = _horner([_horner(list(row), b) for row in rows], a)
    return result


def _horner(coefficients: list[Array], x: Array) -> Array:
    """Elementwise, so that equal points give equal results and a step of zero stays zero."""
    total = np.zeros_like(x) + coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total *= x
        total += coefficient
    return total
