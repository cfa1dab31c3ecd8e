"""How far apart fixes are, by how far apart in time: as observed, and as fitted."""

import numpy as np
import pandas as pd

from wayfare.analysis.ranges.kalman import correlation
from wayfare.analysis.ranges.model import Fixes
from wayfare.analysis.ranges.pairs import Pairs, class_means
from wayfare.arrays import Array

_DRAWS = 1000


def variogram(fixes: Fixes, pairs: Pairs, draws: dict[str, Array]) -> pd.DataFrame:
    """Semivariance per axis. The band holds 95% of the posterior's curves, location error included."""
    moves = fixes.xy[pairs.second] - fixes.xy[pairs.first]
    count, lag, observed, error_weight = class_means(
        pairs.classes(15),
        pairs.weight,
        pairs.lag,
        np.einsum("ij,ij->i", moves, moves) / 4,
        (fixes.dop[pairs.first] ** 2 + fixes.dop[pairs.second] ** 2) / 2,
    )
    some = {name: values[:_DRAWS] for name, values in draws.items()}
    sill = np.einsum("mii->m", some["covariance"]) / 2
    curves = sill * (1 - correlation(lag[:, None], some["tau_position"], some["tau_velocity"]))
    curves += np.outer(error_weight, some["error"] ** 2)
    low, fitted, high = np.quantile(curves, [0.025, 0.5, 0.975], axis=1)
    columns = {"lag": lag, "pairs": np.rint(count).astype(int), "semivariance": observed}
    return pd.DataFrame(columns | {"fitted": fitted, "low": low, "high": high})
