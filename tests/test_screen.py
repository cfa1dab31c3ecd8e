"""Faulty fixes are left out of every analysis, and real behaviour is not."""

# ruff: noqa: F401, F811  (a fixture is imported)

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from helpers import fit
from test_cli import run

import wayfare as wf
from benchmarks.screen import simulated
from reference import troubles

FAULTS = Path(__file__).parent / "faults" / "fixes"


def walk(count=300, seed=0, step=300):
    xy = np.cumsum(np.random.default_rng(seed).normal(0, step, (count, 2)), axis=0) + troubles.ORIGIN
    time = pd.date_range("2022-03-01", periods=count, freq="h")
    return pd.DataFrame({"id": "A", "time": time, "x": xy[:, 0], "y": xy[:, 1]})


def reasons(frame, **options):
    found = pd.Series(wf.read(frame, **options).left_out).dropna()
    return {reason: list(rows) for reason, rows in found.groupby(found, observed=True).groups.items()}


@pytest.mark.parametrize("makers", [troubles.CLEAN, troubles.BEHAVIOURS], ids=["clean", "odd but real"])
def test_true_fixes_are_kept(makers):
    table = simulated(makers, range(16))
    assert np.average(table["% left out"], weights=table["true fixes"]) < 0.1, table


def test_planted_faults_are_found():
    table = simulated(troubles.FAULTS, range(16))
    assert (table["% found"] > 90).all(), table
    assert (table["% left out"] < 0.5).all(), table


@pytest.mark.parametrize(
    ("name", "suspect", "area"),
    [
        ("dead_collar", {"stopped tag": 241}, (10.655, 12.892)),
        ("test_fixes", {"before release": 8}, (11.273, 13.64)),
        ("wild_run", {"wild fix": 2}, (3.4889, 6.3585)),
    ],
)
def test_a_range_is_that_of_the_living_animal(name, suspect, area):
    tracks = wf.read(FAULTS / f"{name}.csv")
    facts, found = wf.inspect(tracks), wf.home_ranges(tracks, seed=1, workers=1).to_dict()
    (animal,) = found["animals"].values()
    assert (facts["fixes"], facts["dropped"], facts["suspect"]) == (600, {}, suspect)
    assert (animal["suspect"], animal["fixes"]) == (suspect, 600 - sum(suspect.values()))
    assert animal["resident"] == "yes"
    assert area[0] < animal["area_km2"]["estimate"] < area[1]


def test_one_wild_fix_changes_no_step_length_unless_it_is_kept():
    found, kept = (
        fit(wf.preset("hmm"), wf.read(FAULTS / "one_wild_fix.csv", keep_suspect=keep), mode=True)
        for keep in (False, True)
    )
    assert (
        379 < found.summary()["mean"]["state2.step_mean"] < 432.7 < kept.summary()["mean"]["state2.step_mean"]
    )
    assert found.coverage.iloc[0][["fixes", "suspect", "steps"]].tolist() == [800, 1, 797]
    states = wf.decode(found, draws=2).fixes["state"]
    assert len(states) == 800
    assert states.index[states.isna()].tolist() == [299, 300]


def test_filled_gaps_leave_the_movement_that_was_observed():
    means = fit(wf.preset("colony"), wf.read(FAULTS / "filled_gaps.csv.gz"), mode=True).summary()["mean"]
    assert 0.071676 < means["beta"] < 0.10321
    assert 4.0828 < means["dof"] < 9.1864


def test_a_fit_equals_one_to_the_file_without_the_faults():
    frame = walk()
    spoilt = frame.copy()
    spoilt.loc[[40, 41, 200], "x"] += 1e5
    spoilt.loc[100:130, ["x", "y"]] = 0.0
    assert reasons(spoilt) == {"placeholder": list(range(100, 131)), "wild fix": [40, 41, 200]}
    clean = frame.drop([40, 41, 200, *range(100, 131)])
    found, expected = (fit(wf.Walk("correlated"), wf.read(own), mode=True) for own in (spoilt, clean))
    pd.testing.assert_frame_equal(found.summary(), expected.summary())


@pytest.mark.parametrize("scale", [1e-3, 1, 50])
def test_unit_and_origin_change_no_verdict_on_a_video(scale):
    frame = walk(step=2).assign(time=np.arange(300))
    frame.loc[[7, 150], "y"] += 300
    frame.loc[200:210, ["x", "y"]] = np.linspace(*frame.loc[[200, 210], ["x", "y"]].to_numpy(), 11)
    frame[["x", "y"]] = (frame[["x", "y"]] - troubles.ORIGIN) * scale
    assert reasons(frame) == {"wild fix": [7, 150], "filled in": list(range(201, 210))}


def test_a_track_may_start_at_the_origin():
    frame = walk()
    frame[["x", "y"]] -= frame[["x", "y"]].iloc[0]
    assert reasons(frame) == {}


