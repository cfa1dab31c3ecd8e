"""A small simulated colony whose truth is known, with a time step that is not 1."""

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
