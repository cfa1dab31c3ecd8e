"""The effect of one number: a line, a polynomial or a spline."""

from abc import abstractmethod
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from scipy import sparse

from wayfare.arrays import Array, Index
from wayfare.errors import InputError, require_count, require_positive
from wayfare.inference.parameters import Autoregressive, Field
from wayfare.models.scene import MOVE, Scene, View
from wayfare.models.steps import Steps
from wayfare.models.terms.term import Covariate, Term, measured
from wayfare.space.basis import curve

_SPLINE_PIECES = 10


@dataclass(frozen=True, repr=False)
class Measured(Term, abstract=True):
    """A polynomial of the number less `centre`; or with `spline`, a smooth curve.

    It is level beyond `span`, which for all but a straight line is by default the observed range.
    """

    degree: int = field(default=1, kw_only=True)
    spline: bool = field(default=False, kw_only=True)
    centre: float | None = field(default=None, kw_only=True)
    span: tuple[float, float] | None = field(default=None, kw_only=True)

    def __post_init__(self) -> None:
        require_count("degree", self.degree, 1, 100)
        self._require("spline", self.spline, bool, "true or false")
        self._require("centre", self.centre, int | float | None, "a number")
        if self.span is not None:
            self._require("span", self.span, list | tuple, "two numbers")
            require_positive(
                "The width of span", self.span[1] - self.span[0] if len(self.span) == 2 else None
            )
            object.__setattr__(self, "span", tuple(map(float, self.span)))

    @property
    @abstractmethod
    def label(self) -> str: ...

    @abstractmethod
    def measure(self, view: View) -> Array:
        """NaN where it is missing."""

    def _known(self, steps: Steps) -> Array:
        values = self.measure(steps.view)
        if not np.isfinite(values).any():
            raise InputError(f"{self} is missing at every fix.")
        return values[np.isfinite(values)]

    def resolve(self, steps: Steps) -> Self:
        if self.span or not (self.spline or self.degree > 1):
            return self
        known = self._known(steps)
        return replace(self, span=(known.min(), known.min() + (np.ptp(known) or 1)))

    def centred(self, steps: Steps) -> Self:
        if self.spline or self.centre is not None:
            return self
        moving = np.roll(steps.state == MOVE, -1) & np.isfinite(values := self.measure(steps.view))
        return replace(self, centre=float((values[moving] if moving.any() else self._known(steps)).mean()))

    def labels(self, view: View) -> list[str]:
        return [] if self.spline else [self.label, *(f"{self.label}^{n}" for n in range(2, self.degree + 1))]

    def axis(self, view: View) -> tuple[str, Array | pd.Categorical]:
        return self.label, self.measure(view)

    def covariate(self, view: View) -> Covariate:
        level, distinct, _ = measured(self.measure(view))
        return self._expanded(level, distinct[:, 0])

    def _expanded(self, level: Index, values: Array) -> Covariate:
        if not self.spline:
            values = np.clip(values, *self.span) if self.span else values
            return Covariate(level, np.vander(values - (self.centre or 0), self.degree + 1, True)[:, 1:])
        if self.span is None:
            raise InputError(f"Simulating {self} needs its span.")
        return Covariate(level, *curve(values, *self.span, _SPLINE_PIECES))

    def random_field(self, scene: Scene, regression: str) -> Field | None:
        if not self.spline:
            return None
        links = sparse.diags_array([np.ones(_SPLINE_PIECES + 1)] * 2, offsets=[-1, 1], format="csr")
        return Autoregressive.on(f"{regression}[{self.label}]", links, 0.1)

    def watched(self, scene: Scene, regression: str, visited: Array) -> dict[str, sparse.sparray]:
        return {f"{regression}[{self.label}]": sparse.eye_array(_SPLINE_PIECES + 2)} if self.spline else {}
