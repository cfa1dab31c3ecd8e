"""Heavy-tailed distributions to propose from. Points are rows."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.special import softmax

from wayfare.arrays import Array


class Proposal(Protocol):
    def draw(self, count: int, rng: np.random.Generator) -> Array: ...

    def log_density(self, points: Array) -> Array:
        """Up to a constant."""


@dataclass(frozen=True)
class Spherical:
    """A standard multivariate t."""

    size: int
    dof: float

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        return rng.standard_normal((count, self.size)) * np.sqrt(
            self.dof / rng.chisquare(self.dof, (count, 1))
        )

    def log_density(self, points: Array) -> Array:
        return -0.5 * (self.dof + self.size) * np.log1p(np.vecdot(points, points) / self.dof)


@dataclass(frozen=True)
class Mixture:
    """Of multivariate t distributions."""

    shares: Array
    means: Array
    roots: Array  # the Cholesky factors of their scale matrices
    dof: float

    @classmethod
    def single(cls, mean: Array, root: np.ndarray, dof: float) -> "Mixture":
        return cls(np.ones(1), mean[None], root[None], dof)

    @cached_property
    def _standard(self) -> Spherical:
        return Spherical(self.means.shape[1], self.dof)

    @cached_property
    def _whiteners(self) -> Array:
        return np.linalg.inv(self.roots).swapaxes(1, 2).astype(float, order="C")

    @cached_property
    def _log_heights(self) -> Array:
        return np.log(self.shares) - np.log(np.diagonal(self.roots, axis1=1, axis2=2)).sum(axis=1)

    def draw(self, count: int, rng: np.random.Generator) -> Array:
        each = self.means[:, None] + self._standard.draw(count, rng) @ self.roots.swapaxes(1, 2)
        return each[np.searchsorted(self.shares.cumsum()[:-1], rng.random(count)), np.arange(count)]

    def _parts(self, points: Array) -> tuple[Array, Array]:
        """By component and point: the log of its part of the density, and the white coordinates."""
        white = (points - self.means[:, None]) @ self._whiteners
        return self._log_heights[:, None] + self._standard.log_density(white), white

    def log_density(self, points: Array) -> Array:
        return np.logaddexp.reduce(self._parts(points)[0])

    def joined_at(self, points: Array) -> "Mixture":
        """Each new component has the shape of the nearest old one."""
        shares = np.append(self.shares, np.full(len(points), 0.25))
        roots = np.concatenate([self.roots, self.roots[self._parts(points)[0].argmax(axis=0)]])
        return Mixture(shares / shares.sum(), np.concatenate([self.means, points]), roots, self.dof)

    def refitted(self, points: Array, weights: Array, caution: float) -> "Mixture":
        """A step of expectation-maximisation. The present scales count as `caution` points."""
        parts, white = self._parts(points)
        owned = np.exp(parts - np.logaddexp.reduce(parts)) * weights + 1e-100
        pull = owned * (self.dof + points.shape[1]) / (self.dof + np.vecdot(white, white))
        totals, means = owned.sum(axis=1), pull @ points / pull.sum(axis=1, keepdims=True)
        offsets = points - means[:, None]
        scales = (offsets * pull[..., None]).swapaxes(1, 2) @ offsets / totals[:, None, None]
        trust = (1 / (1 + caution * np.vecdot(owned, owned) / totals**2))[:, None, None]
        scales = trust * scales + (1 - trust) * self.roots @ self.roots.swapaxes(1, 2)
        shares = 0.7 * totals / totals.sum() + 0.3 / len(totals)  # so that thin tails are well covered
        return Mixture(shares, means, np.linalg.cholesky(scales), self.dof)


def importance_weights(logs: Array) -> Array:
    return softmax(np.where(np.isfinite(logs), logs, -np.inf))


def acceptance(weights: Array) -> float:
    """How often independent proposals with these weights are accepted. It is zero if none has a density."""
    return float(np.nan_to_num(np.sort(weights) @ np.arange(2 * len(weights) - 1, 0, -2) / len(weights)))
