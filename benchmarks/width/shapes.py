"""Simulated data sets: one tuned shape for each family of models, and shapes that nothing was tuned on."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import shapely

import wayfare as wf

SIZES = {"small": 0.1, "usual": 1, "tenfold": 10}


class Case(NamedTuple):
    tracks: wf.Tracks
    preset: str
    settings: dict  # of the preset, by the names of the command line's flags

    @property
    def model(self):
        return wf.preset(self.preset, **self.settings)


class Shape(NamedTuple):
    family: str  # whose tuned shape sets its need
    make: Callable[[int], Case]  # from a number of fixes
    fixes: int  # at the usual size
    factor: float = 1  # the work that a fix needs, over that of a fix of the tuned shape


def in_bursts(case, length=8):
    """The same fixes, with a long gap after every few."""
    time = case.tracks.time
    return case._replace(tracks=replace(case.tracks, time=time + 100 * (time // length)))


def walk(fixes, animals=6):
    values = {"sigma": 1.0, "gamma": 0.5, "turn": 0.2, "zeta": 0.1}
    steps = max(fixes // animals, 5) - 1
    tracks = wf.simulate(wf.Walk("biased-correlated"), values, animals=animals, steps=steps, seed=0)
    return Case(tracks, "rotated", {})


def hmm(fixes, animals=10, states=2, covariates=1):
    steps, rng = max(fixes // animals, 5) - 1, np.random.default_rng(0)
    columns = {f"c{k}": rng.standard_normal((animals, steps + 1)) for k in range(covariates)}
    settings, values = {"states": states, "covariates": list(columns)}, {}
    for k in range(1, states + 1):
        own = {"step_mean": 3.0**k, "step_sd": 0.4 * 3.0**k, "turn_mean": 0, "turn_concentration": k}
        values |= {f"state{k}.{name}": value for name, value in own.items()}
        for other in set(range(1, states + 1)) - {k}:
            values[f"state{k}->state{other}[intercept]"] = -2 - np.log(states - 1)
            values |= {f"state{k}->state{other}[column:{name}]": 0.3 / covariates**0.5 for name in columns}
    model = wf.preset("hmm", **settings)
    tracks = wf.simulate(model, values, animals=animals, steps=steps, columns=columns, seed=0)
    return Case(tracks, "hmm", settings)


def nest(animals):
    """Two chambers, with the same room for each animal however many there are."""
    side = 6 * animals**0.5
    return shapely.box(0, 0, 2 * side + 2, side) - shapely.box(side, side / 3, side + 2, side)


def maze(walls, room=8.0):
    """A square of rooms with one way between any two, and about this many walls."""
    side, rng = round(walls**0.5) + 1, np.random.default_rng(0)
    closed = {
        ((i, j), (i + a, j + 1 - a)) for a in (0, 1) for i in range(side - a) for j in range(side - 1 + a)
    }
    joined = {(i, j): {(i, j)} for i in range(side) for j in range(side)}
    doors = sorted(closed)
    for one, other in (doors[k] for k in rng.permutation(len(doors))):
        if joined[one] is not joined[other]:
            closed.remove((one, other))
            joined |= dict.fromkeys(both := joined[one] | joined[other], both)
    lines = shapely.linestrings([[b, (a[0] + 1, a[1] + 1)] for a, b in sorted(closed)])
    thick = shapely.buffer(shapely.transform(lines, lambda xy: xy * room), 0.4, cap_style="square")
    return (shapely.box(0, 0, side * room, side * room) - shapely.union_all(thick)).simplify(0)


def colony(fixes, animals=80, arena=None, coefficients=None):
    arena = arena or nest(animals)
    settings = {"radius": 8, "focal": "1"}
    values = {"beta": 0.6, "dof": 5, "motility": 0.7, "wall_push": 2, "wall_decay": 0.7}
    values |= {"potential": lambda x, y: np.sin(x / 9) * np.cos(y / 9)}
    for name, intercept, effect in (("rest->move", -1.3, 0.2), ("move->rest", -0.6, -0.1)):
        own = {"intercept": intercept, "neighbours:move": effect, "dwell": -0.15, "animal_sd": 0.2}
        values |= {f"{name}[{label}]": value for label, value in own.items()}
    model, steps = wf.preset("colony", **settings), max(fixes // animals, 5) - 1
    tracks = wf.simulate(model, values, animals=animals, steps=steps, arena=arena, seed=0)
    if coefficients:
        settings["spacing"] = (arena.area / coefficients) ** 0.5
    return Case(tracks, "colony", settings)


def in_turn(case, together=40):
    """The animals come and go, a few at a time."""
    tracks = case.tracks
    return case._replace(
        tracks=replace(tracks, time=tracks.time + tracks.animal // together * (tracks.time.max() + 1))
    )


SHAPES = {
    "walk": Shape("walk", walk, 30_000),
    "walk-animals": Shape("walk", lambda n: walk(n, max(n // 50, 2)), 10_000),
    "walk-long": Shape("walk", partial(walk, animals=1), 500_000),
    "walk-bursts": Shape("walk", lambda n: in_bursts(walk(n)), 30_000),
    "hmm": Shape("hmm", hmm, 20_000),
    "hmm-animals": Shape("hmm", lambda n: hmm(n, max(n // 50, 2)), 10_000),
    "hmm-long": Shape("hmm", partial(hmm, animals=1), 500_000),
    "hmm-bursts": Shape("hmm", lambda n: in_bursts(hmm(n)), 10_000),
    "hmm-six-states": Shape("hmm", partial(hmm, states=6), 10_000, 9),  # transitions: 36 against 4
    "hmm-covariates": Shape("hmm", partial(hmm, covariates=30), 5_000, 4),  # numbers per fix: 39 against 10
    "colony": Shape("colony", colony, 50_000),
    "colony-animals": Shape("colony", lambda n: in_turn(colony(n, max(n // 100, 8))), 20_000),
    "colony-crowd": Shape(
        "colony",
        lambda n: colony(n, (m := max(n // 200, 8)), shapely.box(0, 0, *[(72 * m) ** 0.5] * 2)),
        20_000,
    ),
    "colony-maze": Shape("colony", lambda n: colony(n, arena=maze(max(n // 400, 4))), 20_000),
    "colony-bursts": Shape("colony", lambda n: in_bursts(colony(n)), 20_000),
    "colony-surface": Shape("colony", lambda n: colony(n, coefficients=max(n // 20, 16)), 20_000),
}
