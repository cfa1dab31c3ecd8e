"""Starting and stopping: two probit regressions on the same terms."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.special import log_ndtr, ndtr, ndtri

from wayfare.arrays import Array, Mask
from wayfare.errors import InputError, require_positive
from wayfare.inference.posterior import Posterior, pack
from wayfare.inference.target import Target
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

    def measure(self, steps: Steps) -> str:
        return f"the chance that a step is longer than {steps.threshold:g}"

    def _regressions(self, steps: Steps) -> Iterator[tuple[str, list[Term], list[Covariate], Mask]]:
        """For starting and then stopping: the name, terms, covariates and fixes."""
        covariates = {term: term.covariate(steps.view) for term in (Intercept(), *self.terms)}
        focal = np.isin(steps.tracks.animal, [steps.scene.animal(name) for name in self.focal_animals()])
        eligible = np.roll(steps.state != UNKNOWN, -1) & ~focal
        for state in (REST, MOVE):
            terms = [term for term in (Intercept(), *self.terms) if state == MOVE or term.varies_at_rest]
            fixes = eligible & (steps.state == state)
            yield _names(steps.scene)[state], terms, [covariates[term] for term in terms], fixes

    def blocks(self, steps: Steps) -> list[Block]:
        for state in (MOVE, REST):
            steps.ending_in(state)  # refuses tracks that have no such step
        return [regression(steps, *own, _changes(steps)) for own in self._regressions(steps)]

    def forecaster(self, steps: Steps) -> Forecaster:
        parts, signs = [], np.where(_changes(steps), 1, -1)
        for name, terms, covariates, fixes in self._regressions(steps):
            own = Regressors(
                steps, terms, covariates, np.flatnonzero(complete(name, terms, covariates, fixes)[0])
            )
            parts.append((own.rows, own.parameters(name, _PRIOR_SD), *own.merged()[:2]))

        def density(values: Mapping[str, Any]) -> Array:
            found = np.full(len(signs), np.nan)
            for rows, parameters, design, merged in parts:
                found[rows + 1] = log_ndtr(signs[rows] * design.dot(pack(*parameters, values))[merged])
            return found

        return density

    def switches(self, scene: Scene) -> list[Switch]:
        signs = np.array([[-1, 1], [1, -1]])[:, :, None]
        return [
            Switch(
                scene.states, _names(scene), [Intercept(), *self.terms], lambda z: ndtr(signs * z[:, None])
            )
        ]

    def landscapes(self, scene: Scene) -> dict[str, Landscape]:
        found: dict[str, Landscape] = {}
        for name in _names(scene):
            for term in self.terms:
                found |= term.landscapes(scene, name)
        return found

    def simulator(self, view: View, values: Values) -> Rules:
        return Rules(switch=Predictor.of([Intercept(), *self.terms], _names(view.scene), view, values))


def _names(scene: Scene) -> list[str]:
    """Of starting and of stopping."""
    rest, move = scene.states
    return [f"{rest}->{move}", f"{move}->{rest}"]


def _changes(steps: Steps) -> Mask:
    """Whether the step from each fix is in another state than the step to it."""
    return steps.state != np.roll(steps.state, -1)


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
    alike: dict[frozenset[str], dict[str, Term]] = {}  # by whose tracks they read
    for term, labels in zip(terms, regressors.labels, strict=True):
        if term.social:
            alike.setdefault(frozenset(term.focal_animals()), {})[f"{name}[{labels[0]}]"] = term
    return Block(
        Target(name, Posterior(probit, scalars, fields), regressors.watched(name)),
        {f"{name} steps": len(rows), f"{name} events": int(event.sum())},
        [ScoreTest(own, probit, rows, merged_row) for own in alike.values()],
        notes + regressors.notes(name),
    )
