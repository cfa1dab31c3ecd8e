from dataclasses import replace

import numpy as np
import pytest
import shapely
from helpers import FALSE_ALARM
from scipy import stats

import wayfare as wf
from reference import colony, loop, plain


@pytest.mark.parametrize("values", [{}, {"wall_push": -3, "dof": 1, "motility": 20}])
def test_a_colony_leaves_returns_and_never_crosses_a_wall(values):
    xy, _ = plain.grid(colony.simulate("colony", seed=1, values=values))
    out = np.isnan(xy[..., 0])
    assert (out[:, 1:] & ~out[:, :-1]).sum() > 5
    assert (out[:, :-1] & ~out[:, 1:]).sum() > 5
    steps = np.stack([xy[:, :-1], xy[:, 1:]], axis=2)[~out[:, 1:] & ~out[:, :-1]]
    assert shapely.covers(
        colony.NEST, shapely.linestrings(steps[(steps[:, 0] != steps[:, 1]).any(axis=1)])
    ).all()


def test_a_seed_repeats_a_simulation_from_a_fit(small, small_fit):
    one, same, other = (wf.simulate(small_fit, steps=50, seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(one.xy, same.xy)
    assert not np.array_equal(one.xy, other.xy, equal_nan=True)
    assert one.ids == small.ids
    np.testing.assert_array_equal(plain.grid(one)[0][:, 0], plain.grid(small)[0][:, 0])


def test_a_fit_is_simulated_with_other_values_and_numbers_of_animals(small_fit):
    def share_moving(values):
        return np.nanmean(wf.simulate(small_fit, values, steps=100, seed=0).distance > 0)

    assert (
        share_moving({"rest->move[intercept]": -6}) < 0.1 < 0.6 < share_moving({"move->rest[intercept]": -6})
    )
    assert [len(wf.simulate(small_fit, animals=n, steps=5).ids) for n in (2, 40)] == [2, 40]


def test_a_missing_covariate_is_not_simulated_as_zero():
    values = {"rest->move[intercept]": -30, "rest->move[column:heat]": 0.1, "move->rest[intercept]": 0}
    heat = np.where(np.arange(401) < 5, 300, np.nan)  # a predictor of zero, so even chances
    tracks = wf.simulate(
        wf.Transitions([wf.Column("heat")]), values, steps=400, columns={"heat": heat}, seed=0
    )
    assert (plain.grid(tracks)[1][:, 1:] == plain.MOVE).mean() == pytest.approx(0.5, abs=4 * 0.5 / 4000**0.5)


def test_observed_columns_that_the_model_does_not_read_stay_out_of_a_simulation(small, small_fit):
    observed = replace(small_fit, tracks=replace(small, columns={"longitude": small.time}))
    assert list(wf.simulate(observed, steps=3).to_frame()) == ["id", "time", "x", "y"]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"motility": 1, "dof": 4}, "needs a value for beta"),
        ({"beta": 0.5, "motility": 1, "dof": 4, "bta": 1}, "Did you mean 'beta'"),
        ({"beta": 5, "motility": 1, "dof": 4}, "from 0 to 2"),
        ({"beta": 0.5, "motility": 0, "dof": 4}, "above zero"),
    ],
)
def test_bad_values_are_refused(values, cause):
    with pytest.raises(wf.InputError, match=cause):
        wf.simulate(wf.Langevin(), values)


def test_a_fit_is_simulated_in_another_arena(small_fit):
    half = shapely.box(0, 0, 20, 24)
    tracks = wf.simulate(small_fit, {"leave[intercept]": -20}, arena=half, steps=50, seed=0)
    assert tracks.arena.polygon.equals(half)
    assert shapely.contains_xy(half, tracks.xy[tracks.inside]).all()


def test_a_colony_behaves_as_in_a_plain_numpy_loop(small_fit):
    values = small_fit.centre | {"motility[pace:3]": 0.3, "beta[pace:3]": -0.3, "move->rest[pace:1]": -0.3}
    fixed = replace(small_fit, draws={name: np.asarray(value)[None, None] for name, value in values.items()})

    def summaries(xy):
        lengths = np.linalg.norm(np.diff(xy[50:], axis=0), axis=2)
        moving = lengths[lengths > 0]
        return [
            np.isnan(lengths).mean(),
            len(moving) / lengths.size,
            *np.quantile(moving, [0.5, 0.9]),
            np.nanmean(xy),
        ]

    ours = [plain.grid(wf.simulate(fixed, steps=300, seed=seed))[0].swapaxes(0, 1) for seed in range(100)]
    theirs = [loop.simulate(fixed, values, 300, np.random.default_rng(seed)) for seed in range(25)]
    tested = stats.ttest_ind(*([summaries(xy) for xy in runs] for runs in (ours, theirs)), equal_var=False)
    assert tested.pvalue.min() > FALSE_ALARM / 5
