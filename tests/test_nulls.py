import numpy as np
import pandas as pd
import pytest
from helpers import FALSE_ALARM, fit
from scipy import optimize, stats

import wayfare as wf
from reference import colony, plain
from wayfare.fitting.nulls import Null
from wayfare.fitting.shifts import Shifts


def wald_z(design, event, column):
    def loss(coefficients):
        return -plain.probit_log_likelihood(design, event, coefficients)

    best = optimize.minimize(loss, np.zeros(design.shape[1])).x
    predictor = design @ best
    weight = stats.norm.pdf(predictor) ** 2 / (stats.norm.cdf(predictor) * stats.norm.sf(predictor))
    return best[column] / np.sqrt(np.linalg.inv((design.T * weight) @ design)[column, column])


@pytest.mark.parametrize("column", [1, 2, 3])
def test_the_score_statistic_is_the_z_of_a_refit_with_only_that_term_shifted(column):
    tracks = colony.simulate("colony-2017", seed=0, values={"leave[intercept]": -30})
    model = wf.Transitions(colony.model("colony-2017", through_walls=True).transitions)
    steps = model.steps(tracks)
    block, shifted = model.blocks(steps)[0], Shifts(steps).draw(np.random.default_rng(0))
    test = block.tests[column - 1]

    # Each animal keeps its own clock, and sees each other one at the difference of their shifts.
    (xy, state), rows = plain.grid(tracks), plain.transition_rows(tracks, colony.RADIUS, "1")
    shifts = shifted.stand_in.reshape(state.shape)[:, 1] % state.shape[1] - 1
    terms = ["intercept", "neighbours:move", "neighbours:rest", "near:1", "zone:right"]
    for i in range(1, len(xy)):
        seen = xy.copy(), state.copy()
        for j, lag in enumerate(shifts - shifts[i] * (column < 3)):
            for values in seen:
                values[j, 1:] = np.roll(values[j, 1:], -lag, axis=0)
        own = plain.transition_rows(tracks, colony.RADIUS, "1", seen).query(f"animal == {i}")
        rows.loc[rows["animal"] == i, terms[column]] = own[terms[column]].to_numpy()

    found = test.prepare(block.target.posterior)(test.term.covariate(shifted))
    expected = wald_z(*plain.regression(rows, plain.REST, terms), column)
    assert found == pytest.approx(expected, rel=0.03, abs=0.03)  # the two differ only at second order


def test_tracks_are_shifted_within_their_own_animal_and_period():
    times = np.r_[0:50, 1000:1030]
    frame = pd.DataFrame(
        {"id": np.repeat(["a", "b"], 80), "t": np.tile(times, 2), "x": np.arange(160), "y": 0}
    )
    steps = wf.Transitions().steps(wf.read(frame))
    for seed in range(5):
        stand_in = Shifts(steps).draw(np.random.default_rng(seed)).stand_in
        for first, last in ((1, 50), (51, 80), (81, 130), (131, 160)):
            assert (
                stand_in[first:last].tolist() == np.roll(range(first, last), first - stand_in[first]).tolist()
            )


def test_animals_that_ignore_each_other_seldom_beat_the_null():
    table = pd.concat(colony.false_alarms("colony-2017", seed) for seed in range(24))
    most = stats.binom.isf(FALSE_ALARM, len(table), 0.05)
    assert table["beats_null"].sum() <= most
    assert table["excludes_zero"].sum() > 2 * most  # without the null, effects that are not there abound


def test_a_real_effect_beats_its_null_and_only_social_terms_have_one(small_fit):
    table = small_fit.summary()
    assert table.loc["rest->move[neighbours:move]", "beats_null"]
    assert (
        table["beats_null"]
        .notna()
        .equals(table.index.to_series().str.contains("neighbours|near").rename("beats_null"))
    )


@pytest.mark.parametrize(("z", "beats"), [(-9, True), (-4, False), (0.5, False), (3, True)])
def test_the_verdict_needs_an_effect_beyond_the_band_in_its_own_direction(z, beats):
    estimate = {"mean": 0.1 * z, "sd": 0.1, "q2.5": 0.1 * (z - 2), "q97.5": 0.1 * (z + 2)}
    assert Null(z, np.linspace(-6, -2, 39)).verdict(estimate) == (
        pytest.approx(-0.6),
        pytest.approx(-0.2),
        beats,
    )


def test_a_lone_animal_has_no_social_effect():
    values = {"rest->move[intercept]": -1, "move->rest[intercept]": -1}
    result = fit(
        wf.Transitions([wf.Neighbours("move")]),
        wf.simulate(wf.Transitions(), values, animals=1, seed=0),
        shifts=39,
    )
    assert not result.summary()["beats_null"].any()
    assert "never varies" in " ".join(result.notes)
