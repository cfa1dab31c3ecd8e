"""Real samples of each format, files of the same kinds made here, and data in memory."""

# ruff: noqa: E501  (the table of samples)

import gzip
import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pyproj
import pytest
import xarray as xr

import wayfare as wf
from wayfare.tracks.formats.plaindata import plain_lists

CASES = Path(__file__).parent / "cases"
TREX = "formats/trex/locusts-noqr_20250117_5_id"
# File, body part, animals, fixes kept, and the first valid row's animal, time and place.
SAMPLES = [
    ("gps/elk.csv", None, 4, 735, "elk-115", 0, (769928, 4992847)),
    ("gps/haggis.csv", None, 3, 1200, "1", 0, (0, 0)),
    ("gps/buffalo.csv.gz", None, 6, 17342, "Cilla", "2005-07-14 05:35", (31.88776042, -24.96738078)),
    ("gps/gazelle.csv.gz", None, 36, 8111, "583657A", 0, (-51806.464, -3042.553)),
    ("gps/turtle.csv", None, 4, 1477, "60s", 0, (-1.703, 3.928)),
    ("gps/herd.csv.gz", None, 10, 196600, "1", "2015-09-10 06:32:55", (15.762942, -22.378653)),
    ("gps/herd16_raw.csv.gz", None, 16, 57424, "01", "2015-09-10 07:00", (15.76468, -22.379572)),
    ("gps/albatross_dateline.csv", None, 47, 2891, "12025901", "2005-12-14 15:27:39", (158.9452, -54.4957)),
    ("formats/movebank/buffalo_utm.csv.gz", None, 6, 24663, "Queen", "2005-02-17 05:05", (31.76642049, -24.53730062)),
    ("formats/movebank/oystercatchers_outliers.csv.gz", None, 2, 5259, "5515867", "2019-05-10 09:01:39", (6.5930217, 53.0011393)),
    ("formats/movebank/cuckoos_icarus.csv", None, 11, 1193, "B9FE31", "2021-10-04 06:30", (113.9930813, 45.2587474)),
    ("formats/movebank/cougar_coyote_cr.csv", None, 2, 30, "F53", "2014-02-11 21:35:42", (-112.0255436, 38.2853475)),
    ("formats/movebank/fisher_dots.csv", None, 1, 750, "Ricky T", "2010-02-09 17:01:23", (-73.9042594, 42.8418856)),
    ("formats/movebank/stork_argos_dots.csv.gz", None, 1, 3169, "Prinzesschen", "1994-08-12 04:14:24", (12.08, 52.126)),
    ("formats/lotek/lotek.CSV", None, 4, 14, "WHI-29", "2018-10-01 07:00:29", (-114.8124914, 48.8839761)),
    ("formats/lotek/lotek_from_collar.csv", None, 1, 12, "100892", "2017-12-19 08:01", (-115.5830383, 51.7535796)),
    ("formats/vectronic/vectronics.csv", None, 1, 21, "17989", "2018-01-29 06:01:02", (-115.80881, 47.2628)),
    ("formats/telonics/telonics.csv", None, 1, 5, "701520A", "2018-07-18 18:01:18", (-113.939043, 47.509673)),
    ("formats/gpx/aircraft_g1000.gpx", None, 1, 442, "1", "2014-03-29 22:50:22", (-111.7177124, 40.2171326)),
    ("formats/sleap/two_flies.analysis.h5", None, 2, 6000, "track_0", 0, (720.713, 232.149)),
    ("formats/sleap/mice.analysis.h5", None, 2, 5559, "track_0", 0, (477.049, 276.195)),
    ("formats/sleap/mice.analysis.csv", None, 2, 5559, "track_0", 0, (477.049, 276.195)),
    ("formats/sleap/mice.analysis.csv", "head", 2, 4912, "track_0", 0, (566.796, 248.926)),
    ("formats/sleap/single_mouse.analysis.h5", None, 1, 17995, "track_0", 108, (120.662, 539.727)),
    ("formats/deeplabcut/single_mouse.csv", "nose", 1, 97, "1", 0, (280.451, 328.912)),
    ("formats/deeplabcut/two_mice.csv", "snout", 2, 54, "individual1", 0, (1076.505, 713.462)),
    ("formats/deeplabcut/single_mouse_table.h5", "Nose", 1, 451, "1", 0, (225.902, 253.360)),
    ("formats/deeplabcut/two_mice_fixed.h5", None, 2, 185, "mouse_black_tail", 0, (330.465, 339.716)),
    ("formats/idtrackerai/trajectories.h5", None, 8, 4057, "1", 0, (853.333, 173.355)),
    ("formats/idtrackerai/trajectories_csv", None, 8, 4057, "1", 0, (853.333, 173.355)),
    (f"{TREX}0.npz", None, 1, 2823, "0", 0, (46.257, 13.763)),
    ("formats/trex/beetle.csv", None, 1, 19, "1", 0, (9.419, 3.909)),
    ("formats/ethovision/mouse_raw_export.xlsx", None, 1, 8992, "Subject 1", 0, (-18.7118, 19.4994)),
]  # fmt: skip


