"""Hidden states on tiny problems, against every path enumerated."""

import numpy as np
import pandas as pd
import pytest
import shapely
from helpers import FALSE_ALARM, assert_gradient, markov_of
from scipy import stats

import wayfare as wf
from reference import states as plain
from wayfare.models.hidden.coupled import Herd
from wayfare.models.hidden.paths import best_path
from wayfare.models.hidden.trellis import Trellises


def random_values(markov, rng):
    values = {s.name: rng.uniform(0.2, 0.8) if s.low == 0 else rng.normal() for s in markov.scalars}
    values |= {name: rng.normal() for field in markov.fields for name in field.members}
    return values | {field.name: 0.3 * rng.normal(size=field.size) for field in markov.fields}


def own(values, state):
    return {name.split(".")[1]: value for name, value in values.items() if name.startswith(f"{state}.")}


def assert_frequencies(drawn, paths, weights):
    """A chi-squared test on whole paths, with the rare ones pooled."""
    place = {path.tobytes(): i for i, path in enumerate(paths.astype(np.int8))}
    found = np.bincount([place[path.tobytes()] for path in drawn], minlength=len(paths))
    expected = weights / weights.sum() * len(drawn)
    group = np.where(expected >= 10, np.arange(len(paths)), expected.argmax())
    found, expected = (np.bincount(group, counts)[np.unique(group)] for counts in (found, expected))
    assert len(found) > 5
    assert stats.chisquare(found, expected).pvalue > FALSE_ALARM


@pytest.mark.parametrize("states", [2, 3])
def test_forward_backward_sampling_and_viterbi(states):
    rng = np.random.default_rng(states)
    level, known = np.array([-1, 0, 1, -1, 1, 0]), np.array([-1, -1, 1, -1, -1, -1])
    column, log_density = np.array([0, 1, 2, 3, -1, 4]), rng.normal(size=(states, 5)) - 400
    matrices, initial = (
        rng.dirichlet(np.ones(states), (2, states)).transpose(1, 2, 0).copy(),
        rng.dirichlet(np.ones(states)),
    )

    def weight(path):
        chances = [
            initial[k] if level[t] < 0 else matrices[path[t - 1], k, level[t]] for t, k in enumerate(path)
        ]
        seen = [np.exp(log_density[k, column[t]] + 400) for t, k in enumerate(path) if column[t] >= 0]
        return np.prod(chances + seen) * (path[2] == 1)

    paths, weights = plain.every_path(weight, states, 6)
    trellises = Trellises.of(log_density[None], column, known, matrices[None], level, initial[None])
    trellis = trellises.first
    value, expected = trellis.smooth()
    assert value == trellises.log_likelihoods()[0] == pytest.approx(np.log(weights.sum()) - 2000, abs=1e-9)
    np.testing.assert_allclose(expected.states, plain.marginals(paths, weights, states), atol=1e-12)
    moved = ((paths[:, [0, 4]] == 0) & (paths[:, [1, 5]] == 1)).sum(axis=1)
    assert expected.transitions[0, 1, 0] == pytest.approx(weights @ moved / weights.sum())
    assert trellis.best().tolist() == paths[weights.argmax()].tolist()
    assert_frequencies([trellis.draw(rng) for _ in range(5000)], paths, weights)


def test_a_long_chain_does_not_underflow():
    n, same = 100_000, np.full((2, 2, 1), 0.5)
    log_density, zeros = np.array([[0.0], [-1000.0]]), np.zeros(n, np.int32)
    value, expected = Trellises.of(
        log_density[None], zeros, zeros - 1, same[None], np.r_[-1, zeros[1:]], np.full((1, 2), 0.5)
    ).first.smooth()
    assert value == pytest.approx(n * np.log(0.5))
    assert expected.states[0].min() == pytest.approx(1)


@pytest.mark.parametrize(
    "names", [("gamma", "von-mises"), ("weibull", "wrapped-cauchy"), ("log-normal", "von-mises")]
)
def test_states_of_different_kinds_with_a_zero_step_a_missed_fix_a_gap_and_a_label(names):
    rng = np.random.default_rng(1)
    times, xy, heat = np.array([0, 1, 2, 3, 5, 6, 20, 21]), rng.normal(size=(8, 2)), rng.normal(size=8)
    xy[2] = xy[1]
    labels = [None] * 4 + ["walk"] + [None] * 3
    tracks = wf.read(pd.DataFrame({"t": times, "x": xy[:, 0], "y": xy[:, 1], "heat": heat, "seen": labels}))
    states = {
        "rest": wf.Rest(hidden=True),
        "walk": wf.Walk(),
        "fly": wf.StepTurn(*names, terms={"step_mean": [wf.Column("heat")]}),
    }
    markov = markov_of(
        wf.Switching(states=states, transitions=[wf.Column("heat", degree=2)], labels="seen"), tracks
    )
    values, kinds = random_values(markov, rng), list(states)
    initial = np.array([values[f"initial[{kind}]"] for kind in kinds])

    def density(kind, start):
        p, step = own(values, kind), xy[start + 1] - xy[start]
        if not step.any():
            return p["zero_mass"]
        moving = 1 - p.pop("zero_mass")
        if kind != "fly":
            return moving * stats.norm(0, *p.values()).pdf(step).prod()
        p["step_mean"] *= np.exp(
            p.pop("step_mean[column:heat]") * (heat[start] - heat[[0, 1, 2, 4, 6]].mean())
        )
        before = xy[start] - xy[start - 1] if start in (1, 2) else None
        return moving * np.exp(plain.step_turn_log_density(step, before, names, **p))

    def change(a, b, fix):
        def predictor(a, b):
            terms = {"intercept": 1, "column:heat": heat[fix], "column:heat^2": heat[fix] ** 2}
            return sum(values[f"{kinds[a]}->{kinds[b]}[{term}]"] * value for term, value in terms.items())

        return plain.transition_chance(predictor, a, b, 3)

    seen = {slot: [density(kind, fix) for kind in kinds] for slot, fix in ((0, 0), (1, 1), (2, 2), (5, 4))}
    into = {
        slot: [[change(a, b, fix) for b in range(3)] for a in range(3)]
        for slot, fix in enumerate([1, 2, 3, 3, 4], 1)
    }

    def weight(path):
        chances = [into[t][path[t - 1]][path[t]] for t in into] + [seen[t][path[t]] for t in seen]
        return initial[path[0]] * np.prod(chances) * (path[5] == 1)

    total = plain.every_path(weight, 3, 6)[1].sum() * (initial @ [density(kind, 6) for kind in kinds])
    assert markov.value(markov.pack(values)) == pytest.approx(np.log(total / initial.sum() ** 2), abs=1e-9)
    assert_gradient(markov, markov.pack(values))


