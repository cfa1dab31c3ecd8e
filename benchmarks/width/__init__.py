"""Every public function and command, on shapes that nothing was tuned on, ranked by its gap from its need.

python -m benchmarks.width [--quick] [--every] [NAME ...]

Names choose shapes (hmm-long), sizes (small, usual, tenfold) and jobs (check, or wayfare:check for the
command). Without --every or such names, the slowest combinations are left out: see `_is_routine`.

A job's need is what the same job costs on its family's tuned shape: the line through its CPU seconds at the
small and usual sizes, read at this shape's fixes times its stated factor. To that is added, for each
parameter beyond the tuned model's, the measured time to draw and sort its draws ten times; and for a home
range, the small tuned animal's cost for each further animal.
"""

import tempfile
import timeit
from pathlib import Path
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import wayfare as wf
from benchmarks.width import meter
from benchmarks.width.jobs import Jobs
from benchmarks.width.shapes import SHAPES, SIZES

_HEAD = "| Shape | Size | Fixes | Job | CPU s | Peak MB | Need, s | Gap |\n" + "|---" * 8 + "|"
_SAMPLING_SECONDS = 10
_TOO_SHORT = 0.05  # seconds, below which a gap is noise
_QUICK_JOBS = ["read", "mode", "summary", "save", "load", "simulate", "check"]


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
    if job.startswith("fit:"):
        return size != "tenfold" and (tuned or name == "walk-animals")
    if job in ("fit", "report", "compare", "range", "decode"):
        return size != "tenfold" if tuned else size == ("small" if name.endswith("long") else "usual")
    return size != "tenfold" or name != "hmm-long" or job in ("write", "read", "inspect")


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
            if wanted(job):
                getattr(jobs, ready)
                try:
                    result, *measured = meter.call(run)
                except wf.InputError as error:
                    print(f"| {name} | {size} | {len(case.tracks):,} | {job} | Refused: {error} | | | |")
                    continue
                sampled = job.startswith("fit")
                yield row(job, *measured, not sampled or result.converged, fit=result if sampled else None)
        for job, arguments in jobs.commands().items():
            if wanted(f"wayfare:{job}"):
                yield row(f"wayfare:{job}", *meter.command(job, *arguments()))


def _need(row, small, usual, per_parameter):
    per_fix = max(usual.seconds - small.seconds, 0.1 * usual.seconds) / (usual.fixes - small.fixes)
    need = small.seconds + per_fix * max(row.fixes * SHAPES[row.shape].factor - small.fixes, 0)
    if row.job.endswith("range"):
        return need + small.seconds * max(row.animals / small.animals - 1, 0)
    return need + per_parameter * max(row.parameters - usual.parameters, 0)


def main(quick=False, names=(), every=False):
    shapes, sizes = ([name for name in known if name in names] for known in (SHAPES, SIZES))
    jobs = set(names) - {*shapes, *sizes}
    if quick:
        shapes, jobs = shapes or ["walk-long", "hmm-bursts", "colony-maze"], jobs or {*_QUICK_JOBS}
        sizes = sizes or ["usual"]
    shapes, rng, rows = shapes or list(SHAPES), np.random.default_rng(0), {}
    per_parameter = min(timeit.repeat(lambda: np.sort(rng.standard_normal((10, 2000))), number=1))
    print(_HEAD, flush=True)
    for family in dict.fromkeys(SHAPES[name].family for name in shapes):
        plan = [(family, "small"), (family, "usual")]
        plan += [(name, size) for name in shapes if SHAPES[name].family == family for size in sizes or SIZES]
        for name, size in dict.fromkeys(plan):

            def wanted(job, name=name, size=size):
                return job in jobs if jobs else every or _is_routine(name, size, job)

            with threadpool_limits(1):
                if (name, size) == plan[0]:  # imports and kernels load here
                    list(_measure(name, size, lambda job: wanted(job) and ":" not in job and job != "fit"))
                for row in _measure(name, size, wanted, 5 if quick and name == "walk-long" else 1):
                    if (name, size) not in plan[:2]:
                        tuned = (rows[*own, row.job] for own in plan[:2])
                        row = row._replace(need=_need(row, *tuned, per_parameter))
                    rows[name, size, row.job] = row
                    print(row, flush=True)
    ranked = sorted((row for row in rows.values() if row.need > 0), key=lambda row: -row.gap)
    over = sum(row.gap > 3 for row in ranked)
    print(f"\n{over} of {len(ranked)} are over 3× their need. The widest gaps:\n")
    print(_HEAD, *ranked[: max(over, 10)], sep="\n")
