"""A short run of `python -m benchmarks.calibration`, which finds gross faults."""

import numpy as np
import pandas as pd
import pytest
from helpers import FALSE_ALARM
from scipy import stats

from benchmarks.calibration.families import FAMILIES
from benchmarks.calibration.faults import FAULTS
from benchmarks.calibration.ranks import is_calibrated, judge, p_values, ranked, ranks, stream, tail_bound

SLOW = {"langevin": 2, "coupled": 1, "hmm": 3, "outside": 4, "range-error": 5, "colony-2017": 2, "colony": 1}


def misplaced(replicate):
    """With the truth's log likelihood where it would be if one parameter were 25 posterior sds off."""
    truth = replicate.truth | {"log likelihood": replicate.truth["log likelihood"] - 25**2 / 2}
    return replicate._replace(truth=truth)


@pytest.mark.parametrize("name", FAMILIES)
def test_ranks_are_uniform(name):
    """No fit may be refused. The same fits must fail if one is far off, or has not converged."""
    rngs = [stream(FAMILIES[name], seed) for seed in range(SLOW.get(name, 6))]
    first, *others = map(FAMILIES[name].replicate, rngs)

    def result(one):
        return judge(list(map(ranked, [one, *others], rngs)))

    assert is_calibrated(found := result(first), FALSE_ALARM), found
    assert not is_calibrated(result(misplaced(first)), FALSE_ALARM)
    assert not is_calibrated(result(first._replace(converged=False)), FALSE_ALARM)


@pytest.mark.parametrize(
    ("name", "count"),
    [("dropped-jacobian", 150), ("doubled-variance", 30), ("late-covariate", 30), ("stretched-lengths", 1)],
)
def test_a_planted_fault_is_caught(name, count):
    assert judge([ranks(FAULTS[name], seed) for seed in range(count)])["p"] < FALSE_ALARM


@pytest.mark.parametrize("parameters", [1, 5, 100])
def test_the_tail_bound_holds(parameters):
    falls = np.random.default_rng(0).gamma(parameters / 2, size=(5000, 100))
    bounds = np.array([tail_bound(-own[0], -own[1:]) for own in falls])
    assert all((bounds < level).mean() <= level for level in (0.1, 0.01, 0.001))


def test_each_test_of_uniform_ranks_keeps_its_level():
    p = p_values(pd.DataFrame(np.random.default_rng(0).random((20, 300)))).unstack()
    assert stats.kstest(p, "uniform").pvalue.min() > FALSE_ALARM / 3


@pytest.mark.parametrize(("mean", "sd", "kind"), [(0.3, 1, "bias"), (0, 1.3, "width"), (0, 0.75, "width")])
def test_a_small_error_in_one_quantity_of_many_is_named(mean, sd, kind):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((500, 20))).add_prefix("right")
    table = table.assign(wrong=stats.norm.cdf(rng.normal(mean, sd, 500)), converged=True, tail=1)
    result = judge(table.to_dict("records"))
    assert (result["worst"], result["p"] < FALSE_ALARM) == (f"wrong: {kind}", True)
