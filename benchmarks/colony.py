"""Effective draws per CPU second on the real ant colony: wayfare beside each baseline, in one run.

python -m benchmarks.colony [--quick] [PART ...]
"""

import argparse
from dataclasses import replace
from functools import partial
from importlib.util import find_spec

import numpy as np
from threadpoolctl import threadpool_limits

import wayfare as wf
from benchmarks.measure import read_ants, smallest_ess, timed, use_one_core
from reference import gibbs

# Straight-line distances, which the plain samplers use, make the two posteriors the same.
PAPER = wf.preset("colony-2017", zones=True, focal="Que", radius=12, through_walls=True)
TWO_SURFACES = wf.Langevin(potential=wf.Surface(), motility=wf.Surface(), noise="gaussian")


def ours(model, tracks, options):
    """From tracks in memory to a converged fit, by default but for one worker and no null bands."""

    def run(seed, budget):
        return wf.fit(
            model, replace(tracks), seed=seed, max_seconds=budget, shifts=0, workers=1, progress=False
        )

    run(0, 0.1)  # loads the kernels
    runs = [timed(partial(run, seed, 2 if options.quick else 900)) for seed in range(options.repeats)]
    assert options.quick or all(fit.converged for fit, _ in runs)
    return runs[0][0], [(smallest_ess(fit.draws), seconds) for fit, seconds in runs]


def last_draw(fit):
    return {name: values[0, -1] for name, values in fit.draws.items()}


def run_gibbs(parts, seconds):
    """Its set-up and warm-up are free: it starts from one of wayfare's draws."""
    rng = np.random.default_rng(0)
    each = timed(lambda: gibbs.run(parts, 5, rng))[1] / 5
    draws, spent = timed(lambda: gibbs.run(parts, max(20, int(seconds / each)), rng))
    return smallest_ess({name: values[None] for name, values in draws.items()}), spent


def probit(tracks, options):
    fit, runs = ours(wf.Transitions(PAPER.transitions), tracks, options)
    parts = gibbs.starting_and_stopping(tracks, 12, "Que", fit.model.priors, last_draw(fit))
    return "Starting and stopping", runs, "Albert-Chib Gibbs", run_gibbs(parts, options.seconds)


def whole(tracks, options):
    fit, runs = ours(PAPER, tracks, options)
    priors, start = fit.model.priors, last_draw(fit)
    basis = fit.model.states["move"].potential.basis(fit.steps.scene)
    parts = [
        gibbs.Moving(tracks, basis, priors, start),
        gibbs.Returning(tracks, priors, start),
        *gibbs.starting_and_stopping(tracks, 12, "Que", priors, start),
    ]
    return "colony-2017, whole", runs, "plain Gibbs", run_gibbs(parts, options.seconds)


def moving(tracks, options):
    from benchmarks.peers import numpyro_nuts

    fit, runs = ours(TWO_SURFACES, tracks, options)
    return "Moving, two surfaces", runs, "NumPyro NUTS", numpyro_nuts(fit, 2 * options.seconds)


def kernel(tracks, options):
    from benchmarks.peers import nutpie_nuts, own_nuts, whitened

    density, size = whitened(TWO_SURFACES, tracks)
    count = 20 if options.quick else 1000

    def measure(sampler, seed):
        draws, seconds = timed(lambda: sampler(density, size, count, seed))
        return smallest_ess(dict(enumerate(draws.T[:, None]))), seconds

    return (
        "NUTS alone",
        [measure(own_nuts, seed) for seed in range(options.repeats)],
        "nutpie",
        measure(nutpie_nuts, 0),
    )


PARTS = {
    "probit": (probit, None),
    "whole": (whole, None),
    "moving": (moving, "numpyro"),
    "kernel": (kernel, "nutpie"),
}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS), help=", ".join(PARTS))
    parser.add_argument("--quick", action="store_true", help="check that it runs; the figures mean little")
    options = parser.parse_args()
    options.repeats, options.seconds = (1, 2) if options.quick else (3, 120)
    use_one_core()
    tracks = replace(read_ants(), keep_suspect=True)  # the baselines need every fix
    print("| Part | wayfare, per CPU second (range) | Baseline | Its rate | Ratio |\n|---|---|---|---|---|")
    for part, needs in (PARTS[name] for name in options.parts):
        if needs and not find_spec(needs):
            print(f"| {part.__name__} | skipped: {needs} is not installed | | | |")
            continue
        with threadpool_limits(1):
            name, runs, baseline, (ess, seconds) = part(tracks, options)
        rates = [ess / seconds for ess, seconds in runs]
        print(
            f"| {name} | {np.median(rates):,.1f} ({min(rates):,.1f} to {max(rates):,.1f}) | {baseline} "
            f"| {ess / seconds:.3g} ({ess:.0f} in {seconds:.0f} s) "
            f"| {np.median(rates) * seconds / ess:,.1f}× |",
            flush=True,
        )


if __name__ == "__main__":
    main()
