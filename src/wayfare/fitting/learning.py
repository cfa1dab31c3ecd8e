"""Whether the data have moved a parameter from its prior."""

import numpy as np

from wayfare.arrays import Array
from wayfare.inference.parameters import Scalar
from wayfare.inference.priors import constrain_each, shape_table
from wayfare.inference.target import Target

# The largest gap between the two distribution functions. Halving a normal's sd makes one of 0.16.
_SAME = 0.15
_FLAT = 1e-6  # the change in log likelihood over a posterior sd
_GRID = np.sinh(np.linspace(-4, 4, 801))  # in posterior sds


@np.errstate(all="ignore")
def unestimated(target: Target, draws: Array) -> list[str]:
    """The parameters whose posterior is still their prior. `draws` are of `posterior.natural`.

    Effects that are drawn from an estimated population have no prior of their own, and are never among them.
    """
    posterior, rng = target.posterior, np.random.default_rng(0)
    after = draws.reshape(1, -1, draws.shape[-1])
    before, count = after.copy(), len(posterior.scalars)
    columns = [*range(count), *range(posterior.size, draws.shape[-1])]
    for scalar, column in zip(posterior.scalars + posterior.hyper, columns, strict=True):
        before[0, :, column] = rng.permutation(_prior_quantiles(scalar, after[0, :, column]))
    priors, posteriors = (posterior.named(natural) for natural in (before, after))
    effects = {name for field in posterior.fields for name in field.members or [field.name]}
    if target.derive:
        priors, posteriors = priors | target.derive(priors), posteriors | target.derive(posteriors)
    # A Laplace approximation can be too narrow where the likelihood is flat, so that is looked for too.
    slopes = np.array([posterior.likelihood(x[: posterior.size])[1][:count] for x in after[0, [0, -1]]])
    flat = (np.abs(slopes) * after[0, :, :count].std(axis=0) < _FLAT).all(axis=0)
    ignored = {scalar.name for scalar, level in zip(posterior.scalars, flat, strict=True) if level}
    return [
        name
        for name, own in posteriors.items()
        if name in ignored or (name not in effects and _gap(own.draws[0], priors[name].draws[0]) < _SAME)
    ]


def _prior_quantiles(scalar: Scalar, draws: Array) -> Array:
    """As many as there are draws. A prior far wider than the draws is cut short, and is still unlike them."""
    shape = scalar.shape()
    gaps = [np.log(gap) for gap in (draws - shape.low, shape.high - draws) if np.isfinite(gap).all()]
    free = np.clip(gaps[0] - sum(gaps[1:]), -700, 700) if gaps else draws  # as the samplers see it
    grid = np.median(free) + (free.std() or 1) * _GRID
    log_density, values = constrain_each(grid[:, None], shape_table([shape]))
    log_density = np.nan_to_num(log_density, nan=-np.inf)
    mass = np.exp(log_density - log_density.max()) * np.gradient(grid)
    levels = (np.arange(len(draws)) + 0.5) / len(draws)
    return np.interp(levels, (np.cumsum(mass) - mass / 2) / mass.sum(), values[:, 0])


def _gap(draws: Array, others: Array) -> float:
    """Kolmogorov's distance between two samples of one size."""
    ranks = np.searchsorted(np.sort(others), np.sort(draws))
    return float(np.abs(ranks - np.arange(len(draws))).max() / len(draws))
