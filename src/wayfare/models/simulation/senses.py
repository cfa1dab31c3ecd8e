"""Simulated animals' predictors, as look-ups in tables of their terms' effects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array, Index, Mask
from wayfare.compiling import kernel
from wayfare.models.scene import UNKNOWN, View
from wayfare.models.simulation.crowd import Crowd, World
from wayfare.models.terms.pace import pace_level, remembered
from wayfare.models.terms.term import DWELL, NEAR, NEIGHBOURS, PACE, SCHEDULED, ZONE, Sense, Term
from wayfare.space.locator import Locator, locate
from wayfare.space.paths import count_neighbours, path_lengths


class Senses(NamedTuple):
    """Each source is a term that has a `Sense`."""

    sources: Array  # (sources, 6): the fields of that
    first: Index  # each source's level 0 in `effects`; the row before it is for where it is missing
    effects: Array  # (levels, regressions)
    used: Mask  # (sources, regressions)
    scheduled: Index  # (scheduled sources, ticks, animals): their levels
    zones: Locator
    zone: Index  # each animal's, as last found
    memory: Array  # (sources, animals, 2): what a pace remembers

    @classmethod
    def of(cls, terms: Sequence[tuple[Term, Array]], view: View, regressions: int) -> "Senses":
        """`view` is the timetable's. Where a scheduled term is missing, its mean effect stands in."""
        sources, tables, animals = [], [np.empty((0, regressions))], len(view.scene.ids)
        scheduled: list[Index] = []
        for term, coefficients in terms:
            sense, covariate = term.sensed(view)
            effects, level = covariate.effects(coefficients).T, covariate.level
            missing = effects[:1]
            if sense.kind == SCHEDULED:
                sense = sense._replace(which=len(scheduled))
                scheduled.append(level)
                if level.min() < 0:
                    missing = (
                        np.bincount(level + 1, minlength=len(effects) + 1)[None, 1:]
                        @ effects
                        / max((level >= 0).sum(), 1)
                    )
            sources.append(sense)
            tables += [missing, effects]
        return cls(
            np.array(sources, float).reshape(-1, len(Sense._fields)),
            np.cumsum([len(table) for table in tables])[1::2].copy(),
            np.ascontiguousarray(np.vstack(tables)),
            np.array([own.any(axis=1) for _, own in terms], bool).reshape(-1, regressions),
            np.array(scheduled, np.int32).reshape(-1, len(view) // animals, animals),
            view.scene.zone_locator,
            np.zeros(animals, np.int64),
            np.zeros((len(sources), animals, 2)),
        )


@kernel
def predict(crowd: Crowd, world: World, senses: Senses, tick: int) -> Array:
    """Shape (animals, regressions)."""
    sources, first, effects, used, scheduled, _, zone, memory = senses
    n, now, last_step, last_state, dwell = len(crowd.xy), crowd.now, crowd.last_step, crowd.state, crowd.dwell
    total, level = np.zeros((n, effects.shape[1])), np.zeros(n, np.int64)
    counts: Index = np.empty((0, 0), np.int32)
    counted = -1.0, 0.0, 0.0
    for source in range(len(sources)):
        kind, which, radius = sources[source, 0], int(sources[source, 1]), sources[source, 2]
        through_walls, hidden = sources[source, 3], sources[source, 4]
        walls, corners, between = world.obstacles
        walls = walls[:0] if through_walls else walls
        if kind == NEIGHBOURS and counted != (radius, through_walls, hidden):
            present, kinds = np.flatnonzero(crowd.state != UNKNOWN), len(world.initial) + 1 if hidden else 2
            state, bounds = (
                np.where(crowd.kind < 0, np.int8(kinds - 1), crowd.kind) if hidden else crowd.state,
                np.array([0, len(present)]),
            )
            counts = count_neighbours(
                now, state, present, bounds[: 1 + (len(present) > 0)], kinds, radius, walls, corners, between
            )
            counted = radius, through_walls, hidden
        elif kind == NEAR:
            apart = path_lengths(now[np.full(n, which)], now, walls, corners, between, radius)
            there = crowd.inside[which]
            for i in range(n):
                level[i] = there and i != which and apart[i] < np.inf
        elif kind == PACE:
            kept = sources[source, 5]
            for i in range(n):
                length = np.sqrt(last_step[i, 0] ** 2 + last_step[i, 1] ** 2) / radius
                sums = remembered(memory[source, i, 0], memory[source, i, 1], last_state[i], length, kept)
                memory[source, i, 0], memory[source, i, 1] = sums
                level[i] = pace_level(*sums)
        elif kind == ZONE:
            who = np.flatnonzero(crowd.moved)
            zone[who] = locate(senses.zones, now[who])[0]
        for i in range(n):
            if kind == SCHEDULED:
                level[i] = scheduled[which, tick, i]
            elif kind == NEIGHBOURS:
                level[i] = counts[which, i]
            elif kind == DWELL:
                level[i] = dwell[i] - 1
            elif kind == ZONE:
                level[i] = zone[i]
        for regression in range(effects.shape[1]):
            for i in range(n if used[source, regression] else 0):
                total[i, regression] += effects[np.uint64(first[source] + level[i]), regression]
    return total
