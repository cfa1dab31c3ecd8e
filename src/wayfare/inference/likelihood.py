"""What the samplers ask of a likelihood, and two that many models use."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import xlog1py, xlogy

from wayfare.arrays import Array, Index


class Likelihood(ABC):
    """A function of x: the scalars in their own units, then the fields' coefficients."""

    rough = False  # whether `information` may be far from minus the Hessian, even at the mode
    latent = False  # whether it is conditional on variables that `redrawn` samples
    bulk = 2.0  # about how many of many `values` cost as much as one gradient

    @abstractmethod
    def __call__(self, x: Array) -> tuple[float, Array]:
        """The log likelihood and its gradient."""

    @abstractmethod
    def information(self, x: Array) -> sparse.sparray:
        """A positive semi-definite stand-in for minus the Hessian. It affects speed, not the answer."""

    def value(self, x: Array) -> float:
        return self(x)[0]

    def values(self, xs: Array) -> Array:
        return np.array([self.value(x) for x in xs])

    def redrawn(self, x: Array, rng: np.random.Generator) -> "Likelihood":
        """After a move of the latent variables that leaves their distribution given x unchanged."""
        return self

    @property
    def drawn(self) -> Any:
        """The latent variables, without the data, so that they are small to send."""
        return None

    def given_drawn(self, drawn: Any) -> "Likelihood":
        return self


@dataclass(frozen=True)
class Sum(Likelihood):
    """Independent likelihoods, each of its own places in x."""

    parts: Sequence[tuple[Likelihood, Index]]

    def __call__(self, x: Array) -> tuple[float, Array]:
        total, gradient = 0.0, np.zeros(len(x))
        for part, places in self.parts:
            value, slope = part(x[places])
            total += value
            gradient[places] += slope
        return total, gradient

    def value(self, x: Array) -> float:
        return sum(part.value(x[places]) for part, places in self.parts)

    def information(self, x: Array) -> sparse.sparray:
        blocks = [(part.information(x[places]).tocoo(), places) for part, places in self.parts]
        values, rows, columns = (
            np.concatenate(entries)
            for entries in zip(*((b.data, at[b.row], at[b.col]) for b, at in blocks), strict=True)
        )
        return sparse.csr_array((values, (rows, columns)), shape=(len(x), len(x)))


@dataclass(frozen=True)
class Binomial(Likelihood):
    """Each entry of x is a chance, with its own counts."""

    yes: Array
    no: Array

    def __call__(self, x: Array) -> tuple[float, Array]:
        value = xlogy(self.yes, x).sum() + xlog1py(self.no, -x).sum()
        return float(value), self.yes / x - self.no / (1 - x)

    def information(self, x: Array) -> sparse.sparray:
        return sparse.diags_array((self.yes + self.no) / (x * (1 - x)))
