"""Fitting options, model files and saved fits."""

import json
from dataclasses import replace
from pathlib import Path

import h5netcdf
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from helpers import fit

import wayfare as wf
from reference import colony
from wayfare.models.part import Part

EVERYTHING = wf.Switching(
    states={
        "still": wf.Rest(0.01, priors={"kappa": wf.HalfNormal(0.1)}),
        "run": wf.Langevin(potential=wf.Surface(3.5), motility=wf.Surface(), walls=False, noise="gaussian"),
    },
    transitions=[
        wf.Neighbours("run", radius=2.5, through_walls=True),
        wf.Near("007"),
        wf.Distance("007"),
        wf.Zone(),
        wf.Place(wf.Surface(9)),
        wf.Column("heat"),
        wf.Dwell(),
        wf.Animal(),
    ],
    outside=wf.Outside(door=(1, 2)),
    priors={"still->run[dwell]": wf.Normal(0.1 + 0.2, 1e-7)},
)

HIDDEN = wf.Switching(
    states={
        "still": wf.Rest(),
        "roam": wf.Walk("rotated", pooling="partial"),
        "dash": wf.StepTurn(
            "weibull", "wrapped-cauchy", terms={"step_mean": [wf.Time(spline=True, span=(0, 9))]}
        ),
    },
    transitions=[wf.TimeOfDay(2), wf.Pace(3, scale=2), wf.Raster("cover", "cover.tif", degree=2)],
    between=[wf.DistanceTo("river", shape="LINESTRING (0 0, 1 1)", centre=3.5)],
    labels="seen",
)


def test_a_seed_gives_the_same_draws_on_any_number_of_workers(small, small_fit):
    again = fit(colony.model("colony"), small, shifts=79, workers=1)
    for name, draws in small_fit.draws.items():
        np.testing.assert_array_equal(again.draws[name], draws)
    assert again.to_dict() == small_fit.to_dict()


@pytest.mark.parametrize("chains", [1, 3])
def test_any_number_of_chains_converges(small, chains):
    result = fit(wf.Langevin(), small, chains=chains)
    assert result.converged
    assert len(result.draws["beta"]) == chains


def test_a_spent_budget_gives_a_fit_that_says_it_did_not_converge(small):
    result = fit(colony.model("colony"), small, max_seconds=1e-3)
    assert not result.converged
    assert {draws.shape[:2] for draws in result.draws.values()} == {(4, 8)}
    json.dumps(result.to_dict(), allow_nan=False)


def test_priors_are_listed_and_replaced_in_the_datas_units(small):
    assert wf.priors(wf.Langevin(), small).loc["beta", "prior"] == wf.Normal(
        1 / colony.INTERVAL, 100 / colony.INTERVAL
    )
    result = fit(wf.Langevin(), small, priors={"beta": "Normal(3, 0.0001)", "wall_push": wf.Uniform(5, 6)})
    assert result.draws["beta"].mean() == pytest.approx(3, abs=0.001)
    assert 5 < result.draws["wall_push"].min() < result.draws["wall_push"].max() < 6
    assert result.model.priors["beta"] == wf.Normal(3, 0.0001)


def test_a_smoothing_prior_is_replaced(small):
    result = fit(
        wf.Langevin(potential=wf.Surface(9)), small, priors={"potential_tau": wf.LogNormal(50, 0.001)}
    )
    assert result.draws["potential_tau"].mean() == pytest.approx(50, rel=0.001)


@pytest.mark.parametrize(
    ("model", "options", "cause"),
    [
        (wf.Langevin(), {"priors": {"bta": "Normal(0, 1)"}}, "Did you mean 'beta'"),
        (wf.Langevin(), {"priors": {"beta": "Uniform(-2, -1)"}}, "leaves no value for beta"),
        (wf.Langevin(), {"chains": 0}, "chains"),
        (wf.Langevin(), {"shifts": 10}, "from 39 to"),
        (wf.Rest(), {}, "nothing to estimate"),
        (wf.Transitions([wf.Dwell(), wf.Dwell()]), {}, "dwell twice"),
        (wf.Transitions([wf.Neighbours("run")]), {}, "Unknown state 'run'"),
        (wf.Transitions([wf.Column("heat")]), {}, "Unknown covariate column 'heat'"),
    ],
)
def test_bad_requests_are_refused(small, model, options, cause):
    with pytest.raises(wf.InputError, match=cause):
        fit(model, small, **options)


@pytest.mark.parametrize(
    "model", [EVERYTHING, HIDDEN, wf.Transitions([wf.Dwell()], 0.5), wf.preset("colony-2017", zones=True)]
)
def test_a_model_file_says_whatever_python_can(tmp_path, model):
    (tmp_path / "model.toml").write_text(wf.to_toml(model))
    assert wf.read_model(tmp_path / "model.toml") == model


