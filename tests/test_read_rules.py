"""Columns, numbers, times, dropped rows, degrees and thinning."""

# ruff: noqa: F401, F811  (a fixture is imported)

import io

import numpy as np
import pandas as pd
import pyproj
import pytest
import shapely
from test_read import CASES, read_text

import wayfare as wf
from wayfare.tracks.formats.unpacking import BLOCK
from wayfare.tracks.projection import centred_on, project
from wayfare.tracks.writing import write_csv

EARTH = pyproj.Geod(ellps="WGS84")
MOMENT = "2023-05-14T18:30:00Z"


def first_time(tracks):
    return wf.inspect(tracks)["first_time"]


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("timestamp", "2023-05-14T20:30:00+02:00"),
        ("timestamp", "20230514T183000Z"),
        ("timestamp", "2023-05-14 20:30 GMT+2"),
        ("timestamp", "2023-05-14 20:30:00 CEST"),
        ("timestamp", "2023-05-14 18:30:00 UTC"),
        ("timestamp", '"Sunday, May 14th, 2023 6:30\u202fp.m."'),
        ("timestamp", "14-May-23 18:30"),
        ("timestamp", "14.05.23 18:30"),
        ("timestamp", "1684089000"),
        ("timestamp", "1684089000000"),
        ("GMT Time", "45060.7708333"),
        ("Time (UTC-7)", "2023-05-14 11:30"),
        ("date,time", "45060,0.7708333"),
        ("date,time", "20230514,6:30\xa0PM"),
        ("date,time", "2023-05-14 00:00:00,1899-12-31 18:30:00"),
        ("LMT_Date,LMT_Time,UTC_Date,UTC_Time", "5/15/2023,1:30:00,5/14/2023,18:30:00"),
        ("upload_time,local_time,FIX-TIME", "2023-06-01 00:01,2023-05-14 20:30,2023-05-14 18:30"),
        ("Year,Julianday,Hour,Minute,FixTime", "23,134,18,30,45"),
        ("year,month,day,hour,minute", "2023,5,14,18,30"),
        ("Date,Hour,Minute", "2023-05-14,18,30"),
    ],
)
def test_ways_to_write_a_moment(read_text, header, cells):
    assert first_time(read_text(f"id,{header},lon,lat\na,{cells},10,50\n")) == MOMENT


def dated(times, **options):
    return wf.read(pd.DataFrame({"time": times, "x": np.arange(len(times)) * 500.0, "y": 0}), **options)


@pytest.mark.parametrize(
    ("times", "options", "cause"),
    [
        (["03/04/2022", "31/02/2022"], {}, "ambiguous day/month"),
        (["13/04/2022", "04/14/2022"], {}, "ambiguous day/month"),
        (["03/04/2022", "13/04/2022"], {"day_first": False}, "contradicts"),
        (["23/05/14", "23/05/15"], {}, "year first"),
        (["05:00.0", "06:00.0"], {}, "Cannot read the time"),
        (["23:00:00", "01:00:00"], {}, "pass midnight"),
        (["2023-05-14 01:00"], {"timezone": "Europe/Olso"}, "Europe/Oslo"),
    ],
)
def test_doubtful_times_are_refused(times, options, cause):
    with pytest.raises(wf.InputError, match=cause):
        dated(times, **options)


@pytest.mark.parametrize("order", [1, -1])
def test_a_zone_places_the_repeated_hour_by_row_order(order):
    utc = pd.date_range("2023-10-28 23:00", periods=9, freq="30min", tz="UTC")
    local = utc.tz_convert("Europe/Oslo").strftime("%Y-%m-%d %H:%M")
    tracks = dated(local[::order], timezone="Europe/Oslo")
    assert tracks.to_frame()["time"].tolist() == utc.tolist()
    assert (np.diff(tracks.xy[:, 0]) == 500 * order).all()


def test_local_times_that_cannot_be_placed_are_counted():
    tracks = dated(["2023-03-26 01:30", "2023-03-26 02:30", "2023-10-29 02:30"], timezone="Europe/Oslo")
    assert (first_time(tracks), tracks.dropped) == (
        "2023-03-26T00:30:00Z",
        {"local time that clocks skip or repeat": 2},
    )


