"""One Markov chain, and the plan that a posterior's chains share.

Three exact moves are built on the Laplace approximation: a leap to an independent draw from it,
a NUTS transition given psi, and a change of psi that carries the coefficients along by keeping
their white coordinates. The last is what lets smoothing parameters mix. Latent variables that
cannot be summed out are drawn afresh between moves.
"""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from wayfare.arrays import Array
from wayfare.inference import nuts
from wayfare.inference.laplace import Conditional

_LEAPS_PER_GLIDE = 40


@dataclass(frozen=True)
class StudentT:
    """A multivariate t proposal."""

    mean: Array
    root: Array  # the Cholesky factor of its scale matrix
    dof: float

    def draw(self, rng: np.random.Generator) -> Array:
        return self.mean + self.root @ _white_t((len(self.mean),), self.dof, rng)

    def log_density(self, x: Array) -> float:
        return _white_t_density(np.linalg.solve(self.root, x - self.mean), self.dof) if len(x) else 0.0


def _white_t(shape: tuple[int, ...], dof: float, rng: np.random.Generator) -> Array:
    return rng.standard_normal(shape) * np.sqrt(dof / rng.chisquare(dof, (*shape[:-1], 1)))


def _white_t_density(u: np.ndarray, dof: float) -> float:
    return -0.5 * (dof + len(u)) * math.log1p(u @ u / dof)


class Leap(NamedTuple):
    given: Conditional
    u: Array
    z: Array
    value: float
    misfit: float  # the log of its importance weight


@dataclass(frozen=True)
class Plan:
    """The approximation, a proposal for psi, and whether the two are close enough to leap by."""

    mode: Conditional
    hyper: StudentT
    leaps: bool = False
    step: float = 0.5

    def propose(self, count: int, rng: np.random.Generator) -> list["Leap"]:
        """Independent draws from the approximation, with heavier tails. They are evaluated together."""
        mode, white = self.mode, _white_t((count, self.mode.posterior.size), self._dof, rng)
        givens = [mode.laplace.given(self.hyper.draw(rng)) if len(mode.psi) else mode for _ in white]
        points = [given.position(u) for given, u in zip(givens, white, strict=True)]
        return [
            Leap(given, u, z, value := found + given.fields_term(z), value - self.log_proposal(given, u))
            for given, u, z, found in zip(givens, white, points, mode.posterior.values(points), strict=True)
        ]

    def log_proposal(self, given: Conditional, u: Array) -> float:
        return self.hyper.log_density(given.psi) + _white_t_density(u, self._dof)

    @property
    def _dof(self) -> float:
        return 6 + self.mode.posterior.size**2 / 2

    @property
    def warm_up(self) -> int:
        return _LEAPS_PER_GLIDE if self.leaps else 100


class Pause(NamedTuple):
    """Where a chain stands, without its plan, so that it is small to send."""

    rng: np.random.Generator
    step: float
    iterations: int = 0
    divergences: int = 0
    point: tuple[Array, Array, Array, float] | None = None  # psi, u, z and the log density, once it has begun
    drawn: Any = None  # the latent variables


class Chain:
    """It starts at a draw from the heavy-tailed proposal, or where it paused."""

    given: Conditional
    u: Array
    z: Array
    value: float

    def __init__(self, plan: Plan, start: np.random.Generator | Pause) -> None:
        pause = start if isinstance(start, Pause) else Pause(start, plan.step)
        self.plan, (self.rng, self.step, self.iterations, self.divergences, point, drawn) = plan, pause
        self._leaps: list[Leap] = []
        if point:
            psi, self.u, self.z, self.value = point
            posterior = plan.mode.posterior.with_likelihood(plan.mode.posterior.likelihood.given_drawn(drawn))
            self.given = replace(plan.mode.laplace.given(psi), posterior=posterior)
            return
        self._move_to(plan.mode, np.zeros(plan.mode.posterior.size), -math.inf)
        with np.errstate(all="ignore"):
            any(self._leap() for _ in range(100))

    @property
    def can_pause(self) -> bool:
        """Whether it would go on afterwards just as it would now."""
        return not self._leaps

    def pause(self) -> Pause:
        point, drawn = (self.given.psi, self.u, self.z, self.value), self.given.posterior.likelihood.drawn
        return Pause(self.rng, self.step, self.iterations, self.divergences, point, drawn)

    def draw(self) -> Array:
        return self.given.posterior.natural(self.z, self.given.psi)

    def advance(self) -> None:
        """One iteration. Chains that leap still take some NUTS transitions, to reach into long tails."""
        self.iterations += 1
        if self.plan.leaps:
            self._leap()
        if self.given.posterior.likelihood.latent:
            self._redraw_latent()
        if not self.plan.leaps or self.iterations % _LEAPS_PER_GLIDE == 0:
            self._change_hyper()
            self._glide()

    def _leap(self) -> bool:
        self._leaps = self._leaps or self.plan.propose(_LEAPS_PER_GLIDE if self.plan.leaps else 1, self.rng)
        leap = self._leaps.pop()
        accepted = self._accepts(
            leap.misfit - self.value + self.plan.log_proposal(self.given, self.u), leap.value
        )
        if accepted:
            self.given, self.u, self.z, self.value, _ = leap
        return accepted

    def _redraw_latent(self) -> None:
        posterior = self.given.posterior
        likelihood = posterior.likelihood.redrawn(self.draw()[: posterior.size], self.rng)
        self.given = replace(self.given, posterior=posterior.with_likelihood(likelihood))
        self.value = self.given.value(self.z)

    def _change_hyper(self) -> None:
        if not len(self.given.psi):
            return
        hyper = self.plan.hyper
        psi = hyper.draw(self.rng)
        self._try(psi, hyper.log_density(self.given.psi) - hyper.log_density(psi))
        nudge = hyper.root @ self.rng.standard_normal(len(psi)) * (1.7 / math.sqrt(len(psi)))
        self._try(self.given.psi + nudge, 0.0)

    def _glide(self) -> None:
        start = nuts.Point(self.u, *self.given(self.u))
        point, info = nuts.transition(self.given, start, self.step * self.rng.uniform(0.9, 1.1), self.rng)
        self._move_to(self.given, point.u, point.value)
        if self.iterations <= self.plan.warm_up:
            self.step = nuts.adapted(self.step, info, self.iterations)
        else:
            self.divergences += info.diverged

    def _try(self, psi: Array, correction: float) -> None:
        given = replace(self.given.laplace.given(psi), posterior=self.given.posterior)
        z = given.position(self.u)
        if self._accepts((value := given.value(z)) - self.value + correction, value):
            self.given, self.z, self.value = given, z, value

    def _accepts(self, log_ratio: float, value: float) -> bool:
        return bool(value < math.inf and -self.rng.standard_exponential() < log_ratio)

    def _move_to(self, given: Conditional, u: Array, value: float) -> None:
        self.given, self.u, self.z, self.value = given, u, given.position(u), value
