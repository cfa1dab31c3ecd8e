import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import (
    FALSE_ALARM,
    assert_agree,
    assert_gradient,
    assert_recovers,
    fit,
    moments,
    pack,
    posteriors,
)
from scipy import stats

import wayfare as wf
from reference.states import walk_log_density
from wayfare.models.walk import WALKS

DEER = json.loads((Path(__file__).parent / "deer_reference.json").read_bytes())["published"]
TRUTH = {"sigma": 2.0, "gamma": 0.6, "turn": -0.8, "zeta": 0.2, "centre_x": 40.0, "centre_y": -7.0}


def truth_of(style):
    return {name: TRUTH[name] for name in wf.Walk(style).links}


@pytest.fixture(scope="module")
def deer(data):
    return wf.read(data / "deer" / "collars.csv", id="Collar.ID", time="Acq..Time..UTC.", x="x", y="y")


@pytest.mark.parametrize("style", WALKS)
def test_the_sums_equal_the_plain_density_far_from_the_origin_and_across_a_gap(style):
    rng = np.random.default_rng(0)
    starts = np.array([[5e5, 4e6], [7e5, 3e6]])
    xy = starts[:, None] + rng.normal(size=(2, 12, 2)).cumsum(axis=1)
    times = np.r_[0:6, 7:13]
    frame = pd.DataFrame({"id": np.repeat(["a", "b"], 12), "t": np.tile(times, 2)})
    tracks = wf.read(frame.assign(x=xy[..., 0].ravel(), y=xy[..., 1].ravel()))
    (posterior,) = posteriors(wf.Walk(style, pooling="none"), tracks).values()
    links, values, expected = wf.Walk(style).links, {}, 0.0
    for animal, track, start, share in zip("ab", xy, starts, (1.0, 0.7), strict=True):
        own = {name: share * TRUTH[name] for name in links if "centre" not in name}
        centre = start + 3 * share
        values |= {
            f"{name}[{animal}]": v
            for name, v in (own | {"centre_x": centre[0], "centre_y": centre[1]}).items()
        }
        if style == "independent":
            expected += stats.norm(centre, own["sigma"]).logpdf(track).sum()
            continue
        first = 2 if "gamma" in links else 1
        used = [*range(first, 6), *range(6 + first, 12)]
        expected += sum(walk_log_density(track, t, centre=centre, **own) for t in used)
    assert posterior.likelihood.value(pack(posterior, values)) == pytest.approx(expected, abs=1e-6)
    assert_gradient(posterior.likelihood, pack(posterior, values))


@pytest.mark.parametrize("style", WALKS)
def test_a_simulated_walk_gives_its_values_back(style):
    model = wf.Walk(style)
    result = fit(model, wf.simulate(model, truth_of(style), animals=2, steps=800, seed=0))
    own = {f"{name}[{animal}]": value for name, value in truth_of(style).items() for animal in "12"}
    assert_recovers(result, {name: v for name, v in (truth_of(style) | own).items() if name in result.draws})


def test_the_posterior_of_sigma_is_the_conjugate_one():
    tracks = wf.simulate(wf.Walk(), {"sigma": 3}, animals=1, steps=6, seed=0)
    result = fit(wf.Walk(), tracks, priors={"sigma": wf.RootInverseGamma(2, 5)})
    exact = stats.invgamma(2 + 6, scale=5 + np.nansum(tracks.distance**2) / 2)
    # As normal scores, since a sample's estimate of its own error is poor for so long a tail.
    assert_agree(moments(stats.norm.ppf(exact.cdf(result.draws["sigma"] ** 2))), (np.array([0, 1]), 0), 1)


def test_partial_pooling_finds_the_population_and_each_animal():
    model, truth = wf.Walk("correlated", pooling="partial"), {"sigma": 2, "gamma": 0.5}
    spread = {"sigma[animal_sd]": 0.4, "gamma[animal_sd]": 0.7}
    tracks = wf.simulate(model, truth | spread | {"sigma[animal:1]": 1.0}, animals=25, steps=150, seed=0)
    assert_recovers(fit(model, tracks), truth | spread | {"sigma[1]": 2 * np.e})


def test_a_negative_turn_is_to_the_right_for_a_viewer_also_when_y_points_down():
    tracks = wf.simulate(wf.Walk("rotated"), {"gamma": 0.85, "sigma": 0.1, "turn": -0.785}, animals=1, seed=0)
    before, after = tracks.displacement[1:-1], tracks.displacement[2:]
    assert np.mean(before[:, 0] * after[:, 1] < before[:, 1] * after[:, 0]) > 0.75
    filmed = fit(wf.Walk("rotated"), replace(tracks, xy=tracks.xy * [1, -1], y_down=True))
    assert_recovers(filmed, {"turn": -0.785})
    assert_recovers(fit(wf.Walk("rotated"), wf.simulate(filmed, seed=0)), {"turn": -0.785})


