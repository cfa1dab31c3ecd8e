"""Starting and stopping: two probit regressions on the same terms."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from wayfare.arrays import Array, Mask
from wayfare.errors import InputError, require_positive
from wayfare.inference.posterior import Posterior, pack
from wayfare.inference.sampling import Target
from wayfare.models.part import Block, Forecaster, Model, Rules, Switch
from wayfare.models.probit import Probit
from wayfare.models.scene import MOVE, REST, UNKNOWN, Scene, View
from wayfare.models.score import ScoreTest
from wayfare.models.steps import Steps
from wayfare.models.surface import Landscape
from wayfare.models.terms.own import Intercept
from wayfare.models.terms.regression import Predictor, Regressors, complete
from wayfare.models.terms.term import Covariate, Term, checked
from wayfare.models.values import Values
from wayfare.tracks.tracks import Tracks

_PRIOR_SD = 2.5


@dataclass(frozen=True, repr=False)
class Transitions(Model):
    """P(move | was resting) and P(rest | was moving), on an intercept and `terms` taken a step before.

    `threshold` is the longest step that counts as rest.
    """

    terms: Sequence[Term] = ()
    threshold: float = 0.0

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "terms", checked(self.terms, "The transitions"))
        require_positive("The rest threshold", self.threshold, or_zero=True)

    def steps(self, tracks: Tracks) -> Steps:
        return Steps(tracks, self.threshold)

    def resolve(self, steps: Steps) -> Self:
        return replace(self, terms=[term.resolve(steps) for term in self.terms])

    def _eligible(self, steps: Steps) -> Mask:
        """The fixes between two known steps."""
        focal = np.isin(steps.tracks.animal, [steps.scene.animal(name) for name in self.focal_animals()])
        return (steps.state != UNKNOWN) & np.roll(steps.state != UNKNOWN, -1) & ~focal

    def measure(self, steps: Steps) -> str:
        return f"the chance that a step is longer than {steps.threshold:g}"

    def forecaster(self, steps: Steps) -> Forecaster:
        (switch,), view = self.switches(steps.scene), steps.view
        covariates = [term.covariate(view) for term in switch.terms]
        rows = np.flatnonzero(complete("", switch.terms, covariates, self._eligible(steps))[0])
        regressors = Regressors(steps, switch.terms, covariates, rows)
        (design, merged, _), state = regressors.merged(), steps.state[rows]
        parameters = [regressors.parameters(name, _PRIOR_SD) for name in switch.changes]

        def density(values: Mapping[str, Any]) -> Array:
            predictors = np.array([design.dot(pack(*own, values)) for own in parameters])[state, merged]
            found = np.full(len(view), np.nan)
            found[rows + 1] = log_ndtr(np.where(steps.state[rows + 1] == state, -predictors, predictors))
            return found

        return density

    def blocks(self, steps: Steps) -> list[Block]:
        steps.ending_in(MOVE), steps.ending_in(REST)
        view, terms = steps.view, [Intercept(), *self.terms]
        eligible = self._eligible(steps)
        covariates = [term.covariate(view) for term in terms]
        changes = steps.state != np.roll(steps.state, -1)
        return [
            regression(
                steps,
                _name(steps.scene, state),
                terms,
                covariates,
                eligible & (steps.state == state),
                changes,
            )
            for state in (REST, MOVE)
        ]

    def switches(self, scene: Scene) -> list[Switch]:
        changes = [_name(scene, state) for state in (REST, MOVE)]
        signs = np.array([[-1, 1], [1, -1]])[:, :, None]
        return [Switch(scene.states, changes, [Intercept(), *self.terms], lambda z: ndtr(signs * z[:, None]))]

    def landscapes(self, scene: Scene) -> dict[str, Landscape]:
        found: dict[str, Landscape] = {}
        for state in (REST, MOVE):
            for term in self.terms:
                found |= term.landscapes(scene, _name(scene, state))
        return found

    def simulator(self, view: View, values: Values) -> Rules:
        names = [_name(view.scene, state) for state in (REST, MOVE)]
        return Rules(switch=Predictor.of([Intercept(), *self.terms], names, view, values))


def _name(scene: Scene, state: int) -> str:
    return f"{scene.states[state]}->{scene.states[1 - state]}"


def regression(
    steps: Steps,
    name: str,
    terms: Sequence[Term],
    covariates: Sequence[Covariate],
    eligible: Mask,
    event: Mask,
) -> Block:
    """The probit regression of an event on the terms, over the eligible fixes."""
    eligible, notes = complete(name, terms, covariates, eligible)
    rows, event = np.flatnonzero(eligible), event[eligible]
    if not len(rows):
        raise InputError(f"There are no steps to estimate {name} from. {' '.join(notes)}".strip())
    regressors = Regressors(steps, terms, covariates, rows)
    design, merged_row, example = regressors.merged(event)
    probit = Probit(design, event[example], np.bincount(merged_row).astype(float))
    scalars, fields = regressors.parameters(name, _PRIOR_SD, ndtri(np.clip(event.mean(), 1e-3, 1 - 1e-3)))
    tests = [
        ScoreTest(term, f"{name}[{labels[0]}]", probit, rows, merged_row)
        for term, labels in zip(terms, regressors.labels, strict=True)
        if term.social
    ]
    return Block(
        Target(name, Posterior(probit, scalars, fields), regressors.watched(name)),
        {f"{name} steps": len(rows), f"{name} events": int(event.sum())},
        tests,
        notes + regressors.notes(name),
    )
