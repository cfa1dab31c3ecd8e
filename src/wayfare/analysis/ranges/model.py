"""One movement model for one animal: its likelihood, its priors, and its parameters' draws.

The range's covariance is a variance times a shape of determinant 1. The centre and the variance are
integrated out, which leaves at most five parameters: two time scales, two for shape, and one for error.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from scipy import special

from wayfare.analysis.ranges.kalman import Filter
from wayfare.analysis.ranges.priors import LogPrior, log_uniform
from wayfare.arrays import Array

Error = float | Literal["fit"] | None
KINDS = ("independent", "OU", "OUF")  # by their number of time scales

_FEW_CROSSINGS = 40  # below this many, the prior is flat in crossings and not in their logarithm
_SHAPE_SCALE, _SHAPE_DEGREES = 0.5, 4
_ERROR_SHARES = 1e-6, 1.0  # the prior's bounds on location error, as a share of the range's spread


@dataclass(frozen=True, eq=False)
class Fixes:
    """One animal's fixes on a plane.

    `error` is the location error's standard deviation per axis where `dop` is 1.
    """

    time: Array
    xy: Array
    dop: Array
    error: Error = None
    priors: Mapping[str, LogPrior] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.time)

    @cached_property
    def origin(self) -> Array:
        return self.xy.mean(axis=0)

    @cached_property
    def filter(self) -> Filter:
        return Filter(self.time, self.xy - self.origin, self.dop**2)

    @cached_property
    def duration(self) -> float:
        return float(self.time[-1] - self.time[0])

    @cached_property
    def usual_dop(self) -> float:
        return float(np.median(self.dop))

    @cached_property
    def resolution(self) -> float:
        """About the shortest time scale that the schedule can show."""
        return float(np.quantile(np.diff(self.time), 0.1)) / 4


@dataclass(frozen=True)
class Sums:
    """What the likelihood needs of the fixes, for m sets of parameters and the two axes of each shape."""

    axes: Array  # (m, 2, 2) unit vectors, in rows
    stretch: Array  # (m, 2) the shape's variance along them
    log_det: Array  # (m,)
    centre: Array  # (m, 2) the best centre along the axes, from the fixes' origin
    precision: Array  # (m, 2) of that centre, at unit variance
    squares: Array  # (m,) of the residuals about it, at unit variance

    @classmethod
    def of(cls, fixes: Fixes, tau_position: Array, tau_velocity: Array, shape: Array, noise: Array) -> "Sums":
        """shape: (m, 2), the log ratio of the axes' lengths times the cosine and sine of twice their angle.

        noise: (m,), the error variance as a share of the range's.
        """
        angle = np.arctan2(shape[:, 1], shape[:, 0]) / 2
        axes = np.column_stack([np.cos(angle), np.sin(angle), -np.sin(angle), np.cos(angle)]).reshape(
            -1, 2, 2
        )
        stretch = np.exp(np.outer(np.hypot(*shape.T), [1, -1]))
        passes = 2 if noise.any() and shape.any() else 1  # only error tells the axes' filters apart
        taus = np.repeat([tau_position, tau_velocity], passes, axis=1)
        log_det, gram = fixes.filter(taus[0], taus[1], (noise[:, None] / stretch[:, :passes]).ravel())
        log_det = log_det.reshape(-1, passes).sum(axis=1) * 2 / passes
        gram = gram.reshape(-1, passes, 3, 3)
        x, y = axes[..., 0], axes[..., 1]
        cross, ones = x * gram[..., 0, 2] + y * gram[..., 1, 2], gram[..., 2, 2]
        squares = x * x * gram[..., 0, 0] + 2 * x * y * gram[..., 0, 1] + y * y * gram[..., 1, 1]
        residual = ((squares - cross**2 / ones) / stretch).sum(axis=1)
        return cls(axes, stretch, log_det, cross / ones, ones / stretch, residual)

    def log_likelihood(self, count: int, variance: Array) -> Array:
        """Of `count` fixes, at the best centre."""
        return -count * np.log(2 * np.pi * variance) - (self.log_det + self.squares / variance) / 2


def log_likelihood(
    fixes: Fixes, centre: Array, covariance: Array, tau_position: float, tau_velocity: float
) -> float:
    """The full Gaussian log density, with the first fix drawn from the stationary distribution."""
    (minor, major), directions = np.linalg.eigh(covariance)
    variance, angle = np.sqrt([minor * major]), 2 * math.atan2(*directions[::-1, 1])
    shape = math.log(major / minor) / 2 * np.array([[math.cos(angle), math.sin(angle)]])
    noise = float(fixes.error or 0) ** 2 / variance
    sums = Sums.of(fixes, np.array([tau_position]), np.array([tau_velocity]), shape, noise)
    miss = sums.axes @ (centre - fixes.origin) - sums.centre
    return (
        sums.log_likelihood(len(fixes), variance) - (sums.precision * miss**2).sum() / variance / 2
    ).item()


@dataclass(frozen=True)
class Model:
    """A point holds those that apply of: log time scales, shape, log variance over its best value, and
    the log of the error's share."""

    fixes: Fixes
    time_scales: int
    isotropic: bool

    @property
    def name(self) -> str:
        return f"{KINDS[self.time_scales]} {'isotropic' if self.isotropic else 'anisotropic'}"

    def natural(self, points: Array) -> tuple[Array, Array, Array, Array]:
        """The arguments of `Sums.of`."""
        zero, count = np.zeros(len(points)), self.time_scales
        tau_position = np.exp(points[:, 0]) if count else zero
        tau_velocity = tau_position * special.expit(points[:, 1] - points[:, 0]) if count == 2 else zero
        shape = np.zeros((len(points), 2)) if self.isotropic else points[:, count : count + 2]
        return tau_position, tau_velocity, shape, np.exp(2 * points[:, -1]) if self.fixes.error else zero

    def log_prior(self, points: Array, variance: Array) -> Array:
        fixes, own, total = self.fixes, self.fixes.priors, np.zeros(len(points))
        tau_position, tau_velocity, shape, noise = self.natural(points)
        if self.time_scales and "tau_position" in own:
            total += own["tau_position"](points[:, 0])
        elif self.time_scales:
            total += log_uniform(points[:, 0], fixes.resolution, fixes.duration / _FEW_CROSSINGS)
        if self.time_scales == 2 and "tau_velocity" in own:
            total += own["tau_velocity"](np.log(tau_velocity)) + special.log_expit(
                points[:, 0] - points[:, 1]
            )
        elif self.time_scales == 2:
            total += log_uniform(points[:, 1], fixes.resolution, tau_position)
        if not self.isotropic:
            squared = (shape**2).sum(axis=1) / _SHAPE_SCALE**2
            total -= (_SHAPE_DEGREES / 2 + 1) * np.log1p(squared / _SHAPE_DEGREES)
            total -= math.log(2 * math.pi * _SHAPE_SCALE**2)
        if "sigma" in own:
            total += own["sigma"](np.log(variance) / 2)
        if "error" in own:
            total += own["error"](np.log(noise * variance) / 2)
        # Once the user has spoken for both sigma and the error, their ratio needs no prior.
        if fixes.error and not ("sigma" in own and ("error" in own or fixes.error != "fit")):
            total += log_uniform(2 * points[:, -1], *np.square(_ERROR_SHARES)) + math.log(2)
        return total

    @property
    def _holds_variance(self) -> bool:
        """Whether a user's prior stops the variance from integrating out."""
        return self.fixes.error in (None, "fit") and bool({"sigma", "error"} & self.fixes.priors.keys())

    def _variance(self, points: Array, sums: Sums, degrees: Array | int) -> Array:
        """The squares over `degrees`, unless a stated error and its share fix the variance."""
        error = self.fixes.error
        return (
            sums.squares / degrees if error is None or error == "fit" else error**2 / self.natural(points)[3]
        )

    def _given_variance(self, points: Array, sums: Sums) -> Array:
        """The variance that a point holds; else the best, which is within a constant of integrating."""
        best = self._variance(points, sums, 2 * len(self.fixes) - 2)
        return best * np.exp(points[:, -1 - bool(self.fixes.error)]) if self._holds_variance else best

    @np.errstate(all="ignore")
    def evaluate(self, points: Array) -> tuple[Array, Sums]:
        """The log posterior, on a scale common to the models of these fixes, and the sums behind it."""
        sums = Sums.of(self.fixes, *self.natural(points))
        variance = self._given_variance(points, sums)
        value = sums.log_likelihood(len(self.fixes) - 1, variance) - np.log(sums.precision).sum(axis=1) / 2
        return _or_impossible(value + self.log_prior(points, variance)), sums

    def log_posterior(self, points: Array) -> Array:
        return self.evaluate(points)[0]

    @np.errstate(all="ignore")
    def profile(self, points: Array) -> Array:
        """The log-likelihood at the best centre and variance."""
        sums, count = Sums.of(self.fixes, *self.natural(points)), len(self.fixes)
        return _or_impossible(sums.log_likelihood(count, self._variance(points, sums, 2 * count)))

    def complete(self, points: Array, sums: Sums, rng: np.random.Generator) -> dict[str, Array]:
        """Draws of every parameter, with the variance and centre drawn given each point."""
        tau_position, tau_velocity, _, noise = self.natural(points)
        if self._holds_variance:
            variance = self._given_variance(points, sums)
        else:
            variance = self._variance(points, sums, rng.chisquare(2 * len(self.fixes) - 2, len(points)))
        scatter = np.sqrt(variance[:, None] / sums.precision) * rng.standard_normal((len(points), 2))
        return {
            "tau_position": tau_position,
            "tau_velocity": tau_velocity,
            "centre": self.fixes.origin + np.einsum("ma,mai->mi", sums.centre + scatter, sums.axes),
            "covariance": np.einsum("ma,mai,maj->mij", variance[:, None] * sums.stretch, *[sums.axes] * 2),
            "variance": variance,
            "error": np.sqrt(noise * variance),
        }

    def start(self) -> Array:
        """A point from which to climb: the best of a scan along each scale in turn."""
        fixes, scans = self.fixes, {}
        times = np.linspace(math.log(fixes.resolution), math.log(fixes.duration), 16)
        point = [times[-1], times[0]][: self.time_scales]
        if not self.isotropic:
            (xx, xy), (_, yy) = np.cov((np.diff(fixes.xy, axis=0) if self.time_scales else fixes.xy).T)
            point += [(xx - yy) / (xx + yy), 2 * xy / (xx + yy)]
        point += [0.0] * self._holds_variance
        if fixes.error == "fit":
            scans[-1] = np.log(np.geomspace(*_ERROR_SHARES, 16))
            point.append(-4.0)
        elif fixes.error:
            point.append(math.log(fixes.error / math.sqrt(fixes.xy.var(axis=0).mean())))
        best = np.array(point)
        for place, values in (dict.fromkeys(range(self.time_scales), times) | scans).items():
            trials = np.tile(best, (len(values), 1))
            trials[:, place] = values
            best = trials[self.log_posterior(trials).argmax()]
        return best


def _or_impossible(values: Array) -> Array:
    return np.where(np.isfinite(values), values, -np.inf)
