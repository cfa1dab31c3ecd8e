"""How often home ranges are right: on simulated tracks, beside ctmm on the buffalo, and on gazelles.

python -m benchmarks.range_studies [--tracks N] [STUDY ...]
"""

import argparse
import json
import os
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd

import wayfare as wf
from reference import ranges as reference
from wayfare.analysis.ranges.estimate import Estimate
from wayfare.analysis.ranges.population import mean_area

GPS = Path(os.environ.get("WAYFARE_DATA", "../shared")) / "data" / "gps"
CTMM = Path(__file__).parents[1] / "tests" / "ranges_buffalo.json"
ELONGATED = np.array([[1.2, 0.9], [-0.4, 8 / 15]])  # of determinant 1
TRUE_AREA = -2 * np.pi * np.log(0.05)  # km², since tracks are scaled to a spread of 1 km


def schedule(rng, fixes=500):
    """Regular fixes over one unit of time, of which a fifth failed."""
    slots = fixes * 5 // 4
    return np.sort(rng.choice(slots, fixes, replace=False)) / slots


def estimate(time, xy, options, **more):
    """Every other track is made elongated."""
    xy = 1000 * np.where(np.arange(len(xy))[:, None, None] % 2, xy @ ELONGATED, xy)
    return wf.home_ranges(reference.as_tracks(time, xy), seed=0, workers=options.workers, **more)


def covered(table, key):
    return 100 * ((table[f"{key}_low"] <= TRUE_AREA) & (table[f"{key}_high"] >= TRUE_AREA)).mean()


def coverage(rng, options):
    for kind, velocity_share in (("OU", 0), ("OUF", 0.2)):
        for crossings in (5, 10, 20, 50, 200):
            time = schedule(rng)
            xy = reference.simulate(time, 1 / crossings, velocity_share / crossings, rng, options.tracks)
            ranges = estimate(time, xy, options, force=True)
            table = ranges.summary()
            given = table[[animal.residency.has_range for animal in ranges.animals.values()]]
            independent = estimate(time, xy[:200], options, force=True, model="independent").summary()
            yield {
                "truth": kind,
                "crossings": crossings,
                "Gaussian %": covered(table, "gaussian_area"),
                "AKDE %": covered(table, "area"),
                "given an area %": 100 * len(given) / len(table),
                "Gaussian, of those %": covered(given, "gaussian_area"),
                "AKDE, of those %": covered(given, "area"),
                "independent %": covered(independent, "gaussian_area"),
                "resident %": 100 * (table["resident"] == "yes").mean(),
                **{
                    f"{key} / truth": table[key].mean() / TRUE_AREA
                    for key in ("area", "kde_area", "mcp_area")
                },
            }


def wanderers(time, rng, count):
    def home(crossings):
        return reference.simulate(time, 1 / crossings, 0, rng, count)

    def shift(distance, when):
        return (distance * np.clip((time - when) / 0.02, 0, 1))[:, None] * [1, 0]

    def brownian():
        return (rng.normal(size=(count, len(time), 2)) * np.sqrt(np.diff(time, prepend=0))[:, None]).cumsum(1)

    drift = time[:, None] * [1, 0]
    yield "Brownian", brownian()
    yield "Brownian with persistent velocity", home(50).cumsum(axis=1)
    yield "Brownian with drift", brownian() + 3 * drift
    yield "range drifts 4 sd", home(50) + 4 * drift
    yield "range drifts 10 sd", home(50) + 10 * drift
    yield "range shifts 3 sd, half way", home(50) + shift(3, 0.5)
    yield "range shifts 6 sd, half way", home(50) + shift(6, 0.5)
    yield "range shifts 10 sd, near the end", home(50) + shift(10, 0.9)
    yield "resident, 20 crossings", home(20)


