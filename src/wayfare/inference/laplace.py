"""The Gaussian approximation that every sampler move is built on, and the search for its centre."""

import math
from collections.abc import Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import add
from typing import NamedTuple

import numpy as np
from scipy import optimize, sparse

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.inference.cholesky import Cholesky, Envelope
from wayfare.inference.design import multiplier
from wayfare.inference.posterior import Posterior

_MAX_ENTRIES = 50_000_000
_MOST_DENSE = 200  # coordinates for which a dense product is quicker than the sparse factor
_MOST_MEASURED = 120  # scalars along which a rough information matrix is corrected


class Stretched(NamedTuple):
    """A Cholesky factor whose white coordinates are stretched along some orthonormal directions."""

    factor: "Cholesky | Stretched"
    directions: Array  # (count, size)
    by: Array

    def colour(self, white: Array) -> Array:
        return self.factor.colour(_stretch(white, self.directions, self.by))

    def whiten(self, gradient: Array) -> Array:
        return _stretch(self.factor.whiten(gradient), self.directions, self.by)


def _stretch(white: Array, directions: Array, by: Array) -> Array:
    return white + ((by - 1) * (directions @ white)) @ directions


class Laplace:
    """The posterior's non-Gaussian factor, expanded to second order round a point.

    Given several points, it averages the expansion over them, which suits a skewed posterior better.
    The fields' priors are kept exact, so one expansion serves every value of their hyperparameters.
    If the likelihood's information is rough, it is corrected by what is measured at `psi`.
    """

    def __init__(self, posterior: Posterior, psi: Array, *points: Array) -> None:
        self.posterior, self.centre = posterior, np.mean(points, axis=0)
        self.value, self.gradient = (
            np.mean(parts, axis=0) for parts in zip(*map(posterior, points), strict=True)
        )
        some = points[:: math.ceil(len(points) / 8)]
        information = reduce(add, map(posterior.information, some)) / len(some)
        matrices = posterior.field_matrices()
        self.layout = Envelope.of(sparse.csr_array(sum(map(abs, matrices), abs(information))))
        if self.layout.bounds[-1] > _MAX_ENTRIES:
            raise InputError(
                f"The surfaces are too fine to fit in memory: their {posterior.size:,} coefficients need "
                f"matrices of {8e-9 * self.layout.bounds[-1]:.1f} GB each. Use a wider knot spacing."
            )
        self._information = self.layout.pack(information)
        self._slots = [self.layout.slots(matrix) for matrix in matrices]
        stacked = sparse.vstack([sparse.csr_array((0, posterior.size)), *matrices], format="csr")
        self._by_each_matrix = multiplier(stacked)
        self._stretches: list[tuple[Array, Array]] = []
        if posterior.is_rough:
            self._stretches = [self._measure(self.given(psi), information, some[::2])]

    def _measure(
        self, rough: "Conditional", information: sparse.csr_array, points: Sequence[Array]
    ) -> tuple[Array, Array]:
        """The true curvature, along each scalar both alone and with all that it is correlated with."""
        count = min(len(self.posterior.scalars), _MOST_MEASURED)
        spanning = list(np.eye(count, self.posterior.size))
        spanning += list(information[:count].toarray()) if count < self.posterior.size else []
        basis = np.linalg.qr(np.transpose([rough.factor.whiten(row) for row in spanning]))[0].T
        nudges = [1e-3 * rough.factor.colour(np.array(white)) for white in basis]
        slopes = np.zeros((len(basis) + 1, self.posterior.size))
        for z in points:
            slopes += [rough.at(z + nudge)[1] for nudge in (0 * z, *nudges)]
        curvature = np.nan_to_num((slopes[0] - slopes[1:]) @ basis.T) / (1e-3 * len(points))
        sizes, axes = np.linalg.eigh((curvature + curvature.T) / 2)
        return axes.T @ basis, np.maximum(np.abs(sizes), 0.01) ** -0.5

    def widened(self, centre: Array, directions: Array, by: Array) -> "Laplace":
        """With its mode moved to `centre`, and stretched along some white directions."""
        other = copy(self)
        other.centre, other.gradient = centre, np.zeros(len(centre))
        other._stretches = [*self._stretches, (directions, by)]
        return other

    def prior_slope(self, weights: Array, z: Array) -> Array:
        """The gradient of the fields' log prior."""
        return -weights @ self._by_each_matrix(z).reshape(len(weights), len(z))

    def given(self, psi: Array) -> "Conditional":
        weights, log_prior = self.posterior.field_prior(psi)
        entries = self._information.copy()
        for weight, (slots, values) in zip(weights, self._slots, strict=True):
            entries[slots] += weight * values
        factor: Cholesky | Stretched
        factor = exact = self.layout.factor(entries)
        slope = self.prior_slope(weights, self.centre)
        to_mode = factor.whiten(self.gradient + slope)
        constant = log_prior - 0.5 * exact.log_det
        evidence = constant + 0.5 * (slope @ self.centre + to_mode @ to_mode)
        for directions, by in self._stretches:  # they hold for one psi, so they must not move the mode
            factor, to_mode = Stretched(factor, directions, by), _stretch(to_mode, directions, 1 / by)
        return Conditional(
            self, self.posterior, psi, weights, factor, to_mode, constant - self.value, evidence
        )


