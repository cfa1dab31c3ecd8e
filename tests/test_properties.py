"""Results do not depend on how tracks are written down, and any tracks give a finite fit or a clear error."""

import json
import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import shapely
from helpers import assert_agree, fit, moments

import wayfare as wf
from benchmarks.calibration.families import FAMILIES
from reference import colony, ranges
from wayfare.models.walk import WALKS

# With every setting and prior left to the data, since those must follow the change too.
MODELS = {
    **{style: wf.Walk(style) for style in WALKS},
    "partial-pooling": wf.Walk("correlated", pooling="partial"),
    "outside": wf.Outside(),
    "transitions": wf.Transitions(
        [wf.Neighbours("move"), wf.Zone(), wf.Column("heat"), wf.Dwell(), wf.Time()]
    ),
    "langevin": wf.Langevin(),
    "hmm": wf.preset("hmm", covariates=["heat"]),
    "coupled": wf.Switching(states=wf.preset("hmm").states, transitions=[wf.Neighbours("state2")]),
    "colony-2017": wf.preset("colony-2017", zones=True),
    "colony": wf.preset("colony", zones=True),
}
WITH_AXES = {"outside", "colony-2017", "colony"}  # those of a surface's grid, or of the place of return


@dataclass
class Change:
    """Other units, origins, headings, names and order of rows."""

    scale: float
    origin: complex
    heading: float
    clock: float

    @classmethod
    def drawn(cls, name, turned=True):
        rng = np.random.default_rng([*name.encode()])
        scale, clock = 10 ** rng.uniform(-4, 5, 2)
        return cls(scale, scale * complex(*rng.normal(0, 1e5, 2)), rng.uniform(1, 5) * turned, clock)

    def places(self, xy):
        z = np.asarray(xy) @ [1, 1j] * self.scale * np.exp(1j * self.heading) + self.origin
        return np.stack([z.real, z.imag], axis=-1)

    def names(self, tracks):
        """They sort the other way round."""
        return {name: f"n° {99 - i}" for i, name in enumerate(tracks.ids)}

    def __call__(self, tracks):
        frame = tracks.to_frame().sample(frac=1, random_state=0)
        frame[["x", "y"]] = self.places(frame[["x", "y"]])
        frame["time"] = (frame["time"] + 1e4) * self.clock
        frame["id"] = frame["id"].map(self.names(tracks)).astype(str)
        zones = {name: shapely.transform(shape, self.places) for name, shape in colony.ZONES.items()}
        return wf.read(
            frame.rename(columns={"id": "animal", "x": "easting", "y": "northing"}),
            arena=tracks.arena and shapely.transform(colony.NEST, self.places),
            zones=tracks.zones and zones,
            outside=tracks.outside and tuple(self.places(tracks.outside)),
        )

    def factor(self, unit):
        """For a unit such as L/T^1.5."""
        factor, sizes = 1.0, {"L": self.scale, "T": self.clock}
        for side, part in zip((1, -1), unit.split("/"), strict=False):
            for name, power in re.findall(r"\b([LT])\b\^?([\d.]*)", part):
                factor *= sizes[name] ** (side * float(power or 1))
        return factor

    def draws(self, result):
        """What a fit's draws of each number should become."""
        found, draws, names = {}, result.draws, self.names(result.tracks)
        for name, unit in result.diagnostics["unit"].items():
            own = draws[name] * self.factor(unit)
            if axis := re.search(r"(?:(?<=^centre_)|(?<=^return_mean\[))[xy]", name):
                pair = [draws[name[: axis.start()] + a + name[axis.end() :]] for a in "xy"]
                own = self.places(np.dstack(pair))[..., "xy".index(axis[0])]
            found[re.sub(r"(?<=[\[:])\d+(?=\]$)(?<!pace:\d)", lambda m: names[m[0]], name)] = own
        return found


