"""The chances of switching, for the animals that are in each state, and how they change with a covariate."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from wayfare.arrays import Array, Index, Mask, distinct_rows
from wayfare.errors import InputError, unknown
from wayfare.fitting.result import Fit, describe
from wayfare.models.hidden.paths import draw_paths, revealed
from wayfare.models.part import Switch
from wayfare.models.scene import UNKNOWN, View
from wayfare.models.terms.term import Covariate, Term

_POINTS, _CURVE_DRAWS = 41, 400
_BAND, _MOST_BANDS = 0.1, 200  # steps whose predictors lie within a band this wide are taken together


def covariates(fit: Fit) -> list[str]:
    """What `transition_curves` can be drawn against."""
    view = fit.steps.view
    axes = (term.axis(view) for switch in fit.model.switches(view.scene) for term in switch.terms)
    return list(dict.fromkeys(axis[0] for axis in axes if axis))


def transition_curves(fit: Fit, against: str | None = None) -> pd.DataFrame:
    """The chance of each transition, averaged over the steps that began in its state, and stationary shares.

    Parameters
    ----------
    fit : Fit
        Of a switching model.
    against : str, optional
        A column's name or a term's label. It is set to each of a range of values, while the other covariates
        stay as they were at those steps. An observed state has rows only over the range it was seen at.

    Returns
    -------
    pandas.DataFrame
        A row per `quantity`, such as state1->state2 or stationary[state1], and `value` of the covariate, with
        the posterior's mean, sd and quantiles.
    """
    steps = fit.steps
    switches = [switch for switch in fit.model.switches(steps.scene) if switch.changes]
    if not switches:
        raise InputError(f"{fit.model} has no transitions. Fit a switching model, such as hmm.")
    if against is not None:
        known = covariates(fit)
        named = [label for label in known if against in (label, label.partition(":")[2])]
        if not named:
            raise unknown("covariate", against, known)
        against = named[0]
    if hidden := fit.model.hidden_part:
        markov = hidden.markov(steps)
        steps = revealed(
            markov, next(draw_paths(markov, [markov.pack(fit.centre)], np.random.default_rng(0)))[0]
        )
    stride = max(fit.shape[0] * fit.shape[1] // _CURVE_DRAWS, 1) if against else 1
    view, draws = steps.view, {name: own[::stride] for name, own in fit.pooled.items()}
    focal = np.isin(view.animal, [view.scene.animal(name) for name in fit.model.focal_animals()])
    tables = []
    for switch in switches:
        if view.kind is not None and tuple(switch.states) == view.scene.kinds:
            state = np.where(np.roll(view.kind, -1) == UNKNOWN, UNKNOWN, view.kind)
        else:  # focal animals give no rows to starting and stopping
            state = np.where((np.roll(view.state, -1) == UNKNOWN) | focal, UNKNOWN, view.state)
        tables.append(_curves(switch, view, state, draws, against))
    return pd.concat(tables, ignore_index=True)


def _curves(
    switch: Switch, view: View, state: Index, draws: Mapping[str, Array], against: str | None
) -> pd.DataFrame | None:
    """`state` is the one that each fix may be left from, or UNKNOWN."""
    effects = {  # by term: (changes, draws, coefficients)
        term: np.array([_coefficients(term, view, name, draws) for name in switch.changes])
        for term in switch.terms
    }
    complete = np.logical_and.reduce([term.on(view).level >= 0 for term in switch.terms])
    groups = [_some(complete & (state == k), complete) for k in range(len(switch.states))]
    shift: Any = np.zeros((1, 1, 1))
    values, seen = [np.nan], np.ones((len(groups), 1), bool)
    if against:
        axes = {term: axis[1] for term in switch.terms if (axis := term.axis(view)) and axis[0] == against}
        if not axes:
            return None
        along = next(iter(axes.values()))
        fixes = np.flatnonzero(np.logical_or.reduce(groups))
        fixes = fixes[_spread_over(along[fixes])]
        shift = sum(
            _effect(effects.pop(term), _design(term.on(view), term.on(view).level[fixes])) for term in axes
        )
        values, hidden = list(along[fixes]), tuple(switch.states) == view.scene.kinds
        seen = np.array([_within(along[fixes], along[rows]) | hidden for rows in groups])

    matrices = np.stack(  # (draws, values, from, to)
        [_leaving(switch, k, view, np.flatnonzero(rows), effects, shift) for k, rows in enumerate(groups)],
        axis=2,
    )
    count = len(switch.states)
    stationary = np.linalg.pinv(np.eye(count) - matrices + 1).sum(axis=2)
    names = [f"{a}->{b}" for a in switch.states for b in switch.states] + [
        f"stationary[{a}]" for a in switch.states
    ]
    chances = np.concatenate([matrices.reshape(*matrices.shape[:2], -1), stationary], axis=2)
    table = describe(chances.swapaxes(1, 2).reshape(len(chances), -1))
    index = pd.MultiIndex.from_product([names, values], names=["quantity", "value"])
    shown = np.append(seen.repeat(count, axis=0), np.tile(seen.all(axis=0), count))
    return table.set_index(index)[shown].reset_index()


def _some(rows: Mask, otherwise: Mask) -> Mask:
    return rows if rows.any() else otherwise


def _leaving(
    switch: Switch, start: int, view: View, rows: Index, effects: Mapping[Term, Array], shift: Array
) -> Array:
    """The mean chance of each next state, from one state at these fixes: shape (draws, values, states).

    Fixes with much the same predictors are taken together, at the mean of their covariates.
    """
    own = [i for i, name in enumerate(switch.changes) if name.startswith(f"{switch.states[start]}->")]
    designs = {term: _design(term.on(view), np.arange(len(term.on(view).values))) for term in effects}
    levels = {term: term.on(view).level[rows] for term in effects}
    usual: Any = sum(
        _effect(effects[term][own].mean(axis=1, keepdims=True), designs[term])[:, 0, levels[term]]
        for term in effects
    )
    band, width = np.zeros(len(rows), int), _BAND
    while np.isfinite(usual).all():
        band = distinct_rows(((usual - usual.min()) / width).astype(np.int64), len(rows))[0]
        if band.max() < _MOST_BANDS:
            break
        width *= 2
    sizes = np.bincount(band)
    predictors = sum(
        _effect(
            effects[term],
            sparse.csr_array((1 / sizes[band], (band, levels[term])), (len(sizes), design.shape[0])) @ design,
        )
        for term, design in designs.items()
    )
    found = []
    for value in range(shift.shape[2]):
        shifted = predictors + shift[..., value, None]
        chances = switch.chances(shifted.reshape(len(shifted), -1))[start]
        found.append(chances.reshape(-1, *shifted.shape[1:]) @ sizes / len(rows))
    return np.transpose(found, (2, 0, 1))


def _effect(coefficients: Array, design: sparse.csr_array) -> Array:
    """Shape (changes, draws, rows of the design)."""
    return np.array([(design @ own.T[: design.shape[1]]).T for own in coefficients])


def _within(values: Array | pd.Categorical, seen: Array | pd.Categorical) -> Mask:
    if isinstance(values, pd.Categorical):
        return np.isin(values.codes, seen.codes)  # type: ignore[union-attr]
    return (seen.min() <= values) & (values <= seen.max())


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
