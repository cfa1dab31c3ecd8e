"""A posterior to sample, the sample that results, and the quick one that the mode gives."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.inference.diagnostics import MAX_SURFACE_R_HAT, Diagnostics
from wayfare.inference.laplace import find_mode
from wayfare.inference.planning import plan_at
from wayfare.inference.posterior import Posterior, Quantity

Derive = Callable[[Mapping[str, Quantity]], dict[str, Quantity]]


@dataclass(frozen=True)
class Target:
    label: str
    posterior: Posterior
    # By field: a matrix that turns its coefficients into the values that must converge.
    watched: Mapping[str, sparse.sparray] = field(default_factory=dict)
    derive: Derive | None = None  # further quantities to report, from those sampled

    def report(self, natural: Array) -> dict[str, Quantity]:
        """Draws by name. An angle's lie within π of its mean direction, so they summarise like any others."""
        named = self.posterior.named(natural)
        named |= self.derive(named) if self.derive else {}
        for name, (angles, unit, circular) in named.items():
            if circular:
                turned = np.exp(1j * angles)
                mean = np.angle(turned.mean())
                centred = mean + np.angle(turned * np.exp(-1j * mean))
                named[name] = Quantity(centred - math.tau * round(centred.mean() / math.tau), unit)
        return named


@dataclass(frozen=True)
class Sample:
    draws: Array  # (chains, draws, len(posterior.natural))
    named: dict[str, Quantity]
    diagnostics: Diagnostics  # of the single numbers among them
    surface_r_hat: dict[str, float]
    iterations: int
    divergences: int

    @property
    def converged(self) -> bool:
        surfaces = all(value <= MAX_SURFACE_R_HAT for value in self.surface_r_hat.values())
        return surfaces and bool(self.diagnostics.passed().all())


def approximate(target: Target, seed: np.random.SeedSequence, chains: int, draws: int) -> Sample:
    """Draws from the Laplace approximation at the mode. They have no diagnostics."""
    rng, posterior = np.random.default_rng(seed), target.posterior
    if posterior.likelihood.latent:
        raise InputError(
            f"Coupled {target.label} cannot be summed out, so there is no mode to stop at. Sample them."
        )
    plan = plan_at(find_mode(posterior), rng)
    found = []
    for i in range(chains * draws):
        if i % max(chains * draws // (40 if plan.mode.laplace.layout.is_costly else 100), 1) == 0:
            given = plan.mode.laplace.given(plan.hyper.draw(1, rng)[0]) if posterior.hyper else plan.mode
        found.append(posterior.natural(given.position(rng.standard_normal(posterior.size)), given.psi))
    named = target.report(natural := np.reshape(found, (chains, draws, -1)))
    return Sample(natural, named, Diagnostics(*np.full((3, numbers(named).shape[2]), np.nan)), {}, 0, 0)


def numbers(named: Mapping[str, Quantity]) -> Array:
    return np.stack([quantity.draws for quantity in named.values() if quantity.draws.ndim == 2], axis=-1)