def assert_unchanged(model, tracks, change):
    expected, result = change.draws(fit(model, tracks)), fit(model, change(tracks))
    assert set(result.diagnostics.index) == set(expected)
    for name, draws in expected.items():
        own = result.draws[name]
        if "turn" in name and "concentration" not in name:
            own = own + 2 * np.pi * round((draws.mean() - own.mean()) / (2 * np.pi))
        assert_agree(moments(own), moments(draws), len(expected), name)


@pytest.mark.parametrize("name", MODELS)
def test_units_origin_heading_order_and_names_change_no_posterior(name):
    family, rng = FAMILIES[name], np.random.default_rng(0)
    walls = {} if isinstance(family.model, wf.Walk) else {"hard_walls": True}
    tracks = family.simulate(family.model, family.draw(rng), rng, **walls)
    assert_unchanged(MODELS[name], tracks, Change.drawn(name, name not in WITH_AXES))


def test_nor_that_of_rest():
    tracks, change = wf.simulate(wf.Rest(1), {"kappa": 0.1}, steps=5, seed=0), Change.drawn("rest")
    expected, found = change.draws(fit(wf.Rest(1), tracks)), fit(wf.Rest(change.scale), change(tracks)).draws
    assert_agree(moments(found["kappa"]), moments(expected["kappa"]), 1)


def test_nor_a_social_terms_statistic(small):
    change = Change.drawn("nulls")
    expected, found = (
        fit(wf.Transitions([wf.Neighbours("move"), wf.Near(focal)]), tracks, shifts=39, mode=True).nulls
        for tracks, focal in ((small, "1"), (change(small), change.names(small)["1"]))
    )
    for one, other in zip(expected.values(), found.values(), strict=True):
        assert one.observed == pytest.approx(other.observed, abs=0.01)


@pytest.mark.parametrize("taus", [(0, 0), (8, 0), (8, 2)])
def test_nor_a_home_range(taus):
    rng, change = np.random.default_rng(0), Change.drawn(str(taus))
    time = rng.choice([1, 1, 2, 7], 300).cumsum()
    tracks = ranges.as_tracks(time, ranges.simulate(time, *taus, rng) * [300, 100])
    (expected,), (found,) = (wf.home_ranges(own, seed=0).animals.values() for own in (tracks, change(tracks)))
    assert (found.model, found.residency.verdict) == (expected.model, expected.residency.verdict)
    for name, estimate in expected.estimates.items():
        factor = change.scale**2 if "area" in name else change.clock
        error = np.std(expected.draws[name]) * np.sqrt(1 / expected.ess + 1 / found.ess)
        grid = 0.01 * estimate.estimate * name.startswith(("area", "core"))  # contours are drawn on one
        assert found.estimates[name].estimate / factor == pytest.approx(
            estimate.estimate, abs=4.5 * error + grid
        )


def _first(count):
    return lambda frame: frame.groupby("id").head(count)


