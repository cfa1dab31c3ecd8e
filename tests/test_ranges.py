"""Home ranges as a user asks for them."""

import json
import pickle
import signal
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from helpers import FALSE_ALARM
from scipy import stats

import wayfare as wf
from reference import ranges as reference
from wayfare.cli import main

HERE = Path(__file__).parent
TIME = np.arange(300.0)
AREA = -2 * np.pi * np.log(0.05)  # km², at a spread of 1 km
NOISE = 0.02  # four Monte Carlo errors, for an area known to 30% and 4,000 draws
EARTH = pyproj.Geod(ellps="WGS84")


def home(count=1, crossings=40, seed=0, velocity=0):
    return 1000 * reference.simulate(
        TIME, len(TIME) / crossings, velocity, np.random.default_rng(seed), count
    )


def estimate(xy, time=TIME, **options):
    return wf.home_ranges(reference.as_tracks(time, xy), **{"seed": 0, "workers": 1} | options)


def placed(xy, name, lon, lat):
    """A track in degrees, with its origin at a place."""
    lon, lat = pyproj.Proj(proj="laea", lon_0=lon, lat_0=lat, datum="WGS84")(*xy.T, inverse=True)
    return pd.DataFrame({"id": name, "time": TIME, "lon": lon, "lat": lat})


def plausible(hits, rate, alternative="two-sided"):
    return stats.binomtest(int(hits.sum()), len(hits), rate, alternative).pvalue > FALSE_ALARM


@pytest.mark.parametrize(("crossings", "velocity"), [(5, 0), (30, 2)])
def test_intervals_cover_the_true_area(crossings, velocity):
    table = estimate(home(100, crossings, 1, velocity), force=True).summary()
    for key in ("area", "gaussian_area"):
        assert plausible((table[f"{key}_low"] < AREA) & (table[f"{key}_high"] > AREA), 0.95)
    assert crossings < 20 or plausible(table.resident == "yes", 0.95, "less")


def test_the_independent_model_is_overconfident_and_cannot_make_a_resident():
    table = estimate(home(20, 2), model="independent", force=True).summary()
    assert not plausible((table.area_low < AREA) & (table.area_high > AREA), 0.95)
    assert plausible(table.resident == "yes", 0.05, "greater")


@pytest.mark.parametrize("kind", ["brownian", "drift", "shift"])
def test_wanderers_are_not_called_resident(kind):
    xy = {
        "brownian": np.random.default_rng(2).normal(size=(40, len(TIME), 2)).cumsum(axis=1),
        "drift": home(40) + np.outer(TIME, [30, 20]),
        "shift": home(40) + np.outer(TIME > 200, [0, 7000]),
    }[kind]
    table = estimate(xy).summary()
    assert plausible(table.resident == "yes", 0.05, "greater")
    assert table.area[table.resident == "no"].isna().all()
    assert kind == "brownian" or plausible(table.reason.str.contains(kind), 0.9, "less")


def test_a_shift_of_three_standard_deviations_seldom_passes_for_residence():
    table = estimate(home(60, crossings=50) + np.outer(TIME > 150, [3000, 0])).summary()
    assert plausible(table.resident == "yes", 0.02, "greater")


def test_a_gap_is_not_counted_as_crossings():
    time = np.append(TIME[:150], TIME[150:] + 1e5)
    xy = reference.simulate(time, 150, 0, np.random.default_rng(3))
    assert estimate(xy, time).summary().crossings.item() < 20


def test_the_data_choose_the_model():
    rng = np.random.default_rng(4)
    xy = np.concatenate([reference.simulate(TIME, *taus, rng) for taus in [(0, 0), (5, 0), (8, 2)]])
    for shape, stretch in (("isotropic", 1), ("anisotropic", 2)):
        models = estimate(xy * [stretch, 1]).summary().model
        assert models.tolist() == [f"{kind} {shape}" for kind in ("independent", "OU", "OUF")]


def test_units_origin_and_rotation_change_nothing():
    xy = home(1, 15, velocity=2) * [2, 1]
    turned = (xy @ [[0.6, 0.8], [-0.8, 0.6]] + [5e5, 4e6]) / 0.3048
    frame = reference.as_tracks(TIME * 3600 + 1e9, turned).to_frame()
    first, second = estimate(xy).summary(), wf.home_ranges(wf.read(frame, unit="ft"), seed=0).summary()
    assert (first.model.item(), first.resident.item()) == (second.model.item(), second.resident.item())
    for key in ("area", "core_area", "gaussian_area", "kde_area", "mcp_area"):
        assert second[key].item() == pytest.approx(first[key].item(), rel=NOISE)
    assert second.tau_position.item() == pytest.approx(3600 * first.tau_position.item(), rel=NOISE)


