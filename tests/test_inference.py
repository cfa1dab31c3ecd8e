import time
from dataclasses import dataclass, replace

import numpy as np
import pytest
from arviz_stats.base import array_stats
from helpers import assert_agree, moments
from scipy import integrate, signal, sparse, stats

import wayfare as wf
from wayfare.inference.chain import Chain
from wayfare.inference.cholesky import Envelope
from wayfare.inference.diagnostics import Diagnostics, split_r_hat
from wayfare.inference.likelihood import Likelihood
from wayfare.inference.parameters import Exchangeable, Funnel, Scalar
from wayfare.inference.planning import Planner, first_plan
from wayfare.inference.posterior import Posterior
from wayfare.inference.priors import Prior, constrain, shape_table, unconstrain
from wayfare.inference.sampling import sample
from wayfare.inference.target import Target
from wayfare.progress import Progress
from wayfare.workers import pool


@dataclass
class Measured(Likelihood):
    """Each x is observed once, with normal error."""

    observed: np.ndarray
    precision: np.ndarray

    def __call__(self, x):
        return -0.5 * self.precision @ (x - self.observed) ** 2, self.precision * (self.observed - x)

    def information(self, x):
        return sparse.diags_array(self.precision)


def chain_draws(posterior, leaps, n):
    """Each kind of chain is run on purpose, whichever the plan would choose."""
    rng = np.random.default_rng(0)
    chain, draws = Chain(replace(first_plan(posterior, rng)[0], tries=leaps), rng), []
    with np.errstate(all="ignore"):
        for _ in range(n + 100):
            chain.advance()
            draws.append(chain.draw())
    return np.array(draws[100:]).T[:, None]


@pytest.mark.parametrize("size", [1, 4, 7, 62])
def test_sparse_cholesky_matches_dense(size):
    rng = np.random.default_rng(size)
    root = np.triu(np.tril(rng.normal(size=(size, size))), -3)
    root[-1] = rng.normal(size=size)
    shuffle = rng.permutation(size)
    matrix = (root @ root.T + np.eye(size))[shuffle][:, shuffle]
    layout = Envelope.of(sparse.csr_array(matrix))
    factor, vector = layout.factor(layout.pack(sparse.csr_array(matrix))), rng.normal(size=size)
    assert factor.log_det == pytest.approx(np.linalg.slogdet(matrix)[1])
    np.testing.assert_allclose(factor.colour(factor.whiten(vector)), np.linalg.solve(matrix, vector))
    assert layout.bounds[-1] <= 12 * size


@pytest.mark.parametrize(
    ("prior", "log_density"),
    [
        (wf.Normal(0.2, 3), stats.norm(0.2, 3).logpdf),
        (wf.HalfNormal(2), stats.halfnorm(scale=2).logpdf),
        (wf.LogNormal(3, 0.7), stats.lognorm(0.7, scale=3).logpdf),
        (wf.Gamma(2, 5), stats.gamma(2, scale=0.2).logpdf),
        (wf.Beta(2, 0.5), stats.beta(2, 0.5).logpdf),
        (wf.Uniform(-1, 4), stats.uniform(-1, 5).logpdf),
        (wf.RootInverseGamma(3, 2), lambda sd: stats.invgamma(3, scale=2).logpdf(sd**2) + np.log(2 * sd)),
    ],
)
def test_priors_match_scipy(prior, log_density):
    table, offsets = shape_table([prior.form()]), []
    for x in (0.1, 0.5, 0.9):
        z = np.array([unconstrain(x, prior.form())])
        (value, back, stretch, gradient), nudged = constrain(z, table), constrain(z + 1e-7, table)
        assert back[0] == pytest.approx(x)
        assert stretch[0] == pytest.approx((nudged[1][0] - x) / 1e-7, rel=1e-5)
        assert gradient[0] == pytest.approx((nudged[0] - value) / 1e-7, rel=1e-4, abs=1e-5)
        offsets.append(value - np.log(stretch[0]) - log_density(x))
    assert np.ptp(offsets) < 1e-10
    assert Prior.parse(prior.text()) == prior


