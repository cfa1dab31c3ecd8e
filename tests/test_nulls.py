import numpy as np
import pandas as pd
import pytest
from helpers import FALSE_ALARM, fit
from scipy import optimize, stats

import wayfare as wf
from reference import colony, plain, verdicts
from wayfare.fitting.nulls import Null
from wayfare.fitting.shifts import Shifts


def wald_z(design, event, column):
    def loss(coefficients):
        return -plain.probit_log_likelihood(design, event, coefficients)

    best = optimize.minimize(loss, np.zeros(design.shape[1])).x
    predictor = design @ best
    weight = stats.norm.pdf(predictor) ** 2 / (stats.norm.cdf(predictor) * stats.norm.sf(predictor))
    return best[column] / np.sqrt(np.linalg.inv((design.T * weight) @ design)[column, column])


@pytest.mark.parametrize(("column", "replaced"), [(1, [1]), (2, [2]), (3, [3]), (1, [1, 2]), (2, [1, 2])])
def test_the_score_statistic_is_the_z_of_a_refit_with_those_terms_shifted(column, replaced):
    tracks = colony.simulate("colony-2017", seed=0, values={"leave[intercept]": -30})
    model = wf.Transitions(colony.model("colony-2017", through_walls=True).transitions)
    steps = model.steps(tracks)
    block, shifted = model.blocks(steps)[0], Shifts.free(steps).draw(np.random.default_rng(0))

    # Each animal keeps its own clock, and sees each other one at the difference of their shifts.
    (xy, state), rows = plain.grid(tracks), plain.transition_rows(tracks, colony.RADIUS, "1")
    shifts = shifted.stand_in.reshape(state.shape)[:, 1] % state.shape[1] - 1
    terms = ["intercept", "neighbours:move", "neighbours:rest", "near:1", "zone:right"]
    changed = [terms[i] for i in replaced]
    for i in range(1, len(xy)):
        seen = xy.copy(), state.copy()
        for j, lag in enumerate(shifts - shifts[i] * (column < 3)):
            for values in seen:
                values[j, 1:] = np.roll(values[j, 1:], -lag, axis=0)
        own = plain.transition_rows(tracks, colony.RADIUS, "1", seen).query(f"animal == {i}")
        rows.loc[rows["animal"] == i, changed] = own[changed].to_numpy()

    covariates = {term: term.covariate(shifted) for term in model.terms}
    found = np.vstack([test.prepare(block.target.posterior)(covariates) for test in block.tests])
    expected = wald_z(*plain.regression(rows, plain.REST, terms), column)
    # The two differ only at second order.
    assert found[column - 1, len(replaced) - 1] == pytest.approx(expected, rel=0.03, abs=0.03)


def test_tracks_are_shifted_within_their_own_animal_and_period():
    times = np.r_[0:50, 1000:1030]
    frame = pd.DataFrame(
        {"id": np.repeat(["a", "b"], 80), "t": np.tile(times, 2), "x": np.arange(160), "y": 0}
    )
    steps = wf.Transitions().steps(wf.read(frame))
    for seed in range(5):
        stand_in = Shifts.free(steps).draw(np.random.default_rng(seed)).stand_in
        for first, last in ((1, 50), (51, 80), (81, 130), (131, 160)):
            assert (
                stand_in[first:last].tolist() == np.roll(range(first, last), first - stand_in[first]).tolist()
            )


def hourly(hours):
    times = pd.Timestamp("2024-03-01 05:00") + pd.to_timedelta(np.tile(hours, 2), unit="h")
    frame = pd.DataFrame({"id": np.repeat(["a", "b"], len(hours)), "time": times, "y": 0})
    return wf.Transitions().steps(wf.read(frame.assign(x=np.arange(len(frame)))))


@pytest.mark.parametrize("kept", [lambda h: h >= 0, lambda h: h % 17 > 0, lambda h: h % 24 < 10])
def test_whole_day_shifts_keep_the_animal_and_the_time_of_day_through_any_gaps(kept):
    hours = np.arange(130)
    steps = hourly(hours[kept(hours)])
    tracks, rng = steps.tracks, np.random.default_rng(0)
    stand_ins = np.array([Shifts.daily(steps).draw(rng).stand_in for _ in range(10)])
    assert (np.sort(stand_ins) == np.arange(len(tracks))).all()
    assert (tracks.animal[stand_ins] == tracks.animal).all()
    days = (tracks.time[stand_ins] - tracks.time) / 86400
    assert (days % 1 == 0).all()
    assert (days != 0).mean() > 0.5


@pytest.mark.parametrize("hours", [np.arange(50), np.arange(0, 2400, 24), np.r_[0:5, 30:35, 60:65, 90:95]])
def test_there_are_no_whole_day_shifts_unless_times_of_day_differ_and_recur(hours):
    assert Shifts.daily(hourly(hours)) is None


def test_a_band_holds_those_of_all_its_nulls():
    nulls = np.random.default_rng(0).normal([[0], [1], [-3]], [[1], [5], [0.1]], (3, 79))
    bands = np.array([Null(0, z).band(0, 1) for z in nulls])
    assert Null.beyond(0, nulls).band(0, 1) == (bands[:, 0].min(), bands[:, 1].max())


def study(count, terms=(), **settings):
    return pd.concat(
        verdicts.verdicts(
            "colony-2017", verdicts.simulate(seed, **settings), seed, terms, mode=True, shifts=39
        )
        for seed in range(count)
    )


@pytest.mark.parametrize(
    "settings", [{}, {"rhythm": 0.4, "timed": True}, {"rhythm": 0.4, "terms": [wf.Column("light")]}]
)
def test_animals_that_ignore_each_other_seldom_beat_the_null(settings):
    table = study(6, **settings)
    most = stats.binom.isf(FALSE_ALARM, len(table), 0.05)
    assert table["beats_null"].sum() <= most
    assert table["excludes_zero"].sum() > most  # without the null, effects that are not there abound


@pytest.mark.parametrize(
    ("settings", "beats"),
    [({"timed": False}, True), ({"timed": True}, False), ({"timed": True, "effect": 0.4}, True)],
)
def test_a_shared_rhythm_passes_for_interaction_only_if_the_clock_has_no_days(settings, beats):
    assert study(3, rhythm=0.8, **settings).loc[verdicts.EFFECT, "beats_null"].median() == beats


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
