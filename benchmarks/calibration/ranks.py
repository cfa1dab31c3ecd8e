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


def stream(family, seed):
    return np.random.default_rng([seed, *family.name.encode()])


def ranks(family, seed):
    """None if the fit is refused. That depends on the data alone, so it leaves the other ranks uniform."""
    rng = stream(family, seed)
    try:
        return ranked(family.replicate(rng), rng)
    except wf.InputError:
        return None


def ranked(replicate, rng):
    """Its ranks, spread over (0, 1) so that they are exactly uniform, and ties are broken."""
    truth, draws, converged = replicate
    likelihoods = np.array([draw["log likelihood"] for draw in draws])
    found = {"converged": converged, "tail": tail_bound(truth["log likelihood"], likelihoods)}
    for name, value in truth.items():
        drawn = np.array([draw[name] for draw in draws])
        found[name] = ((drawn < value).sum() + rng.random() * ((drawn == value).sum() + 1)) / (KEPT + 1)
    return found


def tail_bound(value, draws):
    """A bound on the chance that a log likelihood lies this far from the mean of its draws.

    A rank is never rarer than 1 in 100, so one fit's ranks can show no fault. This can. It is Laurent and
    Massart's (2000) bound for half a chi-square, with the variance doubled because it is estimated.
    """
    distance, variance = abs(value - draws.mean()), 2 * draws.var()
    exponent = (np.sqrt(variance / 2 + distance) - np.sqrt(variance / 2)) ** 2
    return min(2 * np.exp(-exponent), 1) if np.isfinite(exponent) else 0.0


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
    converged, tails = table.pop("converged"), table.pop("tail")
    p = p_values(table)
    p["log likelihood", "distance"] = tails.min() * len(tails)
    return {
        "replicates": len(table),
        "refused": len(rows) - len(table),
        "unconverged": int((~converged).sum()),
        "quantities": table.shape[1],
        "covered": float(((table - 0.5).abs() < 0.475).sum().sum() / table.count().sum()),
        "p": float(min(p.min() * len(p), 1)),
        "worst": ": ".join(p.idxmin()),
    }


def is_calibrated(result, level):
    """A fit that did not converge fails its family, whatever its ranks."""
    return result["p"] > level and not result["unconverged"]
