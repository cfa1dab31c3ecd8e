"""One Markov chain, and the plan that a posterior's chains share.

Three exact moves are built on the Laplace approximation: a leap to an independent draw from it,
a NUTS transition given psi, and a change of psi that carries the coefficients along by keeping
their white coordinates. The last is what lets smoothing parameters mix. Latent variables that
cannot be summed out are drawn afresh between moves.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from wayfare.arrays import Array
from wayfare.inference import nuts
from wayfare.inference.laplace import Conditional
from wayfare.inference.proposals import Mixture, Proposal, Spherical

_LEAPS_PER_GLIDE = 40


class Leap(NamedTuple):
    """An independent proposal, picked by importance weight from among some tries."""

    given: Conditional
    u: Array
    z: Array
    value: float
    misfit: float  # the log of its weight
    others: float  # the log of the sum of the other tries' weights


@dataclass(frozen=True)
class Plan:
    """The approximation, proposals for psi and for the white coordinates, and how much to rely on them."""

    mode: Conditional
    hyper: Mixture
    white: Proposal
    tries: int = 0  # per leap; none if chains do not leap
    step: float = 0.5
    effort: int = 0  # how thoroughly `white` has been tailored

    @classmethod
    def of(cls, mode: Conditional, hyper: Mixture, step: float = 0.5) -> "Plan":
        size = mode.posterior.size
        return cls(mode, hyper, Spherical(size, 6 + size**2 / 2), step=step)

    def evaluate(self, white: Array, rng: np.random.Generator) -> tuple[list[Conditional], Array, Array]:
        """For many u, each with a fresh psi: the conditionals, the positions and the log densities."""
        mode = self.mode
        if not len(mode.psi):
            points = mode.positions(white)
            return [mode] * len(white), points, mode.posterior.values(points) + mode.constant
        givens = [mode.laplace.given(psi) for psi in self.hyper.draw(len(white), rng)]
        points = np.array([given.position(u) for given, u in zip(givens, white, strict=True)])
        terms = [given.fields_term(z) for given, z in zip(givens, points, strict=True)]
        return givens, points, mode.posterior.values(points) + terms

    def propose(self, count: int, rng: np.random.Generator) -> list[Leap]:
        """They are evaluated together."""
        tries = max(self.tries, 1)
        givens, points, values = self.evaluate(white := self.white.draw(count * tries, rng), rng)
        misfits = values - self.log_proposal(givens, white)
        misfits[~np.isfinite(misfits)] = -np.inf
        picked = (misfits + rng.gumbel(size=len(misfits))).reshape(count, tries).argmax(axis=1)
        picked += tries * np.arange(count)
        own, misfits[picked] = misfits[picked].tolist(), -np.inf
        others = np.logaddexp.reduce(misfits.reshape(count, tries), axis=1).tolist()
        return [
            Leap(givens[i], white[i], points[i], values[i], *weights)
            for i, *weights in zip(picked.tolist(), own, others, strict=True)
        ]

    def log_proposal(self, givens: Sequence[Conditional], white: Array) -> Array:
        of_psi = self.hyper.log_density(np.array([g.psi for g in givens])) if len(self.mode.psi) else 0
        return of_psi + self.white.log_density(white)

    @property
    def warm_up(self) -> int:
        return _LEAPS_PER_GLIDE if self.tries else 100


class Pause(NamedTuple):
    """Where a chain stands, without its plan, so that it is small to send."""

    rng: np.random.Generator
    step: float
    iterations: int = 0
    divergences: int = 0
    point: tuple[Array, Array, Array, float] | None = None  # psi, u, z and the log density, once it has begun
    drawn: Any = None  # the latent variables
    sorest: tuple[float, Any] = -math.inf, None  # the highest misfit so far, and its u
    weight: float = -math.inf  # the log of the sum of all tries' weights


class Chain:
    """It starts at a draw from the heavy-tailed proposal, or where it paused."""

    given: Conditional
    u: Array
    z: Array
    value: float

    def __init__(self, plan: Plan, start: np.random.Generator | Pause) -> None:
        pause = start if isinstance(start, Pause) else Pause(start, plan.step)
        self.plan = plan
        self.rng, self.step, self.iterations, self.divergences, point, drawn, self.sorest, self.weight = pause
        self._leaps: list[Leap] = []
        self._misfit: float | None = None  # the present point's, if it is known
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
        return Pause(
            self.rng, self.step, self.iterations, self.divergences, point, drawn, self.sorest, self.weight
        )

    def draw(self) -> Array:
        return self.given.posterior.natural(self.z, self.given.psi)

    def advance(self) -> None:
        """One iteration. Chains that leap still take some NUTS transitions, to reach into long tails."""
        self.iterations += 1
        if self.plan.tries:
            self._leap()
        if self.given.posterior.likelihood.latent:
            self._redraw_latent()
        if not self.plan.tries or self.iterations % (_LEAPS_PER_GLIDE // max(self.plan.effort, 1)) == 0:
            self._change_hyper()
            self._glide()
            self._misfit = None

    def _leap(self) -> bool:
        """Multiple-try Metropolis (Liu, Liang and Wong 2000)."""
        if not self._leaps:
            self._leaps = self.plan.propose(_LEAPS_PER_GLIDE if self.plan.tries else 1, self.rng)
            self._misfit = None  # as after a pause, to the last digit
        if self._misfit is None:
            self._misfit = self.value - self.plan.log_proposal([self.given], self.u[None])[0]
        if self._misfit > self.sorest[0]:
            self.sorest = self._misfit, self.u
        leap = self._leaps.pop()
        self.weight = np.logaddexp(self.weight, total := np.logaddexp(leap.misfit, leap.others))
        log_ratio = total - np.logaddexp(self._misfit, leap.others)
        if accepted := self._accepts(log_ratio, leap.value):
            self.given, self.u, self.z, self.value, self._misfit, _ = leap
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
        psi = hyper.draw(1, self.rng)[0]
        self._try(psi, np.subtract(*hyper.log_density(np.array([self.given.psi, psi]))))
        nudge = hyper.roots[0] @ self.rng.standard_normal(len(psi)) * (1.7 / math.sqrt(len(psi)))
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
