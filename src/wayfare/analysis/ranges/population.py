"""The mean area in the population that the animals were drawn from, and contrasts between groups."""

from collections.abc import Callable, Mapping, Sequence
from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special

from wayfare.analysis.ranges.estimate import Estimate
from wayfare.analysis.ranges.importance import Importance, find_mode
from wayfare.analysis.ranges.posterior import DRAWS
from wayfare.arrays import Array

_SPREAD_SCALE = 1.0  # of the half-normal prior on the population's spread
_TINY = 0.1  # of the median area
_POINTS, _BLUR = 8, 0.25  # an animal's posterior becomes this many normals, with this share of its variance
_MOST_ROUNDS = 20

Family = Callable[[Array, Array, Array], Array]


def _log_normal(offset: Array, between: Array, blur: Array) -> Array:
    """The log density of a log area less the log mean, whose variance is `between` plus `blur`."""
    width = between + blur
    return -((offset + between / 2) ** 2 / width + np.log(2 * np.pi * width)) / 2


def _gamma(offset: Array, between: Array, blur: Array) -> Array:
    """Likewise, where those are squared coefficients of variation."""
    shape, offset = 1 / (between + blur), offset - blur / 2
    return shape * (np.log(shape) + offset - np.exp(offset)) - special.gammaln(shape)


def mean_area(areas: Sequence[Array], rng: np.random.Generator) -> Array:
    """Draws of the mean area, from each animal's draws of its own.

    Areas are log-normal or gamma, each by its probability. Only the gamma can have many small ranges
    without implying unseen huge ones, and only the log-normal has a long upper tail.
    """
    logs = np.sort(np.log(areas), axis=1)
    middle, variance = logs.mean(axis=1, keepdims=True), logs.var(axis=1, keepdims=True)
    points = logs.reshape(len(logs), _POINTS, -1).mean(axis=2) - middle
    # How tiny a range is makes no difference to the mean, so it must not set the spread.
    middle = np.maximum(middle, np.log(_TINY * np.median(np.exp(middle))))
    points = middle + points * np.sqrt((1 - _BLUR) * variance / points.var(axis=1, keepdims=True))
    samplers = [_sampled(family, points, _BLUR * variance, rng) for family in (_log_normal, _gamma)]
    counts = rng.multinomial(DRAWS, special.softmax([sampler.log_evidence for sampler in samplers]))
    drawn = [own.points[own.draw(count), 0] for own, count in zip(samplers, counts, strict=True)]
    return np.exp(rng.permutation(np.concatenate(drawn)))


def _sampled(family: Family, points: Array, blurs: Array, rng: np.random.Generator) -> Importance:
    """The posterior of the logs of the mean and the spread."""

    @np.errstate(all="ignore")
    def density(trials: Array) -> Array:
        log_mean, between = trials[:, 0], np.exp(2 * trials[:, 1])
        total = trials[:, 1] - between / (2 * _SPREAD_SCALE**2)
        for own, blur in zip(points, blurs, strict=True):
            total += np.logaddexp.reduce(family(own[:, None] - log_mean, between, blur))
        return np.nan_to_num(total, nan=-np.inf)

    start = np.log([np.exp(points).mean(), points.std()])
    sampler = Importance(density, find_mode(density, start), rng)
    for _ in range(_MOST_ROUNDS):
        sampler.extend(2000)
        if sampler.ess >= DRAWS:
            break
    return sampler


def contrasts(means: Mapping[str, Array]) -> pd.DataFrame:
    """The ratio of each group's mean area to each later one's."""
    ratios = {pair: means[pair[0]] / means[pair[1]] for pair in combinations(means, 2)}
    rows = [(*pair, *Estimate.of(ratio), (ratio > 1).mean()) for pair, ratio in ratios.items()]
    return pd.DataFrame(rows, columns=["group", "versus", *Estimate._fields, "probability_larger"])