@pytest.mark.parametrize(("file", "part", "animals", "fixes", "animal", "time", "place"), SAMPLES)
def test_samples(data, tmp_path, file, part, animals, fixes, animal, time, place):
    tracks = wf.read(data / file, part=part)
    assert (len(tracks.ids), len(tracks)) == (animals, fixes)
    time = pd.Timestamp(time).timestamp() if isinstance(time, str) else time
    (row,) = np.flatnonzero((tracks.animal == tracks.ids.index(animal)) & (tracks.time == time))
    found, error = (tracks.degrees, 1e-8) if tracks.projection else (tracks.xy, 6e-4)
    assert found[row] == pytest.approx(place, abs=error)
    assert tracks.y_down == any(tool in file for tool in ("sleap", "deeplabcut", "idtracker", "trex"))
    assert not any("Windows" in note for note in tracks.notes)
    if fixes < 10_000:
        tracks.to_csv(tmp_path / "out.csv")
        assert_same(wf.read(tmp_path / "out.csv"), tracks)


def assert_same(found, expected):
    assert (found.ids, found.y_down, found.projection) == (expected.ids, expected.y_down, expected.projection)
    assert found.clock == expected.clock or expected.clock == "rows"
    assert len(found.columns) == len(expected.columns)
    np.testing.assert_array_equal(found.animal, expected.animal)
    np.testing.assert_allclose(found.time, expected.time, atol=1e-6, rtol=0)
    np.testing.assert_allclose(found.xy, expected.xy, atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    "case", ["missing_covariate", "date_only_several_a_day", "dateline_crossing", "video_zero_steps"]
)
def test_exports_read_back(tmp_path, case):
    tracks = wf.read(CASES / f"{case}.csv")
    tracks.to_csv(tmp_path / "out.csv")
    for export in (tmp_path / "out.csv", tracks.to_frame(), tracks.to_xarray()):
        assert_same(wf.read(export), tracks)


def test_trackers_scores_and_frame_rates(data):
    file = data / "formats/deeplabcut/single_mouse.csv"
    raw = pd.read_csv(file, header=[1, 2], index_col=0)
    reads = [wf.read(file, part=part, min_confidence=0.9, fps=25) for part in raw.columns.levels[0]]
    assert sum(tracks.dropped.get("low confidence", 0) for tracks in reads) == 10
    assert reads[0].schedule.interval == pytest.approx(0.04)
    locusts = wf.read([data / f"{TREX}{i}.npz" for i in range(5)], fps=5)
    assert locusts.ids == tuple("01234")
    assert np.bincount(locusts.animal).tolist() == [2823, 2829, 2828, 2836, 2845]
    assert (locusts.time.max(), locusts.unit) == (2844 / 5, "cm")
    head, pose = (wf.read(data / f"{TREX}0.npz", part=part).xy[0] for part in ("head", "pose0"))
    assert np.hypot(*(head - pose)) < 1
    assert wf.read(data / "formats/idtrackerai/trajectories_csv").schedule.interval == pytest.approx(1 / 28)


