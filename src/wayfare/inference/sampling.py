"""Running chains on independent posteriors until each converges or time runs out."""

import math
import threading
import time
import timeit
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from contextlib import nullcontext
from dataclasses import dataclass, field

import numpy as np
from scipy import sparse

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.inference.chain import Chain, Plan
from wayfare.inference.diagnostics import MAX_SURFACE_R_HAT, Diagnostics, split_r_hat
from wayfare.inference.laplace import find_mode
from wayfare.inference.posterior import Posterior, Quantity
from wayfare.progress import Progress

Derive = Callable[[Mapping[str, Quantity]], dict[str, Quantity]]
_TURN_SECONDS = 0.25  # how long a chain runs before the others get a turn
# A gradient quicker than this is mostly Python, and threads that share the interpreter only slow each other.
_QUICK_SECONDS, _INTERPRETER = 6e-4, threading.Lock()
_FEWEST_DRAWS = 8  # per chain, even after the deadline


@dataclass(frozen=True)
class Target:
    label: str
    posterior: Posterior
    # By field: a matrix that turns its coefficients into the values that must converge.
    watched: Mapping[str, sparse.sparray] = field(default_factory=dict)
    derive: Derive | None = None  # further quantities to report, from those sampled

    def report(self, natural: Array) -> dict[str, Quantity]:
        """Draws by name. An angle's lie within π of its mean direction, so they summarise like any others."""
        named = self.posterior.named(natural)
        named |= self.derive(named) if self.derive else {}
        for name, (angles, unit, circular) in named.items():
            if circular:
                turned = np.exp(1j * angles)
                mean = np.angle(turned.mean())
                centred = mean + np.angle(turned * np.exp(-1j * mean))
                named[name] = Quantity(centred - math.tau * round(centred.mean() / math.tau), unit)
        return named


@dataclass(frozen=True)
class Sample:
    draws: Array  # (chains, draws, len(posterior.natural))
    named: dict[str, Quantity]
    diagnostics: Diagnostics  # of the single numbers among them
    surface_r_hat: dict[str, float]
    iterations: int
    divergences: int

    @property
    def converged(self) -> bool:
        surfaces = all(value <= MAX_SURFACE_R_HAT for value in self.surface_r_hat.values())
        return surfaces and bool(self.diagnostics.passed().all())


def sample(
    targets: Sequence[Target],
    seeds: Sequence[np.random.SeedSequence],
    *,
    chains: int,
    draws: int,
    deadline: float,
    executor: Executor,
    progress: Progress,
) -> list[Sample]:
    """`draws` per chain from each target, or fewer if `time.monotonic()` passes `deadline`.

    A target that mixes slowly runs for longer and is thinned, so it costs the others nothing.
    """
    runs = []
    progress.show("Finding modes", 0, len(targets))
    for run in executor.map(lambda target, seed: _Run(target, seed, chains, draws, deadline), targets, seeds):
        runs.append(run)
        progress.show("Finding modes", len(runs), len(targets))

    active = list(runs)
    while active:
        for turn in [executor.submit(run.advance, i) for run in active for i in range(chains)]:
            turn.result()
        for run in active:
            progress.show(f"Sampling {run.target.label}", *run.progress())
        if time.monotonic() > deadline and min(run.kept for run in active) >= _FEWEST_DRAWS:
            break
        active = [
            run for run, done in zip(active, executor.map(_Run.review, active), strict=True) if not done
        ]
    common = min(draws, *(run.kept for run in runs))
    return [run.result if run.result and common == draws else run.summarise(common) for run in runs]