def test_midnights_are_times_unless_the_animal_is_in_several_places_at_each():
    days = ["2020-06-03", "2020-06-04", "2020-06-05"]
    assert dated(days).clock == "dates"
    assert dated([f"{day} 00:00:00" for day in days]).schedule.interval == 86400
    twice = dated([f"{day} 00:00:00" for day in days * 2])
    assert (twice.clock, len(twice)) == ("dates", 6)


def test_a_numeric_clock_that_restarts_each_day_is_refused(read_text):
    with pytest.raises(wf.InputError, match="start again"):
        read_text("date,time,x,y\n2020-01-01,6,500,0\n2020-01-01,18,501,0\n2020-01-02,7,502,0\n")


@pytest.mark.parametrize(
    ("rows", "x"),
    [
        ("318.000;5.541.000 318.011;5.540.999", [318000, 318011]),
        ("318.000;12,5 318.011;13", [318000, 318011]),
        ("998;1 1.003;2", [998, 1003]),
        ("317990;1 318.000;2 318011;3", [317990, 318000, 318011]),
        ("158.738;41.714 199;0", [158.738, 199]),
        ("158,738;41,714 158,739;41,715", [158.738, 158.739]),
        ("914,435;1,5 919.600;2,5", [914.435, 919.6]),
        ("1.203,5;1 1'204,5;2", [1203.5, 1204.5]),
    ],
)
def test_decimals_and_thousands(read_text, rows, x):
    assert read_text("x;y\n" + rows.replace(" ", "\n")).xy[:, 0].tolist() == x


def test_a_point_that_could_group_thousands_is_never_passed_over(read_text):
    text = "x;y\n318.000;541.000\n318.011;540.999\n"
    with pytest.raises(wf.InputError, match=r"'318.000' could part decimals or thousands"):
        read_text(text)
    assert read_text(text, decimal=",").xy[0].tolist() == [318000, 541000]
    assert read_text("x;y;depth\n318.000;541.000;1.5\n318.011;540.999;2.5\n").xy[0].tolist() == [318, 541]
    assert "--decimal ," in read_text(text.replace(";", ",")).notes[0]


def test_a_quote_may_follow_a_space(read_text):
    tracks = read_text('x, y, id\n1, 2, "a, ""b"""\n3, 4, "c"\n')
    assert (tracks.ids, tracks.xy.tolist()) == (('a, "b"', "c"), [[1, 2], [3, 4]])


def test_times_of_day_without_colons_need_no_leading_zero(read_text):
    tracks = read_text("date,time,x,y\n2023-05-14,1830,500,0\n2023-05-14,1900,501,0\n")
    assert (first_time(tracks), np.diff(tracks.time).item()) == (MOMENT, 1800)


def test_degrees_with_minutes_and_compass_letters(read_text):
    tracks = read_text("lon;lat\n10°30'W;50,25 S\n-10,5;S 50°15'00''\n")
    np.testing.assert_allclose(tracks.degrees, [[-10.5, -50.25]] * 2)


@pytest.mark.parametrize(
    ("columns", "ids"),
    [
        ({"tag_local_identifier": "t", "individual_id": 5, "individual_local_identifier": "a"}, ("a",)),
        ({"CollarID": [1, 2, 2], "AnimalID": ["Ada", "N/A", "N/A"]}, ("2", "Ada")),
        ({"id": [1, 2, 3], "Tag": "t"}, ("t",)),
        ({"collar": 1, "Deer ID": "d"}, ("d",)),
        ({"id": pd.Categorical(["007", "7", "7"])}, ("007", "7")),
    ],
)
def test_the_animal_is_preferred_to_the_tag(columns, ids):
    assert wf.read(pd.DataFrame({"t": range(3), "x": 0, "y": 0} | columns)).ids == ids


