"""The columns that are neither ID, time nor place."""

import re
from typing import Any

import numpy as np
import pandas as pd

from wayfare.arrays import Array, Index
from wayfare.errors import InputError
from wayfare.tracks.cells import MISSING, filled_cells, says
from wayfare.tracks.fixes import Fixes
from wayfare.tracks.numbers import as_numbers, decimal_mark
from wayfare.tracks.writing import unescaped

_FEW = 20  # distinct numbers, which may be codes
_CODE = re.compile(r"[A-Za-z]{1,2}|(?=.*\d)(?=.*[A-Za-z])[\w.-]+")


def covariates(fixes: Fixes, order: Index) -> dict[str, Any]:
    columns = {}
    for name, column in fixes.table.frame.items():
        values = as_covariate(column, fixes.table.decimal)[order]
        if not pd.isna(values).all():
            unused = isinstance(values, pd.Categorical) and len(order) < len(column)
            columns[name] = values.remove_unused_categories() if unused else values
    return columns


def as_covariate(column: pd.Series, mark: str | None) -> Any:
    """Numbers if most filled cells are, unless they are codes; else categories. A DataFrame's own stay so."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        return column.array.remove_unused_categories().rename_categories(str)
    if pd.api.types.is_numeric_dtype(column):
        return as_numbers(column)
    some = filled_cells(column)
    if not some:
        return np.full(len(column), np.nan)
    if {cell.lower() for cell in some} <= {"true", "false"}:
        return np.select([says(column, True), says(column, False)], [1.0, 0.0], np.nan)
    numbers = _measurements(column, some, mark)
    return _categories(column) if numbers is None else numbers


def _measurements(column: pd.Series, some: list[str], mark: str | None) -> Array | None:
    if sum(not re.search(r"(?i)[a-df-z:/]", cell) for cell in some) <= len(some) / 2:
        return None
    try:
        numbers = as_numbers(column, decimal_mark(column) or mark)
    except InputError:  # ambiguous numbers in a column that may never be used
        return None
    unread = np.isnan(numbers)
    others = (
        [cell.strip() for cell in column.array[unread].dropna().astype("str").tolist()]
        if unread.any()
        else []
    )
    others = [cell for cell in others if cell not in MISSING]
    if others and (len(others) >= (~unread).sum() or _are_codes(numbers[~unread], set(others))):
        return None
    return numbers


def _are_codes(numbers: Array, others: set[str]) -> bool:
    """Whether numbers among other cells are codes, as in 1, 2, A or 13, 14a, and not measurements."""
    count, lettered = len(pd.unique(numbers)), any(map(_CODE.fullmatch, others))
    recur = count <= min(_FEW, len(numbers) / 3)
    return (recur or lettered) if (numbers == np.rint(numbers)).all() else (recur and lettered)


def _categories(column: pd.Series) -> pd.Categorical:
    code, values = column.astype("str").array.factorize()
    texts = [text.strip() for text in values.tolist()]
    texts = [unescaped(text) if text.startswith("'") else text for text in texts]
    categories = sorted(set(texts).difference(MISSING))
    places = {text: i for i, text in enumerate(categories)}
    place = np.array([*(places.get(text, -1) for text in texts), -1])
    return pd.Categorical.from_codes(place[code], categories, validate=False)