def approximate(target: Target, seed: np.random.SeedSequence, chains: int, draws: int) -> Sample:
    """Draws from the Laplace approximation at the mode. They have no diagnostics."""
    rng, posterior = np.random.default_rng(seed), target.posterior
    if posterior.likelihood.latent:
        raise InputError(
            f"Coupled {target.label} cannot be summed out, so there is no mode to stop at. Sample them."
        )
    plan = Plan.at(find_mode(posterior), rng)
    found = []
    for i in range(chains * draws):
        if i % max(chains * draws // 100, 1) == 0:
            given = plan.mode.laplace.given(plan.hyper.draw(rng)) if posterior.hyper else plan.mode
        found.append(posterior.natural(given.position(rng.standard_normal(posterior.size)), given.psi))
    named = target.report(natural := np.reshape(found, (chains, draws, -1)))
    return Sample(natural, named, Diagnostics(*np.full((3, _numbers(named).shape[2]), np.nan)), {}, 0, 0)


def _numbers(named: Mapping[str, Quantity]) -> Array:
    return np.stack([quantity.draws for quantity in named.values() if quantity.draws.ndim == 2], axis=-1)


class _Run:
    """The chains of one target, and what they have drawn."""

    def __init__(
        self, target: Target, seed: np.random.SeedSequence, chains: int, draws: int, deadline: float
    ) -> None:
        self._planning, *self._streams = map(np.random.default_rng, seed.spawn(chains + 1))
        self.target, self.draws, self.deadline = target, draws, deadline
        self.result: Sample | None = None
        plan = Plan.make(find_mode(target.posterior), self._planning)
        seconds = min(timeit.repeat(lambda: plan.mode.at(plan.mode.laplace.centre), number=1))
        self._turn = (
            _INTERPRETER
            if seconds < _QUICK_SECONDS and not target.posterior.likelihood.latent
            else nullcontext()
        )
        self._start(plan if plan.leaps or time.monotonic() > deadline else plan.refined(self._planning))

    def _start(self, plan: Plan) -> None:
        self.plan, self.goal, self.thin = plan, self.draws, 1
        self.chains = [Chain(plan, rng) for rng in self._streams]
        self.history: list[list[Array]] = [[] for _ in self.chains]

    @property
    def kept(self) -> int:
        return min(map(len, self.history))

    def progress(self) -> tuple[int, int]:
        total = (self.plan.warm_up + self.goal * self.thin) * len(self.chains)
        return sum(chain.iterations for chain in self.chains), total

    def advance(self, i: int) -> None:
        with self._turn, np.errstate(all="ignore"):  # proposals may overflow, and are then rejected
            self._advance(self.chains[i], self.history[i])

    def _advance(self, chain: Chain, history: list[Array]) -> None:
        turn_ends = time.monotonic() + _TURN_SECONDS
        while len(history) < self.goal and (now := time.monotonic()) < turn_ends:
            if now > self.deadline and len(history) >= _FEWEST_DRAWS:
                return
            chain.advance()
            sampled = chain.iterations - self.plan.warm_up
            if (sampled > 0 or now > self.deadline) and sampled % self.thin == 0:
                history.append(chain.draw())

    def review(self) -> bool:
        """Whether the run is done. If it has met its goal without converging, the goal moves on."""
        if self.kept < self.goal:
            return False
        if self._promising() and (result := self.summarise(self.draws)).converged:
            self.result = result
            return True
        if self.plan.leaps and self.goal > self.draws:  # the approximation was worse than it looked
            self._start(self.plan.refined(self._planning))
            return False
        if self.goal == 2 * self.draws:
            self.history = [history[1::2] for history in self.history]
            self.goal, self.thin = self.draws, 2 * self.thin
        self.goal = min(self.goal + (self.draws + 1) // 2, 2 * self.draws)
        return False

    def _thinned(self, count: int) -> Array:
        chosen = np.arange(count) * self.kept // count
        return np.array([[history[i] for i in chosen] for history in self.history])

    def _promising(self) -> bool:
        """Hyperparameters mix the slowest, so a look at them can save one at thousands of coefficients."""
        hyper = self._thinned(self.draws)[..., self.target.posterior.size :]
        return not hyper.size or bool(Diagnostics.of(hyper).passed().all())

    def summarise(self, count: int) -> Sample:
        draws, posterior, surfaces = self._thinned(count), self.target.posterior, {}
        for name, matrix in self.target.watched.items():
            heights = np.array([(matrix @ chain[:, posterior.places[name]].T).T for chain in draws])
            surfaces[name] = float(split_r_hat(heights).max())
        named = self.target.report(draws)
        iterations = sum(chain.iterations for chain in self.chains)
        divergences = sum(chain.divergences for chain in self.chains)
        return Sample(draws, named, Diagnostics.of(_numbers(named)), surfaces, iterations, divergences)
