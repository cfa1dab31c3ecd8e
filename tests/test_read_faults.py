"""Files that are easily misread: flags, stand-ins, grids, clocks, codes and IDs."""

# ruff: noqa: F401, F811  (a fixture is imported)

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyproj
import pytest
from test_read import read_text

import wayfare as wf
from wayfare.tracks.merging import merged
from wayfare.tracks.options import Options
from wayfare.tracks.sources import read_sources

FAULTS = Path(__file__).parent / "faults" / "reading"


@pytest.mark.parametrize(
    "case", json.loads((FAULTS / "expected.json").read_bytes()), ids=lambda case: case["file"]
)
def test_faults(case):
    facts = wf.inspect(wf.read(FAULTS / case["file"]))
    for key, expected in case["expect"].items():
        if key == "max_step":
            assert expected[0] <= facts[key] <= expected[1]
        else:
            assert facts[key] == expected


def walk(n=60, start=(10.0, 60.0), seed=0, first="2022-05-13", every="1h"):
    lon, lat = (start + np.random.default_rng(seed).normal(0, 0.001, (n, 2)).cumsum(axis=0)).T
    return pd.DataFrame({"timestamp": pd.date_range(first, periods=n, freq=every), "lon": lon, "lat": lat})


def planar(n=60, start=(500.0, 400.0), seed=0):
    x, y = (start + np.random.default_rng(seed).normal(0, 2, (n, 2)).cumsum(axis=0)).T
    return pd.DataFrame({"frame": range(n), "x": x, "y": y})


def crs_of(source, **options):
    return merged(read_sources(source, Options(**options))[0]).table.crs


@pytest.mark.parametrize(
    ("heading", "usual", "mark", "reason"),
    [
        ("Predeployment Data", "No", "Yes", "before deployment"),
        ("deployed", True, False, "not deployed"),
        ("Valid", "1", "0", "marked invalid"),
        ("ignore", "FALSE", "TRUE", "marked invalid"),
        ("GPS Fix Attempt", "Succeeded", "Failed", "failed fix"),
        ("FixType", "val. GPS-3D", "No Fix", "failed fix"),
        ("Fix Status", "3D-V Fix", "No Sats", "failed fix"),
        ("argos:lc", "B", "Z", "Argos class Z"),
        ("Loc. quality", "2", "z", "Argos class Z"),
        ("Quality", "1", "Z", "Argos class Z"),
        ("LQ", 1, -9, "Argos class Z"),
    ],
)
def test_rows_that_the_file_disowns_are_dropped(heading, usual, mark, reason):
    tracks = wf.read(walk(10).assign(**{heading: [mark] * 2 + [usual] * 8}))
    assert (len(tracks), tracks.dropped) == (8, {reason: 2})


def test_a_class_that_is_not_of_argos_drops_nothing():
    assert not wf.read(walk(4).assign(quality=[1, -9, 1, 2], **{"class": list("XYZZ")})).dropped


@pytest.mark.parametrize(
    ("heading", "cells", "expected"),
    [
        ("lc", list("3210123AB"), list("3210123AB")),
        ("lc", [3, 2, 1, 3], list("3213")),
        ("lq", [3, -1, -2, 0], list("3AB0")),
        ("plot", ["1", "2", "3", "2", "4b"], ["1", "2", "3", "2", "4b"]),
        ("score", [*"123" * 900, "X"], [*"123" * 900, "X"]),
        ("age", [*"123" * 5, "adult"], [*"123" * 5, "adult"]),
        ("heat", ["1.5", "2.5", "error", "3.25"], [1.5, 2.5, None, 3.25]),
        ("height", [*map(str, range(40)), "error"], [*range(40), None]),
    ],
)
def test_codes_lose_nothing_and_measurements_stay_numbers(heading, cells, expected):
    frame = walk(len(cells)).assign(id="a", **{heading: cells})
    for source in (frame, [frame[:2], frame[2:]]):
        assert [None if pd.isna(v) else v for v in wf.read(source).columns[heading]] == expected


@pytest.mark.parametrize("value", [-1, -999, -9999, 99999])
def test_stand_ins_for_a_lost_animal(value):
    frame = planar()
    frame.loc[5:24, ["x", "y"]] = value
    assert wf.read(frame).dropped == {f"no fix ({value}, {value})": 20}
    assert not wf.read(frame, outside=(value, value)).dropped


def test_a_track_may_pass_through_minus_one():
    assert not wf.read(pd.DataFrame({"x": [0, -1, -1, 0], "y": [0, 0, -1, -1]})).dropped


def on_utm(frame, code):
    x, y = pyproj.Proj(code)(frame["lon"], frame["lat"])
    return frame[["timestamp"]].assign(x=x, y=y)


