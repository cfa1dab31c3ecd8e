"""Simulated animals' predictors, as look-ups in tables of their terms' effects."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from wayfare.arrays import Array, Index
from wayfare.compiling import lean, whole
from wayfare.models.scene import UNKNOWN, View
from wayfare.models.simulation.crowd import Crowd, World
from wayfare.models.terms.pace import pace_level, remembered
from wayfare.models.terms.term import DWELL, NEAR, NEIGHBOURS, PACE, PLACE, Term
from wayfare.space.locator import EVERYWHERE, Locator, piece_at
from wayfare.space.neighbours import Room, count_moment
from wayfare.space.outline import NO_WALLS, Outline
from wayfare.space.paths import path_length

_KIND, _WHICH, _THROUGH_WALLS, _HIDDEN, _FIRST, _LOW, _HIGH = range(7)
_LENGTH, _KEPT = range(2)


class Senses(NamedTuple):
    """Each source is a term that reads what the simulation has done."""

    sources: Index  # (sources, 7): its sense, its level 0 in `effects`, and the regressions that it acts on
    lengths: Array  # (sources, 2): the rest of its sense
    effects: Array  # (levels, regressions)
    locator: Locator  # a map for each source
    memory: Array  # (sources, animals, 3): what a pace remembers, or a place or nearness as last found
    level: Index  # of each animal, for the source in hand
    present: Index
    group: Index  # each animal's state or kind, as neighbours are counted
    counts: Index
    no_walls: Outline = NO_WALLS

    @classmethod
    def of(cls, terms: Sequence[tuple[Term, Array]], view: View, regressions: int) -> "Senses":
        """`view` is the timetable's."""
        sources, lengths, tables, maps, n = [], [], [np.empty((0, regressions))], [], len(view.scene.ids)
        for term, coefficients in terms:
            (sense, covariate), used = term.sensed(view), np.flatnonzero(coefficients.any(axis=1))
            sources.append([term.reads, *sense[:3], sum(map(len, tables)), used[0], used[-1] + 1])
            lengths.append([sense.length, sense.kept])
            tables.append(covariate.effects(coefficients).T)
            maps.append(sense.locator)
        return cls(
            np.array(sources, np.int64).reshape(-1, 7),
            np.array(lengths, float).reshape(-1, 2),
            np.ascontiguousarray(np.vstack(tables)),
            Locator.joined([*maps, EVERYWHERE]),
            np.zeros((len(sources), n, 3)),
            np.zeros(n, np.int64),
            np.zeros(n, np.int64),
            np.zeros(n, np.int8),
            np.zeros((max(len(view.scene.kinds) + 1, 2), n), np.int32),
        )


@lean
def _height(effects: Array, first: int, regression: int, u: float, v: float) -> float:
    """Of the polynomial whose nine coefficients start at row `first`."""
    height = 0.0
    for j in range(first + 6, first - 1, -3):
        height = height * u + effects[j, regression]
        height += v * (effects[j + 1, regression] + v * effects[j + 2, regression])
    return height


@lean
def predict(
    crowd: Crowd, world: World, senses: Senses, who: Index, first: int, last: int, room: Room
) -> None:
    """Add each source's effects to the predictors of the animals who[first:last]."""
    sources, lengths, effects, _, memory, level, present, group, counts, no_walls = senses
    now, counted = crowd.now, (-1.0, -1, -1)
    for source in range(len(sources)):
        kind, which, length = sources[source, _KIND], sources[source, _WHICH], lengths[source, _LENGTH]
        walls = no_walls if sources[source, _THROUGH_WALLS] else world.obstacles
        if kind == NEIGHBOURS:
            wanted = length, sources[source, _THROUGH_WALLS], sources[source, _HIDDEN]
            if wanted[0] != counted[0] or wanted[1] != counted[1] or wanted[2] != counted[2]:
                n = whole(0)
                for row in range(first, last):
                    i = present[n] = who[row]
                    n += crowd.state[i] != UNKNOWN
                    group[i] = crowd.kind[i] if wanted[2] else crowd.state[i]
                    group[i] += len(counts) * (group[i] < 0)
                count_moment(now, group, present, whole(0), n, length, walls, world.corners, room, counts)
                counted = wanted
            for row in range(first, last):
                level[who[row]] = counts[which, who[row]] if crowd.state[who[row]] != UNKNOWN else 0
        elif kind == NEAR:
            there, x, y = crowd.inside[which] and crowd.row[which] >= first, now[which, 0], now[which, 1]
            for row in range(first, last):
                i = who[row]
                if not there or i == which:
                    memory[source, i, 0] = memory[source, i, 1] = 0
                elif crowd.moved[i] or crowd.moved[which] or not memory[source, i, 1]:
                    apart = path_length(x, y, now[i, 0], now[i, 1], walls, world.corners, length, room.legs)
                    memory[source, i, 0], memory[source, i, 1] = apart < np.inf, 1
                level[i] = memory[source, i, 0]
        elif kind == PACE:
            for row in range(first, last):
                i = who[row]
                stepped = np.sqrt(crowd.last_step[i, 0] ** 2 + crowd.last_step[i, 1] ** 2) / length
                total, weight = memory[source, i, 0], memory[source, i, 1]
                sums = remembered(total, weight, crowd.state[i], stepped, lengths[source, _KEPT])
                memory[source, i, 0], memory[source, i, 1] = sums
                level[i] = pace_level(sums[0], sums[1])
        elif kind == DWELL:
            for row in range(first, last):
                level[who[row]] = crowd.dwell[who[row]] - 1
        else:  # a zone or a place
            for row in range(first, last):
                i = who[row]
                if crowd.moved[i]:
                    found = piece_at(senses.locator, source, now[i, 0], now[i, 1])
                    memory[source, i, 0], memory[source, i, 1], memory[source, i, 2] = found
                level[i] = memory[source, i, 0]
        start = sources[source, _FIRST]
        for regression in range(np.uint64(sources[source, _LOW]), np.uint64(sources[source, _HIGH])):
            for row in range(np.uint64(first), np.uint64(last)):
                k = np.uint64(who[row])
                if kind == PLACE:
                    u, v = memory[source, k, 1], memory[source, k, 2]
                    crowd.predictors[k, regression] += _height(
                        effects, start + 9 * level[k], regression, u, v
                    )
                else:
                    crowd.predictors[k, regression] += effects[np.uint64(start + level[k]), regression]
