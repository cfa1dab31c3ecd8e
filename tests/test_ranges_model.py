"""The filter, the posterior and the kernel density, against dense references and ctmm."""

import json
from pathlib import Path

import numpy as np
import pytest
from helpers import FALSE_ALARM
from scipy import special, stats

import wayfare as wf
from reference import ranges as reference
from wayfare.analysis.ranges import kalman
from wayfare.analysis.ranges.density import akde, plain_kde
from wayfare.analysis.ranges.model import Fixes, Model, log_likelihood
from wayfare.analysis.ranges.pairs import Pairs
from wayfare.analysis.ranges.population import mean_area
from wayfare.analysis.ranges.posterior import RangePosterior, candidates

CTMM = json.loads((Path(__file__).parent / "ranges_buffalo.json").read_text("utf-8"))["animals"]
Z = stats.norm.isf(FALSE_ALARM / 20)
DAY = 86400.0
# Fixes a second apart, then hours, then months.
AWKWARD = np.cumsum([1.6e9, 1, 1, 2, 30, 3600, 3600, 200 * DAY, 1, 5, 7200, DAY, 90 * DAY, 600, 3, 40, 9])
SCALES = [(0, 0), (0.2, 0), (9 * DAY, 0), (9 * DAY, 2400), (DAY, DAY), (DAY, DAY * (1 - 1e-9)), (1e9, 0.01)]


def plain_fixes(time, xy, error=None):
    return Fixes(time, xy, np.ones(len(time)), error)


@pytest.mark.parametrize("error", [0, 8])
@pytest.mark.parametrize("taus", SCALES)
def test_the_filter_equals_a_dense_gaussian(taus, error):
    rng = np.random.default_rng(0)
    centre, covariance = np.array([5e5, 4e6]), np.array([[9e6, -2e6], [-2e6, 3e6]])
    dop = rng.uniform(1, 5, len(AWKWARD))
    xy = kalman.simulate(AWKWARD, *np.transpose([taus]), rng)[0] @ np.linalg.cholesky(covariance).T
    xy += centre + 300 + error * dop[:, None] * rng.normal(size=xy.shape)
    expected = reference.log_likelihood(AWKWARD, xy, centre, covariance, *taus, error * dop)
    found = log_likelihood(Fixes(AWKWARD, xy, dop, error), centre, covariance, *taus)
    assert found == pytest.approx(expected, abs=1e-6)


def test_the_filter_holds_with_more_gaps_than_it_remembers():
    rng = np.random.default_rng(1)
    time = rng.choice(rng.uniform(0.5, 2, 3000), 1500).cumsum()
    xy = rng.normal(size=(len(time), 2))
    dense = stats.multivariate_normal(cov=reference.correlation(time[:, None] - time, 5, 0.5))
    found = log_likelihood(plain_fixes(time, xy), np.zeros(2), np.eye(2), 5, 0.5)
    assert found == pytest.approx(dense.logpdf(xy.T).sum(), rel=1e-9)


@pytest.mark.parametrize("taus", [(0, 0), (3, 0), (3, 1), (2, 2)])
def test_simulated_tracks_have_the_stated_correlation(taus):
    time, count = np.array([0, 0.1, 1, 2.5, 9]), 20_000
    xy = kalman.simulate(time, *np.repeat([taus], count, axis=0).T, np.random.default_rng(2))
    expected = np.kron(reference.correlation(time[:, None] - time, *taus), np.eye(2))
    assert np.abs(np.cov(xy.reshape(count, -1).T) - expected).max() < Z * np.sqrt(2 / count)


