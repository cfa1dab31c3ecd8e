"""A fit says nothing that the data do not."""

# ruff: noqa: F401, F811  (a fixture is imported)

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import fit
from scipy.special import ndtr
from test_cli import run

import wayfare as wf
from wayfare.report.findings import findings
from wayfare.report.methods import fit_methods

FAULTS = Path(__file__).parent / "faults" / "models"


def said(result):
    states = wf.decode(result, draws=5) if result.model.switches(result.steps.scene) else None
    return " ".join(findings(result, result.summary(), states, ""))


def test_an_animal_on_another_schedule_gets_no_state_or_budget_and_is_named():
    result = fit(wf.preset("hmm"), wf.read(FAULTS / "slower_collar.csv"), mode=True)
    states = wf.decode(result, draws=5)
    assert states.fixes["state"].isna().tolist() == (states.fixes["id"] == "Birk").tolist()
    assert set(states.budget_by_animal.index.get_level_values("id")) == {"Alda"}
    assert "no estimate or budget: Birk" in " ".join(result.notes)
    assert result.coverage["steps"].to_dict() == {"Alda": 699, "Birk": 0}
    assert result.coverage["share_of_time"].to_dict() == {"Alda": 1, "Birk": 0}
    assert "Of their tracked time" not in said(result)
    assert f"cover only {result.share_of_time:.0%} of the time" in said(result)
    assert "We analysed 700 fixes of 1 animal, and used 699 steps of 1 h" in fit_methods(result, None)


@pytest.mark.parametrize("pooling", ["none", "partial"])
def test_such_an_animal_has_no_parameter_and_is_not_simulated(tmp_path, pooling):
    fit(wf.Walk(pooling=pooling), wf.read(FAULTS / "mixed_schedules.csv"), mode=True).save(
        tmp_path / "fit.nc"
    )
    saved = wf.load(tmp_path / "fit.nc")
    assert not [name for name in saved.summary().index if "Cleo" in name or "Bruno" in name]
    assert "sigma[Anka]" in saved.draws
    assert (saved.tracks.ids, wf.simulate(saved, steps=3, seed=0).ids) == (
        ("Anka", "Bruno", "Cleo"),
        ("Anka",),
    )


def test_fits_that_use_different_animals_are_compared_on_the_steps_that_they_share():
    tracks = wf.read(FAULTS / "mixed_schedules.csv")
    fits = [fit(wf.Walk(style), tracks, mode=True) for style in ("random", "independent")]
    assert [len(own.used.ids) for own in fits] == [1, 3]
    assert wf.compare(fits, workers=1, progress=False)["steps"].tolist() == [240, 240]


def test_a_goose_has_a_state_only_where_a_step_was_fitted(data):
    result = fit(wf.preset("hmm"), wf.read(data / "gps/barnacle_geese.csv.gz"), mode=True)
    fixes = wf.decode(result, draws=2).fixes
    hours = fixes.groupby("id", observed=True)["time"].diff(-1).dt.total_seconds() / -3600
    assert fixes["state"][hours.notna()].notna().tolist() == hours.dropna().between(1.8, 2.2).tolist()
    assert fixes["p_state1"].isna().tolist() == fixes["state"].isna().tolist()
    flights = (np.roll(result.tracks.distance, -1) > 50_000) & fixes["state"].notna()
    assert set(fixes["state"][flights]) == {"state2"}


def test_an_interval_that_leaves_out_most_fixes_must_be_chosen(data, run):
    command = f"fit {data / 'habitat/fishers.csv.gz'} --model random --mode --json"
    status, _, message = run(command)
    assert status == 2
    assert all(words in message for words in ("2 min", "F1 (10 min)", "--resample", "--interval 2min"))
    found = json.loads(run(command, "--interval", "2min")[1])
    assert (found["interval"], round(found["share_of_time"], 2)) == (120, 0.09)
    assert [name for name, own in found["animals"].items() if not own["steps"]] == ["F1", "M1", "M2"]


