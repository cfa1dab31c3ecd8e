"""How often simulated colonies and herds are recovered at fixed values, with and without hard walls.

python -m benchmarks.recovery [--replicates N] [PART ...]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pandas as pd

from reference import colony, herd

WALLS = {
    "soft": {"hard_walls": False},
    "hard": {"hard_walls": True},
    "bare": {"hard_walls": True, "values": {"wall_push": 0.0}},
}


def colonies(executor, seeds):
    for name in colony.TRUTH:
        columns = {}
        for walls, options in WALLS.items():
            table = pd.concat(executor.map(partial(colony.recover, name, **options), seeds))
            columns[walls] = table.groupby("parameter", sort=False)[["covered", "z", "mean"]].mean()
            covered, converged = table[["covered", "converged"]].mean()
            print(f"{name}, {walls} walls: {covered:.1%} covered, {converged:.0%} converged")
        print(pd.concat(columns, axis=1).round(2).to_string(), end="\n\n", flush=True)


def herds(executor, seeds):
    for social in (True, False):
        table = pd.concat(executor.map(partial(herd.recover, social=social), seeds))
        table = table[["mean", "covered", "beats_null", "converged"]].astype(float)
        print(
            "A herd,",
            "interacting:" if social else "no interaction:",
            table.iloc[:, 1:].mean().round(3).to_dict(),
        )
        print(table.groupby("parameter", sort=False).mean().round(2), end="\n\n", flush=True)


PARTS = {"colonies": colonies, "herds": herds}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--replicates", type=int, default=100)
    options = parser.parse_args()
    with ProcessPoolExecutor() as executor:
        for part in options.parts:
            PARTS[part](executor, range(1000, 1000 + options.replicates))