def test_pixels_have_no_square_kilometres():
    tracks = wf.read(reference.as_tracks(TIME, home()).to_frame(), unit="px")
    result = wf.home_ranges(tracks, seed=0).to_dict()
    animal = result["animals"]["a0000"]
    assert (result["area_unit"], animal["area_km2"], animal["gaussian_area_km2"]) == ("px²", None, None)
    assert animal["area"]["estimate"] == pytest.approx(1e6 * estimate(home()).summary().area.item())


def test_a_seed_gives_one_result_whatever_the_workers_or_the_company():
    xy = home(3)
    ranges = estimate(xy)
    assert (
        ranges.to_dict() == estimate(xy, workers=3).to_dict() == pickle.loads(pickle.dumps(ranges)).to_dict()
    )
    assert ranges.summary().head(1).equals(estimate(xy[:1]).summary())


def test_each_hopeless_animal_gets_its_reason():
    xy = home()[0]
    animals = {
        "one": (xy[:1], "Too few"),
        "four": (xy[:4], "Too few"),
        "dead": (xy[[0] * 50], "same place"),
        "shuttle": (xy[[0, 1, 2] * 20], "only 3 places"),
        "line": (xy[:, :1] * [1, 2], "on a line"),
        "absent": (np.full((9, 2), -1), "it has 0"),
        "fine": (xy, "crossed its range"),
    }
    frames = [pd.DataFrame(fixes, columns=["x", "y"]).assign(id=name) for name, (fixes, _) in animals.items()]
    ranges = wf.home_ranges(wf.read(pd.concat(frames), outside=(-1, -1)), force=True)
    for name, animal in json.loads(json.dumps(ranges.to_dict(), allow_nan=False))["animals"].items():
        assert animals[name][1] in animal["reason"]
        assert (animal["area_km2"] is not None) == (animal["resident"] == "yes") == (name == "fine")
    assert any("no time column" in note for note in ranges.notes)


def test_a_lone_wild_fix_is_left_out():
    xy = home()
    expected = estimate(np.delete(xy, [0, 100], axis=1), np.delete(TIME, [0, 100])).summary().area.item()
    xy[0, [0, 100]] += 1e5
    ranges = estimate(xy)
    assert (ranges.summary().area.item(), ranges.summary().suspect.item()) == (expected, 2)
    assert any("2 of a0000" in note for note in ranges.notes)
    assert ranges.to_dict()["animals"]["a0000"]["suspect"] == {"wild fix": 2}
    kept = wf.home_ranges(replace(ranges.tracks, keep_suspect=True), force=True, seed=0)
    assert kept.summary().area.item() > 3 * expected


def test_a_wild_fix_among_independent_ones_is_left_out():
    xy = np.random.default_rng(0).normal(0, 100, (1, len(TIME), 2))
    xy[0, 50] += 1100
    assert estimate(xy).summary().suspect.item() == 1


def test_a_range_wider_than_the_earth_is_cut_to_it(tmp_path):
    lon, lat = np.random.default_rng(0).uniform([-180, -70], [180, 70], (60, 2)).T
    ranges = wf.home_ranges(wf.read(pd.DataFrame({"lon": lon, "lat": lat})), seed=0)
    ranges.to_geojson(tmp_path / "earth.geojson")
    assert shapely.from_geojson((tmp_path / "earth.geojson").read_text("utf-8")).geoms[0].is_valid
    assert ranges.summary().area.item() < 5.1e8


def test_no_upper_limit_is_beyond_the_area_of_the_earth():
    xy = np.random.default_rng(0).normal(0, 2e5, (3, len(TIME), 2)).cumsum(axis=1)
    ranges = estimate(xy, force=True, crs="ESRI:54032")
    assert ranges.summary().filter(like="area").max(axis=None) == pytest.approx(5.1e8, rel=1e-3)


