"""The whole suite, each part in a process of its own. docs/measurements.md holds its figures.

python -m benchmarks [--quick] [PART ...]
"""

import argparse
import os
import platform
import subprocess
import sys
import time
from importlib.metadata import version
from importlib.util import find_spec

PARTS = ("walks", "ranges", "hidden", "colony", "realism", "reading", "screen", "kernels", "system", "width")
PACKAGES = ("wayfare", "numpy", "numba", "scipy", "pandas", "dask", "numpyro", "jax", "nutpie")

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("parts", nargs="*", default=PARTS, help=", ".join(PARTS))
parser.add_argument("--quick", action="store_true", help="check that it runs; the figures mean little")
options = parser.parse_args()
print(f"{os.cpu_count()} cores, {platform.platform()}, Python {platform.python_version()}")
print(", ".join(f"{name} {version(name)}" for name in PACKAGES if find_spec(name)))
for part in options.parts:
    print(f"\n## {part}\n", flush=True)
    started = time.monotonic()
    subprocess.run([sys.executable, "-m", f"benchmarks.{part}", *["--quick"] * options.quick], check=True)
    print(f"({time.monotonic() - started:.0f} s)", flush=True)
