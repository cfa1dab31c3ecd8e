"""Terms that read a number at each fix."""

import numpy as np
import pandas as pd
import pytest
import rasterio
import shapely
from helpers import FALSE_ALARM, assert_gradient, assert_recovers, fit, pack, posteriors
from scipy import stats

import wayfare as wf
from wayfare.space.habitat import sample_raster

RATES = {"rest->move[intercept]": -0.5, "move->rest[intercept]": -0.5}


def measure(term, tracks):
    steps = wf.Transitions().steps(tracks)
    return term.resolve(steps).measure(steps.view)


def write_raster(path, cells, left, top, size, crs=None):
    profile = {"width": cells.shape[1], "height": len(cells), "count": 1, "dtype": cells.dtype, "nodata": -1}
    with rasterio.open(
        path, "w", crs=crs, transform=rasterio.Affine(size, 0, left, 0, -size, top), **profile
    ) as file:
        file.write(cells, 1)
    return path


def test_distance_to_a_feature_is_shapelys():
    tracks = wf.simulate(wf.Walk(), {"sigma": 5}, steps=50, seed=0)
    lake = shapely.box(20, 20, 70, 70) - shapely.box(40, 40, 60, 60)
    feature = shapely.GeometryCollection(
        [lake, shapely.LineString([(0, 0), (9, 50), (0, 99)]), shapely.MultiPoint([(90, 9), (95, 95)])]
    )
    term = wf.DistanceTo("water", feature)
    np.testing.assert_allclose(measure(term, tracks), shapely.distance(feature, shapely.points(tracks.xy)))


def test_features_and_rasters_in_degrees_meet_fixes_across_the_dateline(tmp_path):
    tracks = wf.read(pd.DataFrame({"lon": [179.95, -179.95, -179.95, 179.5], "lat": [0.05, 0.05, -0.05, 0]}))
    path = write_raster(
        tmp_path / "sea.tif", np.array([[1, 2], [3, -1]], np.int16), 179.9, 0.1, 0.1, "EPSG:4326"
    )
    np.testing.assert_array_equal(measure(wf.Raster("sea", path), tracks), [1, 2, np.nan, np.nan])
    assert measure(wf.DistanceTo("buoy", shapely.Point(180, 0)), tracks)[3] == pytest.approx(55_660, rel=1e-3)


def test_a_raster_is_read_across_tiles_and_again_once_it_changes(tmp_path):
    rng = np.random.default_rng(0)
    xy = rng.uniform(-50, 750, (2000, 2))
    column, row = np.floor(xy[:, 0]).astype(int), np.floor(300 - xy[:, 1]).astype(int)
    for width in (700, 520):
        path = write_raster(tmp_path / "map.tif", cells := rng.random((300, width)), 0, 300, 1)
        on_map = (row >= 0) & (row < 300) & (column >= 0) & (column < width)
        expected = np.where(on_map, cells[row % 300, column % width], np.nan)
        np.testing.assert_allclose(sample_raster(str(path), xy, None), expected, rtol=1e-6)
    assert np.isnan(sample_raster(str(path), xy[~on_map], None)).all()


def test_a_fit_keeps_a_rasters_values_and_a_features_shape(tmp_path):
    cover = write_raster(tmp_path / "cover.tif", np.random.default_rng(0).random((60, 60)), -100, 200, 5)
    (tmp_path / "well.json").write_text(shapely.to_geojson(shapely.Point(50, 50)))
    model = wf.Transitions([wf.Raster("cover", cover), wf.DistanceTo("well", tmp_path / "well.json")])
    tracks = wf.simulate(model, RATES | {"rest->move[raster:cover]": 1}, steps=400, seed=0)
    fit(model, tracks).save(tmp_path / "fit.nc")
    cover.unlink(), (tmp_path / "well.json").unlink()
    loaded = wf.load(tmp_path / "fit.nc")
    effect = loaded.draws["rest->move[raster:cover]"]
    assert abs(effect.mean() - 1) < stats.norm.isf(FALSE_ALARM) * effect.std()
    assert wf.transition_curves(loaded, "cover")["value"].max() > 0.99
    with pytest.raises(wf.InputError, match="no such file"):
        wf.simulate(loaded)


@pytest.mark.parametrize("form", [{"degree": 2}, {"spline": True}])
def test_a_curve_is_found_in_a_covariate_far_from_zero(form):
    kelvin = np.random.default_rng(0).uniform(280, 300, 1501)
    truth = RATES | {"rest->move[column:heat^2]": -0.015}
    tracks = wf.simulate(
        wf.Transitions([wf.Column("heat", degree=2, centre=290)]),
        truth,
        steps=1500,
        columns={"heat": kelvin},
        seed=0,
    )
    result = fit(wf.Transitions([wf.Column("heat", **form)]), tracks)
    curve = wf.transition_curves(result, "heat").query("quantity == 'rest->move'")
    errors = (curve["mean"] - stats.norm.cdf(-0.5 - 0.015 * (curve["value"] - 290) ** 2)) / curve["sd"]
    assert result.converged
    assert np.abs(errors).max() < stats.norm.isf(FALSE_ALARM / (2 * len(curve)))
    assert len(wf.simulate(result, steps=5)) == 60


def test_the_time_of_day_is_that_of_the_timestamps():
    frame = pd.DataFrame(
        {"time": pd.date_range("2024-03-01 18:00", periods=3, freq="6h"), "x": [0, 1, 3], "y": 0}
    )
    level, values, _ = wf.TimeOfDay().covariate(wf.Transitions().steps(wf.read(frame)).view)
    np.testing.assert_allclose(values[level], [[0, -1], [1, 0], [0, 1]], atol=1e-9)


def test_pace_is_a_fading_mean_of_steps_that_starts_afresh_after_a_gap():
    lengths = np.random.default_rng(0).lognormal(size=30) * (np.arange(30) % 4 > 0)
    tracks = wf.read(pd.DataFrame({"t": np.r_[0:20, 40:50], "x": lengths.cumsum(), "y": 0}))
    means = pd.concat(pd.Series(own).ewm(alpha=1 / 3).mean() for own in (lengths[1:20], lengths[21:]))
    found = np.delete(measure(wf.Pace(3, scale=2), tracks), [0, 20])
    np.testing.assert_allclose(found, np.round(3 * np.log(means / 2)) / 3)


def test_terms_on_a_langevin_model_are_recovered():
    terms = {"motility": [wf.Pace(3, scale=1, centre=0), wf.Animal()], "beta": [wf.Column("heat", centre=0)]}
    model = wf.Langevin(terms=terms | {"dof": [wf.Column("heat", centre=0)]})
    truth = {"beta": 0.6, "motility": 1, "dof": 4, "motility[pace:3]": 0.3, "motility[animal_sd]": 0.3}
    truth |= {"beta[column:heat]": -0.5, "dof[column:heat]": 0.4}
    heat = np.random.default_rng(0).normal(size=601).round(1)
    tracks = wf.simulate(model, truth, animals=12, steps=600, columns={"heat": heat}, seed=0)
    result = fit(model, tracks)
    assert_recovers(result, truth)
    (posterior,) = posteriors(result.model, tracks).values()
    assert_gradient(posterior.likelihood, pack(posterior, result.centre) + 0.01)
