"""One Markov chain, and the plan that a posterior's chains share.

Three exact moves are built on the Laplace approximation: a leap to an independent draw from it,
a NUTS transition given psi, and a change of psi that carries the coefficients along by keeping
their white coordinates. The last is what lets smoothing parameters mix.
"""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import softmax

from wayfare.arrays import Array
from wayfare.inference import nuts
from wayfare.inference.laplace import Conditional, Laplace


@dataclass(frozen=True)
class StudentT:
    """A multivariate t proposal."""

    mean: Array
    root: Array  # the Cholesky factor of its scale matrix
    dof: float

    def draw(self, rng: np.random.Generator) -> Array:
        return self.mean + self.root @ _white_t(len(self.mean), self.dof, rng)

    def log_density(self, x: Array) -> float:
        return _white_t_density(np.linalg.solve(self.root, x - self.mean), self.dof) if len(x) else 0.0


def _white_t(n: int, dof: float, rng: np.random.Generator) -> Array:
    return rng.standard_normal(n) * math.sqrt(dof / rng.chisquare(dof))


def _white_t_density(u: np.ndarray, dof: float) -> float:
    return -0.5 * (dof + len(u)) * math.log1p(u @ u / dof)


@dataclass(frozen=True)
class Plan:
    """The approximation, a proposal for psi, and whether the two are close enough to leap by."""

    mode: Conditional
    hyper: StudentT
    leaps: bool = False
    step: float = 0.5

    @classmethod
    @np.errstate(all="ignore")
    def make(cls, mode: Conditional, rng: np.random.Generator) -> "Plan":
        hyper = _match_evidence(mode.laplace, StudentT(mode.psi, 0.5 * np.eye(len(mode.psi)), 5), rng)
        pilot, misfits = Chain(cls(mode, hyper), rng), []
        for _ in range(8):
            for given, u, log_proposal in (pilot.propose() for _ in range(16)):
                misfits.append(given.value(given.position(u)) - log_proposal)
            weights = softmax(np.nan_to_num(misfits, nan=-np.inf, neginf=-np.inf))
            if not weights @ weights < 1.5 / len(weights):  # importance weights too uneven
                return cls(mode, hyper)
        return cls(mode, hyper, leaps=True)

    @np.errstate(all="ignore")
    def refined(self, rng: np.random.Generator) -> "Plan":
        """A plan without leaps, expanded round the draws of a short chain instead of the mode."""
        pilot, points = Chain(replace(self, leaps=False), rng), []
        for _ in range(50):
            pilot.advance()
            points.append(pilot.z)
        laplace = Laplace(self.mode.laplace.posterior, *points[18:])
        hyper = _match_evidence(laplace, self.hyper, rng)
        return Plan(laplace.given(hyper.mean), hyper, step=pilot.step)

    @property
    def warm_up(self) -> int:
        return 20 if self.leaps else 100


def _match_evidence(laplace: Laplace, proposal: StudentT, rng: np.random.Generator) -> StudentT:
    """Fit a proposal to psi's approximate posterior, by rounds of importance sampling."""
    psi = proposal.mean
    for _ in range(8 if len(psi) else 0):
        draws = np.array([proposal.draw(rng) for _ in range(40 * len(psi))])
        log_weights = [laplace.given(draw).log_evidence - proposal.log_density(draw) for draw in draws]
        weights = softmax(np.where(np.isfinite(log_weights), log_weights, -np.inf))
        effective, mean = 1 / (weights @ weights), weights @ draws
        trust = effective / (effective + len(psi))
        spread = trust * ((draws - mean).T * weights) @ (draws - mean)
        spread += (1 - trust) * 0.5 * proposal.root @ proposal.root.T
        proposal = StudentT(mean, np.linalg.cholesky(0.85 * spread), 7)
        if effective > 0.5 * len(draws):
            break
    return proposal


class Chain:
    """A chain's state. It starts at a draw from the heavy-tailed proposal."""

    given: Conditional
    u: Array
    z: Array
    value: float

    def __init__(self, plan: Plan, rng: np.random.Generator) -> None:
        self.plan, self.rng = plan, rng
        self.iterations = self.divergences = 0
        self.step = plan.step
        self._dof = 6 + plan.mode.laplace.posterior.size**2 / 2
        self._move_to(plan.mode, np.zeros(plan.mode.laplace.posterior.size), -math.inf)
        with np.errstate(all="ignore"):
            any(self._leap() for _ in range(100))

    def draw(self) -> Array:
        return self.plan.mode.laplace.posterior.natural(self.z, self.given.psi)

    def advance(self) -> None:
        """One iteration. Chains that leap still take some NUTS transitions, to reach into long tails."""
        self.iterations += 1
        if self.plan.leaps:
            self._leap()
        if not self.plan.leaps or self.iterations % 20 == 0:
            self._change_hyper()
            self._glide()

    def propose(self) -> tuple[Conditional, Array, float]:
        """An independent draw from the approximation, with heavier tails, and its log density."""
        plan = self.plan
        given = plan.mode.laplace.given(plan.hyper.draw(self.rng)) if len(plan.mode.psi) else plan.mode
        u = _white_t(len(self.u), self._dof, self.rng)
        return given, u, self._log_proposal(given, u)

    def _log_proposal(self, given: Conditional, u: Array) -> float:
        return self.plan.hyper.log_density(given.psi) + _white_t_density(u, self._dof)

    def _leap(self) -> bool:
        given, u, log_proposal = self.propose()
        return self._try(given, u, self._log_proposal(self.given, self.u) - log_proposal)

    def _change_hyper(self) -> None:
        if not len(self.given.psi):
            return
        hyper, laplace = self.plan.hyper, self.plan.mode.laplace
        psi = hyper.draw(self.rng)
        self._try(laplace.given(psi), self.u, hyper.log_density(self.given.psi) - hyper.log_density(psi))
        nudge = hyper.root @ self.rng.standard_normal(len(psi)) * (1.7 / math.sqrt(len(psi)))
        self._try(laplace.given(self.given.psi + nudge), self.u, 0.0)

    def _glide(self) -> None:
        start = nuts.Point(self.u, *self.given(self.u))
        point, info = nuts.transition(self.given, start, self.step * self.rng.uniform(0.9, 1.1), self.rng)
        self._move_to(self.given, point.u, point.value)
        if self.iterations <= self.plan.warm_up:
            self.step = nuts.adapted(self.step, info, self.iterations)
        else:
            self.divergences += info.diverged

    def _try(self, given: Conditional, u: Array, correction: float) -> bool:
        z = given.position(u)
        value = given.value(z)
        accepted = value < math.inf and -self.rng.standard_exponential() < value - self.value + correction
        if accepted:
            self.given, self.u, self.z, self.value = given, u, z, value
        return bool(accepted)

    def _move_to(self, given: Conditional, u: Array, value: float) -> None:
        self.given, self.u, self.z, self.value = given, u, given.position(u), value