def test_each_reason_to_drop_a_row_is_counted(read_text):
    rows = ["a,0,1,1,,,", "a,0,1,1,,,", "a,0,1,2,,,", "a,1,1,1,FALSE,,", "a,2,1,1,true,true,", ",3,1,1,,,"]
    rows += ["a,4,,1,,,", "a,,1,1,,,", "a,5,0,0,,,", "a,6,999,1,,,", "a,7,1,1,true,true,true", "a,8,1,1,,,,4"]
    tracks = read_text(
        "\n".join(["id,t,lon,lat,visible,algorithm.marked.outlier,manually.marked.valid", *rows])
    )
    assert tracks.time.tolist() == [0, 7]
    assert tracks.dropped == dict.fromkeys(
        [
            "repeated row", "repeated time", "marked invisible", "marked as an outlier", "blank ID",
            "empty coordinates", "empty time", "no fix (0, 0)", "unreadable coordinates",
            "more cells than the header",
        ],
        1,
    )  # fmt: skip


def test_among_dates_only_a_row_repeated_in_every_column_goes(read_text):
    tracks = read_text("date,x,y,dop\n" + "".join(f"2020-06-03,500,500,{dop}\n" for dop in (1, 2, 1)))
    assert (tracks.columns["dop"].tolist(), tracks.dropped) == ([1, 2], {"repeated row": 1})


def test_line_numbers_count_titles_empty_lines_and_quoted_line_ends(read_text):
    tracks = read_text('Title\nt,x,y,note\n0,1,1,"two\nlines"\n\n1,oops,1,\n2,1,1,\n3,1,1,\n')
    assert "'oops' in line 6" in tracks.notes[0]


def test_windows_text_and_true_or_false_covariates(read_text):
    text = "id,x,y,wet\n" + "a,1,1,TRUE\n" * 9000 + "Søren,1,1,false\n"
    for encoding in ("utf-8", "cp1252"):
        tracks = read_text(text.encode(encoding))
        assert (tracks.ids, tracks.columns["wet"][:2].tolist()) == (("Søren", "a"), [0, 1])
    assert read_text("id,x,y\nМиша,1,1\n".encode("cp1251"), encoding="cp1251").ids == ("Миша",)  # noqa: RUF001


def test_degrees_under_x_and_y_wait_for_a_flag_but_an_arena_does_not():
    frame = pd.read_csv(CASES / "clean.csv").rename(columns={"lon": "x", "lat": "y"})
    with pytest.raises(wf.InputError, match="--degrees or --planar"):
        wf.read(frame)
    assert np.nanmax(wf.read(frame, degrees=True).distance) == pytest.approx(508.52, abs=0.01)
    assert wf.read(frame, degrees=False).xy[0].tolist() == [11.412, 47.903]
    arena = frame.assign(x=np.arange(16.0) * 3, y=20.0)
    assert wf.read(arena).xy[:, 0].tolist() == arena["x"].tolist()


def test_steps_and_turns_are_true_across_an_ocean():
    rng = np.random.default_rng(0)
    lengths, turns = rng.uniform(1e5, 5e5, 70), rng.normal(0, 0.3, 70)
    places, heading = [(170.0, -50.0)], 90.0
    for length, turn in zip(lengths, turns, strict=True):
        lon, lat, back = EARTH.fwd(*places[-1], heading - np.degrees(turn), length)
        places.append((lon % 360, lat))
        heading = back + 180
    tracks = wf.read(pd.DataFrame(places, columns=["lon", "lat"]))
    np.testing.assert_allclose(tracks.distance[1:], lengths, rtol=1e-7)
    np.testing.assert_allclose(tracks.turn[2:], turns[1:], atol=1e-7)
    on_map = np.diff(tracks.xy, axis=0) @ [1, 1j]
    assert np.abs(np.abs(on_map) / lengths - 1).max() > 0.1
    np.testing.assert_allclose(
        tracks.displacement[1:] @ [1, 1j], on_map / np.abs(on_map) * lengths, rtol=1e-7
    )


