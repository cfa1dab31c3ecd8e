"""Quick products with sparse matrices."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy import sparse

from wayfare.arrays import Array, Index
from wayfare.compiling import kernel


class Design(NamedTuple):
    """A matrix whose rows come in runs with the same non-zero columns, so that products vectorise."""

    values: Array  # (layers, k, rows): `gram` sums over the layers, and the other products use the first
    columns: Index  # (runs, k)
    bounds: Index  # run r is rows bounds[r]:bounds[r + 1]
    size: int  # the number of columns in all

    def dot(self, x: Array) -> Array:
        """Of a vector, or of each along the last axis; as is `transpose_dot`."""
        found = _dot(self.values[0], self.columns, self.bounds, x.reshape(-1, x.shape[-1]))
        return found.reshape(*x.shape[:-1], found.shape[1])

    def transpose_dot(self, weights: Array) -> Array:
        flat = weights.reshape(math.prod(weights.shape[:-1]), weights.shape[-1])
        found = _transpose_dot(self.values[0], self.columns, self.bounds, flat, self.size)
        return found.reshape(*weights.shape[:-1], self.size)

    def gram(self, weights: Array | None = None) -> sparse.csr_array:
        """Xᵀ diag(weights) X."""
        values, *where = self.gram_entries(np.ones(self.values.shape[2]) if weights is None else weights)
        return sparse.csr_array((values, where), shape=(self.size, self.size))

    def gram_entries(self, weights: Array) -> tuple[Array, Index, Index]:
        """Its values, rows and columns. Those in the same place add up."""
        rows, columns = np.broadcast_arrays(self.columns[:, :, None], self.columns[:, None, :])
        return (
            _gram(self.values, self.bounds, weights).ravel(),
            rows.astype(np.int32).ravel(),
            columns.astype(np.int32).ravel(),
        )


def multiplier(matrix: sparse.csr_array) -> Callable[[Array], Array]:
    """x → matrix @ x, without SciPy's cost per call or the interpreter lock."""
    return partial(_multiply, matrix.data, matrix.indices.astype(np.uint32), matrix.indptr.astype(np.uint32))


@kernel
def _multiply(values: Array, columns: Index, bounds: Index, x: Array) -> Array:
    out = np.empty(len(bounds) - 1)
    for i in range(len(out)):
        total = 0.0
        for k in range(bounds[i], bounds[i + 1]):
            total += values[k] * x[columns[k]]
        out[i] = total
    return out


@kernel
def _dot(values: Array, columns: Index, bounds: Index, xs: Array) -> Array:
    out = np.zeros((len(xs), values.shape[1]))
    for j in range(len(xs)):
        for run in range(len(columns)):
            for k in range(len(values)):
                coefficient = xs[j, columns[run, k]]
                for i in range(np.uint64(bounds[run]), np.uint64(bounds[run + 1])):
                    out[j, i] += coefficient * values[k, i]
    return out


@kernel
def _transpose_dot(values: Array, columns: Index, bounds: Index, weights: Array, size: int) -> Array:
    out = np.zeros((len(weights), size))
    for j in range(len(weights)):
        for run in range(len(columns)):
            for k in range(len(values)):
                total = 0.0
                for i in range(np.uint64(bounds[run]), np.uint64(bounds[run + 1])):
                    total += weights[j, i] * values[k, i]
                out[j, columns[run, k]] += total
    return out


@kernel
def _gram(values: Array, bounds: Index, weights: Array) -> Array:
    layers, width, _ = values.shape
    out = np.zeros((len(bounds) - 1, width, width))
    for run in range(len(out)):
        for start in range(bounds[run], bounds[run + 1], 256):  # stay in the cache
            for j in range(width):
                for k in range(j + 1):
                    total = out[run, j, k]
                    for layer in range(layers):
                        for i in range(np.uint64(start), np.uint64(min(start + 256, bounds[run + 1]))):
                            total += weights[i] * values[layer, j, i] * values[layer, k, i]
                    out[run, j, k] = out[run, k, j] = total
    return out
