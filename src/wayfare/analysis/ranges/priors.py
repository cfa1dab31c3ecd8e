"""Priors on the logarithms of a range's scales: the default family, and the user's own."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy import special

from wayfare.arrays import Array
from wayfare.errors import InputError, unknown
from wayfare.inference.priors import Prior, constrain, shape_table

SETTABLE = "tau_position", "tau_velocity", "sigma", "error"


def log_uniform(log_value: Array, low: float, high: Array | float) -> Array:
    """The density of a logarithm that is flat between two soft bounds, and falls exponentially beyond."""
    width = np.log(high / low)
    inside = special.log_expit(log_value - math.log(low)) + special.log_expit(np.log(high) - log_value)
    return inside + np.log(special.exprel(-width))


@dataclass(frozen=True, eq=False)
class LogPrior:
    """A user's prior as a log density of the logarithm, normalised so that models can be compared."""

    prior: Prior
    table: Array
    constant: float = 0.0

    @classmethod
    def of(cls, prior: Prior) -> "LogPrior":
        form = prior.form()
        if form.low > 0 or form.high < math.inf:
            raise InputError(f"A range's prior cannot have bounds, as {prior} has. Use LogNormal or Gamma.")
        table, grid = shape_table([form._replace(low=0)]), np.arange(-40, 40, 0.005)
        return cls(prior, table, float(special.logsumexp(cls(prior, table)(grid), b=0.005)))

    def __call__(self, log_value: Array) -> Array:
        return np.array([constrain(z, self.table)[0] for z in log_value[:, None].copy()]) - self.constant


def chosen(priors: Mapping[str, Prior | str], fitting_error: bool) -> dict[str, LogPrior]:
    for name in set(priors) - set(SETTABLE):
        raise unknown("parameter for a prior", name, SETTABLE)
    if "error" in priors and not fitting_error:
        raise InputError("A prior on error needs --error fit.")
    return {name: LogPrior.of(Prior.parse(prior)) for name, prior in priors.items()}
