"""Modes, evidence and draws for a density of a few parameters that is cheapest to evaluate in batches."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from wayfare.arrays import Array, Index
from wayfare.inference.proposals import Mixture

LogDensity = Callable[[Array], Array]  # points (m, d) to values (m,)

_DEGREES = 5  # of the Student-t proposals
_STRIDES = np.sqrt([2, 3, 5, 7, 11, 13, 17])  # enough for six parameters
_STEP = 0.01  # for finite differences
_FLATTEST = 0.1  # the least curvature that is believed


@dataclass(frozen=True)
class Mode:
    point: Array
    value: float
    covariance: Array

    @property
    def log_evidence(self) -> float:
        """Laplace's approximation."""
        return self.value + 0.5 * float(np.linalg.slogdet(2 * np.pi * self.covariance)[1])


def find_mode(density: LogDensity, start: Array) -> Mode:
    """Newton's method, with each set of differences and each line search as one batch."""
    point, size = start, len(start)
    axes, (i, j) = _STEP * np.eye(size), np.triu_indices(size, 1)
    offsets = np.vstack([axes, axes[i] + axes[j]])
    for _ in range(50):
        values = density(point + np.vstack([np.zeros((1, size)), offsets, -offsets]))
        value, (ahead, behind) = float(values[0]), np.split(values[1:], 2)
        if not (size and np.isfinite(values).all()):
            return Mode(point, value, np.eye(size))
        bend = (2 * value - ahead - behind) / _STEP**2
        curvature = np.diag(bend[:size])
        curvature[i, j] = curvature[j, i] = (bend[size:] - bend[i] - bend[j]) / 2
        heights, directions = np.linalg.eigh(curvature)
        covariance = directions / np.maximum(np.abs(heights), _FLATTEST) @ directions.T
        step = covariance @ (ahead - behind)[:size] / (2 * _STEP)
        trials = point + np.outer(2.0 ** np.arange(2, -6, -0.5), step / max(1, np.abs(step).max()))
        gains = density(trials) - value
        if gains.max() > 0:
            point, value = trials[gains.argmax()], value + gains.max()
        if not gains.max() > 1e-3:
            break
    return Mode(point, value, covariance)


class Importance:
    """Adaptive multiple importance sampling (Cornuet et al. 2012), starting from a mode.

    Each round proposes from a t distribution fitted to the weighted points so far, and every point is
    weighted against the mixture of all the proposals.
    """

    def __init__(self, density: LogDensity, mode: Mode, rng: np.random.Generator) -> None:
        self._density, self._rng = density, rng
        self._next = mode.point, mode.covariance
        self._proposals: list[tuple[int, Mixture]] = []
        self._values = self._mixture = np.empty(0)
        self.points, self.weights = np.empty((0, len(mode.point))), np.empty(0)
        self.log_evidence, self.ess = mode.log_evidence, 0.0

    def extend(self, count: int) -> None:
        centre, covariance = self._next
        proposal = count, Mixture.single(centre, root := np.linalg.cholesky(covariance), _DEGREES)
        fresh = centre + _even_t(count, len(centre), self._rng) @ root.T
        earlier = [_log_proposal(fresh, *old) for old in self._proposals] or [np.full(count, -np.inf)]
        self._proposals.append(proposal)
        self.points = np.vstack([self.points, fresh])
        self._values = np.append(self._values, self._density(fresh))
        self._mixture = np.logaddexp(
            np.append(self._mixture, np.logaddexp.reduce(earlier)), _log_proposal(self.points, *proposal)
        )
        log_weights = self._values - self._mixture
        weights = np.exp(log_weights - log_weights.max())
        self.log_evidence = float(log_weights.max() + np.log(weights.sum()))
        self.weights = weights / weights.sum()
        self.ess = float(1 / (self.weights @ self.weights))

        mean = self.weights @ self.points
        seen = (self.points - mean).T * self.weights @ (self.points - mean)
        trust = self.ess / (self.ess + 10)  # a few heavy points must not collapse the proposal
        self._next = mean, trust * seen + (1 - trust) * covariance

    def draw(self, count: int) -> Index:
        """Rows of `points`, resampled evenly along the first parameter."""
        order = np.argsort(self.points[:, :1].sum(axis=1))
        return order[resample(self.weights[order], count, self._rng)]


def resample(weights: Array, count: int, rng: np.random.Generator) -> Index:
    """Systematic resampling, in random order."""
    edges = np.cumsum(weights)
    return rng.permutation(np.searchsorted(edges, (np.arange(count) + rng.random()) / count * edges[-1]))


def _even_t(count: int, size: int, rng: np.random.Generator) -> Array:
    """Multivariate t points from a randomly shifted lattice, which average better than independent ones."""
    uniform = (rng.random(size + 1) + np.outer(np.arange(count), _STRIDES[: size + 1])) % 1
    return special.ndtri(uniform[:, 1:]) * np.sqrt(_DEGREES / special.chdtri(_DEGREES, uniform[:, :1]))


def _log_proposal(points: Array, count: int, proposal: Mixture) -> Array:
    """The log of `count` times its density, with the constant, which the evidence needs."""
    size = points.shape[1]
    constant = math.lgamma((_DEGREES + size) / 2) - math.lgamma(_DEGREES / 2)
    return proposal.log_density(points) + constant + math.log(count) - size / 2 * math.log(_DEGREES * math.pi)
