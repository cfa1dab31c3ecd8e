"""How a formula's parameters vary between steps, by animal and by covariate."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse

from wayfare.arrays import Array, Index, distinct_rows, run_bounds
from wayfare.inference.design import multiplier
from wayfare.inference.parameters import Field, Scalar
from wayfare.inference.posterior import layout
from wayfare.inference.priors import Normal
from wayfare.models.state import EFFECT_SD
from wayfare.models.steps import Steps
from wayfare.models.terms.regression import Regressors

if TYPE_CHECKING:
    from wayfare.models.formula.model import Formula


class Groups:
    """Steps fall into groups that have the same parameters, which on their links' scale are linear in x."""

    def __init__(self, model: "Formula", steps: Steps, rows: Index, prefix: str) -> None:
        self.links = dict(model.links)
        animal, starts = steps.tracks.animal[rows], rows - (steps.state[rows] >= 0)
        regressors = {
            name: Regressors.on(steps, terms, starts)
            for name in self.links
            if (terms := model.terms_of(name))
        }
        keys = [covariate.level[starts] for own in regressors.values() for covariate in own.covariates]
        self.of_step, example = distinct_rows([animal] * any(map(model.is_own, self.links)) + keys, len(rows))
        self.animal, self.count = animal[example], len(example)

        shared = {scalar.name: scalar for scalar in model.parameters(steps, rows)}
        widths = {name: s.prior.sd if isinstance(s.prior, Normal) else 1.0 for name, s in shared.items()}
        self.widths = np.array([widths[name] for name in self.links])  # on the links' scale
        bases = _bases(model, steps, rows, prefix, shared)
        self.scalars = [scalar for own in bases.values() for scalar in own]
        self.fields: list[Field] = []
        self.watched: dict[str, sparse.sparray] = {}
        effects = {}
        for name, own in regressors.items():
            scalars, fields = own.parameters(prefix + name, EFFECT_SD * widths[name])
            effects[name] = [s.name for s in scalars] + [f.name for f in fields]
            self.scalars += scalars
            self.fields += fields
            self.watched |= own.watched(prefix + name)

        places, entries, self._bent = layout(self.scalars, self.fields), [], []
        for i, (name, link) in enumerate(self.links.items()):
            first, rows = places[bases[name][0].name].start, i * self.count + np.arange(self.count)
            self._bent += [(link, slice(first, first + len(bases[name])))] * bool(np.isfinite(link.low))
            entries.append((np.ones(self.count), rows, first + self.animal * model.is_own(name)))
            if name in regressors:
                design = regressors[name].matrix(starts[example]).tocoo()
                columns = np.concatenate([places[effect] for effect in effects[name]])
                entries.append((design.data, rows[design.row], columns[design.col]))
        values, *where = map(np.concatenate, zip(*entries, strict=True))
        shape = len(self.links) * self.count, sum(map(len, places.values()))
        self._design = sparse.csr_array((values, where), shape=shape)
        self._forward, self._backward = multiplier(self._design), multiplier(self._design.T.tocsr())

    def linked(self, x: Array) -> Array:
        """The parameters on their links' scale: shape (parameters, groups), or with points between."""
        y = x.T.copy()
        for link, places in self._bent:
            y[places] = link.apply(y[places])
        if y.size == len(y):
            return self._forward(y.ravel()).reshape(-1, *x.shape[:-1], self.count)
        return (self._design @ y).reshape(-1, self.count, len(x)).swapaxes(1, 2)

    def unlinked(self, linked: Array) -> dict[str, Array]:
        return {name: link.invert(own) for (name, link), own in zip(self.links.items(), linked, strict=True)}

    def _times_slopes(self, x: Array, values: Array) -> Array:
        for link, places in self._bent:
            values[places] /= link.spread(x[places])
        return values

    def pull_back(self, x: Array, by_linked: Array) -> Array:
        return self._times_slopes(x, self._backward(by_linked.ravel()))

    def jacobian(self, x: Array) -> sparse.csr_array:
        return self._design @ sparse.diags_array(self._times_slopes(x, np.ones(len(x))))

    def per_step(self, by_group: Any) -> Any:
        return by_group if np.size(by_group) == 1 else by_group[self.of_step]

    def totals(self, by_step: Array, weights: Array) -> Array:
        """From (..., steps) to each group's weighted sum."""
        if self.count == 1:
            return (by_step @ weights)[..., None]
        sums = [np.bincount(self.of_step, row * weights) for row in by_step.reshape(-1, len(weights))]
        return np.reshape(sums, (*by_step.shape[:-1], self.count))


def _bases(
    model: "Formula", steps: Steps, rows: Index, prefix: str, shared: Mapping[str, Scalar]
) -> dict[str, list[Scalar]]:
    """Each parameter where its terms are zero: one for all animals, or one for each."""
    each = {f"[{animal}]": shared for animal in steps.scene.ids}
    if any(map(model.is_own, model.links)):
        for own in np.split(rows, run_bounds(steps.tracks.animal[rows])[1:-1]):
            guessed = {scalar.name: scalar for scalar in model.parameters(steps, own)}
            each[f"[{steps.scene.ids[steps.tracks.animal[own[0]]]}]"] = guessed
    return {
        name: [
            replace(
                s := own[name],
                name=prefix + name + whose,
                low=max(s.low, link.low),
                high=min(s.high, link.high),
            )
            for whose, own in (each if model.is_own(name) else {"": shared}).items()
        ]
        for name, link in model.links.items()
    }
