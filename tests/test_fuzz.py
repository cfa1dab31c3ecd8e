"""Our parsers on generated input: each gives the right reading or a clear error.

The examples are few and fixed. For a longer, random search: WAYFARE_FUZZ=2000 pytest tests/test_fuzz.py
"""

import csv
import io
import json
import os
from contextlib import suppress
from dataclasses import fields
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import tomli_w
from hypothesis import HealthCheck, Phase, example, given, settings
from hypothesis import strategies as st

import wayfare as wf
from wayfare.fitting.modelfile import Part
from wayfare.space.arena import Arena
from wayfare.space.zones import Zones

LONG = int(os.environ.get("WAYFARE_FUZZ", 0))
fuzz = settings(
    max_examples=LONG or 30,
    derandomize=not LONG,
    database=None,
    deadline=None,
    phases=set(Phase) - {Phase.explain},
    suppress_health_check=list(HealthCheck),
)
one_of = st.sampled_from


@pytest.fixture
def file(tmp_path):
    def write(content):
        (tmp_path / "file").write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / "file"

    return write


def read_or_refuse(source, **options):
    """Whatever is read can be described and shown."""
    try:
        tracks = wf.read(source, **options)
    except wf.InputError as error:
        assert "damaged" not in str(error)
        return None
    json.dumps(wf.inspect(tracks), allow_nan=False)
    tracks.to_frame()
    return tracks


