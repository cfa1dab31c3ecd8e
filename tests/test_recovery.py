"""Simulated animals give back the values that they were simulated with."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from helpers import FALSE_ALARM, fit
from scipy import stats

import wayfare as wf
from reference import colony


def assert_recovers(result, truth):
    table = result.summary().loc[list(truth)]
    z = (table["mean"] - pd.Series(truth)) / table["sd"]
    assert result.converged
    assert z.abs().max() < stats.norm.isf(FALSE_ALARM / (2 * len(z))), z


@pytest.mark.parametrize("name", colony.TRUTH)
def test_intervals_cover_at_the_nominal_rate(name):
    table = pd.concat(colony.recover(name, seed) for seed in range(16))
    # Parameters of one fit err together, roughly in pairs, so each fit counts for half its number.
    trials = len(table) // 2
    low, high = np.array(stats.binom.interval(1 - FALSE_ALARM, trials, 0.95)) / trials
    assert table["converged"].all()
    assert low <= table["covered"].mean() <= high
    low, high = np.array(stats.chi2.interval(1 - FALSE_ALARM, trials)) / trials
    assert low <= (table["z"] ** 2).mean() <= high


@pytest.mark.parametrize("noise", ["student", "gaussian"])
def test_both_surfaces_are_recovered_where_animals_went(noise):
    def potential(x, y):
        return 8 * np.sin(x / 5) * np.cos(y / 6)

    def motility(x, y):
        return 4 * np.exp(0.5 * np.sin((x + y) / 8))

    model = wf.Langevin(potential=wf.Surface(4), motility=wf.Surface(4), noise=noise)
    truth = {"beta": 2.0, "wall_push": 3.0, "wall_decay": 0.8} | ({"dof": 6.0} if noise == "student" else {})
    values = truth | {
        "potential": lambda x, y: potential(x, y) / 4,
        "motility": 1,
        "motility_surface": motility,
    }
    tracks = wf.simulate(
        model, values, animals=30, steps=800, arena=colony.NEST, interval=0.25, hard_walls=False, seed=0
    )
    result, visited = fit(model, tracks), tracks.xy[::23]

    assert_recovers(result, truth)
    for name, heights in (("potential", potential(*visited.T) / 4), ("motility", motility(*visited.T))):
        found = result.surface(name, visited)["mean"]
        assert np.corrcoef(heights, found)[0, 1] > 0.9
        assert np.polyfit(heights, found, 1)[0] == pytest.approx(1, abs=0.2)  # in its own unit, too


def test_a_herd_in_the_open_with_jitter_columns_distance_and_place():
    terms = [wf.Distance("2"), wf.Column("heat"), wf.Column("sex"), wf.Place(wf.Surface(12))]
    move = wf.Langevin(potential=wf.Surface(15), noise="gaussian")
    model = wf.Switching(states={"graze": wf.Rest(0.01), "walk": move}, transitions=terms)
    truth = {
        "kappa": 0.002,
        "beta": 0.01,
        "motility": 0.005,
        "graze->walk[distance:2]": 0.02,
        "graze->walk[column:heat]": -0.05,
        "graze->walk[column:sex=male]": 0.3,
        "walk->graze[distance:2]": -0.01,
        "walk->graze[column:heat]": 0.0,
    }

    def place(x, y):
        return 0.5 * np.sin(x / 10)

    values = truth | {
        "graze->walk[intercept]": 13.5,
        "walk->graze[intercept]": -0.6,
        "graze->walk[place]": place,
    }
    values["potential"] = lambda x, y: ((x - 50) ** 2 + (y - 50) ** 2) / 40
    columns = {"heat": 295 + 5 * np.sin(np.arange(4001) / 40), "sex": np.array([["female"], ["male"]] * 6)}
    tracks = wf.simulate(model, values, animals=12, steps=4000, interval=60, columns=columns, seed=0)
    result = fit(model, tracks, shifts=39)

    assert_recovers(result, truth)
    assert set(result.nulls) == {"graze->walk[distance:2]", "walk->graze[distance:2]"}
    visited = tracks.xy[(np.abs(tracks.xy - 50) < 50).all(axis=1)][::17]  # beyond the box, surfaces are flat
    assert np.corrcoef(place(*visited.T), result.surface("graze->walk[place]", visited)["mean"])[0, 1] > 0.9


@pytest.mark.parametrize(
    ("model", "truth"),
    [
        (wf.Rest(threshold=1), {"kappa": 0.1}),
        (wf.Langevin(walls=False), {"beta": 0.4, "motility": 0.001, "dof": 4}),
        (
            wf.Transitions([wf.Dwell()]),
            {"rest->move[intercept]": -0.5, "move->rest[intercept]": -1, "rest->move[dwell]": -0.3},
        ),
        (
            wf.Outside(door=(43, 12)),
            {
                k: v
                for k, v in colony.TRUTH["colony"].items()
                if "leave" in k or ("return" in k and "rest" not in k)
            },
        ),
    ],
)
def test_each_part_is_simulated_and_fitted_alone(model, truth):
    tracks = wf.simulate(model, truth, animals=20, steps=300, arena=colony.NEST, seed=0)
    result = fit(model, tracks)
    assert_recovers(result, truth)
    assert len(wf.simulate(result, seed=0)) == len(tracks)


def test_a_covariate_that_separates_the_outcomes_gives_a_finite_answer(small):
    moves_next = np.append(small.distance[1:] > 0, False)
    result = fit(wf.Transitions([wf.Column("tell")]), replace(small, columns={"tell": moves_next * 1.0}))
    assert result.converged
    assert 3 < result.summary().loc["rest->move[column:tell]", "q2.5"] < 30


def test_default_settings_scale_with_the_unit(small):
    frame = small.to_frame()
    models = [
        wf.resolve(
            wf.preset("colony"),
            wf.read(frame.assign(x=frame.x * k, y=frame.y * k), outside=tuple(np.multiply(small.outside, k))),
        )
        for k in (1, 1000)
    ]
    lengths = np.array(
        [[m.transitions[0].radius, m.states["move"].potential.spacing, *m.outside.door] for m in models]
    )
    np.testing.assert_allclose(lengths[1], 1000 * lengths[0])