def test_the_goats_keep_their_events_and_lose_their_spike(data):
    assert len(set(wf.read(data / "gps/herd.csv.gz").columns["event"])) == 21
    file = data / "gps/herd16_raw.csv.gz"
    assert "2015-09-10T07:00:24Z" in [jump["time"] for jump in wf.inspect(wf.read(file))["worst_jumps"][:2]]
    assert wf.read(file, max_speed=50).dropped["too fast"] == 1


@pytest.fixture
def clean():
    return pd.read_csv(CASES / "clean.csv", parse_dates=["timestamp"])


def test_workbooks_parquet_and_misnamed_files(tmp_path, clean):
    expected = wf.read(CASES / "clean.csv")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"about": ["roe deer"]}).to_excel(book, sheet_name="Notes")
        for name, rows in clean.groupby("id"):
            rows.to_excel(book, sheet_name=name, startrow=2, startcol=1, index=False)
    parted = clean.assign(date=clean["timestamp"].dt.date, time=clean.pop("timestamp").dt.time)
    parted.to_excel(tmp_path / "b.xlsx", index=False)
    parted.to_parquet(tmp_path / "c.parquet")
    expected.to_frame().set_index("time")[["id", "lon", "lat"]].to_parquet(tmp_path / "d.parquet")
    (tmp_path / "e.csv").write_bytes(gzip.compress((CASES / "clean.csv").read_bytes()))
    for file in tmp_path.iterdir():
        assert_same(wf.read(file), expected)
    assert wf.read(tmp_path / "a.xlsx", sheet="sorrel").ids == ("Sorrel",)


def test_geopandas_and_polars(tmp_path, clean):
    geopandas, polars = pytest.importorskip("geopandas"), pytest.importorskip("polars")
    expected = wf.read(clean)
    for frame in (polars.from_pandas(clean), polars.scan_csv(CASES / "clean.csv")):
        assert_same(wf.read(frame), expected)
    points = geopandas.GeoDataFrame(
        clean, geometry=geopandas.points_from_xy(clean.pop("lon"), clean.pop("lat")), crs=4326
    )
    points.to_parquet(tmp_path / "points.parquet")
    for source in (points, points.to_crs(3857), tmp_path / "points.parquet"):
        assert_same(wf.read(source), expected)
    grid = wf.read(points.to_crs(32632))
    assert grid.xy[0] == pytest.approx(pyproj.Proj(32632)(11.412, 47.903))
    assert (grid.unit, grid.projection) == ("m", None)


POSES = np.random.default_rng(0).uniform(1, 500, (5, 2, 3, 2)).round(2)  # frame, animal, part, xy
PARTS = ["nose", "thorax", "tail"]


def assert_poses(tracks, part=1, ids=("a", "b")):
    assert (tracks.ids, tracks.y_down) == (ids, True)
    np.testing.assert_array_equal(tracks.xy, POSES[:, :, part].swapaxes(0, 1).reshape(-1, 2))


@pytest.mark.parametrize("ending", ["s", ""])
def test_a_movement_dataset(ending):
    dims = ("time", f"individual{ending}", f"keypoint{ending}", "space")
    poses = xr.Dataset(
        {"position": (dims, POSES), "confidence": (dims[:3], np.ones((5, 2, 3)))},
        dict(zip(dims, [np.arange(5) / 10, ["a", "b"], PARTS, ["x", "y"]], strict=True)),
        {"fps": 10, "time_unit": "seconds"},
    ).transpose("time", "space", ...)
    assert_poses(tracks := wf.read(poses, min_confidence=0.5))
    assert (tracks.time[1], tracks.time_unit) == (0.1, "s")
    assert_poses(wf.read(poses, part="tail"), 2)
    assert_poses(wf.read(poses["position"].sel({dims[2]: "nose"})), 0)


