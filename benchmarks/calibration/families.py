"""The models that are calibrated, with their priors and their data.

Data sets are small, so that priors and Jacobians matter. They are larger where that makes a fit quicker.
"""

from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.special import expit, logit

import wayfare as wf
from benchmarks.calibration.fitted import Fitted
from benchmarks.calibration.ranges import Range
from reference import colony, herd
from wayfare import Beta, Gamma, HalfNormal, LogNormal, Normal, Uniform


def walks(model, values, rng, fixes, animals=2):
    """By the equation itself. Fixes that the likelihood takes as given say nothing of the parameters."""
    frames = []
    for animal in range(animals):
        own = {name: values.get(f"{name}[{animal}]", values.get(name, 0)) for name in model.links}
        for name, link, inverse in (("sigma", np.log, np.exp), ("gamma", logit, expit)):
            if effect := values.get(f"{name}[animal:{animal}]"):
                own[name] = inverse(link(own[name]) + effect)
        noise = own["sigma"] * (rng.standard_normal((fixes, 2)) @ [1, 1j])
        centre = own.get("centre_x", 0) + 1j * own.get("centre_y", 0)
        carry = own.get("gamma", 0) * np.exp(1j * own.get("turn", 0))
        path = list(rng.normal(0, 3, (1 + ("gamma" in own), 2)) @ [1, 1j])
        for shock in noise[len(path) :]:
            last = path[-1] - path[-2] if carry else 0
            path.append(path[-1] + carry * last + own.get("zeta", 0) * (centre - path[-1]) + shock)
        z = centre + noise if model.style == "independent" else np.array(path)
        frames.append(pd.DataFrame({"id": animal, "time": range(fixes), "x": z.real, "y": z.imag}))
    return wf.read(pd.concat(frames))


def simulated(model, values, rng, hard_walls=False, **options):
    """By the product's simulator. Walls only push, as in the likelihood."""
    return wf.simulate(model, values, seed=int(rng.integers(2**31)), hard_walls=hard_walls, **options)


def heated(model, values, rng, animals, steps, **options):
    """With a covariate whose lag-one autocorrelation is 0.7."""
    heat = lfilter([0.7], [1, -0.7], rng.standard_normal((animals, steps + 1)))
    return simulated(model, values, rng, animals=animals, steps=steps, columns={"heat": heat}, **options)


in_nest = partial(simulated, arena=colony.NEST, zones=colony.ZONES, interval=colony.INTERVAL)


def leaving(model, values, rng, **options):
    """Animals that also rest, so that they can do so on returning."""
    world = wf.Switching(states={"rest": wf.Rest(), "move": wf.Langevin()}, outside=model)
    moving = {"beta": 2, "motility": 4, "dof": 6, "rest->move[intercept]": 0, "move->rest[intercept]": 0}
    return in_nest(world, values | moving, rng, animals=10, steps=150, **options)