@pytest.mark.parametrize(
    ("centre", "spread"), [((10, 50), 0.1), ((180, -40), 3), ((0, 89), 0.3), ((90, 0), 80)]
)
def test_the_fast_projection_matches_proj(centre, spread):
    degrees = (centre + np.random.default_rng(1).uniform(-1, 1, (150_000, 2)) * [2 * spread, spread]).repeat(
        2, 0
    )
    degrees[:, 0] = (degrees[:, 0] + 180) % 360 - 180
    projection = centred_on(degrees)
    xy = project(degrees.copy(), projection, in_place=True)
    assert (xy[::2] == xy[1::2]).all()
    np.testing.assert_allclose(xy[::20].T, pyproj.Proj(projection)(*degrees[::20].T), atol=1e-4, rtol=0)


def line(times, x, **options):
    return wf.read(pd.DataFrame({"t": times, "x": x, "y": 0.0}), **options)


@pytest.mark.parametrize("wrong", [[0], [29], [7], [7, 8, 9], [0, 1], [3, 5, 20], range(10, 20)])
def test_the_speed_filter_drops_the_wrong_fixes_and_no_others(wrong):
    x = np.arange(30.0)
    x[list(wrong)] += 1000
    tracks = line(np.arange(30), x, max_speed=2)
    assert tracks.time.tolist() == [t for t in range(30) if t not in wrong]
    assert tracks.dropped == {"too fast": len(wrong)}


@pytest.mark.parametrize("seed", range(10))
def test_no_step_is_too_fast_after_the_filter(seed):
    rng = np.random.default_rng(seed)
    tracks = line(rng.exponential(1, 300).cumsum(), rng.standard_cauchy(300).cumsum(), max_speed=3)
    assert 0 < (tracks.distance[1:] / np.diff(tracks.time)).max() <= 3


def test_inspect_shows_each_animal_and_points_to_a_spike():
    x = np.arange(12.0)
    x[4] = 900
    facts = wf.inspect(line([0, 1, 2, 3, 4, 5, 7, 8, 9, 30, 31, 32], x))
    own = facts["per_animal"]["1"]
    assert [own[key] for key in ("last_time", "interval", "gaps", "longest_interval", "bursts")] == [
        32,
        1,
        2,
        21,
        2,
    ]
    assert [jump["time"] for jump in facts["worst_jumps"]] == [4, 5]


def test_resampling_keeps_real_fixes_on_a_shared_beat():
    rng = np.random.default_rng(2)
    hours = {
        "a": np.arange(48),
        "late": np.arange(3, 48),
        "half past": np.arange(48) + 0.5,
        "odd": np.arange(1, 48, 2),
    }
    frame = pd.concat(
        pd.DataFrame({"id": name, "t": 3600 * t + rng.uniform(-60, 60, len(t))}) for name, t in hours.items()
    )
    frame = frame.assign(x=frame["t"], y=0)
    tracks = wf.read(frame, time_unit="s", resample="4h")
    assert (tracks.xy[:, 0] == tracks.time).all()
    assert tracks.schedule.interval == 4 * 3600
    assert tracks.schedule.follows.sum() == len(tracks) - 4 >= 43
    assert tracks.dropped == {"resampled": len(frame) - len(tracks)}
    a, late = (tracks.time[tracks.animal == tracks.ids.index(name)] for name in ("a", "late"))
    np.testing.assert_allclose(a[1:], late, atol=120)
    for step, cause in (("10min", "make some up"), ("90min", "multiple"), ("soon", "duration")):
        with pytest.raises(wf.InputError, match=cause):
            wf.read(frame, time_unit="s", resample=step)


def test_scale_carries_the_arena_and_the_marker_and_y_down_mirrors_turns():
    frame = pd.DataFrame({"frame": range(4), "x": [0, 10, 10, -1], "y": [0, 0, 10, -1]})
    tracks = wf.read(frame, fps=25, scale=0.5, y_down=True, arena=shapely.box(0, 0, 10, 10), outside=(-1, -1))
    assert (tracks.time[1], tracks.time_unit, tracks.xy[2].tolist()) == (0.04, "s", [5, 5])
    assert (tracks.arena.polygon.bounds, tracks.outside, tracks.inside[3]) == (
        (0, 0, 5, 5),
        (-0.5, -0.5),
        False,
    )
    assert tracks.turn[2] == -np.pi / 2 == -wf.read(frame).turn[2]


