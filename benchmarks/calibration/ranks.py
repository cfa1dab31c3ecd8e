"""Ranks of the truth among posterior draws, and the test that they are uniform."""

from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

import wayfare as wf

KEPT = 99  # draws of a fit, far enough apart to be all but independent


class Replicate(NamedTuple):
    """Test quantities by name, at the truth and at `KEPT` draws."""

    truth: dict
    draws: list[dict]
    converged: bool


def ranks(family, seed):
    """One replicate's ranks, spread over (0, 1) so that they are exactly uniform, and ties are broken.

    None if the fit is refused. That depends on the data alone, so it leaves the other ranks uniform.
    """
    rng = np.random.default_rng([seed, *family.name.encode()])
    try:
        truth, draws, converged = family.replicate(rng)
    except wf.InputError:
        return None
    found = {"converged": converged}
    for name, value in truth.items():
        drawn = np.array([draw[name] for draw in draws])
        found[name] = ((drawn < value).sum() + rng.random() * ((drawn == value).sum() + 1)) / (KEPT + 1)
    return found


def p_values(table):
    """For each quantity's ranks, exact tests of bias, of a wrong width, and of any other shape."""
    found = {}
    for name, column in table.items():
        scores = stats.norm.ppf(uniform := column.dropna().to_numpy())
        squares = stats.chi2(len(scores))
        found[name] = {
            "bias": 2 * stats.norm.sf(abs(scores.sum()) / np.sqrt(len(scores))),
            "width": 2 * min(squares.cdf(scores @ scores), squares.sf(scores @ scores)),
            "shape": stats.kstest(uniform, "uniform").pvalue,
        }
    return pd.DataFrame(found).T.stack()


def judge(rows):
    """From the `ranks` of all replicates. `p` has Bonferroni's correction for every test of the family."""
    table = pd.DataFrame([row for row in rows if row])
    converged, p = table.pop("converged"), p_values(table)
    return {
        "replicates": len(table),
        "refused": len(rows) - len(table),
        "unconverged": int((~converged).sum()),
        "quantities": table.shape[1],
        "covered": float(((table - 0.5).abs() < 0.475).sum().sum() / table.count().sum()),
        "p": float(min(p.min() * len(p), 1)),
        "worst": ": ".join(p.idxmin()),
    }