@pytest.mark.parametrize("noise", ["student", "gaussian"])
def test_langevin_kinds_that_share_surfaces_add_up_to_the_single_likelihood(small, noise):
    move = wf.Langevin(potential=wf.Surface(9, shared=True), motility=wf.Surface(9), noise=noise)
    model = wf.Switching(states={"rest": wf.Rest(), "a": move, "b": move}, between=[wf.Dwell(), wf.Animal()])
    markov = markov_of(model, small)
    values = random_values(markov, np.random.default_rng(0))
    assert "potential" in values and "a.motility_surface" in values
    assert_gradient(markov, markov.pack(values))
    (alone,) = move.blocks(move.steps(small))
    same = values | {f"b.{name}": value for name, value in own(values, "a").items()}
    x = np.hstack([(values | own(values, "a"))[name] for name in alone.target.posterior.places])
    assert markov.value(markov.pack(same)) == pytest.approx(alone.target.posterior.likelihood.value(x))


def test_three_coupled_animals():
    rng, radii = np.random.default_rng(2), (1.5, 2.5)
    xy = rng.uniform(0, 2.5, size=(3, 4, 2))
    frame = pd.DataFrame({"id": np.repeat(list("abc"), 4), "t": np.tile(range(4), 3)})
    tracks = wf.read(frame.assign(x=xy[..., 0].ravel(), y=xy[..., 1].ravel()), arena=shapely.box(0, 0, 3, 3))
    terms = [wf.Neighbours(state, radius=radius) for state, radius in zip("pq", radii, strict=True)]
    markov = markov_of(wf.Switching(states={"p": wf.Walk(), "q": wf.Walk()}, transitions=terms), tracks)
    values = {"p.sigma": 0.8, "q.sigma": 1.2, "initial[p]": 0.3, "initial[q]": 0.7}
    slopes = {"p->q": (-1, -1.2, 2.0), "q->p": (-0.5, 1.5, -1.8)}
    labels = ("intercept", "neighbours:p", "neighbours:q")
    values |= {
        f"{name}[{label}]": b for name, row in slopes.items() for label, b in zip(labels, row, strict=True)
    }
    apart = np.linalg.norm(xy[:, None] - xy, axis=3) + 9 * np.eye(3)[..., None]
    seen = np.array([stats.norm(0, sigma).pdf(np.diff(xy, axis=1)).prod(axis=2) for sigma in (0.8, 1.2)])

    def weight(flat):
        path, total = flat.reshape(3, 4), 1.0
        for i in range(3):
            total *= (0.3, 0.7)[path[i, 0]] * seen[path[i, :3], i, range(3)].prod()
            for t in range(1, 4):
                counts = [((path[:, t - 1] == k) & (apart[i, :, t] <= radii[k])).sum() for k in (0, 1)]
                odds = np.exp(np.dot(list(slopes.values())[path[i, t - 1]], [1, *counts]))
                total *= (odds if path[i, t] != path[i, t - 1] else 1) / (1 + odds)
        return total

    (paths, weights), x = plain.every_path(weight, 2, 12), markov.pack(values)
    group, drawn = Herd(markov).start(x, rng), []
    assert group.value(x) == pytest.approx(np.log(weight(group.path)))
    assert_gradient(group, x)

    def exact_conditional(trellis, slots):
        others = np.delete(paths == before, slots, axis=1).all(axis=1)
        expected = plain.marginals(paths[others][:, slots], weights[others], 2)
        np.testing.assert_allclose(trellis.smooth()[1].states, expected, atol=1e-12)
        before[slots] = trellis.draw(rng)
        return before[slots]

    for _ in range(20):
        before = group.path.copy()
        group = group.sweep(x, exact_conditional)
    for _ in range(1000):
        for _ in range(8):
            group = group.redrawn(x, rng)
        drawn.append(group.path)
    assert_frequencies(drawn, paths, weights)
    best = best_path(markov, x)
    rivals = (paths != best).reshape(-1, 3, 4).any(axis=2).sum(axis=1) == 1
    assert weight(best) > weights[rivals].max()
