import gzip
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from helpers import fit

import wayfare as wf

CASES = Path(__file__).parent / "cases"
CLEAN = "id,time,x,y\n007,0,1.5,2\n007,1,1.5,2\n007,2,1203.25,-4\n7,0,0,0\n7,1,1,1\n"


@pytest.fixture
def read_text(tmp_path):
    def read(text, **options):
        (tmp_path / "fixes.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return wf.read(tmp_path / "fixes.csv", **options)

    return read


@pytest.mark.parametrize(
    "case", json.loads((CASES / "expected.json").read_bytes()), ids=lambda case: case["file"]
)
def test_cases(case):
    if case["outcome"] == "refuses":
        with pytest.raises(wf.InputError, match=case["message_names"]):
            wf.read(CASES / case["file"])
        return
    facts = wf.inspect(wf.read(CASES / case["file"]))
    facts["dropped"] = sum(facts["dropped"].values())
    assert {key: facts[key] for key in case.keys() & facts.keys()} == {
        key: case[key] for key in case.keys() & facts.keys()
    }
    assert facts["max_step"] == pytest.approx(case.get("max_step_m", facts["max_step"]), rel=1e-3)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " "),
        CLEAN.encode("utf-16"),
        CLEAN.replace("007,1", "007\0,1"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("y\n", "y\n,s,mm,mm\n") + "Total,,1207.25,1\n",
        CLEAN.replace("\n7,0", "\nid,time,x,y\n7,0"),
        CLEAN.replace("-4", "(4)").replace("007,1", "007,１"),  # noqa: RUF001
        CLEAN.replace("-4\n", "-4,,,\n"),
        CLEAN.replace(",", " , "),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("1203.25", '"1,203.25"'),
        CLEAN.replace("\n", ",\n"),
        "Ants, day 1\n\n" + CLEAN.replace("\n", "\n\n") + ",,,\n",
        CLEAN.replace("id,time,x,y", "Animal ID,Time (s),X [mm],Y [mm]"),
    ],
)
def test_files_as_people_save_them_read_like_the_clean_one(read_text, text):
    found = read_text(text)
    assert found.ids == ("007", "7")
    assert found.xy.tolist() == [[1.5, 2], [1.5, 2], [1203.25, -4], [0, 0], [1, 1]]
    assert found.time.tolist() == [0, 1, 2, 0, 1]
    assert not found.dropped


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", {}, "empty"),
        ("id,time,x,y\n", {}, "no usable fixes"),
        (CLEAN.replace("007", "Søren").encode("cp1252"), {"encoding": "utf-8"}, "not UTF-8"),
        ("a,b\n1,2\n", {}, "no coordinates"),
        (CLEAN, {"id": "ant"}, "Unknown column 'ant'"),
        (CLEAN, {"x": "x"}, "both"),
        (CLEAN.replace("time", "Upload time"), {}, "--time"),
        ("id,x,x,y\na,1,2,3\n", {}, "could each be x"),
        (CLEAN.replace(".", ","), {}, "Line 2 .* more cells"),
        (CLEAN.replace("007,1", '"007,1'), {}, "quote that opens in line 3"),
        ("id,easting,northing\na,318.000,554.100\n", {}, "decimals or thousands"),
        ("id,easting,northing,utm-zone\na,1,2,32N\na,2,3,33N\n", {}, "UTM zones 32, 33"),
        ("lynx_id,x,y\na,1,2\na,1,2\nb,1,2\nb,1,2\n", {}, "'lynx_id' holds animal IDs"),
        ("Datum,x,y\n2020-01-01,1,2\n", {}, "--time"),
        (CLEAN, {"part": "nose"}, "no body parts"),
        (CLEAN, {"min_confidence": 0.5}, "no confidence"),
        (CLEAN, {"fps": 0}, "positive"),
        ('id,x,y\na,"1,203",2\n', {}, "decimals or thousands"),
        ("id,time,x,y\na,0,east,1\n", {}, "'east' in line 2"),
        (CLEAN, {"arena": shapely.box(0, -5, 10, 5)}, "far outside the arena.*'007' at 1203.25, -4"),
        ("id,x,y\na,9,9\n", {"outside": (9, 9)}, "Every fix"),
    ],
)
def test_bad_files_are_refused_with_the_cause(read_text, text, options, cause):
    with pytest.raises(wf.InputError, match=cause):
        read_text(text, **options)


def test_an_unreadable_cell_costs_its_row_and_is_named(read_text):
    tracks = read_text(CLEAN + "7,2,oops,3\n")
    assert tracks.dropped == {"unreadable coordinates": 1}
    assert "'oops' in line 7" in tracks.notes[0]


def test_gzip_a_frame_and_shuffled_rows_give_the_same_tracks(tmp_path, small):
    small.to_csv(tmp_path / "fixes.csv.gz")
    assert gzip.decompress((tmp_path / "fixes.csv.gz").read_bytes()).startswith(b"id,time,x,y\n")
    expected = wf.read(small.to_frame(), outside=small.outside)
    for source in (tmp_path / "fixes.csv.gz", small.to_frame().sample(frac=1, random_state=0)):
        found = wf.read(source, outside=small.outside)
        assert found.ids == expected.ids
        np.testing.assert_allclose(found.xy, expected.xy, rtol=1e-12)
    assert (~expected.inside).sum() == (~small.inside).sum() > 0