def test_sleap_files_that_name_their_axes_or_have_a_row_per_point(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["tracks"], file["track_names"], file["node_names"] = POSES, ["a", "b"], PARTS
        file["tracks"].attrs["dims"] = json.dumps(["frame", "track", "node", "xy"])
    assert_poses(wf.read(tmp_path / "a.h5"))
    index = pd.MultiIndex.from_product([range(5), list("ab"), PARTS], names=["frame_idx", "track", "node"])
    assert_poses(wf.read(pd.DataFrame(POSES.reshape(-1, 2), index, ["x", "y"])))


def test_deeplabcut_in_memory_and_its_landmarks(tmp_path):
    columns = pd.MultiIndex.from_product(
        [["net"], list("ab"), PARTS, list("xy")], names=["scorer", "individuals", "bodyparts", "coords"]
    )
    frame = pd.DataFrame(POSES.reshape(5, -1), columns=columns)
    frame["net", "single", "centre", "x"] = frame["net", "single", "centre", "y"] = 9.0
    frame.to_csv(tmp_path / "a.csv")
    frame.to_excel(tmp_path / "a.xlsx")
    for source in (frame, tmp_path / "a.csv", tmp_path / "a.xlsx"):
        assert_poses(wf.read(source))


def test_idtrackers_tidy_table():
    index = pd.MultiIndex.from_product([range(5), range(2)], names=["frame", "individual"])
    tidy = pd.DataFrame(POSES[:, :, 1].reshape(-1, 2), index, ["x", "y"]).reset_index()
    assert_poses(wf.read(tidy.assign(time=tidy["frame"] / 28, probability=1)), ids=("0", "1"))


def test_ethovisions_text_export(tmp_path):
    lines = [
        '"Number of header lines:";"5";', '"Subject name";"Rat 4";', '"";',
        '"Trial time";"Recording time";"X center";"Y center";"Area";', '"s";"s";"mm";"mm";"mm²";',
        "0;0;0;0;3;", '0,04;0,04;"-";"-";"-";', "0,08;0,08;-1,5;2,25;3,5;",
    ]  # fmt: skip
    (tmp_path / "track.txt").write_text("\r\n".join(lines), "utf-16", newline="")
    tracks = wf.read(tmp_path / "track.txt")
    assert (tracks.ids, tracks.unit, tracks.y_down, tracks.time.tolist()) == (
        ("Rat 4",),
        "mm",
        False,
        [0, 0.08],
    )
    assert (tracks.xy.tolist(), tracks.columns["Area"].tolist()) == ([[0, 0], [-1.5, 2.25]], [3, 3.5])


def test_gpx_tracks_are_animals_and_waypoints_are_not_fixes(tmp_path):
    point = (
        '<trkpt lat="50" lon="{0}"><time>2020-01-01T0{0}:00:00Z</time><name>p</name><hdop>2</hdop></trkpt>'
    )
    tracks = "".join(
        f"<trk><name>{name}</name><trkseg>{point.format(1)}</trkseg><trkseg>{point.format(2)}</trkseg></trk>"
        for name in ("B", "A")
    )
    (tmp_path / "a.gpx").write_text(f'<gpx xmlns="urn:gpx"><wpt lat="1" lon="1"/>{tracks}</gpx>')
    found = wf.read(tmp_path / "a.gpx")
    assert (found.ids, found.degrees[:, 0].round(6).tolist()) == (("A", "B"), [1, 2, 1, 2])
    assert found.columns["hdop"].tolist() == [2] * 4
    (tmp_path / "a.gpx").write_text('<?xml version="1.0" encoding="none"?><gpx/>')
    with pytest.raises(wf.InputError, match="unknown encoding"):
        wf.read(tmp_path / "a.gpx")


def test_files_without_ids_are_named_by_file_and_a_folders_side_files_are_passed_over(tmp_path, clean):
    for name, rows in clean.groupby("id"):
        rows.drop(columns="id").to_csv(tmp_path / f"{name}.csv", index=False)
    (tmp_path / "notes.txt").write_text("Roe deer, spring.\n")
    (tmp_path / "~$lock.xlsx").write_text("?")
    assert_same(tracks := wf.read(tmp_path), wf.read(clean))
    assert "notes.txt" in tracks.notes[0]
    with pytest.raises(wf.InputError, match=r"notes\.txt.*no coordinates"):
        wf.read([tmp_path / "Sorrel.csv", tmp_path / "notes.txt"])


def test_downloads_join_up_but_trials_stay_apart(tmp_path, clean):
    joined = wf.read([clean[:10], clean[6:]])
    assert_same(joined, wf.read(clean))
    assert joined.dropped == {"repeated row": 4}
    for trial in ("one", "two"):
        (tmp_path / trial).mkdir()
        shutil.copy(CASES / "video_zero_steps.csv", tmp_path / trial / "tracks.csv")
    assert wf.read(tmp_path).ids == ("one/tracks/1", "one/tracks/2", "two/tracks/1", "two/tracks/2")
    with pytest.raises(wf.InputError, match="different coordinates"):
        wf.read([CASES / "clean.csv", CASES / "video_zero_steps.csv"])


def test_the_command_line_takes_several_files_and_guards_a_folders(tmp_path):
    def run(*words):
        return subprocess.run([sys.executable, "-m", "wayfare", *words], capture_output=True, text=True)

    shown = run(
        "inspect", CASES / "clean.csv", CASES / "bursts_and_a_year_gap.csv", "--max-speed", "9"
    ).stdout
    assert "3: Bracken, Rowan, Sorrel" in shown
    assert [line.split()[1] for line in shown.splitlines() if line.startswith("Rowan")] == ["20"]
    shutil.copy(CASES / "clean.csv", tmp_path)
    refused = run("fit", tmp_path, "--model", "colony", "--out", tmp_path / "clean.csv")
    assert (refused.returncode, "also an input" in refused.stderr) == (2, True)


@pytest.mark.parametrize("protocol", range(6))
def test_plain_lists_match_what_was_pickled(protocol):
    names = [("net", "Nose", "x"), ("net", "Näse", "y"), ("a", "b", "c", "d"), (1, None)]
    assert plain_lists(pickle.dumps(names, protocol)) == [list(name) for name in names]


def test_nothing_is_unpickled(tmp_path):
    class Touch:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["df/table"] = np.zeros(2, [("index", int), ("values_block_0", float, 3)])
        file["df"].attrs["pandas_type"] = "frame_table"
        file["df/table"].attrs["values_block_0_kind"] = np.bytes_(pickle.dumps([Touch()], 0))
    np.savez(tmp_path / "b.npz", frame=np.array([Touch()]))
    np.save(tmp_path / "c.npy", np.array([Touch()]))
    for name in ("a.h5", "b.npz", "c.npy"):
        with pytest.raises(wf.InputError, match="pickle"):
            wf.read(tmp_path / name)
    assert not (tmp_path / "ran").exists()


def test_deeplabcut_loses_no_animal_with_its_row_of_individuals(tmp_path):
    (tmp_path / "a.csv").write_text(
        "scorer,s,s,s,s\nbodyparts,nose,nose,nose,nose\ncoords,x,y,x,y\n0,1,2,3,4\n"
    )
    with pytest.raises(wf.InputError, match="individuals"):
        wf.read(tmp_path / "a.csv")
