"""The compiled loop over ticks, against the same rules in Python and against their distributions."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
import shapely
from helpers import FALSE_ALARM, fit
from scipy import special, stats

import wayfare as wf
from reference import colony
from wayfare.fitting.simulate import Replicas
from wayfare.models.formula.model import POSITIVE, Formula, Striding
from wayfare.models.simulation.strides import Strides
from wayfare.models.simulation.timetable import Timetable
from wayfare.models.terms.term import ANYTHING


@dataclass(frozen=True, repr=False)
class Drawn(Formula, abstract=True):
    """A turning, homing walk for y down, as a user would write it."""

    links = {"size": POSITIVE}  # noqa: RUF012
    parameters = density = None

    def draw(self, p, moment, rng):
        (x, y), last = moment.now.T, moment.last_step
        heading = np.where(last.any(axis=1), np.arctan2(-last[:, 1], last[:, 0]), rng.uniform(0, 7, len(x)))
        ahead = p["size"] * last.any(axis=1) * np.array([np.cos(heading + 0.7), -np.sin(heading + 0.7)])
        return (ahead + 0.3 * last.T + [5 - 0.1 * x, -2 - 0.1 * y]).T


@dataclass(frozen=True, repr=False)
class Strode(Striding, abstract=True):
    links = Drawn.links
    parameters = density = None

    def strides(self, p, scene, rng):
        return Strides(5 + 2j, 0.3, -0.1, p["size"] * np.exp(0.7j))


def test_strides_follow_their_formula_over_many_stretches(monkeypatch):
    monkeypatch.setattr("wayfare.models.simulation.run._STRETCH", 7)
    walk = fit(wf.Walk(), wf.simulate(wf.Walk(), {"sigma": 1}, animals=3, steps=20, seed=0), mode=True)
    heat = np.random.default_rng(0).normal(size=(3, 61))
    heat[:, 0] = -100  # the first heading is random
    values = {"size": 1.5, "size[column:heat]": 0.5}
    drawn, strode = (
        wf.simulate(
            replace(
                walk, model=model, tracks=replace(walk.tracks, y_down=True, columns={"heat": np.ones(63)})
            ),
            values,
            steps=60,
            columns={"heat": heat},
            seed=0,
        ).xy
        for model in (kind(terms={"size": [wf.Column("heat")]}) for kind in (Drawn, Strode))
    )
    np.testing.assert_allclose(strode, drawn, rtol=1e-9)


def test_an_error_in_a_users_draw_reaches_the_caller(monkeypatch):
    monkeypatch.setattr(Drawn, "draw", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        wf.simulate(Drawn(), {"size": 1})


def test_compiled_terms_match_their_covariates(monkeypatch):
    terms = [wf.Neighbours("rest", radius=7), wf.Neighbours("move", radius=9, through_walls=True)]
    terms += [
        wf.Near("2", radius=12),
        wf.Zone(),
        wf.Dwell(),
        wf.Place(wf.Surface(6)),
        wf.Animal(),
        wf.Column("heat"),
    ]
    model = replace(colony.model("colony-2017"), transitions=terms)
    values = {name: value for name, value in colony.TRUTH["colony-2017"].items() if "near" not in name}
    values |= {"rest->move[near:2]": 0.5, "rest->move[dwell]": -0.3, "move->rest[animal_sd]": 0.3}
    values |= {"move->rest[place]": lambda x, y: np.sin(x / 5 + y / 7), "move->rest[column:heat]": 0.4}
    where = {"arena": colony.NEST, "zones": colony.ZONES, "interval": colony.INTERVAL, "animals": 16}
    where |= {"steps": 150, "columns": {"heat": np.random.default_rng(0).normal(size=(16, 151))}, "seed": 0}
    compiled = wf.simulate(model, values, **where)
    for term in terms:
        monkeypatch.setattr(type(term), "reads", ANYTHING)
    np.testing.assert_allclose(wf.simulate(model, values, **where).xy, compiled.xy)


@pytest.mark.parametrize("dof", [None, 0.7, 4])
def test_langevin_noise_has_its_distribution(dof):
    model = wf.Langevin(noise="student" if dof else "gaussian")
    steps = wf.simulate(model, {"beta": 1, "motility": 2} | ({"dof": dof} if dof else {}), steps=2000, seed=0)
    moves = steps.displacement[np.isfinite(steps.distance)] / 2
    assert (
        stats.kstest(moves @ [0.6, 0.8], (stats.t(dof) if dof else stats.norm).cdf).pvalue > FALSE_ALARM / 2
    )
    squares = stats.f(2, dof) if dof else stats.expon
    assert stats.kstest((moves**2).sum(axis=1) / 2, squares.cdf).pvalue > FALSE_ALARM / 2


@pytest.mark.parametrize("probit", [-2.5, -0.4, 1.2])
def test_animals_start_with_the_probits_chance(probit):
    values = {"rest->move[intercept]": probit, "move->rest[intercept]": 0}
    moved = wf.simulate(wf.Transitions(), values, animals=1, steps=200_000, seed=0).distance[1:] > 0
    starts = moved[1:][~moved[:-1]]
    assert stats.binomtest(starts.sum(), len(starts), special.ndtr(probit)).pvalue > FALSE_ALARM


def test_kinds_follow_the_multinomial_logit():
    logits = np.array([[0, -1, 0.5, -2], [1, 0, 0, -1], [-3, -1, 0, 0.2], [0.3, 2, -1, 0]])
    values = {f"{a}.sigma": 1 for a in "abcd"}
    values |= {f"{'abcd'[i]}->{'abcd'[j]}[intercept]": v for (i, j), v in np.ndenumerate(logits) if i != j}
    model = wf.Switching(states=dict.fromkeys("abcd", wf.Walk()))
    kind = (
        wf.simulate(model, values, animals=1, steps=100_000, states=True, seed=0).columns["state"].codes[:-1]
    )
    counts = np.bincount(4 * kind[:-1] + kind[1:]).reshape(4, 4)
    expected = counts.sum(axis=1, keepdims=True) * special.softmax(logits, axis=1)
    assert stats.chisquare(counts, expected, axis=1).pvalue.min() > FALSE_ALARM / 4


def test_a_walk_that_meets_walls_is_drawn_again():
    tracks = wf.simulate(wf.Walk(), {"sigma": 8}, animals=2, steps=1500, arena=colony.NEST, seed=0)
    lines = shapely.linestrings(tracks.xy.reshape(2, -1, 2))
    assert shapely.covers(colony.NEST, lines).all()
    assert np.nanmin(tracks.distance) > 0


def test_a_covariate_that_is_always_missing_has_no_effect():
    values, model = {"sigma": 1, "sigma[column:heat]": 3}, wf.Walk(terms={"sigma": [wf.Column("heat")]})
    missing, zero = (wf.simulate(model, values, steps=20, columns={"heat": x}, seed=0) for x in (np.nan, 0))
    np.testing.assert_array_equal(missing.xy, zero.xy)


def test_steps_that_overflow_stay_within_walls():
    model = wf.Switching(
        states={"rest": wf.Rest(), "move": wf.Langevin()}, transitions=[wf.Neighbours("move", radius=5)]
    )
    values = {"beta": 1, "motility": 1, "dof": 0.004, "rest->move[neighbours:move]": 0.1}
    values |= {"rest->move[intercept]": 0, "move->rest[intercept]": 0}
    walled = wf.simulate(model, values, steps=100, arena=colony.NEST, seed=0)
    assert shapely.contains_xy(colony.NEST, walled.xy).all()
    with pytest.raises(wf.InputError, match="run off to infinity"):
        wf.simulate(model, values, steps=100, seed=0)


def test_a_timetable_has_rows_only_while_animals_are_tracked(small, small_fit):
    kept = np.random.default_rng(0).random(len(small)) < 0.6
    time = small.time + 100 * (small.animal // 4)
    tracks = replace(small, animal=small.animal[kept], time=time[kept], xy=small.xy[kept])
    steps = small_fit.steps.like(tracks)
    timetable, row = Timetable.as_observed(steps, [], together=True)
    assert len(timetable.animal) == np.maximum(steps.schedule.elapsed, 1).sum()
    np.testing.assert_array_equal(timetable.animal[row], tracks.animal)
    tick = np.searchsorted(timetable.bounds, row, side="right")
    assert len({*zip(tick, tracks.time, strict=True)}) == len({*tick}) == len({*tracks.time})
    starts = steps.schedule.elapsed == 0
    made = Replicas(small_fit, steps)(np.random.default_rng(0))
    np.testing.assert_allclose(made.xy[starts], tracks.xy[starts], atol=1e-3)