@dataclass(frozen=True)
class Conditional:
    """The posterior given psi, in white coordinates u: those that the approximation makes standard normal."""

    laplace: Laplace
    posterior: Posterior  # the expansion's, but for any latent variables
    psi: Array
    weights: Array
    factor: Cholesky | Stretched
    to_mode: Array  # from the centre of the expansion, in white coordinates
    constant: float
    log_evidence: float  # the approximate log density of psi

    def position(self, u: Array) -> Array:
        return self.laplace.centre + self.factor.colour(u + self.to_mode)

    def positions(self, white: Array) -> Array:
        if len(self.to_mode) > _MOST_DENSE:
            return np.array([self.position(u) for u in white])
        return self.laplace.centre + (white + self.to_mode) @ self.axes

    @cached_property
    def axes(self) -> Array:
        return np.array([self.factor.colour(unit) for unit in np.eye(len(self.to_mode))])

    def __call__(self, u: Array) -> tuple[float, Array]:
        """The exact joint log density of (psi, u), and its gradient by u."""
        return self.at(self.position(u))

    def at(self, z: Array) -> tuple[float, Array]:
        value, gradient = self.posterior(z)
        slope = self.laplace.prior_slope(self.weights, z)
        return value + 0.5 * float(slope @ z) + self.constant, self.factor.whiten(gradient + slope)

    def value(self, z: Array) -> float:
        """The same density at a position, without the gradient."""
        return self.posterior.value(z) + self.fields_term(z)

    def fields_term(self, z: Array) -> float:
        """What the log density adds to the posterior's `value`."""
        prior = 0.5 * float(self.laplace.prior_slope(self.weights, z) @ z) if len(self.weights) else 0.0
        return prior + self.constant


@np.errstate(all="ignore")
def find_mode(posterior: Posterior) -> Conditional:
    """Alternate between z's mode given psi and psi's approximate mode, expanding afresh each time."""
    z, psi = posterior.start()
    for attempt in range(40):
        laplace = Laplace(posterior, psi, z)
        if attempt and len(psi):
            psi = _best_hyper(laplace, psi)
        conditional = laplace.given(psi)
        u, gain = _climb(conditional)
        if gain < (0.05 if posterior.is_rough else 0.5) and (attempt or not len(psi)):
            break
        z = conditional.position(u)
    return conditional


def _best_hyper(laplace: Laplace, psi: Array) -> Array:
    def loss(trial: Array) -> float:
        return np.nan_to_num(-laplace.given(trial).log_evidence, nan=np.inf, posinf=np.inf, neginf=np.inf)

    bounds = [(value - 3, value + 3) for value in psi]  # as far as one expansion can be trusted
    options = {"eps": 1e-4, "gtol": 0.05, "maxiter": 5 if laplace.layout.is_costly else 100}
    return optimize.minimize(loss, psi, method="L-BFGS-B", bounds=bounds, options=options).x


def _climb(conditional: Conditional) -> tuple[Array, float]:
    """Newton's step, halved until it gains, then L-BFGS. Returns the best u and its gain over the centre."""
    start, u = conditional.value(conditional.laplace.centre), np.zeros(len(conditional.to_mode))
    for _ in range(50):
        if conditional.value(conditional.position(u)) >= start:
            break
        u = (u - conditional.to_mode) / 2

    def loss(trial: Array) -> tuple[float, Array]:
        value, gradient = conditional(trial)
        return (start - value, -gradient) if np.isfinite(value) else (1e10, np.zeros_like(trial))

    best = optimize.minimize(loss, u, jac=True, method="L-BFGS-B", options={"maxfun": 25, "gtol": 0.01})
    return best.x, -best.fun