@pytest.mark.parametrize(
    ("interval", "seconds"), [("1h", 3600), ("90 min", 5400), ("2 days", 172800), ("60", 60)]
)
def test_an_interval_may_be_a_duration(interval, seconds):
    assert wf.read(FAULTS / "mixed_schedules.csv", interval=interval).interval == seconds


def test_a_duration_needs_a_clock_with_a_unit():
    frame = pd.DataFrame({"t": [0, 2, 4], "x": [1, 5, 2], "y": [0, 3, 9]})
    assert wf.read(frame, interval="2h", time_unit="hours").interval == 2
    with pytest.raises(wf.InputError, match="Give --interval a plain number"):
        wf.read(frame, interval="2h")


@pytest.mark.parametrize("mode", [True, False])
def test_a_parameter_that_the_data_leave_at_its_prior_is_marked_and_gets_no_finding(mode):
    tracks = wf.simulate(wf.Walk("correlated"), {"sigma": 2, "gamma": 0.5}, animals=2, steps=200, seed=0)
    assert fit(wf.Walk("correlated"), tracks, mode=mode).unestimated == ()
    result = fit(wf.Walk("correlated"), tracks, mode=mode, priors={"gamma": wf.Normal(0.5, 0.002)})
    assert result.summary()["estimated"].to_dict() == {"sigma": True, "gamma": False}
    assert "carries over" not in said(result)
    assert "Random scatter" in said(result)


def test_steps_with_no_turns_estimate_neither_turning_nor_switching(run):
    truth = {"state1.step_mean": 1, "state1.step_sd": 1, "state2.step_mean": 30, "state2.step_sd": 10}
    truth |= {f"state{k}.turn_{name}": 1 for k in (1, 2) for name in ("mean", "concentration")}
    truth |= {"state1->state2[intercept]": -1, "state2->state1[intercept]": -1}
    frame = wf.simulate(wf.preset("hmm"), truth, animals=1, steps=2400, seed=0).to_frame()
    frame[frame["time"] % 8 < 2].to_csv("pairs.csv", index=False)
    assert "no turns" in run("fit pairs.csv --model hmm --interval 1 --mode --out fit.nc")[1]
    found = json.loads(run("summary fit.nc --json")[1])["parameters"]
    marked = {name for name, own in found.items() if not own["estimated"]}
    assert marked == {name for name in truth if "turn" in name or "->" in name}
    assert run("summary fit.nc")[1].count("  not estimated") == 6


@pytest.fixture(scope="module")
def colony():
    return fit(wf.preset("colony"), wf.read(FAULTS / "typical_transition.csv.gz"), mode=True)


def test_a_transition_has_the_rate_at_which_animals_in_that_state_made_it(colony):
    frame = colony.tracks.to_frame()
    moves = frame.groupby("id", observed=True)[["x", "y"]].diff().abs().sum(axis=1, min_count=1)
    now, then = moves, moves.groupby(frame["id"], observed=True).shift(-1)
    table = wf.transition_curves(colony).set_index("quantity")
    for name, before, after in (("move->rest", now > 0, then == 0), ("rest->move", now == 0, then > 0)):
        rate = after[before & then.notna()].mean()
        assert abs(table["mean"][name] - rate) < table["sd"][name]


def test_a_curve_is_the_mean_over_those_animals_and_stops_where_they_do():
    model = wf.Transitions([wf.Column("heat"), wf.Dwell()])
    truth = {"rest->move[intercept]": -1, "rest->move[dwell]": -0.3, "rest->move[column:heat]": 0.4}
    truth |= {"move->rest[intercept]": 0.3, "move->rest[dwell]": -0.3}
    heat = np.random.default_rng(0).integers(-2, 3, (4, 2001))
    result = fit(
        model, wf.simulate(model, truth, animals=4, steps=2000, columns={"heat": heat}, seed=0), mode=True
    )
    view, draws = result.steps.view, result.pooled
    began = np.roll(view.state, -1) >= 0
    dwell, count = np.unique(view.dwell[began & (view.state == 0)], return_counts=True)
    offsets = draws["rest->move[intercept]"][:, None] + np.outer(draws["rest->move[dwell]"], np.log(dwell))
    curve = wf.transition_curves(result, "heat").query("quantity == 'rest->move'")
    for row in curve.itertuples():
        plain = ndtr(offsets + row.value * draws["rest->move[column:heat]"][:, None]) @ count / count.sum()
        assert row.mean == pytest.approx(plain.mean(), abs=0.25 * plain.std())
    longest = wf.transition_curves(result, "dwell").groupby("quantity")["value"].max()
    assert longest["rest->move"] == dwell.max()
    assert longest["move->rest"] <= view.dwell[view.state == 1].max() < dwell.max()


