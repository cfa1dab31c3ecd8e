"""The mean area in the population that the animals were drawn from, and contrasts between groups."""

import math
from collections.abc import Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from wayfare.analysis.ranges.estimate import Estimate
from wayfare.analysis.ranges.importance import Importance, find_mode
from wayfare.analysis.ranges.posterior import DRAWS
from wayfare.arrays import Array

_SPREAD_SCALE = 1.0  # of the half-normal prior on the standard deviation of log areas
_POINTS, _BLUR = 8, 0.25  # an animal's posterior becomes this many normals, with this share of its variance
_MOST_ROUNDS = 20


def mean_area(areas: Sequence[Array], rng: np.random.Generator) -> Array:
    """Draws of the mean of log-normal areas, from each animal's draws of its own."""
    logs = np.sort(np.log(areas), axis=1)
    middle, variance = logs.mean(axis=1, keepdims=True), logs.var(axis=1, keepdims=True)
    points = logs.reshape(len(logs), _POINTS, -1).mean(axis=2) - middle
    points = middle + points * np.sqrt((1 - _BLUR) * variance / points.var(axis=1, keepdims=True))

    @np.errstate(all="ignore")
    def density(trials: Array) -> Array:
        location, between = trials[:, 0], np.exp(2 * trials[:, 1])
        total = trials[:, 1] - between / (2 * _SPREAD_SCALE**2)
        for own, blur in zip(points, _BLUR * variance, strict=True):
            width = between + blur
            total += np.logaddexp.reduce(-((own[:, None] - location) ** 2) / (2 * width)) - np.log(width) / 2
        return np.nan_to_num(total, nan=-np.inf)

    start = np.array([middle.mean(), math.log(logs.std())])
    sampler = Importance(density, find_mode(density, start), rng)
    for _ in range(_MOST_ROUNDS):
        sampler.extend(2000)
        if sampler.ess >= DRAWS:
            break
    location, log_spread = sampler.points[sampler.draw(DRAWS)].T
    return np.exp(location + np.exp(2 * log_spread) / 2)


def contrasts(means: Mapping[str, Array]) -> pd.DataFrame:
    """The ratio of each group's mean area to each later one's."""
    ratios = {pair: means[pair[0]] / means[pair[1]] for pair in combinations(means, 2)}
    rows = [(*pair, *Estimate.of(ratio), (ratio > 1).mean()) for pair, ratio in ratios.items()]
    return pd.DataFrame(rows, columns=["group", "versus", *Estimate._fields, "probability_larger"])
