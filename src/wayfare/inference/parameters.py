"""The unknowns of a posterior: single numbers, and fields of coefficients with a Gaussian prior."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from wayfare.arrays import Array
from wayfare.errors import InputError
from wayfare.inference.cholesky import Envelope
from wayfare.inference.priors import Gamma, Normal, Prior, Shape, Uniform


@dataclass(frozen=True)
class Scalar:
    name: str
    prior: Prior
    start: float  # where the search for the mode begins
    unit: str = ""
    low: float = -math.inf
    high: float = math.inf
    circular: bool = False

    @classmethod
    def angle(cls, name: str, start: float) -> "Scalar":
        return cls(name, Uniform(-math.pi, math.pi), start, "rad", -math.tau, math.tau, circular=True)

    def shape(self) -> Shape:
        """The prior, cut to the parameter's range. A circle is cut opposite the start."""
        shape = self.prior.form()
        if self.circular and isinstance(self.prior, Normal | Uniform) and shape.high - shape.low > 6.28:
            return shape._replace(low=self.start - math.pi, high=self.start + math.pi, period=math.tau)
        low, high = max(shape.low, self.low), min(shape.high, self.high)
        if not low < high:
            raise InputError(
                f"The prior {self.prior} leaves no value for {self.name}, "
                f"which lies between {self.low:g} and {self.high:g}."
            )
        return shape._replace(low=low, high=high)


@dataclass(frozen=True)
class Funnel:
    """Says that some scalars' spreads depend on another, so that samplers can work in units of those.

    Each function gives rough values, with their derivatives, from the value of `by`.
    """

    names: Sequence[str]
    by: str
    log_spread: Callable[[float], tuple[Any, Any]]
    middle: Callable[[float], tuple[Any, Any]] = lambda _: (0.0, 0.0)


@dataclass(frozen=True, eq=False)
class Field(ABC):
    """Coefficients with mean zero, whose precision is a weighted sum of fixed matrices."""

    name: str
    hyper: tuple[Scalar, ...]  # what the weights depend on
    members: tuple[str, ...] = field(
        default=(), kw_only=True
    )  # names, if the coefficients are reported singly

    @property
    def size(self) -> int:
        return self.matrices[0].shape[0]

    @property
    @abstractmethod
    def matrices(self) -> list[sparse.sparray]: ...

    @abstractmethod
    def weights(self, *hyper: float) -> list[float]: ...

    @cached_property
    def _packed(self) -> tuple[Envelope, Array]:
        layout = Envelope.of(sparse.csr_array(sum(abs(matrix) for matrix in self.matrices)))
        return layout, np.array([layout.pack(matrix) for matrix in self.matrices])

    def log_det(self, weights: Array) -> float:
        layout, packed = self._packed
        return layout.factor(weights @ packed).log_det

    def draw(self, hyper: list[float], rng: np.random.Generator) -> Array:
        layout, packed = self._packed
        return layout.factor(np.array(self.weights(*hyper)) @ packed).colour(rng.standard_normal(self.size))


@dataclass(frozen=True, eq=False)
class Autoregressive(Field):
    """A conditional autoregression (CAR): precision tau (D - rho A), with D the row sums of A."""

    adjacency: sparse.csr_array

    @classmethod
    def on(
        cls, name: str, adjacency: sparse.csr_array, variance: float = 0.01, unit: str = ""
    ) -> "Autoregressive":
        """Its variance, 1 / tau, has the default prior IG(1, `variance`)."""
        stem, close = (name[:-1], "]") if name.endswith("]") else (name, "")
        tau = Scalar(f"{stem}_tau{close}", Gamma(1, variance), 0.1 / variance, unit, low=0)
        rho = Scalar(f"{stem}_rho{close}", Uniform(0, 1), 0.9, low=0, high=1)
        return cls(name, (tau, rho), adjacency)

    @cached_property
    def matrices(self) -> list[sparse.sparray]:
        return [sparse.diags_array(self.adjacency.sum(axis=1)), self.adjacency]

    def weights(self, *hyper: float) -> list[float]:
        tau, rho = hyper
        return [tau, -tau * rho]


@dataclass(frozen=True, eq=False)
class Exchangeable(Field):
    """Independent named effects with one standard deviation."""

    @cached_property
    def matrices(self) -> list[sparse.sparray]:
        return [sparse.eye_array(len(self.members))]

    def weights(self, *hyper: float) -> list[float]:
        return [hyper[0] ** -2]

    def log_det(self, weights: Array) -> float:
        return len(self.members) * np.log(weights[0])
