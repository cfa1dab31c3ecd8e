"""The columns that are neither ID, time nor place."""

from typing import Any

import pandas as pd

from wayfare.arrays import Index
from wayfare.tracks.cells import sample
from wayfare.tracks.fixes import Fixes
from wayfare.tracks.numbers import as_covariate


def covariates(fixes: Fixes, order: Index) -> dict[str, Any]:
    columns = {}
    for name, column in fixes.table.frame.items():
        if len(sample(column, 100)):
            values = as_covariate(column, fixes.table.decimal)[order]
            unused = isinstance(values, pd.Categorical) and len(order) < len(column)
            if not pd.isna(values).all():
                columns[name] = values.remove_unused_categories() if unused else values
    return columns
