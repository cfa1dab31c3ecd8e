"""Linear predictors: their coefficients and designs in a fit, and their values in a simulation."""

import math
from collections.abc import Container, Sequence
from functools import cached_property

import numpy as np
from scipy import sparse

from wayfare.arrays import Array, Index, Mask, distinct_rows, run_bounds
from wayfare.errors import InputError
from wayfare.inference.design import Design
from wayfare.inference.parameters import Field, Scalar
from wayfare.inference.priors import Normal
from wayfare.models.scene import View
from wayfare.models.steps import Steps
from wayfare.models.terms.own import Intercept
from wayfare.models.terms.term import Covariate, Term
from wayfare.models.values import Values


class Regressors:
    """Terms and their covariates on some rows, none missing. Several regressions may share them.

    A regression's coefficients are its scalars and then its fields, each in the order of the terms.
    """

    def __init__(
        self, steps: Steps, terms: Sequence[Term], covariates: Sequence[Covariate], rows: Index
    ) -> None:
        self.steps, self.terms, self.covariates, self.rows = steps, terms, covariates, rows
        self.labels = [term.labels(steps.view) for term in terms]
        fields = [term.random_field(steps.scene, "") for term in terms]
        names = [name for own in self.labels for name in own] + [f.name[1:-1] for f in fields if f]
        if len(set(names)) < len(names):
            raise InputError(f"The model has the term {max(names, key=names.count)} twice.")
        ends = np.cumsum([0, *map(len, self.labels), *(field.size if field else 0 for field in fields)])
        self.size = int(ends[-1])
        self.places = [np.arange(*ends[i + len(terms) * bool(f) :][:2]) for i, f in enumerate(fields)]

    @classmethod
    def on(cls, steps: Steps, terms: Sequence[Term], rows: Index) -> "Regressors":
        return cls(steps, terms, [term.on(steps.view) for term in terms], rows)

    @cached_property
    def _slopes(self) -> tuple[float, list[tuple[str, float, str, bool]]]:
        """How wide the intercept's prior is; and each slope's label, width, unit, and whether it varies.

        A measurement's powers get the widths that unit priors on those of its standard score imply.
        """
        slopes: list[tuple[str, float, str, bool]] = []
        reach = 1.0
        for term, labels, (level, values, _) in zip(self.terms, self.labels, self.covariates, strict=True):
            if isinstance(term, Intercept) or not labels:
                continue
            share = np.bincount(level[self.rows], minlength=len(values)) / max(len(self.rows), 1)
            varies = (values[share > 0] != values[share.argmax()]).any(axis=0)
            widths, unit = [1.0] * len(labels), term.unit(self.steps)
            if unit:
                mean = share @ values[:, 0]
                spread = np.sqrt(share @ (values[:, 0] - mean) ** 2) if varies[0] else 1.0
                powers = range(len(labels) + 1)
                at_zero, *widths = (
                    math.hypot(*(math.comb(k, j) * mean ** (k - j) / spread**k for k in powers[j or 1 :]))
                    for j in powers
                )
                reach = math.hypot(reach, at_zero)
            units = [unit and unit + f"^{n + 1}" * bool(n) for n in range(len(labels))]
            slopes += zip(labels, widths, units, varies, strict=True)
        return reach, slopes

    def parameters(self, name: str, sd: float, intercept: float = 0.0) -> tuple[list[Scalar], list[Field]]:
        """With default priors of this `sd` on a standard scale. `intercept` is where it starts."""
        reach, slopes = self._slopes
        scalars = [Scalar(f"{name}[intercept]", Normal(0, sd * reach), intercept)] * (
            Intercept() in self.terms
        )
        scalars += [
            Scalar(f"{name}[{label}]", Normal(0, sd * by), 0.0, unit) for label, by, unit, _ in slopes
        ]
        return scalars, [field for term in self.terms if (field := term.random_field(self.steps.scene, name))]

    def notes(self, name: str, unless: Container[str] = ()) -> list[str]:
        return [
            f"{name}[{label}] never varies, so the data say nothing about it."
            for label, _, _, varies in self._slopes[1]
            if not varies and label not in unless
        ]

    def watched(self, name: str) -> dict[str, sparse.sparray]:
        scene, spots = self.steps.scene, self.steps.spots
        return {key: by for term in self.terms for key, by in term.watched(scene, name, spots).items()}

    def matrix(self, rows: Index) -> sparse.csr_array:
        """The design on these rows."""
        pairs = zip(self.covariates, self.places, strict=True)
        parts = (own.matrix(own.level[rows], self.size, places) for own, places in pairs)
        return sum(parts, sparse.csr_array((len(rows), self.size)))

    def merged(self, *keys: Mask) -> tuple[Design, Index, Index]:
        """The design with rows merged where they and the keys are equal.

        Also the merged row that each row became, and one row that became each.
        """
        levels = [covariate.level[self.rows] for covariate in self.covariates]
        number, example = distinct_rows([*keys, *levels], len(self.rows))
        patterns = [  # rows with the same columns go together
            distinct_rows(covariate.columns.T, len(covariate.columns))[0][level[example]]
            for covariate, level in zip(self.covariates, levels, strict=True)
            if covariate.columns is not None
        ]
        pattern = distinct_rows(patterns, len(example))[0]
        order = np.argsort(pattern, kind="stable")
        example, bounds = example[order], run_bounds(pattern[order])
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order))

        values, columns = [], []
        for covariate, places, level in zip(self.covariates, self.places, levels, strict=True):
            values += [column[level[example]] for column in covariate.values.T]
            columns.append(places[covariate.column_table()[level[example[bounds[:-1]]]]])
        return Design(np.array(values)[None], np.hstack(columns), bounds, self.size), rank[number], example


def complete(
    name: str, terms: Sequence[Term], covariates: Sequence[Covariate], rows: Mask
) -> tuple[Mask, list[str]]:
    """Those of the rows that have every covariate, and a note on each that is missing."""
    notes = []
    for term, covariate in zip(terms, covariates, strict=True):
        if missing := int((rows & (covariate.level < 0)).sum()):
            notes.append(f"{name} leaves out {missing:,} steps at which {term} is missing.")
            rows = rows & (covariate.level >= 0)
    return rows, notes


class Predictor:
    """Simulated animals' predictors in some regressions: shape (regressions, animals).

    Where a term is missing, its mean effect so far stands in.
    """

    def __init__(self, active: Sequence[tuple[Term, Array]], regressions: int) -> None:
        """Each term comes with its coefficients, by regression."""
        self.active, self._regressions = active, regressions
        self._totals, self._counts = np.zeros((len(active), regressions, 1)), np.zeros(len(active))

    @classmethod
    def of(cls, terms: Sequence[Term], names: Sequence[str], view: View, values: Values) -> "Predictor":
        found = (
            (term, np.array([term.coefficients(view, name, values) for name in names])) for term in terms
        )
        return cls([(term, coefficients) for term, coefficients in found if coefficients.any()], len(names))

    def __call__(self, now: View, rows: Index | slice = slice(None)) -> Array:
        total = np.zeros((self._regressions, len(now.animal[rows])))
        for i, (term, coefficients) in enumerate(self.active):
            covariate = term.on(now)
            known = (level := covariate.level[rows]) >= 0
            effects = covariate.effects(coefficients, level[known])
            self._totals[i] += effects.sum(axis=1, keepdims=True)
            self._counts[i] += effects.shape[1]
            if known.all():
                total += effects
            else:
                total[:, known] += effects
                total[:, ~known] += self._totals[i] / max(self._counts[i], 1)
        return total
