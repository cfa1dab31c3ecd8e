"""The search for the highest mode, and the prior on turns."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import assert_recovers, fit, markov_of

import wayfare as wf
from benchmarks.search import compared
from reference import herd
from wayfare.models.hidden.search import Summit
from wayfare.models.hidden.sketch import Sketch
from wayfare.models.hidden.splitting import explore

FAULTS = Path(__file__).parent / "faults" / "models"
TURNS = "von-mises", "wrapped-cauchy"


def mode(name, **settings):
    return fit(wf.preset("hmm", **settings), wf.read(FAULTS / name), mode=True)


def test_two_states_for_three_speeds_get_the_higher_mode():
    assert -23152.79 < mode("missed_mode.csv").facts["max_loglik"] < -23147.74


def test_three_true_states_are_not_refused():
    three, two = (mode("false_refusal.csv", states=k).facts["max_loglik"] for k in (3, 2))
    assert three - two > 15


@pytest.mark.parametrize("seed", [5, 6, 8, 12])  # quick ones, with too few states and with the true number
def test_the_search_matches_200_random_starts(seed):
    assert compared(seed)["matched"]


@pytest.mark.parametrize("turn", TURNS)
@pytest.mark.parametrize("step", ["gamma", "weibull", "log-normal"])
def test_the_sketch_climbs_to_the_whole_models_mode(step, turn):
    frame = wf.simulate(
        wf.preset("hmm"), herd.ALONE | {"state1.zero_mass": 0.1}, steps=400, animals=1, seed=0
    )
    tracks = wf.read(frame.to_frame().sample(frac=0.95, random_state=0))
    markov = markov_of(wf.preset("hmm", step=step, turn=turn), tracks)
    peak = explore(Sketch(markov), 6, np.random.default_rng(0))[0]
    summit = Summit.climbed(markov, peak.values)
    for name, value in peak.values.items():  # the priors move an estimate a little
        found, expected = (
            np.cos(own) if "turn_mean" in name else own for own in (value, summit.values[name])
        )
        assert found == pytest.approx(expected, rel=0.05, abs=0.01), name


def test_walks_as_states_get_the_higher_mode():
    """Two states for three speeds, where the rare fastest one is best left alone."""
    rng = np.random.default_rng(0)
    sigma = np.repeat(rng.choice([1, 3, 40], 150, p=[0.48, 0.48, 0.04]), 10)
    x, y = (sigma * rng.normal(size=(2, len(sigma)))).cumsum(axis=1)
    model = wf.Switching(states={"slow": wf.Walk(), "fast": wf.Walk()})
    result = fit(model, wf.read(pd.DataFrame({"x": x, "y": y})), mode=True)
    assert result.draws["fast.sigma"].mean() == pytest.approx(40, rel=0.3)


@pytest.mark.parametrize(("turn", "weak"), [("von-mises", 0.5), ("wrapped-cauchy", 0.1)])
def test_hardly_any_turns_do_not_rule_out_weak_persistence(turn, weak):
    assert mode("few_turns.csv", turn=turn).summary().loc["state1.turn_concentration", "q2.5"] < weak


def test_a_state_may_be_as_directed_as_in_a_video():
    truth = {"state2.turn_concentration": 800}
    tracks = wf.simulate(wf.preset("hmm"), herd.ALONE | truth, animals=1, steps=400, seed=0)
    assert_recovers(fit(wf.preset("hmm"), tracks), truth)


def test_fewer_steps_than_parameters_support_no_states():
    tracks = wf.simulate(wf.preset("hmm"), herd.ALONE, animals=1, steps=6, seed=0)
    with pytest.raises(wf.InputError, match="do not support 2 hidden states"):
        fit(wf.preset("hmm"), tracks, mode=True)
