"""Home ranges: CPU time beside ctmm on the buffalo, and growth to a million fixes.

python -m benchmarks.ranges [--quick] [--animal NAME ...] [PART ...]
"""

import argparse
import time
import tracemalloc

import numpy as np
import pandas as pd

import wayfare as wf
from benchmarks.measure import DATA, has_r, run_r
from reference.ranges import as_tracks
from wayfare.analysis.ranges.kalman import simulate

BUFFALO = DATA / "gps" / "buffalo.csv.gz"
CTMM = """
suppressMessages(library(ctmm))
fixes <- suppressMessages(as.telemetry(fixes))
spent <- system.time({
  model <- ctmm.select(fixes, ctmm.guess(fixes, interactive = FALSE), cores = 1)
  range <- akde(fixes, model)
})
cat("\\n", spent[["user.self"]] + spent[["sys.self"]], summary(range, units = FALSE)$CI[2] / 1e6)
"""


def timed(tracks, **options):
    """From tracks in memory to the chosen model, its posterior, the verdict and every contour."""
    started = time.process_time()
    ranges = wf.home_ranges(tracks, seed=0, workers=1, **options)
    seconds = time.process_time() - started
    assert ranges.converged
    return seconds, ranges.summary()["area"].item()


def run_ctmm(fixes):
    """Its start-up and reading are free."""
    return run_r(CTMM, fixes.assign(timestamp=pd.to_datetime(fixes["timestamp"]).dt.tz_localize(None)))


def buffalo(options):
    race = not options.quick and has_r("ctmm")
    table = pd.read_csv(BUFFALO).drop(columns=["x", "y"])
    for name in options.animal or ["Cilla"]:
        fixes = table[table["individual"] == name]
        tracks = wf.read(fixes)
        timed(tracks)  # loads the kernels
        seconds, area = np.median([timed(tracks) for _ in range(5)], axis=0)
        line = f"{name}, {len(fixes):,} fixes: wayfare {seconds:.3f} s, {area:.0f} km²"
        if race:
            theirs, area = run_ctmm(fixes)
            line += f"; ctmm {theirs:.1f} s, {area:.0f} km²; ratio {theirs / seconds:,.0f}"
        print(line, flush=True)


def scaling(options):
    rng = np.random.default_rng(0)
    cases = {
        "regular": (lambda n: np.arange(n) * 600.0, None),
        "no two gaps alike": (lambda n: rng.exponential(600, n).cumsum(), None),
        "regular, error fitted": (lambda n: np.arange(n) * 600.0, "fit"),
    }
    print(f"{'schedule':24}{'fixes':>10}{'CPU s':>8}{'µs a fix':>10}{'peak MB':>9}")
    for name, (schedule, error) in cases.items():
        for count in (1000, 10_000) if options.quick else (1000, 10_000, 100_000, 1_000_000):
            times = schedule(count)
            xy = simulate(times, [20_000], [2000], rng) * [1000, 500]
            tracks = as_tracks(times, xy + rng.normal(0, 10 * bool(error), xy.shape))
            tracemalloc.start()
            timed(tracks, error=error)
            peak = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            seconds, _ = timed(tracks, error=error)
            print(f"{name:24}{count:10,}{seconds:8.2f}{1e6 * seconds / count:10.1f}{peak:9.0f}", flush=True)


PARTS = {"buffalo": buffalo, "scaling": scaling}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
    parser.add_argument("--animal", action="append", help="a buffalo; by default Cilla")
    parser.add_argument("--quick", action="store_true", help="a few seconds, to check that it runs")
    options = parser.parse_args()
    for part in options.parts:
        PARTS[part](options)
