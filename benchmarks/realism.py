"""Whether simulated ants pass for the real ones, in and out of sample; and how fast they are simulated.

python -m benchmarks.realism [--quick] [--model PRESET] [PART ...]
"""

import argparse
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import wayfare as wf
from benchmarks.measure import read_ants, spread, timed
from reference import loop


def some(tracks, kept):
    return replace(tracks, animal=tracks.animal[kept], time=tracks.time[kept], xy=tracks.xy[kept])


def checks(model, tracks, quick):
    """Out of sample, it is fitted to alternate ten-minute blocks, and simulates the others."""
    even, tables = tracks.time // 600 % 2 == 0, {}
    for name, seen, unseen in (("in", tracks, None), ("out", some(tracks, even), some(tracks, ~even))):
        fit = wf.fit(model, seen, seed=1, shifts=0, mode=quick, progress=False)
        assert quick or fit.converged
        found = wf.check(fit, unseen, replicates=3 if quick else 79, seed=1, progress=False)
        table = found.statistics[["observed", "low", "median", "high"]].astype(float)
        tables[f"{name} of sample"] = table.assign(ratio=table["median"] / table["observed"])
        print(name, "sample:", {kind: own.verdict for kind, own in found.residuals.items()})
    print(pd.concat(tables, axis=1).round(3).to_string())


def speed(model, tracks, quick):
    fit, steps = wf.fit(model, tracks, seed=1, shifts=0, mode=True, progress=False), 200 if quick else 14_400
    with threadpool_limits(1):
        ours = [timed(partial(wf.simulate, fit, steps=steps, seed=seed))[1] for seed in range(6)][1:]
        _, theirs = timed(partial(loop.simulate, fit, fit.centre, steps, np.random.default_rng(0)))
    print(f"{steps:,} steps: {spread(ours)} s; NumPy {theirs:.1f} s; ratio {theirs / np.median(ours):.0f}")


PARTS = {"checks": checks, "speed": speed}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--model", default="colony", help="for the checks; the speed is of colony alone")
    parser.add_argument("--quick", action="store_true", help="check that it runs; the figures mean little")
    options = parser.parse_args()
    ants = read_ants()
    for part in options.parts:
        preset = options.model if part == "checks" else "colony"
        PARTS[part](wf.preset(preset, zones=True, focal="Que", radius=12), ants, options.quick)