def test_no_step_spans_a_wild_fix_between_bare_dates():
    frame = walk().assign(time=pd.date_range("2022-03-01", periods=75).strftime("%Y-%m-%d").repeat(4))
    frame.loc[101, "x"] += 1e5
    assert fit(wf.Walk(), wf.read(frame), mode=True).counts == {"moving steps": 297}


def test_a_jump_that_no_animal_could_make_is_no_step():
    frame = walk()
    frame.loc[150:, "x"] += 1e6
    assert reasons(frame) == {"wild fix": [150]}
    assert fit(wf.Walk(), wf.read(frame), mode=True).summary()["mean"]["sigma"] == pytest.approx(300, rel=0.1)


def test_what_the_data_cannot_tell_is_kept_and_said():
    moved, denned = walk(), walk()
    moved.loc[150:, "x"] += 5e4
    denned.loc[:99, ["x", "y"]] = denned.loc[100, ["x", "y"]].to_numpy(float) + walk(100, step=5)[
        ["x", "y"]
    ].diff().fillna(0)
    for frame, said in ((moved, "may be real"), (denned, "cannot tell a den")):
        assert reasons(frame) == {}
        assert said in " ".join(fit(wf.Walk(), wf.read(frame), mode=True).notes)


def test_a_wild_fix_is_no_reason_to_refuse_an_arena():
    frame = walk()
    arena = shapely.MultiPoint(frame[["x", "y"]].to_numpy()).envelope
    frame.loc[50, "x"] += 1e5
    assert reasons(frame, arena=arena) == {"wild fix": [50]}
    with pytest.raises(wf.InputError, match="far outside the arena"):
        wf.read(frame, arena=arena, keep_suspect=True)


def test_commands_count_the_suspects_save_them_and_show_them(run):
    frame = pd.concat([walk(), walk(seed=1).assign(id="B")], ignore_index=True)
    frame.loc[[50, 60], "x"] += 1e5
    frame.to_csv("collars.csv", index=False)
    facts = json.loads(run("inspect collars.csv --json")[1])
    assert [own["suspect"] for own in facts["per_animal"].values()] == [{"wild fix": 2}, {}]
    printed = run("fit collars.csv --model random --mode --seed 1 --out fit.nc")[1]
    assert "wild fix: 2 of A" in printed
    assert run("summary fit.nc")[1] == printed
    assert json.loads(run("summary fit.nc --json")[1])["animals"]["A"]["suspect"] == {"wild fix": 2}
    assert len(wf.load("fit.nc").tracks) == 600
    assert run("report fit.nc --out fit.html --replicates 0")[0] == 0
    assert run("range collars.csv --report range.html")[0] == 0
    for page in ("fit.html", "range.html"):
        text = Path(page).read_text("utf-8")
        assert "The suspect fixes, which were left out" in text
        assert "we left out 2 (2 wild fix). We " in text
        assert "598 fixes of 2 animals" in text
    assert "suspect fixes are left out" not in run("fit collars.csv --model random --mode --keep-suspect")[1]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("gps/barnacle_geese.csv.gz", {}),
        ("gps/buffalo.csv.gz", {}),
        ("gps/gazelle.csv.gz", {}),
        ("gps/haggis.csv", {}),
        ("deer/collars.csv", {}),
        ("habitat/fishers.csv.gz", {}),
        ("gps/herd16_raw.csv.gz", {"wild fix": 1}),
        ("formats/movebank/cuckoos_icarus.csv", {"stopped tag": 83}),
    ],
)
def test_real_animals_lose_only_their_faults(data, name, expected):
    assert wf.inspect(wf.read(data / name))["suspect"] == expected


def test_the_geese_fly_and_the_ants_rest(data, ants):
    assert wf.inspect(wf.read(data / "gps/barnacle_geese.csv.gz"))["jumps"] == 0
    suspect = ants.left_out.notna()
    assert set(ants.left_out[suspect]) == {"filled in"}
    assert suspect.mean() < 0.001
    assert not suspect[ants.distance == 0].any()


def test_an_animal_may_come_back_from_outside_anywhere():
    frame = walk(step=1)
    frame.loc[:8, "x"] += 5000
    assert reasons(frame) == {"before release": list(range(9))}
    frame.loc[9, ["x", "y"]] = 0
    assert reasons(frame, outside=(0, 0)) == {}


@pytest.mark.parametrize("dates", [False, True])
def test_a_burst_runs_on_over_suspect_fixes(dates):
    frame = walk()
    frame.loc[100:107, "x"] += 500_000
    if dates:
        frame["time"] = frame["time"].dt.strftime("%Y-%m-%d")
    assert list(wf.read(frame).used.schedule.elapsed) == [0, *[1] * 99, 9, *[1] * 191]


def test_an_ant_may_walk_to_another_chamber_while_the_video_is_off(ants):
    filmed = ants.time // 600 % 2 == 0
    halved = replace(ants, animal=ants.animal[filmed], time=ants.time[filmed], xy=ants.xy[filmed])
    assert set(wf.inspect(halved)["suspect"]) == {"filled in"}