@pytest.mark.parametrize("error", [None, 0.3])
def test_the_posterior_equals_quadrature_on_a_dense_gaussian(error):
    rng = np.random.default_rng(3)
    time = np.sort(rng.uniform(0, 30, 40))
    xy = reference.simulate(time, 1, 0.1, rng)[0] + (error or 0) * rng.normal(size=(40, 2))
    fixes = plain_fixes(time, xy, error)
    log_variance, grid = np.linspace(-3, 8, 441), np.arange(-9, 9, 0.4)
    evidence = []
    for scales in range(3):
        model = Model(fixes, scales, True)
        points = np.array([grid[list(index)] for index in np.ndindex((len(grid),) * scales)])
        terms = []
        for point in points:
            full = np.tile(point, (len(log_variance), 1))
            full = np.column_stack([full, np.log(error) - log_variance / 2]) if error else full
            taus = [tau[0] for tau in model.natural(full)[:2]]
            marginal = reference.log_marginal(time, xy, np.exp(log_variance), *taus, error or 0)
            terms.append(marginal + model.log_prior(full, np.exp(log_variance)))
        evidence.append(special.logsumexp(terms, axis=0) + scales * np.log(0.4))
    mass = special.softmax(evidence)

    posterior = RangePosterior.of(candidates(fixes, isotropic=True), rng)
    tolerance = Z * np.sqrt(0.25 / posterior.ess + 0.25 / len(posterior.draws["variance"]))
    assert list(posterior.probabilities.values()) == pytest.approx(mass.sum(axis=1), abs=tolerance)
    below = (np.log(posterior.draws["variance"])[:, None] < log_variance + 0.0125).mean(axis=0)
    assert below == pytest.approx(mass.sum(axis=0).cumsum(), abs=tolerance)


@pytest.mark.parametrize(("scales", "isotropic"), [(1, True), (2, True), (0, False)])
def test_priors_integrate_to_one(scales, isotropic):
    """Otherwise model probabilities would be arbitrary."""
    model = Model(plain_fixes(np.arange(500.0), np.zeros((500, 2))), scales, isotropic)
    size, grid = scales + 2 * (not isotropic), np.arange(-25, 25, 0.1)
    points = np.stack(np.meshgrid(*[grid] * size), axis=-1).reshape(-1, size)
    assert np.exp(model.log_prior(points, np.ones(len(points)))).sum() * 0.1**size == pytest.approx(
        1, abs=1e-3
    )


@pytest.mark.parametrize("error", [None, "fit"])
def test_a_users_priors_are_followed(error):
    """Against plain importance sampling from those priors, on a dense Gaussian."""
    rng, time, count = np.random.default_rng(8), np.arange(12.0), 10_000
    xy = reference.simulate(time, 3, 1, rng)
    medians = {"sigma": 1.5, "tau_position": 3, "tau_velocity": 1.5} | ({"error": 0.1} if error else {})
    tried = {name: median * rng.lognormal(0, 0.3, count) for name, median in medians.items()}
    log_weights = [
        reference.log_marginal(time, xy[0], [sigma**2], *rest)[0] if rest[1] < rest[0] else -np.inf
        for sigma, *rest in zip(*tried.values(), strict=True)
    ]
    weights = special.softmax(log_weights)
    priors = {name: wf.LogNormal(median, 0.3) for name, median in medians.items()}
    options = {"model": "ouf", "isotropic": True, "error": error, "priors": priors, "seed": 0}
    draws = wf.home_ranges(reference.as_tracks(time, xy), **options).draws("a0000")
    for name, values in tried.items():
        tolerance = Z * draws[name].std() * np.sqrt(weights @ weights + 2 / 4000)
        assert draws[name].mean() == pytest.approx(weights @ values, abs=tolerance)


@pytest.mark.parametrize("count", [200, 1500])  # all pairs, and a sample of them
def test_kernel_areas_equal_plain_sums(count):
    rng = np.random.default_rng(4)
    time = (rng.exponential(size=count) * np.where(np.arange(count) % 50, 1, 100)).cumsum()
    taus, factor = (time[-1] / 30, 2.0), np.array([[3, 1], [0, 1.0]])
    xy, covariance = reference.simulate(time, *taus, rng)[0] @ factor, factor.T @ factor
    scale, alike = reference.bandwidth_scale(time, *taus)
    density = akde(plain_fixes(time, xy), Pairs.of(time), covariance, *taus, 0).density
    expected = reference.kernel_area(xy, scale * covariance, 0.95, 120) / (1 - alike + scale)
    assert density.contour(0.95).area == pytest.approx(expected, rel=0.01)
    expected = reference.kernel_area(xy, np.cov(xy.T) / count ** (1 / 3), 0.5, 120)
    assert plain_kde(xy).contour(0.5).area == pytest.approx(expected, rel=0.015)


