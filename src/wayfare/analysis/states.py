"""Which state each animal was in, and for how long."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from wayfare.arrays import Array, Index, Mask
from wayfare.errors import InputError, require_count
from wayfare.files import PathLike, check_output
from wayfare.fitting.result import Fit, describe
from wayfare.models.hidden.paths import best_path, draw_paths
from wayfare.models.hidden.slots import Slots
from wayfare.models.scene import MOVE, REST, UNKNOWN
from wayfare.models.steps import NO_REST, Steps
from wayfare.notebook import titled
from wayfare.tracks.writing import write_csv


@dataclass(frozen=True, repr=False)
class States:
    """A fix has the state of the step that starts there, and none if that step was not fitted."""

    fixes: pd.DataFrame  # the tracks, with `state` on the most likely path and p_STATE for each state
    budget: pd.DataFrame  # by state: its share of the time that the fitted steps cover
    budget_by_animal: pd.DataFrame  # of the animals that have such steps
    bouts: pd.DataFrame  # by state: the mean length of a bout
    share_of_time: float = 1.0  # how much of the tracked time those steps cover
    inputs: tuple[str, ...] = ()  # the files behind it, which no output may replace

    def __repr__(self) -> str:
        return f"<States of {len(self.fixes):,} fixes: {', '.join(self.budget.index)}>"

    def _repr_html_(self) -> str:
        both = pd.concat({"share of steps": self.budget, "mean bout": self.bouts}, axis=1)
        table = both.to_html(float_format="{:.3g}".format)
        return titled(self, table)

    def to_csv(self, path: PathLike, every_column: bool = False) -> None:
        """Columns id, time, state and the probabilities; or with `every_column`, those of the tracks too."""
        check_output(path, self.inputs)
        decoded = self.fixes.columns[self.fixes.columns.get_loc("state") :]
        write_csv(self.fixes if every_column else self.fixes[["id", "time", *decoded]], path)


class _Timeline:
    """Every beat that has a state. Rest, if it is observed, is state 0."""

    def __init__(self, steps: Steps, fitted: Mask) -> None:
        self.resting = int(steps.threshold != NO_REST)
        scene, ahead = steps.scene, np.roll(steps.state, -1)
        self.names = [*scene.states[: self.resting], *(scene.kinds or scene.states[1:])]
        self.fix: Index
        self.hidden: Mask
        if self.resting:
            self.fix = np.flatnonzero(ahead != UNKNOWN)
            self.own, self.follows = np.ones(len(self.fix), bool), steps.state[self.fix] != UNKNOWN
            self.hidden = ahead[self.fix] == MOVE
        else:
            self.fix, missed, self.follows = Slots.of(steps)
            self.own, self.hidden = ~missed, np.ones(len(self.fix), bool)
        # The beats that have a step.
        self.seen = self.own & np.roll(fitted & (steps.state != UNKNOWN), -1)[self.fix]

    def states(self, path: Index) -> Index:
        if not self.resting:
            return path.astype(np.int64)
        states = np.full(len(self.fix), REST, np.int64)
        states[self.hidden] = path + self.resting
        return states

    def chances(self, hidden: Array) -> Array:
        chances = np.zeros((len(self.names), len(self.fix)))
        chances[self.resting :, self.hidden] = hidden
        chances[: self.resting] = ~self.hidden
        return chances

    def at_fixes(self, steps: Steps) -> Index:
        """Each fix's beat, or -1. The last before a track ends or an animal leaves has its last step's."""
        beat = np.full(len(steps.state), -1)
        beat[self.fix[self.seen]] = np.flatnonzero(self.seen)
        last = np.isnan(np.roll(steps.tracks.distance, -1)) & (steps.state != UNKNOWN)
        return np.where(last, np.roll(beat, 1), beat)


def decode(fit: Fit, *, draws: int = 200, seed: int = 0) -> States:
    """The most likely path at the posterior mean. Probabilities and intervals are over `draws` paths."""
    require_count("draws", draws, 2, 100_000)
    require_count("seed", seed, 0)
    steps, rng = fit.steps, np.random.default_rng(seed)
    if not fit.model.switches(steps.scene):
        raise InputError(f"{fit.model} has no states to decode. Fit a switching model, such as hmm.")
    timeline, animals = _Timeline(steps, fit.model.uses(steps)), len(steps.scene.ids)
    count, animal = len(timeline.names), steps.tracks.animal[timeline.fix]
    best: Index = np.zeros(timeline.hidden.sum(), np.int64)
    paths: Iterable[tuple[Index, Array]] = [(best, np.ones((1, len(best))))]  # observed states have just one
    chances, spent, changes, first_cell = np.zeros(()), [], [], animal * count
    with threadpool_limits(1):
        if fit.model.hidden_part:
            markov = fit.model.hidden_part.markov(steps)
            best = best_path(markov, markov.pack(fit.centre))
            paths = draw_paths(markov, [markov.pack(draw) for draw in fit.some_draws(draws)], rng)
        for path, chance in paths:
            states = timeline.states(path)
            chances = np.add(chances, chance, out=chances if chances.ndim else None)
            spent.append(
                np.bincount((first_cell + states)[timeline.seen], minlength=animals * count).reshape(
                    animals, count
                )
            )
            ended = (2 * states[:-1] + (states[1:] != states[:-1]))[
                timeline.follows[1:] & timeline.seen[1:] & timeline.seen[:-1]
            ]
            changes.append(np.bincount(ended, minlength=2 * count).reshape(count, 2))
    stays, ends = np.transpose(changes, (2, 0, 1))
    bouts = steps.scene.interval / rng.beta(ends + 1, stays + 1, (draws, count))

    by_state, time = pd.Index(timeline.names, name="state"), np.broadcast_to(spent, (draws, animals, count))
    stepped = time[0].any(axis=1)
    names = np.array(steps.scene.ids, object)[stepped]
    by_animal = pd.MultiIndex.from_product([names, by_state], names=["id", "state"])
    shares = time[:, stepped] / time[:, stepped].sum(axis=2, keepdims=True)
    return States(
        fixes=_joined(fit, timeline, timeline.states(best), timeline.chances(chances / len(spent))),
        budget=describe(time.sum(axis=1) / time[0].sum()).set_index(by_state),
        budget_by_animal=describe(shares.reshape(draws, -1)).set_index(by_animal),
        bouts=describe(bouts).set_index(by_state).assign(unit=steps.tracks.time_unit),
        share_of_time=fit.share_of_time,
        inputs=fit.inputs,
    )


def _joined(fit: Fit, timeline: _Timeline, best: Index, chances: Array) -> pd.DataFrame:
    beat, outside, names = np.full(len(fit.tracks), -1), ~fit.tracks.inside, timeline.names
    beat[fit.left_out.isna()] = timeline.at_fixes(fit.steps)
    code, chances = (
        np.append(best, -1)[beat],
        np.column_stack([chances, np.full(len(names), np.nan)])[:, beat],
    )
    if outside.any():
        code[outside], chances[:, outside] = len(names), 0
        names, chances = [*names, "outside"], np.vstack([chances, np.where(code < 0, np.nan, outside)])
    decoded = {"state": pd.Categorical.from_codes(code, names)}
    decoded |= {f"p_{name}": np.minimum(own, 1) for name, own in zip(names, chances, strict=True)}
    frame = fit.tracks.to_frame()
    return frame.rename(columns={name: f"{name}_given" for name in decoded}).assign(**decoded)
