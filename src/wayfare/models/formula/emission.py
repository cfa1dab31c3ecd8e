"""The likelihood of a formula. Derivatives are central differences, for all groups of steps at once."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np
from scipy import sparse

from wayfare.arrays import Array, Index
from wayfare.inference.likelihood import Likelihood
from wayfare.inference.posterior import Quantity
from wayfare.models.formula.groups import Groups
from wayfare.models.state import Emission
from wayfare.models.steps import Steps
from wayfare.models.terms.own import Animal

if TYPE_CHECKING:
    from wayfare.models.formula.model import Formula

_NUDGE = 1e-5


class Evaluated(Emission):
    """A formula on some steps."""

    def __init__(self, model: "Formula", steps: Steps, rows: Index, prefix: str) -> None:
        self.model, self.prefix, self.ids = model, prefix, steps.scene.ids
        self.groups = groups = Groups(model, steps, rows, prefix)
        self.scalars, self.fields, self.watched = groups.scalars, groups.fields, groups.watched
        if not prefix:  # a hidden state has only a share of these steps
            self.funnel = model.funnel(steps, rows, {scalar.name: scalar for scalar in self.scalars})
        features, self.weights, self._curved = model.density(steps, rows)
        self.is_curved = self._curved is not None
        self.features = np.reshape(features, (-1, len(rows)))
        nudges = np.diag(_NUDGE * groups.widths)
        self.stencil = np.hstack([np.zeros((len(nudges), 1)), nudges, -nudges])[:, :, None]
        self.spans = 2 * _NUDGE * groups.widths[:, None]

    def curved(self, p: Mapping[str, Array]) -> Array | None:
        return (
            self._curved({name: self.groups.per_step(own) for name, own in p.items()})
            if self._curved
            else None
        )

    def log_density(self, x: Array) -> Array:
        return self.log_densities(x[None])[0]

    def log_densities(self, xs: Array) -> Array:
        groups = self.groups
        p = groups.unlinked(groups.linked(xs))
        weights = np.empty((len(xs), len(self.features), groups.count))
        for i, own in enumerate(self.weights(p, groups.animal)):
            weights[:, i] = own
        if groups.count == 1:
            found = weights[..., 0] @ self.features
        else:
            found = np.einsum("pft,ft->pt", weights.take(groups.of_step, axis=2), self.features)
        for i in range(len(xs) if self._curved else 0):
            found[i] += self.curved({name: own[i] for name, own in p.items()})
        return found

    def weighted(self, weights: Array | None) -> Likelihood:
        return _Totals(self, np.ones(self.features.shape[1]) if weights is None else weights)

    def derive(self, named: Mapping[str, Quantity]) -> dict[str, Quantity]:
        """Each animal's parameters where they are partly pooled, and what the model derives."""
        found, links, prefix = {}, self.groups.links, self.prefix
        for name, link in links.items():
            if Animal() in self.model.terms_of(name) and (usual := named.get(prefix + name)):
                for animal in self.ids:
                    own = link.apply(usual.draws) + named[f"{prefix}{name}[animal:{animal}]"].draws
                    found[f"{prefix}{name}[{animal}]"] = usual._replace(draws=link.invert(own))
        known = {**named, **found}
        for whose in ["", *(f"[{animal}]" for animal in self.ids)]:
            p = {name: known[key] for name in links if (key := prefix + name + whose) in known}
            found |= {prefix + name + whose: value for name, value in self.model.derived(p).items()}
        return found


class _Totals(Likelihood):
    def __init__(self, emission: Evaluated, weights: Array) -> None:
        self.emission, self.groups, self.weights = emission, emission.groups, weights
        self.bulk = 20 if emission.groups.count < 20 and not emission.is_curved else 2
        self._sums = self.groups.totals(emission.features, weights)

    def _by_group(self, linked: Array) -> Array:
        """The log likelihood, (points, groups), from (parameters, points, groups)."""
        if linked.shape[1] > 1 and linked.size > 1_000_000:
            return np.vstack([self._by_group(linked[:, [i]]) for i in range(linked.shape[1])])
        p, total = self.groups.unlinked(linked), np.zeros(linked.shape[1:])
        for weight, sums in zip(self.emission.weights(p, self.groups.animal), self._sums, strict=True):
            total += weight * sums
        for i in range(len(total)):
            if (curved := self.emission.curved({name: own[i] for name, own in p.items()})) is None:
                break
            total[i] += self.groups.totals(curved, self.weights)
        return total

    def _slopes(self, linked: Array) -> tuple[float, Array]:
        totals, n = self._by_group(linked[:, None] + self.emission.stencil), len(linked)
        return totals[0].sum(), (totals[1 : n + 1] - totals[n + 1 :]) / self.emission.spans

    def __call__(self, x: Array) -> tuple[float, Array]:
        value, slopes = self._slopes(self.groups.linked(x))
        return value, self.groups.pull_back(x, slopes)

    def value(self, x: Array) -> float:
        return self._by_group(self.groups.linked(x)[:, None]).sum()

    def values(self, xs: Array) -> Array:
        return self._by_group(self.groups.linked(xs)).sum(axis=1)

    def information(self, x: Array) -> sparse.sparray:
        """Each group's curvature, with any that is negative turned round."""
        linked, widths = self.groups.linked(x), self.groups.widths
        slopes = self._slopes(linked)[1]
        falls = np.array([slopes - self._slopes(linked + 1e-3 * by[:, None])[1] for by in np.diag(widths)])
        sizes, axes = np.linalg.eigh(np.nan_to_num(falls.T * widths[:, None] / 1e-3))
        blocks = (axes * np.abs(sizes)[:, None]) @ axes.swapaxes(1, 2) / np.outer(widths, widths)
        place = np.arange(linked.size).reshape(linked.shape).T
        where = [axis.ravel() for axis in np.broadcast_arrays(place[:, :, None], place[:, None])]
        jacobian = self.groups.jacobian(x)
        return jacobian.T @ sparse.csr_array((blocks.ravel(), where)) @ jacobian
