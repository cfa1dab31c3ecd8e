"""Walks on the deer beside NIMBLE, and how their cost grows with the track.

python -m benchmarks.walks [--quick]
"""

import argparse
import subprocess
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import wayfare as wf
from benchmarks.measure import DATA, has_r, run_r, smallest_ess, spread, timed, use_one_core, wall_seconds

DEER = DATA / "deer" / "collars.csv"
MODELS = {
    "random": """
code <- nimbleCode({
  sigma ~ dunif(0, 5000)
  for (i in 1:n) for (k in 1:2) s[i, k] ~ dnorm(last[i, k], sd = sigma)
})
step <- which(diff(animal) == 0) + 1
constants <- list(n = length(step), last = xy[step - 1, ]); s <- xy[step, ]; inits <- list(sigma = 200)
""",
    "independent": """
code <- nimbleCode({
  for (a in 1:6) {
    sigma[a] ~ dunif(0, 5000)
    for (k in 1:2) centre[a, k] ~ dnorm(0, sd = 1e6)
  }
  for (i in 1:n) for (k in 1:2) s[i, k] ~ dnorm(centre[animal[i], k], sd = sigma[animal[i]])
})
constants <- list(n = nrow(xy), animal = animal); s <- xy
inits <- list(sigma = rep(400, 6), centre = rowsum(xy, animal) / tabulate(animal))
""",
}
NIMBLE = """
suppressMessages(library(nimble))
animal <- as.integer(factor(fixes$id)); xy <- scale(as.matrix(fixes[c("x", "y")]), scale = FALSE)
%s
model <- nimbleModel(code, constants, list(s = s), inits)
compiled <- compileNimble(model, mcmc = buildMCMC(model))
set.seed(1)
spent <- system.time(draws <- runMCMC(compiled$mcmc, 5000, 2500, nchains = 3, progressBar = FALSE))
cat("\\n", spent[["user.self"]] + spent[["sys.self"]], sapply(draws, t))
"""


def run(model, tracks, seed):
    return timed(partial(wf.fit, model, replace(tracks), seed=seed, workers=1, progress=False))


def deer(style, repeats, race):
    tracks = wf.read(DEER)
    runs = [run(wf.Walk(style), tracks, seed) for seed in range(repeats + 1)][
        1:
    ]  # the first loads the kernels
    rates = [smallest_ess(fit.draws) / seconds for fit, seconds in runs]
    command = [sys.executable, "-m", "wayfare", "fit", DEER, "--model", style]
    whole = [wall_seconds(partial(subprocess.run, command, check=True, capture_output=True))[1] for _ in runs]
    print(f"{style}: {spread(rates, ',.0f')} effective draws per CPU second; the command {spread(whole)} s")
    if race:
        table = tracks.to_frame()[["id", "x", "y"]]
        (seconds, *draws), total = wall_seconds(partial(run_r, NIMBLE % MODELS[style], table))
        rate = smallest_ess(dict(enumerate(np.reshape(draws, (3, 2500, -1)).transpose(2, 0, 1)))) / seconds
        print(f"  NIMBLE: {rate:.0f} for sampling alone, ratio {np.median(rates) / rate:.0f}; ", end="")
        print(f"{total:.1f} s in all, ratio {total / np.median(whole):.0f}")


def growth(sizes):
    rng = np.random.default_rng(0)
    for animals, fixes in sizes:
        x, y = rng.normal(size=(2, animals, fixes)).cumsum(axis=2).reshape(2, -1)
        tracks = wf.read(pd.DataFrame({"id": np.arange(animals).repeat(fixes), "x": x, "y": y}))
        for model in (wf.Walk("random"), wf.Walk("correlated", pooling="partial")):
            fit, seconds = run(model, tracks, 0)
            print(f"{animals:,} animals of {fixes:,} fixes, {model}: {seconds:.2f} s, {fit}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="check that it runs; the figures mean little")
    quick = parser.parse_args().quick
    use_one_core()
    race = not quick and has_r("nimble")
    for style in MODELS:
        deer(style, 1 if quick else 5, race)
    growth([(3, 1000)] if quick else [(5, 1000), (5, 200_000), (500, 100)])
