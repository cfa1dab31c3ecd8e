import json
import os
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from signal import signal as set_handler  # the real one, which `run` replaces

import pytest
import shapely

import wayfare as wf
from reference import colony, herd
from wayfare.cli import main
from wayfare.fitting.demo import Demo

SPACE = "--arena nest.json --zones zones.json --outside -43,0"
FIT = f"fit fixes.csv {SPACE} --model colony-2017 --focal 1 --radius 6 --seed 1"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, small):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    small.to_csv("fixes.csv")
    small.to_frame().assign(x=1.0, y=1.0).to_csv("still.csv", index=False)
    features = [
        {"type": "Feature", "properties": {"name": name}, "geometry": shape.__geo_interface__}
        for name, shape in colony.ZONES.items()
    ]
    (tmp_path / "zones.json").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    bow_tie = shapely.Polygon([(0, 0), (43, 24), (43, 0), (0, 24)])
    for name, shape in (("nest", colony.NEST), ("tiny", shapely.box(0, 0, 4.3, 2.4)), ("crossed", bow_tie)):
        (tmp_path / f"{name}.json").write_text(shapely.to_geojson(shape))

    def run(command, *more):
        monkeypatch.setattr(sys, "argv", ["wayfare", *command.split(), *more])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code or 0, *capsys.readouterr()

    return run


def test_a_walk_is_simulated_fitted_checked_and_compared(run):
    values = "--set gamma=0.85 --set sigma=0.1 --set turn=-0.785"
    assert run(f"simulate --model rotated {values} --steps 100 --seed 1 --out birds.csv")[0] == 0
    assert run("fit birds.csv --model random --pooling partial --out plain.nc")[0] == 0
    turn = json.loads(run("fit birds.csv --model rotated --seed 1 --out turning.nc --json")[1])["parameters"][
        "turn"
    ]
    assert abs(turn["mean"] + 0.785) < 4 * turn["sd"]
    assert "simulations are" in run("check plain.nc --replicates 5")[1]
    found = json.loads(run("check turning.nc --replicates 5 --json")[1])["statistics"]["step_q50"]
    assert found["low"] < found["median"] < found["high"]
    assert run("compare plain.nc turning.nc")[1].splitlines()[1].startswith("turning.nc")
    assert json.loads(run("compare plain.nc turning.nc --json")[1])["fits"]["plain.nc"]["verdict"] == "worse"
    status, _, message = run("states plain.nc --out states.csv")
    assert (status, "no transitions" in message) == (2, True)


def test_hidden_states_are_fitted_and_written_beside_their_fixes(run):
    tracks = wf.simulate(
        wf.preset("hmm"), herd.ALONE, animals=2, steps=400, columns={"heat": range(401)}, seed=0
    )
    replace(tracks, ids=("=1+1", "b")).to_csv("elk.csv")
    status, printed, _ = run(
        "fit elk.csv --model hmm --covariate heat --covariate heat^2 --mode --out elk.nc"
    )
    assert (status, printed.startswith("LAPLACE")) == (0, True)
    assert json.loads(run("summary elk.nc --json")[1])["max_loglik"] < 0
    assert "stationary[state2]" in run("states elk.nc --out states.csv --against heat")[1]
    header, first, *others = Path("states.csv").read_text().splitlines()
    assert (header, first[:6], len(others)) == ("id,time,state,p_state1,p_state2", "'=1+1,", 801)
    assert [row["state"] for row in json.loads(run("states elk.nc --json")[1])["bouts"]] == [
        "state1",
        "state2",
    ]


def test_fit_prints_saves_and_shows_progress(run):
    status, table, progress = run(f"{FIT} --out fit.nc --unit mm --time-unit s")
    assert status == 0
    assert "mm/s^1.5" in table
    assert "beats null" in table
    assert "remaining" in progress
    assert run("summary fit.nc")[:2] == (0, table)

    report = json.loads(run("summary fit.nc --json")[1])
    keys = {"mean", "sd", "q2.5", "q50", "q97.5", "ess", "r_hat", "unit", "estimated"}
    assert report["converged"] is True
    assert report["parameters"]["beta"].keys() == keys
    assert report["parameters"]["rest->move[near:1]"].keys() == keys | {"null_low", "null_high", "beats_null"}
    assert report["parameters"]["rest->move[neighbours:move]"]["beats_null"] is True

    assert run("simulate fit.nc --steps 9 --out new.csv")[0] == 0
    assert json.loads(run("inspect new.csv --json")[1])["fixes"] == 160


def test_a_fit_out_of_time_is_saved_and_marked(run):
    status, table, _ = run(f"{FIT} --max-seconds 0.001 --chains 2 --out fit.nc")
    assert status == 3
    assert table.startswith("NOT CONVERGED: 2 chains")
    assert run("summary fit.nc")[:2] == (0, table)


def test_printed_priors_make_a_model_file_that_repeats_the_fit(run, tmp_path):
    command = FIT.replace("fit", "priors").removesuffix(" --seed 1")
    assert "Normal(4, 400)" in run(command)[1]
    (tmp_path / "model.toml").write_text(run(f"{command} --toml")[1])
    by_file = FIT.replace("colony-2017 --focal 1 --radius 6", "model.toml")
    assert run(f"{by_file} --json")[:2] == run(f"{FIT} --json")[:2]
    pinned = json.loads(run(f"{by_file} --json --prior", "beta=Normal(1, 0.0001)")[1])
    assert pinned["parameters"]["beta"]["mean"] == pytest.approx(1, abs=0.001)


