"""The convergence rule.

ArviZ gives the same estimates, but loading it takes longer than fitting a walk.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from wayfare.arrays import Array

MIN_ESS, MAX_R_HAT, MAX_SURFACE_R_HAT = 400, 1.01, 1.05
_CHUNK = 64  # quantities whose draws fit in the cache together


@dataclass(frozen=True)
class Diagnostics:
    """Rank-normalised split R-hat and effective sample sizes (Vehtari et al. 2021), per quantity."""

    r_hat: Array
    ess_bulk: Array
    ess_tail: Array

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, draws: Array) -> "Diagnostics":
        """draws: (chains, draws, quantities). A lone chain is judged by its two halves."""
        found = []
        for first in range(0, draws.shape[2], _CHUNK):
            halves = _split(draws[..., first : first + _CHUNK])
            low, high = np.quantile(halves, [0.05, 0.95], axis=(1, 2), keepdims=True)
            scores, median = _normal_scores(halves), np.median(halves, axis=(1, 2), keepdims=True)
            worst = np.maximum(_r_hat(scores), _r_hat(_normal_scores(np.abs(halves - median))))
            found.append(
                [worst, _ess(scores), np.minimum(_ess(1.0 * (halves <= low)), _ess(1.0 * (halves <= high)))]
            )
        return cls(*np.hstack(found))

    def passed(self) -> np.ndarray:
        return (self.r_hat <= MAX_R_HAT) & (self.ess_bulk >= MIN_ESS) & (self.ess_tail >= MIN_ESS)


@np.errstate(all="ignore")
def split_r_hat(draws: Array) -> Array:
    """Without ranks."""
    return _r_hat(_split(draws))


def _split(draws: Array) -> Array:
    """To shape (quantities, half chains, draws)."""
    half, by_quantity = draws.shape[1] // 2, draws.transpose(2, 0, 1)
    return np.concatenate([by_quantity[..., :half], by_quantity[..., -half:]], axis=1).copy()


def _normal_scores(halves: Array) -> Array:
    """Equal draws share the mean of their ranks."""
    flat = halves.reshape(len(halves), -1)
    n, order = flat.shape[1], (flat.argsort(axis=1) + flat.shape[1] * np.arange(len(flat))[:, None]).ravel()
    starts = np.diff(flat.take(order), prepend=np.nan) != 0
    starts[::n] = True
    first = np.flatnonzero(starts)
    ties = np.diff(first, append=flat.size)
    scores = np.empty(flat.size)
    scores[order] = ndtri((np.arange(2 * n) / 2 + 0.625) / (n + 0.25))[2 * (first % n) + ties - 1].repeat(
        ties
    )
    return scores.reshape(halves.shape)


def _r_hat(halves: Array) -> Array:
    between, within = halves.mean(axis=2).var(axis=1, ddof=1), halves.var(axis=2, ddof=1).mean(axis=1)
    return np.sqrt(1 - 1 / halves.shape[2] + between / within)


def _ess(halves: Array) -> Array:
    """By Geyer's initial monotone sequence of the sums of pairs of autocorrelations."""
    count, chains, n = halves.shape
    means, size = halves.mean(axis=2, keepdims=True), 2 ** (2 * n - 1).bit_length()
    spectrum = np.fft.rfft(halves - means, size)
    covariance = np.fft.irfft((spectrum.real**2 + spectrum.imag**2).mean(axis=1), size)[:, :n] / n
    overall = covariance[:, :1] + means.var(axis=1, ddof=1)
    rho = 1 - (covariance[:, :1] * n / (n - 1) - covariance) / overall
    rho[:, 0] = 1
    pairs = rho[:, : 2 * max((n - 1) // 2, 1)].reshape(count, -1, 2)
    sums = pairs.sum(axis=2)
    sums[:, -1] = 0
    monotone = np.maximum(np.minimum.accumulate(sums, axis=1), 0)
    tau = 2 * monotone.sum(axis=1) - 1 + np.maximum(pairs[np.arange(count), (monotone > 0).sum(axis=1), 0], 0)
    return chains * n / np.maximum(tau, 1 / np.log10(chains * n))
