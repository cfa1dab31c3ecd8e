"""Home-range models as dense Gaussians, and sums over all pairs of fixes."""

from decimal import Decimal, localcontext

import numpy as np
import pandas as pd
from scipy import linalg, optimize, stats

import wayfare as wf


def correlation(lag, tau_position, tau_velocity, exp=np.exp):
    lag = abs(lag)
    if not tau_position:
        return 1 * (lag == 0)
    if not tau_velocity:
        return exp(-lag / tau_position)
    if tau_position == tau_velocity:
        return (1 + lag / tau_position) * exp(-lag / tau_position)
    slow, fast = (tau * exp(-lag / tau) for tau in (tau_position, tau_velocity))
    return (slow - fast) / (tau_position - tau_velocity)


def log_likelihood(time, xy, centre, covariance, tau_position, tau_velocity, error):
    """By elimination in 80 digits, since close fixes make the matrix singular in floats. error: per fix."""
    exact = np.vectorize(lambda value: Decimal(float(value)), otypes=[object])
    with localcontext(prec=80):
        time, taus = exact(time), exact([tau_position, tau_velocity])
        alike = np.array([[correlation(s - t, *taus, Decimal.exp) for s in time] for t in time], object)
        matrix = np.kron(alike, exact(covariance)) + np.diag(np.repeat(exact(error) ** 2, 2))
        rest, total = (exact(xy) - exact(centre)).ravel(), 0
        while len(rest):
            total += matrix[0, 0].ln() + rest[0] ** 2 / matrix[0, 0]
            gain = matrix[1:, 0] / matrix[0, 0]
            rest, matrix = rest[1:] - gain * rest[0], matrix[1:, 1:] - np.outer(gain, matrix[0, 1:])
    return -float(total) / 2 - len(time) * np.log(2 * np.pi)


def log_marginal(time, xy, variances, tau_position, tau_velocity, error=0.0):
    """For each isotropic variance, the log-likelihood integrated over a flat prior on the centre."""
    heights, vectors = linalg.eigh(correlation(time[:, None] - time, tau_position, tau_velocity))
    spreads, seen, ones = (
        np.outer(variances, heights.clip(1e-14)) + error**2,
        vectors.T @ xy,
        vectors.sum(axis=0),
    )
    precision, cross = (ones**2 / spreads).sum(axis=1), ones / spreads @ seen
    squares = (1 / spreads @ seen**2).sum(axis=1) - (cross**2).sum(axis=1) / precision
    return -np.log(spreads).sum(axis=1) - np.log(precision) - squares / 2


def simulate(time, tau_position, tau_velocity, rng, count=1):
    """Stationary tracks (count, n, 2) of unit variance."""
    heights, vectors = linalg.eigh(
        correlation(time[:, None] - time, tau_position, tau_velocity).astype(float)
    )
    return vectors * np.sqrt(heights.clip(0)) @ rng.standard_normal((count, len(time), 2))


def itinerary(time, stays, journey=0.0):
    """The centre of a range at times from 0 to 1. A stay is (x, y, length); each journey takes that share."""
    *place, length = np.transpose(stays)
    ends = (length / length.sum()).cumsum()[:-1]
    knots = np.add.outer(ends, np.array([-1, 1]) * max(journey, 1e-9) / 2).ravel()
    return np.column_stack([np.interp(time, knots, axis.repeat(2)[1:-1]) for axis in place])


def as_tracks(time, xy, **columns):
    """Tracks (count, n, 2) on one schedule. The columns have a value for every row."""
    count, n, _ = xy.shape
    x, y = xy.reshape(-1, 2).T
    ids = np.repeat([f"a{i:04}" for i in range(count)], n)
    return wf.read(pd.DataFrame({"id": ids, "time": np.tile(time, count), "x": x, "y": y} | columns))


def bandwidth_scale(time, tau_position, tau_velocity):
    """Minimises the mean integrated squared error, as a sum of Gaussian integrals over all pairs."""
    alike = correlation(time[:, None] - time, tau_position, tau_velocity)

    def error(scale):
        return (1 / (2 - 2 * alike + 2 * scale)).mean() - 2 / (2 + scale) + 1 / 2

    return optimize.minimize_scalar(error, bounds=(1e-4, 5), method="bounded").x, alike.mean()


def kernel_area(xy, bandwidth, level, cells=250):
    """The area of a kernel density's highest region, with one kernel for each fix."""
    margin = 5 * np.sqrt(np.diag(bandwidth))
    x, y = np.linspace(xy.min(axis=0) - margin, xy.max(axis=0) + margin, cells).T
    grid, kernel = np.dstack(np.meshgrid(x, y)), stats.multivariate_normal(cov=bandwidth)
    mass = np.sort(sum(kernel.pdf(grid - fix) for fix in xy), axis=None)[::-1].cumsum()
    return np.searchsorted(mass, level * mass[-1]) * (x[1] - x[0]) * (y[1] - y[0])