def test_the_round_trip_above_covers_every_kind_of_part():
    text = "".join(map(wf.to_toml, [EVERYTHING, HIDDEN, wf.Transitions()]))
    assert [kind for kind in Part.kinds if f'kind = "{kind}"' not in text] == []


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("kind = ", "Invalid value"),
        ("noise = 'gaussian'", "must start with kind"),
        ("kind = 'langevn'", "Did you mean 'langevin'"),
        ("kind = 'langevin'\nnoize = 'gaussian'", "Did you mean 'noise'"),
        ("kind = 'langevin'\nwalls = 'no'", "true or false"),
        ("kind = 'langevin'\npotential = {spacing = 3}", "Surface"),
        ("kind = 'switching'", "needs the setting 'states'"),
        ("kind = 'switching'\nstates = {a = {kind = 'rest'}}", "moving states"),
        ("kind = 'transitions'\nterms = [{kind = 'near', focal = 7}]", "in quotes"),
        ("kind = 'transitions'\nterms = [{kind = 'neighbours', state = 'move', radius = -1}]", "positive"),
    ],
)
def test_a_bad_model_file_is_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "model.toml").write_text(text)
    with pytest.raises(wf.InputError, match=cause):
        wf.read_model(tmp_path / "model.toml")


def test_a_saved_fit_loads_whole(tmp_path, small):
    ids = ("1", "a/b", "<b>é</b>", "=1+1", "NA", *small.ids[5:])
    columns = {
        "heat/day": np.sin(small.time),
        "x": pd.Categorical(np.where(small.animal % 3, "worker", None)),
    }
    model = replace(
        colony.model("colony"), transitions=[wf.Near("1", radius=6), wf.Column("heat/day"), wf.Animal()]
    )
    saved = fit(model, replace(small, ids=ids, columns=columns, unit="µm"), shifts=39)
    saved.save(tmp_path / "fit.nc")
    loaded = wf.load(tmp_path / "fit.nc")

    assert (loaded.model, loaded.to_dict()) == (saved.model, saved.to_dict())
    assert wf.inspect(loaded.tracks) == wf.inspect(saved.tracks)
    assert (loaded.tracks.arena, loaded.tracks.zones) == (small.arena, small.zones)
    pd.testing.assert_frame_equal(
        loaded.surface("potential", small.xy[:9]), saved.surface("potential", small.xy[:9])
    )
    pd.testing.assert_frame_equal(*(wf.simulate(f, steps=20, seed=0).to_frame() for f in (loaded, saved)))
    with xr.open_datatree(tmp_path / "fit.nc") as tree:
        assert tree.posterior["beta"].dims == ("chain", "draw")


def test_a_fit_saved_in_format_1_still_opens():
    saved = wf.load(Path(__file__).parent / "saved" / "format-1.nc")
    expected = json.loads((Path(__file__).parent / "saved" / "format-1.json").read_bytes())
    assert saved.summary()["mean"].to_dict() == pytest.approx(expected["means"])
    for name, heights in expected["surfaces"].items():
        assert saved.surface(name, expected["points"])["mean"].tolist() == pytest.approx(heights)
    assert len(wf.simulate(saved, steps=5, seed=0).ids) == len(saved.tracks.ids)


@pytest.mark.parametrize("family", ["walk", "hmm", "colony"])
def test_a_fit_saved_in_format_2_still_opens(family):
    saved = wf.load(Path(__file__).parent / "saved" / f"format-2-{family}.nc")
    expected = json.loads((Path(__file__).parent / "saved" / "format-2.json").read_bytes())[family]
    assert saved.summary()["mean"].to_dict() == pytest.approx(expected["means"])
    assert np.nansum(saved.model.forecaster(saved.steps)(saved.centre)) == pytest.approx(
        expected["log_density"]
    )
    assert wf.simulate(saved, steps=5, seed=0).ids == saved.tracks.ids


def test_a_damaged_foreign_or_newer_file_is_refused(tmp_path, small_fit):
    path = tmp_path / "fit.nc"
    small_fit.save(path)
    with h5netcdf.File(path, "a") as file:
        file.attrs["wayfare_format"] = 99
    with pytest.raises(wf.InputError, match="newer format"):
        wf.load(path)
    for content in (
        path.read_bytes()[:5000],
        b"id,x,y",
        xr.Dataset({"a": ("i", [1])}).to_netcdf(engine="h5netcdf"),
    ):
        path.write_bytes(content)
        with pytest.raises(wf.InputError, match="not a wayfare fit"):
            wf.load(path)


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(KeyboardInterrupt(), KeyboardInterrupt), (OSError(28, "No space"), wf.InputError)],
)
def test_a_save_that_fails_half_way_leaves_the_earlier_file_and_no_other(
    tmp_path, monkeypatch, small_fit, failure, raised
):
    (tmp_path / "fit.nc").write_text("earlier")

    def write_half(path, content):
        path.write_text("half")
        raise failure

    monkeypatch.setattr(Path, "write_bytes", write_half)
    with pytest.raises(raised):
        small_fit.save(tmp_path / "fit.nc")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"fit.nc": "earlier"}
