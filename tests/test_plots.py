from dataclasses import replace

import matplotlib
import numpy as np
import pandas as pd
import pytest
import shapely
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver
from PIL import Image, ImageSequence

import wayfare as wf
from wayfare.report import canvas

NAMES = ("<b>x</b>", "$x^$", "=1+1", "_under")


@pytest.fixture
def ax():
    return Figure().add_subplot()


def only(ax, kind):
    (found,) = [artist for artist in ax.get_children() if type(artist) is kind]
    return found


@pytest.fixture(scope="module")
def scattered():
    made = wf.simulate(wf.Walk("independent"), {"sigma": 3}, animals=4, steps=300, seed=1)
    return replace(made, ids=NAMES, unit="m")


def test_a_plot_without_axes_makes_its_own(small):
    matplotlib.use("agg")
    from matplotlib import pyplot

    ax = wf.plot.tracks(small, "2")
    assert ax.figure is pyplot.gcf()
    assert (ax.get_aspect(), ax.get_xlabel()) == (1, "x (L)")
    pyplot.close(ax.figure)


@pytest.mark.parametrize("y_down", [False, True])
def test_arrows_point_the_way_that_an_animal_went(ax, y_down):
    frame = pd.DataFrame({"id": "a", "time": range(9), "x": 3.0 * np.arange(9), "y": 4.0 * np.arange(9)})
    assert wf.plot.tracks(replace(wf.read(frame), y_down=y_down), ax=ax) is ax
    arrows = only(ax, Quiver)
    assert np.arctan2(arrows.V, arrows.U) == pytest.approx(np.arctan2(4, 3))
    assert ax.yaxis_inverted() == y_down


def test_steps_have_the_colour_of_their_state_and_stay_with_their_animal(ax, small_fit):
    wf.plot.tracks(small_fit, ["3", "2"], states=wf.decode(small_fit, draws=2), ax=ax)
    lines, tracks = only(ax, LineCollection), small_fit.tracks
    own = tracks.distance[np.isin(tracks.animal, [1, 2])]
    assert [np.hypot(*(end - start)) for start, end in lines.get_segments()] == pytest.approx(own[own > 0])
    assert (lines.get_colors() == to_rgba(canvas.ORANGE)).all(axis=1).mean() > 0.99


def test_a_million_fixes_are_all_counted_and_few_are_drawn(ax):
    tracks = wf.simulate(wf.Walk(), {"sigma": 1}, animals=2000, steps=499, seed=1)
    wf.plot.tracks(tracks, ax=ax)
    assert ax.images[0].get_array().sum() == 1_000_000
    assert len(only(ax, LineCollection).get_segments()) <= 5000


def test_a_surface_shows_the_fits_values_and_its_force_runs_downhill(ax, small_fit):
    wf.plot.surface(small_fit, "potential", ax=ax)
    arrows, image = only(ax, Quiver), ax.images[0]
    places, force = np.column_stack([arrows.X, arrows.Y]), np.column_stack([arrows.U, arrows.V])
    assert shapely.contains_xy(small_fit.tracks.arena.polygon, places).all()
    heights = small_fit.surface("potential", np.vstack([places, places + 0.01 * force]))["mean"]
    here, ahead = heights.to_numpy().reshape(2, -1)
    assert (ahead < here).mean() > 0.95  # the picture uses a tenth of the draws
    rows, columns = (places[:, ::-1] / [24, 43] * image.get_array().shape).astype(int).T
    assert np.corrcoef(image.get_array()[rows, columns], here)[0, 1] > 0.99
    assert image.get_clip_path() is not None


def test_effects_show_null_bands_and_fill_only_findings(ax, small_fit):
    wf.plot.effects(small_fit, "rest->move", ax=ax)
    table = small_fit.summary().loc[[f"rest->move[{label.get_text()}]" for label in ax.get_yticklabels()]]
    social = table["null_low"].notna()
    assert [bar.get_x() for bar in ax.patches] == pytest.approx(list(table["null_low"][social]))
    filled = (ax.collections[-1].get_facecolors() != 1).any(axis=1)
    assert list(filled[social]) == list(table["beats_null"][social])


def test_curves_traces_and_activity_show_the_fits_numbers(small_fit):
    curves, trace, activity = Figure().subplots(3)
    wf.plot.transitions(small_fit, "dwell", ax=curves)
    expected = wf.transition_curves(small_fit, "dwell").query("quantity == 'rest->move'")
    assert curves.lines[0].get_ydata() == pytest.approx(expected["q50"].to_numpy())
    wf.plot.trace(small_fit, "beta", ax=trace)
    assert f"R-hat {small_fit.diagnostics.r_hat['beta']:.3f}" in trace.get_title("right")
    assert len(trace.lines) == 4
    pixels = wf.plot.activity(small_fit, ax=activity).images[0].get_array()
    moving = (pixels == to_rgba(canvas.ORANGE)).all(axis=2).mean()
    assert moving == pytest.approx((small_fit.tracks.distance > 0).mean(), abs=0.02)


def test_circles_hold_95_percent_and_names_stay_text(ax, scattered):
    fit = wf.fit(wf.Walk("independent"), scattered, seed=1, progress=False)
    wf.plot.ranges(fit, "$x^$", ax=ax)
    inside = ax.patches[0].get_path().contains_points(scattered.xy[scattered.animal == 1])
    assert inside.mean() == pytest.approx(0.95, abs=3 * np.sqrt(0.95 * 0.05 / 301))
    for draw, given in ((wf.plot.tracks, ()), (wf.plot.animals, ("sigma",)), (wf.plot.ranges, ())):
        figure = Figure()
        own = draw(fit, *given, ax=figure.add_subplot())
        figure.draw_without_rendering()  # as mathematics, $x^$ would raise
        labels = own.get_legend().get_texts() if own.get_legend() else own.get_yticklabels()
        assert {label.get_text().replace("\\", "") for label in labels} >= set(NAMES)


def test_the_animation_moves_and_repeats_with_its_seed(small_fit, tmp_path):
    for name in ("a.gif", "b.gif"):
        wf.animate(small_fit, tmp_path / name, steps=40, frames=10, seed=1)
    assert (tmp_path / "a.gif").read_bytes() == (tmp_path / "b.gif").read_bytes()
    with Image.open(tmp_path / "a.gif") as movie:
        frames = [np.array(frame.convert("L")) for frame in ImageSequence.Iterator(movie)]
    assert len(frames) == 11
    for half in np.array_split((frames[0] != frames[-1])[60:], 2, axis=int(np.argmax(frames[0].shape))):
        assert half.sum() > 200


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda fit, ax: wf.plot.tracks("fixes.csv", ax=ax), "Give Tracks or Fit"),
        (lambda fit, ax: wf.plot.tracks(fit, "99", ax=ax), "Unknown animal '99'"),
        (lambda fit, ax: wf.plot.surface(fit, "potental", ax=ax), "Did you mean 'potential'"),
        (lambda fit, ax: wf.plot.effects(fit, "start", ax=ax), "Unknown regression"),
        (lambda fit, ax: wf.plot.ranges(fit, ax=ax), "has no ranges"),
        (lambda fit, ax: wf.animate(fit, "colony.mp4"), "ends in .gif"),
        (lambda fit, ax: wf.animate(fit, "colony.gif", start=601), "end after 600 steps"),
    ],
)
def test_bad_input_names_its_cause(ax, small_fit, tmp_path, monkeypatch, call, cause):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(wf.InputError, match=cause):
        call(small_fit, ax)
    assert not list(tmp_path.iterdir())
