"""The hidden part of a switching model: its posterior and its simulator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from wayfare.arrays import Array, Index
from wayfare.errors import InputError, unknown
from wayfare.inference.ascent import FlatFields, ascend
from wayfare.inference.posterior import Posterior
from wayfare.inference.target import Target
from wayfare.models.hidden import logit
from wayfare.models.hidden.coupled import Herd, coupled_terms
from wayfare.models.hidden.markov import Evidence, Markov
from wayfare.models.hidden.paths import SETTLING, draw_paths, revealed
from wayfare.models.hidden.search import Summit, highest_log_likelihood, search
from wayfare.models.hidden.slots import Slots
from wayfare.models.part import Block, Forecaster, Model, Rules, Switch
from wayfare.models.scene import MOVE, REST, UNKNOWN, Scene, View
from wayfare.models.score import ScoreTest
from wayfare.models.state import State, with_zeros
from wayfare.models.steps import Steps
from wayfare.models.surface import Landscape
from wayfare.models.terms.own import Intercept
from wayfare.models.terms.regression import Predictor
from wayfare.models.terms.term import Term
from wayfare.models.transitions import regression
from wayfare.models.values import Values


@dataclass(frozen=True, repr=False)
class Hidden(Model, abstract=True):
    """States that are not observed, the terms on which they switch, and the column that labels some fixes."""

    states: Mapping[str, State]
    terms: Sequence[Term]
    labels: str | None

    @property
    def _changes(self) -> list[str]:
        return logit.changes(list(self.states))

    def markov(self, steps: Steps) -> Markov:
        terms = [Intercept(), *self.terms]
        evidence = Evidence(steps, terms, [term.on(steps.view) for term in terms], self._labels(steps))
        return Markov(self.states, evidence, Slots.of(steps))

    def _labels(self, steps: Steps) -> Index:
        """A label is a state's name, or its number from 1. Labels of observed rest say nothing new."""
        columns, names = steps.tracks.columns, list(self.states)
        if self.labels is None:
            return np.full(len(steps.state), UNKNOWN)
        if self.labels not in columns:
            raise unknown("column of labels", self.labels, columns)
        code, distinct = pd.factorize(columns[self.labels])
        texts = [f"{label:g}" if isinstance(label, float) else label.casefold() for label in distinct]
        known = {steps.scene.states[0].casefold(): UNKNOWN} if steps.threshold >= 0 else {}
        known |= {text: k for k, name in enumerate(names) for text in (str(k + 1), name.casefold())}
        for text in set(texts) - known.keys():
            raise unknown(f"state in column {self.labels!r}:", text, names)
        return np.array([*map(known.get, texts), UNKNOWN])[code]

    def blocks(self, steps: Steps) -> list[Block]:
        steps.ending_in(MOVE)
        markov = self.markov(steps)
        funnel = next((own.funnel for own in markov.emissions if own.funnel), None)
        target = Target(
            "hidden states",
            Posterior(markov, markov.scalars, markov.fields, funnel),
            markov.watched,
            markov.derive,
        )
        counts = {"steps with hidden states": len(markov.moved) + len(markov.still)}
        counted = [label for term in coupled_terms(markov).values() for label in term.labels(steps.view)]
        notes = markov.regressors.notes("Hidden switching", unless=counted)
        if any(state.polar for state in self.states.values()):
            notes += steps.note_on_turns(markov.rows)
        return [_HiddenBlock(target, counts, notes=markov.notes + notes, markov=markov)]

    def forecaster(self, steps: Steps) -> Forecaster:
        markov = self.markov(steps)
        if coupled_terms(markov):
            raise InputError("Coupled hidden states cannot be summed out, so such a fit cannot be compared.")
        seen = np.flatnonzero(markov.column >= 0)

        def density(values: Mapping[str, Any]) -> Array:
            x, found = markov.pack(values), np.where(steps.state == REST, 0, np.nan)
            terms = markov.log_densities(x[None])[0][:, markov.column[seen]]
            found[markov.slots.fix[seen] + 1] = logsumexp(
                terms, axis=0, b=markov.trellis(x).forecast()[:, seen]
            )
            return found

        return density

    def switches(self, scene: Scene) -> list[Switch]:
        chances = partial(logit.chances, states=len(self.states))
        return [Switch(list(self.states), self._changes, [Intercept(), *self.terms], chances)]

    def landscapes(self, scene: Scene) -> dict[str, Landscape]:
        each = [state.landscapes(scene, f"{name}.") for name, state in self.states.items()]
        each += [term.landscapes(scene, name) for name in self._changes for term in self.terms]
        return {name: landscape for own in each for name, landscape in own.items()}

    def simulator(self, view: View, values: Values) -> Rules:
        predictor = Predictor.of([Intercept(), *self.terms], self._changes, view, values)
        weights = np.array([values.number(f"initial[{name}]", 0, default=1) for name in self.states])
        if not weights.any():
            raise InputError("Some state needs an initial probability above zero.")
        moves = (
            with_zeros(s.mover(view, values, f"{name}."), values, f"{name}.")
            for name, s in self.states.items()
        )
        return Rules(moves=tuple(moves), choose=predictor, initial=weights / weights.sum())


@dataclass(frozen=True)
class _HiddenBlock(Block):
    markov: Markov = field(kw_only=True)

    def started(self) -> Block:
        summits, posterior = search(self.markov), self.target.posterior
        best, facts = summits[0], {}
        if coupled_terms(self.markov):
            rng = np.random.default_rng(0)
            paths = Herd(self.markov).start(best.x, rng)
            for _ in range(SETTLING):  # stochastic EM
                given = best.posterior.with_likelihood(FlatFields(paths, self.markov.size))
                best = Summit(self.markov, *ascend(given, flat=0.3))
                paths = paths.redrawn(best.x, rng)
            posterior = posterior.with_likelihood(paths)
        elif not self.markov.fields:
            facts["max_loglik"] = highest_log_likelihood(summits)
        target = replace(self.target, posterior=posterior.started_at(best.values))
        return replace(self, target=target, facts=facts)

    def revealed(self, steps: Steps, draws: Mapping[str, Array], rng: np.random.Generator) -> Steps:
        markov = self.markov
        if not any(term.social for term in markov.evidence.terms):
            return steps
        x = markov.pack({name: np.median(values, axis=(0, 1)) for name, values in draws.items()})
        return revealed(markov, next(draw_paths(markov, [x], rng))[0])

    def score_tests(self, steps: Steps) -> list[tuple[ScoreTest, Posterior]]:
        """Each change of state against staying, which is a regression with two outcomes."""
        if (kind := steps.view.kind) is None:
            return []
        terms, following, found = self.markov.evidence.terms, np.roll(kind, -1), []
        covariates = [term.on(steps.view) for term in terms]
        for name, (start, end) in zip(self.markov.changes, logit.pairs(len(self.markov.names)), strict=True):
            eligible = (kind == start) & ((following == start) | (following == end))
            block = regression(steps, name, terms, covariates, eligible, following == end)
            found += [(replace(test, drawn=True), posterior) for test, posterior in block.score_tests(steps)]
        return found
