"""How often home ranges are right: on simulated tracks, beside ctmm on the buffalo, and on gazelles.

python -m benchmarks.range_studies [--tracks N] [STUDY ...]
"""

import argparse
import json
import os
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


def residency(rng, options):
    for fixes in (30, 500):
        time = schedule(rng, fixes)
        for name, xy in wanderers(time, rng, options.tracks):
            table = estimate(time, xy, options).summary()
            verdicts = {f"{v} %": 100 * (table["resident"] == v).mean() for v in ("yes", "unclear", "no")}
            yield {"fixes": fixes, "truth": name, **verdicts, "area %": 100 * table["area"].notna().mean()}


def population(rng, options):
    """Log-normal areas with a mean of 1, each measured as if from 15 independent fixes."""
    for animals in (3, 6, 20):
        found = []
        for _ in range(options.tracks):
            seen = rng.lognormal(-(0.5**2) / 2, 0.5, animals) * rng.gamma(15, size=animals)
            found.append(
                Estimate.of(mean_area(list(seen[:, None] / rng.gamma(15, size=(animals, 4000))), rng))
            )
        low, middle, high = np.transpose(found)
        yield {
            "animals": animals,
            "covered %": 100 * ((low < 1) & (high > 1)).mean(),
            "median": np.median(middle),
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


STUDIES = {study.__name__: study for study in (coverage, residency, population, buffalo, gazelles)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=STUDIES, help=", ".join(STUDIES))
    parser.add_argument("--tracks", type=int, default=500, help="for each row")
    parser.add_argument("--workers", type=int)
    options = parser.parse_args()
    for name in options.studies:
        rows = pd.DataFrame(STUDIES[name](np.random.default_rng(0), options))
        print(name, rows.to_string(index=False, float_format="{:.2f}".format), "", sep="\n", flush=True)
