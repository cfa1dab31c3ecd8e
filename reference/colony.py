"""A small simulated colony whose truth is known, with a time step that is not 1."""

import numpy as np
import shapely

import wayfare as wf

NEST = shapely.box(0, 0, 43, 24) - shapely.box(20, 8, 23, 24)
ZONES = {"left": shapely.box(0, 0, 21.5, 24), "right": shapely.box(21.5, 0, 43, 24)}
INTERVAL, RADIUS = 0.25, 6

_SHARED = {
    "beta": 2.4,
    "wall_push": 2.5,
    "wall_decay": 0.6,
    "potential_tau": 1.5,
    "potential_rho": 0.8,
    "rest->move[intercept]": -0.9,
    "rest->move[neighbours:move]": 0.25,
    "rest->move[neighbours:rest]": -0.1,
    "rest->move[near:1]": -0.2,
    "rest->move[zone:right]": 0.2,
    "move->rest[intercept]": -0.9,
    "move->rest[neighbours:move]": -0.1,
    "move->rest[neighbours:rest]": 0.15,
    "move->rest[near:1]": 0.3,
    "move->rest[zone:right]": -0.1,
    "leave[intercept]": -0.7,
    "leave[distance]": -0.12,
    "return_probability": 0.08,
    "return_rest_probability": 0.3,
    "return_mean[x]": 33.0,
    "return_mean[y]": 12.0,
    "return_sd[x]": 2.0,
    "return_sd[y]": 2.5,
}
TRUTH = {
    "colony-2017": _SHARED | {"motility[left]": 4.0, "motility[right]": 6.0},
    "colony": _SHARED
    | {"motility": 4.5, "dof": 6.0, "motility_surface_tau": 8.0, "motility_surface_rho": 0.8}
    | {f"{name}[dwell]": -0.15 for name in ("rest->move", "move->rest")}
    | {f"{name}[animal_sd]": 0.25 for name in ("rest->move", "move->rest")},
}


def model(name, **settings):
    return wf.preset(
        name, **{"zones": True, "focal": "1", "radius": RADIUS, "spacing": 7, "door": (43, 12)} | settings
    )


def simulate(name, seed, animals=16, steps=600, values=None, hard_walls=True, **settings):
    return wf.simulate(
        model(name, **settings),
        TRUTH[name] | (values or {}),
        animals=animals,
        steps=steps,
        arena=NEST,
        zones=ZONES,
        interval=INTERVAL,
        hard_walls=hard_walls,
        seed=seed,
    )


def recover(name, seed, hard_walls=False, values=None):
    """The summary of a fit to one simulation, with errors in posterior sds and whether intervals cover."""
    truth = TRUTH[name] | (values or {})
    tracks = simulate(name, seed, values=truth, hard_walls=hard_walls)
    fit = wf.fit(model(name), tracks, seed=seed, shifts=0, workers=1, progress=False)
    table = fit.summary().loc[list(truth)].assign(truth=list(truth.values()), converged=fit.converged)
    covered = table["truth"].between(table["q2.5"], table["q97.5"])
    return table.assign(covered=covered, z=(table["mean"] - table["truth"]) / table["sd"])


def false_alarms(name, seed):
    """Verdicts on animals that ignore each other, but differ, rest for long, and rest more in some places."""
    terms = [wf.Dwell(), wf.Animal(), wf.Place(wf.Surface(5))]
    world = wf.Switching(states={"rest": wf.Rest(), "move": wf.Langevin(noise="gaussian")}, transitions=terms)
    values = {
        "beta": 0.5,
        "motility": 1.0,
        "rest->move[intercept]": -0.7,
        "rest->move[dwell]": -0.3,
        "rest->move[animal_sd]": 0.25,
        "rest->move[place]": lambda x, y: -0.6 * np.exp(-((x - 10) ** 2 + (y - 12) ** 2) / 60),
        "move->rest[intercept]": -1.0,
        "move->rest[animal_sd]": 0.25,
        "move->rest[place]": lambda x, y: 0.6 * np.exp(-((x - 10) ** 2 + (y - 12) ** 2) / 60),
    }
    tracks = wf.simulate(world, values, animals=16, steps=2400, arena=NEST, zones=ZONES, seed=seed)
    tracks = wf.read(
        tracks.to_frame().query("time >= 1200"), arena=NEST, zones=ZONES
    )  # once they have settled
    fit = wf.fit(wf.Transitions(model(name).transitions), tracks, seed=seed, workers=1, progress=False)
    table = fit.summary().loc[list(fit.nulls)]
    return table.assign(excludes_zero=table["q2.5"] * table["q97.5"] > 0)