DEGENERATE = {
    "as it is": lambda frame: frame,
    "one fix each": _first(1),
    "two fixes each": _first(2),
    "three fixes each": _first(3),
    "three fixes in all": lambda frame: frame.head(3),
    "one place": lambda frame: frame.assign(x=3.0, y=4.0),
    "a place each": lambda frame: frame.assign(x=3.0 + frame["id"], y=4.0),
    "one step": lambda frame: frame.assign(x=3.0 + (frame.index > 4), y=4.0),
    "on a line": lambda frame: frame.assign(y=frame["x"]),
    "equal steps": lambda frame: frame.assign(x=frame.groupby("id").cumcount() / 8, y=4.0),
    "to and fro": lambda frame: frame.assign(x=3.0 + frame.index % 2, y=4.0),
    "twins": lambda frame: pd.concat([frame, frame.assign(id=frame["id"] + 10)]),
    "one outside throughout": lambda frame: frame.assign(x=frame["x"].where(frame["id"] > 0), y=frame["y"]),
    "bursts of two": lambda frame: frame.assign(time=frame.index + frame.index // 2 * 100.0),
    "never together": lambda frame: frame.assign(time=frame.index * 1.0),
}


def awkward_tracks(rng, shape):
    animals, fixes, unit = rng.integers(1, 5), rng.choice([5, 12, 80]), 10.0 ** rng.integers(-9, 10)
    steps = rng.standard_t(rng.choice([1, 30]), (animals, fixes, 2))
    steps *= rng.random((animals, fixes, 1)) < rng.choice([0.1, 0.6, 1])
    xy = np.clip(rng.uniform(0, 20, (animals, 1, 2)) + steps.cumsum(axis=1), 0, 20).round(rng.choice([0, 9]))
    xy[rng.random((animals, fixes)) < rng.choice([0, 0, 0.02, 0.5])] = np.nan
    frame = pd.DataFrame(xy.reshape(-1, 2), columns=["x", "y"]).assign(
        id=np.arange(animals).repeat(fixes),
        time=rng.choice([1, 1, 1, 1, 2, 9.5], (animals, fixes)).cumsum(axis=1).ravel(),
        heat=rng.normal(size=animals * fixes) * rng.choice([0, 1, 1e6]),
    )
    frame = DEGENERATE[shape](frame)
    frame[["x", "y"]] = frame[["x", "y"]].mask(frame["x"].isna(), -50, axis=0) * unit
    frame["time"] *= rng.choice([1e-6, 0.04, 3600])
    arena = shapely.box(0, 0, 20, 20) - shapely.box(9.8, 0, 10.2, 15) if rng.random() < 0.5 else None
    zones = {"a": shapely.box(0, 0, 9 * unit, 20 * unit), "empty": shapely.box(30 * unit, 0, 40 * unit, unit)}
    arena = arena and shapely.transform(arena, lambda xy: xy * unit)
    return wf.read(frame, arena=arena, zones=zones, outside=(-50 * unit, -50 * unit))


def fit_finitely(model, tracks):
    json.dumps(wf.inspect(tracks), allow_nan=False)
    if model is None:
        json.dumps(wf.home_ranges(tracks, force=True, seed=0).to_dict(), allow_nan=False)
        return
    result = fit(model, tracks, shifts=39, max_seconds=0.01, chains=2)
    assert all(np.isfinite(draws).all() for draws in result.draws.values())
    json.dumps(result.to_dict(), allow_nan=False)
    assert all(np.isfinite(null.shifted).all() for null in result.nulls.values())
    simulated = wf.simulate(result, steps=5, seed=0)
    assert np.isfinite(simulated.xy[simulated.inside]).all()


ANY = MODELS | {"rest": wf.Rest(0.5), "focal": wf.preset("colony-2017", focal="0"), "ranges": None}
CAUSES = "There are no|No fix is in|Every|focal animal|ever moves|nothing to estimate|do not support"


@pytest.mark.parametrize("turn", range(3))
@pytest.mark.parametrize("name", ANY)
def test_any_tracks_give_a_finite_fit_or_a_clear_error(name, turn):
    rng = np.random.default_rng([turn, *name.encode()])
    shape = list(DEGENERATE)[(list(ANY).index(name) + 5 * turn) % len(DEGENERATE)]
    try:
        fit_finitely(ANY[name], awkward_tracks(rng, shape))
    except wf.InputError as error:
        assert re.search(CAUSES, str(error))


@pytest.mark.parametrize("shape", ["equal steps", "to and fro"])
@pytest.mark.parametrize("model", [wf.Langevin(), wf.Walk("correlated", pooling="partial")])
def test_tracks_without_noise_are_refused(model, shape):
    frame = DEGENERATE[shape](pd.DataFrame({"id": 0, "time": range(40)}))
    with pytest.raises(wf.InputError, match="no noise"):
        fit(model, wf.read(frame), max_seconds=0.01)
