"""How often social terms beat their null: with no interaction, with some, and under a shared daily rhythm.

python -m benchmarks.verdicts [--replicates N] [STUDY ...]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import pandas as pd

import wayfare as wf
from reference import verdicts

RHYTHM = 0.4
# By study: its colonies, their settings, and the further terms that are fitted.
STUDIES = {
    "alone": (200, {}, []),
    "weak": (30, {"effect": 0.1}, []),
    "strong": (20, {"effect": 0.25}, []),
    "rhythm-untimed": (20, {"rhythm": RHYTHM}, []),
    "rhythm-column": (60, {"rhythm": RHYTHM}, [wf.Column("light")]),
    "rhythm-timed": (40, {"rhythm": RHYTHM, "timed": True}, []),
    "rhythm-time-of-day": (20, {"rhythm": RHYTHM, "timed": True}, [wf.TimeOfDay()]),
    "strong-column": (20, {"effect": 0.25, "rhythm": RHYTHM}, [wf.Column("light")]),
    "strong-timed": (20, {"effect": 0.25, "rhythm": RHYTHM, "timed": True}, []),
}


def replicate(study, seed):
    """The band needs no sampling, so the Laplace approximation stands in for the posterior."""
    _, settings, terms = STUDIES[study]
    tracks = verdicts.simulate(seed, **settings)
    tables = {name: verdicts.verdicts(name, tracks, seed, terms, mode=True) for name in verdicts.PRESETS}
    return pd.concat(tables, names=["preset"])[["excludes_zero", "beats_null"]]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES), help=", ".join(STUDIES))
    parser.add_argument("--replicates", type=int, help="in place of each study's own number")
    parser.add_argument("--workers", type=int, help="processes; by default one for each core")
    options = parser.parse_args()
    with ProcessPoolExecutor(options.workers) as executor:
        for study in options.studies:
            count = options.replicates or STUDIES[study][0]
            table = pd.concat(executor.map(partial(replicate, study), range(1000, 1000 + count)))
            shares = table.groupby(["parameter", "preset"], sort=False).mean().unstack(sort=False)
            shares.loc["all"] = shares.mean()
            print(
                f"{study}: percent of {count} colonies",
                (100 * shares).round(1).to_string(),
                "",
                sep="\n",
                flush=True,
            )
