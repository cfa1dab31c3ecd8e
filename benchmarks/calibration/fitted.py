"""Calibration of any model that `wayfare.fit` takes."""

import math
import re
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import astuple, dataclass
from functools import cached_property

import numpy as np
from scipy import stats

import wayfare as wf
from benchmarks.calibration.ranks import KEPT, Replicate
from wayfare.fitting.fit import blocks_of
from wayfare.inference.posterior import pack

_OPTIONS = {"max_seconds": 300, "shifts": 0, "workers": 1, "progress": False}
_SCIPY = {
    wf.Normal: stats.norm,
    wf.LogNormal: lambda median, log_sd: stats.lognorm(log_sd, scale=median),
    wf.HalfNormal: lambda scale: stats.halfnorm(0, scale),
    wf.Gamma: lambda shape, rate: stats.gamma(shape, scale=1 / rate),
    wf.Beta: stats.beta,
    wf.Uniform: lambda low, high: stats.uniform(low, high - low),
}


@dataclass(frozen=True)
class Fitted:
    """Each parameter takes the first of `priors` whose pattern matches its name, so none keeps its default.

    `simulate(model, values, rng)` gives tracks. Those at the `pilot` values fix what a model leaves to the
    data, such as the centre of a covariate. A `fault` is a context that is entered for the fit alone.
    """

    name: str
    model: wf.Model
    priors: dict
    simulate: Callable
    pilot: dict
    replicates: int = 500
    fault: Callable = nullcontext

    @cached_property
    def _fixed(self):
        """The model, its scalars, its fields, and each scalar's prior in SciPy."""
        tracks = self.simulate(self.model, self.pilot, np.random.default_rng(0))
        priors = {
            name: next(prior for pattern, prior in self.priors.items() if re.search(pattern, name))
            for name in wf.priors(self.model, tracks).index
        }
        model = wf.resolve(self.model, tracks, priors)
        parts = _posteriors(model, model.steps(tracks))
        scalars, fields = (
            [s for p in parts for s in p.scalars + p.hyper],
            [f for p in parts for f in p.fields],
        )
        return model, scalars, fields, {name: _SCIPY[type(p)](*astuple(p)) for name, p in priors.items()}

    def draw(self, rng):
        """From the prior, by none of the product's own code for it."""
        _, scalars, fields, priors = self._fixed
        values = {
            s.name: float(priors[s.name].ppf(rng.uniform(*priors[s.name].cdf([s.low, s.high]))))
            for s in scalars
        }
        for field in fields:
            hyper = [values[scalar.name] for scalar in field.hyper]
            if field.members:
                values |= {name: rng.normal(0, *hyper) for name in field.members}
            else:
                (tau, rho), links = hyper, field.adjacency.toarray()
                root = np.linalg.cholesky(tau * (np.diag(links.sum(axis=1)) - rho * links))
                values[field.name] = np.linalg.solve(root.T, rng.standard_normal(len(links)))
        return values

    def replicate(self, rng):
        model, scalars, *_ = self._fixed
        truth = self.draw(rng)
        tracks, seed = self.simulate(model, truth, rng), int(rng.integers(2**31))
        with self.fault():
            fit = wf.fit(model, tracks, seed=seed, **_OPTIONS)
        posteriors, angles = _posteriors(fit.model, fit.steps), [s.name for s in scalars if s.circular]
        names = [name for name in truth if name in fit.draws]  # with no exits, say, a part has no draws

        def quantities(values):
            found = {name: values[name] for name in names}
            found |= {name: found[name] % math.tau for name in angles}
            initial = {name: found[name] for name in names if name.startswith("initial[")}
            found |= {name: weight / sum(initial.values()) for name, weight in initial.items()}
            for name in [name for name in names if np.ndim(found[name])]:
                surface = found.pop(name)
                found |= {f"{name}, middle": surface[len(surface) // 2], f"{name}, sd": surface.std()}
            found["log likelihood"] = sum(
                p.likelihood.value(pack(p.scalars, p.fields, values)) for p in posteriors
            )
            return found

        return Replicate(quantities(truth), [*map(quantities, fit.some_draws(KEPT))], fit.converged)


def _posteriors(model, steps):
    return [block.target.posterior for block in blocks_of(model, steps)]