def migrants(time, rng, count):
    """Animals with several ranges, and then residents that might pass for them."""

    def home(crossings=100, velocity_share=0):
        return reference.simulate(time, 1 / crossings, velocity_share / crossings, rng, count)

    def touring(stays, journey=0.0):
        return home() + reference.itinerary(time, stays, journey)

    def back(distance, away=0.4):
        return [(0, 0, (1 - away) / 2), (distance, 0, away), (0, 0, (1 - away) / 2)]

    def shuttling(distance, stays):
        return [(distance * (k % 2), 0, 1) for k in range(stays)]

    for distance in (6, 10, 40):
        yield f"there and back, {distance} sd", touring(back(distance))
    yield "40 sd, 20% of the time on the way", touring(back(40), 0.1)
    yield "40 sd, away 15% of the time", touring(back(40, 0.15), 0.01)
    yield "40 sd, five years", touring(shuttling(40, 11), 0.01)
    yield "three ranges in a ring", touring([(0, 0, 1), (40, 0, 2), (20, 30, 2), (0, 0, 1)], 0.02)
    yield "three ranges in a line", touring([(20 * k, 0, 1) for k in (0, 1, 2, 1, 0)], 0.02)
    for crossings in (5, 20, 200):
        yield f"resident, OU, {crossings} crossings", home(crossings)
        yield f"resident, OUF, {crossings} crossings", home(crossings, 0.2)
    yield "resident, 15 sd away for 5% of the time", touring(back(15, 0.05), 0.01)
    denned = home()
    denned[:, abs(time - 0.5) < 0.2] = [2, 0] + 0.02 * denned[:, abs(time - 0.5) < 0.2]
    yield "resident, in a den for 40% of the time", denned
    yield "resident, 40 stays in patches 10 sd apart", touring(shuttling(10, 40))


def verdicts(truths, schedules, rng, options):
    for fixes in schedules:
        time = schedule(rng, fixes)
        for name, xy in truths(time, rng, options.tracks):
            table = estimate(time, xy, options).summary()
            shares = {v: table["resident"] == v for v in ("yes", "unclear", "no")}
            shares |= {"seasonal": table["reason"].str.contains("seasonal"), "area": table["area"].notna()}
            yield {"fixes": fixes, "truth": name} | {f"{key} %": 100 * v.mean() for key, v in shares.items()}


def residency(rng, options):
    return verdicts(wanderers, (30, 500), rng, options)


def seasons(rng, options):
    return verdicts(migrants, (60, 500), rng, options)


def populations(rng):
    """Ways to draw true areas whose mean is 1."""
    yield "log-normal, sd 0.5", lambda n: rng.lognormal(-(0.5**2) / 2, 0.5, n)
    yield "log-normal, sd 1", lambda n: rng.lognormal(-1 / 2, 1, n)
    yield "exponential", lambda n: rng.exponential(size=n)
    yield "a tenth are tiny", lambda n: np.where(rng.random(n) < 0.1, 1e-6, rng.gamma(4, 1 / 3.6, n))


def population(rng, options):
    """Each area is measured as if from 15 independent fixes. A contrast is between two like populations."""

    def mean(areas):
        seen = areas * rng.gamma(15, size=len(areas))
        return mean_area(list(seen[:, None] / rng.gamma(15, size=(len(areas), 800))), rng)

    for name, areas in populations(rng):
        for animals in (2, 6, 20):
            means = [mean(areas(animals)) for _ in range(options.tracks)]
            low, middle, high = np.transpose([Estimate.of(draws) for draws in means])
            ratios = [Estimate.of(first / second) for first, second in pairwise(means)]
            yield {
                "truth": name,
                "animals": animals,
                "covered %": 100 * ((low < 1) & (high > 1)).mean(),
                "median": np.median(middle),
                "contrast covered %": 100 * np.mean([ratio.low < 1 < ratio.high for ratio in ratios]),
            }


def buffalo(rng, options):
    table = wf.home_ranges(wf.read(GPS / "buffalo.csv.gz", x="x", y="y"), seed=0).summary()
    for name, ctmm in json.loads(CTMM.read_text("utf-8"))["animals"].items():
        row = {"animal": name, "model": table.model[name], "resident": table.resident[name]}
        for key in ("area", "core_area"):
            row |= {
                key: table[key][name],
                f"ctmm {key}": ctmm[key],
                f"{key} ratio": table[key][name] / ctmm[key],
            }
        yield row | {"low": table.area_low[name], "high": table.area_high[name]}


def gazelles(rng, options):
    table = wf.home_ranges(wf.read(GPS / "gazelle.csv.gz"), seed=0).summary()
    for (verdict, area), rows in table.groupby(["resident", table["area"].notna()]):
        yield {"resident": verdict, "area": area, "animals": len(rows), "IDs": " ".join(rows.index)}


STUDIES = {study.__name__: study for study in (coverage, residency, seasons, population, buffalo, gazelles)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=STUDIES, help=", ".join(STUDIES))
    parser.add_argument("--tracks", type=int, default=500, help="for each row")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    for name in options.studies:
        rows = pd.DataFrame(STUDIES[name](np.random.default_rng(0), options))
        print(name, rows.to_string(index=False, float_format="{:.2f}".format), "", sep="\n", flush=True)
