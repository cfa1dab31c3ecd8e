"""A step-and-turn state's parameters from weighted steps: the M step of Baum-Welch, for many states at once.

Where there is no closed form, each call improves on the parameters before it.
"""

import numpy as np
from scipy import special

from wayfare.arrays import Array
from wayfare.models.step_turn import StepTurn

Estimates = dict[str, Array]  # each (..., 1)
_LEAST_VARIANCE = 1e-4  # of log lengths; a state with less has collapsed


class Estimator:
    def __init__(self, state: StepTurn, length: Array, turn: Array) -> None:
        self.state, self.logged = state, np.log(length)
        self.powers = np.column_stack([np.ones(len(length)), self.logged, self.logged**2])
        self.turns = np.nan_to_num(np.column_stack([np.isfinite(turn), np.cos(turn), np.sin(turn)]))
        self.features = np.column_stack([self.powers, length, self.turns])

    def __call__(self, weights: Array, before: Estimates | None) -> Estimates:
        """Weights are (..., steps). A state that has collapsed gets NaN."""
        count, logs, squares, total, *turns = _sums(weights, self.features)
        mean, mean_log = total / count, logs / count
        variance = squares / count - mean_log**2
        variance[(variance < _LEAST_VARIANCE) | (count < 2)] = np.nan
        if self.state.step == "gamma":
            lengths = _gamma(mean, mean_log)
        elif self.state.step == "log-normal":
            lengths = _log_normal(mean_log, variance)
        else:
            lengths = self._weibull(
                weights, mean_log, before["step_shape"] if before else 1.28 / variance**0.5
            )
        lengths["step_mean"][np.isnan(variance)] = np.nan
        if self.state.turn == "von-mises":
            return lengths | _von_mises(*turns)
        return lengths | (self._wrapped_cauchy(weights, before) if before else _mean_vector(*turns))

    def _weibull(self, weights: Array, mean_log: Array, shape: Array) -> Estimates:
        """A Newton step on the profile likelihood of the shape."""
        total, first, second = _sums(weights * np.exp(shape * (self.logged - mean_log)), self.powers)
        tilt, spread = first / total - mean_log, second / total - (first / total) ** 2
        change = np.clip((1 / shape - tilt) / (shape**-2 + spread), -shape / 3, shape / 3)
        power = np.log(total / weights.sum(axis=-1, keepdims=True)) + change * (tilt + change * spread / 2)
        shape = shape + change
        return {
            "step_mean": np.exp(mean_log + power / shape + special.gammaln(1 + 1 / shape)),
            "step_shape": shape,
        }

    def _wrapped_cauchy(self, weights: Array, before: Estimates) -> Estimates:
        """The reweighting of Kent and Tyler (1988)."""
        mean, rho = before["turn_mean"], before["turn_concentration"]
        pull = np.concatenate([np.cos(mean), np.sin(mean)], axis=-1) @ self.turns[:, 1:].T
        found = _mean_vector(*_sums(weights / (1 + rho**2 - 2 * rho * pull), self.turns))
        resultant = found["turn_concentration"]
        return found | {"turn_concentration": resultant / (1 + np.sqrt(1 - resultant**2))}


def _sums(weights: Array, features: Array) -> Array:
    """(features, ..., 1)."""
    flat = weights.reshape(-1, len(features)) @ features
    return flat.T.reshape(-1, *weights.shape[:-1], 1)


def _gamma(mean: Array, mean_log: Array) -> Estimates:
    """Minka's (2002) approximation, which is within 1.5%."""
    gap = np.log(mean) - mean_log
    shape = (3 - gap + np.sqrt((gap - 3) ** 2 + 24 * gap)) / (12 * gap)
    return {"step_mean": mean, "step_sd": mean / np.sqrt(shape)}


def _log_normal(mean_log: Array, variance: Array) -> Estimates:
    mean = np.exp(mean_log + variance / 2)
    return {"step_mean": mean, "step_sd": mean * np.sqrt(np.expm1(variance))}


def _mean_vector(count: Array, cos: Array, sin: Array) -> Estimates:
    resultant = np.clip(np.hypot(cos, sin) / (count + 1e-9), 0.01, 1 - 1e-6)
    return {"turn_mean": np.arctan2(sin, cos), "turn_concentration": resultant}


def _von_mises(count: Array, cos: Array, sin: Array) -> Estimates:
    """A Newton step from the approximation of Banerjee et al. (2005)."""
    found = _mean_vector(count, cos, sin)
    resultant = found["turn_concentration"]
    kappa = resultant * (2 - resultant**2) / (1 - resultant**2)
    ratio = special.i1e(kappa) / special.i0e(kappa)
    return found | {"turn_concentration": kappa - (ratio - resultant) / (1 - ratio / kappa - ratio**2)}
