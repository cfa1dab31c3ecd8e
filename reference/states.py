"""Walks and hidden states, step by step from SciPy's distributions, and by enumerating every path."""

from itertools import product

import numpy as np
from scipy import special, stats


def walk_log_density(xy, t, sigma, gamma=0.0, turn=0.0, zeta=0.0, centre=(0.0, 0.0)):
    """Of fix t of one track, given those before."""
    rotation = np.array([[np.cos(turn), -np.sin(turn)], [np.sin(turn), np.cos(turn)]])
    mean = xy[t - 1] + gamma * rotation @ (xy[t - 1] - xy[t - 2]) + zeta * (np.array(centre) - xy[t - 1])
    return stats.norm(mean, sigma).logpdf(xy[t]).sum()


def step_distribution(name, step_mean, step_sd=None, step_shape=None):
    if name == "gamma":
        return stats.gamma((step_mean / step_sd) ** 2, scale=step_sd**2 / step_mean)
    if name == "weibull":
        return stats.weibull_min(step_shape, scale=step_mean / special.gamma(1 + 1 / step_shape))
    ratio = 1 + (step_sd / step_mean) ** 2
    return stats.lognorm(np.sqrt(np.log(ratio)), scale=step_mean / np.sqrt(ratio))


def step_turn_log_density(step, before, names, turn_mean, turn_concentration, **lengths):
    """On the plane. `before` is the step before, or None."""
    length, turning = np.hypot(*step), 1 / (2 * np.pi)
    if before is not None and np.any(before):
        turn = np.arctan2(step[1], step[0]) - np.arctan2(before[1], before[0])
        family = stats.vonmises if names[1] == "von-mises" else stats.wrapcauchy
        turning = family(turn_concentration).pdf((turn - turn_mean) % (2 * np.pi))
    return np.log(step_distribution(names[0], **lengths).pdf(length) * turning / length)


def transition_chance(predictor, start, end, states):
    """`predictor(start, end)` is the log odds of a change against staying."""
    odds = [1.0 if other == start else np.exp(predictor(start, other)) for other in range(states)]
    return odds[end] / sum(odds)


def every_path(weight, states, slots):
    """All paths, (paths, slots), and the weight of each."""
    paths = np.array(list(product(range(states), repeat=slots)))
    return paths, np.array([weight(path) for path in paths])


def marginals(paths, weights, states):
    return np.array([weights @ (paths == state) for state in range(states)]) / weights.sum()