@pytest.mark.parametrize(
    ("lat", "labels"),
    [
        (60, [{"utm_zone": "32N"}, {"utm_zone": "33N"}]),
        (60, [{"Zone": "32V"}, {"Zone": "33V"}]),
        (-20, [{"UTM Zone": "32S"}, {"UTM Zone": "33S"}]),
        (-20, [{"zone": "32K"}, {"zone": "33K"}]),
        (36, [{"zone": "32S"}, {"zone": "33S"}]),
        (-52, [{"zone": 32, "hemisphere": "S"}, {"zone": 33, "hemisphere": "S"}]),
        (20, [{"zone": 32}, {"zone": 33}]),
        (60, [{"epsg": 32632}, {"epsg": 32633}]),
    ],
)
def test_zones_that_change_between_rows_give_the_true_places(lat, labels):
    truth = walk(start=(12.0, lat), seed=3)
    east = truth["lon"] > 12
    assert 0 < east.sum() < len(truth)
    base = 32632 if lat > 0 else 32732
    parts = [on_utm(truth[east == i], base + i).assign(id="a", **labels[i]) for i in (0, 1)]
    np.testing.assert_allclose(wf.read(pd.concat(parts)).degrees, truth[["lon", "lat"]], atol=1e-7)
    if lat in (20, 36):  # one zone alone does not settle the hemisphere
        with pytest.raises(wf.InputError, match="UTM zones 32, 33"):
            wf.read(parts)
    else:
        np.testing.assert_allclose(wf.read(parts).degrees, truth[["lon", "lat"]], atol=1e-7)
        assert crs_of([parts[0][:3], parts[0][3:]]) == f"EPSG:{base}"
        assert crs_of(parts) is None


@pytest.mark.parametrize("zones", [["32N", "33N"], [1, 2], [11, 12]])
def test_a_zone_column_does_not_tear_a_track_that_is_on_one_grid(zones):
    frame = on_utm(walk(), 32632).assign(zone=np.repeat(zones, 30))
    assert wf.read(frame).xy.tolist() == frame[["x", "y"]].to_numpy().tolist()


def test_an_xarray_dataset_states_its_grid():
    data = wf.read(on_utm(walk(), 32632)).to_xarray().assign_attrs(crs="EPSG:32632")
    assert crs_of(data) == "EPSG:32632"


def test_degrees_under_planar_headings():
    truth = walk()
    grid = truth.rename(columns={"lon": "UTM_X", "lat": "UTM_Y"})
    np.testing.assert_allclose(wf.read(grid).degrees, truth[["lon", "lat"]])
    assert wf.read(grid, degrees=False).projection is None
    for undated in (grid.drop(columns="timestamp"), truth[["lon", "lat"]].set_axis(["x", "y"], axis=1)):
        with pytest.raises(wf.InputError, match="--degrees or --planar"):
            wf.read(undated)
    enclosure = grid.assign(UTM_X=planar()["x"] - 450, UTM_Y=planar()["y"] - 350)
    assert (wf.read(enclosure).unit, wf.read(enclosure).projection) == ("m", None)


@pytest.mark.parametrize("frames", [True, False])
@pytest.mark.parametrize(
    ("fps", "decimals"), [(120, 3), (240, 3), (30, 2), (60, 2), (30000 / 1001, 2), (7, 1)]
)
def test_a_rounded_clock_gives_back_its_frames(fps, decimals, frames):
    frame = planar(900).drop([100, 400, 401, 402, 403, 404] if fps in (120, 240, 30) else [])
    frame["time"] = (frame["frame"] / fps).round(decimals)
    tracks = wf.read(frame if frames else frame.drop(columns="frame"))
    np.testing.assert_allclose(tracks.time, frame["frame"] / fps, atol=1e-9)


def test_frames_part_the_times_that_rounding_merged():
    frame = planar(300).assign(time=lambda rows: (rows["frame"] / 25).round(1))
    np.testing.assert_allclose(wf.read(frame).time, np.arange(300) / 25, atol=1e-9)


def test_missed_fixes_are_not_taken_for_rounding():
    rng = np.random.default_rng(0)
    for times in (
        np.delete(np.arange(600), 300) / 10,
        np.flatnonzero(rng.random(600) < 0.9) / 10,
        np.flatnonzero(np.arange(600) % 3),
        rng.integers(4, 6, 600).cumsum(),
    ):
        assert wf.read(pd.DataFrame({"t": times, "x": 0, "y": 0})).time.tolist() == times.tolist()


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("date,time", ["2023-05-14,500", "2023-05-14,93000"]),
        ("date,time", ["2023-05-14,5", "2023-05-14,930"]),
        ("date,time", ["2023-05-14,000500.00", "2023-05-14,093000.00"]),
        ("Day,Time", ["14-May-2023,00:05:00", "14-May-2023,09:30:00"]),
        ("PassDate,PassTime", ["14-May-2023,00:05:00", "14-May-2023,09:30:00"]),
        ("Date", ["00:05:00.000 14-May-2023", "9:30:00 14-May-2023"]),
        ("time", ["00:05 14/05/2023", "09:30 14/05/2023"]),
        ("time", ["Sun May 14 00:05:00 2023", "Sun May 14 09:30:00 2023"]),
        ("datetime", ["20230514000500", "20230514093000"]),
        ("datetime", ["202305140005", "202305140930"]),
        ('"DATE,D","TIME,C,8"', ["2023-05-14,00:05:00", "2023-05-14,09:30:00"]),
    ],
)
def test_more_ways_to_write_times(read_text, header, rows):
    facts = wf.inspect(read_text(f"lon,lat,{header}\n" + "".join(f"10,50,{row}\n" for row in rows)))
    assert (facts["first_time"], facts["last_time"]) == ("2023-05-14T00:05:00Z", "2023-05-14T09:30:00Z")


