"""A short run of `python -m benchmarks.calibration`, which finds gross faults."""

import numpy as np
import pandas as pd
import pytest
from helpers import FALSE_ALARM
from scipy import stats

from benchmarks.calibration.families import FAMILIES
from benchmarks.calibration.faults import FAULTS
from benchmarks.calibration.ranks import judge, p_values, ranks

SLOW = {"langevin": 2, "coupled": 1, "hmm": 3, "outside": 4, "range-error": 5, "colony-2017": 2, "colony": 1}


def calibrated(family, count):
    return judge([ranks(family, seed) for seed in range(count)])


@pytest.mark.parametrize("name", FAMILIES)
def test_ranks_are_uniform(name):
    result = calibrated(FAMILIES[name], SLOW.get(name, 6))
    assert result["refused"] == 0
    assert result["p"] > FALSE_ALARM, result


@pytest.mark.parametrize(
    ("name", "count"), [("dropped-jacobian", 150), ("doubled-variance", 30), ("late-covariate", 30)]
)
def test_a_planted_fault_is_caught(name, count):
    assert calibrated(FAULTS[name], count)["p"] < FALSE_ALARM


def test_each_test_of_uniform_ranks_keeps_its_level():
    p = p_values(pd.DataFrame(np.random.default_rng(0).random((20, 300)))).unstack()
    assert stats.kstest(p, "uniform").pvalue.min() > FALSE_ALARM / 3


@pytest.mark.parametrize(("mean", "sd", "kind"), [(0.3, 1, "bias"), (0, 1.3, "width"), (0, 0.75, "width")])
def test_a_small_error_in_one_quantity_of_many_is_named(mean, sd, kind):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.random((500, 20))).add_prefix("right")
    table = table.assign(wrong=stats.norm.cdf(rng.normal(mean, sd, 500)), converged=True)
    result = judge(table.to_dict("records"))
    assert (result["worst"], result["p"] < FALSE_ALARM) == (f"wrong: {kind}", True)
