"""The main kernels' cost per step, beside the floor that their memory traffic and special functions set.

python -m benchmarks.kernels [--quick]

A floor is the bytes that a step must read and write, at the rate at which NumPy streams as many, plus its
exps, logs, random numbers and divisions at NumPy's vectorised rates. All are measured in this run. It leaves
out ordinary arithmetic and branches, which are most of the Kalman filter, the neighbour count and the tick.
"""

import argparse
import time
import timeit
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

import wayfare as wf
from benchmarks.width import shapes
from wayfare.analysis.ranges.model import Fixes
from wayfare.fitting.simulate import Replicas

_SETS = 16  # of parameters, which the Kalman filter takes together


class Kernel(NamedTuple):
    name: str
    run: object
    steps: int
    numbers: float  # of 8 bytes, that a step reads or writes
    exps: float = 0
    logs: float = 0
    uniforms: float = 0
    divisions: float = 0


def seconds(run, repeats=5):
    run()
    return min(timeit.repeat(run, timer=time.process_time, number=1, repeat=repeats))


def rates():
    """Seconds for each exp, log, uniform number and division, on arrays that stay in the cache."""
    x, out, rng = np.linspace(0.5, 2, 8192), np.empty(8192), np.random.default_rng(0)
    calls = [lambda: np.exp(x, out=out), lambda: np.log(x, out=out), lambda: rng.random(out=out)]
    calls.append(lambda: np.divide(1, x, out=out))
    return np.array([seconds(lambda call=call: [call() for _ in range(50)]) for call in calls]) / (
        50 * len(x)
    )


def streaming(numbers):
    """Seconds for each of this many numbers."""
    x = np.ones(int(numbers))
    return seconds(lambda: x @ x) / len(x)


def gradient(name, model, tracks, label, *floor):
    """Through the posterior of one part of a model. Its step count is the one that the fit reports."""
    steps = model.steps(tracks)
    block = next(own for own in model.resolve(steps).blocks(steps) if own.target.label.startswith(label))
    posterior = block.target.posterior
    start = posterior.start()[0]
    return Kernel(name, lambda: posterior(start), max(block.counts.values()), *floor)


def kernels(fixes):
    colony, hmm = shapes.colony(4 * fixes), shapes.hmm(fixes, covariates=0)
    ants, model, walk = colony.tracks, colony.model, shapes.walk(fixes, 1).tracks
    # Its table of 13 numbers; the two slownesses and the wall's falloff; the log of Student's spread.
    yield gradient("Langevin gradient, per moving step", model.states["move"], ants, "moving", 13, 3, 1, 0, 1)
    # Five columns and an outcome, no two rows alike; log Φ and its slope are at best an exp and a log.
    columns = dict(zip("abcd", np.random.default_rng(0).normal(size=(4, len(ants))), strict=True))
    probit = wf.Transitions([wf.Column(name) for name in columns])
    yield gradient("Probit gradient, per row", probit, replace(ants, columns=columns), "rest", 6, 1, 1)
    # Six features, read twice; two forward chances, written and read; a ratio of densities; a rescaling.
    yield gradient("Two-state forward-backward gradient, per step", hmm.model, hmm.tracks, "", 16, 1, 0, 0, 1)

    kalman, taus = Fixes(walk.time, walk.xy, np.ones(len(walk))).filter, np.linspace(5, 20, _SETS)
    yield Kernel(
        "Kalman filter with error, per fix and parameter set",
        lambda: kalman(taus, taus / 4, taus / 100),
        _SETS * len(walk),
        4 / _SETS,
        divisions=1,
    )

    steps = model.steps(ants)
    view, unshifted = steps.view, np.arange(len(ants))
    pairs = view.neighbours(8, False, False).clip(0).sum() / 2 / len(ants)
    # A position, a row and a state in, and two counts out; and the other position of each pair.
    name = f"Neighbour count, per fix with {pairs:.1f} pairs"
    counting = 4.1 + 2 * pairs
    yield Kernel(name, lambda: view.shifted(unshifted).neighbours(8, False, False), len(ants), counting)

    short = shapes.colony(16_000).tracks
    fit = wf.fit(model, short, mode=True, shifts=0, seed=0, workers=1, progress=False)
    replicas, moving = Replicas(fit, fit.steps.like(ants)), np.nanmean(ants.distance > 0)
    # That count and a position out; two paces and a switch; and a moving step's effects and noise.
    yield Kernel(
        "Colony simulation, per animal and tick",
        lambda: replicas(np.random.default_rng(0)),
        len(ants),
        counting + 2,
        6 * moving,
        2 + moving,
        1 + 2.5 * moving,
    )


def main(quick=False):
    with threadpool_limits(1):
        special = rates()
        print(
            "ns for an exp, log, uniform and division: {:.2f}, {:.2f}, {:.2f}, {:.2f}\n".format(
                *1e9 * special
            )
        )
        print(
            "| Kernel | ns | Stream, GB/s | Memory, ns | Functions, ns | Ratio to their sum |\n"
            + "|---" * 6
            + "|"
        )
        for name, run, steps, numbers, *calls in kernels(5_000 if quick else 250_000):
            cost, per_number = seconds(run) / steps, streaming(numbers * steps)
            memory, functions = numbers * per_number, special @ calls
            cells = f"{1e9 * cost:.1f} | {8e-9 / per_number:.0f} | {1e9 * memory:.2f} | {1e9 * functions:.2f}"
            print(f"| {name} | {cells} | {cost / (memory + functions):.1f}× |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="check that it runs; the figures mean little")
    main(parser.parse_args().quick)