def test_a_frame_keeps_its_named_index_and_its_categories():
    frame = pd.DataFrame({"id": "a", "t": [1, 0], "x": 0, "y": 0, "caste": pd.Categorical([1, 2], [3, 2, 1])})
    for source in (frame.set_index(["id", "t"]), frame.set_index("id", drop=False)):
        tracks = wf.read(source)
        assert (tracks.ids, tracks.time.tolist()) == (("a",), [0, 1])
        assert tracks.columns["caste"].categories.tolist() == tracks.columns["caste"].tolist() == ["2", "1"]


def test_a_forgotten_outside_marker_is_pointed_out(small):
    assert "--outside -43,0" in " ".join(wf.inspect(wf.read(small.to_frame()))["notes"])
    assert not wf.inspect(small)["notes"]


def test_ids_that_look_like_formulas_are_written_as_text_and_read_back(tmp_path):
    ids = ["'=x", "-3", "=1+1", "@a", "NA"]
    wf.Tracks(ids=tuple(ids), animal=np.arange(5), time=np.zeros(5), xy=np.ones((5, 2))).to_csv(
        tmp_path / "out.csv"
    )
    assert not any(line[0] in "=+-@" for line in (tmp_path / "out.csv").read_text().splitlines())
    assert list(wf.read(tmp_path / "out.csv").ids) == ids


def steps_of(times, x, **options):
    return wf.Transitions().steps(wf.read(pd.DataFrame({"time": times, "x": x, "y": 0.0}), **options))


def test_no_step_spans_a_missed_fix_and_a_long_gap_ends_the_burst():
    steps = steps_of([0, 10, 20.5, 30, 70, 80, 130, 140, 145, 155], 1.0, interval=10)
    assert steps.state.tolist() == [-1, 0, 0, 0, -1, 0, -1, 0, -1, 0]
    assert steps.view.dwell[steps.state == 0].tolist() == [1, 2, 3, 8, 1, 1]
    assert wf.inspect(steps.tracks)["bursts"] == 3


def test_a_rest_ends_if_the_animal_moved_while_fixes_were_missed():
    steps = steps_of([0, 1, 2, 4, 5, 6, 7], [0.0, 0, 0, 5, 5, 6, 7])
    assert steps.view.dwell[steps.state >= 0].tolist() == [1, 2, 1, 1, 2]


def test_a_rounded_frame_clock_keeps_one_burst():
    schedule = steps_of((np.arange(3000) / 30).round(3), 0.0).schedule
    assert schedule.interval == pytest.approx(1 / 30, rel=1e-4)
    assert schedule.tick.tolist() == list(range(3000))
    assert schedule.follows[1:].all()


def test_dates_without_times_are_steps_per_fix():
    dates = ["2020-06-03"] * 3 + ["2020-06-04", "2020-06-07"]
    tracks = wf.read(pd.DataFrame({"date": dates, "x": range(5), "y": 0}))
    assert tracks.schedule.follows.tolist() == [False, True, True, True, False]
    assert tracks.time_unit == "fix"
    assert "from 1 to 3" in " ".join(wf.inspect(tracks)["notes"])
    with pytest.raises(wf.InputError, match="simultaneous"):
        fit(wf.preset("colony"), tracks)


def test_a_missing_covariate_costs_its_step_and_is_never_filled_in(small):
    frame = small.to_frame().assign(heat=np.where(small.animal == 2, np.nan, np.sin(small.time)))
    result = fit(wf.Transitions([wf.Column("heat")]), wf.read(frame, outside=small.outside))
    without = fit(wf.Transitions([wf.Column("heat")]), wf.read(frame.dropna(), outside=small.outside))
    assert result.counts == without.counts
    assert "leaves out" in result.notes[0]


@pytest.mark.parametrize(("stray", "names"), [(10.05, ("a", "b")), (14, ("elsewhere", "a", "b"))])
def test_only_a_fix_well_clear_of_all_zones_makes_a_zone_of_elsewhere(stray, names):
    zones = {"a": shapely.box(0, -1, 5, 1), "b": shapely.box(5, -1, 10, 1)}
    assert steps_of([0, 1, 2], [1, 7, stray], zones=zones).scene.zone_names == names


def test_the_deer(data):
    tracks = wf.read(data / "deer/collars.csv")
    rows = pd.read_csv(data / "deer/collars.csv").sort_values(["Collar.ID", "Acq..Time..UTC."], kind="stable")
    np.testing.assert_allclose(tracks.degrees, rows[["Longitude.deg.", "Latitude.deg."]], atol=1e-8, rtol=0)
    assert (tracks.clock, tracks.source_columns["date"]) == ("dates", "Acq..Time..UTC.")
    facts = wf.inspect(tracks)
    assert (facts["fixes"], len(facts["animals"]), facts["first_time"]) == (8853, 6, "2021-01-29T00:00:00Z")