@pytest.mark.parametrize("prior", [None, wf.Normal(-3, 1)])
def test_a_turn_across_the_cut_is_summarised_as_an_angle(prior):
    tracks = wf.simulate(wf.Walk("rotated"), {"gamma": 0.3, "sigma": 1, "turn": np.pi}, animals=1, seed=0)
    turn = fit(wf.Walk("rotated"), tracks, priors={"turn": prior} if prior else {}).summary().loc["turn"]
    assert -np.pi <= turn["mean"] < np.pi
    assert turn["q2.5"] < turn["mean"] < turn["q97.5"] < turn["q2.5"] + 0.5
    assert np.pi - abs(turn["mean"]) < stats.norm.isf(FALSE_ALARM) * turn["sd"]


def test_a_biased_walk_starts_at_its_centre_and_a_fit_lends_centres_to_new_animals(tmp_path):
    tracks = wf.simulate(wf.Walk("biased"), truth_of("biased"), animals=2, steps=200, seed=0)
    assert tracks.xy[0].tolist() == [40, -7]
    saved = fit(wf.Walk("biased", pooling="none"), tracks)
    saved.save(tmp_path / "fit.nc")
    assert wf.load(tmp_path / "fit.nc").to_dict() == saved.to_dict()
    calm = wf.simulate(saved, {"sigma": 1e-3}, animals=3, seed=0).to_frame().groupby("id").last()
    np.testing.assert_allclose(calm[["x", "y"]], [[40, -7]] * 3, atol=4)


def test_a_walk_is_the_moving_state_beside_rest():
    model = wf.Switching(states={"rest": wf.Rest(), "roam": wf.Walk("correlated")})
    truth = {"sigma": 1, "gamma": 0.7, "rest->roam[intercept]": -0.5, "roam->rest[intercept]": -1}
    assert_recovers(fit(model, wf.simulate(model, truth, animals=4, steps=500, seed=0)), truth)


def test_an_animal_that_never_moves_is_named():
    frame = pd.DataFrame({"id": list("aaabbb"), "x": [0, 1, 3, 5, 5, 5], "y": 0.0})
    with pytest.raises(wf.InputError, match="'b' never moves"):
        fit(wf.Walk("independent"), wf.read(frame))


def assert_published(draws, mean, sd):
    """NIMBLE's rerun had at least 644 effective draws."""
    assert_agree(moments(draws), (np.array([mean, sd]), sd / np.sqrt([644, 2 * 644])), 7)


def test_deer_give_the_published_step_scale(deer):
    draws, expected = 2 * fit(wf.Walk("random"), deer).draws["sigma"], DEER["two_sigma_m"]
    assert_published(draws, expected["q50"], (expected["q97.5"] - expected["q2.5"]) / 3.92)


def test_deer_give_the_published_radii_and_areas(deer):
    draws, exact = fit(wf.Walk("independent"), deer).draws, np.sqrt(stats.chi2(2).ppf(0.95)) / 2.45
    for animal, radius in DEER["radius_m"].items():
        assert_published(draws[f"radius[{animal}]"] / exact, radius["mean"], radius["sd"])
        area = DEER["area_km2"][animal]
        assert_published(
            draws[f"area[{animal}]"] / exact**2 / 1e6, area, 2 * area * radius["sd"] / radius["mean"]
        )


@pytest.mark.parametrize("pooling", ["complete", "partial"])
def test_deer_turn_back_on_themselves(deer, pooling):
    correlated, rotated = (fit(wf.Walk(style, pooling=pooling), deer) for style in ("correlated", "rotated"))
    assert correlated.converged and rotated.converged
    assert np.median(correlated.draws["gamma"]) < 0.01
    assert 0.04 < rotated.draws["gamma"].mean() < 0.17
    assert abs(rotated.summary().loc["turn", "mean"]) > 2.8


def test_a_weak_pull_on_many_animals_matches_quadrature():
    """The centres are integrated out in closed form, on a grid of sigma and zeta."""
    tracks = wf.simulate(wf.Walk("biased"), {"sigma": 1, "zeta": 0.01}, animals=12, steps=30, seed=0)
    result = fit(wf.Walk("biased"), tracks)
    priors, n = result.model.priors, 30
    sigma, zeta = np.linspace(0.8, 1.2, 201)[:, None], np.linspace(1e-6, 0.1, 2001)
    log = stats.lognorm.logpdf(sigma, priors["sigma"].log_sd, scale=priors["sigma"].median) + 0 * zeta
    for animal, xy in zip(tracks.ids, tracks.xy.reshape(12, n + 1, 2), strict=True):
        for axis, path in zip("xy", xy.T, strict=True):
            prior = priors[f"centre_{axis}[{animal}]"]
            noise = np.diff(path)[:, None] + zeta * (path[:-1, None] - prior.mean)
            variance = sigma**2 / n + (zeta * prior.sd) ** 2  # of its mean
            log += stats.norm.logpdf(noise.mean(axis=0), 0, variance**0.5)
            log -= (n - 1) * np.log(sigma) + n * noise.var(axis=0) / (2 * sigma**2)
    weights = np.exp(log - log.max()).sum(axis=0)
    mean = np.average(zeta, weights=weights)
    sd = np.average((zeta - mean) ** 2, weights=weights) ** 0.5
    assert result.converged
    assert_agree(moments(result.draws["zeta"]), (np.array([mean, sd]), 0), 1)
