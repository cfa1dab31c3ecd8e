import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats

import wayfare as wf
from wayfare.inference.posterior import pack as packed

FALSE_ALARM = 1e-4  # the chance that a right answer fails one statistical check


def fit(model, tracks, **options):
    return wf.fit(model, tracks, **{"seed": 0, "progress": False, "shifts": 0} | options)


def posteriors(model, tracks):
    steps = model.steps(tracks)
    return {block.target.label: block.target.posterior for block in model.resolve(steps).blocks(steps)}


def markov_of(model, tracks):
    steps = model.steps(tracks)
    return model.resolve(steps).hidden_part.markov(steps)


def pack(posterior, values):
    return packed(posterior.scalars, posterior.fields, values)


def moments(draws):
    """The mean and sd of draws (chains, draws), each with its Monte Carlo standard error."""
    errors = [float(array_stats.mcse(draws, method=method)) for method in ("mean", "sd")]
    return np.array([draws.mean(), draws.std()]), np.array(errors)


def assert_agree(found, expected, checks, name=""):
    """Each is (values, standard errors); `checks` is how many such comparisons the test makes."""
    z = (found[0] - expected[0]) / np.hypot(found[1], expected[1])
    assert np.abs(z).max() < stats.norm.isf(FALSE_ALARM / (4 * checks)), f"{name}: {found} against {expected}"


def assert_gradient(likelihood, x):
    """Against a central difference, along a few random directions; and many values at once against one."""
    near = x * (1 + 1e-3 * np.random.default_rng(1).normal(size=(3, len(x))))
    np.testing.assert_allclose(likelihood.values(near), [likelihood(own)[0] for own in near], rtol=1e-7)
    for direction in np.random.default_rng(0).normal(size=(3, len(x))):
        rise = likelihood.value(x + 1e-5 * direction) - likelihood.value(x - 1e-5 * direction)
        assert likelihood(x)[1] @ direction == pytest.approx(rise / 2e-5, rel=1e-3, abs=1e-3)


def assert_recovers(result, truth):
    assert result.converged or result.approximate, result.unconverged
    table = result.summary()
    for name, value in truth.items():
        errors = (table.loc[name, "mean"] - value) / table.loc[name, "sd"]
        assert abs(errors) < stats.norm.isf(FALSE_ALARM / (2 * len(truth))), f"{name}: {table.loc[name]}"
