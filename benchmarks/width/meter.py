"""The CPU seconds and peak memory of a call or a command. Memory is measured on Linux alone."""

import ctypes
import gc
import resource
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from benchmarks.measure import timed

# A child's own accounts of memory start from its parent's, so it reports its high-water mark itself.
_COMMAND = """
import atexit, pathlib, runpy, sys
if (status := pathlib.Path("/proc/self/status")).exists():
    atexit.register(lambda: print(status.read_text(), file=sys.stderr))
runpy.run_module("wayfare", run_name="__main__")
"""


def _megabytes(status, key):
    return float(status.partition(f"{key}:")[2].split()[0]) / 1024 if key in status else float("nan")


def _status():
    with suppress(OSError):
        return Path("/proc/self/status").read_text()
    return ""


def call(job):
    """Its result, its seconds, and the most that it added to the process's memory."""
    gc.collect()
    with suppress(OSError, AttributeError):
        ctypes.CDLL(None).malloc_trim(0)  # or memory that was freed earlier would hide what it takes
        Path("/proc/self/clear_refs").write_text("5")
    before = _megabytes(_status(), "VmRSS")
    result, seconds = timed(job)
    return result, seconds, max(_megabytes(_status(), "VmHWM") - before, 0)


def command(*arguments):
    """Its seconds, and the whole process's peak memory."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    done = subprocess.run(
        [sys.executable, "-c", _COMMAND, *map(str, arguments)], capture_output=True, text=True
    )
    assert not done.returncode, done.stderr
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, _megabytes(done.stderr, "VmHWM")