WALKING = {
    "animal_sd": LogNormal(0.3, 0.4),
    "sigma": LogNormal(2, 0.7),
    "gamma|zeta": Beta(8, 12),  # with more of both, a walk that turns can spiral outwards
    "turn": Uniform(-np.pi, np.pi),
    "centre": Normal(0, 2),
}
MOVING = {
    r"^(motility|beta|dof)\[pace": Normal(0, 0.05),
    "^beta": Normal(2.4, 0.5),
    "motility_surface_tau": Gamma(8, 1),
    "potential_tau": Gamma(6, 4),
    "_rho": Beta(4, 2),
    "^motility": LogNormal(4, 0.2),
    "wall_push": Normal(2.5, 0.5),
    "wall_decay": LogNormal(0.6, 0.3),
    "^dof": Gamma(12, 2),
}
LEAVING = {
    r"leave\[intercept": Normal(-0.5, 0.3),
    r"leave\[distance": Normal(-0.08, 0.012),  # near zero it is slow to sample
    "return_probability": Beta(3, 12),
    "return_rest": Beta(2, 3),
    r"return_mean\[x": Normal(33, 1),
    r"return_mean\[y": Normal(12, 1),
    "return_sd": LogNormal(1.2, 0.25),  # so that the cut to the arena, which only a simulation makes, is nil
}
SWITCHING = {
    "intercept": Normal(-0.9, 0.3),
    "animal_sd": HalfNormal(0.3),
    r"\^": Normal(0, 0.01),
    "heat": Normal(0, 0.7),
    "->": Normal(0, 0.2),
}
# The states' priors on step length barely overlap, so the slower state of the fit is the truth's state1.
HIDDEN = {
    "1.step_mean": LogNormal(0.3, 0.2),
    "1.step_sd": LogNormal(0.2, 0.2),
    "2.step_mean": LogNormal(2, 0.2),
    "2.step_sd": LogNormal(0.9, 0.2),
    "turn_mean": Uniform(-np.pi, np.pi),
    "turn_concentration": Gamma(8, 4),
    "initial": LogNormal(1, 0.7),
    "intercept": Normal(-1.5, 0.4),
    "->": Normal(0, 0.4),
}


def _truth(name, *starts):
    return {key: value for key, value in colony.TRUTH[name].items() if key.startswith(starts)}


_TERMS = [
    wf.Neighbours("move", radius=8),
    wf.Near("1", radius=12),
    wf.Zone(),
    wf.Column("heat"),
    wf.Dwell(),
]
_INTERCEPTS = _truth("colony", "rest->move[intercept", "move->rest[intercept")
_FIXES = {
    "random": 4,
    "correlated": 10,
    "rotated": 100,
    "biased": 300,
    "biased-correlated": 300,
    "independent": 40,
}
_FAMILIES = [
    *(
        Fitted(style, wf.Walk(style), WALKING, partial(walks, fixes=fixes), {"sigma": 1})
        for style, fixes in _FIXES.items()
    ),
    Fitted(
        "partial-pooling",
        wf.Walk("correlated", pooling="partial"),
        WALKING,
        partial(walks, animals=4, fixes=300),
        {"sigma": 1},
    ),
    Fitted(
        "rest",
        wf.Rest(threshold=1e4),
        {"kappa": LogNormal(0.05, 2)},
        partial(simulated, animals=1, steps=1),
        {"kappa": 0.1},
    ),
    Fitted(
        "outside",
        wf.Outside((43, 12)),
        LEAVING,
        leaving,
        _truth("colony", "return") | {"leave[intercept]": -1},
    ),
    Fitted(
        "transitions",
        wf.Transitions(_TERMS),
        SWITCHING,
        partial(heated, animals=6, steps=60, arena=colony.NEST, zones=colony.ZONES),
        _INTERCEPTS,
    ),
    Fitted(
        "langevin",
        wf.Langevin(potential=wf.Surface(12), motility=wf.Surface(12)),
        MOVING,
        partial(in_nest, animals=8, steps=40),
        _truth("colony", "beta", "motility", "dof", "wall"),
        replicates=200,
    ),
    Fitted(
        "hmm",
        wf.preset("hmm", covariates=["heat"]),
        HIDDEN,
        partial(heated, animals=2, steps=250),
        herd.ALONE,
    ),
    Fitted(
        "coupled",
        wf.preset("hmm", radius=15),
        HIDDEN,
        partial(simulated, animals=4, steps=50, box=(0, 0, 10, 10)),
        herd.ALONE,
        replicates=100,
    ),
    Range("range-independent", 0),
    Range("range-ou", 1),
    Range("range-ouf", 2),
    Range("range-averaged", None),
    Range("range-error", 2, own_priors=True),
    *(
        Fitted(
            name,
            colony.model(name, spacing=12),
            MOVING | LEAVING | SWITCHING,
            partial(in_nest, animals=8, steps=200),
            truth,
            replicates=100,
        )
        for name, truth in colony.TRUTH.items()
    ),
]
FAMILIES = {family.name: family for family in _FAMILIES}
