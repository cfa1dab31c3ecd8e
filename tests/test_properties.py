"""Seeded random tracks, however awkward, give a finite fit or a clear error."""

import json

import numpy as np
import pandas as pd
import pytest
import shapely
from helpers import fit

import wayfare as wf


def awkward_tracks(rng):
    animals, fixes, unit = rng.integers(1, 6), rng.choice([1, 2, 3, 5, 12, 80]), 10.0 ** rng.integers(-4, 6)
    steps = rng.standard_t(rng.choice([1, 30]), (animals, fixes, 2)) * rng.choice([0, 1], 2, p=[0.15, 0.85])
    steps *= rng.random((animals, fixes, 1)) < rng.choice([0.1, 0.6, 1])
    xy = np.clip(rng.uniform(0, 20, (animals, 1, 2)) + steps.cumsum(axis=1), 0, 20).round(rng.choice([0, 9]))
    xy[rng.random((animals, fixes)) < rng.choice([0, 0.02, 0.5])] = -50
    frame = pd.DataFrame(xy.reshape(-1, 2) * unit, columns=["x", "y"])
    frame["id"] = np.arange(animals).repeat(fixes)
    frame["time"] = rng.choice([1, 1, 1, 1, 2, 9.5], (animals, fixes)).cumsum(axis=1).ravel() * rng.choice(
        [0.04, 3600]
    )
    arena = shapely.box(0, 0, 20, 20) - shapely.box(9.8, 0, 10.2, 15) if rng.random() < 0.5 else None
    zones = {"a": shapely.box(0, 0, 9 * unit, 20 * unit), "empty": shapely.box(30 * unit, 0, 40 * unit, unit)}
    arena = arena and shapely.transform(arena, lambda xy: xy * unit)
    return wf.read(frame, arena=arena, zones=zones, outside=(-50 * unit, -50 * unit))


@pytest.mark.parametrize("seed", range(40))
def test_any_tracks_give_a_finite_fit_or_a_clear_error(seed):
    rng = np.random.default_rng(seed)
    model = wf.preset(
        rng.choice(["colony", "colony-2017"]), zones=rng.random() < 0.5, focal=rng.choice([None, "0"])
    )
    try:
        tracks = awkward_tracks(rng)
        json.dumps(wf.inspect(tracks), allow_nan=False)
        result = fit(model, tracks, shifts=39, max_seconds=0.3)
    except wf.InputError as error:
        assert any(
            cause in str(error) for cause in ("There are no", "No fix is in", "Every fix", "focal animal")
        )
        return
    assert all(np.isfinite(draws).all() for draws in result.draws.values())
    assert np.isfinite(result.summary()[["null_low", "null_high"]].loc[list(result.nulls)]).all(axis=None)
    simulated = wf.simulate(result, steps=20, seed=seed)
    assert np.isfinite(simulated.xy[simulated.inside]).all()
