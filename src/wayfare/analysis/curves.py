"""How the chances of switching change with a covariate."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
from scipy import sparse

from wayfare.arrays import Array, Index
from wayfare.errors import InputError, unknown
from wayfare.fitting.result import Fit, describe
from wayfare.models.hidden.paths import best_path, revealed
from wayfare.models.part import Switch
from wayfare.models.scene import View
from wayfare.models.terms.term import Covariate, Term

_POINTS = 41


def covariates(fit: Fit) -> list[str]:
    """What `transition_curves` can be drawn against."""
    view = fit.steps.view
    axes = (term.axis(view) for switch in fit.model.switches(view.scene) for term in switch.terms)
    return list(dict.fromkeys(axis[0] for axis in axes if axis))


def transition_curves(fit: Fit, against: str | None = None) -> pd.DataFrame:
    """Transition and stationary probabilities across a covariate, with the other terms at their mean effects.

    A row per `quantity`, such as state1->state2 or stationary[state1], and `value` of the covariate.
    `against` is a column's name or a term's label. Without it, every term is at its mean effect.
    """
    view, switches = (
        fit.steps.view,
        [switch for switch in fit.model.switches(fit.steps.scene) if switch.changes],
    )
    if not switches:
        raise InputError(f"{fit.model} has no transitions. Fit a switching model, such as hmm.")
    if against is not None:
        known = covariates(fit)
        named = [label for label in known if against in (label, label.partition(":")[2])]
        if not named:
            raise unknown("covariate", against, known)
        against = named[0]
    if (hidden := fit.model.hidden_part) and any(term.social for term in hidden.terms):
        markov = hidden.markov(fit.steps)
        view = revealed(markov, best_path(markov, markov.pack(fit.centre))).view
    return pd.concat([_curves(switch, view, fit.pooled, against) for switch in switches], ignore_index=True)


def _curves(
    switch: Switch, view: View, draws: Mapping[str, Array], against: str | None
) -> pd.DataFrame | None:
    predictors, values = np.zeros(()), None if against else [np.nan]
    for term in switch.terms:
        covariate, axis = term.on(view), against and term.axis(view)
        known = np.flatnonzero(covariate.level >= 0)
        if axis and axis[0] == against:
            rows = known[_spread_over(axis[1][known])]
            design, values = _design(covariate, covariate.level[rows]), list(axis[1][rows])
        else:
            counts = np.bincount(covariate.level[known])
            design = (counts @ _design(covariate, np.arange(len(counts))) / len(known))[None]
        coefficients = [_coefficients(term, view, name, draws) for name in switch.changes]
        predictors = predictors + np.array([(design @ own.T[: design.shape[1]]).T for own in coefficients])
    if values is None:
        return None
    matrices = switch.chances(predictors.reshape(len(predictors), -1)).transpose(2, 0, 1)
    states = len(switch.states)
    stationary = np.linalg.solve((np.eye(states) - matrices + 1).swapaxes(1, 2), np.ones(states))
    names = [f"{a}->{b}" for a in switch.states for b in switch.states] + [
        f"stationary[{a}]" for a in switch.states
    ]
    chances = np.hstack([matrices.reshape(-1, states**2), stationary]).reshape(-1, len(values), len(names))
    table = describe(chances.swapaxes(1, 2).reshape(len(chances), -1))
    return table.set_index(
        pd.MultiIndex.from_product([names, values], names=["quantity", "value"])
    ).reset_index()


def _spread_over(values: Array | pd.Categorical) -> Index:
    """Rows with each category, or with values spread evenly over their range, or its logarithm."""
    distinct, first = np.unique(
        values.codes if isinstance(values, pd.Categorical) else values, return_index=True
    )
    if isinstance(values, pd.Categorical) or len(distinct) <= _POINTS:
        return first
    spacing = np.geomspace if 0 < 100 * distinct[0] < distinct[-1] else np.linspace
    return first[np.unique(np.searchsorted(distinct, spacing(distinct[0], distinct[-1], _POINTS)))]


def _design(covariate: Covariate, levels: Index) -> sparse.csr_array:
    return covariate.matrix(levels, int(covariate.column_table().max(initial=-1)) + 1)


def _coefficients(term: Term, view: View, regression: str, draws: Mapping[str, Array]) -> Array:
    """Shape (draws, coefficients); zeros if the regression lacks the term."""
    field, zeros = term.random_field(view.scene, regression), np.zeros((len(next(iter(draws.values()))), 1))
    if field and not field.members:
        return draws.get(field.name, zeros.repeat(field.size, axis=1))
    names = field.members if field else [f"{regression}[{label}]" for label in term.labels(view)]
    return np.column_stack([zeros[:, :0], *(draws.get(name, zeros) for name in names)])
