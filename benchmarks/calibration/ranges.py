"""Calibration of the home-range sampler.

The default priors depend on the schedule alone, so they are the ones tested. Those of the centre and the log
variance are flat. No shift or scaling changes the rest, so ranks are exactly uniform at any true value.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import linalg

import wayfare as wf
from benchmarks.calibration.ranks import KEPT, Replicate
from reference.ranges import simulate
from wayfare.analysis.ranges.model import Fixes, log_likelihood
from wayfare.analysis.ranges.posterior import RangePosterior, candidates
from wayfare.analysis.ranges.priors import chosen
from wayfare.inference.diagnostics import MIN_ESS

TIME = np.random.default_rng(0).choice([0.5, 1, 1, 1, 2, 12], 40).cumsum()
OWN_PRIORS = {
    "tau_position": wf.LogNormal(6, 0.5),
    "tau_velocity": wf.LogNormal(2, 0.5),
    "sigma": wf.LogNormal(300, 0.5),
    "error": wf.LogNormal(40, 0.5),
}


@dataclass(frozen=True)
class Range:
    """With no count of `time_scales`, all six models compete. With `own_priors`, location error is fitted."""

    name: str
    time_scales: int | None
    own_priors: bool = False
    replicates: int = 500

    def _scales(self, rng):
        """tau_position, tau_velocity, sigma and error."""
        while self.own_priors:
            scales = [rng.lognormal(np.log(prior.median), prior.log_sd) for prior in OWN_PRIORS.values()]
            if scales[1] < scales[0]:
                return scales
        count = rng.integers(3) if self.time_scales is None else self.time_scales
        shortest = np.quantile(np.diff(TIME), 0.1) / 4
        position = _softly_between(shortest, np.ptp(TIME) / 40, rng)
        velocity = 1 / (1 / position + 1 / _softly_between(shortest, position, rng))
        return position * (count > 0), velocity * (count > 1), 300, 0

    def replicate(self, rng):
        position, velocity, sigma, error = self._scales(rng)
        a, b = 0.5 * rng.standard_normal(2) * np.sqrt(4 / rng.chisquare(4)) * rng.integers(2)
        root, centre = sigma * linalg.expm(np.array([[a, b], [b, -a]]) / 2), np.array([5e5, 4e6])
        xy = centre + simulate(TIME, position, velocity, rng)[0] @ root + rng.normal(0, error, (len(TIME), 2))
        fixes = Fixes(TIME, xy, np.ones(len(TIME)))
        if self.own_priors:
            fixes = replace(fixes, error="fit", priors=chosen(OWN_PRIORS, True))
        posterior = RangePosterior.of(candidates(fixes, self.time_scales), rng)

        def quantities(centre, covariance, variance, error, **taus):
            found = {"centre_x": centre[0], "centre_y": centre[1], "variance": variance, "error": error}
            found |= {"variance_x": covariance[0, 0], "elongation": round(np.trace(covariance) / variance, 9)}
            seen = replace(fixes, error=error) if error else fixes
            found["log likelihood"] = log_likelihood(seen, centre, covariance, **taus)
            return found | taus

        truth = quantities(centre, root @ root, sigma**2, error, tau_position=position, tau_velocity=velocity)
        draws = [quantities(**{name: own[i] for name, own in posterior.draws.items()}) for i in range(KEPT)]
        free = {name: value for name, value in truth.items() if self._is_free(name)}
        return Replicate(free, draws, posterior.ess >= MIN_ESS)

    def _is_free(self, name):
        count = 2 if self.time_scales is None else self.time_scales
        return {"tau_position": count > 0, "tau_velocity": count > 1, "error": self.own_priors}.get(
            name, True
        )


def _softly_between(low, high, rng):
    """Log-uniform, with logistic tails."""
    return low * (high / low) ** rng.random() * np.exp(rng.logistic())
