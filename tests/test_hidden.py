"""Hidden states as users meet them: simulated truths, moveHMM's answers, and real herds."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import FALSE_ALARM, assert_agree, assert_recovers, fit, markov_of, moments
from scipy import stats

import wayfare as wf
from reference import herd

PEER = json.loads((Path(__file__).parent / "hmm_reference.json").read_bytes())["fits"]
WATER = 773.645727891156, 791.160774288126  # the mean and sd by which moveHMM's covariate was standardised
HMM = wf.preset("hmm")


@pytest.fixture(scope="module")
def tracks():
    return wf.simulate(HMM, herd.ALONE, animals=4, steps=700, seed=0, states=True)


@pytest.fixture(scope="module")
def fitted(tracks):
    return fit(HMM, tracks)


def peer_values(peer):
    """moveHMM's estimates under our names, in the file's units."""
    scale, values = 1000 if "elk" in peer["file"] else 1, {}
    ours = {
        "step_mean": ("step", "mean", scale),
        "step_sd": ("step", "sd", scale),
        "zero_mass": ("step", "zero-mass", 1),
    }
    ours |= {"turn_mean": ("angle", "mean", 1), "turn_concentration": ("angle", "concentration", 1)}
    for k in range(peer["states"]):
        values |= {
            f"state{k + 1}.{name}": peer[a][b][k] * by for name, (a, b, by) in ours.items() if b in peer[a]
        }
        values[f"initial[state{k + 1}]"] = peer["initial"][k]
    for i, change in enumerate(peer["transition_columns"]):
        own = {term.strip("I()"): column[i] for term, column in peer["transition_coefficients"].items()}
        if "dist_water" in own:
            own["dist_water"] /= WATER[1]
            own["intercept"] -= own["dist_water"] * WATER[0]
        name = "state{}->state{}".format(*change.split(" -> "))
        values |= {f"{name}[{'column:' * (term != 'intercept')}{term}]": value for term, value in own.items()}
    return values


def test_a_long_tail_of_the_elk_is_not_missed(data):
    """The expected share is from 24,000 draws by NUTS alone. Leaps that miss the tail give 0.03."""
    tracks = wf.read(data / "gps" / "elk.csv")
    priors = {f"state{k}.turn_concentration": wf.Gamma(2, 0.02) for k in (1, 2)}  # they make it heavier
    draws = np.vstack([fit(HMM, tracks, priors=priors, seed=s).draws["state2.step_mean"] for s in (1, 4, 9)])
    mean, error = (own[:1] for own in moments(1.0 * (draws > 5000)))
    assert_agree((mean, error), (0.069, 0.004), checks=1)


def peer_problem(data, name):
    peer = PEER[name]
    return (
        peer,
        wf.preset("hmm", states=peer["states"], covariates=peer["terms"]),
        wf.read(data / peer["file"]),
    )


@pytest.mark.parametrize("name", PEER)
def test_the_likelihood_and_its_maximum_are_movehmms(data, name):
    peer, model, tracks = peer_problem(data, name)
    markov, expected = markov_of(model, tracks), peer["max_loglik_in_file_units"]
    trellis = markov.trellis(markov.pack(peer_values(peer)))
    assert markov.value(markov.pack(peer_values(peer))) + markov.polar_offset == pytest.approx(
        expected, abs=0.001
    )
    assert np.bincount(trellis.best()[markov.column >= 0]).tolist() == peer["viterbi_counts_of_steps"]
    found = {fit(model, tracks, seed=seed, mode=True).facts["max_loglik"] for seed in (0, 1)}
    assert list(found) == [pytest.approx(expected, abs=0.01)]


@pytest.mark.parametrize("name", ["elk_2state_dist_water", "haggis_2state_slope_slope2"])
def test_posterior_means_agree_with_movehmm(data, name):
    peer, model, tracks = peer_problem(data, name)
    result = fit(model, tracks)
    assert result.converged
    for key, value in peer_values(peer).items():
        error = result.draws[key].mean() - value
        assert (
            abs(np.angle(np.exp(1j * error)) if "turn_mean" in key else error) < 1.5 * result.draws[key].std()
        ), key


def test_simulated_states_are_recovered_in_order_of_speed(fitted):
    truth = dict(herd.ALONE)
    truth["state1.turn_mean"] -= 2 * np.pi * (fitted.draws["state1.turn_mean"].mean() < 0)
    assert_recovers(fitted, truth)


def test_a_change_of_unit_origin_and_heading_changes_no_conclusion(tracks):
    moved = replace(tracks, xy=1000 * tracks.xy @ [[0.6, 0.8], [-0.8, 0.6]] + 5e6)
    before, after = (fit(HMM, own, mode=True).summary() for own in (tracks, moved))
    scale = np.where(before["unit"] == "L", 1000, 1)
    assert (np.abs(after["q50"] / scale - before["q50"]) < 0.2 * before["sd"]).all()


def test_decoding_is_calibrated_and_its_budgets_hold_the_truth(tracks, fitted):
    decoded, truth = wf.decode(fitted), tracks.columns["state"]
    fixes = decoded.fixes[truth.codes >= 0]
    fast, chance = fixes["state_given"] == "state2", fixes["p_state2"]
    np.testing.assert_allclose(decoded.fixes[["p_state1", "p_state2"]].sum(axis=1), 1)
    assert (fixes["state"] == fixes["state_given"]).mean() > 0.9
    assert ((fast - chance) ** 2).mean() == pytest.approx((chance * (1 - chance)).mean(), rel=0.3)
    limit = stats.norm.isf(FALSE_ALARM / 6)
    for table, value in ((decoded.budget, fast.mean()), (decoded.bouts, 1 + np.exp(1.2))):
        assert abs(table.loc["state2", "mean"] - value) < limit * table.loc["state2", "sd"]
    own = decoded.budget_by_animal.loc[("3", "state2")]
    assert abs(own["mean"] - fast[fixes["id"] == "3"].mean()) < limit * own["sd"]


def test_observed_states_decode_as_they_are(small, small_fit):
    fixes = wf.decode(small_fit).fixes
    ahead = np.roll(small.distance, -1)
    assert (fixes["state"][ahead > 0] == "move").all() and (fixes["p_rest"][ahead == 0] == 1).all()
    assert ((fixes["state"] == "outside") == ~small.inside).all()


def test_the_quick_look_is_labelled_and_close(tmp_path, tracks, fitted):
    fit(HMM, tracks, mode=True).save(tmp_path / "fit.nc")
    quick, full = wf.load(tmp_path / "fit.nc"), fitted.summary().loc["state2.step_mean"]
    assert (quick.to_dict()["method"], quick.converged, quick.facts) == ("laplace", False, fitted.facts)
    assert quick.draws["state2.step_mean"].mean() == pytest.approx(full["mean"], abs=0.3 * full["sd"])
    assert quick.draws["state2.step_mean"].std() == pytest.approx(full["sd"], rel=0.15)


@pytest.mark.parametrize("states", [3, 4])
def test_too_many_states_get_a_plain_message(tracks, states):
    with pytest.raises(wf.InputError, match=r"nearly (empty|identical).*--states 2"):
        fit(wf.preset("hmm", states=states), tracks)


def test_one_state_is_the_movement_model_alone(tracks):
    one, alone = fit(wf.preset("hmm", states=1), tracks), fit(wf.StepTurn(), tracks)
    assert one.converged
    assert_agree(moments(one.draws["state1.step_mean"]), moments(alone.draws["step_mean"]), 1)
    assert len(wf.simulate(one, steps=5)) == 24


def test_labels_pin_their_fixes_and_name_the_states(tracks):
    swapped = np.where(
        np.arange(len(tracks)) % 20 == 0, np.array([2, 1, np.nan])[tracks.columns["state"].codes], np.nan
    )
    result = fit(wf.preset("hmm", labels="seen"), replace(tracks, columns={"seen": swapped}), mode=True)
    assert result.draws["state1.step_mean"].mean() > 1
    np.testing.assert_allclose(wf.decode(result, draws=2).fixes["p_state1"][swapped == 1], 1)
    with pytest.raises(wf.InputError, match="Unknown state in column 'seen': '3'"):
        fit(wf.preset("hmm", labels="seen"), replace(tracks, columns={"seen": swapped + 1}))


def test_zeros_missed_fixes_covariates_and_animal_effects_together():
    steps, state = (
        600,
        wf.StepTurn("log-normal", terms={"step_mean": [wf.Column("heat", centre=20), wf.Animal()]}),
    )
    model = wf.Switching(states={"state1": state, "state2": state}, transitions=[wf.TimeOfDay(period=24)])
    truth = herd.ALONE | {
        "state1.turn_mean": 1.0,
        "state1.zero_mass": 0.2,
        "state2.step_mean[column:heat]": 0.05,
    }
    truth |= {"state1->state2[time_of_day:cos1]": 1.0, "state2.step_mean[animal_sd]": 0.2}
    heat = np.random.default_rng(0).integers(10, 30, steps + 1)
    frame = wf.simulate(model, truth, animals=8, steps=steps, columns={"heat": heat}, seed=0).to_frame()
    result = fit(model, wf.read(frame.sample(frac=0.9, random_state=0)), mode=True)
    assert_recovers(result, truth)
    curve = wf.transition_curves(result, "time_of_day").set_index(["quantity", "value"])
    for hour, wave in ((0, 1), (12, -1)):
        row = curve.loc["state1->state2", hour]
        assert abs(row["mean"] - stats.logistic.cdf(wave - 2.5)) < stats.norm.isf(FALSE_ALARM) * row["sd"]


def test_rest_is_observed_and_kinds_of_moving_are_hidden():
    move = wf.Langevin(noise="gaussian")
    model = wf.Switching(
        states={"rest": wf.Rest(), "move1": move, "move2": move}, transitions=[wf.Dwell()], between=[]
    )
    truth = {"move1.beta": 0.9, "move1.motility": 0.2, "move2.beta": 0.4, "move2.motility": 1.0}
    truth |= {
        "move1->move2[intercept]": -2,
        "move2->move1[intercept]": -1.5,
        "initial[move1]": 0.8,
        "initial[move2]": 0.2,
    }
    truth |= {"rest->move[intercept]": -0.8, "move->rest[intercept]": -1, "move->rest[dwell]": -0.2}
    result = fit(model, wf.simulate(model, truth, animals=5, steps=1200, seed=0))
    assert_recovers(result, truth)
    assert list(wf.decode(result, draws=2).budget.index) == ["rest", "move1", "move2"]
    curves = wf.transition_curves(result).set_index("quantity")["mean"]
    assert curves["stationary[move1]"] == pytest.approx(
        curves["move2->move1"] / (curves["move1->move2"] + curves["move2->move1"]), abs=0.01
    )


@pytest.mark.parametrize("social", [True, False])
def test_a_herds_social_effect_is_found_if_and_only_if_it_is_there(social):
    tracks = herd.simulate(0, social)
    result, effect = fit(herd.MODEL, tracks, shifts=39), "state1->state2[neighbours:state2]"
    assert_recovers(result, {name: value * social for name, value in herd.SOCIAL.items()})
    assert result.summary().loc[effect, "beats_null"] or not social
    assert set(result.nulls) == set(herd.SOCIAL)
    fixes = wf.decode(result, draws=10).fixes.dropna()
    assert (fixes["state"] == fixes["state_given"]).mean() > 0.85
    assert wf.transition_curves(result, "neighbours:state2")["value"].max() > 2


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (lambda: replace(HMM, transitions=[wf.Dwell()]), {}, "Dwell time needs an observed Rest"),
        (lambda: replace(HMM, transitions=[wf.TimeOfDay()]), {}, "needs timestamps"),
        (lambda: herd.MODEL, {"mode": True}, "no mode to stop at"),
        (lambda: wf.preset("hmm", pooling="none"), {}, "pooling partial"),
        (lambda: wf.preset("random", states=3), {}, "no setting 'states'"),
        (lambda: wf.preset("hmm", step="gama"), {}, "Did you mean 'gamma'"),
    ],
)
def test_bad_requests_are_refused(tracks, model, options, cause):
    with pytest.raises(wf.InputError, match=cause):
        fit(model(), tracks, **options)


def test_steps_of_one_length_make_no_spike():
    frame = pd.DataFrame({"x": np.arange(200.0), "y": 0.0})
    with pytest.raises(wf.InputError, match="collapses"):
        fit(HMM, wf.read(frame))


def test_goats_start_to_travel_when_their_neighbours_do(data):
    frame = pd.read_csv(data / "gps" / "herd.csv.gz")
    result = fit(wf.preset("hmm", radius=5), wf.read(frame[frame["event"] <= 4]), shifts=39)
    following = result.summary().loc["state1->state2[neighbours:state2]"]
    assert result.converged
    assert following["beats_null"] and following["mean"] > 0
