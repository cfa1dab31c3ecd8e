"""Sums of squares and products of a design that comes in blocks of columns."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from wayfare.arrays import Array, Index, run_bounds
from wayfare.inference.design import Design

# Values, (axes, k, steps); each step's piece, or None if all have the same columns; and the columns by piece.
Columns = tuple[Array, Index | None, Index]
_SHORT_RUN = 5  # steps with the same columns, below which a general sparse product is quicker


def gram(blocks: list[Columns], size: int, weights: Array | None = None) -> sparse.sparray:
    """Σ weight · xᵀx over steps and axes."""
    values = np.concatenate([values for values, _, _ in blocks], axis=1)
    axes, width, steps = values.shape
    bounds = run_bounds(np.zeros(steps, bool), *(piece for _, piece, _ in blocks if piece is not None))
    first = bounds[:-1]
    columns = np.hstack(
        [np.tile(by, (len(first), 1)) if piece is None else by[piece[first]] for _, piece, by in blocks]
    )
    if steps >= _SHORT_RUN * len(first):
        return Design(values, columns, bounds, size).gram(weights)
    scaled = (values if weights is None else values * np.sqrt(weights)).transpose(2, 0, 1).ravel()
    entries = (
        scaled,
        columns.repeat(axes * np.diff(bounds), axis=0).ravel(),
        width * np.arange(axes * steps + 1),
    )
    design = sparse.csr_array(entries, shape=(axes * steps, size))
    return design.T.tocsr() @ design


def total(parts: Sequence[sparse.sparray]) -> sparse.csr_array:
    """By halves, so that no entry is copied once for every part."""
    half = len(parts) // 2
    return total(parts[:half]) + total(parts[half:]) if half else sparse.csr_array(parts[0])
