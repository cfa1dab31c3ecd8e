"""Choosing and improving the plan that a posterior's chains share."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from wayfare.arrays import Array
from wayfare.inference.chain import Chain, Pause, Plan
from wayfare.inference.diagnostics import MIN_ESS
from wayfare.inference.laplace import Conditional, Laplace, find_mode
from wayfare.inference.posterior import Posterior
from wayfare.inference.proposals import Mixture, acceptance, importance_weights
from wayfare.inference.tailoring import tailor
from wayfare.workers import Pool

_PILOTS = 2  # however many workers there are, so that a seed gives one result
_CLOSE = 0.66  # the acceptance of leaps from an approximation that needs no more work
_MOST_TAILORED = 50  # parameters; the points that a covariance needs grow as their square
_SETTLING, _EXPANDED = 18, 16  # a pilot's iterations before the expansion's points, and how many it gives


@dataclass(frozen=True)
class Planner:
    rng: np.random.Generator
    workers: Pool
    light: bool
    deadline: float  # after which any plan will do

    def first(self, posterior: Posterior) -> Plan:
        work = partial(first_plan, posterior)
        plan, rate = self.workers.run(work, self.rng.spawn(1)[0], light=self.light)
        if rate > _CLOSE:
            return replace(plan, tries=1 if posterior.fields else _tries(rate, 0.6))
        hopeful = _tries(3 * rate, 2) <= _most_tries(posterior)  # tailoring at best trebles the acceptance
        return self.after(plan, []) if hopeful else self._refined(plan)

    def after(self, plan: Plan, pauses: Sequence[Pause]) -> Plan:
        """A more thorough plan than one that did not do. In the end, it is one without leaps."""
        posterior, effort = plan.mode.posterior, 2 * plan.effort or 1
        suits = not posterior.fields and posterior.size <= _MOST_TAILORED
        if suits and effort <= 8 and 1.5 * plan.tries < _most_tries(posterior) and not self._late:
            sore = np.array([u for _, u in sorted((p.sorest for p in pauses), key=lambda pair: -pair[0])[:2]])
            log_density = partial(self._log_density, partial(_values, plan.mode))
            proposal, rate = tailor(plan.mode, plan.white, sore, effort, log_density, self.rng)
            if _tries(rate, 2 * max(effort, 2)) <= _most_tries(posterior):  # a first attempt seldom ends it
                return replace(plan, white=proposal, tries=_tries(rate, 2 * effort), effort=effort)
        return self._refined(Plan.of(plan.mode, plan.hyper))

    @property
    def _late(self) -> bool:
        return time.monotonic() > self.deadline

    def _log_density(self, work: Callable[[Array], Array], white: Array) -> Array:
        return np.concatenate(list(self.workers.map(work, np.array_split(white, _PILOTS), light=self.light)))

    def _refined(self, plan: Plan) -> Plan:
        """A plan without leaps, expanded round the draws of short chains instead of the mode."""
        if self._late:
            return plan
        pause, points, _ = self._pilots(plan, _SETTLING + _EXPANDED)
        work = partial(_expanded, plan, np.concatenate(points[:, _SETTLING:]))
        plan = self.workers.run(work, pause, light=self.light)
        posterior = plan.mode.posterior
        return plan if posterior.fields or posterior.size > 200 else self._widened(plan, 150)

    def _pilots(self, plan: Plan, iterations: int) -> tuple[Pause, Array, Array]:
        """Where one ended, with their mean step; and their positions and white coordinates."""
        found = self.workers.map(partial(_pilot, plan, iterations), self.rng.spawn(_PILOTS), light=self.light)
        pauses, points, white = zip(*found, strict=True)
        step = math.exp(np.log([pause.step for pause in pauses]).mean())
        return pauses[0]._replace(step=step), np.array(points), np.array(white)

    def _widened(self, plan: Plan, iterations: int) -> Plan:
        """Stretched wherever chains spread farther than chance allows: curvature misses long tails."""
        pause, _, white = self._pilots(plan, iterations // _PILOTS)
        spreads, axes = np.linalg.eigh(np.atleast_2d(np.cov(white := np.concatenate(white), rowvar=False)))
        wide = spreads > (1 + math.sqrt(3 * len(spreads) / iterations)) ** 2
        if not wide.any():
            return replace(plan, step=pause.step)
        centre = plan.mode.position(white.mean(axis=0))
        laplace = plan.mode.laplace.widened(centre, axes.T[wide], spreads[wide] ** 0.5)
        plan = Plan.of(laplace.given(plan.mode.psi), plan.hyper, pause.step)
        return (
            self._widened(plan, 2 * iterations)
            if iterations < 600 and spreads[-1] > 4 and not self._late
            else plan
        )


@np.errstate(all="ignore")
def plan_at(mode: Conditional, rng: np.random.Generator) -> Plan:
    nudges = 0.1 * np.eye(len(mode.psi))
    falls = [
        sum(mode.log_evidence - mode.laplace.given(mode.psi + side * by).log_evidence for side in (1, -1))
        for by in nudges
    ]
    widths = 0.1 / np.sqrt(np.fmax(falls, 0.04))  # from the curvature, and at most 0.5
    return Plan.of(mode, _match_evidence(mode.laplace, Mixture.single(mode.psi, np.diag(widths), 5), rng))


@np.errstate(all="ignore")
def first_plan(posterior: Posterior, rng: np.random.Generator) -> tuple[Plan, float]:
    """At the mode, and how often leaps from its approximation would be accepted."""
    plan = plan_at(find_mode(posterior), rng)
    if posterior.likelihood.latent:
        return plan, 0.0
    misfits: list[float] = []
    for _ in range(8):
        misfits += [leap.misfit for leap in plan.propose(16 if posterior.fields else 32, rng)]
        if (rate := acceptance(importance_weights(np.array(misfits)))) < _CLOSE and posterior.fields:
            break
    return plan, rate


def may_miss_a_tail(plan: Plan, pauses: Sequence[Pause]) -> bool:
    """Whether one point had much of a tailored proposal's weight.

    Beyond it may lie a tail that no leap has reached, which neither R-hat nor a sample size would show.
    """
    highest, total = max(p.sorest[0] for p in pauses), np.logaddexp.reduce([p.weight for p in pauses])
    return bool(plan.effort and total - highest < math.log(MIN_ESS))


def _most_tries(posterior: Posterior) -> float:
    """Those that cost as much as the eight gradients of a NUTS transition."""
    return 8 * posterior.likelihood.bulk


def _tries(rate: float, effort: float) -> int:
    return math.ceil(effort / max(rate, 1e-3) ** 2)


@np.errstate(all="ignore")
def _pilot(plan: Plan, iterations: int, rng: np.random.Generator) -> tuple[Pause, list[Array], list[Array]]:
    chain, points, white = Chain(plan, rng), [], []
    for _ in range(iterations):
        chain.advance()
        points.append(chain.z)
        white.append(chain.u)
    return chain.pause(), points, white


@np.errstate(all="ignore")
def _expanded(plan: Plan, points: Array, pause: Pause) -> Plan:
    given = Chain(plan, pause).given
    laplace = Laplace(given.posterior, given.psi, *points)
    hyper = _match_evidence(laplace, plan.hyper, pause.rng)
    return Plan.of(laplace.given(hyper.means[0]), hyper, pause.step)


@np.errstate(all="ignore")
def _values(mode: Conditional, white: Array) -> Array:
    return mode.posterior.values(mode.positions(white))


def _match_evidence(laplace: Laplace, proposal: Mixture, rng: np.random.Generator) -> Mixture:
    """Fit a proposal to psi's approximate posterior, by rounds of importance sampling."""
    psi, (rounds, each) = proposal.means[0], (3, 12) if laplace.layout.is_costly else (8, 40)
    for _ in range(rounds if len(psi) else 0):
        draws = proposal.draw(each * len(psi), rng)
        evidence = np.array([laplace.given(draw).log_evidence for draw in draws])
        weights = importance_weights(evidence - proposal.log_density(draws))
        effective, mean = 1 / (weights @ weights), weights @ draws
        trust = effective / (effective + len(psi))
        spread = trust * ((draws - mean).T * weights) @ (draws - mean)
        spread += (1 - trust) * 0.5 * proposal.roots[0] @ proposal.roots[0].T
        proposal = Mixture.single(mean, np.linalg.cholesky(0.85 * spread), 7)
        if effective > 0.5 * len(draws):
            break
    return proposal
