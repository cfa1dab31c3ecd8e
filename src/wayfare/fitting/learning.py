"""Whether the data have moved a parameter from its prior."""

import numpy as np

from wayfare.arrays import Array
from wayfare.inference.parameters import Scalar
from wayfare.inference.posterior import Posterior
from wayfare.inference.priors import constrain_each, shape_table

# The largest gap between the two distribution functions. Halving a normal's sd makes one of 0.16.
_SAME = 0.15
_GRID = np.sinh(np.linspace(-4, 4, 1201))


def unestimated(posterior: Posterior, draws: Array) -> list[str]:
    """The scalars whose posterior is still their prior. `draws` are of `posterior.natural`."""
    pooled = draws.reshape(-1, draws.shape[-1])
    columns = [*range(len(posterior.scalars)), *range(posterior.size, pooled.shape[1])]
    scalars = zip(posterior.scalars + posterior.hyper, columns, strict=True)
    return [scalar.name for scalar, column in scalars if _distance(scalar, pooled[:, column]) < _SAME]


@np.errstate(all="ignore")
def _distance(scalar: Scalar, draws: Array) -> float:
    """Kolmogorov's, from the prior, which is summed over a grid that is laid round the draws."""
    shape, ordered = scalar.shape(), np.sort(draws)
    gaps = [np.log(gap) for gap in (ordered - shape.low, shape.high - ordered) if np.isfinite(gap).all()]
    free = np.clip(gaps[0] - sum(gaps[1:]), -700, 700) if gaps else ordered  # as the samplers see it
    grid = np.median(free) + (free.std() or 1) * _GRID
    log_density = np.nan_to_num(constrain_each(grid[:, None], shape_table([shape]))[0], nan=-np.inf)
    mass = np.exp(log_density - log_density.max()) * np.gradient(grid)
    prior = np.interp(np.sort(free), grid, (np.cumsum(mass) - mass / 2) / mass.sum())
    return float(np.abs(prior - (np.arange(len(free)) + 0.5) / len(free)).max())
