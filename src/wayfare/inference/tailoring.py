"""Fitting a proposal to a small posterior that is far from Gaussian, from its own weighted draws.

Hundreds of points are evaluated together for the price of a few gradients, so leaps win even if most fail.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from wayfare.arrays import Array
from wayfare.inference.laplace import Conditional
from wayfare.inference.proposals import Mixture, Proposal, acceptance, importance_weights

_DOF, _POINTS = 12, 40  # of each component; and per parameter, in each round
_WARPING, _GROWING = 3, 5  # rounds of each kind


class Warp(NamedTuple):
    """Each coordinate's sinh-arcsinh transform (Jones and Pewsey 2009), which undoes skew and long tails."""

    centre: Array
    scale: Array
    skew: Array
    power: Array

    @classmethod
    def fitted(cls, points: Array, weights: Array) -> "Warp":
        """From a grid, the shapes whose quantiles follow those of the points most closely."""
        skews, powers = (own.ravel() for own in np.meshgrid(np.linspace(-1, 1, 41), np.linspace(0.5, 1, 11)))
        levels = np.array([0.01, 0.03, 0.1, 0.25, 0.5, 0.75, 0.9, 0.97, 0.99])
        shapes = cls(0 * skews, 1 + 0 * skews, skews, powers).undo(ndtri(levels)[:, None])
        found = np.quantile(points, levels, axis=0, weights=weights, method="inverted_cdf")
        offsets = shapes - shapes.mean(axis=0)
        slopes = found.T @ offsets / np.vecdot(offsets.T, offsets.T)
        best = (slopes * offsets.std(axis=0)).argmax(axis=1)
        scale = slopes[np.arange(len(best)), best]
        return cls(found.mean(axis=0) - scale * shapes.mean(axis=0)[best], scale, skews[best], powers[best])

    def apply(self, points: Array) -> tuple[Array, Array]:
        """With the log of the Jacobian."""
        standard = (points - self.centre) / self.scale
        warped = np.sinh(self.power * np.arcsinh(standard) - self.skew)
        ratios = np.log((1 + warped**2) / (1 + standard**2))
        return warped, 0.5 * ratios.sum(axis=1) + np.log(self.power / self.scale).sum()

    def undo(self, warped: Array) -> Array:
        return self.centre + self.scale * np.sinh((np.arcsinh(warped) + self.skew) / self.power)


@dataclass(frozen=True)
class Tailored:
    """Points u for which `origin + u @ axes` is a mixture, once it is warped."""

    origin: Array
    axes: Array
    warp: Warp
    mixture: Mixture

    @classmethod
    def fitted(cls, origin: Array, axes: Array, points: Array, weights: Array) -> "Tailored":
        """With one component, whose scale is drawn towards the correlations that standard normal u gives."""
        warp = Warp.fitted(placed := origin + points @ axes, weights)
        warped, unit = warp.apply(placed)[0], axes / np.linalg.norm(axes, axis=0)
        trust = 1 / (1 + len(origin) * (weights @ weights))
        spread = trust * np.atleast_2d(np.cov(warped.T, aweights=weights)) + (1 - trust) * unit.T @ unit
        return cls(origin, axes, warp, Mixture.single(weights @ warped, np.linalg.cholesky(spread), _DOF))

    def _warped(self, points: Array) -> tuple[Array, Array]:
        return self.warp.apply(self.origin + points @ self.axes)

    def refitted(self, points: Array, weights: Array) -> "Tailored":
        warped, mixture = self._warped(points)[0], self.mixture
        for _ in range(2):
            mixture = mixture.refitted(warped, weights, 6 * len(self.origin))
        return replace(self, mixture=mixture)

    def covering(self, points: Array) -> "Tailored":
        """With further components at these points."""
        return replace(self, mixture=self.mixture.joined_at(self._warped(points)[0]))

    @cached_property
    def _inverse(self) -> Array:
        scale = np.linalg.norm(self.axes, axis=0)
        return np.linalg.inv(self.axes / scale) / scale[:, None]

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return (self.warp.undo(self.mixture.draw(count, rng)) - self.origin) @ self._inverse

    def log_density(self, points: Array) -> Array:
        warped, jacobian = self._warped(points)
        return self.mixture.log_density(warped) + jacobian


@np.errstate(all="ignore")
def tailor(
    mode: Conditional,
    proposal: Proposal,
    sore: Array,
    effort: int,
    log_density: Callable[[Array], Array],
    rng: np.random.Generator,
) -> tuple[Proposal, float]:
    """A better proposal, and about how often it is accepted.

    The first rounds find the warp. Each later one adds a component where the weight was highest (Raftery and
    Bao 2010), starting with the `sore` points at which chains have stuck.
    """
    origin, rates = mode.position(np.zeros(mode.posterior.size)), []
    rounds: list[tuple[Array, Array]] = []
    for warping in [True] * _WARPING * (effort == 1) + [False] * _GROWING:
        if isinstance(proposal, Tailored) and not warping:
            proposal = proposal.covering(sore)
        points = proposal.draw(_POINTS * effort * (len(origin) + 5), rng)
        weights = importance_weights(log_density(points) - proposal.log_density(points))
        rates.append(acceptance(weights))
        if sum(rates) < 0.01 * len(rates) * (len(rates) > 1) or not rates[-1]:
            return proposal, 0.0
        sore = points[[weights.argmax()]]
        # No one point counts for much; and an early round, only as far as its weights are even.
        weights = np.minimum(weights, np.sort(weights)[-math.isqrt(len(weights)) if warping else -5])
        worth = weights.sum() / (weights @ weights) / len(weights) if warping else 1
        rounds = [*rounds[-3:], (points, worth * weights)]
        points, weights = map(np.concatenate, zip(*rounds, strict=True))
        kept = weights > 0.02 * weights.mean()
        found = points[kept], weights[kept] / weights[kept].sum()
        if warping or not isinstance(proposal, Tailored):
            proposal = Tailored.fitted(origin, mode.axes, *found)
        else:
            proposal = proposal.refitted(*found)
        if rates[-1] > 0.65 and effort == 1:
            return proposal, rates[-1]
    return proposal, float(np.mean(rates[-3:]))
