"""Every public function and command, on shapes that nothing was tuned on, ranked by its gap from its need.

python -m benchmarks.width [--quick] [--every] [NAME ...]

Names choose shapes (hmm-long), sizes (small, usual, tenfold) and jobs (check, or wayfare:check for the
command). Without --every or such names, the slowest combinations are left out: see `_is_routine`.

A job's need is what the same job costs on its family's tuned shape: the line through its CPU seconds at the
small and usual sizes, read at this shape's fixes times its stated factor. To that is added, for each
parameter beyond the tuned model's, the measured time to draw and sort its draws ten times; and for a home
range, the small tuned animal's cost for each further animal.
"""

import gc
import tempfile
import timeit
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import wayfare as wf
from benchmarks.width import meter
from benchmarks.width.jobs import Jobs
from benchmarks.width.shapes import SHAPES, SIZES

_HEAD = "| Shape | Size | Fixes | Job | CPU s | Peak MB | Need, s | Gap |\n" + "|---" * 8 + "|"
_SAMPLING_SECONDS = 30
_TOO_SHORT = 0.05  # seconds, below which a gap is noise
_QUICK_SHAPES = ["walk-long", "hmm-bursts", "colony-maze"]
_QUICK_JOBS = ["read", "mode", "summary", "save", "load", "simulate", "check", "decode"]


class Row(NamedTuple):
    shape: str
    size: str
    job: str
    fixes: int
    animals: int
    parameters: int
    seconds: float
    megabytes: float
    finished: bool = True  # false for a fit that its time limit stopped
    need: float = np.nan

    @property
    def gap(self):
        return self.seconds / max(self.need, _TOO_SHORT)

    def __str__(self):
        more = "" if self.finished else "over "
        cells = [self.shape, self.size, f"{self.fixes:,}", self.job, f"{more}{self.seconds:.2f}"]
        judged = ["", ""] if np.isnan(self.need) else [f"{self.need:.2f}", f"{more}{self.gap:.1f}×"]
        return f"| {' | '.join([*cells, f'{self.megabytes:,.0f}', *judged])} |"


def _is_routine(name, size, job):
    """Commands add a fixed cost to the functions, and sampling and reports multiply what others measure."""
    tuned = name == SHAPES[name].family
    if job.startswith("wayfare:") or job == "animate":
        return name in ("walk", "colony") and size != "tenfold"
    if job == "write":
        return size != "tenfold"
    if job.startswith("fit:"):
        return size != "tenfold" and (tuned or name == "walk-animals")
    if job in ("fit", "report", "compare", "range", "decode"):
        return size != "tenfold" if tuned else size == ("small" if name.endswith("long") else "usual")
    return size != "tenfold" or name != "hmm-long" or job in ("read", "priors")


def _measure(name, size, wanted, shrink=1):
    shape = SHAPES[name]
    case = shape.make(round(shape.fixes * SIZES[size] / shrink))
    with tempfile.TemporaryDirectory() as folder:
        jobs = Jobs(case, Path(folder), _SAMPLING_SECONDS)

        def row(job, *measured, fit=None):
            fit = fit or vars(jobs).get("fit")
            parameters = sum(draws[0, 0].size for draws in fit.draws.values()) if fit else 0
            return Row(name, size, job, len(case.tracks), len(case.tracks.ids), parameters, *measured)

        for job, (ready, run) in jobs.python().items():
            if wanted(name, size, job):
                try:
                    getattr(jobs, ready)
                    result, *measured = meter.call(run)
                except wf.InputError as error:
                    print(f"| {name} | {size} | {len(case.tracks):,} | {job} | Refused: {error} | | | |")
                    if job == "mode":  # the rest need its fit
                        return
                    continue
                sampled = job.startswith("fit")
                yield row(job, *measured, not sampled or result.converged, fit=result if sampled else None)
        for job, arguments in jobs.commands().items():
            if wanted(name, size, f"wayfare:{job}"):
                yield row(f"wayfare:{job}", *meter.command(job, *arguments()))


def _need(row, small, usual, per_parameter):
    per_fix = max(usual.seconds - small.seconds, 0.1 * usual.seconds) / (usual.fixes - small.fixes)
    need = small.seconds + per_fix * max(row.fixes * SHAPES[row.shape].factor - small.fixes, 0)
    if row.job.endswith("range"):
        return need + small.seconds * max(row.animals / small.animals - 1, 0)
    return need + per_parameter * max(row.parameters - usual.parameters, 0)


def _rows(shapes, sizes, wanted, shrink):
    """Each family's tuned shape comes first, at the two sizes that set the others' needs."""
    rng, tuned = np.random.default_rng(0), {}
    per_parameter = min(timeit.repeat(lambda: np.sort(rng.standard_normal((10, 2000))), number=1))
    for family in dict.fromkeys(SHAPES[name].family for name in shapes):
        gc.freeze()
        # A first pass loads modules and kernels.
        list(
            _measure(family, "small", lambda *job: wanted(*job) and not job[2].startswith(("fit", "wayfare")))
        )
        gc.freeze()  # so that collecting before each job is quick
        for size in ("small", "usual"):
            for row in _measure(family, size, wanted):
                tuned.setdefault((family, row.job), []).append(row)
                yield row
        for name, size in product(shapes, sizes):
            if SHAPES[name].family == family and (name != family or size == "tenfold"):
                for row in _measure(name, size, wanted, shrink):
                    yield row._replace(need=_need(row, *tuned[family, row.job], per_parameter))


def main(quick=False, names=(), every=False):
    shapes, sizes = ([name for name in known if name in names] for known in (SHAPES, SIZES))
    jobs, rows = set(names) - {*shapes, *sizes}, []
    if quick:
        shapes, sizes, jobs = shapes or _QUICK_SHAPES, sizes or ["usual"], jobs or _QUICK_JOBS

    def wanted(name, size, job):
        return job in jobs if jobs else every or _is_routine(name, size, job)

    print(_HEAD, flush=True)
    try:
        with threadpool_limits(1):
            for row in _rows(shapes or list(SHAPES), sizes or list(SIZES), wanted, 5 if quick else 1):
                print(row, flush=True)
                rows.append(row)
    finally:  # an interrupted run still ranks what it measured
        ranked = sorted((row for row in rows if row.need > 0), key=lambda row: -row.gap)
        over = sum(row.gap > 3 for row in ranked)
        print(f"\n{over} of {len(ranked)} are over 3× their need. The widest gaps:\n")
        print(_HEAD, *ranked[: max(over, 10)], sep="\n")