@pytest.mark.parametrize("level", [0.5, 0.95])
def test_a_contour_adds_the_stated_noise_to_its_area(level):
    time, rng, ratios = np.arange(2000.0), np.random.default_rng(7), []
    pairs = Pairs.of(time)
    for xy in rng.normal(size=(100, len(time), 2)):
        kernels = akde(plain_fixes(time, xy), pairs, np.cov(xy.T), 0, 0, 0)
        ratios.append(kernels.density.contour(level).area / np.sqrt(np.linalg.det(np.cov(xy.T))))
    assert np.log(np.log(ratios).var() / kernels.excess_variance(level)) == pytest.approx(
        0, abs=Z * 0.02**0.5
    )


@pytest.mark.parametrize(("count", "tolerance"), [(300, 1e-9), (1500, 0.1)])
def test_the_variogram_equals_a_sum_over_all_pairs(count, tolerance):
    time = np.arange(count, dtype=float)
    xy = reference.simulate(time, 10, 0, np.random.default_rng(5))
    table = wf.home_ranges(reference.as_tracks(time, xy), seed=0).variogram("a0000")
    short = table[table.lag < 8]
    expected = [((xy[0, lag:] - xy[0, :-lag]) ** 2).mean() / 2 for lag in range(1, 8)]
    assert short.semivariance.tolist() == pytest.approx(expected, rel=tolerance)
    assert short.fitted.tolist() == pytest.approx(1 - np.exp(-short.lag / 10), rel=Z / np.sqrt(count))
    assert table.pairs.sum() == pytest.approx(count * (count - 1) / 2, rel=1e-3)
    assert ((table.low < table.fitted) & (table.fitted < table.high)).all()


def test_the_population_mean_equals_quadrature():
    rng = np.random.default_rng(6)
    seen, sd = np.array([0.1, 0.9, -0.6, 0.4, 1.5]), np.array([0.1, 0.3, 0.2, 0.6, 0.05])
    areas = np.exp(seen[:, None] + sd[:, None] * stats.norm.ppf((np.arange(4000) + 0.5) / 4000))
    log_mean, spread = np.meshgrid(np.linspace(-4, 8, 400), np.linspace(0.05, 4, 80))
    own = np.exp(seen[:, None] + sd[:, None] * stats.norm.ppf((np.arange(40) + 0.5) / 40))
    mean, between = np.exp(log_mean)[..., None, None], spread[..., None, None] ** 2
    families = (
        stats.lognorm(between**0.5, scale=mean * np.exp(-between / 2)),
        stats.gamma(1 / between, scale=mean * between),
    )
    each = [(own * family.pdf(own)).mean(axis=-1).prod(axis=-1) for family in families]
    mass = sum(each) * stats.halfnorm.pdf(spread)
    levels = np.array([0.025, 0.5, 0.975])
    found = np.quantile(mean_area(list(areas), rng), levels)
    below = np.interp(np.log(found), log_mean[0], (mass.sum(0).cumsum() - mass.sum(0) / 2) / mass.sum())
    assert (np.abs(below - levels) < Z * np.sqrt(2 * levels * (1 - levels) / 4000)).all()


@pytest.fixture(scope="module")
def buffalo(data):
    return wf.read(data / "gps" / "buffalo.csv.gz", x="x", y="y")


@pytest.mark.parametrize("model", ["ou", "ouf"])
def test_buffalo_likelihoods_are_those_of_ctmm(buffalo, model):
    ranges = wf.home_ranges(buffalo, model=model, isotropic=True, seed=0)
    for animal, name in enumerate(buffalo.ids):
        rows, fit = buffalo.animal == animal, CTMM[name][model]
        at = np.array(fit["centre_m"]), np.array(fit["covariance_m2"]), fit["tau_position_s"]
        found = log_likelihood(
            plain_fixes(buffalo.time[rows], buffalo.xy[rows]), *at, fit["tau_velocity_s"] or 0
        )
        assert found == pytest.approx(fit["loglik"], abs=1e-5)
        assert -1e-5 < ranges.animals[name].max_loglik - fit["loglik"] < 0.1


def test_buffalo_areas_are_near_those_of_ctmm(buffalo):
    table = wf.home_ranges(buffalo, seed=0).summary()
    for name, ctmm in CTMM.items():
        assert table.model[name] == ctmm["model"]
        assert table.area[name] == pytest.approx(ctmm["area"], rel=0.1)
        assert table.core_area[name] == pytest.approx(ctmm["core_area"], rel=0.1)
