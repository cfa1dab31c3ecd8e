"""Whether the search for hidden states matches the best of the truth's own climb and 200 random starts.

python -m benchmarks.search [--quick] [--first SEED] [--cases N] [--cache FOLDER]
"""

import argparse
import json
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations, combinations_with_replacement
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

import wayfare as wf
from benchmarks.measure import timed
from reference.baum_welch import STEPS, TURNS, climber, state_row
from wayfare.models.hidden.search import Summit, best_modes, highest_log_likelihood, refuse_spare_states

KINDS = ("separated", "overlapping", "turning", "rare")
STARTS, POLISHED = 200, 5
TOLERANCE = 0.5  # in log posterior density


@dataclass(frozen=True)
class Case:
    """A simulation, and the model that is fitted to it."""

    kind: str
    moments: np.ndarray  # by true state: zero mass, mean length, its variation, mean turn and resultant
    matrix: np.ndarray
    true: tuple[str, str]  # the distributions of step and turn
    fitted: tuple[str, str]
    states: int  # that are fitted
    length: np.ndarray  # (animals, steps)
    turn: np.ndarray

    @classmethod
    def drawn(cls, seed):
        rng = np.random.default_rng(seed)
        kind, count = KINDS[seed % len(KINDS)], int(rng.choice([2, 3, 4], p=[0.3, 0.45, 0.25]))
        moments, matrix = _truth(kind, count, rng)
        true, other = ((STEPS[rng.choice([0, 0, 1, 2])], TURNS[rng.choice([0, 0, 1])]) for _ in range(2))
        states = count if rng.random() < 0.5 else int(rng.choice([k for k in (2, 3, 4) if k != count]))
        steps = 12_000 if rng.random() < 0.03 else int(200 * 12 ** rng.random())
        animals = int(rng.choice([1, 2, 5]))
        walked = _walk(true, moments, matrix, (animals, steps // animals), rng)
        return cls(kind, moments, matrix, true, true if rng.random() < 0.5 else other, states, *walked)

    @cached_property
    def markov(self):
        z = np.pad(self.length * np.exp(1j * self.turn.cumsum(axis=1)), [(0, 0), (1, 0)]).cumsum(axis=1)
        animal, time = np.indices(z.shape).reshape(2, -1)
        tracks = wf.read(pd.DataFrame({"id": animal, "time": time, "x": z.real.ravel(), "y": z.imag.ravel()}))
        model = wf.preset("hmm", states=self.states, step=self.fitted[0], turn=self.fitted[1])
        steps = model.steps(tracks)
        return model.resolve(steps).hidden_part.markov(steps)


def _truth(kind, count, rng):
    low, high = {"overlapping": (1.4, 3), "turning": (1, 4)}.get(kind, (3, 12))
    ratios = low * (high / low) ** rng.random(count)
    variation, resultant = rng.uniform(0.35, 1.2, count), rng.uniform(0.02, 0.9, count)
    direction = rng.choice([0, 0, np.pi], count)
    if kind == "turning":  # two neighbours differ in nothing else
        k = rng.integers(1, count)
        ratios[k], variation[k], direction[k] = 1, variation[k - 1], 0
        resultant[k - 1 : k + 1] = rng.uniform(0.02, 0.4), rng.uniform(0.7, 0.97)
    zero = np.zeros(count) if rng.random() < 0.8 else rng.uniform(0.02, 0.3) * 0.2 ** np.arange(count)
    leaving = (0.2 + rng.exponential(size=(count, count))) * (1 - np.eye(count))
    leaving *= rng.uniform(0.03, 0.35, (count, 1)) / leaving.sum(axis=1, keepdims=True)
    if kind == "rare":
        leaving[:, rng.integers(count)] *= rng.uniform(0.02, 0.1)
    moments = np.column_stack([zero, ratios.cumprod(), variation, direction, resultant])
    return moments, leaving + np.diag(1 - leaving.sum(axis=1))


def _walk(distributions, moments, matrix, shape, rng):
    path, chances = np.zeros(shape, int), rng.random(shape)
    path[:, 0] = rng.integers(len(matrix), size=shape[0])
    for t in range(1, shape[1]):
        path[:, t] = (chances[:, [t]] > matrix[path[:, t - 1], :-1].cumsum(axis=1)).sum(axis=1)
    zero, a, b, direction, concentration = np.array([state_row(*distributions, *m) for m in moments]).T[
        :, path
    ]
    length = {
        "gamma": lambda: rng.gamma(a, 1 / b),
        "weibull": lambda: rng.weibull(a) * np.exp(b),
        "log-normal": lambda: rng.lognormal(a, b**0.5),
    }[distributions[0]]()
    if distributions[1] == "von-mises":
        turn = rng.vonmises(direction, concentration)
    else:
        turn = direction - np.log(concentration) * rng.standard_cauchy(shape)
    return np.where(rng.random(shape) < zero, 0, length), turn


def _sticky(stay):
    return np.where(np.eye(len(stay)), stay, (1 - stay) / (len(stay) - 1)).T


def _true_starts(case, rng):
    """With too few states, each choice of the true ones; with too many, each way to repeat some."""
    true, spare = range(len(case.moments)), case.states - len(case.moments)
    if not spare:
        yield case.moments, case.matrix
    for chosen in combinations(true, case.states) if spare < 0 else ():
        yield case.moments[list(chosen)], _sticky(case.matrix.diagonal()[list(chosen)])
    for repeated in combinations_with_replacement(true, spare) if spare > 0 else ():
        moments = case.moments[[*true, *repeated]]
        moments[:, 1] *= rng.lognormal(0, 0.2, case.states)
        yield moments, _sticky(case.matrix.diagonal()[[*true, *repeated]])


def _random_start(case, rng):
    """Mean lengths are those of random steps, or are anywhere in their range."""
    logs, count = np.log(case.length[case.length > 0]), case.states
    means = (
        rng.choice(logs, count) if rng.random() < 0.5 else rng.uniform(*np.quantile(logs, [0.01, 1]), count)
    )
    direction = np.where(rng.random(count) < 0.7, rng.choice([0, np.pi], count), rng.uniform(-3, 3, count))
    zero = (case.length == 0).mean() * rng.uniform(0.1, 2, count) + 1e-9
    moments = [zero, np.exp(means), rng.uniform(0.3, 1.5, count), direction, rng.uniform(0.05, 0.9, count)]
    return np.transpose(moments), _sticky(rng.uniform(0.5, 0.98, count))


def reference_modes(case, seed):
    """The truth's best climb, and the best distinct ones from random starts, by an independent climber."""
    rng, moved = np.random.default_rng([seed, 1]), case.length > 0
    first = np.indices(moved.shape)[1] == 0
    angle = np.where(moved & np.roll(moved, 1, axis=1) & ~first, case.turn, np.nan)
    climb = climber(*case.fitted, case.length.ravel(), angle.ravel(), first.ravel())

    def best(starts, count):
        found = [climb([state_row(*case.fitted, *m) for m in moments], matrix) for moments, matrix in starts]
        kept = []
        for value, values in sorted(found, key=lambda pair: -pair[0]):
            if values and (not kept or kept[0][0] - 10 < value < kept[-1][0] - 0.2):
                kept.append((value, values))
        return [values for _, values in kept[:count]]

    return best(_true_starts(case, rng), 1) + best(
        (_random_start(case, rng) for _ in range(STARTS)), POLISHED
    )


def described(summits):
    """What a user would be told of these modes, best first."""
    try:
        refuse_spare_states(summits[0])
    except wf.InputError:
        return {"height": summits[0].height, "refused": True, "max_loglik": np.nan}
    return {"height": summits[0].height, "refused": False, "max_loglik": highest_log_likelihood(summits)}


def polished(case, starts):
    """On the product's own objective."""
    summits = [Summit.climbed(case.markov, start) for start in starts]
    return described(sorted(summits, key=lambda summit: (summit.is_spike, -summit.height)))


def cached(folder, name, job):
    if folder is None:
        return job()
    if not (file := folder / f"{name}.json").exists():
        folder.mkdir(exist_ok=True)
        file.write_text(json.dumps(job()), "utf-8")
    return json.loads(file.read_text("utf-8"))


def compared(seed, cache=None):
    case = Case.drawn(seed)
    starts = cached(cache, f"modes-{seed}", lambda: reference_modes(case, seed))
    best = cached(cache, f"best-{seed}", lambda: polished(case, starts))
    (summits, _), seconds = timed(lambda: best_modes(case.markov))
    found, spare = described(summits), case.states - len(case.moments)
    matched = found["height"] > best["height"] - TOLERANCE
    return {
        "seed": seed,
        "kind": case.kind,
        "states": case.states,
        "fitted": ["too few", "the true number", "too many"][np.sign(spare) + 1],
        "distributions": "right" if case.true == case.fitted else "wrong",
        "steps": case.length.size,
        "gain": found["height"] - best["height"],
        "gain in max_loglik": found["max_loglik"] - best["max_loglik"],
        "matched": matched,
        "higher": found["height"] > best["height"] + TOLERANCE,
        "refused": found["refused"],
        "right answer": matched or (found["refused"] and best["refused"]),
        "seconds": seconds,
    }


def report(table):
    counted = ["matched", "higher", "refused", "right answer"]
    for key in ("kind", "states", "fitted", "distributions", lambda _: "all"):
        groups = table.groupby(key)
        counts = groups[counted].sum().assign(cases=groups.size(), seconds=groups["seconds"].mean())
        print(counts.round(2).to_string(), end="\n\n")
    short = ~table["matched"] | (table["gain in max_loglik"] < -TOLERANCE)
    print("Short of the reference:", table[short].round(2).to_string(index=False), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick", action="store_true", help="check that it runs; the figures mean little")
    parser.add_argument(
        "--first", type=int, default=1000, help="seed; the search was tuned on those below 160"
    )
    parser.add_argument("--cases", type=int, default=500)
    parser.add_argument("--cache", type=Path, help="keeps the reference's results for the next run")
    options = parser.parse_args()
    seeds = range(options.first, options.first + (3 if options.quick else options.cases))
    with threadpool_limits(1):
        report(pd.DataFrame([compared(seed, options.cache) for seed in seeds]))
