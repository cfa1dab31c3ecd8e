"""Cutting tracks by date."""

# ruff: noqa: F401, F811  (a fixture is imported)

import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from test_cli import run

import wayfare as wf


@pytest.fixture
def fixes():
    """Two collars, every six hours through May 2021."""
    time = pd.date_range("2021-05-01", "2021-05-31 18:00", freq="6h")
    xy = np.random.default_rng(0).normal(5e5, 300, (2 * len(time), 2))
    return pd.DataFrame(
        {"id": np.repeat(["007", "B"], len(time)), "time": [*time] * 2, "x": xy[:, 0], "y": xy[:, 1]}
    )


def spans(tracks):
    times = tracks.to_frame().groupby("id", observed=True)["time"]
    return {name: (f"{own.min():%d %H}", f"{own.max():%d %H}", len(own)) for name, own in times}


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"start": "2021-05-10", "end": "2021-05-12"}, ("10 00", "12 18", 12)),
        ({"start": "2021-05-10 06:00", "end": "2021-05-12T00:00Z"}, ("10 06", "12 00", 8)),
        ({"start": datetime.date(2021, 5, 30)}, ("30 00", "31 18", 8)),
        ({"end": pd.Timestamp("2021-05-02 08:00+02:00")}, ("01 00", "02 06", 6)),
        ({"start": "30 May 2021", "end": "30.05.2021"}, ("30 00", "30 18", 4)),
        ({"end": "2021-05-02", "timezone": "+03:00"}, ("30 21", "02 15", 8)),
    ],
)
def test_dates_cut_every_track_and_a_bare_last_day_is_whole(fixes, options, expected):
    tracks = wf.read(fixes, **options)
    assert spans(tracks) == {"007": expected, "B": expected}
    assert tracks.dropped == {"outside the dates": len(fixes) - 2 * expected[2]}


def test_a_numeric_clock_is_cut_by_numbers(fixes):
    assert wf.read(fixes.assign(time=np.arange(len(fixes))), start="10", end=19.5).time.tolist() == [
        *range(10, 20)
    ]


@pytest.mark.parametrize(
    "table",
    [
        "id,start,end\n007,2021-05-02,2021-05-03\n007,2021-05-30,\n",
        "Animal ID;Deployed;Recovered\r\n007;02.05.2021;03.05.2021\r\n007;30.05.2021;NA\r\n",
        "Deployments, 2021\n\nid,start date,start time,end "
        "date\n007,2021-05-02,00:00,2021-05-03\n007,2021-05-30,,\n",
        "tag-id,deploy-on-date,deploy-off-date\n007,2021-05-02 00:00:00.000,2021-05-03 "
        "18:00:00.000\n007,2021-05-30,\n",
    ],
)
def test_deployments_cut_the_animals_that_they_list(fixes, tmp_path, table):
    (tmp_path / "deployments.csv").write_bytes(table.encode())
    tracks = wf.read(fixes, deployments=tmp_path / "deployments.csv")
    assert spans(tracks) == {"007": ("02 00", "31 18", 16), "B": ("01 00", "31 18", 124)}
    assert tracks.dropped == {"not deployed": 108}
    assert "No deployment is listed for B" in tracks.notes[-1]


def test_a_collar_that_two_animals_wore_gives_two_tracks(fixes):
    table = pd.DataFrame(
        {
            "tag id": "B",
            "animal id": ["Ada", "Bo"],
            "from": ["2021-05-01", "2021-05-20"],
            "to": ["2021-05-05", None],
        }
    )
    found = spans(wf.read(fixes, deployments=table))
    assert found == {
        "007": ("01 00", "31 18", 124),
        "Ada": ("01 00", "05 18", 20),
        "Bo": ("20 00", "31 18", 48),
    }


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"start": "soon"}, "Cannot read 'soon' in --from"),
        ({"start": "03/05/2021"}, "day/month order"),
        ({"start": "2021-05-09", "end": "2021-05-02"}, "is after --to"),
        ({"start": "2022-01-01"}, "no usable fixes: 248 outside the dates"),
        ({"deployments": "absent.csv"}, "Cannot read absent.csv"),
        ({"deployments": pd.DataFrame({"id": ["7"], "start": ["2021-05-02"]})}, "Give the same IDs"),
        ({"deployments": pd.DataFrame({"id": ["B"], "when": ["2021-05-02"]})}, "Head them 'start' and 'end'"),
        (
            {"deployments": pd.DataFrame({"id": ["B"], "start": ["2021-05-09"], "end": ["2021-05-02"]})},
            "ends before",
        ),
        (
            {
                "deployments": pd.DataFrame(
                    {"tag": "B", "animal": ["Ada", "Bo"], "start": ["2021-05-01", "2021-05-09"]}
                )
            },
            "worn by both Ada and Bo",
        ),
    ],
)
def test_a_cut_that_cannot_be_made_names_the_cause(fixes, options, cause):
    with pytest.raises(wf.InputError, match=cause):
        wf.read(fixes, **options)


def test_the_flags_cut_protect_their_table_and_redo_a_batch(run, fixes):
    fixes.to_csv("collars.csv", index=False)
    assert json.loads(run("inspect collars.csv --from 2021-05-10 --to 2021-05-12 --json")[1])["fixes"] == 24
    fits = []
    for start in ("2021-05-10", "2021-05-20"):
        Path("worn.csv").write_text(f"id,start\nB,{start}\n")
        rows = json.loads(
            run("batch collars.csv --model random --mode --deployments worn.csv --out all --json")[1]
        )
        fits.append(rows[0]["dropped"])
    assert fits == [36, 76]
    status, _, message = run("fit collars.csv --model random --deployments worn.csv --out worn.csv")
    assert (status, "also an input" in message) == (2, True)
