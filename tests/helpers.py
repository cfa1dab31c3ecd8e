import numpy as np
from arviz_stats.base import array_stats
from scipy import stats

import wayfare as wf

FALSE_ALARM = 1e-4  # the chance that a right answer fails one statistical check


def fit(model, tracks, **options):
    return wf.fit(model, tracks, **{"seed": 0, "progress": False, "shifts": 0} | options)


def posteriors(model, tracks):
    steps = model.steps(tracks)
    return {block.target.label: block.target.posterior for block in model.resolve(steps).blocks(steps)}


def moments(draws):
    """The mean and sd of draws (chains, draws), each with its Monte Carlo standard error."""
    errors = [float(array_stats.mcse(draws, method=method)) for method in ("mean", "sd")]
    return np.array([draws.mean(), draws.std()]), np.array(errors)


def assert_agree(found, expected, checks, name=""):
    """Each is (values, standard errors); `checks` is how many such comparisons the test makes."""
    z = (found[0] - expected[0]) / np.hypot(found[1], expected[1])
    assert np.abs(z).max() < stats.norm.isf(FALSE_ALARM / (4 * checks)), f"{name}: {found} against {expected}"
