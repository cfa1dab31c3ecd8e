"""Prior distributions for one number, and the map from the real line to its support."""

import math
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array
from wayfare.compiling import kernel
from wayfare.errors import InputError, require_positive, unknown


class Shape(NamedTuple):
    """A log density, up to a constant, as the weights of the terms that the families are made of."""

    low: float = -math.inf
    high: float = math.inf
    centre: float = 0.0
    square: float = 0.0  # (x - centre)²
    linear: float = 0.0  # x
    log: float = 0.0  # log x
    log_square: float = 0.0  # (log x - centre)²
    inverse_square: float = 0.0  # 1 / x²
    log_complement: float = 0.0  # log(1 - x)
    period: float = 0.0  # of an angle, whose x - centre is taken the short way round


@dataclass(frozen=True, repr=False)
class Prior(ABC):
    """A prior in the data's own units. It is cut to the values that its parameter can take."""

    def __post_init__(self) -> None:
        for field in fields(self):
            name, value = f"{type(self).__name__}'s {field.name}", getattr(self, field.name)
            if field.name not in ("mean", "low", "high"):
                require_positive(name, value)
                if not 1e-100 < value < 1e100:
                    raise InputError(f"{name} must lie from 1e-100 to 1e100; got {value}.")
            elif not math.isfinite(value):
                raise InputError(f"{name} must be finite; got {value}.")

    @abstractmethod
    def form(self) -> Shape: ...

    def text(self, number_format: str = "") -> str:
        """The form that `parse` reads; exact unless a format rounds it."""
        return f"{type(self).__name__}({', '.join(format(float(n), number_format) for n in astuple(self))})"

    def __repr__(self) -> str:
        return self.text(".4g")

    @staticmethod
    def parse(text: "str | Prior") -> "Prior":
        """Read a prior written like `Normal(0, 2.5)`."""
        if isinstance(text, Prior):
            return text
        families = {family.__name__: family for family in Prior.__subclasses__()}
        match = re.fullmatch(r"\s*(\w+)\s*\((.*)\)\s*", str(text))
        if not match:
            raise InputError(f"Cannot read the prior {text!r}. Write it like Normal(0, 2.5).")
        if match[1] not in families:
            raise unknown("prior", match[1], families)
        family = families[match[1]]
        try:
            return family(*map(float, match[2].split(",")))
        except InputError:
            raise
        except (TypeError, ValueError):
            form = f"{match[1]}({', '.join(field.name for field in fields(family))})"
            raise InputError(f"Cannot read the prior {text!r}. Give numbers for {form}.") from None


@dataclass(frozen=True, repr=False)
class Normal(Prior):
    mean: float
    sd: float

    def form(self) -> Shape:
        return Shape(centre=self.mean, square=-0.5 / self.sd**2)


@dataclass(frozen=True, repr=False)
class HalfNormal(Prior):
    scale: float

    def form(self) -> Shape:
        return Shape(low=0, square=-0.5 / self.scale**2)


@dataclass(frozen=True, repr=False)
class LogNormal(Prior):
    """The logarithm is normal, with mean log(median) and standard deviation `log_sd`."""

    median: float
    log_sd: float

    def form(self) -> Shape:
        return Shape(low=0, centre=math.log(self.median), log=-1, log_square=-0.5 / self.log_sd**2)


@dataclass(frozen=True, repr=False)
class Gamma(Prior):
    shape: float
    rate: float

    def form(self) -> Shape:
        return Shape(low=0, log=self.shape - 1, linear=-self.rate)


@dataclass(frozen=True, repr=False)
class RootInverseGamma(Prior):
    """For a standard deviation whose square is inverse gamma."""

    shape: float
    scale: float

    def form(self) -> Shape:
        return Shape(low=0, log=-2 * self.shape - 1, inverse_square=-self.scale)


@dataclass(frozen=True, repr=False)
class Beta(Prior):
    a: float
    b: float

    def form(self) -> Shape:
        return Shape(low=0, high=1, log=self.a - 1, log_complement=self.b - 1)


@dataclass(frozen=True, repr=False)
class Uniform(Prior):
    low: float
    high: float

    def form(self) -> Shape:
        return Shape(low=self.low, high=self.high)


def shape_table(shapes: Sequence[Shape]) -> Array:
    return np.array(shapes, float).reshape(-1, len(Shape._fields))


def unconstrain(x: float, shape: Shape) -> float:
    """The inverse of `constrain`. A value outside the support goes to its middle."""
    if not shape.low < x < shape.high:
        return 0.0
    gaps = [math.log(gap) for gap in (x - shape.low, shape.high - x) if gap < math.inf]
    return gaps[0] - sum(gaps[1:]) if gaps else x


@kernel
def constrain(z: Array, shapes: Array) -> tuple[float, Array, Array, Array]:
    """Map z to x, by exp or the logistic function where the support is bounded.

    The first len(shapes) entries have priors; the rest pass through. Returns the log prior density
    of z, x, dx/dz, and the log prior's gradient by z.
    """
    x, stretch, gradient, total = z.copy(), np.ones(len(z)), np.zeros(len(z)), 0.0
    for i in range(len(shapes)):
        low, high, centre, square = shapes[i, 0], shapes[i, 1], shapes[i, 2], shapes[i, 3]
        linear, log, log_square = shapes[i, 4], shapes[i, 5], shapes[i, 6]
        inverse_square, log_complement, period = shapes[i, 7], shapes[i, 8], shapes[i, 9]
        if high < np.inf and low > -np.inf:
            below, above = 1 / (1 + np.exp(-z[i])), 1 / (1 + np.exp(z[i]))
            x[i], stretch[i], gradient[i] = (
                low + (high - low) * below,
                (high - low) * below * above,
                above - below,
            )
            total += np.log(stretch[i])
        elif high < np.inf or low > -np.inf:
            stretch[i], gradient[i] = np.exp(z[i]) * (-1 if high < np.inf else 1), 1.0
            x[i] = (high if high < np.inf else low) + stretch[i]
            total += z[i]
        value = x[i]
        offset = value - centre - (period * np.rint((value - centre) / period) if period else 0.0)
        total += square * offset**2 + linear * value
        slope = 2 * square * offset + linear
        if log != 0 or log_square != 0:
            logged = np.log(value)
            total += log * logged + log_square * (logged - centre) ** 2 + inverse_square / value**2
            slope += (log + 2 * log_square * (logged - centre) - 2 * inverse_square / value**2) / value
        if log_complement != 0:
            total += log_complement * np.log1p(-value)
            slope -= log_complement / (1 - value)
        gradient[i] += slope * stretch[i]
    return total, x, stretch, gradient


@kernel
def constrain_each(points: Array, shapes: Array) -> tuple[Array, Array]:
    totals, xs = np.empty(len(points)), np.empty(points.shape)
    for i in range(len(points)):
        totals[i], x, _, _ = constrain(points[i], shapes)
        for j in range(len(x)):
            xs[i, j] = x[j]
    return totals, xs
