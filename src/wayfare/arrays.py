"""Array types, and the grouping of rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array = NDArray[np.float64]
Complex = NDArray[np.complex128]
Index = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

HUGE = 1e20  # a number beyond this stands for "no value", as the largest float does in some files


def run_starts(*keys: NDArray[Any]) -> Mask:
    """Whether each row differs from the one before in any key. The first row does."""
    starts = np.zeros(len(keys[0]), bool)
    starts[:1] = True
    for key in keys:
        starts[1:] |= key[1:] != key[:-1]
    return starts


def run_bounds(*keys: NDArray[Any]) -> Index:
    """Where each run of equal rows starts, and then where the last one ends."""
    return np.append(np.flatnonzero(run_starts(*keys)), len(keys[0]))


def spread_stretches(n: int, size: int, pieces: int = 25) -> Index:
    """About `size` of n rows, in stretches spread evenly; or all, if there are not many more."""
    if n < 1.5 * size:
        return np.arange(n)
    starts = np.linspace(0, n - size // pieces, pieces).astype(np.int64)
    return (starts[:, None] + np.arange(size // pieces)).ravel()


def distinct_rows(codes: Iterable[Index | Mask], n: int) -> tuple[Index, Index]:
    """Number the distinct rows of a table given as columns of codes, none negative.

    Returns each row's number, and one row that has each number.
    """
    key, span = np.zeros(n, np.int64), 1
    for code in codes:
        levels = int(code.max(initial=0)) + 1
        if span * levels >= 2**62:
            key, span = pd.factorize(key)[0], n
        key *= levels
        key += code
        span *= levels
    number, distinct = pd.factorize(key)
    example = np.empty(len(distinct), np.int64)
    example[number] = np.arange(n)
    return number, example