@fuzz
@given(
    separator=one_of(",;\t|"),
    end=one_of(["\n", "\r\n", "\r"]),
    quoting=one_of([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    encoding=one_of(["utf-8", "utf-8-sig", "utf-16"]),
    titles=st.lists(
        st.lists(one_of(["", "Study 7", "a, b; c", "time", "é", '"', "x"]), max_size=5), max_size=3
    ),
    order=st.permutations(range(5)),
    comma=st.booleans(),
    blanks=st.sets(st.integers(1, 4)),
    names=st.lists(st.text("ab7.é ,;|\"'", min_size=1).map("A{}z".format), min_size=4, max_size=4),
    notes=st.lists(st.text('ab7.é ,;|"\t', max_size=6), min_size=4, max_size=4),
)
def test_a_table_reads_the_same_in_any_layout(
    file, separator, end, quoting, encoding, titles, order, comma, blanks, names, notes
):
    x = [1203.5, -0.25, 17.0, 999.125]
    rows = [["id", "time", "x", "y", "note"]]
    for i in range(4):
        rows += [[""] * 5] * (i + 1 in blanks)
        rows += [[names[i], i, *(str(v).replace(".", ",."[not comma]) for v in (x[i], i + 0.5)), notes[i]]]
    text = io.StringIO(newline="")
    writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writerows([*titles, *([row[i] for i in order] for row in rows)])
    found = wf.read(file(text.getvalue().encode(encoding))).to_frame().sort_values("time")
    assert (found["id"].tolist(), found["x"].tolist()) == (names, x)


SCRAPS = [
    "",
    '"',
    ",",
    ";",
    "\n",
    "\r",
    "\0",
    "1e300",
    "-",
    "/",
    ":",
    ".",
    "Z",
    " PM",
    "٣",
    "²",
    "May",
    "9" * 30,
]
CASES = sorted((Path(__file__).parent / "cases").glob("*.csv"))


@fuzz
@given(
    case=one_of(CASES),
    edits=st.lists(
        st.tuples(
            st.integers(0, 400),
            one_of([0, 1, 9, 9999]),
            one_of([b"\xff", *map(str.encode, SCRAPS)]) | st.binary(max_size=3),
        ),
        min_size=1,
        max_size=4,
    ),
)
def test_a_mangled_table_gives_tracks_or_a_clear_error(file, case, edits):
    content = case.read_bytes()
    for at, cut, scrap in edits:
        content = content[:at] + scrap + content[at + cut :]
    read_or_refuse(file(content))


DAYS = [
    "%Y-%m-%d",
    "%Y/%m/%d",
    "%Y.%m.%d",
    "%d/%m/%Y",
    "%m/%d/%Y",
    "%d.%m.%Y",
    "%d-%b-%Y",
    "%B %d, %Y",
    "%Y%m%d",
]
CLOCKS = ["%H:%M:%S", "%I:%M:%S %p", "%H:%M:%SZ", "%H:%M:%S.000", "%H:%M:%S UTC", "%H:%M:%S+00:00", "%H%M%S"]


@fuzz
@given(
    moments=st.lists(st.datetimes(datetime(1971, 1, 1), datetime(2060, 1, 1)), min_size=2, max_size=5),
    days=one_of(DAYS),
    clocks=one_of(CLOCKS),
    joint=one_of([" ", "T", "  ", ", ", None]),
)
@example(moments=[datetime(2000, 1, 1, 10, 30)], days="%Y.%m.%d", clocks="%H%M%S", joint=" ")
@example(moments=[datetime(2000, 1, 1, 10, 30)], days="%Y-%m-%d", clocks="%H%M%S", joint=None)
def test_written_times_are_read_rightly_or_refused(moments, days, clocks, joint):
    moments = sorted({moment.replace(microsecond=0, tzinfo=UTC) for moment in moments})
    forms = {"timestamp": days + joint + clocks} if joint else {"date": days, "time": clocks}
    cells = {name: [moment.strftime(form) for moment in moments] for name, form in forms.items()}
    try:
        tracks = wf.read(pd.DataFrame(cells | {"x": 500.0 + np.arange(len(moments)), "y": 500.0}))
    except wf.InputError as error:
        assert "--day-first" in str(error)
    else:
        assert tracks.time.tolist() == [moment.timestamp() for moment in moments]


PIECES = [
    *SCRAPS,
    "2021",
    "0000",
    "9999",
    "03",
    "31",
    "7",
    "T",
    " ",
    "+02:00",
    "1e19",
    "44000.5",
    "1600000000",
]
HEADINGS = [
    ["time"],
    ["timestamp"],
    ["date"],
    ["frame"],
    ["Time (UTC+2)"],
    ["date", "time"],
    ["date", "hour"],
    ["year", "month", "day"],
    ["year", "doy", "hour"],
]
USUAL = [
    "2021-03-28 02:30",
    "2021-03-28",
    "9999-12-31 23:59",
    "0001-01-01",
    "13/03/21",
    "12:30:00",
    "2021",
    "3",
]


@fuzz
@given(
    headings=one_of(HEADINGS),
    cells=st.lists(one_of(USUAL) | st.lists(one_of(PIECES), max_size=7).map("".join), min_size=6, max_size=6),
    picks=st.lists(one_of([0, 0, 0, 1]), min_size=4, max_size=4),
    timezone=one_of([None, "Europe/Oslo", "-07:00"]),
)
def test_any_cells_give_times_or_a_clear_error(headings, cells, picks, timezone):
    times = {name: [cells[2 * i + pick] for pick in picks] for i, name in enumerate(headings)}
    read_or_refuse(pd.DataFrame(times | {"lon": [1, 2, 3, 4], "lat": 50}), timezone=timezone)


WORDS = ["", "move", "rest", "1", "heat", "zone", "gaussian", "partial", "weibull", "rotated", "Normal(0, 1)"]
NUMBERS = one_of([0, 1, 2, 3, 99, -1, 0.5, 1e-300, 1e-9, 1e90, 1e300, 10**9, 10**400, np.nan, np.inf])
KINDS = sorted(kind for kind, part in Part.kinds.items() if part.__module__.startswith("wayfare."))
SETTINGS = st.recursive(
    NUMBERS | one_of([*WORDS, True, False, datetime(2020, 1, 1), "Normal(0, 1e-300)", "Gamma(1e300, 1e300)"]),
    lambda inner: (
        st.lists(inner, max_size=2)
        | st.dictionaries(one_of(["kind", "sigma", "beta", "a"]), inner, max_size=2)
        | st.fixed_dictionaries({"kind": one_of(KINDS)})
    ),
    max_leaves=3,
)
NEEDED = {
    "name": "heat",
    "state": "move",
    "focal": "1",
    "path": "none.tif",
    "states": {"rest": {"kind": "rest"}, "move": {"kind": "walk"}},
}


@st.composite
def model_files(draw):
    """A sound part with one or two settings changed, in a model if it is none itself."""
    part = Part.kinds[draw(one_of(KINDS))]
    names = [spec.name for spec in fields(part) if spec.compare]
    table = {"kind": part.kind} | {name: NEEDED[name] for name in names if name in NEEDED}
    table |= draw(
        st.dictionaries(one_of([*names, "kind"]), NUMBERS | one_of(WORDS) | SETTINGS, min_size=1, max_size=2)
    )
    if part is wf.Surface:
        return tomli_w.dumps({"kind": "langevin", "potential": table})
    return tomli_w.dumps(table if issubclass(part, wf.Model) else {"kind": "transitions", "terms": [table]})


@cache
def few_fixes():
    moves = np.random.default_rng(0).normal(size=(120, 2)) * (np.arange(120) % 5 > 1)[:, None]
    frame = pd.DataFrame(moves.cumsum(axis=0), columns=["x", "y"])
    return wf.read(
        frame.assign(id=np.arange(120) // 40, t=np.arange(120) % 40, heat=frame["x"]), time_unit="s"
    )


@fuzz
@given(text=model_files())
@example(text="kind = 'step_turn'\nstep = []")
@example(text="kind = 'walk'\nstyle = " + "[" * 5000)
@example(text="kind = 'langevin'\npriors = {beta = 'Normal(0, 1e-300)'}")
@example(text="kind = 'langevin'\npotential = {kind = 'surface', spacing = 1e30}")
@example(text="kind = 'transitions'\nterms = [{kind = 'column', name = []}]")
@example(text="kind = 'transitions'\nterms = [{kind = 'time', span = ['a', 'b']}]")
@example(text="kind = 'transitions'\nterms = [{kind = 'time', span = [1e-300, 2e-300], degree = 2}]")
@example(text="kind = 'transitions'\nterms = [{kind = 'dwell', degree = 1000000000000}]")
@example(text="kind = 'transitions'\nterms = [{kind = 'distance_to', name = 'a', shape = 'river'}]")
def test_any_model_file_gives_a_posterior_or_a_clear_error(file, text):
    with suppress(wf.InputError):
        model = wf.resolve(wf.read_model(file(text)), few_fixes())
        assert wf.read_model(file(wf.to_toml(model))) == model


CORNERS = one_of([0, 1, 2, 5, 10, 1e-9, 1e9, 1e200, float("nan")]) | st.integers(0, 10)
RINGS = st.lists(st.lists(CORNERS, min_size=2, max_size=2), min_size=3, max_size=5).map(lambda r: r + r[:1])
JUNK = st.recursive(
    one_of([None, True, 3, 10**400, "", "Polygon", "Feature", "FeatureCollection", "GeometryCollection"]),
    lambda inner: (
        st.lists(inner, max_size=3)
        | st.dictionaries(one_of(["type", "coordinates", "features", "geometry", "name"]), inner, max_size=3)
    ),
    max_leaves=5,
)
POLYGONS = st.fixed_dictionaries(
    {"type": st.just("Polygon"), "coordinates": st.lists(RINGS, min_size=1, max_size=2) | JUNK}
)
FEATURES = st.fixed_dictionaries(
    {"type": st.just("Feature"), "geometry": POLYGONS | JUNK},
    optional={"properties": st.fixed_dictionaries({"name": JUNK}) | JUNK},
)
COLLECTIONS = st.fixed_dictionaries(
    {"type": st.just("FeatureCollection"), "features": st.lists(FEATURES, max_size=3)}
)


@fuzz
@given(text=(POLYGONS | FEATURES | COLLECTIONS | JUNK).map(json.dumps))
@example(text="[" * 5000)
@example(text='{"type": "Polygon", "coordinates": [[[0, 0], [0, 1], [1e-9, 0], [0, 0]]]}')
@example(text='{"type": "Polygon", "coordinates": [[[0, 0], [0, 1], [1, NaN], [0, 0]]]}')
@example(text='{"type": "Polygon", "coordinates": [[[0, 0], [0, 1e200], [1e200, 0], [0, 0]]]}')
def test_any_geojson_gives_a_usable_arena_and_zones_or_a_clear_error(file, text):
    points = np.array([[1.5, 2.5], [-3.0, 20.0]])
    with suppress(wf.InputError):
        arena = Arena.read(file(text))
        assert np.isfinite(arena.obstacles.corners).all()
        assert (arena.overshoot(arena.clamp(points)) < 0).all()
    with suppress(wf.InputError):
        zones = Zones.read(file(text))
        assert np.isfinite(zones.extent)
        zones.locator(0.01)