@pytest.mark.parametrize(
    "text", ["Normal(0)", "Normal(0, -1)", "Cauchy(0, 1)", "3", "Normal(__import__('os'), 1)"]
)
def test_bad_priors_are_refused(text):
    with pytest.raises(wf.InputError):
        Prior.parse(text)


@pytest.mark.parametrize("leaps", [0, 1, 3])
def test_chains_recover_skewed_priors_through_a_funnel(leaps):
    scalars = [
        Scalar("a", wf.Gamma(3, 2), 1.0),
        Scalar("b", wf.Beta(2, 5), 0.5),
        Scalar("c", wf.Normal(0, 2), -1.0, high=0),
        Scalar("d", wf.Normal(1, 3), 0.0),
    ]
    truths = [
        stats.gamma(3, scale=0.5),
        stats.beta(2, 5),
        stats.truncnorm(-np.inf, 0, scale=2),
        stats.norm(1, 3),
    ]
    posterior = Posterior(
        Measured(np.zeros(4), np.zeros(4)),
        scalars,
        funnel=Funnel(["d"], "b", lambda b: (2 * b, 2.0), lambda b: (3 * b, 3.0)),
    )
    for draws, truth in zip(chain_draws(posterior, leaps, 20_000 if leaps else 6000), truths, strict=True):
        assert_agree(moments(draws), ([truth.mean(), truth.std()], 0), checks=4)


@pytest.mark.parametrize("leaps", [0, 1, 3])
def test_chains_recover_a_hierarchical_spread_known_by_quadrature(leaps):
    errors = np.linspace(0.5, 3, 60)
    observed = np.random.default_rng(1).normal(0, np.hypot(0.6, errors))
    field = Exchangeable(
        "effects", (Scalar("sd", wf.HalfNormal(1), 1.0),), members=tuple(map(str, range(60)))
    )
    draws = chain_draws(Posterior(Measured(observed, errors**-2), [], [field]), leaps, 8000)

    sd = np.linspace(0, 5, 2001)
    weight = stats.halfnorm.pdf(sd) * stats.norm.pdf(observed, 0, np.hypot(sd[:, None], errors)).prod(axis=1)
    shrinkage = sd**2 / (sd**2 + errors[0] ** 2)
    for found, mean, variance in (
        (draws[-1], sd, 0),
        (draws[0], shrinkage * observed[0], shrinkage * errors[0] ** 2),
    ):
        first, second = (
            integrate.simpson(weight * f) / integrate.simpson(weight) for f in (mean, mean**2 + variance)
        )
        assert_agree(moments(found), ([first, np.sqrt(second - first**2)], 0), checks=2)


class Banana(Likelihood):
    """The second x is normal round the square of the first."""

    def __call__(self, x):
        miss = (x[1] - x[0] ** 2) / 0.5**2
        return -0.5 * miss * (x[1] - x[0] ** 2), np.array([2 * x[0] * miss, -miss, 0])

    def information(self, x):
        slope = np.array([2 * x[0], -1, 0]) / 0.5
        return sparse.csr_array(np.outer(slope, slope))


def test_a_tailored_proposal_is_accepted_more_often_and_gives_the_right_moments():
    priors = wf.Normal(0, 1), wf.Normal(0, 1e4), wf.Gamma(0.8, 1)
    posterior = Posterior(Banana(), [Scalar(str(i), prior, 0.5) for i, prior in enumerate(priors)])
    rng = np.random.default_rng(0)
    with pool(1) as workers:
        plan = Planner(rng, workers, light=False, deadline=np.inf).first(posterior)
    chains = [Chain(replace(plan, tries=1), rng), Chain(replace(first_plan(posterior, rng)[0], tries=1), rng)]
    draws = np.array([[(chain.advance(), chain.draw())[1] for _ in range(3000)] for chain in chains])
    tailored, plain = (np.diff(draws[..., 0]) != 0).mean(axis=1)
    assert tailored > plain + 0.1
    chain = Chain(plan, rng)
    draws = np.array([(chain.advance(), chain.draw())[1] for _ in range(6000)]).T[:, None]
    for own, truth in zip(draws, [(0, 1), (1, 1.5), (0.8, 0.8**0.5)], strict=True):
        assert_agree(moments(own), (truth, 0), checks=3)


