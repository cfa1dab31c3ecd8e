"""Start-up, the first run's compiling, and the gain from a second core or a cluster. All in wall seconds.

python -m benchmarks.system [--quick] [PART ...]
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np

import wayfare as wf
from benchmarks.measure import DATA, read_ants, spread, wall_seconds

WAYFARE, ELK = [sys.executable, "-m", "wayfare"], (DATA / "gps" / "elk.csv").resolve()
DEER = (DATA / "deer" / "collars.csv").resolve()


def seconds(job):
    return wall_seconds(job)[1]


def command(*words, **options):
    return seconds(partial(subprocess.run, words, check=True, capture_output=True, **options))


def start(quick):
    runs = [
        (command(*WAYFARE, "--help"), command(sys.executable, "-c", "import numpy"))
        for _ in range(2 if quick else 21)
    ]
    ours, theirs = np.transpose(runs)
    print(f"--help {spread(ours)} s; import numpy {spread(theirs)} s; ratio {np.median(ours / theirs):.2f}")


def compiling(quick):
    """A run with an empty cache, less the run after it."""
    jobs = {
        "a walk": ["fit", ELK, "--model", "random"],
        "home ranges": ["range", DEER],
        "hidden states": ["fit", ELK, "--model", "hmm"],
        "the demo, with its simulations and report": ["demo"],
    }
    for name, words in list(jobs.items())[: 1 if quick else None]:
        with tempfile.TemporaryDirectory() as folder:
            options = {"env": os.environ | {"NUMBA_CACHE_DIR": folder}, "cwd": folder}
            first, second = (command(*WAYFARE, *words, "--seed", "1", **options) for _ in range(2))
        print(f"{name}: {first - second:.1f} s of compiling, and then {second:.1f} s", flush=True)


def cores(quick):
    """The same seed does the same work anywhere."""

    def fitting(model, tracks):
        wf.fit(model, tracks, max_seconds=0.1, shifts=0, progress=False)  # loads the kernels
        return lambda workers: wf.fit(model, replace(tracks), seed=2, workers=workers, progress=False)

    gazelles = wf.read(DATA / "gps" / "gazelle.csv.gz")
    jobs = {"the gazelles' ranges": lambda workers: wf.home_ranges(gazelles, seed=2, workers=workers)}
    if not quick:
        jobs |= {
            "the deer, three states": fitting(wf.preset("hmm", states=3), wf.read(DEER)),
            "the goats, coupled": fitting(wf.preset("hmm", radius=5), wf.read(DATA / "gps" / "herd.csv.gz")),
            "the ants, colony": fitting(wf.preset("colony", zones=True, focal="Que", radius=12), read_ants()),
        }
    next(iter(jobs.values()))(1)
    times = {name: [seconds(partial(job, workers)) for workers in (2, 1)] for name, job in jobs.items()}
    for name, (two, one) in times.items():
        print(f"{name}: one core {one:.1f} s, two {two:.1f} s; ratio {one / two:.2f}", flush=True)
    if find_spec("distributed") and not quick:
        from distributed import Client

        local = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        with Client(n_workers=2, threads_per_worker=1, **local) as client:
            next(iter(jobs.values()))(client)  # the workers import wayfare
            for name, job in jobs.items():
                print(f"{name}: two Dask workers {seconds(partial(job, client)):.1f} s", flush=True)


PARTS = {"start": start, "compiling": compiling, "cores": cores}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--quick", action="store_true", help="check that it runs; the figures mean little")
    options = parser.parse_args()
    for part in options.parts:
        PARTS[part](options.quick)
