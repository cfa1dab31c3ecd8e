import json
from dataclasses import replace
from pathlib import Path

import pytest
from helpers import FALSE_ALARM, fit, pack, posteriors
from scipy import stats

import wayfare as wf

REFERENCE = json.loads((Path(__file__).parent / "ants_reference.json").read_bytes())


def test_ants_match_the_maximum_likelihood_reference(ants):
    ants = replace(ants, keep_suspect=True)  # as the reference does
    model = wf.Transitions(
        wf.preset("colony-2017", zones=True, focal="Que", radius=12, through_walls=True).transitions
    )
    result = fit(model, ants)
    table, errors = result.summary(), stats.norm.isf(FALSE_ALARM / 56)
    for name, expected in REFERENCE["transitions"].items():
        assert (result.counts[f"{name} steps"], result.counts[f"{name} events"]) == (
            expected["rows"],
            expected["events"],
        )
        estimates = {f"{name}[{term}]": pair for term, pair in expected["estimate_and_sd"].items()}
        posterior = posteriors(model, ants)[name]
        at_reference = pack(posterior, {key: estimate for key, (estimate, _) in estimates.items()})
        assert posterior.likelihood.value(at_reference) == pytest.approx(expected["max_loglik"], abs=0.1)
        for key, (estimate, sd) in estimates.items():
            # Monte Carlo error; the reference's rounding; and a tenth of an sd between a mean and a maximum.
            error = errors * sd / table.loc[key, "ess"] ** 0.5 + 5e-5
            assert table.loc[key, "mean"] == pytest.approx(estimate, abs=error + 0.1 * sd)
            assert table.loc[key, "sd"] == pytest.approx(sd, abs=error)


def test_ants_leave_and_return_as_in_the_reference(ants):
    result, expected = fit(wf.Outside(), ants), REFERENCE["outside"]
    assert result.counts == {
        "exits": expected["exits"],
        "returns": expected["returns"],
        "steps outside": expected["stayed_out"],
    }
    values = {"return_probability": expected["return_probability"], "return_rest_probability": 13 / 47}
    values |= {
        f"return_{what}[{axis}]": expected[f"return_{what}"][i]
        for what in ("mean", "sd")
        for i, axis in enumerate("xy")
    }
    for name, value in values.items():
        assert stats.percentileofscore(result.draws[name].ravel(), value) == pytest.approx(50, abs=15)


@pytest.mark.parametrize("name", ["colony-2017", "colony"])
def test_ants_start_when_neighbours_move_but_the_queens_effect_is_her_place(ants, name):
    result = fit(wf.preset(name, zones=True, focal="Que", radius=12), ants, shifts=39)
    table = result.summary()
    assert result.converged
    assert table["ess"].min() >= 400
    assert table["r_hat"].max() <= 1.01
    neighbours, queen = table.loc["rest->move[neighbours:move]"], table.loc["rest->move[near:Que]"]
    assert neighbours["beats_null"]
    assert neighbours["mean"] > 3 * neighbours["null_high"] > 0
    assert queen["q97.5"] < 0
    assert (queen["null_low"] + queen["null_high"]) / 2 < queen["mean"] / 2


def test_a_goat_herd_in_the_open(data):
    tracks = wf.read(data / "gps" / "herd.csv.gz")
    result = fit(wf.preset("colony-2017"), tracks, shifts=39)
    assert (len(tracks), tracks.dropped, tracks.unit) == (196_600, {"repeated time": 640}, "m")
    assert result.converged
    assert result.summary().loc["rest->move[neighbours:move]", "beats_null"]


def test_ants_simulated_from_the_colony_preset_pass_for_the_real_ones(ants):
    result = fit(wf.preset("colony", zones=True, focal="Que", radius=12), ants, mode=True)
    table = wf.check(result, replicates=19, seed=0, progress=False).statistics
    close = table.filter(regex="share_moving|bout_mean|step_q", axis=0)
    assert len(close) == 7
    assert close["median"].to_numpy() == pytest.approx(close["observed"].to_numpy(), rel=0.25)
    shares = table.filter(like="occupancy", axis=0)
    assert shares["median"].to_numpy() == pytest.approx(shares["observed"].to_numpy(), abs=0.05)
    assert table.loc["zone_changes", "high"] > 144 / 1.5  # single simulations vary severalfold
