"""What the screen leaves out: of simulations whose truth is known, and of the real data.

python -m benchmarks.screen [--quick]
"""

import argparse

import numpy as np
import pandas as pd

import wayfare as wf
from benchmarks.measure import DATA, read_ants, timed
from reference import troubles

FOLDERS = (
    "deer/*",
    "gps/*",
    "argos/*",
    "habitat/*.csv*",
    "formats/[!t]*/*",
    "formats/telonics/*",
    "formats/trex/*",
)


def judged(make, seed):
    """Which fixes of a simulation were planted, and which were left out. Half are read in degrees."""
    track = make(np.random.default_rng(seed))
    tracks = wf.read(track.frame(degrees=seed % 2 == 1 and make is not troubles.zeros))
    return track.bad, tracks.left_out.notna()


def simulated(makers, seeds):
    rows = {}
    for name, make in makers.items():
        bad, out = map(np.concatenate, zip(*(judged(make, seed) for seed in seeds), strict=True))
        rows[name] = {"true fixes": (~bad).sum(), "% left out": 100 * out[~bad].mean()}
        if bad.any():
            rows[name] |= {"planted": bad.sum(), "% found": 100 * out[bad].mean()}
    return pd.DataFrame.from_dict(rows, orient="index")


def real_tracks():
    yield "ants/colony.csv.gz", read_ants()
    for path in sorted(path for pattern in FOLDERS for path in DATA.glob(pattern)):
        yield str(path.relative_to(DATA)), wf.read(path)
    for path in sorted(DATA.glob("fish/*")):
        frame = pd.read_csv(path)
        yield f"fish/{path.name}", wf.read(frame.assign(id=frame["trial"] + "/" + frame["id"]), id="id")


def real():
    rows = {}
    for name, tracks in real_tracks():
        screen, seconds = timed(lambda tracks=tracks: tracks.screen)
        counts = screen.suspect.value_counts()
        rows[name] = {
            "fixes": len(tracks),
            "% left out": 100 * counts.sum() / len(tracks),
            "reasons": ", ".join(f"{count} {reason}" for reason, count in counts.items() if count),
            "doubtful": len(screen.jumps) + len(screen.still),
            "CPU s": seconds,
        }
    return pd.DataFrame.from_dict(rows, orient="index")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true")
    quick = parser.parse_args().quick
    for makers in (troubles.CLEAN, troubles.BEHAVIOURS, troubles.FAULTS):
        print(
            simulated(makers, range(5000, 5002 if quick else 5500)).round(3).to_string(),
            end="\n\n",
            flush=True,
        )
    if DATA.is_dir() and not quick:
        print(real().round(3).to_string())
