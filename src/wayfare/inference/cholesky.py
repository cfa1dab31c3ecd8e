"""Cholesky factors of sparse matrices that are banded apart from a few dense rows."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import reverse_cuthill_mckee

from wayfare.arrays import Array, Index
from wayfare.compiling import inline, kernel


class Envelope(NamedTuple):
    """A layout of a symmetric matrix: each row of the lower triangle, from its first non-zero on.

    A Cholesky factor has no entry outside it, so one layout serves every matrix of a pattern.
    Rows start at the same column in fours, so that they can be factored together.
    """

    order: Index  # the original row at each position
    bounds: Index  # row i is entries[bounds[i]:bounds[i + 1]], ending on the diagonal

    @classmethod
    def of(cls, pattern: sparse.csr_array) -> "Envelope":
        """The narrowest of a few layouts, which differ in how many crowded rows go last."""
        degree = np.diff(pattern.indptr)
        cuts = {int((degree > factor * np.median(degree)).sum()) for factor in (2, 3, 5, 10, np.inf)}
        by_degree = np.argsort(-degree, kind="stable")
        layouts = (cls._with_border(pattern, by_degree[:cut]) for cut in sorted(cuts))
        return min(layouts, key=lambda layout: layout.bounds[-1])

    @classmethod
    def _with_border(cls, pattern: sparse.csr_array, border: Index) -> "Envelope":
        rest = np.setdiff1d(np.arange(pattern.shape[0]), border)
        order = np.append(rest[reverse_cuthill_mckee(pattern[rest][:, rest], symmetric_mode=True)], border)
        position, entries = np.argsort(order), pattern.tocoo()
        first = np.arange(len(order))
        np.minimum.at(first, position[entries.row], position[entries.col])
        first = np.minimum.reduceat(first, np.arange(0, len(order), 4)).repeat(4)[: len(order)]
        return cls(order, np.append(0, np.cumsum(np.arange(len(order)) - first + 1)))

    @property
    def is_costly(self) -> bool:
        """Whether a factorisation takes several milliseconds or more."""
        return bool(np.square(np.diff(self.bounds)).sum() > 1e8)

    def slots(self, matrix: sparse.coo_array) -> tuple[Index, Array]:
        """Where the matrix's non-zero entries go in the layout, and their values."""
        position = np.argsort(self.order)
        row, column = position[matrix.row], position[matrix.col]
        kept = (column <= row) & (matrix.data != 0)
        return (self.bounds[row + 1] - 1 - row + column)[kept], matrix.data[kept]

    def pack(self, matrix: sparse.sparray) -> Array:
        return np.bincount(*self.slots(matrix.tocoo()), int(self.bounds[-1])).astype(float)

    def factor(self, entries: Array) -> "Cholesky":
        """Factor packed entries in place. The log determinant is finite if they are positive definite."""
        return Cholesky(self, entries, _factor(entries, self.bounds))


class Cholesky(NamedTuple):
    """A matrix P as L Lᵀ. White vectors are in the layout's order, all others in the original one."""

    layout: Envelope
    entries: Array
    log_det: float  # of P

    def colour(self, white: Array) -> Array:
        """L⁻ᵀ white, which turns standard normal noise into a draw with precision P."""
        return _backward(self.entries, self.layout.bounds, self.layout.order, white)

    def whiten(self, gradient: Array) -> Array:
        """L⁻¹ gradient: the transpose of `colour`."""
        return _forward(self.entries, self.layout.bounds, self.layout.order, gradient)


@inline
def _dot(a: Array, i: int, b: Array, j: int, n: int) -> float:
    total = 0.0
    for k in range(np.uint64(n)):  # unsigned indices skip the wrap-around check, and vectorise
        total += a[np.uint64(i) + k] * b[np.uint64(j) + k]
    return total


@inline
def _eliminate_four(entries: Array, bounds: Index, top: int) -> None:
    """Factor four rows as far as the first one's diagonal. Together they hide each other's latency."""
    width = bounds[top + 1] - 1 - bounds[top]
    for offset in range(width):
        j = top - width + offset
        pivot = bounds[j + 1] - 1
        n = min(offset, pivot - bounds[j])
        a, b = np.uint64(bounds[top] + offset - n), np.uint64(bounds[top + 1] + offset - n)
        c, d = np.uint64(bounds[top + 2] + offset - n), np.uint64(bounds[top + 3] + offset - n)
        above, end = np.uint64(pivot - n), np.uint64(n)
        sum_a, sum_b, sum_c, sum_d = 0.0, 0.0, 0.0, 0.0
        for k in range(end):
            sum_a += entries[a + k] * entries[above + k]
            sum_b += entries[b + k] * entries[above + k]
            sum_c += entries[c + k] * entries[above + k]
            sum_d += entries[d + k] * entries[above + k]
        for at, total in ((a + end, sum_a), (b + end, sum_b), (c + end, sum_c), (d + end, sum_d)):
            entries[at] = (entries[at] - total) * entries[pivot]


@kernel
def _factor(entries: Array, bounds: Index) -> float:
    """Leaves the reciprocal of each diagonal entry in its place."""
    log_det, size = 0.0, len(bounds) - 1
    for i in range(size):
        diagonal, in_four = bounds[i + 1] - 1, i < size - size % 4
        if in_four and i % 4 == 0:
            _eliminate_four(entries, bounds, i)
        for at in range(diagonal - i % 4 if in_four else bounds[i], diagonal):
            pivot = bounds[i - (diagonal - at) + 1] - 1
            n = min(at - bounds[i], pivot - bounds[i - (diagonal - at)])
            entries[at] = (entries[at] - _dot(entries, at - n, entries, pivot - n, n)) * entries[pivot]
        square = entries[diagonal] - _dot(entries, bounds[i], entries, bounds[i], diagonal - bounds[i])
        entries[diagonal] = 1 / np.sqrt(square)
        log_det += np.log(square)
    return log_det


@kernel
def _forward(entries: Array, bounds: Index, order: Index, vector: Array) -> Array:
    out = np.empty(len(vector))
    for i in range(len(vector)):
        n = bounds[i + 1] - 1 - bounds[i]
        out[i] = (vector[order[i]] - _dot(entries, bounds[i], out, i - n, n)) * entries[bounds[i] + n]
    return out


@kernel
def _backward(entries: Array, bounds: Index, order: Index, white: Array) -> Array:
    rest, out = white.copy(), np.empty(len(white))
    for i in range(len(white) - 1, -1, -1):
        n = bounds[i + 1] - 1 - bounds[i]
        value = rest[i] * entries[bounds[i] + n]
        out[order[i]] = value
        first, row = np.uint64(i - n), np.uint64(bounds[i])
        for k in range(np.uint64(n)):
            rest[first + k] -= value * entries[row + k]
    return out
