"""Checking fits against their tracks, and comparing them."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import shapely
from helpers import FALSE_ALARM, fit
from scipy import stats

import wayfare as wf
from reference import colony, herd, plain
from reference.states import walk_log_density
from wayfare.analysis.comparing import _forecast, _share_of_time
from wayfare.analysis.residuals import Residuals
from wayfare.analysis.statistics import statistics
from wayfare.fitting.simulate import Replicas

CORRELATED, HMM = wf.Walk("correlated"), wf.preset("hmm")


def check(result, tracks=None, **options):
    return wf.check(result, tracks, **{"seed": 0, "progress": False, "replicates": 19} | options)


def compare(*fits):
    return wf.compare(fits, progress=False)


@pytest.fixture(scope="module")
def walkers():
    return wf.simulate(CORRELATED, {"sigma": 1, "gamma": 0.6}, animals=4, steps=500, seed=0)


def assert_white(residuals):
    limit = stats.norm.isf(FALSE_ALARM / 20)
    for name, own in residuals.items():
        assert stats.kstest(own.scores, "norm").pvalue > FALSE_ALARM / 10, name
        assert abs(own.autocorrelation()[0][0]) < limit / 1.96 * own.autocorrelation()[1][0], name


def test_statistics_of_a_track_worked_by_hand():
    frame = pd.DataFrame(
        {"t": [0, 2, 4, 6, 8, 10, 30, 32], "x": [0, 0, 0, 3, 3, 3, 9, 1], "y": [0, 0, 0, 0, 4, 4, 0, 0]}
    )
    tracks = wf.read(frame, zones={"west": shapely.box(-1, -1, 2, 5), "east": shapely.box(2, -1, 10, 5)})
    expected = {"share_moving": 3 / 6, "rest_bout_mean": 3, "move_bout_mean": 3, "step_q50": 4, "turn_sin": 1}
    expected |= {"zone_changes": 2, "occupancy[west]": 0.5, "displacement[5]": 5}
    for model in (wf.Transitions(), wf.Walk()):
        found = statistics(model.steps(tracks))
        assert {name: found[name].value for name in expected} == pytest.approx(expected)


def test_travel_counts_across_missed_fixes():
    time = np.array([0, 1, 2, 4, 5, 6, 7, 8])
    frame = pd.DataFrame({"t": time, "x": time**2, "y": 1})
    tracks = wf.read(frame, zones={"west": shapely.box(-1, 0, 9, 2), "east": shapely.box(9, 0, 70, 2)})
    found = statistics(wf.Walk().steps(tracks))
    assert found["zone_changes"].value == 1
    assert found["displacement[5]"].value == pytest.approx(np.sqrt(np.mean(np.square([25, 35, 45]))))


def test_statistics_match_plain_sums_on_tracks_with_gaps(small):
    steps, (xy, _) = wf.Transitions().steps(small), plain.grid(small)
    found, moves = statistics(steps), np.diff(xy[..., 0] + 1j * xy[..., 1])
    turns = np.angle(moves[:, 1:] / np.where(abs(moves[:, :-1]) > 0, moves[:, :-1], np.inf))
    turns = turns[(abs(moves[:, 1:]) > 0) & (abs(moves[:, :-1]) > 0)]
    assert found["turn_cos"].value == pytest.approx(np.cos(turns).mean())
    assert found["turn_sin"].value == pytest.approx(np.sin(turns).mean())
    spans = np.lib.stride_tricks.sliding_window_view(moves, 25, axis=1).sum(axis=2)
    assert found["displacement[25]"].value == pytest.approx(np.sqrt(np.nanmean(abs(spans) ** 2)))

    here = np.where(np.isnan(moves), np.nan, xy[:, 1:, 0] + 1j * xy[:, 1:, 1])
    apart = np.nan_to_num(abs(here[:, None] - here), nan=np.inf) + np.diag([np.inf] * len(xy))[..., None]
    nearest = apart.min(axis=1).ravel()
    np.testing.assert_allclose(np.sort(steps.nearest(10_000)), np.sort(nearest[nearest < np.inf]), atol=1e-3)


def test_autocorrelation_pairs_only_residuals_that_are_that_far_apart():
    rng = np.random.default_rng(0)
    rows, scores = np.cumsum(rng.choice([1, 1, 2, 20, 21, 500], 400)), rng.normal(size=400)
    z, lag = (scores - scores.mean()) / scores.std(), rows[:, None] - rows
    expected = [np.outer(z, z)[lag == k].mean() if (lag == k).any() else 0 for k in range(1, 21)]
    np.testing.assert_allclose(Residuals(scores, rows).autocorrelation()[0], expected)


def test_a_right_colony_model_passes(small_fit):
    found = check(small_fit, replicates=39)
    assert_white(found.residuals)
    assert {"step", "turn", "switching"} == found.residuals.keys()
    errors = (found.statistics["observed"] - found.simulated.mean()) / found.simulated.std()
    assert errors.abs().max() < stats.t(38).isf(FALSE_ALARM / 40)
    named = {"share_moving", "step_q10", "step_q99", "rest_bout_mean", "zone_changes", "occupancy[left]"}
    assert (
        named | {"nearest_neighbour"}
        < json.loads(json.dumps(found.to_dict(), allow_nan=False))["statistics"].keys()
    )
    assert check(small_fit, replicates=39, workers=1).to_dict() == found.to_dict()


def test_residuals_of_right_models_are_white(walkers):
    assert_white(check(fit(CORRELATED, walkers), replicates=3).residuals)
    zeros = wf.simulate(HMM, herd.ALONE | {"state1.zero_mass": 0.3}, animals=3, seed=0)
    assert_white(check(fit(HMM, zeros, mode=True), replicates=3).residuals)
    paced = colony.simulate("colony", seed=2, values={"motility[pace:3]": 0.2})
    assert_white(check(fit(colony.model("colony"), paced, mode=True), replicates=3).residuals)


def test_a_wrong_model_is_told_what_it_misses(walkers):
    found = check(fit(wf.Walk("random"), walkers))
    assert not found.statistics.loc[["turn_cos", "displacement[25]"], "ok"].any()
    assert found.statistics.loc["displacement[25]", "verdict"].endswith("% too low")
    assert "distribution is off" in found.residuals["turn"].verdict
    assert "lacks some memory" in found.residuals["step"].verdict


@pytest.mark.parametrize(
    "model", [CORRELATED, wf.Transitions([wf.Neighbours("move", radius=5)], threshold=1)]
)
def test_a_replica_has_the_same_fixes_and_starts_each_burst_where_it_did(walkers, model):
    frame = walkers.to_frame().sample(frac=0.6, random_state=0)
    tracks = wf.read(frame.assign(time=frame["time"] + 1000 * (frame["id"] == "2")))
    result = fit(model, tracks, mode=True)
    replica, starts = Replicas(result, result.steps)(np.random.default_rng(0)), tracks.schedule.elapsed == 0
    assert starts.sum() > 20
    assert np.array_equal(replica.time, tracks.time) and np.isfinite(replica.xy).all()
    assert np.array_equal((replica.xy == tracks.xy).all(axis=1)[starts], starts[starts])
    assert not (replica.xy == tracks.xy).all(axis=1)[~starts].mean() > 0.1


def test_other_tracks_are_checked_against_a_fit(walkers):
    result = fit(wf.Walk("correlated", pooling="partial"), walkers)
    faster = wf.simulate(CORRELATED, {"sigma": 2, "gamma": 0.6}, animals=6, steps=200, seed=1)
    assert check(result, faster).statistics.loc["step_q50", "verdict"].endswith("too low")
    with pytest.raises(wf.InputError, match="its unit"):
        check(result, replace(faster, unit="km"))


def test_the_true_model_forecasts_best_and_its_score_is_the_plain_sum(walkers):
    fits = [fit(wf.Walk(style), walkers) for style in ("random", "correlated", "independent")]
    table = compare(*fits)
    assert list(table.index) == ["fit 2", "fit 1", "fit 3"]
    assert list(table["verdict"]) == ["best", "worse", "worse"]
    scores = [walk_log_density(xy, t, 1, 0.6) for xy in walkers.xy.reshape(4, -1, 2) for t in range(250, 501)]
    assert table.loc["fit 2", "steps"] == len(scores)
    assert table.loc["fit 2", "elpd"] == pytest.approx(sum(scores), abs=10)  # what two parameters can cost
    assert table.loc["fit 2", "se"] == pytest.approx(np.std(scores) * len(scores) ** 0.5, rel=0.5)


def test_the_future_does_not_reach_a_forecast(walkers):
    late = walkers.time > 400
    changed = replace(walkers, xy=np.where(late[:, None], 3 * walkers.xy, walkers.xy))
    scores = []
    for tracks in (walkers, changed):
        result = fit(CORRELATED, tracks, priors={"sigma": wf.LogNormal(1, 2)})
        scores.append(_forecast(result, _share_of_time(result, False), (0.5, 0.75), 0))
    np.testing.assert_allclose(*scores, atol=1e-3)


def test_hidden_and_observed_states_are_compared_on_one_measure(small, small_fit):
    hmm = fit(HMM, small, mode=True)
    forecast = HMM.forecaster(hmm.steps)(hmm.centre)
    markov = HMM.hidden_part.markov(hmm.steps)
    assert np.nansum(forecast) == pytest.approx(markov.value(markov.pack(hmm.centre)))
    assert list(compare(hmm, small_fit)["verdict"].items()) == [("fit 2", "best"), ("fit 1", "worse")]


def test_unlike_fits_are_refused(walkers, small, small_fit):
    with pytest.raises(wf.InputError, match="not score the same observations"):
        compare(small_fit, fit(CORRELATED, walkers))
    for model in (wf.Walk(), wf.Langevin(), wf.Transitions()):
        with pytest.raises(wf.InputError, match="not on the same measure"):
            compare(small_fit, fit(model, small, mode=True))
    with pytest.raises(wf.InputError, match="2 or more"):
        compare(small_fit)
