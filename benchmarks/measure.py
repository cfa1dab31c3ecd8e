"""What the benchmarks share: CPU time, effective draws, and peers in R."""

import os
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np

import wayfare as wf
from wayfare.inference.diagnostics import Diagnostics

DATA = Path(os.environ.get("WAYFARE_DATA", "../shared")) / "data"


def read_ants(data=DATA):
    files = data / "ants"
    return wf.read(
        files / "colony.csv.gz",
        arena=files / "nest.geojson",
        zones=files / "chambers.geojson",
        outside=(199, 0),
    )


def smallest_ess(draws):
    """The smallest bulk or tail effective sample size among the scalars, each (chains, draws)."""
    found = Diagnostics.of(np.stack([values for values in draws.values() if values.ndim == 2], axis=-1))
    return float(np.nanmin([found.ess_bulk, found.ess_tail]))


def timed(job):
    started = time.process_time()
    result = job()
    return result, time.process_time() - started


def wall_seconds(job):
    started = time.perf_counter()
    return job(), time.perf_counter() - started


def spread(values, form=",.3g"):
    return f"{np.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def use_one_core():
    """For every sampler, so that none pays for idle threads."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {min(os.sched_getaffinity(0))})


def has_r(package):
    command = ["Rscript", "-e", f"library({package})"]
    found = shutil.which("Rscript") and not subprocess.run(command, capture_output=True).returncode
    if not found:
        print(f"{package} is skipped: no Rscript on PATH has it.")
    return found


def run_r(code, table):
    """The numbers on the last line that R code prints. It finds the table in `fixes`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "job.R").write_text(f'fixes <- read.csv("fixes.csv")\n{code}', "utf-8")
        table.to_csv(Path(folder, "fixes.csv"), index=False)
        one_thread = os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
        done = subprocess.run(
            ["Rscript", "job.R"], text=True, env=one_thread, cwd=folder, capture_output=True
        )
    assert not done.returncode, done.stderr
    return np.array(done.stdout.strip().splitlines()[-1].split(), float)
