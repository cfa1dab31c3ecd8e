"""How often simulated colonies are recovered, what hard walls do to that, and how often null bands mislead.

python -m benchmarks.recovery [--replicates N]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pandas as pd

from reference import colony

WALLS = {
    "soft": {"hard_walls": False},
    "hard": {"hard_walls": True},
    "bare": {"hard_walls": True, "values": {"wall_push": 0.0}},
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replicates", type=int, default=100)
    seeds = range(1000, 1000 + parser.parse_args().replicates)
    with ProcessPoolExecutor() as executor:
        for name in colony.TRUTH:
            columns = {}
            for walls, options in WALLS.items():
                table = pd.concat(executor.map(partial(colony.recover, name, **options), seeds))
                columns[walls] = table.groupby("parameter", sort=False)[["covered", "z", "mean"]].mean()
                covered, converged = table[["covered", "converged"]].mean()
                print(f"{name}, {walls} walls: {covered:.1%} covered, {converged:.0%} converged")
            print(pd.concat(columns, axis=1).round(2).to_string(), end="\n\n")
            verdicts = pd.concat(executor.map(partial(colony.false_alarms, name), seeds))[
                ["excludes_zero", "beats_null"]
            ]
            print(f"{name}, no interaction:", verdicts.mean().round(3).to_dict())
            print(verdicts.groupby("parameter", sort=False).mean().round(2), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
