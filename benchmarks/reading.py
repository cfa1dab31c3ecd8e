"""Time and peak memory of `wayfare.read`, as ratios to `pandas.read_csv` on the same file.

    python -m benchmarks.reading [--quick] [--rows N ...] [KIND ...]

Each reading runs in a fresh process, after a small file of the same kind has loaded the libraries.
The best of the repeats is shown. Memory is the process's peak over what it held before,
the mapped file included.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

KINDS = {
    "numeric": "id, a numeric clock, x and y",
    "gps": "id, ISO timestamps, lon and lat, over a region",
    "ocean": "the same over an ocean, too wide for one polynomial to project",
    "spreadsheet": "the same as gps, with semicolons, decimal commas and day-first dates",
}
MEASURE = """
import json, re, sys, time
import pandas, wayfare
library, small, path, options = sys.argv[1:]
read = wayfare.read if library == "wayfare" else lambda file: pandas.read_csv(file, **json.loads(options))
wayfare.read(small), read(small)  # both processes start alike
held = lambda key: int(re.search(key + r":\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1024
before = held("VmRSS")
wall, cpu = time.perf_counter(), time.process_time()
rows = len(read(path))
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
peak = held("VmHWM") - before
print(json.dumps([wall, cpu, peak, rows]))
"""


def write(kind, rows, path):
    """Twenty random walks. Returns what pandas must be told to read the file."""
    rng, each = np.random.default_rng(0), rows // 20
    options = {"sep": ";", "decimal": ","} if kind == "spreadsheet" else {}
    with path.open("w") as file:
        for animal in range(20):
            walk = rng.normal(size=(each, 2)).cumsum(axis=0) / np.sqrt(each)
            if kind == "numeric":
                x, y = (walk * 100).round(3).T
                fixes = {"time": np.arange(each), "x": x, "y": y}
            else:
                lon, lat = (walk * ([40, 10] if kind == "ocean" else 0.3) + [180, -25]).round(6).T
                seconds = 1_600_000_000 + 600 * np.arange(each) + rng.integers(0, 30, each)
                time = pd.Series(np.datetime_as_string(seconds.astype("M8[s]"), timezone="UTC"))
                if options:
                    time = time.str.replace(r"(\d+)-(\d+)-(\d+)T(.*)Z", r"\3.\2.\1 \4", regex=True)
                fixes = {"timestamp": time, "lon": lon, "lat": lat}
            frame = pd.DataFrame({"id": f"A{animal:02}"} | fixes)
            frame.to_csv(file, header=not animal, index=False, **options)
    return options


def measure(library, small, path, options):
    command = [sys.executable, "-c", MEASURE, library, small, path, json.dumps(options)]
    return json.loads(subprocess.check_output(command))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kinds", nargs="*", help="; ".join(f"{kind}: {what}" for kind, what in KINDS.items()))
    parser.add_argument("--rows", type=int, nargs="+", default=[1_000_000, 10_000_000])
    parser.add_argument("--quick", action="store_true", help="100,000 rows, once")
    asked = parser.parse_args()
    results = []
    with tempfile.TemporaryDirectory() as folder:
        small, path = Path(folder, "small.csv"), Path(folder, "fixes.csv")
        for kind in asked.kinds or list(KINDS)[: 2 if asked.quick else None]:
            write(kind, 2000, small)
            for rows in [100_000] if asked.quick else asked.rows:
                options = write(kind, rows, path)
                runs = [
                    [measure(library, small, path, options) for library in ("wayfare", "pandas")]
                    for _ in range(1 if asked.quick else 5)
                ]
                ours, theirs = np.min(runs, axis=0)
                assert ours[3] == theirs[3], "rows were lost"
                megabytes = path.stat().st_size / 1e6
                results.append(
                    [kind, rows, megabytes, ours[0], theirs[0], *(ours / theirs)[:2], ours[2], theirs[2]]
                )
    names = [
        "kind",
        "rows",
        "file MB",
        "wayfare s",
        "pandas s",
        "ratio",
        "CPU ratio",
        "wayfare MB",
        "pandas MB",
    ]
    print(pd.DataFrame(results, columns=names).round(2).to_string(index=False))


if __name__ == "__main__":
    main()