@pytest.mark.parametrize("leaps", [0, 2])
def test_a_chain_that_pauses_goes_on_just_as_it_would_have(leaps):
    field = Exchangeable("effects", (Scalar("sd", wf.HalfNormal(1), 1.0),), members=tuple("abcde"))
    posterior = Posterior(Measured(np.arange(5.0), np.ones(5)), [], [field])
    plan = replace(first_plan(posterior, np.random.default_rng(0))[0], tries=leaps)
    steady, paused = (Chain(plan, np.random.default_rng(1)) for _ in range(2))
    for _ in range(130):
        steady.advance()
        paused.advance()
        paused = Chain(plan, paused.pause()) if paused.can_pause else paused
        assert (steady.draw() == paused.draw()).all()


def test_the_gradient_through_a_funnel_is_the_derivative():
    scalars = [
        Scalar("a", wf.Normal(1, 3), 0.0),
        Scalar("b", wf.Gamma(3, 2), 1.0),
        Scalar("c", wf.Normal(0, 2), 3.0),
    ]
    rates = np.array([1, -0.5])
    funnel = Funnel(["a", "c"], "b", lambda b: (b**2 * rates, 2 * b * rates), lambda b: (b * rates, rates))
    posterior = Posterior(Measured(np.ones(3), np.ones(3)), scalars, funnel=funnel)
    np.testing.assert_allclose(posterior.natural(*posterior.start()), [0, 1, 3], atol=1e-12)
    z = np.array([0.7, -0.3, 0.4])
    expected = [(posterior.value(z + d) - posterior.value(z - d)) / 2e-6 for d in 1e-6 * np.eye(3)]
    np.testing.assert_allclose(posterior(z)[1], expected, rtol=1e-6)


@pytest.mark.parametrize(("chains", "draws"), [(4, 500), (3, 334), (2, 100)])
def test_diagnostics_equal_arviz(chains, draws):
    rng = np.random.default_rng(0)
    noise = rng.standard_t(4, size=(chains, draws, 70))
    series = np.stack(
        [signal.lfilter([1], [1, -rho], noise[..., i]) for i, rho in enumerate(np.linspace(-0.5, 0.99, 70))],
        2,
    )
    series[..., ::2] = series[..., ::2].round(1)  # ties, as rejected proposals make
    found = Diagnostics.of(series)
    np.testing.assert_allclose(found.r_hat, array_stats.rhat(series, 0, 1))
    np.testing.assert_allclose(split_r_hat(series), array_stats.rhat(series, 0, 1, method="split"))
    np.testing.assert_allclose(found.ess_bulk, array_stats.ess(series, 0, 1, method="bulk"), rtol=0.01)
    np.testing.assert_allclose(
        found.ess_tail, array_stats.ess(series, 0, 1, method="tail", prob=(0.05, 0.95)), rtol=0.01
    )


def test_a_posterior_that_mixes_slowly_runs_longer_until_it_converges():
    class Misleading(Measured):
        def information(self, x):
            return sparse.diags_array(np.append(36.0, self.precision[1:]))

    scalars = [Scalar(str(i), wf.Normal(0, 100), 0.0) for i in range(201)]
    targets = [
        Target(kind.__name__, Posterior(kind(np.zeros(201), np.ones(201)), scalars))
        for kind in (Measured, Misleading)
    ]
    with pool(1) as executor:
        seeds, deadline = np.random.SeedSequence(0).spawn(2), time.monotonic() + 600
        easy, hard = sample(
            targets, seeds, chains=4, draws=500, deadline=deadline, workers=executor, progress=Progress()
        )
    assert easy.converged
    assert hard.converged
    assert hard.iterations > 2 * easy.iterations
    assert hard.draws.shape == easy.draws.shape
    assert_agree(moments(hard.draws[..., 0]), ([0, 1], 0), checks=1)
