"""A likelihood joined to its priors."""

from collections.abc import Iterable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from wayfare.arrays import Array, Index
from wayfare.inference.likelihood import Likelihood
from wayfare.inference.parameters import Field, Funnel, Scalar
from wayfare.inference.priors import Prior, constrain, constrain_each, shape_table, unconstrain


def layout(scalars: Iterable[Scalar], fields: Iterable[Field]) -> dict[str, range]:
    """Where each parameter lies in x."""
    places, end = {}, 0
    for name, size in [(s.name, 1) for s in scalars] + [(f.name, f.size) for f in fields]:
        places[name], end = range(end, end + size), end + size
    return places


def pack(scalars: Iterable[Scalar], fields: Iterable[Field], values: Mapping[str, Any]) -> Array:
    """x, from values by name."""
    names = [scalar.name for scalar in scalars] + [one for f in fields for one in f.members or [f.name]]
    return np.hstack([values[name] for name in names])


class Quantity(NamedTuple):
    """Draws of a number, (chains, draws), or of a field's coefficients, (chains, draws, size)."""

    draws: Array
    unit: str = ""
    circular: bool = False


class Posterior:
    """Samplers see z (x with its scalars unconstrained) and psi (the fields' hyperparameters, likewise)."""

    def __init__(
        self,
        likelihood: Likelihood,
        scalars: Sequence[Scalar],
        fields: Sequence[Field] = (),
        funnel: Funnel | None = None,
    ) -> None:
        self.likelihood, self.scalars, self.fields = likelihood, list(scalars), list(fields)
        self.funnel = funnel
        self.hyper = [scalar for field in fields for scalar in field.hyper]
        self.places = layout(scalars, fields)
        self.size = sum(map(len, self.places.values()))
        self._shapes = shape_table([scalar.shape() for scalar in scalars])
        self._hyper_shapes = shape_table([scalar.shape() for scalar in self.hyper])
        self._bounded = np.isfinite(self._shapes[:, 0]) | np.isfinite(self._shapes[:, 1])
        self._neck: tuple[Index, int] | None = None
        if funnel:
            spreading = np.array([self.places[name].start for name in funnel.names])
            if not self._bounded[spreading].any():  # a bounded scalar is on a log scale already
                self._neck = spreading, self.places[funnel.by].start

    @property
    def is_rough(self) -> bool:
        """Whether `information` may be far from the curvature, as it is along a funnel of many scalars."""
        return self.likelihood.rough or bool(self._neck and len(self._neck[0]) > 1)

    def with_priors(self, priors: Mapping[str, Prior]) -> "Posterior":
        def chosen(scalars: Iterable[Scalar]) -> tuple[Scalar, ...]:
            return tuple(replace(scalar, prior=priors.get(scalar.name, scalar.prior)) for scalar in scalars)

        fields = [replace(field, hyper=chosen(field.hyper)) for field in self.fields]
        return Posterior(self.likelihood, chosen(self.scalars), fields, self.funnel)

    def with_likelihood(self, likelihood: Likelihood) -> "Posterior":
        other = copy(self)
        other.likelihood = likelihood
        return other

    def started_at(self, values: Mapping[str, float]) -> "Posterior":
        scalars = [replace(scalar, start=values.get(scalar.name, scalar.start)) for scalar in self.scalars]
        return Posterior(self.likelihood, scalars, self.fields, self.funnel)

    def start(self) -> tuple[Array, Array]:
        z, psi = ([unconstrain(s.start, s.shape()) for s in group] for group in (self.scalars, self.hyper))
        start = np.append(z, np.zeros(self.size - len(z)))
        if self.funnel and self._neck:
            i, by = self._neck[0], constrain(start, self._shapes)[1][self._neck[1]]
            start[i] = (start[i] - self.funnel.middle(by)[0]) / np.exp(self.funnel.log_spread(by)[0])
        return start, np.array(psi, float)

    def _constrain(self, z: Array) -> tuple[float, Array, Array, Array, Any]:
        """As `constrain`, through the funnel; and the derivatives of its scalars by the z of the other."""
        prior, x, stretch, gradient = constrain(z, self._shapes)
        if not (self.funnel and self._neck):
            return prior, x, stretch, gradient, 0.0
        i, j = self._neck
        (log_spread, slope), (middle, drift) = self.funnel.log_spread(x[j]), self.funnel.middle(x[j])
        spread, each = np.exp(log_spread), np.ones(len(i))
        x[:] = z
        x[i] = middle + (offset := z[i] * spread)
        prior, x, stretch, gradient = constrain(x, self._shapes)
        cross = (drift + offset * slope) * stretch[j]
        gradient[j] += gradient[i] @ cross + (each * slope).sum() * stretch[j]
        gradient[i] *= spread
        stretch[i] = spread
        return prior + (each * log_spread).sum(), x, stretch, gradient, cross

    def natural(self, z: Array, psi: Array) -> Array:
        """x, and then the hyperparameters, in their own units."""
        x = self._constrain(z)[1]
        return np.concatenate([x, constrain(psi, self._hyper_shapes)[1]]) if len(psi) else x

    def stretch(self, z: Array) -> Array:
        """The derivative of each x by its z."""
        return self._constrain(z)[2]

    def named(self, natural: Array) -> dict[str, Quantity]:
        """Draws of `natural`, by name."""
        named = {s.name: Quantity(natural[..., i], s.unit, s.circular) for i, s in enumerate(self.scalars)}
        named |= {s.name: Quantity(natural[..., self.size + i], s.unit) for i, s in enumerate(self.hyper)}
        for field in self.fields:
            draws = natural[..., self.places[field.name]]
            members = {name: Quantity(draws[..., i]) for i, name in enumerate(field.members)}
            named |= members or {field.name: Quantity(draws)}
        return named

    def __call__(self, z: Array) -> tuple[float, Array]:
        """The log density of z and its gradient, leaving out the fields' priors."""
        prior, x, stretch, gradient, cross = self._constrain(z)
        value, slope = self.likelihood(x)
        gradient += slope * stretch
        if self._neck:
            gradient[self._neck[1]] += slope[self._neck[0]] @ cross
        return value + prior, gradient

    def value(self, z: Array) -> float:
        prior, x, *_ = self._constrain(z)
        return self.likelihood.value(x) + prior

    def values(self, points: Array) -> Array:
        if self._neck:
            priors, xs = map(np.array, zip(*(self._constrain(z)[:2] for z in points), strict=True))
        else:
            priors, xs = constrain_each(points, self._shapes)
        return self.likelihood.values(xs) + priors

    def unpenalised(self, z: Array) -> tuple[float, Array]:
        """The log likelihood alone, and its gradient by z."""
        _, x, stretch, _ = constrain(z, self._shapes)
        value, slope = self.likelihood(x)
        return value, slope * stretch

    def information(self, z: Array) -> sparse.csr_array:
        _, x, stretch, gradient, cross = self._constrain(z)
        nudge = 1e-5 * np.maximum(np.abs(z), 1)
        prior = np.abs(gradient - self._constrain(z + nudge)[3]) / nudge
        # However flat its prior, a parameter on a log scale must not leap by many factors of e.
        bounded = np.flatnonzero(self._bounded)
        prior[bounded] = np.maximum(prior[bounded], 0.25)
        jacobian = sparse.diags_array(stretch)
        if self._neck:
            jacobian += sparse.coo_array((cross, np.broadcast_arrays(*self._neck)), shape=jacobian.shape)
        return sparse.csr_array(
            jacobian.T @ self.likelihood.information(x) @ jacobian + sparse.diags_array(prior)
        )

    def field_matrices(self) -> list[sparse.coo_array]:
        """Each field's matrices, placed in z's rows and columns."""
        placed = []
        for field in self.fields:
            first = self.places[field.name].start
            for matrix in map(sparse.coo_array, field.matrices):
                entries = matrix.data, (matrix.row + first, matrix.col + first)
                placed.append(sparse.coo_array(entries, shape=(self.size, self.size)))
        return placed

    def field_prior(self, psi: Array) -> tuple[Array, float]:
        """The weights of `field_matrices`, and the terms of the log density that depend on psi alone."""
        total, values, _, _ = constrain(psi, self._hyper_shapes)
        weights: list[float] = []
        for field in self.fields:
            own, values = field.weights(*values[: len(field.hyper)]), values[len(field.hyper) :]
            total += 0.5 * field.log_det(np.array(own))
            weights += own
        return np.array(weights), total
