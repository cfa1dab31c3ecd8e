"""Ranges that are not one, means that one animal must not drive, and overlap in time."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import shapely
from test_ranges import TIME, estimate, home, plausible

import wayfare as wf
from benchmarks.range_studies import migrants, populations, schedule
from reference import ranges as reference
from wayfare.analysis.ranges.estimate import Estimate
from wayfare.analysis.ranges.model import Fixes
from wayfare.analysis.ranges.population import contrasts, mean_area
from wayfare.analysis.ranges.posterior import RangePosterior, candidates
from wayfare.analysis.ranges.residency import judge
from wayfare.report.range_page import _findings
from wayfare.report.range_tables import together

FAULTS = Path(__file__).parent / "faults" / "models"
DAY = 86400


def ranges_of(path, **options):
    return wf.home_ranges(wf.read(path, **options), seed=0, workers=1)


def test_a_return_migration_has_no_single_range():
    animal = ranges_of(FAULTS / "return_migration.csv").to_dict()["animals"]["A"]
    assert (animal["resident"], animal["area_km2"]) == ("no", None)
    assert "seasonal ranges" in animal["reason"] and "2 times" in animal["reason"]


def test_migrants_are_told_from_residents():
    rng = np.random.default_rng(0)
    time = schedule(rng, 300)
    truths = {name: xy for name, xy in migrants(time, rng, 1) if name != "there and back, 6 sd"}
    table = estimate(np.concatenate(list(truths.values())), time).summary()
    resident = np.array([name.startswith("resident") for name in truths])
    assert plausible(table.resident[~resident] == "no", 0.99, "less")
    assert plausible(table.reason[resident].str.contains("seasonal"), 0.01, "greater")


def test_a_resident_seen_in_a_few_short_sessions_is_no_migrant():
    time = (np.arange(5)[:, None] * 1000 + np.arange(40)).ravel().astype(float)
    table = estimate(reference.simulate(time, 500, 0, np.random.default_rng(0), 12), time).summary()
    assert plausible(table.reason.str.contains("seasonal"), 0.012, "greater")


@pytest.mark.parametrize(("days", "verdict"), [(3650, "no"), (40, "yes")])
def test_many_journeys_are_a_migration_if_the_stays_last_a_season(days, verdict):
    rng, time = np.random.default_rng(0), np.linspace(0, 1, 600)
    centres = reference.itinerary(time, [(40 * (k % 2), 0, 1) for k in range(21)])
    fixes = Fixes(time * days * DAY, centres + rng.normal(size=centres.shape), np.ones(len(time)))
    assert judge(fixes, RangePosterior.of(candidates(fixes), rng).draws, "s", rng).verdict == verdict


def test_geese_have_no_single_range(data):
    table = ranges_of(data / "gps" / "barnacle_geese.csv.gz").summary()
    assert (table.resident == "no").all() and table.area.isna().all()


def test_fishers_keep_their_patchy_ranges_and_some_never_met(data):
    ranges = ranges_of(data / "habitat" / "fishers.csv.gz")
    assert not ranges.summary().reason.str.contains("seasonal").any()
    assert ranges.overlap.set_index(["first", "second"]).tracked_together["F2", "M1"] == 0


def measured(areas, rng):
    """As if from 15 independent fixes each."""
    return list((areas * rng.gamma(15, size=len(areas)))[:, None] / rng.gamma(15, size=(len(areas), 400)))


def test_a_stationary_tag_does_not_lift_the_population_mean():
    assert 509 < ranges_of(FAULTS / "sitter_in_population.csv").population.estimate["all"] < 997


@pytest.mark.parametrize("others", [1, 2, 7])
@pytest.mark.parametrize("odd", [1e-9, 1e-3, 1e3])
def test_the_mean_lies_among_the_areas_however_odd_one_is(others, odd):
    rng = np.random.default_rng(0)
    areas = measured(np.append(np.ones(others), odd), rng)
    own, found = np.median(areas, axis=1), Estimate.of(mean_area(areas, rng))
    assert own.min() < found.estimate < own.max()
    assert found.low < own.mean() < found.high


def test_a_tiny_range_makes_no_contrast():
    rng = np.random.default_rng(0)
    groups = {"a": np.append(np.ones(7), 1e-6), "b": np.ones(8)}
    (row,) = contrasts({name: mean_area(measured(a, rng), rng) for name, a in groups.items()}).itertuples()
    assert 1 / 3 < row.low < 7 / 8 < row.high < 3


def test_the_mean_is_covered_whatever_the_population():
    rng = np.random.default_rng(0)
    found = [
        Estimate.of(mean_area(measured(areas(6), rng), rng))
        for _, areas in populations(rng)
        for _ in range(10)
    ]
    assert plausible(np.array([own.low < 1 < own.high for own in found]), 0.95, "less")


def pair(first, second):
    """Two animals in one place, on these clocks."""
    frame = pd.DataFrame(home(2).reshape(-1, 2), columns=["x", "y"]).assign(
        id=np.repeat(["a", "b"], len(TIME))
    )
    return frame if first is None else frame.assign(time=np.append(first, second))


def hours(numbers):
    return np.datetime64("2020-01-01") + numbers.astype("timedelta64[h]")


@pytest.mark.parametrize(
    ("clocks", "expected", "cell", "finding"),
    [
        ((hours(TIME), hours(TIME + 251)), 2 * DAY, "2 d", "at the same time for 2 d"),
        ((hours(TIME), hours(TIME + 9000)), 0, "never", "never tracked at the same time"),
        ((hours(TIME + 9000 * (TIME > 150)), hours(TIME + 4000)), 0, "never", "never"),  # in an outage
        ((TIME, TIME + 200), 99, "99 T", "for 99 T"),
        ((TIME, 2 * TIME), None, "unknown", "cannot tell"),
        ((None, None), None, "unknown", "cannot tell"),
    ],
)
def test_overlap_says_whether_both_were_tracked_at_once(clocks, expected, cell, finding):
    ranges = ranges_of(pair(*clocks))
    (row,) = json.loads(json.dumps(ranges.to_dict(), allow_nan=False))["overlap"]
    assert row["tracked_together"] == expected
    assert together(ranges)[-1].rows[0][-1] == cell
    assert finding in list(_findings(ranges))[-1]


def test_animals_in_one_video_share_its_clock():
    frame = pair(TIME, TIME).rename(columns={"time": "frame"})
    assert ranges_of(frame).overlap.tracked_together.item() == TIME[-1]


def test_the_polygon_keeps_the_fixes_within_the_quantile_of_distances():
    assert 0.064 < ranges_of(FAULTS / "small_sample_mcp.csv").summary().mcp_area.item() < 0.065286
    xy = home(crossings=300)[0, :30]
    nearest = xy[np.hypot(*(xy - xy.mean(axis=0)).T).argsort()[:28]]  # R's quantile is at rank 28.55
    found = estimate(xy[None], TIME[:30], force=True).summary().mcp_area.item()
    assert found == pytest.approx(shapely.multipoints(nearest).convex_hull.area / 1e6)
