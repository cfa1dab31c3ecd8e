"""How alike ranges are, by the Bhattacharyya coefficient: 0 when they are apart, 1 when they are the same."""

from collections.abc import Mapping
from itertools import combinations

import numpy as np
import pandas as pd

from wayfare.analysis.ranges.animal import AnimalRange
from wayfare.analysis.ranges.density import Density
from wayfare.analysis.ranges.estimate import Estimate
from wayfare.analysis.ranges.periods import Periods
from wayfare.arrays import Array

_DRAWS, _POINTS = 1000, 3000


def overlaps(animals: Mapping[str, AnimalRange], periods: Periods) -> pd.DataFrame:
    """For each pair with ranges: the overlap of their kernel densities and of their fitted Gaussians,
    and for how long both were tracked.
    """
    densities = {name: animal.density for name, animal in animals.items() if animal.density}
    supports = {name: _support(density) for name, density in densities.items()}
    gaussians = {
        name: (animals[name].draws["centre"][:_DRAWS], animals[name].draws["covariance"][:_DRAWS])
        for name in densities
    }
    rows = []
    for pair in combinations(densities, 2):
        narrow, wide = sorted(pair, key=lambda name: animals[name].estimates["area"].estimate)
        xy, weight = supports[narrow]
        kernel = min(float(weight @ np.sqrt(densities[wide].at(xy))), 1.0)
        gaussian = Estimate.of(gaussian_overlap(*gaussians[narrow], *gaussians[wide]))
        rows.append((*pair, kernel, *gaussian, periods.shared(*pair)))
    return pd.DataFrame(rows, columns=["first", "second", "akde", *Estimate._fields, "tracked_together"])


def gaussian_overlap(centre: Array, covariance: Array, other_centre: Array, other_covariance: Array) -> Array:
    """Centres are (m, 2) and covariances (m, 2, 2)."""
    mean, (x, y) = (covariance + other_covariance) / 2, (centre - other_centre).T
    size = _determinant(mean)
    distance = (x * x * mean[:, 1, 1] - 2 * x * y * mean[:, 0, 1] + y * y * mean[:, 0, 0]) / size
    return (
        np.exp(-distance / 8)
        * (_determinant(covariance) / size * _determinant(other_covariance) / size) ** 0.25
    )


def _determinant(matrices: Array) -> Array:
    return matrices[:, 0, 0] * matrices[:, 1, 1] - matrices[:, 0, 1] ** 2


def _support(density: Density) -> tuple[Array, Array]:
    """Points and weights that integrate a function times the density's square root."""
    used = density.mass > 1e-6 * density.mass.max()
    stride = int(np.sqrt(used.sum() / _POINTS)) + 1
    some = np.s_[::stride, ::stride]
    xy, mass, used = density.centres()[some], density.mass[some], used[some]
    return xy[used], stride * np.sqrt(mass[used] / mass.sum() * density.cell_area)