def test_write_csv_leaves_numbers_and_the_frame_alone(tmp_path):
    frame = pd.DataFrame(
        {"=a": ["=1", None], "b": [-1.5, 2], "c": pd.Categorical(["@x", "y"]), "d": ["-x", 3]}
    )
    write_csv(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text().split() == ["'=a,b,c,d", "'=1,-1.5,'@x,'-x", ",2,y,3"]
    assert frame["=a"][0] == "=1"


def test_the_largest_float_is_no_position(read_text):
    assert read_text("x,y\n1,1\n3.4e38,1\n2,1\n").dropped == {"empty coordinates": 1}


@pytest.mark.parametrize(
    "last",
    [
        "",
        "NA,2031-01-01 00:00:00,NA,1,,\n\n,2031-01-01 00:00:00,1,1,1,\n",
        "7,soon,1,1,1,\n",
        "Total,,1,1,1,\n",
        "7,2031-01-01 00:00:00,1,1,1,f\r7,2031-01-02 00:00:00,1,1,1,f",
        '7,2031-01-01 00:00:00,1,1,1,"f"\n',
    ],
)
@pytest.mark.parametrize("continental", [False, True])
def test_a_large_file_reads_like_the_same_cells_in_a_frame(tmp_path, last, continental):
    """Its columns are typed as they are parsed, unless some cell does not fit."""
    rng, n = np.random.default_rng(3), 80_000
    cells = {
        "id": rng.choice(["007", "7", "NA"], n),
        "time": pd.date_range("2020-01-01", periods=n, freq="7min"),
        "x": rng.normal(500, 9, n).round(3),
        "y": rng.normal(500, 9, n),
        "depth": rng.integers(0, 9, n),
        "sex": rng.choice(["f", "m", ""], n),
    }
    text = pd.DataFrame(cells).to_csv(index=False) + last
    (tmp_path / "a.csv").write_text(text.translate(str.maketrans(",.", ";,")) if continental else text)
    assert len(text) > BLOCK
    found = wf.read(tmp_path / "a.csv")
    expected = wf.read(pd.read_csv(io.StringIO(text), dtype="str", keep_default_na=False))
    assert found.ids == ("007", "7", "NA")
    assert (found.ids, found.dropped) == (expected.ids, expected.dropped)
    pd.testing.assert_frame_equal(found.to_frame(), expected.to_frame(), check_exact=True)


@pytest.mark.parametrize(
    ("form", "axes"),
    [
        ("%Y-%m-%dT%H:%M:%SZ", {}),
        ("%d.%m.%Y %H:%M:%S", {"x": "y", "y": "x"}),
        ("%m/%d/%Y %H:%M", {"x": "x", "y": "depth"}),
    ],
)
def test_a_large_file_keeps_its_times_and_each_column(tmp_path, form, axes):
    time = pd.date_range("2020-01-01", periods=60_000, freq="7min", tz="UTC")
    cells = pd.DataFrame(np.random.default_rng(0).normal(500, 9, (len(time), 3)), columns=["y", "depth", "x"])
    cells.assign(time=time.strftime(form)).to_csv(tmp_path / "a.csv", index=False, lineterminator="\r\n")
    assert (tmp_path / "a.csv").stat().st_size > BLOCK
    found = wf.read(tmp_path / "a.csv", **axes)
    assert np.array_equal(found.time, time.as_unit("s").asi8)
    assert np.array_equal(found.xy, cells[list(axes.values()) or ["x", "y"]])
    ((name, column),) = found.columns.items()
    assert np.array_equal(column, cells[name])


def test_animals_of_separate_recordings_are_never_neighbours():
    trial = wf.simulate(
        wf.Transitions(), {"rest->move[intercept]": 0, "move->rest[intercept]": 0}, steps=20, seed=0
    )
    both, model = wf.read([trial.to_frame()] * 2), wf.Transitions([wf.Neighbours("move", radius=50)])
    assert wf.resolve(model, trial).priors
    with pytest.raises(wf.InputError, match="separate recordings"):
        wf.resolve(model, both)