def pair(labels, first="2022-05-13", heading="Tier", apart=0.1):
    one, other = walk(), walk(start=(10 + apart, 60), seed=1, first=first)
    return pd.concat([one.assign(**{heading: labels[0]}), other.assign(**{heading: labels[1]})])


@pytest.mark.parametrize(
    ("labels", "first", "order"),
    [
        (("Ada", "Bo"), "2022-05-13", "timestamp"),
        (("Ada", "Bo"), "2022-05-13 00:20", "Tier"),
        (("F1", "M2"), "2022-05-13 00:20", "timestamp"),
        (("F1", "M2"), "2022-07-01", "timestamp"),
    ],
)
def test_ids_under_an_unknown_heading_are_found(labels, first, order):
    frame = pair(labels, first).sort_values(order, kind="stable").assign(sex=lambda rows: rows["Tier"].str[0])
    assert wf.read(frame).ids == labels


@pytest.mark.parametrize(
    "frame",
    [
        pair(("Ada", "Bo"), "2022-05-13 00:20").sort_values("timestamp"),
        pair(("Ada", "Bo"), "2022-07-01"),
        pair(("F1", "M2"), "2022-07-01", apart=0),
    ],
)
def test_a_column_that_may_hold_ids_is_asked_about(frame):
    with pytest.raises(wf.InputError, match="'Tier' holds animal IDs"):
        wf.read(frame)
    assert wf.read(frame, id="").ids == ("1",)


@pytest.mark.parametrize("seed", range(20))
def test_covariates_of_one_animal_are_not_taken_for_ids(seed):
    rng, n = np.random.default_rng(seed), 20 + 30 * seed
    frame = walk(n, seed=seed).assign(
        gait=rng.choice(["walk", "run"], n),
        light=np.where(np.arange(n) % 24 < 12, "day", "night"),
        stage=np.where(np.arange(n) < n / 2, "early", "late"),
        mV=3600 - np.arange(n) // 7,
        heat=rng.integers(5, 9, n),
    )
    frame.loc[rng.choice(n, 2), "lon"] += 1
    assert wf.read(frame).ids == ("1",)


def school(animals=4, n=100):
    """`id` numbers each frame's detections in no order."""
    frame = pd.concat(planar(n, (200.0 * i + 300, 400), i).assign(truth=f"f{i}") for i in range(animals))
    frame = frame.sample(frac=1, random_state=0).sort_values("frame", kind="stable")
    return frame.assign(id=frame.groupby("frame").cumcount().to_numpy())


@pytest.mark.parametrize("heading", ["track_fixed", "track", "tag", "Fisch"])
def test_an_id_under_which_animals_teleport_is_not_the_animal(heading):
    frame = school().rename(columns={"truth": heading})
    assert wf.read(frame).ids == ("f0", "f1", "f2", "f3")
    assert wf.read(frame, id="id").ids == tuple("0123")


def test_teleporting_ids_are_refused_if_no_column_is_better():
    with pytest.raises(wf.InputError, match="--id"):
        wf.read(school().drop(columns="truth"))


def test_a_few_swaps_leave_the_id_alone():
    frame = (
        school().assign(id=lambda rows: rows["truth"].str[1].astype(int)).rename(columns={"truth": "track"})
    )
    frame.loc[frame["frame"].between(40, 60), "id"] ^= 1
    assert wf.read(frame).ids == wf.read(frame.drop(columns="track")).ids == tuple("0123")


def test_an_id_that_numbers_the_fixes_is_no_animal():
    assert wf.read(walk().assign(id=range(60))).ids == ("1",)


@pytest.mark.parametrize("heading", ["trial", "video", "Session ID"])
def test_recordings_in_one_table_stay_apart(tmp_path, heading):
    frame = pd.concat(planar(seed=i).assign(id="ab"[i % 2], **{heading: i // 2}) for i in range(4))
    for tracks in (wf.read(frame), wf.read(frame, id="id")):
        assert (tracks.ids, len(tracks)) == (("0/a", "0/b", "1/a", "1/b"), 240)
        assert tracks.columns["separate recording"].tolist() == ["0"] * 120 + ["1"] * 120
    tracks.to_csv(tmp_path / "out.csv")
    assert wf.read(tmp_path / "out.csv").ids == tracks.ids
    assert len(set(wf.read([frame, frame]).columns["separate recording"])) == 4
    with pytest.raises(wf.InputError, match="'bodypart' tells apart"):
        wf.read(frame.rename(columns={heading: "bodypart"}))


def test_the_fishes_trials_stay_apart(data):
    tracks = wf.read(data / "fish/ring.csv.gz")
    assert (len(tracks.ids), len(tracks)) == (36, 200_941)