def test_a_fit_with_no_finite_estimate_is_refused_alone_and_in_a_batch(run):
    path = Path(__file__).parent / "faults" / "fixes" / "filled_gaps.csv.gz"
    status, printed, message = run(f"fit {path} --model colony --mode --shifts 0 --keep-suspect --out fit.nc")
    assert (status, printed, Path("fit.nc").exists()) == (2, "", False)
    assert "no finite estimate" in message
    assert run(f"batch {path} --model colony --mode --shifts 0 --keep-suspect --out all --workers 1")[0] == 2


@pytest.mark.parametrize(
    "model",
    [
        "random --set sigma=1e308",
        "hmm --states 1 --set state1.step_mean=1e200 --set state1.step_sd=1e-200 --set state1.turn_mean=0 "
        "--set state1.turn_concentration=1",
    ],
)
def test_a_simulation_that_leaves_the_numbers_is_refused(run, model):
    status, _, message = run(f"simulate --model {model} --out made.csv")
    assert (status, "infinity" in message, Path("made.csv").exists()) == (2, True, False)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("beta", np.nan),
        ("motility_surface", np.nan),
        ("motility_surface", 800),
        ("potential", 0),
        ("dof", 1e-9),
    ],
)
def test_a_report_survives_a_saved_fit_that_is_degenerate(colony, tmp_path, name, value):
    draws = {**colony.draws, name: np.full_like(colony.draws[name], value)}
    replace(colony, draws=draws).save(tmp_path / "fit.nc")
    wf.write_report(
        wf.load(tmp_path / "fit.nc"), tmp_path / "fit.html", replicates=3, workers=1, progress=False
    )
    assert ("This fit failed" in (tmp_path / "fit.html").read_text("utf-8")) == np.isnan(value)


def test_states_that_are_never_left_still_have_curves():
    model = wf.Transitions([wf.Dwell()])
    tracks = wf.simulate(model, {"rest->move[intercept]": -1, "move->rest[intercept]": -1}, steps=100, seed=0)
    result = fit(model, tracks, mode=True)
    stuck = replace(
        result, draws={name: own - 60 * ("intercept" in name) for name, own in result.draws.items()}
    )
    table = wf.transition_curves(stuck).set_index("quantity")["mean"]
    assert table.tolist() == pytest.approx([1, 0, 0, 1, 0.5, 0.5])


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("fit fixes.csv --model hmm --states 100000000", "states must be a whole number, from 1 to 20"),
        ("fit fixes.csv --model colony --states 100000000", "states must be a whole number, from 1 to 20"),
        ("fit fixes.csv --model random --chains 100000000", "chains must be"),
        ("fit fixes.csv --model random --draws 10000000000", "draws must be"),
        ("fit fixes.csv --model random --shifts 10000000000", "shifts must be"),
        ("simulate --model random --set sigma=1 --animals 1000000000 --out a.csv", "animals must be"),
        (
            "simulate --model random --set sigma=1 --animals 9999 --steps 999999 --out a.csv",
            "limit of 100,000,000",
        ),
        ("range fixes.csv --error 1e300", "--error 1e+300 is larger than the tracks"),
    ],
)
def test_a_number_past_its_limit_is_refused_for_that_reason(run, command, cause):
    status, _, message = run(command)
    assert (status, cause in message) == (2, True), message
