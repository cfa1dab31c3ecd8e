"""Every fast likelihood, and its gradient, against a plain sum over steps."""

import numpy as np
import pytest
from helpers import fit, pack, posteriors
from scipy import stats

import wayfare as wf
from reference import colony, plain
from wayfare.models.langevin.compressed import Compressed
from wayfare.models.langevin.gram import gram, total
from wayfare.models.langevin.likelihood import PerStep


def assert_matches(result, posterior, slow, count=3):
    """At draws across the posterior: the value, and the slope towards another draw."""
    draws = {name: values.reshape(-1, *values.shape[2:]) for name, values in result.draws.items()}

    def at(i, j, share):
        return {name: values[i] + share * (values[j] - values[i]) for name, values in draws.items()}

    extremes = [pick(draws["wall_decay"]) for pick in (np.argmin, np.argmax) if "wall_decay" in draws]
    for i in [*np.linspace(0, result.draws[posterior.scalars[0].name].size - 1, count, dtype=int), *extremes]:
        j = (i + 7) % len(draws[posterior.scalars[0].name])
        x = pack(posterior, at(i, j, 0))
        value, gradient = posterior.likelihood(x)
        assert value == pytest.approx(slow(at(i, j, 0)), abs=0.01)
        assert posterior.likelihood.value(x) == pytest.approx(value, abs=1e-6)
        slope = (slow(at(i, j, 1e-5)) - slow(at(i, j, -1e-5))) / 2e-5
        assert gradient @ (pack(posterior, at(i, j, 1)) - x) == pytest.approx(slope, rel=1e-4, abs=0.01)


def check_moving(tracks, motility, noise, core, **options):
    result = fit(wf.Langevin(potential=wf.Surface(), motility=motility, noise=noise), tracks, **options)
    posterior = posteriors(result.model, tracks)["moving"]
    assert isinstance(posterior.likelihood.core, core)
    steps = plain.moving_steps(tracks, result.model.potential.basis(result.steps.scene))
    interval = tracks.schedule.interval
    assert_matches(
        result, posterior, lambda v: plain.moving_log_likelihood(steps, v, interval, tracks.zones.names)
    )


@pytest.mark.parametrize(
    ("motility", "noise", "core"),
    [
        ("constant", "gaussian", Compressed),
        ("zone", "gaussian", Compressed),
        ("zone", "student", PerStep),
        (wf.Surface(), "gaussian", PerStep),
        (wf.Surface(), "student", PerStep),
    ],
)
def test_moving(small, motility, noise, core):
    check_moving(small, motility, noise, core)


@pytest.mark.parametrize("run", [1, 2, 30])
def test_gram_matches_a_dense_product(run):
    rng, dense = np.random.default_rng(run), np.zeros((2, 60, 9))
    shared, own, weights = rng.normal(size=(2, 2, 60)), rng.normal(size=(2, 3, 60)), rng.random(60)
    piece, by_piece = rng.integers(7, size=60 // run).repeat(run), np.arange(7)[:, None] + np.arange(3)
    dense[:, :, :2] = shared.swapaxes(1, 2)
    for i in range(60):
        dense[:, i, by_piece[piece[i]]] += own[:, :, i]
    found = gram([(shared, None, np.arange(2)), (own, piece, by_piece)], 9, weights)
    expected = np.einsum("aij,i,aik->jk", dense, weights, dense)
    np.testing.assert_allclose(total([found] * 3).toarray(), 3 * expected, atol=1e-11)


def test_moving_ants_by_sufficient_statistics(ants):
    check_moving(ants, "zone", "gaussian", Compressed)


def test_moving_ants_step_by_step(ants):
    check_moving(ants, wf.Surface(), "student", PerStep, max_seconds=1)


def check_transitions(tracks, radius, focal, extra, **options):
    terms = wf.preset("colony-2017", zones=True, focal=focal, radius=radius, through_walls=True).transitions
    result = fit(wf.Transitions([*terms, *extra]), tracks, **options)
    rows, found = plain.transition_rows(tracks, radius * (1 + 1e-9), focal), posteriors(result.model, tracks)
    for state, name in enumerate(["rest->move", "move->rest"]):
        labels = [label for label in rows if f"{name}[{label}]" in result.draws]
        design, event = plain.regression(rows, state, [*labels, "animal"])

        def slow(values, name=name, labels=labels, design=design, event=event):
            own = np.array([values.get(f"{name}[animal:{animal}]", 0) for animal in tracks.ids])
            columns = np.column_stack([design[:, :-1], own[design[:, -1].astype(int)]])
            return plain.probit_log_likelihood(
                columns, event, [*(values[f"{name}[{label}]"] for label in labels), 1]
            )

        assert_matches(result, found[name], slow)


@pytest.mark.parametrize("extra", [[], [wf.Dwell(), wf.Animal()]])
def test_starting_and_stopping(small, extra):
    check_transitions(small, colony.RADIUS, "1", extra)


def test_starting_and_stopping_ants(ants):
    check_transitions(ants, 12, "Que", [wf.Dwell(), wf.Animal()], max_seconds=1)


def check_outside(tracks):
    tracks = wf.read(tracks.to_frame(), outside=tracks.outside)  # no walls, so distances are straight
    result = fit(wf.Outside(), tracks)
    found, (xy, state) = posteriors(result.model, tracks), plain.grid(tracks)
    out = np.isnan(xy[..., 0])
    distance, leaves = (
        np.linalg.norm(xy[:, :-1] - result.model.door, axis=2)[~out[:, :-1]],
        out[:, 1:][~out[:, :-1]],
    )
    design = np.column_stack([np.ones_like(distance), distance])
    back = out[:, :-1] & ~out[:, 1:]
    first = state[:, 2:][back[:, :-1]]

    def returning(v):
        total = stats.bernoulli.logpmf(back[out[:, :-1]], v["return_probability"]).sum()
        total += stats.bernoulli.logpmf(first[first >= 0] == plain.REST, v["return_rest_probability"]).sum()
        mean, sd = ([v[f"return_{what}[{axis}]"] for axis in "xy"] for what in ("mean", "sd"))
        return total + stats.norm.logpdf(xy[:, 1:][back], mean, sd).sum()

    def leaving(v):
        return plain.probit_log_likelihood(design, leaves, [v["leave[intercept]"], v["leave[distance]"]])

    assert_matches(result, found["leaving"], leaving, count=6)
    assert_matches(result, found["returning"], returning)


def test_outside(small):
    check_outside(small)


def test_outside_ants(ants):
    check_outside(ants)


def test_jitter():
    tracks = wf.simulate(wf.Rest(), {"kappa": 0.02}, animals=3, steps=200, seed=0)
    result = fit(wf.Rest(threshold=0.2), tracks)
    steps = np.diff(plain.grid(tracks)[0], axis=1)
    assert_matches(
        result,
        posteriors(result.model, tracks)["resting"],
        lambda v: stats.norm.logpdf(steps, 0, v["kappa"]).sum(),
    )
