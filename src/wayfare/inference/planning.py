"""Choosing and improving the plan that a posterior's chains share."""

import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import softmax

from wayfare.arrays import Array
from wayfare.inference.chain import Chain, Pause, Plan, StudentT
from wayfare.inference.laplace import Conditional, Laplace, find_mode
from wayfare.inference.posterior import Posterior
from wayfare.workers import Pool

_PILOTS = 2  # however many workers there are, so that a seed gives one result
_SETTLING, _EXPANDED = 18, 16  # a pilot's iterations before the expansion's points, and how many it gives


@dataclass(frozen=True)
class Planner:
    rng: np.random.Generator
    workers: Pool
    light: bool

    def first(self, posterior: Posterior) -> Plan:
        return self.workers.run(partial(first_plan, posterior), *self.rng.spawn(1), light=self.light)

    def refined(self, plan: Plan) -> Plan:
        """A plan without leaps, expanded round the draws of short chains instead of the mode."""
        pause, points, _ = self._pilots(replace(plan, leaps=False), _SETTLING + _EXPANDED)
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
        plan = Plan(laplace.given(plan.mode.psi), plan.hyper, step=pause.step)
        return self._widened(plan, 2 * iterations) if iterations < 600 and spreads[-1] > 4 else plan


@np.errstate(all="ignore")
def plan_at(mode: Conditional, rng: np.random.Generator) -> Plan:
    nudges = 0.1 * np.eye(len(mode.psi))
    falls = [
        sum(mode.log_evidence - mode.laplace.given(mode.psi + side * by).log_evidence for side in (1, -1))
        for by in nudges
    ]
    widths = 0.1 / np.sqrt(np.fmax(falls, 0.04))  # from the curvature, and at most 0.5
    return Plan(mode, _match_evidence(mode.laplace, StudentT(mode.psi, np.diag(widths), 5), rng))


@np.errstate(all="ignore")
def first_plan(posterior: Posterior, rng: np.random.Generator) -> Plan:
    """At the mode, and with leaps if the approximation's importance weights are even enough."""
    plan = plan_at(find_mode(posterior), rng)
    if posterior.likelihood.latent:
        return plan
    misfits: list[float] = []
    for _ in range(8):
        misfits += [leap.misfit for leap in plan.propose(16, rng)]
        weights = softmax(np.nan_to_num(misfits, nan=-np.inf, neginf=-np.inf))
        if not len(weights) * (weights @ weights) < (1.5 if posterior.fields else 2.2):
            return plan
    return replace(plan, leaps=True)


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
    return Plan(laplace.given(hyper.mean), hyper, step=pause.step)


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