def test_dates_are_spread_over_their_day():
    x, y = home()[0].T
    stamps = pd.date_range("2021-01-01 03:00", periods=len(x), freq="6h")
    timed, dated = (
        wf.home_ranges(wf.read(pd.DataFrame({"timestamp": time, "x": x, "y": y})), seed=0)
        for time in (stamps, stamps.strftime("%Y-%m-%d"))
    )
    assert dated.summary().equals(timed.summary())
    assert any("spread evenly" in note for note in dated.notes)


@pytest.mark.parametrize("error", ["fit", 400])
def test_location_error_is_scaled_by_hdop_and_taken_out_of_the_area(error):
    rng, xy = np.random.default_rng(5), home(8, 30, velocity=2)
    hdop = rng.choice([0.8, 1.5, 8], xy.shape[:2], p=[0.6, 0.3, 0.1])
    noisy = xy + 400 * hdop[..., None] * rng.normal(size=xy.shape)
    ranges = wf.home_ranges(reference.as_tracks(TIME, noisy, HDOP=hdop.ravel()), error=error, seed=0)
    table, clean = ranges.summary(), estimate(xy).summary()
    assert ranges.converged
    assert (table.area / clean.area).mean() == pytest.approx(1, abs=0.15)
    assert (estimate(noisy).summary().gaussian_area / clean.gaussian_area).mean() > 1.7
    assert error != "fit" or plausible((table.error_low < 400) & (table.error_high > 400), 0.95)


def test_groups_are_contrasted():
    xy = home(8) * np.repeat([1, 2], 4)[:, None, None]
    sex = np.repeat(["f"] * 4 + ["m"] * 3 + [None], len(TIME))
    sex[::7] = None
    ranges = wf.home_ranges(reference.as_tracks(TIME, xy, Sex=sex), by="sex", seed=0)
    assert ranges.population.animals.to_dict() == {"all": 8, "f": 4, "m": 3}
    assert ranges.population.low["f"] < AREA < ranges.population.high["f"]
    (contrast,) = ranges.to_dict()["contrasts"]
    assert (contrast["group"], contrast["versus"]) == ("f", "m")
    assert contrast["low"] < 1 / 4 < contrast["high"] < 1
    assert any("a0007" in note for note in ranges.notes)


def test_overlap_is_that_of_the_true_ranges():
    xy = home(3, 1000) + np.array([[0, 0], [2000, 0], [0, 50_000]])[:, None]
    near, far, _ = estimate(xy).overlap.itertuples()
    # The distance between centres has a standard error of 0.08 spreads, which makes 0.025 in overlap.
    assert [near.akde, near.estimate] == pytest.approx([np.exp(-(2**2) / 8)] * 2, abs=0.1)
    assert near.low < near.estimate < near.high
    assert (far.akde, far.high) == pytest.approx((0, 0))


def test_areas_are_true_and_maps_valid_anywhere_on_earth(tmp_path):
    places = {"dateline": (180, -17), "pole": (0, 90), "equator": (10, 0.5), "north": (-60, 75)}
    xy = home()[0]
    frames = {name: placed(xy, name, *place) for name, place in places.items()}
    tracks = wf.read(pd.concat(frames.values()))
    ranges = wf.home_ranges(tracks, seed=0)
    table = ranges.summary()
    assert table.area.tolist() == pytest.approx([estimate(xy[None]).summary().area.item()] * 4, rel=NOISE)
    for animal, name in enumerate(tracks.ids):
        fixes = tracks.xy[tracks.animal == animal].T
        assert shapely.contains_xy(ranges.contours()[name], *fixes).mean() > 0.9
        assert (ranges.animals[name].density.at(fixes.T) > 0).all()

    ranges.to_geojson(tmp_path / "ranges.geojson", ("akde", "kde", "mcp"))
    features = json.loads((tmp_path / "ranges.geojson").read_text("utf-8"))["features"]
    assert len(features) == 4 * 3 * 2
    for feature in features:
        shape, facts = shapely.geometry.shape(feature["geometry"]), feature["properties"]
        assert shape.is_valid and shapely.box(-180, -90, 180, 90).covers(shape)
        assert all(part.exterior.is_ccw and not any(h.is_ccw for h in part.interiors) for part in shape.geoms)
        assert facts["id"] == "pole" or all(part.bounds[2] - part.bounds[0] < 1 for part in shape.geoms)
        area = EARTH.geometry_area_perimeter(shape)[0] / 1e6
        assert area == pytest.approx(facts["area_km2"], rel=1e-3)
        fixes = frames[facts["id"]]
        inside = shapely.intersects_xy(shape, fixes.lon, fixes.lat).mean()
        assert inside == pytest.approx(facts["level"], abs=0.15)


