"""Hidden states on 100,000 simulated steps beside moveHMM and NumPyro, and how their cost grows.

python -m benchmarks.hidden [--quick] [PART ...]
"""

import argparse
import tracemalloc
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np
from threadpoolctl import threadpool_limits

import wayfare as wf
from benchmarks.measure import DATA, has_r, run_r, smallest_ess, spread, timed, use_one_core
from reference import herd
from wayfare.models.hidden.coupled import Herd

HMM = wf.preset("hmm")
TRUTH = {
    "state1.step_mean": 0.3,
    "state1.step_sd": 0.25,
    "state1.turn_mean": np.pi,
    "state1.turn_concentration": 0.7,
    "state2.step_mean": 2,
    "state2.step_sd": 1.2,
    "state2.turn_mean": 0,
    "state2.turn_concentration": 3,
    "state1->state2[intercept]": np.log(0.1 / 0.9),
    "state2->state1[intercept]": np.log(0.2 / 0.8),
}
MOVEHMM = """
suppressMessages(library(moveHMM))
steps <- prepData(data.frame(ID = fixes$id, x = fixes$x, y = fixes$y), type = "UTM")
spent <- system.time(m <- fitHMM(steps, 2, stepPar0 = c(0.3, 2, 0.25, 1.2), anglePar0 = c(3, 0, 0.7, 3)))
cat(spent[["user.self"]] + spent[["sys.self"]], format(-m$mod$minimum, digits = 12))
"""


def run(tracks, seed=0, **options):
    return timed(partial(wf.fit, HMM, replace(tracks), seed=seed, workers=1, progress=False, **options))


def race(quick):
    tracks, seeds = (
        wf.simulate(HMM, TRUTH, animals=20, steps=100 if quick else 5000, seed=0),
        range(1 if quick else 3),
    )
    run(tracks, mode=True)  # loads the kernels
    modes, fits = ([run(tracks, seed, mode=mode) for seed in seeds] for mode in (True, False))
    assert all(fit.converged for fit, _ in fits)
    mode, whole = ([seconds for _, seconds in runs] for runs in (modes, fits))
    rates = [smallest_ess(fit.draws) / seconds for fit, seconds in fits]
    print(f"The mode: {spread(mode)} s, log likelihood {modes[0][0].facts['max_loglik']:.3f}")
    print(f"The posterior: {spread(whole)} s, {spread(rates)} effective draws per CPU second", flush=True)
    if not quick and has_r("moveHMM"):
        seconds, highest = run_r(MOVEHMM, tracks.to_frame())
        print(f"moveHMM, from the truth: {seconds:.1f} s, log likelihood {highest:.3f}; ", end="")
        print(f"ratios {seconds / np.median(mode):.0f} and {seconds / np.median(whole):.1f}", flush=True)
    if not quick and find_spec("numpyro"):
        from benchmarks.peers import numpyro_hmm

        draws, seconds = numpyro_hmm(fits[0][0])
        rate = smallest_ess(draws) / seconds
        print(f"NumPyro: {rate:.3g} per CPU second, in {seconds:.0f} s; ratio {np.median(rates) / rate:.0f}")


def elk(quick):
    """A small real data set, whose posterior is far from Gaussian."""
    tracks = wf.read(DATA / "gps" / "elk.csv")
    for states, covariates in [(2, [])] if quick else [(2, []), (3, []), (3, ["dist_water"])]:
        fit = partial(
            wf.fit, wf.preset("hmm", states=states, covariates=covariates), tracks, workers=1, progress=False
        )
        runs = [timed(partial(fit, seed=seed)) for seed in range(1 if quick or covariates else 5)]
        assert all(result.converged for result, _ in runs)
        print(f"Elk, {states} states, {covariates}: {spread([seconds for _, seconds in runs])} s", flush=True)


def growth(quick):
    for animals in (2, 4) if quick else (20, 200, 2000):
        tracks = wf.simulate(HMM, TRUTH, animals=animals, steps=500 if quick else 5000, seed=1)
        tracemalloc.start()
        run(tracks, mode=True)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        fit, seconds = run(tracks, mode=True)
        markov = HMM.hidden_part.markov(fit.steps)
        each = min(timed(partial(markov.value, markov.pack(fit.centre)))[1] for _ in range(3))
        print(f"{len(tracks):,} fixes: mode {seconds:.2f} s, {peak:,.0f} MB; one pass {1e3 * each:.2f} ms")


def sweeps(quick):
    """Herds of one density, so that neighbour pairs grow as the animals do and all pairs as their square."""
    rng, values = np.random.default_rng(0), herd.ALONE | herd.SOCIAL
    for animals in (10, 20) if quick else (10, 100, 1000):
        side = 25 * animals**0.5
        tracks = wf.simulate(herd.MODEL, values, animals=animals, steps=300, box=(0, 0, side, side), seed=0)
        markov = herd.MODEL.hidden_part.markov(herd.MODEL.steps(tracks))
        x = markov.pack(values | {"initial[state1]": 1, "initial[state2]": 1})
        paths = Herd(markov).start(x, rng)
        seconds, pairs = (
            min(timed(partial(paths.redrawn, x, rng))[1] for _ in range(5)),
            len(paths.herd.links.targets),
        )
        print(f"{animals:,} animals, {pairs:,} neighbour pairs: {1e9 * seconds / pairs:.0f} ns each")


PARTS = {"race": race, "elk": elk, "growth": growth, "sweeps": sweeps}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--quick", action="store_true", help="check that it runs; the figures mean little")
    options = parser.parse_args()
    use_one_core()
    with threadpool_limits(1):
        for part in options.parts:
            PARTS[part](options.quick)
