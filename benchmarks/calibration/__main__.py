"""Simulation-based calibration of every model family, and of some with a planted fault.

python -m benchmarks.calibration [--quick] [--out CSV] [FAMILY ...]

The exit status is 1 if a family fails, or a fault is missed.
"""

import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import pandas as pd

from benchmarks.calibration.families import FAMILIES
from benchmarks.calibration.faults import FAULTS
from benchmarks.calibration.ranks import is_calibrated, judge, ranks

LEVEL = 0.001  # for each family, so that a right product fails a whole run one time in 50
KNOWN = FAMILIES | FAULTS
LINE = (
    "{family:18} {verdict:8} p = {p:<8.2g} {covered:.1%} covered; {replicates} replicates, "
    "{refused} refused, {unconverged} unconverged, {cpu_seconds:.0f} s; worst of {quantities}: {worst}"
)


def replicate(name, seed):
    started = time.process_time()
    return ranks(KNOWN[name], seed), time.process_time() - started


def calibrate(name, count, executor):
    rows, seconds = zip(*executor.map(partial(replicate, name), range(count)), strict=True)
    result = judge(rows)
    if name in FAULTS:
        verdict = "caught" if result["p"] < LEVEL else "MISSED"
    else:
        verdict = "uniform" if is_calibrated(result, LEVEL) else "FAILED"
    return {"family": name, **result, "cpu_seconds": sum(seconds), "verdict": verdict}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("families", nargs="*", default=list(KNOWN), help=", ".join(KNOWN))
    parser.add_argument("--quick", action="store_true", help="a tenth of each family's replicates")
    parser.add_argument("--replicates", type=int, help="in place of each family's own number")
    parser.add_argument("--workers", type=int, help="processes; by default one for each core")
    parser.add_argument("--out", type=Path, help="a CSV file, which gains a row as each family ends")
    options = parser.parse_args()
    for name in set(options.families) - KNOWN.keys():
        parser.error(f"There is no family {name!r}. Choose from: {', '.join(KNOWN)}.")
    wrong = False
    with ProcessPoolExecutor(options.workers) as executor:
        for name in options.families:
            usual = KNOWN[name].replicates // (10 if options.quick and name in FAMILIES else 1)
            row = calibrate(name, options.replicates or usual, executor)
            wrong |= row["verdict"].isupper()
            print(LINE.format(**row), flush=True)
            if options.out:
                pd.DataFrame([row]).to_csv(
                    options.out, mode="a", header=not options.out.exists(), index=False
                )
    return int(wrong)


if __name__ == "__main__":
    sys.exit(main())
