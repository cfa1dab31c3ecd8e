"""Running chains on independent posteriors until each converges or time runs out."""

import time
import timeit
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array
from wayfare.inference.chain import Chain, Pause, Plan
from wayfare.inference.diagnostics import Diagnostics, split_r_hat
from wayfare.inference.planning import Planner, may_miss_a_tail
from wayfare.inference.posterior import Posterior
from wayfare.inference.target import Sample, Target, numbers
from wayfare.progress import Progress
from wayfare.workers import Pool, side_by_side

_QUICK_SECONDS = 6e-4
_FEWEST_DRAWS = 8  # per chain, even after the deadline


def sample(
    targets: Sequence[Target],
    seeds: Sequence[np.random.SeedSequence],
    *,
    chains: int,
    draws: int,
    deadline: float,
    workers: Pool,
    progress: Progress,
) -> list[Sample]:
    """`draws` per chain from each target, or fewer if `time.monotonic()` passes `deadline`.

    A target that mixes slowly runs for longer and is thinned, so it costs the others nothing.
    """
    runs = [_Run(target, draws, deadline, workers, progress) for target in targets]
    found = list(side_by_side(lambda pair: pair[0].complete(pair[1], chains), zip(runs, seeds, strict=True)))
    common = min(draws, *(run.kept for run in runs))
    return [
        result if result and common == draws else run.summarise(common)
        for run, result in zip(runs, found, strict=True)
    ]


class _Turn(NamedTuple):
    """A chain's leave to run on."""

    start: Pause
    draws: int  # it stops when it has this many more,
    seconds: float  # or after this long
    thin: int
    late: bool  # whether warm-up is given up


@np.errstate(all="ignore")  # proposals may overflow, and are then rejected
def _take_turn(plan: Plan, turn: _Turn) -> tuple[Pause, list[Array]]:
    ends, chain, drawn = time.monotonic() + turn.seconds, Chain(plan, turn.start), []
    while True:
        chain.advance()
        sampled = chain.iterations - plan.warm_up
        if turn.late or (sampled > 0 and sampled % turn.thin == 0):
            drawn.append(chain.draw())
        if len(drawn) == turn.draws or (time.monotonic() > ends and chain.can_pause):
            return chain.pause(), drawn


def is_light(posterior: Posterior) -> bool:
    """Whether its gradient is so quick that most of the time goes to Python. Latent variables take longer."""
    z = posterior.start()[0]
    with np.errstate(all="ignore"):
        seconds = timeit.repeat(lambda: posterior(z), timer=time.thread_time, repeat=3, number=1)
    return min(seconds) < _QUICK_SECONDS and not posterior.likelihood.latent


class _Run:
    """The chains of one target, and what they have drawn. It only directs: workers do the work."""

    goal: int  # draws per chain
    thin: int
    pauses: list[Pause]
    history: list[list[Array]]

    def __init__(
        self, target: Target, draws: int, deadline: float, workers: Pool, progress: Progress
    ) -> None:
        self.target, self.draws, self.deadline = target, draws, deadline
        self.workers, self.progress, self.began = workers, progress, time.monotonic()

    def complete(self, seed: np.random.SeedSequence, chains: int) -> Sample | None:
        """The sample once it has converged, or none if time runs out."""
        label, (planning, *streams) = f"Sampling {self.target.label}", seed.spawn(chains + 1)
        self.progress.show(label, 0, 1)
        self.light = is_light(self.target.posterior)
        planner = Planner(np.random.default_rng(planning), self.workers, self.light, self.deadline)
        self._start(planner.first(self.target.posterior), streams)
        while True:
            list(side_by_side(partial(self._run_chain, label), range(chains)))
            if self.kept < self.goal:
                return None
            doubtful = not self._late and may_miss_a_tail(self.plan, self.pauses)
            if not doubtful and self._promising() and (result := self.summarise(self.draws)).converged:
                return result
            if self._late:
                return None
            if doubtful or (self.plan.tries and self.goal == 2 * self.draws):  # leaps do worse than it seemed
                self._start(planner.after(self.plan, self.pauses), seed.spawn(chains))
                continue
            if self.goal == 2 * self.draws:
                self.history = [history[1::2] for history in self.history]
                self.goal, self.thin = self.draws, 2 * self.thin
            self.goal = min(self.goal + (self.draws + 1) // 2, 2 * self.draws)

    def _start(self, plan: Plan, seeds: Sequence[np.random.SeedSequence]) -> None:
        self.plan, self.goal, self.thin, self._take_turn = plan, self.draws, 1, partial(_take_turn, plan)
        self.pauses = [Pause(np.random.default_rng(seed), plan.step) for seed in seeds]
        self.history = [[] for _ in seeds]

    @property
    def kept(self) -> int:
        return min(map(len, self.history))

    @property
    def _late(self) -> bool:
        return time.monotonic() > self.deadline

    def _run_chain(self, label: str, i: int) -> None:
        """Turns grow longer with the run, so that less of it goes on handing them out."""
        history = self.history[i]
        while (wanted := (_FEWEST_DRAWS if (late := self._late) else self.goal) - len(history)) > 0:
            seconds = min(max(0.05 * (time.monotonic() - self.began), 0.25), 2)
            turn = _Turn(self.pauses[i], wanted, seconds, self.thin, late)
            self.pauses[i], drawn = self.workers.run(self._take_turn, turn, light=self.light)
            history += drawn
            total = (self.plan.warm_up + self.goal * self.thin) * len(self.pauses)
            self.progress.show(label, sum(pause.iterations for pause in self.pauses), total)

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
        iterations = sum(chain.iterations for chain in self.pauses)
        divergences = sum(chain.divergences for chain in self.pauses)
        return Sample(draws, named, Diagnostics.of(numbers(named)), surfaces, iterations, divergences)
