"""The posterior over an animal's movement models and their parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from scipy import special

from wayfare.analysis.ranges.estimate import Estimate
from wayfare.analysis.ranges.importance import Importance, Mode, find_mode, resample
from wayfare.analysis.ranges.model import Fixes, Model, Sums
from wayfare.arrays import Array

DRAWS = 4000

_HOPELESS = 15  # a model this far behind in Laplace's log evidence is not sampled
_MOST_ROUNDS = 40


@dataclass(frozen=True)
class RangePosterior:
    """Draws are averaged over the models, each by its probability."""

    probabilities: dict[str, float]
    draws: dict[str, Array]  # see `Model.complete`
    ess: float  # of the importance weights
    best: Model
    mode: Mode  # of the best model

    @classmethod
    def of(cls, models: Sequence[Model], rng: np.random.Generator) -> "RangePosterior":
        modes = [find_mode(model.log_posterior, model.start()) for model in models]
        bar = max(mode.log_evidence for mode in modes) - _HOPELESS
        runs = [_Run(m, mode, rng) for m, mode in zip(models, modes, strict=True) if mode.log_evidence >= bar]
        # Draws cost in proportion to the fixes, so short tracks can afford more.
        wanted = int(np.clip(2e7 / len(models[0].fixes), 500, DRAWS))
        for run in runs:
            run.sampler.extend(256)
        for _ in range(_MOST_ROUNDS):
            shares = special.softmax([run.sampler.log_evidence for run in runs])
            errors = shares**2 / [run.sampler.ess for run in runs]
            if errors.sum() * wanted <= 1:
                break
            runs[errors.argmax()].sampler.extend(wanted // 2)

        shares = special.softmax([run.sampler.log_evidence for run in runs])
        counts = np.bincount(resample(shares, DRAWS, rng), minlength=len(runs))
        parts = [run.draw(count, rng) for run, count in zip(runs, counts, strict=True) if count]
        order = rng.permutation(DRAWS)
        probabilities = {run.model.name: float(share) for run, share in zip(runs, shares, strict=True)}
        return cls(
            {model.name: probabilities.get(model.name, 0.0) for model in models},
            {name: np.concatenate([part[name] for part in parts])[order] for name in parts[0]},
            float(1 / (shares**2 / [run.sampler.ess for run in runs]).sum()),
            runs[shares.argmax()].model,
            runs[shares.argmax()].mode,
        )

    def max_log_likelihood(self) -> float:
        """Of the best model."""
        return find_mode(self.best.profile, self.mode.point).value

    def typical(self, name: str) -> Array:
        """The mean of draws weighted by precision. For an area this is their harmonic mean.

        A short track leaves the area with a long upper tail, which would bias a plain mean or median.
        """
        return np.average(self.draws[name], axis=0, weights=self._precision)

    def estimate(self, name: str) -> Estimate:
        return Estimate.of(self.draws[name], float(self.typical(name)))

    @property
    def effective_n(self) -> float:
        """How many independent fixes would give the area as precisely."""
        logs = np.log(self.draws["variance"])
        # With n of them precision has a gamma distribution of shape n, or n + 1 when weighted by itself.
        return max(1 / float(np.cov(logs, aweights=self._precision)) - 0.5, 0.0)

    @property
    def _precision(self) -> Array:
        return 1 / (self.draws["variance"] + (self.draws["error"] * self.best.fixes.usual_dop) ** 2)


def candidates(fixes: Fixes, time_scales: int | None = None, isotropic: bool | None = None) -> list[Model]:
    """The six models, or those of them that have what is asked for."""
    models = [Model(fixes, count, round_) for count in range(3) for round_ in (True, False)]
    return [m for m in models if time_scales in (None, m.time_scales) and isotropic in (None, m.isotropic)]


class _Run:
    """A model's sampler, with the sums of every point that it has tried, so that none is filtered twice."""

    def __init__(self, model: Model, mode: Mode, rng: np.random.Generator) -> None:
        self.model, self.mode = model, mode
        self._sums: list[Sums] = []
        self.sampler = Importance(self._density, mode, rng)

    def _density(self, points: Array) -> Array:
        values, sums = self.model.evaluate(points)
        self._sums.append(sums)
        return values

    def draw(self, count: int, rng: np.random.Generator) -> dict[str, Array]:
        chosen = self.sampler.draw(count)
        sums = (np.concatenate([getattr(s, f.name) for s in self._sums])[chosen] for f in fields(Sums))
        return self.model.complete(self.sampler.points[chosen], Sums(*sums), rng)
