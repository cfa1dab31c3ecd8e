"""Simulated colonies that tempt a social term: animals differ, rest for long, and rest more in one place."""

from dataclasses import replace

import numpy as np

import wayfare as wf
from reference import colony

STEPS, DAY = 1200, 240  # the steps that are kept, after as many to settle; and those in a day
EFFECT = "rest->move[neighbours:move]"
PRESETS = tuple(colony.TRUTH)

_WORLD = wf.Switching(
    states={"rest": wf.Rest(), "move": wf.Langevin(noise="gaussian")},
    transitions=[
        wf.Dwell(),
        wf.Animal(),
        wf.Place(wf.Surface(5)),
        wf.Column("light"),
        wf.Neighbours("move", radius=colony.RADIUS),
    ],
)


def _den(x, y):
    return 0.6 * np.exp(-((x - 10) ** 2 + (y - 12) ** 2) / 60)


def simulate(seed, effect=0.0, rhythm=0.0, timed=False):
    """`effect` is that of a moving neighbour on starting. Daylight adds up to `rhythm` to the probit of
    starting, and takes as much from that of stopping. Only if `timed` does the clock say what a day is."""
    values = {
        "beta": 0.5,
        "motility": 1.0,
        EFFECT: effect,
        "rest->move[intercept]": -0.7,
        "rest->move[dwell]": -0.3,
        "rest->move[animal_sd]": 0.25,
        "rest->move[place]": lambda x, y: -_den(x, y),
        "rest->move[column:light]": rhythm,
        "move->rest[intercept]": -1.0,
        "move->rest[animal_sd]": 0.25,
        "move->rest[place]": _den,
        "move->rest[column:light]": -rhythm,
    }
    space = {"arena": colony.NEST, "zones": colony.ZONES}
    light = np.sin(2 * np.pi * np.arange(2 * STEPS + 1) / DAY)
    tracks = wf.simulate(
        _WORLD, values, animals=16, steps=2 * STEPS, columns={"light": light}, seed=seed, **space
    )
    tracks = wf.read(tracks.to_frame().query(f"time >= {STEPS}"), **space)
    return (
        replace(tracks, time=tracks.time * 86400 / DAY, clock="timestamps", time_unit="s")
        if timed
        else tracks
    )


def verdicts(preset, tracks, seed, terms=(), **options):
    """The summary of a preset's social terms, when it has further `terms`."""
    model = wf.Transitions([*colony.model(preset).transitions, *terms])
    fit = wf.fit(model, tracks, seed=seed, workers=1, progress=False, **options)
    table = fit.summary().loc[list(fit.nulls)]
    return table.assign(
        excludes_zero=table["q2.5"] * table["q97.5"] > 0, beats_null=table["beats_null"].astype(bool)
    )
