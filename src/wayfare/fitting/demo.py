"""A small simulated colony, and how well a fit recovers it."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import shapely

from wayfare.arrays import Array
from wayfare.fitting.fit import fit
from wayfare.fitting.result import Fit
from wayfare.fitting.simulate import simulate
from wayfare.models.presets import preset

NEST = shapely.box(0, 0, 83, 40) - shapely.box(40, 20, 43, 40)  # mm: a wall half-way across
CHAMBERS = {"brood": shapely.box(0, 0, 41.5, 40), "entrance": shapely.box(41.5, 0, 83, 40)}
TRUTH = {
    "beta": 0.6,
    "dof": 5.0,
    "wall_push": 4.0,
    "wall_decay": 0.7,
    "rest->move[intercept]": -1.0,
    "rest->move[neighbours:move]": 0.3,
    "rest->move[neighbours:rest]": -0.1,
    "rest->move[near:1]": 0.0,
    "rest->move[zone:entrance]": 0.2,
    "rest->move[dwell]": -0.2,
    "rest->move[animal_sd]": 0.2,
    "move->rest[intercept]": -0.9,
    "move->rest[neighbours:move]": -0.1,
    "move->rest[neighbours:rest]": 0.15,
    "move->rest[near:1]": 0.3,
    "move->rest[zone:entrance]": -0.1,
    "move->rest[dwell]": -0.1,
    "move->rest[animal_sd]": 0.2,
    "leave[intercept]": -1.0,
    "leave[distance]": -0.15,
    "return_probability": 0.02,
    "return_rest_probability": 0.25,
    "return_mean[x]": 74.0,
    "return_mean[y]": 10.0,
    "return_sd[x]": 2.0,
    "return_sd[y]": 2.5,
}


def potential(x: Array, y: Array) -> Array:
    """A hollow in each chamber, clear of the walls so that it is not mistaken for their push."""
    brood, entrance = (x - 20) ** 2 + (y - 20) ** 2, (x - 63) ** 2 + (y - 20) ** 2
    return -5 * np.exp(-brood / 90) - 3.5 * np.exp(-entrance / 90)


def motility(x: Array, y: Array) -> Array:
    """Animals are slow deep in the nest and quick near the door."""
    return 0.6 * np.exp(0.4 * np.tanh((x - 40) / 20) + 0.15 * np.cos(y / 8))


class Demo(NamedTuple):
    fit: Fit
    table: pd.DataFrame  # the summary, with the truth beside it
    correlations: dict[str, float]  # of each estimated surface with the true one, where animals went


def demo(seed: int = 1, progress: bool = True) -> Demo:
    """Simulate 24 ants for an hour in a two-chamber nest, with animal 1 as the queen, and fit them."""
    model = preset("colony", zones=True, focal="1", radius=8, spacing=6, door=(83, 5))
    values = TRUTH | {"potential": potential, "motility": 1.0, "motility_surface": motility}
    tracks = simulate(model, values, animals=24, steps=3600, arena=NEST, zones=CHAMBERS, seed=seed)
    result = fit(model, replace(tracks, unit="mm", time_unit="s"), seed=seed, progress=progress)
    table = result.summary().loc[list(TRUTH)]
    table.insert(0, "truth", pd.Series(TRUTH))
    visited = result.steps.spots[::20]
    correlations = {
        surface.__name__: float(
            np.corrcoef(surface(*visited.T), result.surface(surface.__name__, visited)["mean"])[0, 1]
        )
        for surface in (potential, motility)
    }
    return Demo(result, table, correlations)