def test_simulate_from_a_preset(run):
    values = "--set beta=0.5 --set motility=1 --set rest->move[intercept]=-1 --set move->rest[intercept]=-1"
    assert (
        run(f"simulate --model colony-2017 --arena nest.json {values} --animals 3 --steps 9 --out new.csv")[0]
        == 0
    )
    assert json.loads(run("inspect new.csv --json")[1])["animals"] == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        (f"{FIT} --focal Queen", "Unknown focal animal 'Queen'"),
        (f"{FIT} --arena tiny.json", "far outside the arena"),
        (f"{FIT} --arena crossed.json", "invalid polygon: Self-intersection"),
        (f"{FIT} --spacing 0.01", "too fine to fit in memory"),
        (FIT.replace("fixes", "still"), "no moving steps"),
        (f"{FIT} --outside 199", "two numbers"),
        (f"{FIT} --radius 0", "radius must be a positive"),
        (f"{FIT} --model colny", "Did you mean 'colony'"),
        (f"{FIT} --model model.toml", "changes a preset"),
        (f"{FIT} --out fixes.csv", "also an input"),
        (f"{FIT} --out nowhere/fit.nc", "does not exist"),
        ("fit absent.csv --model colony", "No such file"),
        ("fit fixes.csv", "--model"),
        ("summary fixes.csv", "not a wayfare fit"),
        ("report fixes.csv --out page.html", "not a wayfare fit"),
        ("report fixes.csv --out fixes.csv", "also an input"),
        ("range fixes.csv --report fixes.csv", "also an input"),
        ("range fixes.csv --report both --geojson both", "its own file"),
    ],
)
def test_bad_input_gets_status_2_and_the_cause(run, command, cause):
    status, results, message = run(command)
    assert (status, results) == (2, "")
    assert cause in message


@pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")
@pytest.mark.parametrize("interrupt", [signal.SIGINT, signal.SIGTERM])
def test_a_first_run_says_that_it_compiles_and_an_interrupt_spoils_nothing(run, tmp_path, interrupt):
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "fit.nc").write_text("earlier")
    with subprocess.Popen(
        [sys.executable, "-m", "wayfare", *FIT.split(), "--draws", "1000000", "--out", "out/fit.nc"],
        env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")},
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: set_handler(signal.SIGINT, signal.SIG_DFL),  # a background job inherits "ignore"
    ) as process:
        first_line = process.stderr.readline()
        process.send_signal(interrupt)
        rest = process.stderr.read()
    assert "Compiling kernels for the first time" in first_line
    assert process.returncode == 130
    assert "Traceback" not in rest
    assert {path.name: path.read_text() for path in (tmp_path / "out").iterdir()} == {"fit.nc": "earlier"}


def test_the_demo_prints_the_truth_beside_the_estimates(run, tmp_path):
    status, text, _ = run("demo --out demo")
    assert status == 0
    assert text.splitlines()[3].split()[:3] == ["parameter", "truth", "mean"]
    correlations = [float(word) for word in text.split("truth is")[1].split() if word.startswith("0.")]
    assert len(correlations) == 2
    assert min(correlations) > 0.9
    assert run("summary demo/demo.nc")[0] == 0
    assert "<h2>Findings</h2>" in (tmp_path / "demo" / "demo.html").read_text("utf-8")


def test_the_demos_report_overwrites_nothing(run, tmp_path, monkeypatch):
    fit = wf.fit(wf.Walk(), wf.simulate(wf.Walk(), {"sigma": 2}, steps=20, seed=1), seed=1, progress=False)
    monkeypatch.setattr("wayfare.api.demo", lambda *_, **__: Demo(fit, fit.summary().assign(truth=2.0), {}))
    (tmp_path / "wayfare-demo.html").write_text("mine")
    status, results, message = run("demo --json --quiet")
    assert (status, json.loads(results)["truth"]) == (0, {"sigma": 2})
    assert "Wrote the report to wayfare-demo-2.html" in message
    assert (tmp_path / "wayfare-demo.html").read_text() == "mine"
    assert (tmp_path / "wayfare-demo-2.html").exists()


def test_names_stay_text_from_the_file_to_the_terminal_a_csv_and_a_page(run, tmp_path, small):
    names = ("<b>x</b>", "$x^$", "=1+1", "[red]x")
    replace(small, ids=(*names, *small.ids[4:])).to_csv("odd.csv")
    status, table, _ = run("fit odd.csv --outside -43,0 --model random --pooling none --out odd.nc --seed 1")
    assert status == 0
    assert all(f"sigma[{name}]" in table for name in names)
    assert run("simulate odd.nc --steps 2 --out new.csv")[0] == 0
    assert "\n'=1+1," in (tmp_path / "new.csv").read_text()
    assert run("report odd.nc --out fit.html --replicates 3")[:2] == (0, "")
    assert run("animate odd.nc --out odd.gif --steps 4")[:2] == (0, "")
    assert (tmp_path / "odd.gif").read_bytes().startswith(b"GIF89a")
    table = run("range odd.csv --outside -43,0 --report range.html --seed 1")[1]
    assert all(name in table for name in names)
    for page in ("fit.html", "range.html"):
        assert "&lt;b&gt;x&lt;/b&gt;" in (tmp_path / page).read_text("utf-8")
