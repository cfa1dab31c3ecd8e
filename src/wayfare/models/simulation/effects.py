"""A simulation's regressions side by side, with their terms sorted by when they can be worked out."""

from itertools import pairwise

import numpy as np

from wayfare.arrays import Array
from wayfare.models.part import Rules
from wayfare.models.scene import View
from wayfare.models.terms.regression import Predictor
from wayfare.models.terms.term import ANIMAL, ANYTHING, SCHEDULE, Covariate, Term


class Effects:
    """The regressions are for starting, stopping, each change of kind, and then each mover's own."""

    def __init__(self, rules: Rules, view: View) -> None:
        """`view` is the timetable's."""
        kinds = len(rules.moves or ())
        movers = [mover.predictors if mover else () for mover in (rules.rest, *(rules.moves or ()))]
        predictors = [rules.switch, rules.choose, *(predictor for own in movers for predictor in own)]
        ends = np.cumsum([0, 2, kinds * (kinds - 1), *[1] * (len(predictors) - 2)])
        self.regressions = int(ends[-1])
        self.of_movers = [slice(*own) for own in pairwise(ends[2] + np.cumsum([0, *map(len, movers)]))]
        terms: dict[Term, Array] = {}
        for predictor, (start, end) in zip(predictors, pairwise(ends), strict=True):
            for term, own in predictor.active if predictor else ():
                terms.setdefault(term, np.zeros((self.regressions, own.shape[1])))[start:end] = own

        self.own = np.zeros((len(view.scene.ids), self.regressions))
        self._scheduled: list[tuple[Covariate, Array, Array]] = []
        self.sensed: list[tuple[Term, Array]] = []
        asked: list[tuple[Term, Array]] = []
        for term, own in terms.items():
            if term.reads == ANIMAL:
                self.own += term.sensed(view)[1].effects(own).T
            elif term.reads == SCHEDULE:
                if len((covariate := term.on(view)).values):  # unless it is missing throughout
                    self._scheduled.append((covariate, own, _mean_effect(covariate, own)))
            else:
                (asked if term.reads == ANYTHING else self.sensed).append((term, own))
        self.asked = Predictor(asked, self.regressions)

    def are_foreseen(self, regressions: slice) -> bool:
        """Whether nothing that animals do acts on these."""
        return not any(own[regressions].any() for _, own in (*self.sensed, *self.asked.active))

    def scheduled(self, rows: slice) -> Array:
        """Shape (rows, regressions); empty without such terms. A missing one has its mean effect."""
        total = np.zeros(((rows.stop - rows.start) * bool(self._scheduled), self.regressions))
        for covariate, coefficients, mean in self._scheduled:
            effects = covariate.effects(coefficients, level := covariate.level[rows]).T
            effects[level < 0] = mean
            total += effects
        return total


def _mean_effect(covariate: Covariate, coefficients: Array) -> Array:
    """Over the rows that have the covariate. It is needed only if some do not."""
    known = covariate.level >= 0
    if known.all() or not known.any():
        return np.zeros(len(coefficients))
    counts = np.bincount(covariate.level[known], minlength=len(covariate.values))
    return covariate.effects(coefficients) @ counts / known.sum()