@pytest.mark.parametrize("crs", ["EPSG:26915", "EPSG:3857", "EPSG:3433"])  # UTM, Mercator, feet
def test_a_grid_with_its_crs_gives_what_degrees_give(crs):
    frame = placed(home()[0], "doe", -93, 36)
    x, y = pyproj.Transformer.from_crs(4326, crs, always_xy=True).transform(frame.lon, frame.lat)
    grid = wf.read(pd.DataFrame({"id": "doe", "time": TIME, "x": x, "y": y}))
    found = wf.home_ranges(grid, crs=crs, seed=0).to_dict()["animals"]["doe"]
    expected = wf.home_ranges(wf.read(frame), seed=0).to_dict()["animals"]["doe"]
    assert found["area_km2"] == pytest.approx(expected["area_km2"], rel=NOISE)
    assert [found["centre"][key] for key in ("lon", "lat")] == pytest.approx([-93, 36], abs=0.01)


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)
    columns = {"sex": np.repeat(list("ffmm"), len(TIME)), "month": np.tile(TIME // 30, 4)}
    reference.as_tracks(TIME, home(4) + np.array([5e5, 4e6]), **columns).to_csv("deer.csv")

    def run(*words):
        monkeypatch.setattr(sys, "argv", ["wayfare", "range", *map(str, words)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, *capsys.readouterr()

    return run


def test_the_command_prints_tables_and_writes_a_map(run):
    status, out, _ = run(*["deer.csv", "--by", "sex", "--crs", "26915", "--geojson", "deer.geojson"])
    assert status == 0
    assert all(text in out for text in ("95% AKDE", "a0003", "f / m", "Overlap", "Population mean"))
    assert len(json.loads(Path("deer.geojson").read_text("utf-8"))["features"]) == 8


def test_a_disperser_has_null_areas(run):
    status, out, _ = run(HERE / "cases" / "disperser_and_resident.csv", "--json", "--seed", 0)
    rover, stayer = json.loads(out)["animals"].values()
    assert (status, rover["resident"], rover["area_km2"], rover["gaussian_area_km2"]) == (0, "no", None, None)
    assert stayer["resident"] == "yes"
    assert stayer["effective_n"] == pytest.approx(29, rel=0.2)
    assert list(stayer["area_km2"]) == list(stayer["gaussian_area_km2"]) == ["low", "estimate", "high"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--geojson out.geojson", "--crs"),
        ("--geojson deer.csv", "also an input"),
        ("--geojson nowhere/out.geojson --crs 26915", "does not exist"),
        ("--crs nonsense", "Unknown --crs"),
        ("--crs 4326", "out of range"),
        ("--crs 26915 --unit km", "Correct --crs or --unit"),
        ("--by month", "varies within 'a0000'"),
        ("--by sez", "Did you mean 'sex'"),
        ("--model brownian", "Known: independent, ou, ouf"),
        ("--error 10m", "without a unit"),
        ("--error -1", "positive"),
        ("--error 1e-300", "as nothing beside the tracks"),
        ("--prior tau=Gamma(2,1)", "Known: tau_position"),
        ("--prior sigma=Uniform(1,2)", "cannot have bounds"),
        ("--prior error=Gamma(2,1)", "needs --error fit"),
        ("--dop month", "Give --error too"),
        ("--error 5 --dop sex", "no positive numbers"),
    ],
)
def test_bad_flags_name_their_cause(run, flags, message):
    status, out, error = run("deer.csv", *flags.split())
    assert (status, out) == (2, "")
    assert message in error
    assert [path.name for path in Path().iterdir()] == ["deer.csv"]


def test_every_deer_has_an_area(data):
    tracks = wf.read(data / "deer" / "collars.csv", id="Collar.ID", time="Acq..Time..UTC.", x="x", y="y")
    table = wf.home_ranges(tracks, seed=0).summary()
    assert table.area.between(0.5, 10).all() and table.converged.all()
    assert (table.effective_n < table.fixes / 3).all()


def test_tags_left_on_the_ground_have_no_range(data):
    table = wf.home_ranges(wf.read(data / "gps" / "turtle.csv"), error="fit", seed=0).summary()
    assert table.reason[["60s", "90s"]].str.contains("location error").all()
    assert table.area.notna().tolist() == [False, False, True, False]
